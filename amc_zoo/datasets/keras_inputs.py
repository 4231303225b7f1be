"""Conversion of what Keras's `fit` accepts to `Frames`: arrays, `tf.data`, `PyDataset` and Python iterables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import batched, chain
from typing import Any

import numpy as np

from amc_zoo.datasets.array_conversion import convert_column, is_label_matrix
from amc_zoo.datasets.frames import Frames, concatenate_chunks
from amc_zoo.errors import InputError

_TUPLE_FIELDS = ("iq", "label", "sample_weight")
_CHUNK_FRAME_COUNT = 1024


def as_frames(data: Any, name: str, labelled: bool = True, classes: Sequence[str] = ()) -> Frames:
    """Read finite data as `Frames`.

    Args:
        data: `Frames` or a list of them, an array, an (iq, labels, weights) tuple, a dict with the keys `iq` and
            `label`, or a dataset or iterable of such tuples or dicts, batched or not.
        labelled: if False, labels are dropped without being read.
        classes: the names of integer labels.
    """
    if is_endless(data):
        raise InputError(f"{name} repeats without end; limit it with take()")
    return concatenate_chunks(frames for frames, _ in iterate_batches(data, name, labelled, classes))


def is_stream(data: Any) -> bool:
    """Return whether `data` is a dataset or an iterable of elements, as opposed to arrays in memory."""
    is_in_memory = isinstance(data, Frames | tuple | list | Mapping | str) or hasattr(data, "__array__")
    return not is_in_memory and isinstance(data, Iterable)


def is_endless(data: Any) -> bool:
    """Return whether `data` is known to be infinite."""
    if hasattr(data, "cardinality"):
        return int(data.cardinality()) == -1
    return is_stream(data) and getattr(data, "num_batches", 0) is None


def iterate_batches(
    data: Any, name: str, labelled: bool = True, classes: Sequence[str] = ()
) -> Iterator[tuple[Frames, bool]]:
    """Yield one pass over `data` in chunks, each with whether it is one of the data's own batches."""
    if isinstance(data, Frames):
        yield (_name_classes(data, classes) if labelled else data.unlabelled()), False
    elif isinstance(data, list) and data and all(isinstance(item, Frames) for item in data):
        for index, item in enumerate(data):
            yield from iterate_batches(replace(item, name=f"{name} [{index}]"), name, labelled, classes)
    elif not is_stream(data):
        yield _convert_fields(_select_fields(data, labelled, name), name, classes, 0), False
    else:
        count = 0
        for fields, is_batch in _iterate_fields(data, labelled, name):
            yield (frames := _convert_fields(fields, name, classes, count)), is_batch
            count += len(frames)
        if not count:
            raise InputError(f"{name} holds no frames")


def _name_classes(frames: Frames, classes: Sequence[str]) -> Frames:
    if len(classes) and frames.classes and frames.classes != tuple(classes):
        raise InputError(f"classes names integer labels, but {frames.name} already has class names")
    return frames.match_model(classes, frames.length) if len(classes) else frames


def _iterate_fields(data: Any, labelled: bool, name: str) -> Iterator[tuple[dict[str, Any], bool]]:
    def is_batch(shape: Sequence[Any], is_complex: bool) -> bool:
        return len(shape) == (2 if is_complex else 3)

    if hasattr(data, "element_spec") and hasattr(data, "map"):
        data = data.map(lambda *parts: _select_fields(parts if parts[1:] else parts[0], labelled, name))
        spec = data.element_spec["iq"]
        # Batching inside TensorFlow is much faster. A `py_function` leaves the rank unknown.
        if spec.shape.rank is not None and not is_batch(spec.shape, spec.dtype.is_complex):
            yield from ((fields, False) for fields in data.batch(_CHUNK_FRAME_COUNT).as_numpy_iterator())
            return
        elements = data.as_numpy_iterator()
    else:
        elements = (_select_fields(tuple(item) if isinstance(item, list) else item, labelled, name) for item in data)
    if (first := next(elements, None)) is None:
        return
    if is_batch(np.shape(first["iq"]), np.iscomplexobj(np.asarray(first["iq"]))):
        yield from ((fields, True) for fields in chain([first], elements))
        return
    for group in batched(chain([first], elements), _CHUNK_FRAME_COUNT, strict=False):
        yield {key: np.stack([fields[key] for fields in group]) for key in first}, False


def _select_fields(element: Any, labelled: bool, name: str) -> dict[str, Any]:
    if not isinstance(element, Mapping):
        values = element if isinstance(element, tuple) else (element,)
        if len(values) > len(_TUPLE_FIELDS):
            raise InputError(f"{name} must be (iq, labels) or (iq, labels, weights); got a tuple of {len(values)}")
        element = {key: value for key, value in zip(_TUPLE_FIELDS, values, strict=False) if value is not None}
        if isinstance(element.get("iq"), Mapping):
            element |= element.pop("iq")
    if "iq" not in element:
        raise InputError(f"{name} has no entry called iq; it has {', '.join(element)}")
    return {key: element[key] for key in ((*_TUPLE_FIELDS, "snr") if labelled else ("iq",)) if key in element}


def _convert_fields(fields: Mapping[str, Any], name: str, classes: Sequence[str], first_row: int) -> Frames:
    labels = None if fields.get("label") is None else np.asarray(fields["label"])
    frames = Frames.from_arrays(fields["iq"], labels, fields.get("snr"), classes, name, first_row)
    if labels is not None and is_label_matrix(labels, len(frames)):
        frames = replace(frames, soft_labels=labels.astype(np.float32))
    return attach_weights(frames, fields.get("sample_weight"))


def attach_weights(frames: Frames, sample_weight: Any) -> Frames:
    """Return `frames` with one finite weight for each; unchanged if `sample_weight` is None."""
    if sample_weight is None:
        return frames
    weights = convert_column(np.asarray(sample_weight, np.float32), len(frames), "sample_weight", frames.name)
    if not np.isfinite(weights).all():
        raise InputError(f"sample_weight of {frames.name} holds NaN or infinity")
    return replace(frames, weights=weights)
