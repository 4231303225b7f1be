"""Text with one sample per row, as the columns I and Q: the CSV format of bladeRF-cli."""

import io
import re
from pathlib import Path

import numpy as np

from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.recordings.recording import Recording, wrap_array

SUFFIX = ".csv"
MAX_FILE_BYTES = 2**30  # text cannot be read in slices, so it is parsed into memory
_CHECKED_BYTES, _MIN_ROW_COUNT = 2**16, 256
_FIRST_ROW = re.compile(rb"^[ \t]*[-+]?\.?\d[-+.\deE]*[ \t,;]+[-+]?\.?\d", re.M)
_SEPARATORS = bytes.maketrans(b',;"', b"   ")
_COLUMN_INDICES = {
    **dict.fromkeys((b"i", b"re", b"real"), 0),
    **dict.fromkeys((b"q", b"im", b"imag", b"imaginary"), 1),
}


def open_csv(path: Path) -> Recording:
    """Open rows of two numbers. Lines above them are a title, or a heading that names the columns I and Q."""
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(f"{path} has {size:,} bytes; the limit for CSV is {MAX_FILE_BYTES:,}, so record it as binary")
    return wrap_array(_parse_samples(path.read_bytes(), path), str(path))


def has_sample_rows(path: Path) -> bool:
    """Return whether a CSV file starts with samples, as opposed to being some other table."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        content = file.read(_CHECKED_BYTES).rpartition(b"\n")[0]
    try:
        return len(_parse_samples(content, path)) >= _MIN_ROW_COUNT
    except InputError:
        return False


def _parse_samples(content: bytes, path: Path) -> Array:
    content = content.removeprefix(b"\xef\xbb\xbf").translate(_SEPARATORS)
    problem = f"{path} is not a recording of two columns, I and Q"
    if not (first_row := _FIRST_ROW.search(content, 0, _CHECKED_BYTES)):
        raise InputError(f"{problem}: no row starts with two numbers; `predict` takes frames")
    heading = content[: first_row.start()].rstrip().rpartition(b"\n")[2].lower().lstrip(b"#").split()
    order = [_COLUMN_INDICES.get(name, -1) for name in heading] or [0, 1]
    if sorted(order) != [0, 1]:
        raise InputError(f"{problem}: the line above its values must be the heading `I,Q`, or be absent")
    try:
        samples = np.loadtxt(io.BytesIO(content[first_row.start() :]), np.float32, ndmin=2)
    except ValueError as error:
        raise InputError(f"{problem}: {str(error).partition(';')[0]}") from error
    if samples.shape[1] != 2:
        raise InputError(f"{problem}: it has {samples.shape[1]} columns")
    if (samples[1:, 0] > samples[:-1, 0]).all():
        raise InputError(f"{problem}: its first column only increases, as an index or a time does")
    return samples[:, order]
