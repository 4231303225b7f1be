"""`Frames`: a validated set of frames at unit RMS, with their labels."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np

from amc_zoo.datasets.array_conversion import convert_iq, convert_snr, encode_labels, list_distinct_classes
from amc_zoo.datasets.disk_array import concatenate_with_spill, iterate_blocks
from amc_zoo.datasets.splitting import select_held_out_rows
from amc_zoo.dsp.arrays import Array, normalise_rms, to_complex, to_iq
from amc_zoo.dsp.modulations import UNKNOWN, find_class_index
from amc_zoo.errors import InputError

CHUNK_SAMPLE_COUNT = 2**22  # the most that a streaming reader holds at once


@dataclass(frozen=True)
class Frames:
    """A set of frames. Create one with `Frames.from_arrays` or `load_frames`, and index it to select rows.

    Attributes:
        iq: float32 (frame_count, frame_length, 2), each frame of unit RMS.
        labels: int64 indices into `classes`, or None.
        classes: the class names; empty if the labels were given as integers without names.
        snr: float32 in dB, or None.
        recording: an identifier of the recording that each frame is from; None if frames are independent.
        position: each frame's index in its file, which differs from its row if frames were omitted.
        name: the origin of the frames, for messages.
        weights: float32 sample weights, or None.
        soft_labels: float32 (frame_count, class_count) label distributions, or None. `labels` is their argmax.
        part: the index of the file or data set that each frame is from; None if there is only one.
        samples_per_symbol: float32, as stated by the reader, such as for a detected signal; NaN or None if unknown.
    """

    iq: Array
    labels: Array | None = None
    classes: tuple[str, ...] = ()
    snr: Array | None = None
    recording: Array | None = None
    position: Array | None = None
    name: str = "the data"
    weights: Array | None = None
    soft_labels: Array | None = None
    part: Array | None = None
    samples_per_symbol: Array | None = None

    @classmethod
    def from_arrays(
        cls,
        iq: Array,
        labels: Array | None = None,
        snr: Array | None = None,
        classes: Sequence[str] = (),
        name: str = "the data",
        first_row: int = 0,
    ) -> Self:
        """Validate and normalise arrays.

        Args:
            iq: complex (n, length), or real (n, length, 2) or (n, 2, length), at any scale.
            labels: names, indices into `classes`, or one-hot rows; one value may apply to all frames.
            snr: in dB; one value may apply to all frames.
            classes: the class names in index order. Without it, named labels are indexed in sorted order.
            first_row: added to the frame indices in error messages.
        """
        iq = convert_iq(np.asarray(iq), name, first_row)
        if labels is not None:
            labels, classes = encode_labels(np.asarray(labels), len(iq), classes, name)
        snr = None if snr is None else convert_snr(np.asarray(snr), len(iq), name)
        return cls(iq, labels, tuple(map(str, classes)), snr, name=name)

    def __len__(self) -> int:
        return len(self.iq)

    def __getitem__(self, rows: Array | slice) -> Self:
        columns: dict[str, Any] = {
            key: value[rows] for key, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **columns)

    @property
    def length(self) -> int:
        """The number of samples per frame."""
        return self.iq.shape[1]

    @property
    def signal(self) -> Array:
        """The frames as complex64 (frame_count, frame_length)."""
        return to_complex(self.iq)

    @property
    def label_distributions(self) -> Array:
        """Float32 (frame_count, class_count): each frame's soft or one-hot label, times its weight."""
        labels = self.soft_labels
        if labels is None:
            labels = np.eye(len(self.classes), dtype=np.float32)[self.known_labels]
        return labels if self.weights is None else labels * self.weights[:, None]

    @property
    def known_labels(self) -> Array:
        """`labels`; raises `InputError` if there are none."""
        if self.labels is None:
            raise InputError(f"{self.name} has no labels, and this step needs them")
        return self.labels

    @property
    def checksum(self) -> str:
        """A CRC of the samples and labels."""
        arrays = (array for array in (self.iq, self.labels) if array is not None)
        sums = (reduce(lambda crc, block: zlib.crc32(block.tobytes(), crc), iterate_blocks(a), 0) for a in arrays)
        return "".join(f"{crc:08x}" for crc in sums)

    def unlabelled(self) -> Self:
        """Return the frames without labels or SNRs: all that adaptation may use of a target."""
        return replace(self, labels=None, classes=(), snr=None, soft_labels=None)

    def sample(self, count: int, seed: int = 0) -> Self:
        """Return at most `count` frames, drawn at random without replacement."""
        return self[np.random.default_rng(seed).permutation(len(self))[:count]]

    def cut(self, length: int) -> Self:
        """Split each frame into as many frames of `length` samples as fit. Shorter frames are unchanged."""
        if length >= self.length:
            return self
        factor = self.length // length
        blocks = (to_complex(block)[:, : factor * length].reshape(-1, length) for block in iterate_blocks(self.iq))
        repeated = replace(self, iq=np.empty((len(self), 0)))[np.arange(len(self)).repeat(factor)]
        return replace(repeated, iq=concatenate_with_spill(to_iq(normalise_rms(signal)) for signal in blocks))

    def match_model(self, classes: Sequence[str], length: int, is_open_set: bool = False) -> Self:
        """Return the frames with labels re-indexed, by name, to a model's `classes`.

        With `is_open_set`, labels that are not in `classes` become the class `unknown`, if there is one.

        Raises:
            InputError: if the frame length differs from `length`, or a label is not in `classes`.
        """
        if self.length != length:
            raise InputError(f"{self.name} has frames of {self.length} samples, but the model takes {length}")
        if self.labels is None or self.classes == tuple(classes):
            return self
        if not self.classes:
            if self.soft_labels is not None and self.soft_labels.shape[1] != len(classes):
                width = self.soft_labels.shape[1]
                raise InputError(f"{self.name} has labels of {width} columns, but the model has {len(classes)} classes")
            if self.labels.max() >= len(classes):
                raise InputError(f"{self.name} has label {self.labels.max()}, but the model has {len(classes)} classes")
            return replace(self, classes=tuple(classes))
        indices = np.array([find_class_index(name, classes) for name in self.classes])
        indices[indices < 0] = find_class_index(UNKNOWN, classes) if is_open_set else -1
        used = np.unique(self.labels) if self.soft_labels is None else np.flatnonzero(self.soft_labels.any(0))
        if missing := [self.classes[label] for label in used if indices[label] < 0]:
            raise InputError(
                f"{self.name} has classes that the model does not know: {', '.join(missing)} "
                f"(it knows {', '.join(classes)})"
            )
        soft_labels = self.soft_labels
        if soft_labels is not None:
            soft_labels = soft_labels @ np.eye(len(classes), dtype=np.float32)[indices]
        return replace(self, labels=indices[self.labels], classes=tuple(classes), soft_labels=soft_labels)

    def split(self, share: float, seed: int = 0) -> tuple[Self, Self]:
        """Return (training, held-out) frames, with about the fraction `share` of each class held out.

        Frames of one recording, and duplicate frames, stay on one side. Every class keeps some training frames, so
        the held-out set can be empty.
        """
        if not 0 <= share < 1:
            raise InputError(f"the held-out fraction must be at least 0 and below 1; got {share}")
        rng = np.random.default_rng(seed)
        is_held_out = select_held_out_rows(self.iq, self.known_labels, self.recording, share, rng)
        return self[~is_held_out], self[is_held_out]


def concatenate(parts: Sequence[Frames]) -> Frames:
    """Concatenate sets of frames. Labels and SNRs are kept only if every set has them."""
    first = parts[0]
    if len(parts) == 1:
        return first
    for part in parts:
        validate_equal_lengths(first, part)
    if all(part.labels is not None for part in parts):
        classes = list_distinct_classes([name for part in parts for name in part.classes])
        if classes and (unnamed := [part.name for part in parts if not part.classes]):
            raise InputError(f"{unnamed[0]} has integer labels, while other files have class names")
        parts = [part.match_model(classes, first.length) if classes else part for part in parts]
    else:
        classes = ()
    columns: dict[str, Any] = {
        key: np.concatenate([getattr(part, key) for part in parts])
        for key in ("iq", "labels", "snr", "soft_labels")
        if all(getattr(part, key) is not None for part in parts)
    }
    for key, default in (("recording", -1), ("weights", np.float32(1)), ("samples_per_symbol", np.float32("nan"))):
        if any(getattr(part, key) is not None for part in parts):
            filled = (
                np.full(len(part), default) if getattr(part, key) is None else getattr(part, key) for part in parts
            )
            columns[key] = np.concatenate(list(filled))
    if (recording := columns.get("recording")) is not None:
        # An independent frame counts as a recording of its own.
        columns["recording"] = np.where(recording < 0, -1 - np.arange(len(recording)), recording)
    indices = {name: index for index, name in enumerate(dict.fromkeys(part.name for part in parts))}
    if len(indices) > 1:
        columns["part"] = np.repeat([indices[part.name] for part in parts], list(map(len, parts)))
    return Frames(**columns, classes=classes, name=first.name + f" and {len(indices) - 1} more" * (len(indices) > 1))


def concatenate_chunks(chunks: Iterable[Frames]) -> Frames:
    """Concatenate chunks, with only a few of them in memory at once."""
    metadata_chunks: list[Frames] = []

    def split_chunk(chunk: Frames) -> Array:
        metadata_chunks.append(replace(chunk, iq=np.empty((len(chunk), chunk.length, 0))))
        validate_equal_lengths(metadata_chunks[0], chunk)
        return chunk.iq

    iq = concatenate_with_spill(map(split_chunk, chunks))
    return replace(concatenate(metadata_chunks), iq=iq)


def validate_equal_lengths(first: Frames, other: Frames) -> None:
    """Raise `InputError` if the frame lengths differ."""
    if other.length != first.length:
        raise InputError(f"{other.name} has frames of {other.length} samples, but {first.name} has {first.length}")
