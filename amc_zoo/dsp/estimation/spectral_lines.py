"""Spectral lines of one signal: the evidence that it is not noise, and its symbol rate."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from amc_zoo.dsp.arrays import Array, compute_frame_power, compute_power
from amc_zoo.dsp.estimation.psd import interpolate_peak

_NEIGHBOUR_BIN_COUNT = 48  # bins whose median is the level around a line
# How far a line is above the highest peak that noise would have, in units of noise's mean.
_CERTAIN_PROMINENCE, _LIKELY_PROMINENCE = 14, 5
_MIN_PREFIX_CORRELATION, _MAX_PREFIX_CORRELATION = 0.02, 0.35  # a vowel's pitch gives a higher one
_DECISIVE_PROMINENCE = 50
_MAX_FSK_KURTOSIS = 1.13
_CARRIER_SAMPLES = 2**11
_MIN_SYMBOL_RATE, _MAX_SYMBOL_RATE = 1 / 50, 1.9  # symbol rates, in bandwidths


class Spectrum(NamedTuple):
    """`prominence` is a bin's power over the level around it, less what the highest peak of noise would reach."""

    frequencies: Array
    power: Array
    prominence: Array


def compute_line_spectrum(feature: Array, low: float, high: float, padding: int = 1) -> Spectrum:
    """Compute the spectrum of a series from `low` to `high` cycles per sample."""
    size = fft.next_fast_len(padding * len(feature), real=True)
    bins = np.arange(int(low * size), max(int(high * size), int(low * size) + 1))
    transform = fft.fft(feature, size) if np.iscomplexobj(feature) or high >= 0.5 else fft.rfft(feature, size)
    power = np.square(np.abs(transform.take(bins, mode="wrap")))
    width = min(padding * _NEIGHBOUR_BIN_COUNT, len(bins))
    levels = np.sort(power[: len(bins) // width * width].reshape(-1, width))[:, width // 2] / np.log(2)
    # The highest of three medians errs on the safe side, also on a slope.
    padded = np.concatenate([levels[:1], levels, levels[-1:], levels[-1:]])
    level = np.maximum(np.maximum(padded[:-2], padded[1:-1]), padded[2:]).repeat(width)[: len(bins)]
    return Spectrum(bins / size, power, power / (level + 1e-9 * power.max() + 1e-30) - np.log(len(bins)))


def is_structured(samples: Array, bandwidth: float, by_lines_only: bool) -> bool:
    """Whether unit-RMS samples, centred and filtered to their bandwidth, are unlike Gaussian noise of any colour."""
    power, spectrum = compute_power(samples), compute_power(fft.fftshift(fft.fft(samples)))
    time_bandwidth_product = spectrum.sum() ** 2 / (spectrum @ spectrum) * 2
    if not by_lines_only and power @ power / len(power) < min(2 - 6.5 / np.sqrt(time_bandwidth_product), 1.93):
        return True
    square = samples * samples
    # Require min_power_fraction of the feature's power in the line; receiver spurs otherwise cause false detections.
    tests = (
        (samples, -bandwidth / 2, bandwidth / 2, 0.12),
        (square, -bandwidth, bandwidth, 0.015),
        (square * square, -bandwidth, bandwidth, 0.003),
        (power - 1, bandwidth / 4, 1.3 * bandwidth, 0.002),
    )
    for feature, low, high, min_power_fraction in tests:
        lines = compute_line_spectrum(feature, low, high)
        if (
            lines.power[lines.prominence > _CERTAIN_PROMINENCE]
            > min_power_fraction * len(feature) ** 2 * compute_frame_power(feature)
        ).any():
            return True
    return has_cyclic_prefix(samples, bandwidth)


def has_cyclic_prefix(samples: Array, bandwidth: float) -> bool:
    """Return whether the autocorrelation has the low, narrow peak that OFDM's prefix or its pilots make."""
    spectrum = compute_power(fft.fft(samples, fft.next_fast_len(int(1.3 * len(samples)))))
    # Whitening removes the peaks that a filter or a short echo would make.
    spectrum /= ndimage.uniform_filter1d(spectrum, max(len(spectrum) // 25, 32), mode="wrap") + 0.3 * spectrum.mean()
    lines = compute_line_spectrum(spectrum, 10 / bandwidth / len(spectrum), 0.22)
    correlation = np.sqrt(lines.power[lines.prominence > 2 * _LIKELY_PROMINENCE].max(initial=0)) / spectrum.sum()
    return bool(_MIN_PREFIX_CORRELATION < correlation < _MAX_PREFIX_CORRELATION)


def find_symbol_rate(samples: Array, bandwidth: float, filled: float, noise_fraction: float = 0) -> float | None:
    """Estimate one signal's symbols per sample, from periodic changes in its waveform, frequency or envelope.

    Args:
        samples: complex64 of unit RMS, centred, and filtered to about `bandwidth` cycles per sample.
        filled: the fraction of the band that holds most of the power: high for a flat top, low for wide FSK's tones.
        noise_fraction: of the power.
    """
    lag, power = max(1, round(0.4 / bandwidth)), compute_power(samples)
    envelope = ndimage.uniform_filter1d(power, int(64 / bandwidth), mode="reflect") + 1e-3  # fading does not count
    kurtosis = (
        2 + (compute_frame_power(power / envelope) - 2) / max(1 - noise_fraction, 0.2) ** 2
    )  # of the signal alone
    is_fsk, spectra, low = kurtosis < _MAX_FSK_KURTOSIS, [], _MIN_SYMBOL_RATE * bandwidth

    def add_spectrum(feature: Array, high: float) -> bool:
        spectra.append(compute_line_spectrum(feature - feature.sum() / len(feature), low, high, 2))
        return bool(spectra[-1].prominence.max() > _DECISIVE_PROMINENCE)

    if is_fsk:
        rotation = samples[lag:] * samples[:-lag].conj()
        series, widths = np.angle(rotation) if noise_fraction < 0.03 else rotation.imag, [lag, 2 * lag, 5 * lag]
        centred, delay = series - series.mean(), 4 * lag
        if noise_fraction < 0.05 and centred[delay:] @ centred[:-delay] < 0.15 * (centred @ centred):
            # The frequency is never held for long, so a slow line comes from frames or slots.
            low, widths = bandwidth / 5, widths[:2]
    else:
        series, widths = np.sqrt(power), [2 * lag, 5 * lag] if filled < 0.72 else []
    if not is_fsk or filled > 0.6:
        add_spectrum(compute_power(samples[lag:] - samples[:-lag]), _MAX_SYMBOL_RATE * bandwidth)
    for width in widths:
        if add_spectrum(_compute_change(series, width), min(0.76 / width, _MAX_SYMBOL_RATE * bandwidth)):
            break
    best = max(spectra, key=lambda spectrum: spectrum.prominence.max())
    if filled > 0.66:
        # A flat top has its rate near its bandwidth, where a fainter line will do. Pilots may make stronger ones.
        lines = spectra[0]
        near = np.where(np.abs(lines.frequencies / bandwidth - 1) < 0.17, lines.prominence, -np.inf)
        is_line = near > max(best.prominence.max() / (2 if kurtosis < _MAX_FSK_KURTOSIS else 8), 0.5)
        if is_line.any():
            # Data that repeats makes a comb of lines, which counts in a mean level but not in a median.
            level = ndimage.uniform_filter1d(lines.power, max(len(lines.power) // 40, 2 * _NEIGHBOUR_BIN_COUNT))
            return _interpolate_frequency(lines, int(np.argmax(is_line * lines.power / (level + 1e-30))))
    return _find_fundamental(best) if best.prominence.max() > _LIKELY_PROMINENCE else None


def _compute_change(series: Array, width: int) -> Array:
    smoothed = ndimage.uniform_filter1d(series, width)
    change = np.square(smoothed[width:] - smoothed[:-width])
    return np.minimum(change, 5 * change.mean())  # or a few glitches would hide the line


def _find_fundamental(spectrum: Spectrum) -> float:
    is_line = spectrum.prominence > max(_LIKELY_PROMINENCE / 2, spectrum.prominence.max() / 30)
    frequency, spacing = (
        _interpolate_frequency(spectrum, int((is_line * spectrum.power).argmax())),
        np.ptp(spectrum.frequencies[:2]),
    )

    def get_height(centre: float) -> float:
        index = round((centre - spectrum.frequencies[0]) / spacing)
        return float(spectrum.power[max(index - 2, 0) : max(index + 3, 0)].max(initial=0))

    # Transitions make every harmonic of the rate at most as strong as the rate itself, but for noise and jitter.
    for harmonic in (5, 4, 3, 2):
        if min(get_height(frequency * k / harmonic) for k in range(1, harmonic)) > 0.5 * get_height(frequency):
            return frequency / harmonic
    return frequency


def _interpolate_frequency(spectrum: Spectrum, peak: int) -> float:
    return float(
        spectrum.frequencies[0] + interpolate_peak(np.sqrt(spectrum.power), peak) * np.ptp(spectrum.frequencies[:2])
    )


def estimate_suppressed_carrier(samples: Array) -> float | None:
    """Estimate the carrier, in cycles per sample, of a signal such as BPSK whose square is mostly one line."""
    part = samples[:_CARRIER_SAMPLES]
    size = fft.next_fast_len(2 * len(part))
    psd, square_psd = (compute_power(fft.fft(series, size)) / len(part) ** 2 for series in (part, part * part))
    power = compute_frame_power(part)
    return (
        fft.fftfreq(size)[square_psd.argmax()] / 2
        if square_psd.max() > 0.5 * power**2 > 10 * power * psd.max()
        else None
    )


def is_flicker_noise(samples: Array) -> bool:
    """Whether, but for one line, the power lies in so few bins that no test can tell it from flicker noise."""
    spectrum = np.sort(compute_power(fft.fft(samples)).astype(float))[:-2]
    return bool(spectrum.sum() ** 2 < 25 * (spectrum @ spectrum) or spectrum[-8:].sum() > 0.2 * spectrum.sum())


def measure_tone_fraction(samples: Array, noise_fraction: float) -> float:
    """Measure the fraction of the signal's power that one tone per eighth explains, so a carrier may drift slowly."""
    length = len(samples) // 8
    if length < 4:
        return 1.0
    parts = samples[: 8 * length].reshape(8, length)
    tones = compute_power(fft.fft(parts, fft.next_fast_len(4 * length), norm="backward")).max(1) / length**2
    explained = np.sort(tones / (compute_frame_power(parts) + 1e-30)) / max(1 - noise_fraction, 0.05)
    return min(float(explained[1:3].mean()), 1.0)
