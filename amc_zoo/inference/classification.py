"""Classification of each signal of a recording, from many of its frames."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from amc_zoo.dsp.arrays import Array, to_iq
from amc_zoo.dsp.downconversion import Baseband
from amc_zoo.dsp.estimation.keying import measure_fsk, measure_shortest_pulse, measure_staggered_rate
from amc_zoo.dsp.estimation.spectral_lines import has_cyclic_prefix
from amc_zoo.dsp.modulations import (
    CARRIER,
    CHIRP,
    OFDM,
    UNKNOWN,
    get_family,
    get_parent_class_key,
    normalise_class_name,
)
from amc_zoo.errors import InputError
from amc_zoo.inference.classifiers import Classifier, open_classifier
from amc_zoo.inference.pooling import pool_frame_probabilities
from amc_zoo.inference.selection import Selection, detect_selected_signals
from amc_zoo.recordings import DetectedSignal, FramingConfig, Recording
from amc_zoo.recordings.detection.detector import MIN_RECORDING_LENGTH
from amc_zoo.recordings.detection.measurement import extract_frames
from amc_zoo.recordings.framing_config import select_samples_per_symbol

_POOLED_SAMPLE_COUNT, _FIRST_SAMPLE_COUNT = 12 * 1024, 2 * 1024
_DECISIVE_CONFIDENCE = 0.95  # after the first frames, from which the others are not classified
_MAX_CARRIER_BANDWIDTH = 0.02  # cycles per sample
# A weaker signal with no symbol rate and no likely class cannot be told from a change in the noise.
_MIN_UNKNOWN_SNR_DB, _MIN_WEAK_CONFIDENCE = 6, 0.7
_FSK_LEVEL_COUNTS = {"4FSK": 4, "MFSK": 0}  # the others have 2
_KEYS_WITHOUT_FAMILY = {get_parent_class_key(name) for name in (CARRIER, CHIRP, OFDM, UNKNOWN)}


@dataclass(frozen=True)
class ClassifiedSignal:
    """A classified signal.

    Attributes:
        start, length: in samples.
        frequency_offset, bandwidth, symbol_rate: in Hz, or in cycles per sample where the sample rate is unknown.
            The bandwidth holds 95 % of the power.
        snr_db: within that bandwidth.
        energy: in the squared units of the samples.
        deviation: of FSK, the distance of the outer tones from their middle, in the unit of `bandwidth`.
        shortest_pulse: of OOK, in seconds, or in samples where the sample rate is unknown.
    """

    modulation: str
    family: str | None
    confidence: float
    runner_up: str | None
    start: int
    length: int
    frequency_offset: float
    bandwidth: float
    symbol_rate: float | None
    snr_db: float
    energy: float
    deviation: float | None = None
    shortest_pulse: float | None = None


def classify_recording(
    recording: Recording, classifier: Classifier, selection: Selection | None = None
) -> Iterator[ClassifiedSignal]:
    """Yield each signal that `selection` admits, once, as soon as it has ended."""
    if recording.length is not None and recording.length < MIN_RECORDING_LENGTH:
        raise InputError(f"{recording.name} has {recording.length} samples; at least {MIN_RECORDING_LENGTH} are needed")
    selection, sample_rate = selection or Selection(), recording.rate or 1.0
    selection.validate_for(recording)
    framing = create_framing(classifier, selection.symbol_rate and selection.symbol_rate / sample_rate)
    for signal in detect_selected_signals(recording, framing, selection):
        result = classify_signal(signal, classifier, sample_rate, bool(framing.symbol_rate))
        if is_reported(result, signal, selection):
            yield result


def create_framing(classifier: Classifier, symbol_rate: float | None = None) -> FramingConfig:
    """Describe the frames of a classifier. `symbol_rate`, in symbols per sample, replaces the estimates."""
    return FramingConfig(
        classifier.frame_length,
        select_samples_per_symbol(classifier.samples_per_symbol),
        max(_POOLED_SAMPLE_COUNT // classifier.frame_length, 4),
        symbol_rate,
    )


def is_reported(result: ClassifiedSignal, signal: DetectedSignal, selection: Selection) -> bool:
    """Return whether the result of a signal differs from noise, and reaches the minimums of `selection`."""
    is_unclear = result.modulation == UNKNOWN or result.confidence < _MIN_WEAK_CONFIDENCE
    is_noise = is_unclear and result.snr_db < _MIN_UNKNOWN_SNR_DB and not signal.symbol_rate and not selection.band
    return not is_noise and result.confidence >= selection.min_confidence and result.snr_db >= selection.min_snr_db


def is_custom_class(name: str) -> bool:
    """Return whether a class is a user's own, such as a device's name, and so does not state a modulation."""
    return get_family(name) is None and get_parent_class_key(name) not in _KEYS_WITHOUT_FAMILY


@cache
def _open_default_classifier() -> Classifier:
    return open_classifier("general")


def classify_signal(
    signal: DetectedSignal, classifier: Classifier, sample_rate: float = 1.0, is_rate_given: bool = False
) -> ClassifiedSignal:
    """Classify a detected signal, and measure the parameters of its modulation."""
    name, confidence, runner_up = CARRIER, signal.tone_fraction, None
    if len(signal.frames):
        probabilities = _compute_probabilities(signal, classifier)
        best, second = probabilities.argsort()[:-3:-1]
        name, confidence, runner_up = classifier.classes[best], float(probabilities[best]), classifier.classes[second]
        if name == CARRIER and signal.bandwidth > _MAX_CARRIER_BANDWIDTH:  # a slow sweep is a tone in each frame
            name, runner_up = UNKNOWN, CARRIER
        elif _lacks_symbol_rate(name, signal):
            name, runner_up = UNKNOWN, name
    modulation = _predict_modulation(signal, classifier) if is_custom_class(name) else name
    family = get_family(modulation)
    symbol_rate, deviation, shortest_pulse = _measure_parameters(modulation, signal)
    symbol_rate = signal.symbol_rate if is_rate_given and family not in (None, "analog") else symbol_rate
    return ClassifiedSignal(
        name,
        family,
        round(confidence, 3),
        runner_up,
        int(signal.start),
        int(signal.stop - signal.start),
        round_value(signal.centre * sample_rate),
        round_value(signal.bandwidth * sample_rate),
        round_value(symbol_rate * sample_rate) if symbol_rate else None,
        round(signal.snr_db, 1),
        round_value(signal.energy),
        round_value(deviation * sample_rate, 4) if deviation else None,
        round_value(shortest_pulse / sample_rate, 4) if shortest_pulse else None,
    )


def _predict_modulation(signal: DetectedSignal, classifier: Classifier) -> str:
    """Return the default classifier's class for a signal that was framed for `classifier`."""
    assert signal.resampled is not None
    default_classifier = _open_default_classifier()
    framing, samples = create_framing(default_classifier), signal.resampled
    if (ratio := framing.samples_per_symbol / select_samples_per_symbol(classifier.samples_per_symbol)) != 1:
        samples = Baseband(samples, 0, (-0.5, 0.5)).downconvert_band(0, 0.45, ratio).samples
    signal = replace(signal, frames=extract_frames(samples, framing))
    return default_classifier.classes[_compute_probabilities(signal, default_classifier).argmax()]


def _compute_probabilities(signal: DetectedSignal, classifier: Classifier) -> Array:
    classes, count = classifier.classes, len(signal.frames)
    is_first = np.zeros(count, bool)
    first_count = max(_FIRST_SAMPLE_COUNT // classifier.frame_length, 2)
    is_first[((np.arange(first_count) + 0.7) * count / (first_count + 0.4)).astype(int)] = True
    rows = classifier.probabilities(to_iq(signal.frames[is_first]))
    pooled = pool_frame_probabilities(rows, classes)
    is_decided = pooled.max() > _DECISIVE_CONFIDENCE and classes[pooled.argmax()] not in (CARRIER, UNKNOWN)
    if not (is_decided and np.ptp(rows.argmax(1)) == 0 or is_first.all()):
        rows = np.concatenate([rows, classifier.probabilities(to_iq(signal.frames[~is_first]))])
        pooled = pool_frame_probabilities(rows, classes)
    # Frames are too short to show the cyclic prefix of long OFDM symbols, which otherwise look like noise or speech.
    if OFDM in classes:
        is_gaussian = np.isin(classes, (OFDM, UNKNOWN, "AM-SSB-SC"))
        if (total := pooled[is_gaussian].sum()) > 0.3 and has_cyclic_prefix(
            signal.samples, signal.bandwidth * signal.sample_step
        ):
            pooled[is_gaussian], pooled[classes.index(OFDM)] = 0, total
    return pooled


def _measure_parameters(name: str, signal: DetectedSignal) -> tuple[float | None, float | None, float | None]:
    """Return the symbol rate, FSK's deviation and OOK's shortest pulse, in the recording's samples."""
    step, family = signal.sample_step, get_family(name)
    rate, deviation, pulse = signal.symbol_rate and signal.symbol_rate * step, None, None
    if family in (None, "analog"):
        rate = None
    elif family == "FSK":
        rate, deviation = measure_fsk(signal.samples, rate, _FSK_LEVEL_COUNTS.get(normalise_class_name(name), 2))
    elif normalise_class_name(name) == "OOK":
        pulse = measure_shortest_pulse(signal.samples)
    elif normalise_class_name(name) == "OQPSK":
        rate = measure_staggered_rate(signal.samples)
    return rate and rate / step, deviation and deviation / step, pulse and pulse * step


def _lacks_symbol_rate(name: str, signal: DetectedSignal) -> bool:
    """Thousands of clear symbols of a two-dimensional constellation always show their rate. Staggered ones may not."""
    is_planar = get_family(name) in ("PSK", "APSK", "QAM") and name not in ("BPSK", "OQPSK")
    is_long_and_clear = signal.snr_db > 20 and signal.bandwidth * (signal.stop - signal.start) > 4000
    return is_planar and is_long_and_clear and not signal.symbol_rate


def round_value(value: float, digit_count: int = 6) -> float:
    """Round to significant digits."""
    return float(f"{value:.{digit_count}g}")
