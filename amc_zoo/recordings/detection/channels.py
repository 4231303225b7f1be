"""The division of an excerpt's spectrum into channels, one per transmitter, strongest first."""

from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

import numpy as np

from amc_zoo.dsp.arrays import Array
from amc_zoo.recordings.detection.band_growth import BandGrowth
from amc_zoo.recordings.detection.config import DetectorConfig
from amc_zoo.recordings.detection.intervals import (
    compute_threshold,
    extend_interval,
    model_side_lobes,
    smooth_profile,
)
from amc_zoo.recordings.detection.spectrogram import select_quantile
from amc_zoo.recordings.detection.spectrum import Spectrum

_MAX_SINGLE_BURST_WIDTH = 0.05  # cycles per sample


class Channel(NamedTuple):
    """In cycles per sample.

    Attributes:
        band: holds nearly all the power.
        clear_band: `band`, and as much on each side as holds no neighbour.
        noise, contrast: the density of the noise beside it, and the band's density over that.
        dense_fraction: the part of `band` that a flat spectrum of the same peakedness would fill.
    """

    band: tuple[float, float]
    clear_band: tuple[float, float]
    noise: float
    contrast: float = 1.0
    dense_fraction: float = 1.0

    @property
    def centre(self) -> float:
        return (self.band[0] + self.band[1]) / 2

    @property
    def width(self) -> float:
        return self.band[1] - self.band[0]


class ChannelSearch:
    """The PSD of complex64 or float32 `samples`, and the part of it that no channel explains yet."""

    def __init__(self, samples: Array, config: DetectorConfig) -> None:
        self.spectrum, self.config = Spectrum(samples, config.channels.average_count), config.channels
        self.psd = self.spectrum.psd
        # Taken bins are those of signals and of excluded bands.
        (self._is_taken, self._is_signal), self._residual = np.zeros((2, len(self.psd)), bool), self.psd.copy()

    def exclude_band(self, low: float, high: float) -> None:
        """Exclude a band, in cycles per sample, from all channels, and its side lobes from the search."""
        start, stop = np.clip(
            self.spectrum.frequencies.searchsorted([low, high]), [0, 1], [len(self.psd) - 1, len(self.psd)]
        )
        # A wide band is usually many bursts, and has no side lobes as a whole.
        self._take_band(slice(int(start), max(int(stop), int(start) + 1)), high - low < _MAX_SINGLE_BURST_WIDTH)

    def _take_band(self, band: slice, with_side_lobes: bool = True) -> None:
        self._is_taken[band], self._residual[band] = True, 0
        if with_side_lobes and len(indices := np.flatnonzero(self._residual > 0)):
            side_lobes = model_side_lobes(self.spectrum.cumulative, band, indices)
            self._residual[indices[self._residual[indices] < 2.5 * side_lobes]] = 0

    def search_channels(
        self,
        is_searched: Array,
        noise: Array,
        accept: Callable[[Channel], bool],
        is_continuous: Callable[[Channel], bool] | None = None,
    ) -> bool:
        """Offer each channel that peaks where `is_searched` to `accept`, which returns whether it is a signal.

        Args:
            noise: the density in each bin. With `is_continuous`, only a lower limit.
            is_continuous: rejects the channels that are left to the search for bursts.

        Returns:
            False if `max_channel_count` ended the search.
        """
        residual, is_noise = self._residual, np.zeros(len(self.psd), bool)
        residual *= is_searched & (self.psd > self.config.min_contrast * noise)
        known_noise = None if is_continuous else noise
        for _ in range(self.config.max_channel_count):
            if not residual[peak := int(residual.argmax())]:
                return True
            core = self._find_core(slice(peak, peak + 1), self.psd[peak] / 2.5, known_noise)
            # A peak may be only a pilot or a preamble's line on top of a wider signal.
            pedestal = None if is_noise[peak] else self._find_pedestal(core, known_noise)
            if pedestal and (
                is_noise[pedestal].mean() > 0.7
                or (is_continuous and not is_continuous(self._create_channel(core, None)))
            ):
                pedestal = None
            for band in filter(None, (pedestal, core)):
                channel = self._create_channel(band, known_noise)
                is_distinct = self._is_distinct(band, channel, noise[peak] if is_continuous else 0)
                if is_distinct and is_continuous and not is_continuous(channel):
                    if band is core and channel.contrast > self.config.min_isolated_contrast:
                        self._take_band(band, with_side_lobes=False)
                elif is_distinct:
                    band, channel = self._complete_channel(band, np.minimum(1.1 * noise, channel.noise), known_noise)
                    if accept(channel):
                        self._take_band(band)
                        self._is_signal[band] = True
                        break
                is_noise[band] = True
                residual[band] *= residual[band] > 3 * select_quantile(self.psd[band], 0.5)
            residual[max(core.start - 3, 0) : core.stop + 3] = 0
        return False

    def _complete_channel(self, band: slice, noise: Array, known_noise: Array | None) -> tuple[slice, Channel]:
        """Grow a distinct band to all of its signal, and find how far its neighbours are."""
        excess = np.where(self._is_signal, 0, self.psd - noise)
        grown = BandGrowth(self.spectrum, excess, self._is_taken, known_noise is not None, self.config).grow_band(band)
        if grown != band:
            grown = extend_interval(
                self.psd * ~self._is_taken,
                self.spectrum.get_mean(grown) / 3 + noise[band.start],
                grown,
                4 * self.config.notch_weight,
            )
            band = self._trim_band(grown, self._estimate_noise(grown, known_noise))
        channel = self._create_channel(band, known_noise)
        return band, channel._replace(clear_band=self.spectrum.get_band(self._find_clear_band(band, channel.noise)))

    def _create_channel(self, band: slice, known_noise: Array | None) -> Channel:
        edges, noise = self.spectrum.get_band(band), self._estimate_noise(band, known_noise)
        level, psd = self.spectrum.get_mean(band), self.psd[band]
        return Channel(edges, edges, noise, level / noise, max(level**2 * len(psd) / float(psd @ psd), 0.2))

    def _is_distinct(self, band: slice, channel: Channel, noise_floor: float) -> bool:
        """Not so if it is too weak, the flank of a signal, or a faint line over a `noise_floor` other than 0."""
        bin_count, level = band.stop - band.start, self.spectrum.get_mean(band)
        is_faint_line = bin_count < 8 and level * channel.width < self.config.min_line_power * noise_floor
        edges = [index for index in (band.start - 1, band.stop) if 0 <= index < len(self.psd)]
        is_flank = any(self._is_signal[index] and self.psd[index] > level / 3 for index in edges)
        return channel.contrast > self.config.min_contrast + 2 / np.sqrt(bin_count) and not (is_faint_line or is_flank)

    def _find_core(self, core: slice, threshold: float, known_noise: Array | None) -> slice:
        """Extend `core` to the bins above `threshold`, and then to those at a similar level."""
        before, after = self._is_taken[: core.start][::-1], self._is_taken[core.stop :]
        first = core.start - int(before.argmax()) if before.any() else 0
        last = core.stop + int(after.argmax()) if after.any() else len(self.psd)
        for _ in range(4):
            inside = extend_interval(
                self.psd[first:last], threshold, slice(core.start - first, core.stop - first), self.config.notch_weight
            )
            extended = slice(first + inside.start, first + inside.stop)
            level, density = self.spectrum.get_mean(extended), self._estimate_noise(extended, known_noise)
            core, previous = extended, threshold
            threshold = compute_threshold(level, density, self.config.core_range)
            if level < 1.3 * density or threshold > 0.8 * previous:
                break
        return core

    def _find_pedestal(self, core: slice, known_noise: Array | None) -> slice | None:
        """Return the flat band on which `core` stands, if that has most of the power."""
        width = core.stop - core.start
        flanks = [self.psd[max(core.start - 2 * width - 8, 0) : core.start], self.psd[core.stop :][: 2 * width + 8]]
        level = max(float(flank.mean()) if len(flank) else 0 for flank in flanks)
        if level < self.spectrum.get_mean(core) / 30 or (
            known_noise is not None and level < 2 * known_noise[core.start]
        ):
            return None
        pedestal = self._find_core(core, level / 3, known_noise)
        powers = np.sort(self.psd[pedestal])
        is_flat = powers[powers > 8 * powers[len(powers) // 2]].sum() < 0.1 * powers.sum()
        is_flat &= powers[len(powers) // 6] > powers[2 * len(powers) // 3] / 5  # unlike many channels side by side
        return pedestal if is_flat and powers.sum() > 3 * width * self.spectrum.get_mean(core) else None

    def _estimate_noise(self, band: slice, known_noise: Array | None) -> float:
        """Take the lowest level near each side of `band`. Of those, the lower may be a filter's stopband."""
        width, floors = band.stop - band.start, []
        step = max(width // 6, 3)
        reach, cumulative = 3 * width + 4 * step, self.spectrum.cumulative
        for sums in (cumulative[band.start :: -step][: reach // step], cumulative[band.stop :: step][: reach // step]):
            if len(sums) > 2:
                levels = np.abs(sums[1:] - sums[:-1]).tolist()
                limit = 2 * min(levels)
                floors.append(fmean(level for level in levels if level <= limit) / step)
        density = max(floors) if floors else float(smooth_profile(self.psd, len(self.psd) / 32).min())
        if known_noise is not None:
            # The background includes a little of a weak signal that is seldom off.
            background = float(select_quantile(known_noise[band][:: width // 16 + 1], 0.5))
            return density if background / 3 < density < background else background
        return min(density, self.spectrum.max_noise_power / (width * self.spectrum.bin_width)) + 1e-30

    def _trim_band(self, band: slice, density: float) -> slice:
        cumulative = np.maximum(self.psd[band] - 1.2 * density, 1e-30).cumsum()
        start, stop = cumulative.searchsorted([0.005 * cumulative[-1], 0.995 * cumulative[-1]]).tolist()
        return slice(band.start + start, band.start + stop + 1)

    def _find_clear_band(self, band: slice, density: float) -> slice:
        """Extend `band` by up to its width on each side, to the minimum before a neighbour."""
        width, reaches = band.stop - band.start, []
        for side in (self.psd[: band.start][::-1], self.psd[band.stop :]):
            levels = smooth_profile(side[: width + 4], width / 16)
            floor = np.maximum(np.minimum.accumulate(levels), max(density, 0.02 * self.spectrum.get_mean(band)))
            is_neighbour = levels > 3 * floor
            reaches.append(int(levels[: is_neighbour.argmax()].argmin()) if is_neighbour.any() else len(levels))
        return slice(band.start - reaches[0], band.stop + reaches[1])
