"""The symbol rate of a set of short frames, from cyclostationary spectral lines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, compute_phasor, compute_power
from amc_zoo.dsp.estimation.psd import (
    compute_periodograms,
    interpolate_peak,
    interpolate_spectrum,
    select_noise_bins,
)

_LINE_THRESHOLD = 4.5  # standard deviations
_CERTAIN_LINE_THRESHOLD = 8
_RATE_TOLERANCE = 1.1
_TONE_BIN_COUNT = 3
_MAX_CONSTANT_KURTOSIS = 1.12  # pulse-shaped PSK has 1.15 or more


class SpectralLine(NamedTuple):
    """A line's frequency in cycles per sample, and its strength in standard deviations."""

    frequency: float
    strength: float


def find_symbol_rate_lines(signal: Array) -> list[SpectralLine]:
    """Find the lines at the symbol rate and its harmonics in complex64 frames (frame_count, frame_length).

    The envelope of a linear modulation has such a line. That of FSK has one only after band limiting, so the frames
    are first filtered with the shape of their mean PSD, which also removes out-of-band noise.

    Returns:
        The lines, strongest first; none for noise.
    """
    length = signal.shape[1]
    spectrum = compute_periodograms(signal).mean(0)
    floor = spectrum[select_noise_bins(spectrum)].mean()
    if spectrum.max() < floor * (
        1 + 6 / np.sqrt(signal.size / min(length, len(spectrum)))
    ):  # a filter fitted to noise would create false lines
        return []
    excess = np.maximum(spectrum - floor, 0)
    gain = interpolate_spectrum(excess / (excess + floor + 1e-12), fft.fftfreq(length))
    filtered = fft.ifft(fft.fft(signal) * np.sqrt(gain).astype(np.float32))
    lines = _find_coherent_lines(compute_power(filtered))
    lag = max(1, round(0.5 * excess.max() * len(excess) / max(excess.sum(), 1e-9)))
    return lines or _find_coherent_lines((filtered[:, lag:] * filtered[:, :-lag].conj()).real)


def _find_coherent_lines(feature: Array) -> list[SpectralLine]:
    """Find lines by their constant phase across the two halves of a frame, which a continuous spectrum lacks."""
    half = feature.shape[1] // 2
    size = fft.next_fast_len(max(8 * half, 1024))
    taper = np.hanning(half + 2)[1:-1].astype(np.float32) ** 0.5
    first, second = (
        fft.rfft((part - part.mean(1, keepdims=True)) * taper, size)
        for part in (feature[:, :half], feature[:, half : 2 * half])
    )
    frequencies = fft.rfftfreq(size)
    products = (second * first.conj() * compute_phasor(-frequencies * half)).real
    scores = products.sum(0) / np.sqrt((products**2).sum(0) + 1e-30)
    means = np.where(frequencies * half >= 1.5, products.mean(0), 0)
    # Each line has side lobes at a distance of 1 / half.
    peaks = find_peaks(np.append(means, means[-2]), 1.6 * size / half)
    peaks = peaks[(scores[peaks] > _LINE_THRESHOLD) & (means[peaks] > 0.01 * means.max())]
    return sorted(
        (SpectralLine(interpolate_peak(means, peak) / size, scores[peak]) for peak in peaks),
        key=lambda line: -line.strength,
    )


def find_peaks(values: Array, min_distance: float) -> Array:
    """Find positive local maxima as `scipy.signal.find_peaks` does, whose import takes a third of a short command."""
    peaks = 1 + np.flatnonzero(values[1:-1] > np.maximum(np.maximum(values[:-2], values[2:]), 0))
    is_kept = np.ones(len(peaks), bool)
    for index in np.argsort(-values[peaks]):
        if is_kept[index]:
            is_kept &= (np.abs(peaks - peaks[index]) >= min_distance) | (peaks == peaks[index])
    return peaks[is_kept]


def is_multiple(frequency: float, fundamental: float) -> bool:
    multiple = frequency / fundamental
    return abs(multiple - round(multiple)) < 0.02 * multiple


def select_fundamental(lines: Sequence[SpectralLine]) -> float | None:
    """Return the frequency of the strongest line's lowest strong subharmonic, since harmonics can dominate in FSK."""
    if not lines:
        return None
    strong_frequencies = [line.frequency for line in lines if line.strength > 0.35 * lines[0].strength]
    return float(min(frequency for frequency in strong_frequencies if is_multiple(lines[0].frequency, frequency)))


def is_stable_line(signal: Array, frequency: float) -> bool:
    """A narrowband signal leaks into a false line, whose frequency depends on the frame length."""
    lines = find_symbol_rate_lines(signal[:, : 3 * signal.shape[1] // 4])
    return any(abs(line.frequency / frequency - 1) < 0.03 for line in lines)


def list_samples_per_symbol(signal: Array, candidates: Sequence[float] = ()) -> list[float]:
    """List the samples per symbol that occur in unit-RMS frames, such that `find_different_symbol_rate` finds no other.

    Args:
        candidates: another estimator's values, which are kept unless the frames clearly contradict them.
    """
    lines = find_symbol_rate_lines(signal)
    if not (fundamental := select_fundamental(lines)):
        return list(candidates)
    if candidates and not find_different_symbol_rate(signal, 1 / max(candidates), 1 / min(candidates))[1]:
        is_explained = any(
            abs(np.log(fundamental * value)) < 0.1 or is_multiple(fundamental, 1 / value) for value in candidates
        )
        if is_explained or lines[0].strength < 2 * _CERTAIN_LINE_THRESHOLD:
            return list(candidates)
    symbol_rates = [fundamental]
    for line in sorted(line for line in lines if line.strength > max(0.5 * lines[0].strength, _CERTAIN_LINE_THRESHOLD)):
        is_harmonic = any(is_multiple(line.frequency, rate) for rate in symbol_rates)
        if not is_harmonic and is_stable_line(signal, line.frequency):
            symbol_rates.append(line.frequency)
    return sorted(round(float(1 / rate), 2) for rate in symbol_rates)


def find_different_symbol_rate(signal: Array, low: float, high: float) -> tuple[bool, float | None]:
    """Test whether unit-RMS frames have a symbol rate outside `low` to `high` symbols per sample.

    Returns:
        Whether they have any spectral line, and the rate if the evidence for a different one is unambiguous.
    """
    lines = find_symbol_rate_lines(signal)
    # A false positive resamples or rejects valid frames, so the threshold is higher than that for a hypothesis.
    lines = [line for line in lines if line.strength > min(_CERTAIN_LINE_THRESHOLD, 0.5 * np.sqrt(len(signal)))]
    symbol_rate = select_fundamental(lines)
    if not symbol_rate or any(
        low / _RATE_TOLERANCE < rate < high * _RATE_TOLERANCE for rate in (symbol_rate, lines[0].frequency)
    ):
        return bool(lines), None
    if not is_stable_line(signal, symbol_rate):
        return False, None
    if not fills_symbol_band(signal, symbol_rate):
        return True, None
    may_be_harmonic = symbol_rate > high and any(is_multiple(symbol_rate, rate) for rate in (low, high))
    return True, None if may_be_harmonic and has_constant_envelope(signal) else symbol_rate


def _measure_psd(signal: Array) -> tuple[Array, float]:
    """Return the mean PSD of frames, and its noise level."""
    psd = compute_periodograms(signal, min(signal.shape[1], 256)).mean(0)
    return psd, float(psd[select_noise_bins(psd)].mean())


def fills_symbol_band(signal: Array, symbol_rate: float, margin: float = 1) -> bool:
    """Return whether frames fill a band about `symbol_rate` wide; `margin` is a factor that widens the limits.

    A tone of an analog message or a harmonic of FSK makes a spectral line too, but fills no such band.
    """
    psd, noise = _measure_psd(signal)
    excess = fft.fftshift(np.maximum(psd - noise, 0))
    order = np.argsort(-excess)
    occupied_bins = order[: np.searchsorted(excess[order].cumsum(), 0.8 * excess.sum()) + 1]
    is_contiguous = _TONE_BIN_COUNT < np.ptp(occupied_bins) + 1 <= 1.25 * margin * len(occupied_bins)
    return bool(is_contiguous and 0.55 / margin < len(occupied_bins) / len(psd) / symbol_rate < 1.8 * margin)


def has_constant_envelope(signal: Array) -> bool:
    """Return whether unit-RMS frames have E|x|⁴ = (E|x|²)² without their noise, as FSK has."""
    noise = _measure_psd(signal)[1]
    signal_power = max(1 - noise, 1e-3)
    kurtosis = (np.mean(compute_power(signal) ** 2) - 4 * signal_power * noise - 2 * noise**2) / signal_power**2
    return bool(kurtosis < _MAX_CONSTANT_KURTOSIS)
