"""Intervals of one-dimensional profiles, over time or over frequency."""

import numpy as np
from scipy import ndimage

from amc_zoo.dsp.arrays import Array

_MAX_PULSE_GAP_RATIO = 24
_SIDE_LOBE_RATIO = 0.3  # above the side lobes of rectangular pulses, one bandwidth from the centre
_FLANK_INDICES = np.arange(64)
_FLANK_EDGES = 1.15**_FLANK_INDICES - 1  # in widths of the band


def find_true_intervals(mask: Array, max_gap: float = 0) -> Array:
    """Return (start, stop) of each run of true values, (count, 2). Runs up to `max_gap` apart are joined."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    return _join_intervals((padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2), max_gap)


def _join_intervals(intervals: Array, max_gap: float) -> Array:
    if len(intervals) < 2 or max_gap < 1:
        return intervals
    edges = intervals.ravel()
    is_kept = np.ones(len(edges), bool)
    is_kept[1:-1:2] = is_kept[2::2] = edges[2::2] - edges[1:-1:2] > max_gap
    return edges[is_kept].reshape(-1, 2)


def group_pulses(mask: Array, max_gap: float, max_length: float) -> Array:
    """Like `find_true_intervals`. Pulses up to `max_length` are also joined over many times their length."""
    if len(intervals := find_true_intervals(mask)) < 2:
        return intervals
    lengths = intervals[:, 1] - intervals[:, 0]
    if (length := lengths @ lengths / lengths.sum()) <= max_length:
        max_gap = min(max(max_gap, _MAX_PULSE_GAP_RATIO * length), 16 * max_gap)
    return _join_intervals(intervals, max_gap)


def extend_interval(values: Array, threshold: float, interval: slice, notch_weight: float) -> slice:
    """Extend `interval` over values above `threshold`. A lower one costs `notch_weight` of those, or more."""
    reach, limits = 64 + 4 * (interval.stop - interval.start), np.array([threshold / 8, threshold])
    weights = np.array([-4 * notch_weight, -notch_weight, 1])
    while True:
        first = max(interval.start - reach, 0)
        sides = values[first : interval.start][::-1], values[interval.stop : interval.stop + reach]
        scores = [weights[limits.searchsorted(side)].cumsum() for side in sides]
        left, right = (int(score.argmax()) + 1 if len(score) and score.max() > 0 else 0 for score in scores)
        if max(left, right) < reach // 2:
            return slice(interval.start - left, interval.stop + right)
        reach *= 8


def smooth_profile(values: Array, length: float) -> Array:
    """Apply a moving average of about `length` values."""
    size = int(min(length, len(values) / 2))
    return values if size < 2 else ndimage.uniform_filter1d(values, size | 1, mode="nearest")


def compute_threshold(level: float, noise: float, power_range: float) -> float:
    """Compute a threshold `power_range` below a signal's `level`, or nearer to it where the noise requires that."""
    return max(noise + (level - noise) / power_range, min(float(np.sqrt(level * noise)), 3 * noise))


def measure_flanks(cumulative: Array, band: slice) -> tuple[Array, Array]:
    """Measure a PSD on both sides of `band`, in cells that widen with their distance from it.

    Args:
        cumulative: the PSD's cumulative sum, from 0. The PSD wraps around.

    Returns:
        The cells' edges, in bins from `band`, (cell_count + 1,); and their mean levels, (2, cell_count).
    """
    size = len(cumulative) - 1
    edges = (_FLANK_EDGES * (band.stop - band.start)).astype(int) + _FLANK_INDICES
    edges = edges[: max(edges.searchsorted(size / 2), 2)]
    turns, indices = np.divmod(np.stack([band.start - edges, band.stop + edges]), size)
    sums = cumulative[indices] + turns * cumulative[-1]
    return edges, np.abs(sums[:, 1:] - sums[:, :-1]) / (edges[1:] - edges[:-1])


def model_side_lobes(cumulative: Array, band: slice, indices: Array) -> Array:
    """Model a PSD at `indices` as only the signal in `band`: its side lobes are symmetric, and fall with distance."""
    edges, levels = measure_flanks(cumulative, band)
    symmetric = np.minimum(levels.max(0), 2 * levels.min(0) - levels.min())
    envelope = np.maximum(symmetric, np.append(symmetric[1:], 0))  # bridges the nulls between lobes
    envelope = np.minimum.accumulate(np.maximum(envelope, np.append(envelope[1:], 0)))
    distances = np.maximum(band.start - 1 - indices, indices - band.stop)
    width, density = band.stop - band.start, (cumulative[band.stop] - cumulative[band.start]) / (band.stop - band.start)
    limit = _SIDE_LOBE_RATIO * density / (np.maximum(distances, 0) / width + 0.5) ** 2
    return np.minimum(envelope.take(edges.searchsorted(distances, "right") - 1, mode="clip"), limit)
