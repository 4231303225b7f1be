"""Second-order statistics of sets of frames: power spectral density (PSD) and noise level."""

import numpy as np
import scipy  # its submodules load on first use; `signal` takes half a second
from scipy import fft, ndimage

from amc_zoo.dsp.arrays import Array, compute_power

_BIN_COUNT = 128
_MAX_NOISE_FRACTION = 0.9


def compute_periodograms(signal: Array, bin_count: int = _BIN_COUNT) -> Array:
    """Compute each frame's PSD: float32 (frame_count, bin_count) in FFT order. White noise of power p has level p."""
    size = min(bin_count, signal.shape[1])
    # A Tukey window of 0.5 keeps leakage near -40 dB and attenuates few samples.
    taper = (np.sin(2 * np.pi * np.minimum(np.abs(fft.fftfreq(size)), 0.25)) ** 2).astype(np.float32)
    segments = signal[:, : signal.shape[1] // size * size].reshape(len(signal), -1, size)
    return compute_power(fft.fft(segments * taper, bin_count)).mean(1) / (taper @ taper)


def select_noise_bins(spectrum: Array) -> Array:
    """Return a mask of the bins of a mean PSD that are near its minimum: at least a fifth of all bins."""
    return spectrum <= max(1.25 * np.quantile(spectrum, 0.1), np.quantile(spectrum, 0.2))


def estimate_noise_to_signal_ratios(signal: Array) -> Array:
    """Estimate each frame's noise-to-signal power ratio from the noise-only bins of the mean PSD.

    Args:
        signal: complex64, shape (frame_count, frame_length), any scale.

    Returns:
        float32, shape (frame_count,). Linear ratios (not dB) over the full sampled band, in [1e-6, 9]. Biased high if
        the signal occupies more than 80 % of the bins, and low if a receive filter has removed the noise in those bins.
    """
    spectra = compute_periodograms(signal)
    noise_fraction = spectra[:, select_noise_bins(spectra.mean(0))].mean(1) / (spectra.mean(1) + 1e-30)
    noise_fraction = np.clip(noise_fraction, 1e-6, _MAX_NOISE_FRACTION)
    return noise_fraction / (1 - noise_fraction)


def compute_autocorrelation(signal: Array) -> Array:
    """Compute the unbiased mean of x[n + lag]·conj(x[n]) over all frames: complex (frame_length,), from lag 0."""
    length = signal.shape[1]
    return fft.ifft(compute_power(fft.fft(signal, 2 * length)).mean(0))[:length] / np.arange(length, 0, -1)


def compute_smoothed_psd(correlation: Array) -> Array:
    """Convert autocorrelations (..., lag_count) to PSDs (..., 2·lag_count), with a window that keeps them positive."""
    lags = correlation.shape[-1]
    return fft.hfft(correlation * scipy.signal.get_window("parzen", 2 * lags + 1, False)[lags:-1], 2 * lags)


def interpolate_spectrum(spectrum: Array, frequencies: Array) -> Array:
    """Interpolate real values in FFT order at `frequencies`, in cycles per sample, as float32."""
    return np.interp(frequencies, fft.fftfreq(len(spectrum)), spectrum, period=1).astype(np.float32)


def interpolate_peak(values: Array, index: int) -> float:
    """Return the fractional index of the vertex of the parabola through a maximum and its two neighbours."""
    left, centre, right = values.take(
        [index - 1, index, index + 1 if index + 1 < len(values) else index - 1], mode="clip"
    )
    return index + float(np.clip(0.5 * (left - right) / min(left - 2 * centre + right, -1e-30), -1, 1))


def find_tones(signal: Array, min_power: float = 0.01) -> list[tuple[float, float]]:
    """Find the spectral lines that unit-RMS frames (frame_count, frame_length) have in common.

    Returns:
        (frequency in cycles per sample, amplitude relative to the RMS of the rest) of each, strongest first.
    """
    window = np.hanning(signal.shape[1]).astype(np.float32)
    power = compute_power(fft.fft(signal * window, 4 * len(window))).mean(0) / window.sum() ** 2
    excess = power - ndimage.median_filter(power, 41, mode="wrap")
    peaks = np.flatnonzero((excess == ndimage.maximum_filter1d(excess, 3, mode="wrap")) & (excess > min_power))
    amplitudes = np.sqrt(excess[peaks] / np.maximum(1 - excess[peaks], 0.05))
    tones = zip(fft.fftfreq(len(power))[peaks].tolist(), amplitudes.tolist(), strict=True)
    return sorted(tones, key=lambda tone: -tone[1])
