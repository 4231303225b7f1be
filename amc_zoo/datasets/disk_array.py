"""Arrays that are too large for memory, stored in a temporary file from which rows are read on demand."""

import mmap
import tempfile
import threading
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import IO, Any

import numpy as np

from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError

MAX_IN_MEMORY_BYTES = 2**27
_BLOCK_BYTES = 2**23
_read_lock = threading.Lock()


def concatenate_with_spill(chunks: Iterable[Array]) -> Array:
    """Concatenate float32 chunks: in memory up to `MAX_IN_MEMORY_BYTES`, otherwise in a temporary file.

    A single chunk that is on disk already is returned as it is.
    """
    remaining, buffer, size = iter(chunks), [], 0
    for chunk in remaining:
        buffer.append(chunk)
        is_stored = len(buffer) == 1 and isinstance(chunk, DiskBackedArray) and chunk.file is not None
        if (size := size + chunk.nbytes) > MAX_IN_MEMORY_BYTES and not is_stored:
            del chunk  # so that each buffered chunk is freed once it is written
            buffered = (buffer.pop(0) for _ in range(len(buffer)))
            return DiskBackedArray.from_chunks(chain(buffered, remaining), buffer[0].shape[1:])
    return buffer[0] if len(buffer) == 1 else np.concatenate(buffer)


def iterate_blocks(array: Array, rows: Array | None = None) -> Iterator[Array]:
    """Yield all rows, or the given `rows`, in blocks of a few megabytes."""
    step = max(1, _BLOCK_BYTES * len(array) // max(array.nbytes, 1))
    for start in range(0, len(array if rows is None else rows), step):
        yield array[slice(start, start + step) if rows is None else rows[start : start + step]]


class DiskBackedArray(np.ndarray):
    """A memory-mapped array that reads indexed rows from its file. Reading through the map would keep them resident."""

    __array_priority__ = -1  # so that arithmetic gives plain arrays
    file: IO[bytes] | None = None  # views have none

    @classmethod
    def from_chunks(cls, chunks: Iterable[Array], row_shape: tuple[int, ...]) -> Array:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        for chunk in chunks:
            try:
                file.writelines(np.ascontiguousarray(block, np.float32).data for block in iterate_blocks(chunk))
                file.flush()
            except OSError as error:
                directory = tempfile.gettempdir()
                raise InputError(
                    f"{directory} cannot hold the frames ({error}); set TMPDIR to a larger disk"
                ) from error
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        array = np.frombuffer(mapped, np.float32).reshape(-1, *row_shape).view(cls)
        array.file = file
        return array

    def __getitem__(self, index: Any) -> Any:
        if self.file is None or not isinstance(index, slice | np.ndarray):
            return np.asarray(self)[index]
        if isinstance(index, slice):
            rows = np.arange(*index.indices(len(self)))
        elif index.dtype == bool and index.shape == self.shape[:1]:
            rows = np.flatnonzero(index)
        elif index.dtype.kind in "iu" and index.size and 0 <= index.min() <= index.max() < len(self):
            rows = index.astype(np.int64)
        else:
            return np.asarray(self)[index]
        if rows.ndim == 1 and len(rows) * self.strides[0] > max(MAX_IN_MEMORY_BYTES, _BLOCK_BYTES):
            return concatenate_with_spill(iterate_blocks(self, rows))
        return self._read_rows(self.file, rows.ravel()).reshape(*rows.shape, *self.shape[1:])

    def _read_rows(self, file: Any, rows: Array) -> Array:
        result = np.empty((len(rows), *self.shape[1:]), np.float32)
        starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1).tolist()
        with _read_lock:
            for first, end in pairwise([*starts, len(rows)]):
                file.seek(int(rows[first]) * self.strides[0])
                file.readinto(result[first:end])
        return result
