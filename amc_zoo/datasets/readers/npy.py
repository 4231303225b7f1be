"""NumPy's `.npy` files."""

from collections.abc import Iterator
from pathlib import Path

from amc_zoo.datasets.frames import Frames
from amc_zoo.datasets.readers.arrays import FrameArrays, read_arrays
from amc_zoo.datasets.readers.companions import add_companions
from amc_zoo.datasets.readers.config import Cutting
from amc_zoo.datasets.snr_range import SnrRange
from amc_zoo.recordings.readers.npy import NpyArray


def read_npy(path: Path, config: Cutting, snr_range: SnrRange) -> Iterator[Frames]:
    """Yield the frames in chunks, with the labels of a companion file such as `y.npy`."""
    return read_arrays(add_companions(FrameArrays(NpyArray.open(path)), path, config), path, config, snr_range)
