"""The export of a stream's signals as SigMF, from its latest samples."""

import logging
from collections import deque
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from amc_zoo.atomic_io import TrackedDirectory, compute_checksum
from amc_zoo.dsp.arrays import Array
from amc_zoo.inference.emitters import group_emitters
from amc_zoo.inference.extraction import MAX_LOOKBACK_LENGTH, write_emitter
from amc_zoo.inference.streaming import StreamSignal
from amc_zoo.recordings import Recording
from amc_zoo.recordings.readers.sigmf import METADATA_SUFFIX

_HISTORY_LENGTH = 2**25  # samples


class StreamExtractor:
    """Keeps a stream's latest samples, in their own dtype, and writes each signal as a SigMF recording."""

    def __init__(self, recording: Recording, directory: TrackedDirectory, stem: str) -> None:
        self._recording, self._directory = replace(recording, read=self._read_samples), directory
        self._stem = f"{stem}_{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
        self._chunks = deque[tuple[int, Array]]()  # each with the index of its first sample
        self._sample_count = 0
        directory.directory.mkdir(parents=True, exist_ok=True)  # an invalid path then fails before the first signal

    def add_samples(self, values: Array) -> None:
        """Keep the next (sample_count, 2) values of the stream, and drop the oldest."""
        while (
            len(self._chunks) > 1 and self._sample_count - self._chunks[1][0] >= _HISTORY_LENGTH + MAX_LOOKBACK_LENGTH
        ):
            self._chunks.popleft()
        self._chunks.append((self._sample_count, values))
        self._sample_count += len(values)

    def write_signal(self, signal: StreamSignal) -> Path:
        """Write a signal that has ended, and return the path of its metadata."""
        stem = f"{self._stem}_emitter{signal.emitter}_{signal.start}"
        first_kept = self._chunks[0][0]
        if first_kept and (missing_count := first_kept + MAX_LOOKBACK_LENGTH - signal.start) > 0:
            missing_count = min(missing_count, signal.length - 1)
            logging.getLogger(__name__).warning(
                "%s lacks the signal's first %d samples: --extract keeps only the latest %d of a stream",
                *(stem, missing_count, _HISTORY_LENGTH),
            )
            start = max(signal.start + missing_count, first_kept + MAX_LOOKBACK_LENGTH)
            signal = replace(signal, start=start, length=signal.length - missing_count)
        source_id = compute_checksum(self._stem.encode(errors="replace"))[:8]
        write_emitter(self._recording, [signal], group_emitters([signal])[0], self._directory, stem, source_id)
        return self._directory.directory / (stem + METADATA_SUFFIX)

    def _read_samples(self, start: int, stop: int) -> Array:
        parts = [
            values[max(start - first, 0) : stop - first]
            for first, values in self._chunks
            if first < stop and start < first + len(values)
        ]
        return np.concatenate(parts) if parts else np.empty((0, 2))
