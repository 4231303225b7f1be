"""SDRangel's `.sdriq` files."""

import struct
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from amc_zoo.errors import InputError
from amc_zoo.recordings.readers.segments import open_segments
from amc_zoo.recordings.recording import Recording

_HEADER = struct.Struct("<IQQIII")  # sample rate, centre frequency, start time, bits per value, padding, CRC-32
_DTYPES = {16: "<i2", 24: "<i4"}


def open_sdriq(path: Path) -> Recording:
    """Open a file of SDRangel 4.2.1 or later."""
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
    rate, frequency, _, bit_count, _, checksum = _HEADER.unpack(header)
    if checksum != zlib.crc32(header[:-4]) or bit_count not in _DTYPES:
        raise InputError(f"{path} has no valid .sdriq header: it is corrupt, or older than SDRangel 4.2.1")
    segment = _HEADER.size, path.stat().st_size - _HEADER.size
    recording = open_segments(path, np.dtype(_DTYPES[bit_count]), 2, [segment])
    return replace(recording, rate=rate or None, frequency=float(frequency) or None, scale=2.0 ** (1 - bit_count))
