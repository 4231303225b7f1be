"""A block's spectrogram, divided by a model of its noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, ndimage
from scipy.special import gammainc, gammaincinv

from amc_zoo.dsp.arrays import Array, subsample_evenly
from amc_zoo.recordings.detection.config import SpectrogramConfig
from amc_zoo.recordings.detection.intervals import find_true_intervals

HANN_BIN_CORRELATION = 1.9  # adjacent bins per independent value
_CACHED_SAMPLE_COUNT = 2**15
_MAX_PAUSE_ROW_COUNT = 16
_KEPT_FRACTION = 0.9  # of noise's averages


@dataclass(frozen=True)
class Spectrogram:
    """Rows of `fft_size` samples without overlap, and bins in ascending frequency from `lowest_frequency`.

    Attributes:
        ratio: float32 (row_count, bin_count), the power over `background` times `gain`. The mean of noise is 1.
        background: (bin_count,), the density of the noise and of continuous signals.
        gain: (row_count,), at least 1. It follows gain steps, and splatter that covers the band.
        is_active: (row_count,), false where padding or a squelch made the samples constant.
        is_clipped: (row_count,), true where several samples are at the block's extreme value.
    """

    ratio: Array
    background: Array
    gain: Array
    is_active: Array
    is_clipped: Array
    fft_size: int
    lowest_frequency: float

    def get_bins(self, low: float, high: float) -> slice:
        """Return the bins, at least one, of a band in cycles per sample."""
        first, last = (round((edge - self.lowest_frequency) * self.fft_size) for edge in (low, high))
        first = min(max(first, 0), len(self.background) - 1)
        return slice(first, min(max(last, first) + 1, len(self.background)))

    def get_band(self, bins: slice) -> tuple[float, float]:
        """Return the band of `bins`, in cycles per sample."""
        low, high = ((index - 0.5) / self.fft_size + self.lowest_frequency for index in (bins.start, bins.stop))
        return low, high

    @cached_property
    def frequencies(self) -> Array:
        return np.arange(len(self.background)) / self.fft_size + self.lowest_frequency


def compute_spectrogram(samples: Array, config: SpectrogramConfig) -> Spectrogram | None:
    """Compute it for complex64 or float32 (sample_count,); return None if the samples are constant."""
    size = int(np.clip(2 ** round(np.log2(len(samples)) / 2), config.min_fft_size, config.max_fft_size))
    rows = samples[: len(samples) // size * size].reshape(-1, size)
    probes = rows[:, np.arange(1, 9) ** 2 * (size - 1) // 64]
    is_active = (probes != rows[:, :1]).any(1)
    if not is_active.any():
        return None
    power = _compute_row_powers(rows)
    gain = _estimate_gain(power, is_active, config)
    # Bins that the gain does not affect, such as a filter's stopband, are lower than their noise without it.
    lower_limit = _estimate_background(power, is_active, config) if gain.max() > 2 else 0
    power *= (is_active / gain).astype(np.float32)[:, None]
    background = np.maximum(_estimate_background(power, is_active, config), lower_limit)
    power *= 1 / background
    for start, stop in find_true_intervals(~is_active).tolist():
        if stop - start > _MAX_PAUSE_ROW_COUNT:  # the step to padding splatters
            edges = [row for row in (start - 1, stop) if 0 <= row < len(power)]
            power[edges] = np.minimum(power[edges], 1.5)
    magnitudes = np.abs(np.ascontiguousarray(probes).view(np.float32))
    is_clipped = (magnitudes > 0.98 * magnitudes.max()).mean(1) > 0.2
    return Spectrogram(power, background, gain, is_active, is_clipped, size, -0.5 if np.iscomplexobj(samples) else 0.0)


def average_cells(values: Array, row_count: int, bin_count: int) -> Array:
    """Average (rows, bins) over cells of this shape, without incomplete ones. BLAS is faster than `mean` here."""
    rows, bins = len(values) // row_count, values.shape[1] // bin_count
    if row_count > 1:
        weights = np.full(row_count, 1 / row_count, np.float32)
        values = weights @ values[: rows * row_count].reshape(rows, row_count, values.shape[1])
    if bin_count > 1:
        values = values[:, : bins * bin_count].reshape(-1, bin_count) @ np.full(bin_count, 1 / bin_count, np.float32)
    return values.reshape(rows, bins)


def average_rows(values: Array) -> Array:
    """Average float32 (rows, bins) over its rows."""
    return np.full(len(values), 1 / len(values), np.float32) @ values


def _compute_row_powers(rows: Array) -> Array:
    size, is_complex = rows.shape[1], np.iscomplexobj(rows)
    window = np.hanning(size + 1)[:-1] / np.sqrt(0.375 * size)
    # Alternating signs move 0 Hz to the middle bin.
    window = (window * (-1.0) ** np.arange(size)).repeat(2) if is_complex else window
    power, step = np.empty((len(rows), size if is_complex else size // 2), np.float32), _CACHED_SAMPLE_COUNT // size
    window = window.astype(np.float32)
    for start in range(0, len(rows), step):
        chunk = (rows[start : start + step].view(np.float32) * window).view(rows.dtype)
        spectrum = fft.fft(chunk, overwrite_x=True) if is_complex else fft.rfft(chunk)[:, :-1]
        np.square(np.abs(spectrum), out=power[start : start + step])
    return power


def _estimate_gain(power: Array, is_active: Array, config: SpectrogramConfig) -> Array:
    bands = average_cells(power, 1, min(config.gain_bin_count, power.shape[1] // 16))[is_active]
    if (size := 384 // power.shape[1] | 1) > 1:
        bands = ndimage.uniform_filter1d(bands.astype(float), size, 0, mode="nearest")
    reference = select_quantile(subsample_evenly(bands, 400), config.background_quantile, 0)
    levels = select_quantile(bands / (reference + reference.max() / config.dynamic_range), config.gain_quantile, 1)
    gain = np.ones(len(power))
    gain[is_active] = np.maximum(levels / (1.25 * select_quantile(levels, config.background_quantile, 0) + 1e-30), 1)
    return gain


def _estimate_background(power: Array, is_active: Array, config: SpectrogramConfig) -> Array:
    power = power if is_active.all() else power[is_active]
    row_count = int(np.clip(len(power) // 32, 1, config.background_row_count))
    groups = power[: len(power) // row_count * row_count].reshape(-1, row_count, power.shape[1])
    averages = np.full(row_count, 1 / row_count, np.float32) @ subsample_evenly(groups, 72)
    levels = _estimate_noise_mean(averages, row_count, config.background_quantile)
    # Averages over frequency too vary less, and so exclude weaker bursts. A spectral line keeps its own level.
    wide_averages = ndimage.uniform_filter1d(averages.astype(float), 9, 1)
    wide_levels = _estimate_noise_mean(wide_averages, 9 * row_count / HANN_BIN_CORRELATION, config.background_quantile)
    medians = ndimage.median_filter(levels, 7, mode="reflect")
    is_line = levels > medians * (1 + 4 / np.sqrt(len(averages) * row_count))
    levels = np.where(is_line, levels, np.minimum(medians, 1.1 * wide_levels))
    return np.maximum(levels, averages.max() / config.dynamic_range + 1e-30).astype(np.float32)


def _estimate_noise_mean(averages: Array, average_count: float, quantile: float) -> Array:
    """A quantile is biased where a signal is often on. The mean of the averages near it is not, and varies less."""
    lowest, limit = gammaincinv(average_count, [quantile, _KEPT_FRACTION]) / average_count
    levels, bias = select_quantile(averages, quantile) / lowest, gammainc(average_count + 1, limit * average_count)
    for _ in range(2):
        is_kept = averages <= limit * levels
        levels = (averages * is_kept).sum(0) / np.maximum(is_kept.sum(0), 1) * (_KEPT_FRACTION / bias)
    return levels


def select_quantile(values: Array, quantile: float, axis: int = 0) -> Array:
    """Select an order statistic, without the overhead of `np.quantile`."""
    return np.sort(values, axis).take(int(quantile * values.shape[axis]), axis)
