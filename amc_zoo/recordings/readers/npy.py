"""NumPy's `.npy` format, read in slices."""

import io
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.recordings.recording import Recording, is_sample_sequence, wrap_array

_MAX_HEADER_BYTES = 2**14


class NpyArray:
    """The rows of a `.npy` file or `.npz` member. Unlike a memory map, it does not keep what was read resident.

    Args:
        read_bytes: maps (offset, byte count) to that part of the file.
    """

    def __init__(self, file: IO[bytes], file_size: int, read_bytes: Callable[[int, int], bytes], name: str) -> None:
        file = io.BytesIO(file.read(_MAX_HEADER_BYTES))  # NumPy would allocate whatever length the header states
        is_version_1 = npy_format.read_magic(file) == (1, 0)
        read_header = npy_format.read_array_header_1_0 if is_version_1 else npy_format.read_array_header_2_0
        self.shape, self._is_fortran, self.dtype = read_header(file)
        self._offset, self._read_bytes = file.tell(), read_bytes
        self._array: Array | None = None
        if self.dtype.hasobject:
            raise InputError(
                f"{name} holds Python objects, which could run code; "
                "save frames of one length, and labels with .astype(str)"
            )
        if min(self.shape, default=0) < 0 or math.prod(self.shape) * self.dtype.itemsize > file_size - self._offset:
            raise InputError(f"{name} is truncated: it is too short for the shape {self.shape} that its header states")

    @classmethod
    def open(cls, path: Path) -> NpyArray:
        """Open a `.npy` file."""
        with path.open("rb") as file:
            return cls(file, path.stat().st_size, partial(_read_range, path), str(path))

    def __getitem__(self, rows: slice | tuple[()]) -> Array:
        if isinstance(rows, tuple) or (self._is_fortran and len(self.shape) > 1):
            if self._array is None:  # the rows of a column-major array are not contiguous
                values = self._read_values(0, math.prod(self.shape))
                self._array = values.reshape(self.shape, order="F" if self._is_fortran else "C")
            return np.asarray(self._array[rows])
        (start, stop, _), row_size = rows.indices(self.shape[0]), math.prod(self.shape[1:])
        count = max(stop - start, 0)
        return self._read_values(start * row_size, count * row_size).reshape(count, *self.shape[1:])

    def _read_values(self, start: int, count: int) -> Array:
        size = self.dtype.itemsize
        return np.frombuffer(self._read_bytes(self._offset + start * size, count * size), self.dtype, count)


def _read_range(path: Path, offset: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(size)


def open_npy(path: Path) -> Recording:
    """Open a complex (sample_count,) or real (sample_count, 2) array."""
    array = NpyArray.open(path)
    if not is_sample_sequence(array):
        raise InputError(f"{path} holds {array.dtype} {array.shape}, not a recording; `predict` takes frames")
    return wrap_array(array, str(path))
