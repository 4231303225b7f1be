"""The pickles of RadioML 2016 and RML22."""

import codecs
import mmap
import pickle
import pickletools
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from amc_zoo.datasets.frames import Frames
from amc_zoo.datasets.readers.arrays import validate_in_memory_size
from amc_zoo.datasets.readers.config import Cutting
from amc_zoo.datasets.snr_range import SnrRange
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError


class _PickledDtype:
    """With `_PickledArray`, stands in for NumPy's own unpickling, which can be made to forge object pointers."""

    def __init__(self, code: str, *_: Any) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "iufcSU":
            raise pickle.UnpicklingError(f"it holds an array of type {self.dtype}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def _from_buffer(data: Any, dtype: _PickledDtype, shape: tuple[int, ...], order: Any = "C", *_: Any) -> Array:
    data = data.encode("latin1") if isinstance(data, str) else data  # how Python 2's byte strings arrive
    return np.frombuffer(data, dtype.dtype).reshape(shape, order=order)


class _PickledArray:
    def __init__(self, *_: Any) -> None:
        self.array = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, dtype, is_fortran, data = state[-4:]
        self.array = _from_buffer(data, dtype, shape, "F" if is_fortran else "C")


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            ("numpy", "dtype"): _PickledDtype,
            ("numpy", "ndarray"): _PickledArray,
            ("numpy", "_reconstruct"): _PickledArray,
            ("numpy", "_frombuffer"): lambda *parts: _from_buffer(*parts),
            ("numpy", "scalar"): lambda dtype, data: _from_buffer(data, dtype, ()).item(),
            ("_codecs", "encode"): lambda text, _: codecs.encode(text, "latin1"),
        }
        if (key := (module.partition(".")[0], name)) not in allowed:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which could run code")
        return allowed[key]


def _validate_opcodes(path: Path) -> None:
    """The unpickler allocates whatever length or memo index a file states. A memory map's `read` does not."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(content)):  # type: ignore[arg-type]
            limit = count + 1 if opcode.name.endswith("PUT") else len(content) if opcode.name == "FRAME" else None
            if limit is not None and not 0 <= argument <= limit:  # type: ignore[operator]
                raise pickle.UnpicklingError(f"its {opcode.name} opcode has the invalid argument {argument}")


def read_pickle(path: Path, _: Cutting, snr: SnrRange) -> Iterator[Frames]:
    """Yield a chunk for each entry of {(class, SNR): (frame_count, 2, frame_length)}."""
    validate_in_memory_size(path, path.stat().st_size)
    try:
        _validate_opcodes(path)
        with path.open("rb") as file:
            entries = _ArrayUnpickler(file, encoding="latin1").load()
    except (pickle.UnpicklingError, EOFError, ValueError, TypeError, AttributeError, LookupError) as error:
        raise InputError(f"{path} is not a complete pickle of arrays: {error}") from error
    try:
        cells = {
            (n.decode() if isinstance(n, bytes) else str(n), float(level)): iq for (n, level), iq in entries.items()
        }
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not in RadioML's layout, a dict of (class, SNR): frames") from error
    start = 0
    for (name, level), iq in sorted(cells.items()):
        iq = np.asarray(iq.array if isinstance(iq, _PickledArray) else iq)
        if snr.contains(level):
            frames = Frames.from_arrays(iq, np.array(name), np.array(level), name=str(path))
            yield replace(frames, position=start + np.arange(len(frames)))
        start += len(iq)


def is_pickle(path: Path) -> bool:
    """Return whether a file starts like a pickled dict. UHD's recordings also have the extension `.dat`."""
    with path.open("rb") as file:
        return bool(re.match(rb"\(d(p\d+\r?\n|\()|\}q|\x80[\x02\x03][}c]|\x80[\x04\x05]\x95", file.read(8)))
