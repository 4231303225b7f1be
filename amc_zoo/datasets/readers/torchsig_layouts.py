"""The four HDF5 layouts of TorchSig 2.0 to 3.0, as rows of samples with their signals' metadata."""

import base64
import io
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import h5py
import numpy as np

from amc_zoo.datasets.readers.hdf5_access import open_member
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError

type Fields = dict[str, Any]
_FIELD_NAMES = ("class_name", "snr_db", "center_freq", "bandwidth", "sample_rate")
_MAX_ANCESTOR_COUNT = 16
_MAX_SIGNAL_COUNT = 2  # enough to show that a row has several


class Row(NamedTuple):
    """One row. Its samples are read only once `shape` has been checked."""

    shape: tuple[int, ...]
    read_samples: Callable[[], Array]
    signals: list[Fields]


def iterate_rows(file: h5py.File) -> Iterator[Row]:
    """Yield the rows of a file in any layout."""
    if not file.attrs.get("complete", True):
        raise InputError(f"{file.filename} is incomplete: TorchSig did not finish writing it")
    match file.attrs.get("format"):
        case "torchsig-homogeneous":
            return _iterate_homogeneous_rows(file)
        case "torchsig-packed":
            return _iterate_packed_rows(file)
        case None:
            return _iterate_indexed_rows(file) if "index" in file else _iterate_nested_rows(file)
        case layout:
            raise InputError(f"{file.filename} has the layout {layout}; save it as legacy, homogeneous or packed")


def _read_scalar(group: h5py.Group, name: str) -> Any:
    if name not in group or (dataset := open_member(group, name)).size != 1:
        return None
    value = np.asarray(dataset[()]).item()
    return value.decode() if isinstance(value, bytes) else value


def _read_fields(group: h5py.Group) -> Fields:
    return {name: value for name in _FIELD_NAMES if (value := _read_scalar(group, name)) is not None}


def _decode_fields(text: bytes) -> Fields:
    """Decode TorchSig's JSON, in which a NumPy scalar is a `.npy` file in base 64."""
    items = json.loads(text)["items"]
    fields = {name: items[name] for name in _FIELD_NAMES if name in items}
    for name, value in fields.items():
        if isinstance(value, dict):
            fields[name] = np.load(io.BytesIO(base64.b64decode(value["data"])), allow_pickle=False).item()
    return fields


def _list_signals(components: list[Fields], row_fields: Fields) -> list[Fields]:
    """A row without components is one signal if it has a class itself."""
    if components:
        return [{"sample_rate": row_fields.get("sample_rate"), **fields} for fields in components]
    return [row_fields] if "class_name" in row_fields else []


def _iterate_nested_rows(file: h5py.File) -> Iterator[Row]:
    """TorchSig 2.0: /ROW/data and /ROW/metadata/SIGNAL/FIELD."""
    for key in sorted(filter(str.isdecimal, file), key=int):
        row = open_member(file, key)
        signals = [_read_fields(open_member(row["metadata"], name)) for name in row.get("metadata", ())]
        dataset = open_member(row, "data")
        yield Row(dataset.shape, partial(np.asarray, dataset), signals)


def _iterate_indexed_rows(file: h5py.File) -> Iterator[Row]:
    """TorchSig 2.1, and 3.0's legacy layout: /index/ROW holds a key into /data, /metadata and /component_signals."""
    index, data, metadata = (open_member(file, name) for name in ("index", "data", "metadata"))

    def read_inherited_fields(key: str) -> Fields:
        fields: Fields = {}
        for _ in range(_MAX_ANCESTOR_COUNT):
            if key not in metadata:
                break
            group = open_member(metadata, key)
            fields = _read_fields(group) | fields
            key = str(_read_scalar(group, "parent_metadata_id"))
        return fields

    components = open_member(file, "component_signals") if "component_signals" in file else {}
    for row in sorted(index, key=int):
        key = str(_read_scalar(index, row))
        keys: list[str] = []
        if key in components:
            keys = np.ravel(open_member(components, key)[:_MAX_SIGNAL_COUNT]).astype(str).tolist()
        signals = _list_signals(list(map(read_inherited_fields, keys)), read_inherited_fields(key))
        dataset = open_member(data, key)
        yield Row(dataset.shape, partial(np.asarray, dataset), signals)


def _iterate_homogeneous_rows(file: h5py.File) -> Iterator[Row]:
    """TorchSig 3.0: /data is one array, and /component_offsets has each row's range in /component_metadata."""
    data, offsets, components = (
        open_member(file, name) for name in ("data", "component_offsets", "component_metadata")
    )
    metadata = open_member(file, "metadata") if "metadata" in file else None
    for row in range(len(data)):
        first, end = map(int, offsets[row : row + 2])
        texts = components[first : min(end, first + _MAX_SIGNAL_COUNT)]
        row_fields = {} if metadata is None else _decode_fields(metadata[row])
        signals = _list_signals(list(map(_decode_fields, texts)), row_fields)
        yield Row(data.shape[1:], partial(data.__getitem__, row), signals)


def _iterate_packed_rows(file: h5py.File) -> Iterator[Row]:
    """TorchSig 3.0: /index has each row's entry in /records, which locates its samples, components and parent."""
    names = ("index", "records", "components", "shapes", "data", "metadata", "parent_records", "parent_metadata")
    index, records, components, shapes, data, metadata, parents, parent_metadata = (
        open_member(file, name) for name in names
    )

    def read_inherited_fields(record_id: int) -> Fields:
        fields, parent_id = _decode_fields(metadata[record_id]), int(records[record_id]["parent_id"])
        for _ in range(_MAX_ANCESTOR_COUNT):
            if parent_id >= len(parents):  # the largest uint64 stands for no parent
                break
            fields = _decode_fields(parent_metadata[parent_id]) | fields
            parent_id = int(parents[parent_id]["parent_id"])
        return fields

    def read_samples(record: np.void, shape: tuple[int, ...]) -> Array:
        start = int(record["data_offset"])
        return open_member(data, str(record["dtype_id"]))[start : start + np.prod(shape)].reshape(shape)

    for record_id in map(int, index):
        record = records[record_id]
        first, first_axis = int(record["component_offset"]), int(record["shape_offset"])
        component_ids = components[first : first + min(int(record["component_count"]), _MAX_SIGNAL_COUNT)].tolist()
        signals = _list_signals(list(map(read_inherited_fields, component_ids)), read_inherited_fields(record_id))
        shape = tuple(shapes[first_axis : first_axis + int(record["shape_count"])].tolist())
        yield Row(shape, partial(read_samples, record, shape), signals)
