"""The test vector of a firmware port: simulated bursts, and the classes that Keras's front end and LiteRT give them."""

from typing import Any

import numpy as np

from amc_zoo.dsp.arrays import Array, compute_phasor, draw_complex_normal, to_iq
from amc_zoo.export.front_end import create_frame_extractor
from amc_zoo.inference import LiteClassifier
from amc_zoo.simulation.domain import Domain

_MODULATIONS = ("OOK", "PAM4", "BPSK", "QPSK", "QAM16", "2FSK", "4FSK", "GFSK")
_SAMPLES_PER_SYMBOL = (6, 11, 20)
_BURST_COUNT = 4
_SHIFTS = (0, 37, 101, 170, 219)  # in samples; each gives the tuner a slightly different spectrum
_PAUSE_LENGTH = 8192  # whole blocks, and longer than the firmware's longest gap within a burst
_SIGNAL_RMS, _NOISE_RMS = 30, 1.5  # in steps of cu8


def create_test_vector(classifier: LiteClassifier, samples_per_symbol: list[float] | None) -> tuple[bytes, list[Any]]:
    """Return cu8 samples, and the `modulation` and `start` of each burst in them.

    Of many bursts, those whose frames keep the widest margin under small errors of tuning are selected, so that a
    port's rounding does not change a class.
    """
    extractor = create_frame_extractor(classifier.frame_length, samples_per_symbol)
    window_length = extractor.input_shape[1]
    rng = np.random.default_rng(0)
    windows = _simulate_windows(window_length, rng)
    variants = (np.stack([np.roll(window, shift) for shift in _SHIFTS]) for window in windows)
    frames = np.concatenate([extractor(to_iq(batch)) for batch in variants])
    probabilities = classifier.probabilities(frames).reshape(len(windows), -1, len(classifier.classes))
    labels = probabilities.mean(1).argmax(1)
    margins = np.take_along_axis(probabilities, labels[:, None, None], 2).min((1, 2))
    ranking = np.argsort(-margins, kind="stable")
    best_of_each_class = ranking[np.sort(np.unique(labels[ranking], return_index=True)[1])]
    selected = [index for index in best_of_each_class[:_BURST_COUNT] if margins[index] > 0.6] or [ranking[0]]

    period = _PAUSE_LENGTH + window_length
    samples = _NOISE_RMS * draw_complex_normal((len(selected) * period + _PAUSE_LENGTH,), rng)
    bursts = []
    for position, index in enumerate(selected):
        start = position * period + _PAUSE_LENGTH
        samples[start : start + window_length] = windows[index]
        bursts.append({"modulation": classifier.classes[labels[index]], "start": start})
    return np.clip(np.rint(to_iq(samples) + 127.5), 0, 255).astype(np.uint8).tobytes(), bursts


def _simulate_windows(length: int, rng: np.random.Generator) -> Array:
    domains = [Domain(_MODULATIONS, [60], rate, length) for rate in _SAMPLES_PER_SYMBOL]
    signals = np.concatenate([domain.simulate(name, 60, 1, rng) for domain in domains for name in _MODULATIONS])
    carriers = compute_phasor(rng.uniform(-0.25, 0.25, (len(signals), 1)) * np.arange(length) % 1)
    return _SIGNAL_RMS * signals * carriers + _NOISE_RMS * draw_complex_normal(signals.shape, rng)
