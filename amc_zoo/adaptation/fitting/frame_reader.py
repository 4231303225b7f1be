"""Sequential passes over the data that `fit` was given, addressed by position so that training can resume."""

import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, Self

import numpy as np

from amc_zoo.datasets import Frames
from amc_zoo.datasets.frames import concatenate, concatenate_chunks
from amc_zoo.datasets.keras_inputs import is_endless, is_stream
from amc_zoo.datasets.splitting import compute_fingerprints
from amc_zoo.dsp.arrays import Array

type Chunks = Iterator[tuple[Frames, bool]]
_PROBED_FRAME_COUNT = 1024  # two passes that start with this many equal frames are taken to be equal
_CYCLE_FRAME_COUNT = 16  # a stream repeats when this many of its first frames recur
# How many samples of an endless stream form one pass: if it is random; if it may repeat; if classes are missing.
_RANDOM_PASS_SAMPLES, _DETERMINISTIC_PASS_SAMPLES, _MAX_PASS_SAMPLES = 2**22, 2**26, 2**29
_CACHED_PASS_COUNT = 3


@dataclass(frozen=True)
class _Pass:
    """`batch_ends` are the end rows of the data's own batches, or None if it has none."""

    frames: Frames
    batch_ends: Array | None


class FrameReader:
    """Presents arrays or a stream as an endless sequence of frames: one pass over the data after another.

    A stream is read again for each pass, so its random augmentation stays random, unless it proves deterministic.

    Args:
        open_chunks: starts a pass, as `iterate_batches` does.
        data: what `open_chunks` reads.
        class_count: a pass over an endless stream sorted by class continues until it has this many classes.
        may_be_endless: whether a stream of unknown size may be infinite.

    Attributes:
        frames: the first pass.
    """

    def __init__(
        self, open_chunks: Callable[[], Chunks], data: Any, class_count: int = 0, may_be_endless: bool = True
    ) -> None:
        self._open_chunks, self._data, self._class_count = open_chunks, data, class_count
        has_size = int(data.cardinality()) >= 0 if hasattr(data, "cardinality") else _has_length(data)
        self._is_bounded = is_stream(data) and (is_endless(data) or (may_be_endless and not has_size))
        self._is_one_shot = isinstance(data, Iterator)
        self._is_static: bool | None = None if is_stream(data) else True
        self._chunks: Chunks | None = None
        self._lock = threading.RLock()
        self._passes = {0: self._read_next_pass(is_first=True)}
        self.frames = self._passes[0].frames
        self._frame_offsets, self._batch_offsets = [0, len(self.frames)], [0, self.batch_count or 0]

    @classmethod
    def from_frames(cls, frames: Frames) -> Self:
        """Create a reader of frames in memory."""
        return cls(lambda: iter([(frames, False)]), frames)

    @property
    def batch_count(self) -> int | None:
        """The number of the data's own batches in the first pass; None if it is not batched."""
        ends = self._passes[0].batch_ends
        return None if ends is None else len(ends)

    @property
    def batch_size(self) -> int | None:
        """The size of the data's first batch; None if it is not batched."""
        ends = self._passes[0].batch_ends
        return None if ends is None else int(ends[0])

    @property
    def is_static(self) -> bool:
        """Whether every pass equals the first."""
        with self._lock:
            if self._is_static is None:
                self._is_static = self._probe_next_pass()
            return self._is_static

    def has_fixed_frames(self) -> bool:
        """Return whether every pass has the same frames, in any order."""
        if self.is_static:
            return True
        first, second = (np.unique(compute_fingerprints(self.read_pass(index).iq)) for index in (0, 1))
        return np.array_equal(first, second)

    def read_pass(self, index: int) -> Frames:
        """Return the frames of pass `index`. Apart from 0, indices must not decrease by more than two."""
        return self._get_pass(index).frames

    def read_range(self, first: int, count: int, seed: tuple[int, ...] | None = None) -> Frames:
        """Return positions `first` to `first + count`. With a `seed`, each pass is shuffled."""
        parts = []
        while count:
            index, start = self._locate(first, self._frame_offsets)
            frames = self.read_pass(index)
            stop = min(start + count, len(frames))
            rows = np.arange(start, stop) if seed is None else _permute_rows(len(frames), *seed, index)[start:stop]
            parts.append(frames[rows])
            first, count = first + len(rows), count - len(rows)
        return concatenate(parts)

    def read_batch(self, step: int) -> Frames:
        """Return the data's own batch number `step`."""
        index, position = self._locate(step, self._batch_offsets)
        current = self._get_pass(index)
        assert current.batch_ends is not None
        return current.frames[current.batch_ends[position - 1] if position else 0 : current.batch_ends[position]]

    def _locate(self, position: int, offsets: list[int]) -> tuple[int, int]:
        """Return the index of the pass that holds `position`, and the position within that pass."""
        with self._lock:
            if position < offsets[1] or self.is_static:
                return divmod(position, offsets[1])
            while position >= offsets[-1]:
                self._get_pass(len(offsets) - 1)
            index = bisect_right(offsets, position) - 1
            return index, position - offsets[index]

    def _get_pass(self, index: int) -> _Pass:
        with self._lock:
            if not index or self.is_static:
                return self._passes[0]
            while (next_index := len(self._frame_offsets) - 1) <= index:
                is_exhausted = self._is_one_shot and self._chunks is None
                current = self._passes[max(self._passes)] if is_exhausted else self._read_next_pass()
                self._passes = {
                    i: item for i, item in self._passes.items() if not i or i > next_index - _CACHED_PASS_COUNT
                }
                self._passes[next_index] = current
                self._frame_offsets.append(self._frame_offsets[-1] + len(current.frames))
                batch_count = 0 if current.batch_ends is None else len(current.batch_ends)
                self._batch_offsets.append(self._batch_offsets[-1] + batch_count)
            return self._passes[index]

    def _probe_next_pass(self) -> bool:
        """Return whether the second pass starts as the first did. What is read remains part of that pass."""
        if self._chunks is not None or self._is_one_shot:
            return self._chunks is None
        chunks = self._open_chunks()
        head = _take_frames(chunks, _PROBED_FRAME_COUNT)
        self._chunks = chain(head, chunks)
        return _have_equal_heads([frames for frames, _ in head], self.frames)

    def _read_next_pass(self, is_first: bool = False) -> _Pass:
        chunks, self._chunks = self._chunks or self._open_chunks(), None
        may_repeat = False
        if is_first and self._is_bounded and not self._is_one_shot:
            head, other = (
                _take_frames(chunks, _PROBED_FRAME_COUNT),
                _take_frames(self._open_chunks(), _PROBED_FRAME_COUNT),
            )
            chunks = chain(head, chunks)
            may_repeat = _have_equal_heads([frames for frames, _ in other], concatenate([frames for frames, _ in head]))
        sizes: list[int] = []
        batch_flags: list[bool] = []

        def record_chunks() -> Iterator[Frames]:
            for frames, is_batch in self._limit_chunks(chunks, may_repeat, is_first) if self._is_bounded else chunks:
                sizes.append(len(frames))
                batch_flags.append(is_batch)
                yield frames

        frames = concatenate_chunks(record_chunks())
        if self._chunks is None and hasattr(self._data, "on_epoch_end"):
            self._data.on_epoch_end()
        return _Pass(frames, np.cumsum(sizes) if batch_flags[0] else None)

    def _limit_chunks(self, chunks: Chunks, may_repeat: bool, is_first: bool) -> Chunks:
        """Yield one cycle of a stream that repeats, or else a representative part of it."""
        head, sample_count, labels, is_sorted = None, 0, set(), False
        for frames, is_batch in chunks:
            if may_repeat:
                fingerprints = compute_fingerprints(frames.iq)
                head = fingerprints[:_CYCLE_FRAME_COUNT] if head is None else head
                start = _find_recurrence(fingerprints, head, 0 if sample_count else 1)
                if start is not None:
                    # A cycle that ends inside one of the data's own batches is followed by different batches.
                    self._is_static = not (is_batch and start)
                    self._chunks = None if self._is_static else chunks
                    yield from [(frames if is_batch else frames[:start], is_batch)] if start else []
                    return
            yield frames, is_batch
            sample_count += len(frames) * frames.length
            if frames.labels is not None:
                is_sorted |= len(np.unique(frames.labels)) == 1
                labels.update(frames.labels.tolist())
            lacks_classes = is_sorted and len(labels) < self._class_count
            limit = _DETERMINISTIC_PASS_SAMPLES if may_repeat else _RANDOM_PASS_SAMPLES
            if sample_count >= (_MAX_PASS_SAMPLES if lacks_classes and is_first else limit):
                remainder = _take_frames(chunks, 1)
                self._chunks = chain(remainder, chunks) if remainder else None
                return


def _find_recurrence(fingerprints: Array, head: Array, first_row: int) -> int | None:
    """Return the first row from `first_row` at which `fingerprints` continues as `head` starts."""
    for row in np.flatnonzero(fingerprints[first_row:] == head[0]) + first_row:
        candidate = fingerprints[row : row + len(head)]
        if np.array_equal(candidate, head[: len(candidate)]):
            return int(row)
    return None


def _has_length(data: Any) -> bool:
    try:
        return len(data) >= 0
    except TypeError:
        return False


def _take_frames(chunks: Chunks, count: int) -> list[tuple[Frames, bool]]:
    """Consume chunks until they have `count` frames."""
    taken = []
    for chunk in chunks:
        taken.append(chunk)
        if (count := count - len(chunk[0])) <= 0:
            break
    return taken


def _have_equal_heads(chunks: list[Frames], frames: Frames) -> bool:
    head = concatenate(chunks)
    other = frames[: len(head)]
    return all(np.array_equal(getattr(head, key), getattr(other, key)) for key in ("iq", "labels", "weights"))


@lru_cache(4)
def _permute_rows(row_count: int, *seed: int) -> Array:
    return np.random.default_rng(seed).permutation(row_count)
