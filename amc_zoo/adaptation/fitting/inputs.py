"""Conversion of the arguments of `fit` and `evaluate` to readers and datasets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf
from scipy.optimize import linear_sum_assignment

from amc_zoo.adaptation.fitting.batching import disable_prefetching
from amc_zoo.adaptation.fitting.frame_reader import Chunks, FrameReader
from amc_zoo.datasets import Frames
from amc_zoo.datasets.builders.base import find_label_names
from amc_zoo.datasets.keras_inputs import attach_weights, is_stream, iterate_batches
from amc_zoo.dsp.modulations import find_class_index
from amc_zoo.errors import InputError
from amc_zoo.models.prediction import Predictor

_CHECKED_FRAME_COUNT = 512
# A trained classifier whose accuracy rises this much under a permutation of the labels has another class order.
_MIN_CONFIDENCE, _MAX_ACCURACY, _MIN_PERMUTATION_GAIN = 0.6, 0.3, 0.4


@dataclass(frozen=True)
class InputConverter:
    """Converts data to `Frames` that are labelled with a classifier's class indices.

    Attributes:
        label_names: the names of integer labels, if the user gave them.
        class_weight: a factor on the sample weights, by the data's integer label or by class name.
    """

    predictor: Predictor
    label_names: Sequence[str] = ()
    class_weight: Mapping[int | str, float] | None = None

    def create_reader(
        self, data: Any, name: str, labelled: bool = True, sample_weight: Any = None, may_be_endless: bool = True
    ) -> FrameReader:
        """Create a reader, and read the first pass over `data`."""
        if sample_weight is not None and is_stream(data):
            raise InputError("sample_weight applies to arrays; a dataset must yield (iq, label, weight) itself")
        if sample_weight is not None and self.class_weight is not None:
            raise InputError("pass sample_weight or class_weight, not both")
        label_names = self._resolve_label_names(data, name) if labelled else ()
        has_bare_labels: list[bool] = []

        def open_chunks() -> Chunks:
            for frames, is_batch in iterate_batches(data, name, labelled, label_names):
                has_bare_labels[:] = [labelled and not frames.classes]
                yield self._match_classifier(attach_weights(frames, sample_weight), labelled), is_batch

        reader = FrameReader(open_chunks, data, len(self.predictor.classes) * labelled, may_be_endless)
        if any(has_bare_labels):
            self._validate_label_order(reader.frames)
        return reader

    def read_frames(self, data: Any, name: str, labelled: bool = True, sample_weight: Any = None) -> Frames:
        """Read one pass over `data`."""
        return self.create_reader(data, name, labelled, sample_weight, may_be_endless=False).frames

    def _resolve_label_names(self, data: Any, name: str) -> Sequence[str]:
        """Use a TFDS set's own names if the classifier has those classes in another order."""
        if len(self.label_names):
            return self.label_names
        names, may_be_relabelled = find_label_names(data)
        indices = [find_class_index(label_name, self.predictor.classes) for label_name in names]
        if all(index in (-1, label) for label, index in enumerate(indices)):
            return ()
        if may_be_relabelled:
            raise InputError(
                f"{name} is a mapped TFDS set whose class order differs from the classifier's; pass classes=, the "
                "names of its integer labels, such as info.features['label'].names"
            )
        return names

    def _match_classifier(self, frames: Frames, labelled: bool) -> Frames:
        matched = frames.match_model(self.predictor.classes, self.predictor.frame_length)
        if not labelled:
            return matched
        weights = np.ones(len(matched.known_labels), np.float32) if matched.weights is None else matched.weights.copy()
        for key, factor in (self.class_weight or {}).items():
            is_name = isinstance(key, str)
            index = find_class_index(key, matched.classes) if isinstance(key, str) else key
            if not 0 <= index < len(matched.classes if is_name else frames.classes or matched.classes):
                raise InputError(f"class_weight has the key {key!r}, which is not one of the classes")
            weights[(matched if is_name else frames).labels == index] *= factor
        return replace(matched, weights=weights) if self.class_weight else matched

    def _validate_label_order(self, frames: Frames) -> None:
        """Reject integer labels that are evidently in another order than a trained classifier's classes."""
        if not self.predictor.is_trained:
            return
        sample = frames.sample(_CHECKED_FRAME_COUNT)
        probabilities = self.predictor.probabilities(sample.iq)
        confusion = np.zeros(2 * probabilities.shape[1:])
        np.add.at(confusion, (sample.known_labels, probabilities.argmax(1)), 1 / len(sample))
        accuracy, permuted_accuracy = confusion.trace(), confusion[linear_sum_assignment(confusion, True)].sum()
        is_testable = len(sample) >= 8 * np.count_nonzero(confusion.sum(1)) >= 24
        is_permuted = accuracy < _MAX_ACCURACY and permuted_accuracy > accuracy + _MIN_PERMUTATION_GAIN
        if is_testable and is_permuted and probabilities.max(1).mean() > _MIN_CONFIDENCE:
            raise InputError(
                f"the integer labels of {frames.name} seem to have another order than the classifier's classes: "
                f"{accuracy:.0%} match, and {permuted_accuracy:.0%} would after reordering; pass classes=, their names"
            )


def get_keras_arrays(frames: Frames) -> tuple[np.ndarray, ...]:
    """Return (x, y), or (x, y, sample_weight), as Keras's own `test_step` takes them."""
    labels = frames.known_labels if frames.soft_labels is None else frames.soft_labels
    return (frames.iq, labels) if frames.weights is None else (frames.iq, labels, frames.weights)


def create_evaluation_dataset(frames: Frames, batch_size: int, labelled: bool = True) -> tf.data.Dataset:
    """Create a dataset of consecutive batches, which reads disk-backed frames only as needed."""

    def generate_batches() -> Iterator[Any]:
        for start in range(0, len(frames), batch_size):
            batch = frames[start : start + batch_size]
            yield get_keras_arrays(batch) if labelled else batch.iq

    example = next(generate_batches())
    signature = tf.nest.map_structure(lambda item: tf.TensorSpec((None, *item.shape[1:]), item.dtype), example)
    dataset = tf.data.Dataset.from_generator(generate_batches, output_signature=signature)
    return disable_prefetching(dataset.apply(tf.data.experimental.assert_cardinality(-(-len(frames) // batch_size))))


def split_validation(source: FrameReader, fraction: float, seed: int) -> tuple[FrameReader, Frames]:
    """Return a reader of the training frames, and the frames that `validation_split` holds out."""
    if not source.has_fixed_frames():
        raise InputError("validation_split cannot split a pipeline with random augmentation; pass validation_data")
    training, held_out = source.frames.split(fraction, seed)
    if not held_out:
        raise InputError(
            f"validation_split={fraction} holds out no frames of {source.frames.name}: a recording or a set of "
            "duplicates is never split, and each class keeps one for training; pass validation_data"
        )
    return FrameReader.from_frames(training), held_out
