"""Analog modulations of a speech-like message."""

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, compute_phasor, draw_complex_normal, normalise_rms
from amc_zoo.dsp.modulations import Amplitude, Frequency

_FORMANTS = (
    (0.1, 0.25, 1.0),
    (0.3, 0.6, 0.5),
    (0.65, 0.9, 0.25),
)  # frequency range as a fraction of the bandwidth, and gain


def generate_speech(count: int, length: int, bandwidth: float, rng: np.random.Generator) -> Array:
    """Generate analytic signals (count, length) of speech-like messages of unit mean power below `bandwidth`.

    Each frame has three formants and its own loudness. Most frames are voiced: their power is in harmonics of a pitch.
    """
    size = fft.next_fast_len(max(length, int(64 / bandwidth)))
    relative_frequency = (np.arange(1, int(bandwidth * size) + 1) / (bandwidth * size)).astype(np.float32)
    envelope = sum(
        gain / (1 + ((relative_frequency - rng.uniform(low, high, (count, 1))) / 0.08) ** 2)
        for low, high, gain in _FORMANTS
    )
    harmonics = np.cos(np.pi * relative_frequency / rng.uniform(0.04, 0.09, (count, 1))) ** 8
    envelope = envelope * np.where(rng.random((count, 1)) < 0.75, harmonics + 0.03, 1)
    loudness = np.sqrt(rng.gamma(4, 1 / 4, (count, 1)))
    envelope = (envelope * loudness / np.linalg.norm(envelope, axis=1, keepdims=True)).astype(np.float32)
    spectrum = np.pad(envelope * draw_complex_normal(envelope.shape, rng), ((0, 0), (1, 0)))
    return fft.ifft(spectrum, size, norm="forward")[:, :length]


def add_syllables(analytic: Array, bandwidth: float, rng: np.random.Generator) -> Array:
    """Vary the loudness of messages (count, length) as syllables and pauses do, and at random add a squelch tone."""
    count, length = analytic.shape
    time = np.arange(length) * bandwidth / rng.uniform(60, 500) + rng.random()
    index, fraction = time.astype(int), (time % 1).astype(np.float32)
    knots = np.exp(rng.normal(0, rng.uniform(0.3, 1.2), (count, index[-1] + 2))).astype(np.float32)
    loudness = knots[:, index] * (1 - fraction) + knots[:, index + 1] * fraction
    tone = compute_phasor(rng.uniform(0.02, 0.08) * bandwidth * np.arange(length) % 1) * np.float32(
        0.3 * (rng.random() < 0.3)
    )
    return normalise_rms(normalise_rms(analytic * loudness) + tone)


def generate_tones(count: int, length: int, bandwidth: float, rng: np.random.Generator) -> Array:
    """Generate analytic signals (count, length) of one to three test tones below `bandwidth`."""
    shape = (rng.choice((1, 1, 2, 3)), count, 1)
    cycles = rng.uniform(0.15, 1, shape) * bandwidth * np.arange(length) + rng.random(shape)
    return compute_phasor(cycles).sum(0) * np.float32(shape[0] ** -0.5)


def modulate_message(
    modulation: Amplitude | Frequency, analytic: Array, bandwidth: float, rng: np.random.Generator
) -> Array:
    """Modulate the analytic signals (count, length) of messages below `bandwidth`: complex64 of unit mean power."""
    count = len(analytic)
    message = analytic.real * np.float32(np.sqrt(2))
    if isinstance(modulation, Frequency):
        return compute_phasor(np.cumsum(message, 1) * (modulation.deviation * bandwidth) + rng.random((count, 1)))
    sidebands = analytic if modulation.single_sideband else message
    return ((sidebands + modulation.carrier) / np.hypot(1, modulation.carrier)).astype(np.complex64)
