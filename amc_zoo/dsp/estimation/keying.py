"""Parameters that a decoder needs, measured on one centred signal whose modulation is known."""

import numpy as np
from scipy import fft, ndimage

from amc_zoo.dsp.arrays import Array, compute_phasor, compute_power

_MIN_RUN_COUNT = 8
_SHORTEST_QUANTILE = 0.06  # of the runs; fewer are glitches
_MAX_SAMPLE_COUNT = 3072


def measure_shortest_pulse(samples: Array) -> float | None:
    """Measure the length, in samples, of on-off keying's shortest pulse; None if there are too few pulses."""
    envelope = ndimage.uniform_filter1d(np.abs(samples[: 4 * _MAX_SAMPLE_COUNT]), 3)
    low, high = _find_two_levels(envelope)
    lengths, is_high = _measure_runs(envelope, (low + high) / 2, (high - low) / 6)
    return _estimate_shortest_run(lengths[is_high])


def measure_fsk(samples: Array, symbol_rate: float | None, level_count: int) -> tuple[float | None, float | None]:
    """Measure FSK's symbols per sample, and its outer tones' distance from their middle in cycles per sample.

    Args:
        symbol_rate: an estimate from a spectral line. A line code can make that a fraction of the true rate.
        level_count: the number of tones; 0 if it is unknown.
    """
    samples = samples[:_MAX_SAMPLE_COUNT]
    rotation = samples[1:] * samples[:-1].conj()
    frequency = np.angle(ndimage.uniform_filter1d(rotation, max(int(0.3 / (symbol_rate or 0.1)), 2)))
    low, high = _find_two_levels(frequency)
    if level_count == 2:
        lengths = _measure_runs(frequency, (low + high) / 2, (high - low) / 4)[0]
        unit = _estimate_shortest_run(lengths)
        if unit and abs(unit * (symbol_rate or 0) - 1) > 0.3:
            multiples = np.maximum(np.rint(lengths / unit), 1)[lengths < 4.5 * unit]
            unit = float(lengths[lengths < 4.5 * unit].sum() / multiples.sum())
            is_clocked = np.cos(2 * np.pi * lengths[lengths < 4.5 * unit] / unit).mean() > 0.7
            is_clocked &= np.mean(multiples % 2) > 0.12
            symbol_rate = 1 / unit if is_clocked and 1 / unit > (symbol_rate or 0) else symbol_rate
    if not symbol_rate:
        return None, (high - low) / (4 * np.pi) if level_count == 2 else None
    # The middle of each symbol, where the frequency is farthest from the mean.
    clock = compute_phasor(-symbol_rate * np.arange(len(frequency))) @ np.square(frequency - (low + high) / 2)
    times = (np.arange(1, int(len(frequency) * symbol_rate) - 1) - np.angle(clock) / (2 * np.pi)) / symbol_rate
    if len(values := frequency[times.astype(int)]) < _MIN_RUN_COUNT:
        return symbol_rate, None
    if level_count == 2:
        # A Gaussian filter keeps single symbols from reaching their tones, but not repeated ones.
        is_high = values > (low + high) / 2
        settled = np.append(False, is_high[1:] == is_high[:-1]) & np.append(is_high[1:] == is_high[:-1], False)
        tones = [values[settled & (is_high == side)] for side in (False, True)]
        low, high = map(np.mean, tones) if min(map(len, tones)) > 3 else _find_two_levels(values)
    else:
        index = int(len(values) / (2 * level_count) if level_count else 0.04 * len(values))
        low, high = np.sort(values)[[index, -1 - index]]
    return symbol_rate, float(high - low) / (4 * np.pi)


def measure_staggered_rate(samples: Array) -> float | None:
    """Measure OQPSK's symbols per sample. Its square has a line at that rate on each side of the carrier."""
    power = compute_power(fft.fft(samples * samples, fft.next_fast_len(2 * len(samples))))
    frequencies, half = fft.fftfreq(len(power)), len(power) // 2
    margin = len(power) // 20
    upper, lower = margin + int(power[margin:half].argmax()), half + int(power[half:-margin].argmax())
    is_pair = (
        min(power[upper], power[lower]) > 10 * power.mean() and abs(frequencies[upper] + frequencies[lower]) < 0.06
    )
    return float(frequencies[upper] - frequencies[lower]) / 2 if is_pair else None


def _find_two_levels(values: Array) -> tuple[float, float]:
    """Find the medians of two clusters."""
    ordered = np.sort(values)
    low, high = float(ordered[len(ordered) // 50]), float(ordered[-1 - len(ordered) // 50])
    for _ in range(3):
        index = min(max(int(ordered.searchsorted((low + high) / 2)), 1), len(ordered) - 1)
        low, high = float(ordered[index // 2]), float(ordered[(index + len(ordered)) // 2])
    return low, high


def _measure_runs(values: Array, threshold: float, hysteresis: float) -> tuple[Array, Array]:
    """Return the length of each complete run above or below `threshold`, and whether it is above."""
    decided = np.flatnonzero(np.abs(values - threshold) > hysteresis)
    is_high = values[decided] > threshold
    changes = np.flatnonzero(is_high[1:] != is_high[:-1])
    before, after = decided[changes], decided[changes + 1]
    times = before + (after - before) * (threshold - values[before]) / (values[after] - values[before])
    return np.diff(times), is_high[changes + 1][:-1]


def _estimate_shortest_run(lengths: Array) -> float | None:
    if len(lengths) < _MIN_RUN_COUNT:
        return None
    ordered = np.sort(lengths)
    shortest = ordered[max(int(_SHORTEST_QUANTILE * len(ordered)), 1)]
    cluster = ordered[(ordered > 0.7 * shortest) & (ordered < 1.5 * shortest)]
    return float(cluster[len(cluster) // 2])
