"""The occupied band of one signal, and the removal of a drift that would widen it."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from amc_zoo.dsp.arrays import Array, compute_phasor, subsample_evenly
from amc_zoo.dsp.downconversion import Baseband

_DENSE_FRACTION = 0.8
_MIN_DRIFT_TB, _DRIFT_SEGMENT_COUNT = 1024, 16


class OccupiedBand(NamedTuple):
    """In cycles per sample.

    Attributes:
        width: holds the requested fraction of the power; of a dominant carrier, only as much counts as the rest has.
        dense_width: of only the strongest bins, which hold 80 % of the power. It is near the symbol rate.
        carrier: the frequency of a spectral line that holds much of the power.
    """

    centre: float
    width: float
    dense_width: float
    carrier: float | None


def estimate_occupied_band(baseband: Baseband, fraction: float = 0.95) -> OccupiedBand:
    """Estimate the band that has `fraction` of the power above the noise."""
    size = int(min(max(2 ** int(np.log2(len(baseband) / 3 + 1)), 8), 256))
    padded = np.zeros((len(baseband) // size + 2) * size, np.complex64)
    padded[size // 2 :][: len(baseband)] = baseband.samples
    halves, taper = padded.reshape(-1, size // 2), _create_taper(size)
    rows = subsample_evenly(np.arange(len(halves) - 1), 96)
    segments = np.concatenate([halves[rows], halves[rows + 1]], 1)
    spectrum = np.square(np.abs(fft.fft(segments * taper))).sum(0, dtype=float) / (0.375 * size * len(rows))
    spectrum *= len(padded) / len(baseband) - 0.5 * size / len(baseband)
    error, smoothing = 1 / np.sqrt(len(segments)), max(size // 32, 1)
    is_clear = ndimage.uniform_filter1d(spectrum, smoothing) > baseband.noise * (1.25 + 3 * error / np.sqrt(smoothing))
    excess = np.maximum(spectrum - baseband.noise, 0) * is_clear
    excess = excess if excess.any() else spectrum + 1e-30
    peak_index, total = int(excess.argmax()), excess.sum()
    line, frequencies = slice(max(peak_index - 2, 0), peak_index + 3), np.arange(size) / size - 0.5
    line_power, peak = excess[line].sum(), excess[peak_index]
    carrier, rest = frequencies[line] @ excess[line] / line_power, total - line_power
    splatter = 0.01 + 0.15 * size / len(baseband)  # what a bare carrier makes by starting and stopping
    is_line = (
        excess[max(peak_index - 1, 0) : peak_index + 2].sum()
        > 0.75 * excess[max(peak_index - 4, 0) : peak_index + 5].sum()
    )
    if is_line and splatter * total < rest < 0.5 * total and rest > 10 * baseband.noise:
        excess[line] *= rest / line_power  # a carrier would hide how wide its sidebands are
    cumulative = np.append(0, excess.cumsum())
    edges = (np.arange(size + 1) - 0.5) / size - 0.5
    low, high = np.interp([0.5 - fraction / 2, 0.5 + fraction / 2], cumulative / cumulative[-1], edges).tolist()
    dense_count = np.searchsorted(np.sort(excess)[::-1].cumsum(), _DENSE_FRACTION * cumulative[-1]) + 1
    inside = np.sort(spectrum[np.abs(frequencies - (low + high) / 2) <= (high - low + 1.01 / size) / 2])
    has_carrier = rest < 0.85 * total and peak > 6 * inside[len(inside) // 2]
    return OccupiedBand(
        (low + high) / 2, max(high - low, 2 / size), dense_count / size, float(carrier) if has_carrier else None
    )


@cache
def _create_taper(size: int) -> Array:
    """Create a Hann window whose alternating signs move 0 Hz to the middle bin."""
    return (np.hanning(size + 1)[:-1] * (-1.0) ** np.arange(size)).astype(np.complex64)


def decimate_to_band(baseband: Baseband, fraction: float = 0.95) -> tuple[Baseband, OccupiedBand]:
    """Decimate until the spectrum resolves the band."""
    band = estimate_occupied_band(baseband, fraction)
    while band.width < 1 / 20 and len(baseband) > 1024:
        baseband = baseband.downconvert_band(band.centre, 0.5, max(6 * band.width, 512 / len(baseband), 1 / 16))
        band = estimate_occupied_band(baseband, fraction)
    return baseband, band


def remove_drift(baseband: Baseband, band: OccupiedBand) -> Baseband | None:
    """Remove a Doppler shift. Return None if there is none, or if the signal is a sweep with no band of its own."""
    if len(baseband) * band.width < _MIN_DRIFT_TB:
        return None
    lag, count = max(round(0.3 / band.width), 1), _DRIFT_SEGMENT_COUNT
    length = (len(baseband) - lag) // count * count
    earlier, later = (baseband.samples[start : start + length].reshape(count, -1) for start in (0, lag))
    offsets = np.angle(np.vecdot(earlier, later) * np.exp(-2j * np.pi * band.centre * lag)) / (2 * np.pi * lag)
    if np.ptp(offsets) < 0.15 * band.width:
        return None
    times = (np.arange(count) + 0.5) / count
    trajectory = np.polynomial.Polynomial.fit(times, offsets, 2)
    swing = np.ptp(trajectory(times))
    if not 0.15 * band.width < swing < 0.9 * band.width or np.std(offsets - trajectory(times)) > 0.05 * swing:
        return None
    cycles = trajectory(np.linspace(0, 1, len(baseband))).cumsum() % 1
    return replace(baseband, samples=baseband.samples * compute_phasor(-cycles))
