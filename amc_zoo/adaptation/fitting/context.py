"""The data of one call of `fit`, and the batches that are made of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from amc_zoo.adaptation.fitting.batching import Batches, BatchSource, Chunk
from amc_zoo.adaptation.fitting.frame_reader import FrameReader
from amc_zoo.datasets import Frames
from amc_zoo.errors import InputError
from amc_zoo.models.classifier import Tensor

_OPTIONAL_BATCH_KEYS = {"weight": "sample_weight or class_weight", "soft_label": "soft labels"}


@dataclass(frozen=True)
class FitContext:
    """Everything that one call of `fit` reads.

    Attributes:
        uses_source_batches: whether the source's own batches are the training batches.
        validation_dataset: what Keras's `fit` passes to `evaluate` after each epoch.
    """

    source: FrameReader
    target: FrameReader | None = None
    labelled_target: Frames | None = None
    shuffle: bool = True
    uses_source_batches: bool = False
    validation_dataset: tf.data.Dataset | None = None

    @property
    def has_variable_batches(self) -> bool:
        """Whether batches can differ in size, as the last one of a pass does in Keras."""
        return self.uses_source_batches or not self.shuffle

    @property
    def has_soft_labels(self) -> bool:
        """Whether some label is a distribution that is not one-hot."""
        labels = self.source.frames.soft_labels
        return labels is not None and bool(labels.max(1).min() < 1)

    def validate_batches(self, draw_batches: BatchSource, method_name: str) -> Batches:
        """Reject what a method's own `batches` would ignore. Return `draw_batches` with checks of its keys."""
        if not draw_batches.follows_source_passes and not self.shuffle:
            raise InputError(f"{method_name} draws its own batches, so it cannot honour shuffle=False")
        if not draw_batches.follows_source_passes and not self.source.has_fixed_frames():
            raise InputError(f"{method_name} reads the source once, so it cannot honour a random pipeline")
        is_required = {"weight": self.source.frames.weights is not None, "soft_label": self.has_soft_labels}

        def draw_validated_batches(rng: np.random.Generator, step: int, step_count: int) -> Chunk:
            chunk = draw_batches(rng, step, step_count)
            for key, argument in _OPTIONAL_BATCH_KEYS.items():
                if is_required[key] and key not in chunk:
                    raise InputError(f"{method_name}.batches omits {key!r}, so it cannot honour {argument}")
            return chunk

        return draw_validated_batches

    def read_source(self, step: int, step_count: int, batch_size: int, seed: int) -> Frames:
        """Return the source frames of `step_count` steps, which is 1 if batches are variable."""
        if self.uses_source_batches:
            return self.source.read_batch(step)
        if self.shuffle:
            return self.source.read_range(step * batch_size, step_count * batch_size, (seed, 0))
        frame_count = len(self.source.frames)
        pass_index, index = divmod(step, -(-frame_count // batch_size))
        count = min(batch_size, frame_count - index * batch_size)
        return self.source.read_range(pass_index * frame_count + index * batch_size, count)


def create_chunk(source: Frames, target: Frames | None, step_count: int) -> Chunk:
    """Arrange frames as `step_count` batches: in `iq`, each batch's source frames precede its target frames."""
    columns = {
        "iq": source.iq,
        "label": source.known_labels,
        "soft_label": source.soft_labels,
        "weight": source.weights,
    }
    shape = step_count, len(source) // step_count
    chunk = {key: item.reshape(*shape, *item.shape[1:]) for key, item in columns.items() if item is not None}
    if target is not None:
        chunk["iq"] = np.concatenate([chunk["iq"], target.iq.reshape(step_count, -1, target.length, 2)], 1)
    return chunk


class RecordedBatch(dict[str, Tensor]):
    """A batch that records which keys an objective reads, and the logits that it returns."""

    def __init__(self, batch: Mapping[str, Tensor]) -> None:
        super().__init__(batch)
        self.read_keys: set[str] = set()
        self.logits: Tensor = None

    def __getitem__(self, key: str) -> Tensor:
        self.read_keys.add(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Tensor = None) -> Tensor:
        self.read_keys.add(key)
        return super().get(key, default)

    def validate_usage(self, method_name: str, has_soft_labels: bool) -> None:
        """Raise `InputError` if the objective ignored the batch's weights or soft labels."""
        for key, argument in _OPTIONAL_BATCH_KEYS.items():
            if key in self.keys() - self.read_keys and (key == "weight" or has_soft_labels):
                raise InputError(
                    f"{method_name}.objective does not read batch[{key!r}], so it cannot honour {argument}; "
                    "use amc_zoo.adaptation.losses.compute_label_losses"
                )
