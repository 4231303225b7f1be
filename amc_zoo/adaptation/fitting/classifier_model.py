"""The part of a method that does not train: Keras's evaluation and prediction, on any form of frames."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from amc_zoo.adaptation.fitting.context import FitContext
from amc_zoo.adaptation.fitting.distribution import shape_logs
from amc_zoo.adaptation.fitting.inputs import InputConverter, create_evaluation_dataset, get_keras_arrays
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array
from amc_zoo.models.classifier import Tensor, class_names
from amc_zoo.models.prediction import Predictor


class ClassifierModel(keras.Model):
    """A Keras model around a classifier, whose `evaluate` and `predict` match data to the classifier's classes."""

    def __init__(self, classifier: keras.Model, **kwargs: Any) -> None:
        # Keras enables loss scaling by the outer model's policy. Frames stay float32 until they are normalised.
        is_float16 = any(layer.dtype_policy.name == "mixed_float16" for layer in classifier.layers)
        super().__init__(**{"dtype": "mixed_float16" if is_float16 else "float32", "autocast": False, **kwargs})
        self.classes = class_names(classifier)
        self.classifier, self.predictor = classifier, Predictor(classifier)
        self.fit_context: FitContext | None = None  # only during `fit`

    def call(self, iq: Tensor, training: bool = False) -> Tensor:
        return self.classifier(iq, training=training)

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        *,
        sample_weight: Any = None,
        classes: Sequence[str] = (),
        **kwargs: Any,
    ) -> Any:
        """As Keras's `evaluate`, on anything that `fit` takes as a source."""
        if not self.compiled:
            self.compile()
        if self.fit_context and x is self.fit_context.validation_dataset:
            self.prepare_validation()
        else:
            converter, may_be_endless = InputConverter(self.predictor, classes), kwargs.get("steps") is not None
            data = x if y is None else (x, y)
            reader = converter.create_reader(data, "the data", True, sample_weight, may_be_endless)
            x = self._create_evaluation_dataset(reader.frames, batch_size or reader.batch_size)
        return super().evaluate(x, **kwargs)

    def prepare_validation(self) -> None:
        """Do work outside the graph before `fit` evaluates its validation data."""

    def test_step(self, data: Any) -> dict[str, Tensor]:
        training_metrics = {metric.name for metric in vars(self).values() if isinstance(metric, keras.Metric)}
        logs = super().test_step(data)
        return shape_logs({name: logs[name] for name in logs if name == "loss" or name not in training_metrics})

    def predict(self, x: Any, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Array:
        """As Keras's `predict`, on anything that `fit` takes as a target."""
        converter, may_be_endless = InputConverter(self.predictor), kwargs.get("steps") is not None
        reader = converter.create_reader(x, "the data", labelled=False, may_be_endless=may_be_endless)
        batch_size = batch_size or reader.batch_size or self.predictor.batch_size
        return super().predict(create_evaluation_dataset(reader.frames, batch_size, False), None, *args, **kwargs)

    def test_on_batch(self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False) -> Any:
        """As Keras's `test_on_batch`, on anything that `fit` takes as a source."""
        frames = InputConverter(self.predictor).read_frames(
            x if y is None else (x, y), "the batch", True, sample_weight
        )
        if not self.compiled:
            self.compile()
        return super().test_on_batch(*get_keras_arrays(frames), return_dict=return_dict)

    def convert_frames(self, data: Any, name: str, labelled: bool = True) -> Frames:
        """Read anything that `fit` takes as `Frames` with the classifier's class indices."""
        return InputConverter(self.predictor).read_frames(data, name, labelled)

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        """Skip Keras's build from a first batch, which fails on several workers. The first step builds the metrics."""

    def _create_evaluation_dataset(self, frames: Frames, batch_size: int | None) -> tf.data.Dataset:
        return create_evaluation_dataset(frames, batch_size or self.predictor.batch_size)

    def _add_layer_losses(self, loss: Tensor) -> Tensor:
        return sum((ops.sum(ops.cast(term, "float32")) for term in self.losses), ops.cast(loss, "float32"))
