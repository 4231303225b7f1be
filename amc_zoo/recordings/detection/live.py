"""Detection in a stream, with a short delay: overlapping windows are searched, and each signal is returned once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import inf

import numpy as np

from amc_zoo.dsp.arrays import Array
from amc_zoo.recordings.detection.config import DetectorConfig
from amc_zoo.recordings.detection.detected_signal import DetectedSignal
from amc_zoo.recordings.detection.detector import CONTEXT_LENGTH, MIN_RECORDING_LENGTH, search_block
from amc_zoo.recordings.detection.tracking import Tracker, is_continuation
from amc_zoo.recordings.framing_config import FramingConfig
from amc_zoo.recordings.recording import BLOCK_LENGTH

ASSUMED_SAMPLE_RATE = 250e3  # converts the durations to samples where the rate is unknown
_HOP_SECONDS = 0.1  # the least new input for a search
_GUARD_SECONDS = 0.06  # a signal that ends this near a window's end may continue
# A signal is measured again in each window, until it has lasted this long. After that, its parts are merged.
_MAX_DEFERRED_SECONDS, _MIN_DEFERRED_LENGTH = 1.0, 2**18
_MIN_WINDOW_LENGTH = 2**13
_MAX_POWER_RATIO = 3  # of two parts of a long signal with different bandwidths


class LiveDetector:
    """Takes a stream's samples in chunks of any length, and returns its signals as they end.

    Attributes:
        sample_count: of all chunks so far.
        searched_count: the samples that have been searched.
    """

    def __init__(
        self, framing: FramingConfig, sample_rate: float | None, band: tuple[float, float] | None = None
    ) -> None:
        sample_rate = sample_rate or ASSUMED_SAMPLE_RATE
        self.sample_count = self.searched_count = 0
        self._framing, self._band = framing, band
        self._hop_length = min(_HOP_SECONDS * sample_rate, BLOCK_LENGTH)
        self._guard_length = int(min(_GUARD_SECONDS * sample_rate, BLOCK_LENGTH // 8))
        self._max_deferred_length = int(
            np.clip(_MAX_DEFERRED_SECONDS * sample_rate, _MIN_DEFERRED_LENGTH, BLOCK_LENGTH)
        )
        self._chunks: list[Array] = []  # the latest samples
        self._settled_count = 0  # signals that stop before this sample have been returned
        self._noise = np.zeros(1)
        self._deferred: list[DetectedSignal] = []
        self._long: list[DetectedSignal] = []
        self._returned: list[DetectedSignal] = []

    @property
    def open_signals(self) -> list[DetectedSignal]:
        """The signals that had not ended at the latest search. Their measurements are provisional."""
        return self._long + self._deferred

    def add_samples(self, samples: Array) -> list[DetectedSignal]:
        """Add at most `BLOCK_LENGTH` samples, complex64 or float32, and return the signals that have ended."""
        self._chunks.append(samples)
        self.sample_count += len(samples)
        if self.sample_count < max(self.searched_count + self._hop_length, _MIN_WINDOW_LENGTH):
            return []
        return self._search_window(is_last=False)

    def flush_signals(self) -> list[DetectedSignal]:
        """End the stream, and return the remaining signals."""
        return self._search_window(is_last=True) if self.sample_count >= MIN_RECORDING_LENGTH else []

    def detect_in_blocks(self, blocks: Iterable[Array]) -> Iterator[DetectedSignal]:
        """Yield the signals of a whole stream."""
        for block in blocks:
            yield from self.add_samples(block)
        yield from self.flush_signals()

    def _search_window(self, is_last: bool) -> list[DetectedSignal]:
        horizon = inf if is_last else self.sample_count - self._guard_length
        ended, self._deferred = [], []
        for signal in self._detect_in_window():
            remainder = self._remove_returned_part(signal)
            if remainder is None or self._extend_long_signal(remainder):
                continue
            if remainder.latest_stop < horizon:
                ended.append(remainder)
            elif self.sample_count - remainder.start > self._max_deferred_length:
                self._long.append(remainder)
            else:
                self._deferred.append(remainder)
        ended += [signal for signal in self._long if signal.latest_stop < horizon]
        self._long = [signal for signal in self._long if signal.latest_stop >= horizon]
        self.searched_count = self.sample_count
        starts = [signal.start for signal in self._deferred]
        self._settled_count = max(self._settled_count, min([self.sample_count - self._guard_length, *starts]))
        first_kept = max(self._settled_count - max(CONTEXT_LENGTH, self._max_deferred_length // 3), 0)
        self._chunks = [self._chunks[0][first_kept - self.sample_count :]]
        self._returned = [signal for signal in self._returned + ended if signal.stop > first_kept]
        return sorted(ended, key=lambda signal: signal.stop)

    def _detect_in_window(self) -> list[DetectedSignal]:
        """Return the unsettled signals, with their times in the stream."""
        self._chunks = [np.concatenate(self._chunks)]
        # A deferred burst must not become the background, for which a quarter of the window has to precede it.
        context_length = max(CONTEXT_LENGTH, (self.searched_count - self._settled_count) // 3)
        window = self._chunks[0][max(self._settled_count - context_length, 0) - self.sample_count :]
        parts, noise = search_block(window, self._noise, self._band, self._framing, DetectorConfig())
        if self.sample_count > _MIN_DEFERRED_LENGTH:  # a shorter window may take a continuous signal for noise
            self._noise = noise
        parts = [part.shift_time(self.sample_count - len(window)) for part in parts]
        signals = Tracker(self._framing.max_frame_count).add_signals(parts, inf)
        return [signal for signal in signals if signal.latest_stop >= self._settled_count]

    def _remove_returned_part(self, signal: DetectedSignal) -> DetectedSignal | None:
        """Return what follows the returned signals that overlap `signal`; None if it only repeats them."""
        stops = [other.stop for other in self._returned if signal.overlaps_with(other)]
        if not stops:
            return signal
        return replace(signal, start=max(stops)) if signal.stop - max(stops) > self._guard_length else None

    def _extend_long_signal(self, signal: DetectedSignal) -> bool:
        """Merge `signal` with the long signal that it continues, and return whether there is one."""
        for index, earlier in enumerate(self._long):
            is_alike = is_continuation(earlier, signal)
            # The bandwidth of speech varies, from that of a bare carrier in a pause, at a constant power.
            has_same_power = 1 / _MAX_POWER_RATIO < signal.power / earlier.power < _MAX_POWER_RATIO
            if not is_alike and not (has_same_power and signal.overlaps_with(earlier)):
                continue
            if not is_alike and signal.bandwidth > earlier.bandwidth and len(signal.frames):
                self._long[index] = replace(signal, start=earlier.start, stop=max(signal.stop, earlier.stop))
            elif signal.stop > earlier.stop:
                part = replace(signal, start=max(signal.start, earlier.stop))
                self._long[index] = earlier.merge_with(part, self._framing.max_frame_count)
            return True
        return False
