"""What the methods that adapt a trained classifier without its source data share."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import keras
import numpy as np
from keras import layers

from amc_zoo.adaptation.base import Method
from amc_zoo.adaptation.fitting.batching import Batches, Chunk
from amc_zoo.adaptation.fitting.schedules import ADAMW_OPTIMIZER, select_learning_rate
from amc_zoo.adaptation.methods.source_only import SourceOnly
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.models.classifier import list_leaf_layers

_SOURCE_ARGUMENTS = ("class_weight", "sample_weight", "classes", "validation_split")
_STATISTICS_FRAME_COUNT, _STATISTICS_BATCH_SAMPLE_COUNT = 8192, 2**17


class _SourceTraining(SourceOnly):
    optimizer_config = ADAMW_OPTIMIZER


# Kept between calls of `fit`, so that it is compiled once. As an attribute, Keras would save it with the method.
_source_trainings: WeakKeyDictionary[Method, tuple[Method, list[Array]]] = WeakKeyDictionary()


class SourceFree(Method):
    """Trains on target frames alone: `fit(target=target)`. Their labels are the classifier's own predictions.

    `fit(source, target=target)` first trains the classifier on the source, with AdamW and one cosine cycle. The step
    counts, callbacks and history are those of the adaptation, whose `accuracy` is the agreement with those labels.

    Args:
        source_steps: of that first stage; by default four times as many as the adaptation has.
    """

    uses_source = False
    default_steps = 200

    def __init__(self, classifier: keras.Model, source_steps: int | None = None, **kwargs: Any) -> None:
        super().__init__(classifier, **kwargs)
        self.source_steps = source_steps

    @property
    def normalisation_layers(self) -> list[layers.BatchNormalization]:
        return [layer for layer in list_leaf_layers(self.classifier) if isinstance(layer, layers.BatchNormalization)]

    def fit(self, x: Any = None, y: Any = None, *, target: Any = None, **kwargs: Any) -> keras.callbacks.History:  # type: ignore[override]
        """As `Method.fit`, but `x` may be omitted for a classifier that is already trained."""
        if target is None:
            raise InputError(f"{type(self).__name__}.fit needs unlabelled frames: pass target=...")
        source_arguments = {name: kwargs.pop(name) for name in _SOURCE_ARGUMENTS if name in kwargs}
        if x is None and (source_arguments or not self.predictor.is_trained):
            reason = ", ".join(source_arguments) or "an untrained classifier"
            raise InputError(f"{type(self).__name__}.fit needs a labelled source for {reason}")
        if source_arguments.pop("validation_split", 0):
            raise InputError(f"{type(self).__name__} cannot honour validation_split; pass validation_data")
        _, epochs, steps = self.resolve_step_counts(None, kwargs.get("epochs"), kwargs.get("steps_per_epoch"))
        # A resumed run in a new process repeats the first stage, whose weights `rollback` may have to restore.
        if x is not None and not (kwargs.get("initial_epoch") and self.predictor.is_trained):
            method = self._get_source_training()
            steps = self.source_steps or 4 * epochs * steps
            method.fit(x, y, batch_size=kwargs.get("batch_size"), steps_per_epoch=steps, verbose=0, **source_arguments)
        frames = self.convert_frames(target, "the target", labelled=False)
        labelled = replace(frames, labels=self.predictor.logits(frames.iq).argmax(1), classes=self.classes)
        return super().fit(labelled, target=frames, **kwargs)

    def batches(self, source: Frames, target: Frames | None, size: int, total_steps: int) -> Batches:
        return super().batches(source, None, size, total_steps)

    def create_single_batch(self, source: Frames, target: Frames | None) -> Chunk:
        raise InputError(f"{type(self).__name__} needs the whole target, so it has no train_on_batch; call fit")

    def store_target_statistics(self) -> None:
        """Replace each batch normalisation's mean and variance with their averages over large batches of the target."""
        assert self.fit_context and self.fit_context.target
        iq = self.fit_context.target.frames.sample(_STATISTICS_FRAME_COUNT).iq
        iq = iq[np.random.default_rng(self.seed).permutation(len(iq))]
        dropouts = {
            layer: layer.rate for layer in list_leaf_layers(self.classifier) if isinstance(layer, layers.Dropout)
        }
        momenta = {layer: layer.momentum for layer in self.normalisation_layers}
        try:
            for layer in dropouts:
                layer.rate = 0
            for index, batch in enumerate(np.array_split(iq, -(-iq[..., 0].size // _STATISTICS_BATCH_SAMPLE_COUNT))):
                for layer in momenta:
                    layer.momentum = index / (index + 1)
                self.inner(batch, training=True)
        finally:
            for layer, rate in dropouts.items():
                layer.rate = rate
            for layer, momentum in momenta.items():
                layer.momentum = momentum

    def _get_source_training(self) -> Method:
        """Return the method of the first stage, with its optimizer in the initial state."""
        if self not in _source_trainings:
            with self.distribute_strategy.scope():
                method: Method = _SourceTraining(self.classifier, select_learning_rate(self.classifier), self.seed)
            method.compile()
            _source_trainings[self] = method, [variable.numpy() for variable in method.optimizer.variables]
        method, initial_values = _source_trainings[self]
        for variable, value in zip(method.optimizer.variables, initial_values, strict=True):
            variable.assign(value)
        method.seed = self.seed
        return method

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "source_steps": self.source_steps}
