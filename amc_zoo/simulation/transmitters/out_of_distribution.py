"""Signals that belong to no class. A generator maps (count, length, bandwidth, rng) to complex64 (count, length)."""

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, compute_phasor, draw_complex_normal, normalise_rms, to_column
from amc_zoo.simulation.impairments.filters import compute_butterworth_gain
from amc_zoo.simulation.impairments.interference import add_noise

OUTLIER_KIND_COUNT = 3


def generate_band_limited_noise(count: int, length: int, bandwidth: float, rng: np.random.Generator) -> Array:
    """Generate Gaussian noise with a random filter order."""
    gain = compute_butterworth_gain(2 * fft.fftfreq(length) / bandwidth, rng.uniform(2, 15))
    return fft.ifft(draw_complex_normal((count, length), rng) * gain.astype(np.float32))


def generate_impulses(count: int, length: int, bandwidth: float, rng: np.random.Generator) -> Array:
    """Generate band-limited impulsive noise, as from sparks and switching power supplies."""
    is_impulse = rng.random((count, length)) < bandwidth * rng.uniform(0.02, 0.2)
    gain = np.exp(-((2 * fft.fftfreq(length) / bandwidth) ** 4)).astype(np.float32)
    return fft.ifft(fft.fft(draw_complex_normal((count, length), rng) * (is_impulse + np.float32(0.02))) * gain)


def draw_outliers(count: int, length: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw unit-RMS frames with no modulated signal, and the kind of each: white noise, filtered noise or a sweep."""
    kinds = rng.choice(OUTLIER_KIND_COUNT, count, p=(0.25, 0.5, 0.25))
    half_width = to_column(np.exp(rng.uniform(np.log(0.04), np.log(0.5), count)))
    relative_frequency = fft.fftfreq(length).astype(np.float32) / half_width
    response = compute_butterworth_gain(relative_frequency, to_column(rng.uniform(3, 15, count)))
    noise = draw_complex_normal((count, length), rng)
    period = to_column(np.exp(rng.uniform(np.log(0.4), np.log(4), count)) * length)
    sawtooth = (np.arange(length, dtype=np.float32) / period + to_column(rng.random(count))) % 1 - 0.5
    frequency = sawtooth * np.maximum(half_width, 0.06) * to_column(rng.choice((-2, 2), count))
    sweep = compute_phasor(frequency.cumsum(1) + to_column(rng.random(count)))
    signal = np.choose(kinds[:, None], (noise, normalise_rms(fft.ifft(noise * response)), sweep))
    return normalise_rms(add_noise(signal, rng.uniform(5, 30, count), rng)), kinds
