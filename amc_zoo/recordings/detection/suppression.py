"""Recognition of the artefacts of a stronger signal: its harmonics, its image and its splatter."""

from typing import NamedTuple

import numpy as np

from amc_zoo.dsp.arrays import Array
from amc_zoo.recordings.detection.bursts import Rectangle
from amc_zoo.recordings.detection.config import SuppressionConfig
from amc_zoo.recordings.detection.spectrogram import Spectrogram

_MIN_CORRELATED_ROW_COUNT = 16
_MAX_SIDEBAND_DISTANCE = 6  # bandwidths


class Region(NamedTuple):
    """A rectangle, its mean power, and its band in cycles per sample."""

    rectangle: Rectangle
    power: float
    band: tuple[float, float]


def measure_region(
    spectrogram: Spectrogram, rectangle: Rectangle, band: tuple[float, float], noise: float, ratio: Array | None = None
) -> Region:
    """Measure the power in a rectangle, above a `noise` density. `ratio` replaces the spectrogram's."""
    row_powers = (spectrogram.ratio if ratio is None else ratio)[rectangle] @ spectrogram.background[rectangle.bins]
    power = float(row_powers @ spectrogram.gain[rectangle.rows]) / len(row_powers) + 1e-30
    return Region(rectangle, max(power - noise * (rectangle.bins.stop - rectangle.bins.start), 0.1 * power), band)


def is_artefact(weak: Region, strong: Region, spectrogram: Spectrogram, config: SuppressionConfig) -> bool:
    """Return whether `weak` is a part or a side effect of the signal in `strong`."""
    rows, strong_rows, ratio = weak.rectangle.rows, strong.rectangle.rows, weak.power / strong.power
    shared = slice(max(rows.start, strong_rows.start), min(rows.stop, strong_rows.stop))
    row_count, shared_count = rows.stop - rows.start, shared.stop - shared.start
    if shared_count + 2 < 0.7 * row_count or shared_count < 0:
        return False
    bins, strong_bins = weak.rectangle.bins, strong.rectangle.bins
    density_ratio = ratio * (strong_bins.stop - strong_bins.start) / (bins.stop - bins.start)
    overlap = min(weak.band[1], strong.band[1]) - max(weak.band[0], strong.band[0])
    if overlap > 0.5 * min(weak.band[1] - weak.band[0], strong.band[1] - strong.band[0]):
        return ratio < config.max_overlapping_ratio and density_ratio < config.max_enclosed_density_ratio
    if ratio < config.max_adjacent_ratio and overlap > -0.3 * min(
        strong.band[1] - strong.band[0], weak.band[1] - weak.band[0]
    ):
        return True
    if ratio > config.max_correlated_ratio:
        return False
    is_burst = strong_rows.stop - strong_rows.start < len(spectrogram.gain) - 2
    if density_ratio < config.max_splatter_ratio and is_burst:
        return True
    if ratio < config.max_sideband_ratio and _has_mirror_image(weak, strong, spectrogram):
        return True
    is_coincident = shared_count > 0.8 * (strong_rows.stop - strong_rows.start)
    if ratio < config.max_image_ratio and is_coincident and _is_harmonic(weak, strong, -1):
        return True
    may_be_harmonic = ratio < config.max_harmonic_ratio and spectrogram.is_clipped[strong_rows].mean() > 0.1
    if may_be_harmonic and any(_is_harmonic(weak, strong, order) for order in (-1, *config.harmonic_orders)):
        return True
    if shared_count < _MIN_CORRELATED_ROW_COUNT:
        return False
    powers = [spectrogram.ratio[shared, region.rectangle.bins].sum(1) for region in (weak, strong)]
    changes = np.diff(powers * spectrogram.gain[shared])[:, 1:-1]
    limit = np.prod(np.linalg.norm(changes, axis=1)) * (config.min_correlation + 1 / np.sqrt(shared_count))
    products = changes[0] * changes[1]
    return bool(products.sum() > limit and products.max() < 0.3 * products.sum())


def is_repetition(region: Region, other: Region) -> bool:
    """Return whether two regions have nearly the same band and power."""
    bins, other_bins = region.rectangle.bins, other.rectangle.bins
    is_same_band = (
        abs(bins.start - other_bins.start) + abs(bins.stop - other_bins.stop) <= 0.15 * (bins.stop - bins.start) + 1
    )
    return is_same_band and 0.6 < region.power / other.power < 1.7


def _has_mirror_image(weak: Region, strong: Region, spectrogram: Spectrogram) -> bool:
    """Return whether `weak` is near `strong`, and the band on the other side has a similar power at the same time."""
    low, high = (sum(strong.band) - edge for edge in weak.band[::-1])
    if abs(sum(weak.band) - sum(strong.band)) / 2 > _MAX_SIDEBAND_DISTANCE * (strong.band[1] - strong.band[0]):
        return False
    mirror = Rectangle(weak.rectangle.rows, spectrogram.get_bins(low, high))
    noise = float(spectrogram.background[max(mirror.bins.start - 16, 0) : mirror.bins.stop + 16].min())
    return 0.35 < measure_region(spectrogram, mirror, (low, high), noise).power / weak.power < 4


def _is_harmonic(weak: Region, strong: Region, order: int) -> bool:
    distance = (order * sum(strong.band) / 2 - sum(weak.band) / 2 + 0.5) % 1 - 0.5
    return abs(distance) < (abs(order) * (strong.band[1] - strong.band[0]) + weak.band[1] - weak.band[0]) / 2
