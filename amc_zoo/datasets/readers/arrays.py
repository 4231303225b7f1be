"""What the formats with named arrays share: the accepted names, the orientation, and reading in chunks."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from amc_zoo.datasets.array_conversion import MAX_CLASS_COUNT, MAX_LENGTH, convert_snr, encode_labels
from amc_zoo.datasets.frames import CHUNK_SAMPLE_COUNT, Frames
from amc_zoo.datasets.readers.config import Cutting
from amc_zoo.datasets.readers.integer_labels import find_first_label, validate_no_heading, validate_same_order
from amc_zoo.datasets.readers.recording import convert_recording
from amc_zoo.datasets.snr_range import SnrRange
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.recordings.detection.intervals import find_true_intervals
from amc_zoo.recordings.recording import is_sample_sequence, wrap_array

MAX_FRAME_COUNT = 2**25  # of one file
MAX_IN_MEMORY_BYTES = 2**33  # of an array that cannot be read in slices
ARRAY_NAMES = {
    "iq": ("iq", "x", "frames", "frame", "samples", "data", "data_save"),
    "labels": ("label", "labels", "y", "labels1", "modulation", "modulations"),
    "snr": ("snr", "snrs", "z"),
    "classes": ("classes", "class_names"),
}
# As in `X_train`, and in `rxTrainFrames` of MathWorks' modulation classification example.
_SPLIT_AFFIX = re.compile(r"_(train|test|val)$|^rx(train|training|valid|validation|test)")


class FrameArrays(NamedTuple):
    """A file's arrays. Each has `shape` and `dtype`, and is read by a slice of rows or by `[()]`.

    Attributes:
        class_file: the companion file that `classes` is from.
        may_have_heading: whether `classes[0]` could be that file's heading.
    """

    iq: Any
    labels: Any = None
    snr: Any = None
    classes: Sequence[str] = ()
    class_file: Path | None = None
    may_have_heading: bool = False


def validate_in_memory_size(name: object, size: int) -> None:
    """Raise `InputError` if `size` bytes are too many to read at once."""
    if size > MAX_IN_MEMORY_BYTES:
        raise InputError(
            f"{name} needs {size:,} bytes in memory; split it into files of at most {MAX_IN_MEMORY_BYTES:,}"
        )


def select_arrays(names: Sequence[str], open_array: Callable[[str], Any], path: Path) -> FrameArrays:
    """Open the arrays whose names, in any letter case, are in `ARRAY_NAMES`. One array alone is the frames."""
    keys = {_SPLIT_AFFIX.sub("", name.strip().lower()): name for name in names}
    if len(keys) < len(names):
        raise InputError(f"{path} has several splits ({', '.join(names)}); save each in a file of its own")
    selected = {
        role: next((keys[key] for key in spellings if key in keys), None) for role, spellings in ARRAY_NAMES.items()
    }
    if len(names) == 1 and not any(selected.values()):
        selected["iq"] = names[0]
    if not selected["iq"]:
        raise InputError(f"{path} has no array called iq; it has {', '.join(names) or 'none'}")
    iq, labels, snr, classes = (None if name is None else open_array(name) for name in selected.values())
    if re.fullmatch(r"rx\w+frames", selected["iq"], re.I):  # MathWorks' frames are the last axis
        iq = _read_all(iq, path).T
    return FrameArrays(iq, labels, snr, () if classes is None else read_class_names(classes, path))


def read_class_names(array: Any, path: Path) -> list[str]:
    """Read an array of text or bytes."""
    if math.prod(array.shape) > MAX_CLASS_COUNT:
        raise InputError(f"{path} names {math.prod(array.shape)} classes; the limit is {MAX_CLASS_COUNT}")
    return [
        (name.decode() if isinstance(name, bytes) else str(name)).strip() for name in np.ravel(_read_all(array, path))
    ]


def read_arrays(arrays: FrameArrays, path: Path, config: Cutting, snr_range: SnrRange) -> Iterator[Frames]:
    """Yield the frames in chunks. Those outside `snr_range` are not read."""
    iq, name = arrays.iq, str(path)
    if is_sample_sequence(iq):  # one label and one SNR apply to a complete recording
        labels, classes = read_labels(arrays, 1, path, config)
        for chunk in convert_recording(wrap_array(iq, name), config):
            described = Frames.from_arrays(chunk.iq, labels, _read_all(arrays.snr, path), classes, name)
            snr = chunk.snr if chunk.position is None else described.snr
            yield replace(chunk, labels=described.labels, classes=described.classes, snr=snr)
        return
    iq = _orient_frames(iq, arrays.labels, path)
    if len(iq.shape) < 2 or not math.prod(iq.shape):
        raise InputError(f"{name} holds no frames: the array has the shape {iq.shape}")
    count, row_size = iq.shape[0], math.prod(iq.shape[1:])
    if count > MAX_FRAME_COUNT or row_size * iq.dtype.itemsize > 32 * MAX_LENGTH:
        raise InputError(
            f"{name} has the shape {iq.shape}; the limits are {MAX_FRAME_COUNT:,} frames of {MAX_LENGTH} samples"
        )
    labels, classes = read_labels(arrays, count, path, config)
    snr = None if arrays.snr is None else convert_snr(_read_all(arrays.snr, path), count, name)
    step = max(1, CHUNK_SAMPLE_COUNT // row_size)
    for first, end in [(0, count)] if snr is None else _find_row_intervals(snr_range.contains(snr), step):
        for start in range(first, end, step):
            rows = slice(start, min(start + step, end))
            columns = (None if column is None else column[rows] for column in (labels, snr))
            frames = Frames.from_arrays(iq[rows], next(columns), next(columns), classes, name, start)
            yield replace(frames, position=np.arange(rows.start, rows.stop))


def _find_row_intervals(is_selected: Array, chunk_row_count: int) -> list[tuple[int, int]]:
    """Merge intervals if there are many, as in a shuffled file; the caller selects the rows again."""
    intervals = find_true_intervals(is_selected)
    return (find_true_intervals(is_selected, chunk_row_count) if len(intervals) > 256 else intervals).tolist()


def _read_all(array: Any, path: Path) -> Any:
    if array is None:
        return None
    validate_in_memory_size(path, math.prod(array.shape) * array.dtype.itemsize)
    return np.asarray(array[()])


def _orient_frames(iq: Any, labels: Any, path: Path) -> Any:
    """Frames are the last axis if the number of labels says so, as is usual in MATLAB."""
    label_count = 1 if labels is None else math.prod(labels.shape)
    is_reversed = len(iq.shape) > 1 and iq.shape[0] != label_count == iq.shape[-1] > 2
    return _read_all(iq, path).T if is_reversed else iq


def read_labels(arrays: FrameArrays, count: int, path: Path, config: Cutting) -> tuple[Array | None, Sequence[str]]:
    """Return the class index of each of `count` frames, and the class names; those of `config` come first."""
    labels, name = arrays.labels, str(path)
    if labels is None:
        return None, ()
    is_numeric = labels.dtype.kind in "biuf"
    classes = arrays.classes
    if is_numeric and config.classes:
        validate_same_order(config.classes, classes, path)
        classes = config.classes
    if labels.shape[:1] == (count,) and len(labels.shape) == 2 and 1 < labels.shape[1] <= MAX_CLASS_COUNT:
        blocks = (labels[start : start + 2**16] for start in range(0, count, 2**16))  # one-hot rows are large
        return np.concatenate([encode_labels(block, len(block), classes, name)[0] for block in blocks]), classes
    if math.prod(labels.shape) not in (1, count):
        raise InputError(f"{name} has {count} frames, but label has shape {labels.shape}")
    labels = _read_all(labels, path)
    if is_numeric and classes:
        first_label = config.first_label
        if first_label is None:
            is_zero_based = not (config.classes or arrays.class_file or path.suffix.lower() == ".mat")
            first_label = find_first_label(labels, classes, path, is_zero_based)
            if arrays.may_have_heading:
                validate_no_heading(labels - first_label, classes, arrays.class_file)
        if labels.min() < first_label:
            raise InputError(f"{name} has the label {labels.min():g}, but the first class has the label {first_label}")
        labels = labels - first_label
    return encode_labels(labels, count, classes, name)
