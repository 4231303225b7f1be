"""Labels, SNRs and class names in files beside the frames, such as `y_train.npy` for `X_train.npy`."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from amc_zoo.datasets.readers.arrays import ARRAY_NAMES, FrameArrays, read_class_names, validate_in_memory_size
from amc_zoo.datasets.readers.config import Cutting
from amc_zoo.datasets.readers.text_tables import read_column
from amc_zoo.errors import InputError
from amc_zoo.recordings.readers.npy import NpyArray

_SUFFIXES = (".npy", ".csv", ".txt")
_SEPARATORS = "-_. "


def find_companions(path: Path) -> dict[str, list[Path]]:
    """Return the companions of a frame file, by the keys of `ARRAY_NAMES`.

    A companion's name is the file's, with a word such as `X` or `data` replaced by, or else followed by, its role.
    One list of classes may also serve a whole directory.
    """
    stem, siblings = path.stem.lower(), _list_siblings(path.parent, path.parent.stat().st_mtime_ns)
    words = (word for word in re.finditer(f"[^{_SEPARATORS}]+", stem) if word[0] in ARRAY_NAMES["iq"])
    word = next(words, None)
    affixes = [(stem[: word.start()], stem[word.end() :])] if word else [(stem + item, "") for item in _SEPARATORS]
    companions = {}
    for role in ("labels", "snr", "classes"):
        stems = [prefix + spelling + suffix for spelling in ARRAY_NAMES[role] for prefix, suffix in affixes]
        if role == "classes" and not any(name in siblings for name in stems):
            stems = list(ARRAY_NAMES[role])
        if paths := [item for name in stems for item in siblings.get(name, ())]:
            companions[role] = paths
    return companions


def add_companions(arrays: FrameArrays, path: Path, config: Cutting) -> FrameArrays:
    """Fill in what `arrays` and `config` lack from the companions of `path`."""
    for role, paths in find_companions(path).items():
        if role != "classes" and getattr(arrays, role) is None:
            arrays = arrays._replace(**{role: _open_column(paths, role)[0]})
        elif role == "classes" and not (arrays.classes or config.classes):
            column, may_have_heading = _open_column(paths, role)
            classes = read_class_names(column, path)
            arrays = arrays._replace(classes=classes, class_file=paths[0], may_have_heading=may_have_heading)
    return arrays


@lru_cache(1)
def _list_siblings(directory: Path, modification_time: int) -> dict[str, list[Path]]:
    """It is cached, or the time to read a directory would grow with the square of its file count."""
    siblings: dict[str, list[Path]] = {}
    for path in sorted(directory.iterdir()):
        if path.suffix.lower() in _SUFFIXES:
            siblings.setdefault(path.stem.lower(), []).append(path)
    return siblings


def _open_column(paths: list[Path], role: str) -> tuple[Any, bool]:
    """Return the values that all `paths` hold, and whether the first may be a heading that was not recognised."""
    path, *other_paths = paths
    column: Any
    if path.suffix.lower() == ".npy":
        column, may_have_heading = NpyArray.open(path), False
    else:
        validate_in_memory_size(path, 64 * path.stat().st_size)
        column, has_heading = read_column(path, role)
        may_have_heading = not has_heading
    if other_paths and not np.array_equal(column[()], _open_column(other_paths, role)[0][()]):
        raise InputError(f"{path} and {other_paths[0]} both hold {role} and differ; rename one of them")
    return column, may_have_heading
