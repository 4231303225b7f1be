"""HDF5 files with named arrays, including RadioML 2018 and subsets of it."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from amc_zoo.datasets.class_lists import CLASSES_2018
from amc_zoo.datasets.frames import Frames
from amc_zoo.datasets.readers.arrays import (
    read_arrays,
    read_class_names,
    select_arrays,
)
from amc_zoo.datasets.readers.config import Cutting
from amc_zoo.datasets.readers.hdf5_access import open_member
from amc_zoo.datasets.readers.torchsig import is_torchsig, read_torchsig
from amc_zoo.datasets.snr_range import SnrRange


def read_hdf5(path: Path, config: Cutting, snr_range: SnrRange) -> Iterator[Frames]:
    """Yield the frames in chunks. Rows outside `snr_range` are not read."""
    with h5py.File(path) as file:
        if is_torchsig(file):
            yield from read_torchsig(file, path)
            return
        arrays = select_arrays(list(file), lambda name: open_member(file, name), path)
        if not arrays.classes and not config.classes:
            if {"X", "Y", "Z"} <= set(file) and arrays.labels.shape[1:] == (len(CLASSES_2018),):
                arrays = arrays._replace(classes=CLASSES_2018)
            elif "classes" in file.attrs:
                arrays = arrays._replace(classes=read_class_names(np.asarray(file.attrs["classes"]), path))
        yield from read_arrays(arrays, path, config, snr_range)
