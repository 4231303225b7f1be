"""Signals that belong to no class. Each maps (count, length, bandwidth, rng) to complex64 (count, length)."""

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, draw_complex_normal


def generate_band_limited_noise(count: int, length: int, bandwidth: float, rng: np.random.Generator) -> Array:
    """Generate Gaussian noise with a random filter order."""
    gain = 1 / np.sqrt(1 + np.abs(2 * fft.fftfreq(length) / bandwidth) ** rng.uniform(4, 30))
    return fft.ifft(draw_complex_normal((count, length), rng) * gain.astype(np.float32))


def generate_impulses(count: int, length: int, bandwidth: float, rng: np.random.Generator) -> Array:
    """Generate band-limited impulsive noise, as from sparks and switching power supplies."""
    is_impulse = rng.random((count, length)) < bandwidth * rng.uniform(0.02, 0.2)
    gain = np.exp(-((2 * fft.fftfreq(length) / bandwidth) ** 4)).astype(np.float32)
    return fft.ifft(fft.fft(draw_complex_normal((count, length), rng) * (is_impulse + np.float32(0.02))) * gain)
