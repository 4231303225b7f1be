"""The simulator config of the preset `base`: any symbol rate, carrier offset and impairment in wide ranges."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amc_zoo.dsp.arrays import Array, compute_frame_power, normalise_rms, to_column
from amc_zoo.dsp.mixer import shift_carrier
from amc_zoo.dsp.modulations import MODULATIONS, UNKNOWN
from amc_zoo.dsp.pulses import compute_rrc_response
from amc_zoo.simulation.distributions import draw_log_uniform
from amc_zoo.simulation.impairments.filters import apply_low_pass, filter_frames
from amc_zoo.simulation.impairments.hardware import quantise_samples
from amc_zoo.simulation.impairments.interference import add_noise
from amc_zoo.simulation.impairments.randomised import (
    FSK_INDICES,
    IMPAIRMENTS,
    LOW_PASS,
    MULTIPATH_FADING,
)
from amc_zoo.simulation.transmitters.devices import Transmission, draw_transmission
from amc_zoo.simulation.transmitters.textbook import draw_textbook_transmission

_MARGIN = 16  # samples at each end of a frame, discarded with the filter transients
_TRANSMITTER_COUNT, _FRAMES_PER_TRANSMITTER = 12, 24  # in a group, which has one nominal symbol rate
_USUAL_SAMPLES_PER_SYMBOL = (2, 3, 4, 4, 4, 4, 5, 5, 6, 6, 7, *(8,) * 10, 9, 10, 10, 12, 16, 16, 16, 20)
_USUAL_RATE_PROBABILITY, _DEVICE_PROBABILITY, _IMPAIRED_PROBABILITY = 0.65, 0.2, 0.55
_NOISELESS_PROBABILITY = 0.08
# These classes are drawn three times as often as the others, so they win where a frame is ambiguous.
_COMMON_CLASSES = {*["OOK", "PAM4", "BPSK", "QPSK", "8PSK", "QAM16", "QAM64", "2FSK", "4FSK", "CPFSK", "GFSK"], UNKNOWN}


class LabelledFrames(NamedTuple):
    """Simulated frames, with what a receiver would have to estimate.

    Attributes:
        signal: complex64 (frame_count, frame_length), at unit RMS.
        clocks: float32 (frame_count, 2): the symbol rate in cycles per sample, or 0 without a symbol clock, and the
            time of the frame's centre in symbols after a symbol's centre.
    """

    signal: Array
    labels: Array
    clocks: Array


@dataclass(frozen=True)
class BroadMixture:
    """A distribution of radio conditions, in which every frame has its own SNR, carrier offset and impairments.

    Attributes:
        classes: keys of `MODULATIONS`, `OFDM`, `chirp`, `carrier` or `unknown`.
        samples_per_symbol_range: log-uniform, with more weight on the usual integers inside it.
        snrs: in dB, over the sampled band. Each frame draws one, and adds ±2 dB. A few frames have almost no noise.
        max_carrier_offset: in cycles per sample. A third of the frames have none, and the others' is log-uniform.
        impairment_probability: of each entry of `IMPAIRMENTS`, for the frames that get any.
    """

    classes: Sequence[str]
    frame_length: int = 128
    samples_per_symbol_range: Sequence[float] = (2, 24)
    snrs: Sequence[float] = (-4, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 24, 28)
    max_carrier_offset: float = 0.35
    impairment_probability: float = 0.09

    @property
    def samples_per_symbol(self) -> None:
        """There is no nominal value."""

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw complex64 (count, frame_length) unit-RMS frames of all classes in random order, and their labels."""
        return self.draw_with_clocks(count, rng)[:2]

    def draw_with_clocks(self, count: int, rng: np.random.Generator) -> LabelledFrames:
        """As `draw`, with each frame's symbol clock."""
        class_weights = [3 if name in _COMMON_CLASSES else 1 for name in self.classes]
        weighted_labels = np.repeat(np.arange(len(self.classes)), class_weights)
        group_count = -(-count // (_TRANSMITTER_COUNT * _FRAMES_PER_TRANSMITTER))
        labels = rng.permutation(np.resize(rng.permutation(weighted_labels), group_count * _TRANSMITTER_COUNT))
        groups = [self._simulate_group(row, rng) for row in labels.reshape(group_count, -1)]
        order = rng.permutation(len(labels) * _FRAMES_PER_TRANSMITTER)[:count]
        return LabelledFrames(*(np.concatenate(column)[order] for column in zip(*groups, strict=True)))

    def _simulate_group(self, labels: Array, rng: np.random.Generator) -> LabelledFrames:
        samples_per_symbol = self._draw_samples_per_symbol(rng)
        transmissions = [self._draw_transmission(self.classes[label], samples_per_symbol, rng) for label in labels]
        signal = np.concatenate([_normalise_group(item.signal) for item in transmissions])
        is_impaired = rng.random(len(signal)) < _IMPAIRED_PROBABILITY
        probabilities = {
            name: is_impaired * self.impairment_probability * impairment.relative_frequency
            for name, impairment in IMPAIRMENTS.items()
            if name not in (FSK_INDICES, LOW_PASS)  # the transmitters and the channel filters cover these
        }
        probabilities[MULTIPATH_FADING] = np.full(len(signal), 2.5 * self.impairment_probability)
        _apply_impairments(signal, probabilities, samples_per_symbol, rng, is_after_noise=False)
        signal = add_noise(signal, self._draw_snrs(len(signal), rng), rng)
        for frames, transmission in zip(np.split(signal, len(labels)), transmissions, strict=True):
            frames[:] = _apply_channel_filter(frames, transmission, rng)
        signal = shift_carrier(signal, self._draw_carrier_offsets(len(signal), rng), rng.random(len(signal)))
        signal = normalise_rms(signal)
        _apply_impairments(signal, probabilities, samples_per_symbol, rng, is_after_noise=True)
        _apply_converter(signal, rng)
        clocks = np.concatenate([_measure_clocks(item) for item in transmissions])
        return LabelledFrames(
            normalise_rms(signal[:, _MARGIN:-_MARGIN]), labels.repeat(len(clocks) // len(labels)), clocks
        )

    def _draw_samples_per_symbol(self, rng: np.random.Generator) -> float:
        low, high = self.samples_per_symbol_range
        usual_values = [value for value in _USUAL_SAMPLES_PER_SYMBOL if low <= value <= high]
        if usual_values and rng.random() < _USUAL_RATE_PROBABILITY:
            return float(rng.choice(usual_values))
        return draw_log_uniform(low, high, rng)

    def _draw_transmission(self, name: str, samples_per_symbol: float, rng: np.random.Generator) -> Transmission:
        shape = _FRAMES_PER_TRANSMITTER, self.frame_length + 2 * _MARGIN
        if name == UNKNOWN and rng.random() < 0.3:  # only the receiver's noise
            return Transmission(np.zeros(shape, np.complex64), 1.0)
        has_device_model = name not in ("CPFSK", "WBFM") and samples_per_symbol >= 3
        if name not in MODULATIONS or (has_device_model and rng.random() < _DEVICE_PROBABILITY):
            return draw_transmission(name, *shape, samples_per_symbol, rng)
        return draw_textbook_transmission(name, *shape, samples_per_symbol, rng)

    def _draw_snrs(self, count: int, rng: np.random.Generator) -> Array:
        snrs = rng.choice(self.snrs, count) + rng.uniform(-2, 2, count)
        return np.where(rng.random(count) < _NOISELESS_PROBABILITY, rng.uniform(30, 70, count), snrs)

    def _draw_carrier_offsets(self, count: int, rng: np.random.Generator) -> Array:
        magnitudes = self.max_carrier_offset * np.exp(rng.uniform(-7.5, 0, count))
        return magnitudes * rng.choice((-1, 0, 1), count)


def _normalise_group(signal: Array) -> Array:
    """Scale to a mean power of one over all frames, so that a frame in a pause has a low SNR."""
    return (signal / np.sqrt(compute_frame_power(signal).mean() + 1e-20)).astype(np.complex64)


def _apply_impairments(
    signal: Array,
    probabilities: dict[str, Array],
    samples_per_symbol: float,
    rng: np.random.Generator,
    is_after_noise: bool,
) -> None:
    """Apply each impairment in place, to each frame with its probability. Weak ones are more frequent."""
    for name, probability in probabilities.items():
        rows = rng.permutation(np.flatnonzero(rng.random(len(signal)) < probability))
        if IMPAIRMENTS[name].is_after_noise == is_after_noise and len(rows):
            strength = rng.uniform(0.2, 1, len(rows)) ** 1.5
            signal[rows] = IMPAIRMENTS[name].apply(signal[rows], strength, samples_per_symbol, rng)


def _apply_channel_filter(signal: Array, transmission: Transmission, rng: np.random.Generator) -> Array:
    """At random apply a matched filter, once or twice, or a low-pass filter that may be narrower than the signal."""
    if transmission.pulse and rng.random() < 0.12:
        samples_per_symbol, rolloff = transmission.pulse
        exponent = rng.choice((1, 1, 2))
        return filter_frames(
            signal, lambda frequency: compute_rrc_response(frequency * samples_per_symbol, rolloff) ** exponent + 1e-3
        )
    if rng.random() < 0.15:
        return apply_low_pass(signal, transmission.bandwidth * np.exp(rng.uniform(-0.8, 1.2, len(signal))))
    return signal


def _apply_converter(signal: Array, rng: np.random.Generator) -> None:
    """In place, give some frames an anti-aliasing filter's edges, and a few of them only a few amplitude levels."""
    if len(rows := np.flatnonzero(rng.random(len(signal)) < 0.2)):
        signal[rows] = apply_low_pass(signal[rows], rng.uniform(0.3, 0.5, len(rows)))
    if len(rows := np.flatnonzero(rng.random(len(signal)) < 0.02)):
        signal[rows] = quantise_samples(normalise_rms(signal[rows]), 4, rng.uniform(2.5, 6))


def _measure_clocks(transmission: Transmission) -> Array:
    if (times := transmission.times) is None:
        return np.zeros((len(transmission.signal), 2), np.float32)
    return np.hstack([to_column(times[:, 1] - times[:, 0]), to_column((times[:, 0] + times[:, -1]) / 2 % 1)])
