"""What is added to a signal: noise, spurs, other signals and impulses."""

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, draw_complex_normal, from_decibels, to_column
from amc_zoo.dsp.mixer import shift_carrier


def add_noise(signal: Array, snr_db: float | Array, rng: np.random.Generator, signal_power: float = 1.0) -> Array:
    """Add white noise whose power in the sampled band is `signal_power` / SNR. `snr_db` is scalar or per frame."""
    amplitude = np.sqrt(signal_power / from_decibels(snr_db)).astype(np.float32)
    return signal + amplitude[..., None] * draw_complex_normal(signal.shape, rng)


def add_band_noise(
    signal: Array, in_band: float | Array, out_of_band: float | Array, band: float | Array, rng: np.random.Generator
) -> Array:
    """Add noise with one power density within `band` (a fraction of the sampled band, around 0 Hz) and another outside.

    Each parameter is scalar or per frame. White noise of density p has power p.
    """
    inside, outside = np.sqrt(to_column(in_band)), np.sqrt(to_column(out_of_band))
    if np.min(band) >= 0.99:
        return signal + inside * draw_complex_normal(signal.shape, rng) if inside.any() else signal
    amplitude = np.where(2 * np.abs(fft.fftfreq(signal.shape[1])) <= to_column(band), inside, outside)
    if not amplitude.any():
        return signal
    return signal + fft.ifft(amplitude * draw_complex_normal(signal.shape, rng), norm="ortho")


def add_tone(signal: Array, frequency: float | Array, amplitude: float | Array, rng: np.random.Generator) -> Array:
    """Add an unmodulated carrier (a spur) with a random phase in each frame."""
    return signal + shift_carrier(np.ones_like(signal), frequency, rng.random(len(signal))) * to_column(amplitude)


def add_interferer(signal: Array, interferer: Array, frequency: float | Array, amplitude: float | Array) -> Array:
    """Add other frames of the same shape, shifted by `frequency`."""
    return signal + shift_carrier(interferer, frequency) * to_column(amplitude)


def add_impulses(signal: Array, probability: float, amplitude: float | Array, rng: np.random.Generator) -> Array:
    """Add Gaussian impulses of RMS `amplitude`, each sample having one with `probability`."""
    is_impulse = rng.random(signal.shape, np.float32) < probability
    return signal + is_impulse * draw_complex_normal(signal.shape, rng) * to_column(amplitude)
