"""The search of one block: continuous channels first, then bursts, strongest first."""

from collections import defaultdict, deque
from dataclasses import replace
from functools import partial

import numpy as np

from amc_zoo.dsp.arrays import Array, compute_frame_power, compute_power
from amc_zoo.dsp.downconversion import Baseband
from amc_zoo.recordings.detection.bursts import BurstSearch, Rectangle, find_wideband_bursts
from amc_zoo.recordings.detection.channels import Channel, ChannelSearch
from amc_zoo.recordings.detection.config import DetectorConfig
from amc_zoo.recordings.detection.detected_signal import DetectedSignal
from amc_zoo.recordings.detection.intervals import find_true_intervals, smooth_profile
from amc_zoo.recordings.detection.measurement import Context, get_excerpt_tb, is_spur, measure_signal
from amc_zoo.recordings.detection.segmentation import (
    is_continuous_channel,
    segment_baseband,
    segment_continuous_channel,
)
from amc_zoo.recordings.detection.spectrogram import Spectrogram, average_rows, select_quantile
from amc_zoo.recordings.detection.suppression import Region, is_artefact, is_repetition, measure_region
from amc_zoo.recordings.framing_config import FramingConfig

_CLAIMED_HALF_WIDTH = 1.2  # measured bandwidths
_INDEX_ROW_COUNT = 32  # rows per entry of the index of accepted regions


class BlockSearch:
    """Finds the signals of one block without DC. `reached_limit` names the field of `config` that ended it early."""

    def __init__(
        self, samples: Array, spectrogram: Spectrogram, framing: FramingConfig, config: DetectorConfig
    ) -> None:
        self.samples, self.spectrogram, self.framing, self.config = samples, spectrogram, framing, config
        self.noise = np.zeros(len(spectrogram.background))  # the background where it holds no signal, else 0
        self.reached_limit: str | None = None
        self._bursts = BurstSearch(spectrogram, config)
        self._accepted: list[tuple[Region, list[DetectedSignal]]] = []
        self._examined = deque[tuple[Region, Channel | None]](maxlen=24)
        self._last_channel: Channel | None = None
        self._index = defaultdict[int, list[Region]](list)

    def find_signals(self, known_noise: Array | float = 0) -> list[DetectedSignal]:
        """Return the signals, in no particular order.

        Args:
            known_noise: the previous block's `noise`. A background that has not risen above it is not searched again.
        """
        background, config = self.spectrogram.background, self.config.channels
        is_searched = background > config.min_background_ratio * np.maximum(
            select_quantile(background, 0.05), known_noise
        )
        if is_searched.any():
            self._search_continuous_channels(is_searched)
        self.noise = np.where(is_searched, background, np.minimum(background, known_noise))
        for region, _ in self._accepted:
            self.noise[region.rectangle.bins] = 0
        continuous_bins = [region.rectangle.bins for region, _ in self._accepted]
        for rectangle in find_wideband_bursts(self.spectrogram, self.config):
            # A continuous signal rises with a gain step, but not with another signal.
            if not any(self.spectrogram.ratio[rectangle.rows, bins].mean() > 0.7 for bins in continuous_bins):
                self._search_burst(rectangle, is_wideband=True)
        for count, rectangle in enumerate(iter(self._bursts.pop_candidate, None)):
            if count == self.config.max_candidate_count:
                self.reached_limit = "max_candidate_count"
                break
            accepted_count = len(self._accepted)
            if self._bursts.is_significant(rectangle):
                self._examine_candidate(rectangle)
            if len(self._accepted) == accepted_count:  # otherwise the rest may be another signal
                self._bursts.remove_rectangle(rectangle)
        # A region may have been accepted before the stronger one that caused or contains it.
        return [s for region, signals in self._accepted if not self._is_artefact(region, region.power) for s in signals]

    def find_band_signals(self, band: tuple[float, float]) -> list[DetectedSignal]:
        """Return the transmissions in a band that is known to be one channel."""
        background, bins = self.spectrogram.background, self.spectrogram.get_bins(*band)
        nearby = background[max(2 * bins.start - bins.stop - 2, 0) : 2 * bins.stop - bins.start + 2]
        channel = Channel(band, band, float(select_quantile(nearby, 0.3 if len(nearby) < len(background) else 0.05)))
        baseband, context = _extract_channel(self.samples, 0, channel), Context(channel.width, 1, True, is_given=True)
        segments = list(segment_baseband(baseband, channel, self.config.segmentation))
        if np.mean(self.spectrogram.ratio[:, bins] * background[bins]) < 1.2 * channel.noise:  # weak, or only noise
            segments = [s for s in segments if compute_frame_power(s.samples) > 2 * s.noise * (s.band[1] - s.band[0])]
        measured = (measure_signal(segment, context, self.framing, self.config) for segment in segments)
        return [signal for signal in measured if signal]

    def _examine_candidate(self, rectangle: Rectangle) -> None:
        band, background = self.spectrogram.get_band(rectangle.bins), self.spectrogram.background[rectangle.bins]
        region = measure_region(self.spectrogram, rectangle, band, float(background.min()), self._bursts.residual)
        if self._is_artefact(region):
            return
        # A transmitter's further bursts are in the channel that was found for its first. Interference repeats too.
        earlier = [channel for other, channel in self._examined if is_repetition(region, other)]
        known = next(filter(None, earlier), None)
        if known is None and len(earlier) >= self.config.segmentation.max_rejected_count:
            return
        if not (known and self._measure_burst_channel(rectangle.rows, False, known)):
            self._last_channel = None
            self._search_burst(rectangle)
            self._examined.appendleft((region, self._last_channel))

    def _search_continuous_channels(self, is_searched: Array) -> None:
        spectrogram, size = self.spectrogram, self.spectrogram.fft_size
        active = np.flatnonzero(spectrogram.is_active)
        costs = np.where(spectrogram.is_active, np.log(average_rows(spectrogram.ratio.T) * spectrogram.gain + 1), 100)
        start, stop = _select_rows(
            -costs, slice(active[0], active[-1] + 1), self.config.channels.max_excerpt_length // size
        )
        search = ChannelSearch(self._remove_gain(start, stop), self.config)
        floor = min(float(select_quantile(smooth_profile(search.psd, 16), 0.1)), search.spectrum.max_noise_power)
        is_continuous = partial(is_continuous_channel, spectrogram, config=self.config)
        is_intermittent = (
            smooth_profile(average_rows(spectrogram.ratio[start:stop]), 3) > self.config.bursts.min_mean_ratio
        )
        for first, last in find_true_intervals(is_intermittent, 2).tolist():
            band = spectrogram.get_band(slice(first, last))
            if not is_continuous(Channel(band, band, floor)):
                search.exclude_band(*band)
        accept = partial(self._measure_continuous_channel, start)
        is_searched = np.interp(search.spectrum.frequencies, spectrogram.frequencies, is_searched) > 0
        if not search.search_channels(is_searched, np.full(len(search.psd), floor), accept, is_continuous):
            self.reached_limit = "max_channel_count"

    def _remove_gain(self, start: int, stop: int) -> Array:
        """Return the samples of these rows without gain steps, and so with the splatter of bursts attenuated."""
        size, gain = self.spectrogram.fft_size, self.spectrogram.gain[start:stop]
        samples = self.samples[start * size : stop * size]
        if gain.max() < self.config.bursts.min_wideband_gain:
            return samples
        scales = np.where(smooth_profile(gain, 5) > 1.4, gain**-0.5, 1).astype(np.float32)
        return (samples.reshape(-1, size) * scales[:, None]).ravel()

    def _measure_continuous_channel(self, quiet_row: int, channel: Channel) -> bool:
        size, bins = self.spectrogram.fft_size, self.spectrogram.get_bins(*channel.band)
        context = Context(channel.width, channel.contrast, is_burst=False)
        if is_spur(context, len(self.samples), self.config.measurement):
            return True
        row_count = int(get_excerpt_tb(self.framing, self.config.measurement, context) / channel.width / size) + 1
        intervals = segment_continuous_channel(self.spectrogram, channel, self.config.segmentation)
        for index, (start, stop) in enumerate(sorted(intervals, key=lambda rows: rows[0] - rows[1])):
            region = measure_region(self.spectrogram, Rectangle(slice(start, stop), bins), channel.band, channel.noise)
            first = max(min(quiet_row, stop - row_count), start)
            signal = None
            if not self._is_artefact(region):
                baseband = _extract_channel(
                    self._remove_gain(first, min(first + row_count, stop)), first * size, channel
                )
                signal = measure_signal(baseband, context, self.framing, self.config)
            if signal:
                stop_index = len(self.samples) if stop == len(self.spectrogram.gain) else stop * size
                gain = float(self.spectrogram.gain[start:stop].mean())
                signal = replace(signal, power=signal.power * gain, noise=signal.noise * gain)
                # A signal that looks like noise may be a passband, and must not hide the bursts in it.
                is_gaussian = compute_frame_power(compute_power(signal.samples)) > 1.85 and not signal.symbol_rate
                margin = 1 if is_gaussian else self.config.bursts.continuous_margin
                self._accept_signals(region, [replace(signal, start=start * size, stop=stop_index)], margin)
            elif not index:
                return False
        return bool(intervals)

    def _search_burst(self, rectangle: Rectangle, is_wideband: bool = False) -> None:
        spectrogram, size = self.spectrogram, self.spectrogram.fft_size
        low, high = spectrogram.get_band(rectangle.bins)
        length = min(self.config.channels.burst_excerpt_tb / (high - low), self.config.channels.max_excerpt_length)
        row_powers = np.zeros(len(spectrogram.gain))
        # The rows with the widest spectrum are modulated, unlike a pause in speech or a leading carrier.
        bins = slice(max(rectangle.bins.start - 4, 0), rectangle.bins.stop + 4)
        row_powers[rectangle.rows] = np.log(self._bursts.residual[rectangle.rows, bins] + 1).sum(1)
        start, stop = _select_rows(row_powers, rectangle.rows, max(int(max(length, 4096) / size), 4))
        search = ChannelSearch(self.samples[start * size : stop * size], self.config)
        gain = 1.0 if is_wideband else float(select_quantile(spectrogram.gain[start:stop], 0.3))
        frequencies = search.spectrum.frequencies
        noise = np.interp(frequencies, spectrogram.frequencies, spectrogram.background * gain)
        margin = max(1 / size, search.spectrum.bin_width)
        is_searched = (frequencies > low - margin) & (frequencies < high + margin)
        search.search_channels(is_searched, noise, partial(self._measure_burst_channel, rectangle.rows, is_wideband))

    def _measure_burst_channel(self, rows: slice, is_wideband: bool, channel: Channel) -> bool:
        size, bins = self.spectrogram.fft_size, self.spectrogram.get_bins(*channel.band)
        rows = rows if is_wideband else self._bursts.fit_rows(Rectangle(rows, bins))
        region = measure_region(self.spectrogram, Rectangle(rows, bins), channel.band, channel.noise)
        if self._is_artefact(region):
            return True
        start = max(rows.start - 1, 0) * size
        baseband = _extract_channel(self.samples[start : (rows.stop + 2) * size], start, channel)
        context, signals, rejected_count = Context(channel.width, channel.contrast, not is_wideband), [], 0
        for segment in sorted(segment_baseband(baseband, channel, self.config.segmentation), key=len, reverse=True):
            if signal := measure_signal(segment, context, self.framing, self.config):
                signals.append(signal)
            elif (rejected_count := rejected_count + 1) == self.config.segmentation.max_rejected_count:
                break
        if signals:
            self._accept_signals(region, signals)
            self._last_channel = self._last_channel or channel
        return bool(signals)

    def _accept_signals(self, region: Region, signals: list[DetectedSignal], attenuation: float = np.inf) -> None:
        low = max(min(signal.centre - _CLAIMED_HALF_WIDTH * signal.bandwidth for signal in signals), region.band[0])
        high = min(max(signal.centre + _CLAIMED_HALF_WIDTH * signal.bandwidth for signal in signals), region.band[1])
        if low < high:  # a band that grew too far must not hide the neighbours in it
            region = Region(
                Rectangle(region.rectangle.rows, self.spectrogram.get_bins(low, high)), region.power, (low, high)
            )
        self._accepted.append((region, signals))
        if attenuation == 1:
            return
        self._bursts.remove_rectangle(region.rectangle, True, attenuation)
        rows = region.rectangle.rows
        for key in range((rows.start - 2) // _INDEX_ROW_COUNT, (rows.stop + 2) // _INDEX_ROW_COUNT + 1):
            self._index[key].append(region)

    def _is_artefact(self, region: Region, min_power: float = 0) -> bool:
        rows = region.rectangle.rows
        return any(
            other.power > min_power and is_artefact(region, other, self.spectrogram, self.config.suppression)
            for other in self._index[(rows.start + rows.stop) // 2 // _INDEX_ROW_COUNT]
        )


def _extract_channel(samples: Array, start: int, channel: Channel) -> Baseband:
    low, high = channel.clear_band
    return Baseband(samples, channel.noise, channel.clear_band, start).isolate_band((low + high) / 2, (high - low) / 2)


def _select_rows(scores: Array, rows: slice, row_count: int) -> tuple[int, int]:
    """Select the `row_count` consecutive rows within `rows` that have the highest sum of `scores`."""
    if rows.stop - rows.start <= row_count:
        return int(rows.start), int(rows.stop)
    cumulative = np.append(0, scores[rows].cumsum())
    start = int(rows.start + (cumulative[row_count:] - cumulative[:-row_count]).argmax())
    return start, start + row_count
