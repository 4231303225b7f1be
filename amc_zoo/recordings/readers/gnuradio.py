"""Files of GNU Radio's File Meta Sink.

Each segment has a header: a serialised dictionary of 149 bytes, and one of the stream's tags. The headers precede
their segments, or are all in `NAME.hdr`.
"""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from amc_zoo.errors import InputError
from amc_zoo.recordings.readers.raw import FORMATS
from amc_zoo.recordings.readers.segments import open_segments
from amc_zoo.recordings.recording import Recording

HEADER_SUFFIX = ".hdr"
_MIN_HEADER_BYTES, _MAX_HEADER_BYTES = 149, 2**20
_DTYPES = ("i1", "<i2", "<i4", "<i4", "<i8", "<f4", "<f8")  # by `gr_file_types`; long is written as int
_NUMBER_FORMATS = {3: ">i", 4: ">d", 11: ">Q", 13: ">q"}  # by PMT's serial tag
_TRUE_TAG, _FALSE_TAG = 0, 1


class _Segment(NamedTuple):
    offset: int
    size: int
    item_type: tuple[int, bool, int]  # the index in `_DTYPES`, whether it is complex, and the bytes per item
    sample_rate: float | None
    frequency: float | None


def find_header_path(path: Path) -> Path | None:
    """Return the file with the headers of the samples in `path`: itself, `path`.hdr, or None if there are none."""
    for candidate in (path, path.with_name(path.name + HEADER_SUFFIX)):
        if candidate.is_file():
            with candidate.open("rb") as file:
                if _is_header(file.read(_MIN_HEADER_BYTES)):
                    return candidate
    return None


def open_gnuradio(path: Path, header_path: Path, sample_format: str | None) -> Recording:
    """Open the segments as one recording. `sample_format` overrides the headers' item type."""
    with header_path.open("rb") as file:
        segments = [segment for segment in _read_segments(file, path, header_path == path) if segment.size]
    if not segments:
        raise InputError(f"{path} is empty")
    dtype, channel_count = (np.dtype(FORMATS[sample_format]), 2) if sample_format else _get_sample_type(path, segments)
    recording = open_segments(path, dtype, channel_count, [(segment.offset, segment.size) for segment in segments])
    stops = accumulate(segment.size // (channel_count * dtype.itemsize) for segment in segments[:-1])
    tunings = [(segment.sample_rate, segment.frequency) for segment in segments]
    retunes = tuple(stop for stop, (old, new) in zip(stops, pairwise(tunings), strict=True) if old != new)
    rate, frequency = (values[0] if len(set(values)) == 1 else None for values in zip(*tunings, strict=True))
    return replace(
        recording, rate=rate, frequency=frequency, retunes=retunes, data_path=None if retunes else recording.data_path
    )


def _get_sample_type(path: Path, segments: list[_Segment]) -> tuple[np.dtype, int]:
    type_index, is_complex, item_size = segments[0].item_type
    dtype, channel_count = np.dtype(_DTYPES[type_index]), 2 if is_complex else 1
    if item_size != channel_count * dtype.itemsize or len({segment.item_type for segment in segments}) > 1:
        raise InputError(
            f"{path} has items of {item_size} bytes, which are not single {'complex' if is_complex else 'real'} "
            f"{dtype} samples as its header states; if they hold I and Q, pass --format ({', '.join(FORMATS)})"
        )
    return dtype, channel_count


def _read_segments(file: BinaryIO, path: Path, is_inline: bool) -> Iterator[_Segment]:
    file_size, offset = path.stat().st_size, 0
    while len(header := file.read(_MIN_HEADER_BYTES)) == _MIN_HEADER_BYTES:
        header_size, size = _read_field(header, "strt"), _read_field(header, "bytes")
        if not (_is_header(header) and _MIN_HEADER_BYTES <= header_size <= _MAX_HEADER_BYTES and size >= 0):
            raise InputError(f"{file.name} is corrupt: it has no valid header at byte {file.tell() - len(header)}")
        tags = file.read(header_size - _MIN_HEADER_BYTES)
        header_end = file.tell()
        offset = header_end if is_inline else offset
        # The size is written when a segment is closed, so a flowgraph that was killed leaves 0 in its last header.
        is_open = not size and not _is_header(file.read(_MIN_HEADER_BYTES))
        size = file_size - offset if is_open else min(size, file_size - offset)
        item_type = _read_field(header, "type"), _read_field(header, "cplx"), _read_field(header, "size")
        yield _Segment(offset, size, item_type, _read_hertz(header, "rx_rate"), _read_hertz(tags, "rx_freq"))
        offset += size
        file.seek(offset if is_inline else header_end)


def _is_header(content: bytes) -> bool:
    return content[:3] in (b"\x09\x07\x02", b"\x07\x07\x02") and _encode_key("strt") in content


def _encode_key(key: str) -> bytes:
    """A dictionary entry is a pair (7) of a symbol (2), with its length, and a value."""
    return struct.pack(">BBH", 7, 2, len(key)) + key.encode()


def _read_field(content: bytes, key: str) -> Any:
    """Return the number or boolean of a dictionary's key, or None. A search skips tags' values of any other type."""
    if not (match := re.search(re.escape(_encode_key(key)) + b"(.)", content, re.S)):
        return None
    if (tag := match[1][0]) in (_TRUE_TAG, _FALSE_TAG):
        return tag == _TRUE_TAG
    return struct.unpack_from(_NUMBER_FORMATS[tag], content, match.end())[0] if tag in _NUMBER_FORMATS else None


def _read_hertz(content: bytes, key: str) -> float | None:
    value = _read_field(content, key) or 0
    return float(value) if 0 < value < math.inf else None
