"""Headerless samples from standard input or a named pipe."""

import math
import os
import queue
import threading
import time
from pathlib import Path

import numpy as np

from amc_zoo.dsp.arrays import Array
from amc_zoo.recordings.readers.raw import FORMATS
from amc_zoo.recordings.recording import Recording

# A read returns all that has arrived, once this time has passed since the previous read, or since the first bytes.
_READ_PERIOD_SECONDS, _POLL_SECONDS = 0.15, 0.02
_CHUNK_BYTES, _MAX_QUEUED_CHUNK_COUNT = 2**16, 1024


def open_stream(source: int | Path, sample_format: str) -> Recording:
    """Open a file descriptor or a pipe. A thread reads it, because `select` cannot wait for pipes on Windows."""
    dtype, buffer, has_ended = np.dtype(FORMATS[sample_format]), bytearray(), False
    chunks: queue.Queue[bytes | OSError] = queue.Queue(_MAX_QUEUED_CHUNK_COUNT)
    deadline = math.inf
    is_end_requested = False  # polled, because a signal handler must not take the queue's lock

    def request_end() -> None:
        nonlocal is_end_requested
        is_end_requested = True

    def fill_queue() -> None:
        try:
            with open(source, "rb", buffering=0, closefd=isinstance(source, Path)) as file:  # noqa: PTH123
                while not is_end_requested and (chunk := os.read(file.fileno(), _CHUNK_BYTES)):
                    chunks.put(chunk)
            chunks.put(b"")
        except OSError as error:
            chunks.put(error)

    def read(start: int, stop: int) -> Array:
        nonlocal has_ended, deadline
        sample_size = 2 * dtype.itemsize
        while not has_ended and len(buffer) < (stop - start) * sample_size:
            if len(buffer) >= sample_size and time.monotonic() >= deadline and chunks.empty():
                break
            try:
                chunk = chunks.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                has_ended = is_end_requested
                continue
            if isinstance(chunk, OSError):
                raise chunk
            buffer.extend(chunk)
            has_ended = not chunk
            deadline = min(deadline, time.monotonic() + _READ_PERIOD_SECONDS)
        deadline = time.monotonic() + _READ_PERIOD_SECONDS
        size = min(len(buffer) // sample_size, stop - start) * sample_size
        samples = np.frombuffer(buffer[:size], dtype).reshape(-1, 2)
        del buffer[:size]
        return samples

    threading.Thread(target=fill_queue, daemon=True).start()
    return Recording(str(source) if isinstance(source, Path) else "-", read, None, end_stream=request_end)
