"""MATLAB files: version 7.3, which is HDF5, and the earlier versions."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io

from amc_zoo.datasets.frames import Frames
from amc_zoo.datasets.readers.arrays import read_arrays, select_arrays, validate_in_memory_size
from amc_zoo.datasets.readers.companions import add_companions
from amc_zoo.datasets.readers.config import Cutting
from amc_zoo.datasets.readers.hdf5_access import open_member
from amc_zoo.datasets.snr_range import SnrRange
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError

_OPAQUE_TYPE = "{}: {} is not a numeric, char or cell array; convert labels with cellstr before saving"


class _ReversedDataset:
    """A numeric variable of version 7.3, whose axes HDF5 stores in reverse order."""

    def __init__(self, dataset: h5py.Dataset) -> None:
        self._dataset, self._is_complex = dataset, dataset.dtype.names == ("real", "imag")
        self.shape = tuple(size for size in dataset.shape[::-1] if size != 1)
        self.dtype = np.result_type(dataset.dtype[0], np.complex64) if self._is_complex else dataset.dtype

    def __getitem__(self, rows: slice | tuple[()]) -> Array:
        first_axis = next((axis for axis, size in enumerate(self._dataset.shape[::-1]) if size != 1), 0)
        values = self._dataset[(..., rows, *[0] * first_axis) if isinstance(rows, slice) else ()].T
        values = values["real"] + 1j * values["imag"] if self._is_complex else values
        return values.reshape(-1, *self.shape[1:])


def read_matlab(path: Path, config: Cutting, snr_range: SnrRange) -> Iterator[Frames]:
    """Yield the frames in chunks. Only version 7.3 is read in slices."""
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            names = [name for name in file if not name.startswith("#")]
            arrays = select_arrays(names, lambda name: _open_variable(file, name, path), path)
            yield from read_arrays(add_companions(arrays, path, config), path, config, snr_range)
        return
    variables = {name: (shape, kind) for name, shape, kind in scipy.io.whosmat(path)}

    def load_variable(name: str) -> Array:
        shape, kind = variables[name]
        validate_in_memory_size(path, 16 * math.prod(shape))
        if kind in ("struct", "object", "opaque", "function", "sparse"):
            raise InputError(_OPAQUE_TYPE.format(path, name))
        values = scipy.io.loadmat(path, variable_names=[name])[name].squeeze()
        return np.array([np.ravel(cell)[0] for cell in values.ravel()]) if kind == "cell" else values

    if "None" in variables:  # SciPy's name for a categorical or string array
        raise InputError(_OPAQUE_TYPE.format(path, "a variable"))
    arrays = select_arrays(list(variables), load_variable, path)
    yield from read_arrays(add_companions(arrays, path, config), path, config, snr_range)


def _open_variable(file: h5py.File, name: str, path: Path) -> Any:
    dataset = open_member(file, name)
    kind = np.asarray(dataset.attrs.get("MATLAB_class", b"double")).astype(str).item()
    if (
        not isinstance(dataset, h5py.Dataset)
        or "MATLAB_object_decode" in dataset.attrs
        or "MATLAB_empty" in dataset.attrs
    ):
        raise InputError(_OPAQUE_TYPE.format(path, name))
    if kind not in ("char", "cell"):
        return _ReversedDataset(dataset)
    validate_in_memory_size(path, 256 * dataset.size)
    if kind == "char":
        return np.array([_decode_text(row) for row in dataset[()].T])
    cells = (file[reference] for reference in dataset[()].ravel())
    return np.array([_decode_text(cell[:256]) if cell.dtype == np.uint16 else cell[0, 0] for cell in cells])


def _decode_text(code_units: Array) -> str:
    return code_units.astype("<u2").tobytes().decode("utf-16-le")
