"""WAV and RF64 files as SDR programs write them, with sizes that may be stale, zero or wrapped."""

import logging
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from amc_zoo.errors import InputError
from amc_zoo.recordings.readers.audio import merge_equal_channels, open_audio, validate_channel_count
from amc_zoo.recordings.readers.segments import INT24, compute_full_scale_factor, open_segments
from amc_zoo.recordings.recording import Recording

# By format tag and bits per value.
_DTYPES = {(1, 8): "u1", (1, 16): "<i2", (1, 24): INT24, (1, 32): "<i4", (3, 32): "<f4", (3, 64): "<f8"}
_EXTENSIBLE_TAG = 0xFFFE
_PLACEHOLDER_SIZE = 0x7FFF0000  # a recorder that writes to a pipe states about this size, or more
_MAX_METADATA_BYTES = 2**16
_MAX_PADDING_BYTES = 128  # an ID3v1 tag


class _Chunk(NamedTuple):
    name: bytes
    offset: int
    size: int


def open_wav(path: Path) -> Recording:
    """Open I and Q on two channels, or a receiver's audio on one. All `data` chunks are concatenated (KiwiSDR)."""
    metadata: dict[bytes, bytes] = {}
    segments = []
    with path.open("rb") as file:
        header = file.read(12)
        if header[:4] == b"RIFX":
            return open_audio(path)
        if header[:4] not in (b"RIFF", b"RF64", b"BW64") or header[8:] != b"WAVE":
            raise InputError(f"{path} is not a WAV file: it has no RIFF header")
        for chunk in _iterate_chunks(file, path, metadata):
            if chunk.name == b"data":
                segments.append((chunk.offset, chunk.size))
            elif chunk.name in (b"fmt ", b"ds64", b"auxi"):
                metadata.setdefault(chunk.name, file.read(min(chunk.size, _MAX_METADATA_BYTES)))
    if b"fmt " not in metadata or not segments:
        raise InputError(f"{path} is truncated or corrupt: it lacks a fmt or data chunk")
    tag, channel_count, rate, _, _, bit_count = struct.unpack_from("<HHIIHH", metadata[b"fmt "])
    tag = int.from_bytes(metadata[b"fmt "][24:26], "little") if tag == _EXTENSIBLE_TAG else tag
    if (tag, bit_count) not in _DTYPES:
        return open_audio(path)
    validate_channel_count(channel_count, path)
    dtype = np.dtype(_DTYPES[tag, bit_count])  # type: ignore[call-overload]
    recording = open_segments(path, dtype, channel_count, segments)
    frequency = _parse_centre_frequency(metadata.get(b"auxi", b""))
    return merge_equal_channels(
        replace(recording, rate=rate or None, frequency=frequency, scale=compute_full_scale_factor(dtype))
    )


def _iterate_chunks(file: BinaryIO, path: Path, metadata: dict[bytes, bytes]) -> Iterator[_Chunk]:
    """Yield chunks with the file positioned at their content. The RIFF size is ignored, since recorders misstate it."""
    offset, file_size, has_data = 12, path.stat().st_size, False
    while chunk := _read_chunk_header(file, offset):
        if chunk.name == b"data" and not has_data:
            is_rf64 = chunk.size == 2**32 - 1 and b"ds64" in metadata
            stated_size = int.from_bytes(metadata[b"ds64"][8:16], "little") if is_rf64 else chunk.size
            chunk, has_data = chunk._replace(size=_find_data_size(file, path, chunk.offset, stated_size)), True
        file.seek(chunk.offset)
        yield chunk._replace(size=min(chunk.size, file_size - chunk.offset))
        offset = min(chunk.offset + chunk.size + chunk.size % 2, file_size)


def _read_chunk_header(file: BinaryIO, offset: int) -> _Chunk | None:
    file.seek(offset)
    header = file.read(8)
    is_valid = len(header) == 8 and re.fullmatch(rb"[A-Za-z_][\w ]{3}", header[:4])
    return _Chunk(header[:4], offset + 8, int.from_bytes(header[4:], "little")) if is_valid else None


def _find_data_size(file: BinaryIO, path: Path, offset: int, stated_size: int) -> int:
    """Accept the stated size, modulo 4 GiB, if the end of the file or another chunk follows it."""
    available = path.stat().st_size - offset
    for size in range(stated_size, available + 1, 2**32):
        following = _read_chunk_header(file, offset + size + size % 2)
        # Unsigned 8-bit samples can spell a name, but not a size that fits.
        is_followed = following and (
            following.offset + following.size <= offset + available or following.name == b"data"
        )
        if is_followed or (size and available - size <= _MAX_PADDING_BYTES):
            return size
    if available + _MAX_PADDING_BYTES < stated_size < _PLACEHOLDER_SIZE:
        raise InputError(
            f"{path} is truncated: it has {available:,} of the {stated_size:,} bytes that its header states"
        )
    logging.getLogger(__name__).warning(
        "%s: read all %d bytes of samples, although its header states %d", path, available, stated_size
    )
    return available


def _parse_centre_frequency(auxi: bytes) -> float | None:
    """Read an `auxi` chunk: SDR Console's XML, in UTF-16 or 8-bit text, or else the binary form of SpectraVue."""
    text = auxi.replace(b"\0", b"").lstrip(b"\xff\xfe\xef\xbb\xbf")
    if text.startswith(b"<"):
        match = re.search(rb"""RadioCenterFreq\s*=\s*["'](\d{1,12}(?:\.\d+)?)["']""", text)
        return float(match[1]) or None if match else None
    return float(int.from_bytes(auxi[32:36], "little")) or None if len(auxi) >= 36 else None
