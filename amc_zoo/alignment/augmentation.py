"""Symmetry transforms and outlier frames for training."""

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, compute_phasor, draw_complex_normal, normalise_rms, to_column
from amc_zoo.simulation.impairments.interference import add_noise

type Generator = np.random.Generator
OUTLIER_KIND_COUNT = 3


def augment_frames(
    signal: Array, rng: Generator, is_asymmetric: Array | bool = False, rotation_probability: float = 1.0
) -> Array:
    """Return copies of frames that are randomly conjugated, reversed in time and rotated in phase.

    Frames marked `is_asymmetric` are only rotated.
    """
    conjugate, reverse = (rng.random((2, len(signal))) < 0.5) & np.logical_not(is_asymmetric)
    augmented = signal.copy()
    augmented[reverse] = signal[reverse, ::-1]
    augmented.imag *= to_column(np.where(conjugate, -1, 1))
    augmented *= compute_phasor(rng.random(len(signal)) * (rng.random(len(signal)) < rotation_probability))[:, None]
    return augmented


def draw_outliers(count: int, length: int, rng: Generator) -> tuple[Array, Array]:
    """Draw unit-RMS frames with no modulated signal, and the kind of each: white noise, filtered noise or a sweep."""
    kinds = rng.choice(OUTLIER_KIND_COUNT, count, p=(0.25, 0.5, 0.25))
    half_width = to_column(np.exp(rng.uniform(np.log(0.04), np.log(0.5), count)))
    relative_frequency = np.minimum(np.abs(fft.fftfreq(length), dtype=np.float32) / half_width, 9)
    response = 1 / np.sqrt(1 + relative_frequency ** to_column(rng.uniform(6, 30, count)))
    noise = draw_complex_normal((count, length), rng)
    period = to_column(np.exp(rng.uniform(np.log(0.4), np.log(4), count)) * length)
    sawtooth = (np.arange(length, dtype=np.float32) / period + to_column(rng.random(count))) % 1 - 0.5
    frequency = sawtooth * np.maximum(half_width, 0.06) * to_column(rng.choice((-2, 2), count))
    sweep = compute_phasor(frequency.cumsum(1) + to_column(rng.random(count)))
    signal = np.choose(kinds[:, None], (noise, normalise_rms(fft.ifft(noise * response)), sweep))
    return normalise_rms(add_noise(signal, rng.uniform(5, 30, count), rng)), kinds
