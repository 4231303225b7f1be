"""The presets' simulator config: each small group of frames has a random transmitter, channel and receiver."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, draw_complex_normal, from_decibels, normalise_rms
from amc_zoo.dsp.mixer import shift_carrier
from amc_zoo.dsp.modulations import CHIRP, OFDM, UNKNOWN
from amc_zoo.dsp.pulses import compute_rrc_response
from amc_zoo.simulation.distributions import draw_log_uniform
from amc_zoo.simulation.impairments.channel import Fading
from amc_zoo.simulation.impairments.filters import compute_butterworth_gain
from amc_zoo.simulation.impairments.hardware import add_carrier_drift_and_phase_noise
from amc_zoo.simulation.impairments.receiver import apply_random_receiver
from amc_zoo.simulation.transmitters.devices import Transmission, draw_transmission

_GROUP_SAMPLE_COUNT = 2**14  # samples in a group of frames with the same conditions
_MAX_GROUP_SIZE = 32
# Relative frequencies of the classes; all others have 1.
CLASS_WEIGHTS = {"2FSK": 4, "OOK": 4, "BPSK": 2, "QPSK": 3, "4FSK": 2, "QAM16": 2, "FM": 2, "OFDM": 2, "unknown": 2}
_MARGIN_SAMPLE_COUNT = 64  # extra samples per frame, discarded with the filter transients


def draw_groups(
    simulate_group: Callable[[int], Array], group_labels: Array, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Simulate a group of equal size for each label, and return `count` of the frames in random order, with labels."""
    signal = np.concatenate([simulate_group(label) for label in group_labels.tolist()])
    order = rng.permutation(len(signal))[:count]
    return signal[order], group_labels.repeat(len(signal) // len(group_labels))[order]


@dataclass(frozen=True)
class Mixture:
    """A distribution of radio conditions.

    Attributes:
        classes: modulation names, `OFDM`, `chirp`, `carrier` or `unknown`.
        samples_per_symbol: the nominal value; some frames deviate from it.
        snrs: in dB, within the signal's own band. Each group of frames draws one, and each frame adds ±2 dB.
        faded, clipped, filtered: the fractions of frames with multipath, a coarse or overdriven converter, and a
            channel filter.
    """

    classes: Sequence[str]
    frame_length: int
    samples_per_symbol: float = 8
    snrs: Sequence[float] = (5, 8, 10, 12, 14, 16, 18, 20, 23, 26, 30, 35, 42, 50)
    faded: float = 0.2
    clipped: float = 0.12
    filtered: float = 0.55

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw complex64 (count, frame_length) unit-RMS frames of all classes in random order, and their labels."""
        group_size = int(np.clip(_GROUP_SAMPLE_COUNT // self.frame_length, 1, _MAX_GROUP_SIZE))
        weighted_labels = np.repeat(np.arange(len(self.classes)), [CLASS_WEIGHTS.get(name, 1) for name in self.classes])
        labels = np.resize(rng.permutation(weighted_labels), -(-count // group_size))
        return draw_groups(lambda label: self.simulate(self.classes[label], group_size, rng), labels, count, rng)

    def simulate(self, name: str, count: int, rng: np.random.Generator) -> Array:
        """Simulate complex64 (count, frame_length) frames of class `name` under one random set of conditions."""
        length = fft.next_fast_len(self.frame_length + _MARGIN_SAMPLE_COUNT)
        fading = self._draw_fading(rng) if rng.random() < self.faded else None
        if name == UNKNOWN:  # it includes the other kinds of signal for which there is no class
            name = str(rng.choice([UNKNOWN, *(other for other in (OFDM, CHIRP) if other not in self.classes)]))
        transmission = draw_transmission(
            name, count, length + (fading.memory if fading else 0), self.samples_per_symbol, rng
        )
        signal = normalise_rms(fading.apply(transmission.signal, rng) if fading else transmission.signal)
        signal = _add_carrier_offset(signal, transmission, rng)
        if rng.random() < 0.08:  # the frame reaches past the burst's end
            signal[:, : int(rng.uniform(0.05, 0.25) * length)] = 0
            signal = signal[:, :: rng.choice((-1, 1))]
        snr = rng.choice(self.snrs) + rng.uniform(-2, 2, (count, 1))
        signal = signal + _draw_noise(signal.shape, rng) * np.sqrt(
            1 / from_decibels(snr) / transmission.bandwidth, dtype=np.float32
        )
        signal = self._apply_receiver(signal, transmission, rng)[:, _MARGIN_SAMPLE_COUNT // 2 :][:, : self.frame_length]
        if rng.random() < 0.1:  # a burst shorter than a frame is repeated to fill it
            symbols = int(rng.uniform(0.2, 1) * self.frame_length / self.samples_per_symbol)
            signal = signal[:, np.arange(self.frame_length) % round(max(symbols, 12) * self.samples_per_symbol)]
        return normalise_rms(signal).astype(np.complex64, copy=False)

    def _draw_fading(self, rng: np.random.Generator) -> Fading:
        delay_spread, echo = (
            self.samples_per_symbol * draw_log_uniform(0.05, 0.8, rng),
            draw_log_uniform(0.08, 0.8, rng),
        )
        delays, gains = (0, delay_spread * rng.uniform(0.3, 0.8), delay_spread), (1, echo, echo * rng.random())
        return Fading(delays, gains, draw_log_uniform(1, 30, rng), draw_log_uniform(1e-5, 4e-4, rng))

    def _apply_receiver(self, signal: Array, transmission: Transmission, rng: np.random.Generator) -> Array:
        """Apply receiver impairments around the receiver's centre frequency, which is not the signal's, then filter."""
        tuning = rng.normal(0, draw_log_uniform(0.02, 1.5, rng) * transmission.bandwidth, len(signal))
        signal = shift_carrier(apply_random_receiver(shift_carrier(signal, tuning), self.clipped, rng), -tuning)
        frequency, gain = fft.fftfreq(signal.shape[1]), np.ones(signal.shape[1])
        if transmission.pulse and rng.random() < 0.3:  # matched-filtered once or twice
            samples_per_symbol, rolloff = transmission.pulse
            gain *= np.maximum(
                compute_rrc_response(frequency * samples_per_symbol, rolloff) ** rng.integers(1, 3), 1e-2
            )
        elif rng.random() < self.filtered:
            edges = transmission.bandwidth * draw_log_uniform(0.45, 2.2, rng) * rng.uniform(0.9, 1.2, 2)
            gain *= compute_butterworth_gain(frequency / np.where(frequency > 0, *edges), rng.uniform(4, 20))
            gain *= np.exp(
                np.clip(frequency / transmission.bandwidth, -1, 1) * rng.normal(0, 0.4) * (rng.random() < 0.25)
            )
        else:
            return signal
        return fft.ifft(fft.fft(signal) * gain.astype(np.float32))


def _add_carrier_offset(signal: Array, transmission: Transmission, rng: np.random.Generator) -> Array:
    """Add a tuning error. It is larger for FSK and OOK, where unbalanced data biases the measured centre frequency."""
    standard_deviation = (
        transmission.bandwidth * draw_log_uniform(2e-4, 0.06, rng)
        if transmission.pulse
        else transmission.bandwidth * draw_log_uniform(1e-3, 0.15, rng)
    )
    signal = shift_carrier(signal, rng.normal(0, standard_deviation, len(signal)), rng.random(len(signal)))
    if rng.random() < 0.35:
        scale = signal.shape[1] / 1024
        signal = add_carrier_drift_and_phase_noise(
            signal, draw_log_uniform(0.01, 1, rng) * scale**2, draw_log_uniform(0.005, 0.15, rng) * scale**0.5, rng
        )
    return signal


def _draw_noise(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draw noise of unit density at 0 Hz, coloured with probability 0.2."""
    noise = draw_complex_normal(shape, rng)
    if rng.random() < 0.2:
        echo = rng.uniform(0.2, 0.7) * np.exp(2j * np.pi * rng.random())
        noise = (noise + np.complex64(echo) * np.roll(noise, rng.integers(1, 4), 1)) / np.float32(abs(1 + echo))
    return noise
