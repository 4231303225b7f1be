"""Validation and conversion of users' sample and label arrays."""

from collections.abc import Iterator, Sequence

import numpy as np

from amc_zoo.datasets.disk_array import concatenate_with_spill
from amc_zoo.dsp.arrays import Array, normalise_rms, remove_unsigned_offset, to_complex, to_iq
from amc_zoo.dsp.modulations import normalise_class_name
from amc_zoo.errors import InputError

MIN_LENGTH, MAX_LENGTH = 32, 8192
MAX_CLASS_COUNT = 256
_BLOCK_SAMPLE_COUNT = 2**18


def validate_frame_length(length: int, name: str) -> None:
    """Raise `InputError`, naming `name`, unless `length` is within the supported range."""
    if not MIN_LENGTH <= length <= MAX_LENGTH:
        raise InputError(f"{name}: frames must have {MIN_LENGTH} to {MAX_LENGTH} samples; got {length}")


def convert_iq(iq: Array, name: str, first_row: int = 0) -> Array:
    """Convert frames in any supported layout and dtype to float32 (frame_count, frame_length, 2) of unit RMS."""
    if iq.dtype.kind == "c" and iq.ndim == 2:
        iq = np.ascontiguousarray(iq)[..., None].view(iq.real.dtype)
    elif iq.dtype.kind in "iuf" and iq.ndim == 3 and 2 in iq.shape[1:]:
        iq = iq if iq.shape[2] == 2 else iq.swapaxes(1, 2)
    else:
        raise InputError(
            f"{name}: frames must be complex (n, length), or real (n, length, 2) or (n, 2, length); "
            f"got {iq.dtype} {iq.shape}"
        )
    if not len(iq):
        raise InputError(f"{name} holds no frames")
    validate_frame_length(iq.shape[1], name)
    return concatenate_with_spill(_normalise_blocks(iq, name, first_row))


def convert_model_input(iq: Array, frame_length: int) -> Array:
    """Return real (frame_count, frame_length, 2) frames unchanged, and pass any other layout through `convert_iq`."""
    iq = np.asanyarray(iq)
    if iq.dtype.kind != "f" or iq.shape[2:] != (2,):
        iq = convert_iq(iq, "iq")
    if iq.shape[1] != frame_length:
        raise InputError(f"iq has frames of {iq.shape[1]} samples, but the model takes {frame_length}")
    return iq


def _normalise_blocks(iq: Array, name: str, first_row: int) -> Iterator[Array]:
    row_count = _BLOCK_SAMPLE_COUNT // iq.shape[1]
    for start in range(0, len(iq), row_count):
        block = remove_unsigned_offset(iq[start : start + row_count])
        # Dividing by the peak first keeps the squares of any scale within the range of float32.
        peaks = np.abs(block).max((1, 2), keepdims=True)
        for is_invalid, reason in ((~np.isfinite(peaks), "holds NaN or infinity"), (peaks == 0, "is all zeros")):
            if is_invalid.any():
                raise InputError(f"{name}: frame {first_row + start + is_invalid.argmax()} {reason}")
        yield to_iq(normalise_rms(to_complex(block / peaks)))


def convert_column(values: Array, count: int, column_name: str, name: str) -> Array:
    """Return one value for each of `count` frames. A single value applies to all of them."""
    if values.size not in (1, count):
        raise InputError(f"{name} has {count} frames, but {column_name} has shape {values.shape}")
    return np.broadcast_to(values.ravel(), count)


def convert_snr(snr: Array, count: int, name: str) -> Array:
    """Return a float32 SNR in dB for each of `count` frames."""
    snr = convert_column(snr, count, "snr", name)
    if snr.dtype.kind not in "iuf" or np.isnan(snr).any():
        raise InputError(f"{name}: snr must be a number in dB for every frame")
    return snr.astype(np.float32)


def list_distinct_classes(names: Sequence[str]) -> tuple[str, ...]:
    """Return the first spelling of each class."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(normalise_class_name(name), name)
    return tuple(spellings.values())


def is_label_matrix(labels: Array, count: int) -> bool:
    """Return whether `labels` has a one-hot row or a distribution for each of `count` frames."""
    return labels.dtype.kind in "biuf" and labels.ndim == 2 and len(labels) == count and labels.shape[1] > 1


def encode_labels(labels: Array, count: int, classes: Sequence[str], name: str) -> tuple[Array, Sequence[str]]:
    """Convert names, integers or one-hot rows to int64 indices, and return them with the class names."""
    if is_label_matrix(labels, count):
        is_invalid = ~((labels >= 0).all(1) & np.isclose(labels.sum(1), 1, atol=0.02))
        if is_invalid.any():
            raise InputError(f"{name}: each row of the labels must sum to 1, but row {is_invalid.argmax()} does not")
        if len(classes) not in (0, labels.shape[1]):
            raise InputError(f"{name} has labels of {labels.shape[1]} columns, but {len(classes)} class names")
        labels = labels.argmax(1)
    labels = convert_column(labels, count, "label", name)
    if labels.dtype.kind in "biuf":
        if not ((labels >= 0) & (labels == np.floor(labels)) & (labels < (len(classes) or 2**31))).all():
            limit = f" to {len(classes) - 1}" if len(classes) else ""
            raise InputError(
                f"{name}: labels must be class indices from 0{limit}; got {labels.min()} to {labels.max()}"
            )
        return labels.astype(np.int64), classes
    spellings, spelling_indices = np.unique(labels, return_inverse=True)
    names = [(text.decode() if isinstance(text, bytes) else str(text)).strip() for text in spellings]
    if "" in names:
        raise InputError(f"{name}: frame {(spelling_indices == names.index('')).argmax()} has an empty label")
    classes = classes if len(classes) else list_distinct_classes(names)
    indices = {normalise_class_name(text): index for index, text in enumerate(classes)}
    if missing := [text for text in names if normalise_class_name(text) not in indices]:
        raise InputError(f"{name} has the label {missing[0]!r}, which is not in classes ({', '.join(classes)})")
    return np.array([indices[normalise_class_name(text)] for text in names])[spelling_indices], classes
