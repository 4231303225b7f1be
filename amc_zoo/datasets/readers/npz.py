"""NumPy's `.npz` archives."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from amc_zoo.datasets.frames import Frames
from amc_zoo.datasets.readers.arrays import read_arrays, select_arrays
from amc_zoo.datasets.readers.config import Cutting
from amc_zoo.datasets.snr_range import SnrRange
from amc_zoo.recordings.readers.compressed import get_unpacked_limit, validate_unpacked_size
from amc_zoo.recordings.readers.npy import NpyArray


def read_npz(path: Path, config: Cutting, snr_range: SnrRange) -> Iterator[Frames]:
    """Yield the frames in chunks."""
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}

        def open_array(name: str) -> NpyArray:
            file, size = archive.open(members[name]), members[name].file_size

            def read_bytes(offset: int, count: int) -> bytes:
                file.seek(offset)
                return file.read(count)

            array = NpyArray(file, size, read_bytes, f"{path}: {name}")
            validate_unpacked_size(path, size, get_unpacked_limit(path))
            return array

        yield from read_arrays(select_arrays(list(members), open_array, path), path, config, snr_range)
