"""Labels, SNRs and class names in files beside the frames, such as `y_train.npy` for `X_train.npy`."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from amc_zoo.datasets.readers.arrays import ARRAY_NAMES, FrameArrays, read_class_names, validate_in_memory_size
from amc_zoo.dsp.arrays import Array
from amc_zoo.recordings.readers.npy import NpyArray

_SUFFIXES = (".npy", ".csv", ".txt")
_HEADINGS = {"class", "mod", *(name for role in ("labels", "snr", "classes") for name in ARRAY_NAMES[role])}


def find_companions(path: Path) -> dict[str, Path]:
    """Return the companions of a frame file, by the keys of `ARRAY_NAMES`.

    A companion's name is the file's, with a word such as `X` or `data` replaced by, or else followed by, its role.
    """
    words, siblings = _split_name(path), _list_siblings(path.parent, path.parent.stat().st_mtime_ns)
    index = next((index for index, word in enumerate(words) if word in ARRAY_NAMES["iq"]), len(words))
    companions = {}
    for role in ("labels", "snr", "classes"):
        names = [(*words[:index], spelling, *words[index + 1 :]) for spelling in ARRAY_NAMES[role]]
        names += [(spelling,) for spelling in ARRAY_NAMES[role] if role == "classes"]
        if name := next((name for name in names if name in siblings), None):
            companions[role] = siblings[name]
    return companions


def add_companions(arrays: FrameArrays, path: Path) -> FrameArrays:
    """Fill in what `arrays` lacks from the companions of `path`."""
    columns = {role: _open_column(companion) for role, companion in find_companions(path).items()}
    classes = arrays.classes or (read_class_names(columns["classes"], path) if "classes" in columns else ())
    labels, snr = (
        columns.get(role) if getattr(arrays, role) is None else getattr(arrays, role) for role in ("labels", "snr")
    )
    return FrameArrays(arrays.iq, labels, snr, classes)


def _split_name(path: Path) -> tuple[str, ...]:
    return tuple(re.split(r"[-_. ]+", path.stem.lower()))


@lru_cache(1)
def _list_siblings(directory: Path, modification_time: int) -> dict[tuple[str, ...], Path]:
    """It is cached, or the time to read a directory would grow with the square of its file count."""
    return {_split_name(path): path for path in sorted(directory.iterdir()) if path.suffix.lower() in _SUFFIXES}


def _open_column(path: Path) -> Any:
    return NpyArray.open(path) if path.suffix.lower() == ".npy" else _read_text_column(path)


def _read_text_column(path: Path) -> Array:
    """Read one value per line, as numbers if possible. Blank lines, a title and a heading are omitted."""
    validate_in_memory_size(path, 16 * path.stat().st_size)
    cells = [cell for line in path.read_text("utf-8-sig").splitlines() if (cell := line.strip(" \t\"',;\xa0"))]
    cells = cells[max((index + 1 for index, cell in enumerate(cells[:8]) if cell.lower() in _HEADINGS), default=0) :]
    is_number = [bool(re.fullmatch(r"[-+]?\d+([.,]\d*)?(e[-+]?\d+)?", cell, re.I)) for cell in cells]
    first = is_number.index(True) if any(is_number) else 0
    return (
        np.array([float(cell.replace(",", ".")) for cell in cells[first:]])
        if all(is_number[first:])
        else np.array(cells)
    )
