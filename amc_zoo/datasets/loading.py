"""Loading frames from TFDS names, files and directories."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from amc_zoo.datasets.array_conversion import validate_frame_length
from amc_zoo.datasets.frames import Frames, concatenate_chunks
from amc_zoo.datasets.readers.config import Cutting
from amc_zoo.datasets.readers.registry import SUFFIXES, read_directory, read_file
from amc_zoo.datasets.snr_range import ANY_SNR, SnrRange
from amc_zoo.errors import InputError

type Data = str | os.PathLike[str]


def is_dataset_name(data: Data) -> bool:
    """Return whether `data` is a TFDS name rather than a path."""
    path = Path(data)
    return not (str(path) == "-" or path.exists() or path.is_absolute() or path.suffix.lower() in SUFFIXES)


def select_scored_split(data: Data, split: str | None) -> str:
    """Return the split to score or predict: by default a TFDS set's `test`, or all of a file or directory."""
    if split is None:
        return "test" if is_dataset_name(data) else "train"
    _validate_has_splits(data, split)
    return split


def _validate_has_splits(data: Data, split: str) -> None:
    if not is_dataset_name(data):
        raise InputError(f"{data} is not a TFDS set, so it has no split {split!r}; omit --split to use all its frames")


def stream_frames(
    data: Data | Sequence[Data],
    split: str = "train",
    length: int | Cutting = 128,
    data_dir: str | None = None,
    snr: str | float | None = None,
) -> Iterator[Frames]:
    """Read one or more TFDS names, files or directories, a chunk at a time.

    Args:
        split: of a TFDS name, with an optional slice such as `train[:10%]`. All of a file or directory is `train`.
        length: of the frames that recordings are cut into, or a `Cutting` with more options.
        data_dir: TFDS's directory, if not its default.
        snr: keeps one SNR, or a range "LOW:HIGH".
    """
    snr_range = SnrRange.parse(snr)
    cutting = length if isinstance(length, Cutting) else Cutting(length)
    validate_frame_length(cutting.length, "the frame length")
    items, count = [data] if isinstance(data, str | os.PathLike) else data, 0
    for item in items:
        if split != "train":
            _validate_has_splits(item, split)
        row_counts: Counter[str] = Counter()
        for chunk in _read_item(item, split, cutting, data_dir, snr_range):
            if chunk.position is None and chunk.recording is None:
                chunk = replace(chunk, position=row_counts[chunk.name] + np.arange(len(chunk)))
            row_counts[chunk.name] += len(chunk)
            if selected := _select_snrs(chunk, snr_range):
                count += 1
                yield selected
    if not count:
        raise InputError(
            f"{', '.join(map(str, items))} holds no frames" + ("" if snr_range == ANY_SNR else f" at {snr_range}")
        )


def load_frames(
    data: Data | Sequence[Data],
    split: str = "train",
    length: int | Cutting = 128,
    data_dir: str | None = None,
    snr: str | float | None = None,
) -> Frames:
    """Read `stream_frames` as one set. Past 128 MiB its samples are kept in a temporary file."""
    return concatenate_chunks(stream_frames(data, split, length, data_dir, snr))


def _read_item(item: Data, split: str, cutting: Cutting, data_dir: str | None, snr: SnrRange) -> Iterator[Frames]:
    path = Path(item)
    if is_dataset_name(item):
        from amc_zoo.datasets.builders.base import prepare_builder, read_split

        yield from read_split(prepare_builder(str(item), data_dir, snr), split)
    elif path.is_dir():
        yield from read_directory(path, cutting, snr)
    elif path.exists() or str(path) == "-":
        yield from read_file(path, cutting, snr)
    else:
        raise InputError(f"{path} does not exist")


def _select_snrs(chunk: Frames, snr: SnrRange) -> Frames:
    if snr == ANY_SNR:
        return chunk
    if chunk.snr is None:
        raise InputError(f"{chunk.name} has no SNRs to choose from")
    return replace(chunk[snr.contains(chunk.snr)], name=f"{chunk.name} at {snr}")
