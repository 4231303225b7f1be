"""Copies of a classifier's weights that are saved with the method."""

import contextlib
from collections.abc import Iterator

import keras
import numpy as np

from amc_zoo.dsp.arrays import Array


class SnapshotLayer(keras.layers.Layer):
    """Holds a classifier's weights, flattened, as its own first non-trainable weight `snapshot`."""

    def __init__(self, classifier: keras.Model) -> None:
        super().__init__(dtype="float32", autocast=False)
        self._get_weights, self._set_weights = classifier.get_weights, classifier.set_weights
        self.snapshot = self.add_state(sum(weight.size for weight in classifier.get_weights()))
        self.built = True

    def add_state(self, *shape: int) -> keras.Variable:
        """Add a non-trainable weight of zeros."""
        return self.add_weight(shape, "zeros", trainable=False)

    def take_snapshot(self) -> None:
        """Store the classifier's current weights."""
        self.snapshot.assign(np.concatenate([weight.ravel() for weight in self._get_weights()]))

    def restore_snapshot(self) -> None:
        """Give the classifier the stored weights."""
        self._set_weights(self._split_snapshot(self._get_weights()))

    @contextlib.contextmanager
    def use_snapshot(self) -> Iterator[None]:
        """Give the classifier the stored weights within the block."""
        weights = self._get_weights()
        self._set_weights(self._split_snapshot(weights))
        try:
            yield
        finally:
            self._set_weights(weights)

    def _split_snapshot(self, weights: list[Array]) -> list[Array]:
        parts = np.split(self.snapshot.numpy(), np.cumsum([weight.size for weight in weights])[:-1])
        return [part.reshape(weight.shape) for part, weight in zip(parts, weights, strict=True)]
