"""The joining of a signal's parts, within a block and across blocks."""

from amc_zoo.recordings.detection.detected_signal import DetectedSignal

_MAX_BANDWIDTH_RATIO, _MAX_POWER_RATIO = 6, 100
_FRAGMENT_FRACTION = 0.15  # of the other part's length; the bandwidth of a shorter part is not compared


class Tracker:
    """Holds each signal until no later part can continue it."""

    def __init__(self, max_frame_count: int) -> None:
        self.max_frame_count = max_frame_count
        self._active: list[DetectedSignal] = []

    def add_signals(self, parts: list[DetectedSignal], searched_to: float) -> list[DetectedSignal]:
        """Add the parts that start before sample `searched_to`, and return the signals that have ended."""
        ended = []
        for part in sorted(parts, key=lambda part: part.start):
            ended += self._pop_ended(part.start - part.max_gap)
            index = next((i for i, signal in enumerate(self._active) if is_continuation(signal, part)), None)
            if index is None:
                self._active.append(part)
            else:
                self._active[index] = self._active[index].merge_with(part, self.max_frame_count)
        return ended + self._pop_ended(searched_to)

    def _pop_ended(self, index: float) -> list[DetectedSignal]:
        ended = [signal for signal in self._active if signal.latest_stop < index]
        self._active = [signal for signal in self._active if signal.latest_stop >= index]
        return ended


def is_continuation(signal: DetectedSignal, part: DetectedSignal) -> bool:
    """Return whether `part` follows `signal` closely enough, and resembles it enough, to be of one transmission."""
    distance, bandwidth = abs(signal.centre - part.centre), max(signal.bandwidth, part.bandwidth)
    if not len(signal.frames) and not len(part.frames):
        return distance < max(4 * bandwidth, 1e-3) and part.start <= signal.latest_stop
    if distance > bandwidth / 2:
        return False
    shorter, longer = sorted(item.stop - item.start for item in (signal, part))
    is_fragment = shorter < _FRAGMENT_FRACTION * longer or not (len(signal.frames) and len(part.frames))
    is_alike = is_fragment or bandwidth < _MAX_BANDWIDTH_RATIO * min(signal.bandwidth, part.bandwidth)
    max_gap = max(item.latest_stop - item.stop for item in (signal, part))
    is_as_strong = 1 / _MAX_POWER_RATIO < signal.power / part.power < _MAX_POWER_RATIO
    return is_alike and is_as_strong and part.start - signal.stop <= max_gap
