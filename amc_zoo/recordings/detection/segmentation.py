"""The division of a channel into transmissions."""

from collections.abc import Iterator

import numpy as np

from amc_zoo.dsp.arrays import Array, compute_power
from amc_zoo.dsp.downconversion import Baseband
from amc_zoo.recordings.detection.channels import Channel
from amc_zoo.recordings.detection.config import DetectorConfig, SegmentationConfig
from amc_zoo.recordings.detection.intervals import compute_threshold, group_pulses, smooth_profile
from amc_zoo.recordings.detection.spectrogram import Spectrogram, select_quantile


def segment_baseband(baseband: Baseband, channel: Channel, config: SegmentationConfig) -> Iterator[Baseband]:
    """Yield the transmissions in the samples of a channel."""
    width = channel.width * baseband.step
    max_gap = config.max_gap_tb / (width * channel.dense_fraction)
    power, noise = compute_power(baseband.samples), baseband.noise * (baseband.band[1] - baseband.band[0])
    level = _estimate_level(smooth_profile(power, config.average_tb / width), noise)
    # A weak signal needs a longer average.
    length = max(config.average_tb / width, (12 * noise / max(level, 0.1 * noise)) ** 2 / (noise / baseband.noise))
    smoothed = smooth_profile(power, min(length, len(power) / 6))
    level = _estimate_level(smoothed, noise)
    threshold = noise + (config.level_fraction / 4 if level > 30 * noise else config.level_fraction) * level
    for start, stop in group_pulses(smoothed > threshold, max_gap, 1.5 * max_gap).tolist():
        start, stop = _refine_edges(power, start, stop, int(length), threshold)
        if (stop - start) * baseband.step >= config.min_length and stop - start >= 16:
            yield baseband.slice_samples(start, stop)


def _estimate_level(power: Array, noise: float) -> float:
    """Estimate the signal's power while it is on, as a mean weighted by that power."""
    excess = np.maximum(power - noise, 0).astype(float)
    return float(excess @ excess / (excess.sum() + 1e-300))


def _refine_edges(power: Array, start: int, stop: int, reach: int, threshold: float) -> tuple[int, int]:
    """Move each edge to the change point of the cumulative sum, which the moving average has blurred."""
    reach = max(min(reach, (stop - start) // 2), 1)
    first = max(start - reach // 2, 0)
    rising, falling = power[first : start + reach], power[stop - reach : stop + reach // 2]
    return (
        first + int(np.append(0, (rising - threshold).cumsum()).argmin()),
        stop - reach + int((falling - threshold).cumsum().argmax()) + 1,
    )


def is_continuous_channel(spectrogram: Spectrogram, channel: Channel, config: DetectorConfig) -> bool:
    """Return whether a channel is on for so much of the time that it is part of the background."""
    profile, noise = _compute_profile(spectrogram, channel)
    profile = profile[spectrogram.is_active]
    row_count = config.segmentation.continuity_tb / (channel.width * spectrogram.fft_size)
    profile = smooth_profile(profile, min(row_count, len(profile) / 12))
    low, mean = float(select_quantile(profile, config.spectrogram.background_quantile)), float(profile.mean())
    if profile.mean() * 2.5 < (profile * spectrogram.gain[spectrogram.is_active]).mean() / select_quantile(
        spectrogram.gain, 0.7
    ):
        return False  # it is stronger only where a burst raises the gain
    is_steady = mean < 1.25 * low or (low > 1.5 * noise and mean - noise < 3 * (low - noise))
    return is_steady or (low > 4 * noise and mean < 10 * low)


def segment_continuous_channel(
    spectrogram: Spectrogram, channel: Channel, config: SegmentationConfig
) -> list[tuple[int, int]]:
    """Return the rows, as (start, stop), of each transmission in a channel that is on for most of the time."""
    profile, noise = _compute_profile(spectrogram, channel)
    profile = smooth_profile(profile, 24 / max(channel.width * spectrogram.fft_size, 2))
    level = float(select_quantile(profile[spectrogram.is_active], 0.5))
    # The gain may be the signal's own splatter.
    is_on = profile * spectrogram.gain > min(compute_threshold(level, noise, 16), level / 3)
    max_gap = config.max_gap_tb / (channel.width * channel.dense_fraction * spectrogram.fft_size)
    return [
        (start, stop) for start, stop in group_pulses(is_on & spectrogram.is_active, max_gap, 0.7 * max_gap).tolist()
    ]


def _compute_profile(spectrogram: Spectrogram, channel: Channel) -> tuple[Array, float]:
    """Compute the channel's power in each row, and that of its noise, both without the gain."""
    bins = spectrogram.get_bins(*channel.band)
    return spectrogram.ratio[:, bins] @ spectrogram.background[bins], channel.noise * (bins.stop - bins.start)
