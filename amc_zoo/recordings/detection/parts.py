"""Detection in a long recording, a part per core. The parts do not depend on the core count, so neither do results."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from amc_zoo.recordings.detection.detected_signal import DetectedSignal
from amc_zoo.recordings.detection.detector import detect_signals
from amc_zoo.recordings.detection.tracking import Tracker
from amc_zoo.recordings.framing_config import FramingConfig
from amc_zoo.recordings.parallel import map_in_processes
from amc_zoo.recordings.recording import BLOCK_LENGTH, Recording

_MARGIN_LENGTH = BLOCK_LENGTH // 16  # on each side of a part, so that a shorter burst at its end is measured whole
_PART_LENGTH = 8 * BLOCK_LENGTH - 2 * _MARGIN_LENGTH


def detect_in_interval(
    recording: Recording, start: int, stop: int, framing: FramingConfig, band: tuple[float, float] | None = None
) -> Iterator[DetectedSignal]:
    """Yield the signals between two samples of a recording that can seek, with their times in the recording."""

    def detect_in_part(part_start: int) -> list[DetectedSignal]:
        part_stop, signals = min(part_start + _PART_LENGTH, stop), []
        first, last = max(part_start - _MARGIN_LENGTH, start), min(part_stop + _MARGIN_LENGTH, stop)
        for signal in detect_signals(recording.read_blocks(first, last), framing, last - first, band=band):
            signal = signal.shift_time(first)
            is_whole = signal.stop - signal.start < _MARGIN_LENGTH // 2
            if part_start <= (signal.start + signal.stop) // 2 < part_stop and is_whole:
                signals.append(signal)
            elif not is_whole and signal.start < part_stop and signal.stop > part_start:
                signals.append(replace(signal, start=max(signal.start, part_start), stop=min(signal.stop, part_stop)))
        return signals

    starts, tracker = range(start, stop, _PART_LENGTH), Tracker(framing.max_frame_count)
    if len(starts) == 1:
        yield from (
            signal.shift_time(start)
            for signal in detect_signals(recording.read_blocks(start, stop), framing, stop - start, band=band)
        )
        return
    for part_start, signals in zip(starts, map_in_processes(detect_in_part, starts), strict=True):
        yield from tracker.add_signals(signals, part_start + _PART_LENGTH - _MARGIN_LENGTH)
    yield from tracker.add_signals([], inf)
