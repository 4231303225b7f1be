"""Interleaved samples that lie in one or more byte ranges of a file."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from amc_zoo.dsp.arrays import Array
from amc_zoo.recordings.recording import Recording

INT24 = np.dtype("V3")  # little-endian; it is read as the high bytes of int32


def open_segments(path: Path, dtype: np.dtype, channel_count: int, segments: Sequence[tuple[int, int]]) -> Recording:
    """Open (byte offset, byte count) ranges as one recording. One channel is real; two are I and Q."""
    sample_size = channel_count * dtype.itemsize
    offsets, sizes = np.array(segments, np.int64).reshape(-1, 2).T
    starts = np.append(0, (sizes // sample_size).cumsum())
    if excess := int((sizes % sample_size).sum()):
        logging.getLogger(__name__).warning("%s: ignored %d trailing bytes of an incomplete sample", path, excess)

    def read(start: int, stop: int) -> Array:
        stop = min(stop, int(starts[-1]))
        buffer = np.empty((max(stop - start, 0), sample_size), np.uint8)
        with path.open("rb") as file:
            for index in range(np.searchsorted(starts, start, "right") - 1, np.searchsorted(starts, stop)):
                first, end = max(start, starts[index]), min(stop, starts[index + 1])
                file.seek(offsets[index] + (first - starts[index]) * sample_size)
                part: Any = buffer[first - start : end - start]
                if part.size and file.readinto(part) != part.size:
                    raise EOFError("it ends before its last sample")
        if dtype == INT24:
            values = np.pad(buffer.reshape(-1, 3), ((0, 0), (1, 0))).view("<i4").reshape(-1, channel_count)
        else:
            values = buffer.view(dtype)
        return values[:, 0] if channel_count == 1 else values

    layout = None
    if len(offsets) == 1 and dtype != INT24:
        trailer_size = path.stat().st_size - int(offsets[0] + starts[-1] * sample_size)
        layout = _create_sigmf_layout(dtype, channel_count == 1, int(offsets[0]), trailer_size)
    return Recording(
        str(path), read, int(starts[-1]), is_real=channel_count == 1, data_path=path if layout else None, layout=layout
    )


def compute_full_scale_factor(dtype: np.dtype) -> float:
    """Compute the factor that maps an integer type's range to ±1; 1 for floating point."""
    return 1.0 if dtype.kind == "f" else 2.0 ** (1 - 8 * (4 if dtype == INT24 else dtype.itemsize))


def format_sigmf_datatype(dtype: np.dtype, is_real: bool = False) -> str:
    """Format a little-endian type as `core:datatype`."""
    return f"{'r' if is_real else 'c'}{dtype.kind}{8 * dtype.itemsize}" + "_le" * (dtype.itemsize > 1)


def _create_sigmf_layout(dtype: np.dtype, is_real: bool, header_size: int, trailer_size: int) -> dict[str, Any]:
    datatype = format_sigmf_datatype(dtype, is_real)
    return {
        "global": {"core:datatype": datatype, **({"core:trailing_bytes": trailer_size} if trailer_size else {})},
        "captures": [{"core:sample_start": 0, **({"core:header_bytes": header_size} if header_size else {})}],
    }
