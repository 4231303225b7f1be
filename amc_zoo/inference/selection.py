"""The part of a recording, and the signals in it, that a user asks for."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, isfinite, isnan

from amc_zoo.errors import InputError
from amc_zoo.recordings import DetectedSignal, FramingConfig, Recording
from amc_zoo.recordings.detection.live import LiveDetector
from amc_zoo.recordings.detection.parts import detect_in_interval


@dataclass(frozen=True)
class Selection:
    """In Hz and seconds, or in cycles per sample and samples where the sample rate is unknown.

    Attributes:
        band: (low, high), as offsets or as radio frequencies. It is taken as one channel, however weak or composite.
        time: (start, stop), the only interval that is searched.
        symbol_rate: replaces the estimate for every signal.
        min_snr_db, min_confidence: signals below these are omitted.
    """

    band: tuple[float, float] | None = None
    time: tuple[float, float] | None = None
    symbol_rate: float | None = None
    min_snr_db: float = -inf
    min_confidence: float = 0.0

    def __post_init__(self) -> None:
        for name, interval in (("band", self.band), ("time", self.time)):
            if interval and not interval[0] < interval[1]:
                raise InputError(f"{name} must run from a lower to a higher value; got {interval[0]:g}:{interval[1]:g}")
        if self.time and self.time[0] < 0:
            raise InputError(f"time must start at 0 or later; got {self.time[0]:g}")
        if self.symbol_rate is not None and not (self.symbol_rate > 0 and isfinite(self.symbol_rate)):
            raise InputError(f"the symbol rate must be positive; got {self.symbol_rate:g}")
        if not 0 <= self.min_confidence <= 1:
            raise InputError(f"the minimum confidence must be from 0 to 1; got {self.min_confidence:g}")
        if isnan(self.min_snr_db):
            raise InputError("the minimum SNR must be a number of dB; got nan")

    def validate_for(self, recording: Recording) -> None:
        """Raise `InputError` if the recording cannot have this band, time or symbol rate."""
        rate, hint = recording.rate or 1.0, "" if recording.rate else "; it has no sample rate, so pass --rate"
        self.get_band(recording)
        if self.time and recording.length is not None and self.time[0] * rate >= recording.length:
            raise InputError(
                f"time starts at {self.time[0]:g}, but {recording.name} ends at {recording.length / rate:g}"
            )
        if self.symbol_rate and self.symbol_rate > rate:
            raise InputError(f"the symbol rate {self.symbol_rate:g} exceeds the sample rate of {recording.name}{hint}")

    def get_interval(self, recording: Recording) -> tuple[float, float]:
        """Return the start and stop of the search, in samples. The stop of a stream may be infinite."""
        start, stop = (value * (recording.rate or 1) for value in self.time or (0, inf))
        return start, min(stop, recording.length or inf)

    def get_band(self, recording: Recording) -> tuple[float, float] | None:
        """Return the band in the recording's cycles per sample."""
        if not self.band:
            return None
        rate, lowest = recording.rate or 1.0, 0.0 if recording.is_real else -0.5
        for origin in (0.0, *([recording.frequency] if recording.frequency else [])):
            low, high = ((edge - origin) / rate for edge in self.band)
            if low < 0.5 and high > lowest:
                return max(low, lowest), min(high, 0.5)
        hint = "" if recording.rate else "; it has no sample rate, so pass --rate"
        raise InputError(
            f"the band {self.band[0]:g}:{self.band[1]:g} is outside {recording.name}, "
            f"which has the offsets {lowest * rate:g}:{rate / 2:g}{hint}"
        )


def detect_selected_signals(
    recording: Recording, framing: FramingConfig, selection: Selection
) -> Iterator[DetectedSignal]:
    """Yield the signals in the selection's band and time, with their times in the recording."""
    first, last = selection.get_interval(recording)
    for start, stop in recording.split_at_retunes(round(first), round(last) if isfinite(last) else None):
        if recording.length is None:  # a stream cannot seek
            for _ in recording.read_blocks(0, start):
                pass
            stop = round(last) if isfinite(last) else None
        if recording.length is not None and stop is not None:
            yield from detect_in_interval(recording, start, stop, framing, selection.get_band(recording))
            continue
        detector = LiveDetector(framing, recording.rate, selection.get_band(recording))
        for signal in detector.detect_in_blocks(recording.read_blocks(start, stop)):
            yield signal.shift_time(start)
