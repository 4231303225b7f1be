"""SigMF recordings and archives, with their annotations' labels.

The `sigmf` library ignores `core:offset` and the headers between captures, so the byte ranges are computed here.
"""

import contextlib
import json
import math
import tarfile
import uuid
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from sigmf.sigmffile import dtype_info

from amc_zoo.errors import InputError
from amc_zoo.recordings.readers.raw import FORMAT_OF_SUFFIX, FORMATS
from amc_zoo.recordings.readers.segments import compute_full_scale_factor, format_sigmf_datatype, open_segments
from amc_zoo.recordings.recording import Label, Recording

METADATA_SUFFIX, DATA_SUFFIX = ".sigmf-meta", ".sigmf-data"
COLLECTION_SUFFIX = ".sigmf-collection"
GENERATOR = "amc-zoo classify"
_MAX_METADATA_BYTES = 2**28
type Entry = Mapping[str, Any]


class InvalidMetadataError(InputError):
    """Metadata that does not follow the SigMF specification."""


def open_sigmf(path: Path, sample_format: str | None = None) -> Recording:
    """Open a metadata file, or a data file with metadata beside it. `sample_format` overrides `core:datatype`."""
    metadata, data_path = read_metadata(path), find_data_path(find_sibling(path, METADATA_SUFFIX))
    if not data_path.is_file():
        raise InputError(f"{path} is metadata only: there is no {data_path.name} beside it")
    with report_invalid_metadata(path):
        if sample_format:
            fields = metadata["global"]
            if str(fields.get("core:datatype")).startswith("r") and fields.get("core:num_channels") == 2:
                fields["core:num_channels"] = 1  # they were I and Q
            fields["core:datatype"] = format_sigmf_datatype(np.dtype(FORMATS[sample_format]))
        recording = _create_recording(metadata, data_path, 0, data_path.stat().st_size)
    return replace(recording, name=str(path), data_path=data_path, layout=metadata | {"annotations": []})


def read_metadata(path: Path) -> Any:
    """Read a metadata file, or the one beside a data file."""
    metadata_path = find_sibling(path, METADATA_SUFFIX)
    if not metadata_path.is_file():
        raise InputError(f"{path} has no {metadata_path.name} beside it; pass --format")
    _validate_metadata_size(path, metadata_path.stat().st_size)
    with report_invalid_metadata(path):
        return json.loads(metadata_path.read_bytes())


def open_archive(path: Path) -> Recording:
    """Open a tar archive of one recording, in place."""
    with report_invalid_metadata(path), tarfile.open(path, "r:") as archive:
        members = [item for item in archive if item.isreg() and not Path(item.name).name.startswith(".")]
        metadata, data = (
            [item for item in members if item.name.lower().endswith(suffix)]
            for suffix in (METADATA_SUFFIX, DATA_SUFFIX)
        )
        if len(metadata) != 1 or len(data) != 1 or data[0].issparse():
            raise InputError(f"{path} holds {len(data)} recordings; unpack it with tar, and pass the directory")
        _validate_metadata_size(path, metadata[0].size)
        content = json.load(archive.extractfile(metadata[0]))  # type: ignore[arg-type]
        return replace(_create_recording(content, path, data[0].offset_data, data[0].size), data_path=None)


def find_sibling(path: Path, suffix: str) -> Path:
    """Return `path` with another suffix, in upper case if only that file exists."""
    lower, upper = path.with_suffix(suffix), path.with_suffix(suffix.upper())
    return path if path.suffix.lower() == suffix else upper if upper.exists() and not lower.exists() else lower


def find_data_path(metadata_path: Path) -> Path:
    """Return the file that a metadata file describes. It is always in the same directory."""
    with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
        return metadata_path.parent / Path(json.loads(metadata_path.read_bytes())["global"]["core:dataset"]).name
    return find_sibling(metadata_path, DATA_SUFFIX)


def has_metadata(path: Path) -> bool:
    """Return whether a metadata file beside `path` describes it."""
    metadata_path = find_sibling(path, METADATA_SUFFIX)
    return metadata_path.is_file() and find_data_path(metadata_path) == path


def get_index_offset(metadata: Entry, key: str) -> int:
    """Return the index of the file's first sample, as the list `key` (captures or annotations) counts.

    Writers disagree on whether indices include `core:offset`, so it applies unless an index is below it.
    """
    offset = _get_integer(metadata["global"], "core:offset")
    return offset if all(entry["core:sample_start"] >= offset for entry in metadata.get(key) or ()) else 0


def get_centre_frequencies(metadata: Entry, samples: Sequence[int]) -> list[float]:
    """Return the frequency that annotations' edges are relative to at each sample of the file; 0 if it is unknown."""
    offset, captures = get_index_offset(metadata, "captures"), _sort_captures(metadata)
    starts = [capture["core:sample_start"] - offset for capture in captures]
    frequencies = [0.0, *(float(capture.get("core:frequency") or 0) for capture in captures)]
    return [frequencies[bisect_right(starts, sample)] for sample in samples]


def compute_annotation_uuid(annotation: Entry) -> str:
    """Compute a UUID from an annotation's other fields. It shows later whether the user has edited them."""
    fields = {
        key: float(value) if isinstance(value, int) else value
        for key, value in annotation.items()
        if key != "core:uuid"
    }
    return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(fields, sort_keys=True)))


def is_unedited_prediction(annotation: Entry) -> bool:
    """Return whether `classify` wrote an annotation, and nobody has changed it."""
    return annotation.get("core:generator") == GENERATOR and annotation.get("core:uuid") == compute_annotation_uuid(
        annotation
    )


@contextlib.contextmanager
def report_invalid_metadata(path: Path) -> Any:
    """Convert whatever reading a field of the metadata raises to an `InvalidMetadataError`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InvalidMetadataError(f"{path} is not valid SigMF ({type(error).__name__}: {error})") from error


def _validate_metadata_size(path: Path, size: int) -> None:
    if size > _MAX_METADATA_BYTES:
        raise InputError(f"{path} has {size:,} bytes of metadata; the limit is {_MAX_METADATA_BYTES:,}")


def _get_integer(entry: Entry, key: str, default: int = 0) -> int:
    """JSON writers such as MATLAB's emit integers as floats."""
    value = entry.get(key, default)
    if not 0 <= value < 2**62 or value != int(value):
        raise ValueError(f"{key} must be a non-negative integer; got {value}")
    return int(value)


def _sort_captures(metadata: Entry) -> list[Entry]:
    return sorted(metadata.get("captures") or [], key=lambda capture: capture["core:sample_start"])


def _create_recording(metadata: Entry, path: Path, first_byte: int, byte_count: int) -> Recording:
    fields, captures = metadata["global"], _sort_captures(metadata) or [{"core:sample_start": 0}]
    info, channel_count = dtype_info(fields["core:datatype"]), _get_integer(fields, "core:num_channels", 1)
    if not channel_count:
        raise ValueError("core:num_channels must be positive; got 0")
    if channel_count > (1 if info["is_complex"] else 2):
        raise InputError(
            f"{path} has {channel_count} interleaved channels, and a recording has one; save each in Python with "
            '`numpy.save("channel0.npy", sigmf.fromfile(PATH).read_samples()[:, 0])`, and pass those files with --rate'
        )
    rate = fields.get("core:sample_rate")
    if rate is not None and not 0 < rate < math.inf:
        raise ValueError(f"core:sample_rate must be positive; got {rate}")
    dtype, value_count = np.dtype(info["component_dtype"]), 2 if info["is_complex"] else channel_count
    offset = get_index_offset(metadata, "captures")
    starts = [_get_integer(capture, "core:sample_start") - offset for capture in captures]
    end = first_byte + byte_count - _get_integer(fields, "core:trailing_bytes")
    segments = _locate_captures(captures, starts, value_count * dtype.itemsize, first_byte, end)
    if end > path.stat().st_size or segments[-1][1] < 0:
        raise InputError(f"{path} is truncated: it ends before its last capture starts")
    recording = open_segments(path, dtype, value_count, segments)

    frequencies = [float(capture.get("core:frequency") or 0) for capture in captures]
    if not np.isfinite(frequencies).all():
        raise ValueError("core:frequency must be finite")
    retunes = tuple(start for start, pair in zip(starts[1:], pairwise(frequencies), strict=True) if pair[0] != pair[1])
    return replace(
        recording,
        rate=rate and float(rate),
        frequency=None if retunes else frequencies[0] or None,
        scale=1.0 if path.suffix.lower() in FORMAT_OF_SUFFIX else compute_full_scale_factor(dtype),
        labels=_read_labels(metadata, np.array([*starts, recording.length]), frequencies),
        retunes=retunes,
    )


def _locate_captures(
    captures: Sequence[Entry], starts: list[int], sample_size: int, position: int, end: int
) -> list[tuple[int, int]]:
    """Return (byte offset, byte count) ranges of samples, which the captures' headers separate."""
    segments, previous_start = [], 0
    for index, (capture, start) in enumerate(zip(captures, starts, strict=True)):
        if header_size := _get_integer(capture, "core:header_bytes"):
            start = start if index else 0
            segments.append((position, (start - previous_start) * sample_size))
            position, previous_start = position + segments[-1][1] + header_size, start
    return [*segments, (position, end - position)]


def _read_labels(metadata: Entry, capture_edges: np.ndarray, frequencies: list[float]) -> list[Label]:
    """A prediction of `classify` gives an interval with an empty name, unless the user has edited it."""
    labels, offset = [], get_index_offset(metadata, "annotations")
    for annotation in metadata.get("annotations") or ():
        name = str(annotation.get("core:label") or "").strip()
        is_prediction = annotation.get("core:generator") == GENERATOR and "core:uuid" not in annotation
        if not name:
            continue
        if is_prediction or is_unedited_prediction(annotation):
            name = ""
        start = _get_integer(annotation, "core:sample_start") - offset
        index = int(np.searchsorted(capture_edges[1:-1], start, "right"))
        stop = start + _get_integer(annotation, "core:sample_count", max(int(capture_edges[index + 1]) - start, 0))
        edges = [annotation.get(f"core:freq_{side}_edge") for side in ("lower", "upper")]
        band = None if None in edges else (edges[0] - frequencies[index], edges[1] - frequencies[index])
        labels.append(Label(name, start, stop, band))
    return labels
