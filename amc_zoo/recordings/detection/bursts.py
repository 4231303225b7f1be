"""Candidate bursts: CFAR detections at several resolutions, each extended to a rectangle, strongest first."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammainccinv

from amc_zoo.recordings.detection.config import DetectorConfig
from amc_zoo.recordings.detection.intervals import (
    compute_threshold,
    extend_interval,
    find_true_intervals,
    group_pulses,
    model_side_lobes,
    smooth_profile,
)
from amc_zoo.recordings.detection.spectrogram import HANN_BIN_CORRELATION, Spectrogram, average_cells, average_rows

_MAX_FIT_COUNT = 12


class Rectangle(NamedTuple):
    """Rows and bins of a spectrogram."""

    rows: slice
    bins: slice


class BurstSearch:
    """The detections that no signal explains yet. `residual` is the spectrogram's ratio without the explained ones."""

    def __init__(self, spectrogram: Spectrogram, config: DetectorConfig) -> None:
        self.spectrogram, self.config, self.residual = spectrogram, config, spectrogram.ratio.copy()
        parts = []
        for row_count, bin_count in config.bursts.cell_shapes:
            average_count = row_count * max(bin_count / HANN_BIN_CORRELATION, 1)
            threshold = gammainccinv(average_count, config.bursts.false_alarm_probability) / average_count
            threshold = max(threshold * config.bursts.background_margin, config.bursts.min_contrast)
            cells = average_cells(self.residual, row_count, bin_count)
            is_detected = cells > np.float32(threshold)
            # A higher neighbour leads to the same rectangle.
            is_detected[1:] &= cells[1:] >= cells[:-1]
            is_detected[:-1] &= cells[:-1] >= cells[1:]
            indices = is_detected.ravel().nonzero()[0]
            rows, bins = np.divmod(indices, cells.shape[1])
            edges = rows * row_count, (rows + 1) * row_count, bins * bin_count, (bins + 1) * bin_count
            parts.append([*edges, cells.ravel()[indices], np.full(len(rows), threshold)])
        table = np.concatenate(parts, 1, dtype=np.float32)
        table = table.take(table[0].argsort(kind="stable"), 1)
        self._edges, self._levels, self._thresholds = table[:4].astype(int), table[4], table[5]
        self._max_row_count = max(row_count for row_count, _ in config.bursts.cell_shapes)

    def pop_candidate(self) -> Rectangle | None:
        """Fit a rectangle to the strongest detection that remains, if any."""
        if not len(self._levels) or self._levels[index := int(self._levels.argmax())] <= 0:
            return None
        self._levels[index] = 0
        first_row, last_row, first_bin, last_bin = self._edges[:, index].tolist()
        return self._fit_rectangle(Rectangle(slice(first_row, last_row), slice(first_bin, last_bin)))

    def is_significant(self, rectangle: Rectangle) -> bool:
        """Return whether a rectangle has the contrast and the energy to be measured."""
        cells, config = self.residual[rectangle], self.config.bursts
        energy = float(cells.sum())
        return energy > max(config.min_contrast * cells.size, cells.size + config.min_energy)

    def remove_rectangle(
        self, rectangle: Rectangle, with_side_lobes: bool = False, attenuation: float = np.inf
    ) -> None:
        """Divide a rectangle by `attenuation` and, for a signal, remove the side lobes in its rows."""
        rows, bins = rectangle
        rows = slice(max(rows.start - 1, 0), rows.stop + 1)
        divisor, background = np.ones(self.residual.shape[1], np.float32), self.spectrogram.background
        if with_side_lobes:
            profile = average_rows(self.spectrogram.ratio[rectangle.rows]) * background
            side_lobes = model_side_lobes(np.append(0, profile.cumsum(dtype=float)), bins, np.arange(len(profile)))
            # Side lobes come with the symbol transitions, so they exceed their mean more often than noise does.
            divisor = np.clip(3 * np.minimum(side_lobes, profile) / background - 3, 1, attenuation / 2).astype(
                np.float32
            )
        # The window leaks a little beyond the band.
        bins = slice(max(bins.start - with_side_lobes, 0), bins.stop + with_side_lobes)
        divisor[bins] = attenuation
        self.residual[rows, bins] /= attenuation
        affected = slice(*self._edges[0].searchsorted([rows.start - self._max_row_count + 1, rows.stop]))
        _, last_rows, first_bins, last_bins = self._edges[:, affected]
        # A cell takes the highest divisor among its bins.
        divisors = np.maximum(
            np.maximum(divisor[first_bins], divisor[last_bins - 1]),
            divisor[np.clip(bins.start, first_bins, last_bins - 1)],
        )
        levels = self._levels[affected] / np.where(last_rows > rows.start, divisors, 1)
        if with_side_lobes and np.isinf(attenuation):  # `is_artefact` would reject these, but after their fit
            first_rows, limit = (
                self._edges[0, affected],
                self.config.suppression.max_splatter_ratio * profile[rectangle.bins].mean(),
            )
            levels *= (levels * background[first_bins] > limit) | (first_rows < rows.start) | (last_rows > rows.stop)
        self._levels[affected] = levels * (levels > self._thresholds[affected])

    def fit_rows(self, rectangle: Rectangle, may_have_gaps: bool = True) -> slice:
        """Return the rows around those of `rectangle` in which its bins have a similar power."""
        rows, bins = rectangle
        width = bins.stop - bins.start
        max_gap = max(self.config.segmentation.max_gap_tb / max(width, 2), 1) * may_have_gaps
        reach = 64 + 2 * (rows.stop - rows.start)
        while True:
            first = max(rows.start - reach, 0)
            profile = self.residual[first : rows.stop + reach, bins] @ np.full(width, 1 / width, np.float32)
            inside = profile[rows.start - first : rows.stop - first]
            level = float(inside @ inside / (inside.sum() + 1e-30))
            profile = smooth_profile(profile, (16 + 160 / max(level, 1)) / width if level < 30 else 1)
            is_on = profile > compute_threshold(level, 1, self.config.bursts.time_range)
            is_on[rows.start - first + int(inside.argmax())] = True
            intervals = group_pulses(is_on, max_gap, 0.55 * max_gap + may_have_gaps) + first
            intervals = intervals[(intervals[:, 1] > rows.start) & (intervals[:, 0] < rows.stop)]
            start, stop = int(intervals[0, 0]), int(intervals[-1, 1])
            if max(rows.start - start, stop - rows.stop) < reach // 2:
                return slice(start, stop)
            reach *= 8

    def _fit_rectangle(self, rectangle: Rectangle) -> Rectangle:
        """Fit the rows and the bins in turn. Each profile averages over the other extent, whatever the shape."""
        cell = rectangle
        for _ in range(_MAX_FIT_COUNT):
            rows = self.fit_rows(rectangle, may_have_gaps=rectangle is not cell)
            if rows == rectangle.rows and rectangle is not cell:
                break
            row_count = rows.stop - rows.start
            profile = average_rows(self.residual[rows])
            inside = profile[rectangle.bins]
            level, peak = float(inside @ inside / (inside.sum() + 1e-30)), rectangle.bins.start + int(inside.argmax())
            profile = smooth_profile(profile, 24 / row_count)
            threshold = compute_threshold(level, 1, self.config.bursts.frequency_range)
            bins = extend_interval(profile, threshold, slice(peak, peak + 1), self.config.channels.notch_weight)
            has_grown = bins.stop - bins.start > 1.2 * (rectangle.bins.stop - rectangle.bins.start)
            if not has_grown and rectangle is not cell:
                return Rectangle(rows, bins)
            rectangle = Rectangle(rows, bins)
        return rectangle


def find_wideband_bursts(spectrogram: Spectrogram, config: DetectorConfig) -> list[Rectangle]:
    """Find the intervals in which the complete band rises evenly: gain steps, or signals that fill it."""
    rectangles = []
    for start, stop in find_true_intervals(spectrogram.gain > config.bursts.min_wideband_gain, 1).tolist():
        if stop - start > 2 and spectrogram.ratio[start:stop].max() < config.bursts.max_wideband_peak:
            rectangles.append(Rectangle(slice(start, stop), slice(0, len(spectrogram.background))))
    return rectangles
