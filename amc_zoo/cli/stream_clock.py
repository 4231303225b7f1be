"""The relation of a live stream's samples to the time of day."""

import logging
from datetime import datetime, timedelta

from amc_zoo.recordings.recording import BLOCK_LENGTH

_MAX_ERROR_SECONDS = 0.25  # above the jitter of a receiver's buffers
_MAX_LIVE_SPEED = 2  # samples that arrive faster than this multiple of real time are a file's, or a backlog
_NOTICE_LAG_SECONDS, _RECOVERED_LAG_SECONDS = 2.0, 0.5


class StreamClock:
    """Counts samples, and is set again if they drift from the system's clock, or if the source drops some.

    Attributes:
        start_time: of the first sample, as extrapolated from the current ones.
    """

    def __init__(self, sample_rate: float) -> None:
        self.start_time: datetime | None = None
        self._sample_rate, self._sample_count = sample_rate, 0
        self._read_time: datetime | None = None
        self._live_read_count = 0  # consecutive
        self._is_behind = False

    def add_read(self, sample_count: int, now: datetime) -> None:
        """Account for a read of at most `BLOCK_LENGTH` samples. A shorter one has taken all that had arrived."""
        self._sample_count += sample_count
        estimate = now - timedelta(seconds=self._sample_count / self._sample_rate)
        self.start_time = self.start_time or estimate
        error = (estimate - self.start_time).total_seconds()
        elapsed = (now - (self._read_time or now)).total_seconds()
        is_live = sample_count / self._sample_rate < _MAX_LIVE_SPEED * elapsed
        self._live_read_count = self._live_read_count + 1 if is_live else 0
        self._read_time = now
        # The last read of a piped file may look live, and must not set the clock back.
        is_early = error < -_MAX_ERROR_SECONDS and self._live_read_count > 1
        if sample_count < BLOCK_LENGTH and (error > _MAX_ERROR_SECONDS or is_early):
            self.start_time = estimate

    def log_lag(self, now: datetime) -> None:
        """Log a notice when the samples that have just been classified become too old, once until it recovers."""
        assert self.start_time
        lag = (now - self.start_time).total_seconds() - self._sample_count / self._sample_rate
        if lag > _NOTICE_LAG_SECONDS and not self._is_behind:
            logging.getLogger(__name__).warning(
                "classify is %.1f s behind the stream, and the receiver may drop samples; lower its sample rate",
                lag,
            )
        self._is_behind = lag > (_RECOVERED_LAG_SECONDS if self._is_behind else _NOTICE_LAG_SECONDS)
