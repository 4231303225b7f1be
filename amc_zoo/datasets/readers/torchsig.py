"""The `data.h5` file of a TorchSig 2.0 or 2.1 data set."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from amc_zoo.datasets.array_conversion import validate_frame_length
from amc_zoo.datasets.frames import Frames
from amc_zoo.datasets.readers.hdf5_access import open_member
from amc_zoo.dsp.modulations import UNKNOWN
from amc_zoo.errors import InputError

_CHUNK_FRAME_COUNT, _MAX_ANCESTOR_COUNT = 256, 16
# The samples, and the (class name, SNR) of each signal in them.
type Row = tuple[h5py.Dataset, list[tuple[Any, Any]]]


def read_torchsig(file: h5py.File, path: Path) -> Iterator[Frames]:
    """Yield the rows in chunks. A row with no signal has the label `unknown`; one with several signals is rejected."""
    rows = _iterate_indexed_rows(file) if "index" in file else _iterate_nested_rows(file)
    for index, chunk in enumerate(batched(rows, _CHUNK_FRAME_COUNT, strict=False)):
        for samples, signals in chunk:
            if len(signals) > 1 or len(samples.shape) != 1:
                raise InputError(
                    f"{path} has rows with several signals, or spectrograms; frames have one signal's samples"
                )
            validate_frame_length(len(samples), str(path))
        names, snrs = zip(*(signals[0] if signals else (UNKNOWN, -np.inf) for _, signals in chunk), strict=True)
        labels, snr = (None if None in column else np.array(column) for column in (names, snrs))
        start = index * _CHUNK_FRAME_COUNT
        frames = Frames.from_arrays(
            np.stack([samples[()] for samples, _ in chunk]), labels, snr, name=str(path), first_row=start
        )
        yield replace(frames, position=start + np.arange(len(chunk)))


def _read_scalar(group: h5py.Group, name: str) -> Any:
    if name not in group or (dataset := open_member(group, name)).size != 1:
        return None
    value = np.asarray(dataset[()]).item()
    return value.decode() if isinstance(value, bytes) else value


def _iterate_nested_rows(file: h5py.File) -> Iterator[Row]:
    """TorchSig 2.0: /ROW/data and /ROW/metadata/SIGNAL/FIELD."""
    for key in sorted(filter(str.isdecimal, file), key=int):
        row = open_member(file, key)
        groups = [open_member(row["metadata"], name) for name in row.get("metadata", ())]
        yield (
            open_member(row, "data"),
            [(_read_scalar(group, "class_name"), _read_scalar(group, "snr_db")) for group in groups],
        )


def _iterate_indexed_rows(file: h5py.File) -> Iterator[Row]:
    """TorchSig 2.1: /index/ROW holds a key into /data, /metadata and /component_signals."""
    index, data, metadata = (open_member(file, name) for name in ("index", "data", "metadata"))

    def read_field(key: str | None, name: str) -> Any:
        for _ in range(_MAX_ANCESTOR_COUNT):
            if key is None or str(key) not in metadata:
                break
            if (value := _read_scalar(group := open_member(metadata, str(key)), name)) is not None:
                return value
            key = _read_scalar(group, "parent_metadata_id")
        return None

    components = open_member(file, "component_signals") if "component_signals" in file else {}
    for row in sorted(index, key=int):
        key = str(_read_scalar(index, row))
        keys = np.ravel(open_member(components, key)[:2]).astype(str).tolist() if key in components else []
        keys = keys or [key] * (read_field(key, "class_name") is not None)
        yield open_member(data, key), [(read_field(item, "class_name"), read_field(item, "snr_db")) for item in keys]
