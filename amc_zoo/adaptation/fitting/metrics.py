"""The accuracy metric that every method reports."""

import keras
from keras import ops

from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor


@register_serializable
class LabelAccuracy(keras.metrics.SparseCategoricalAccuracy):
    """Accuracy for integer, one-hot or soft labels."""

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        super().update_state(ops.argmax(y_true, -1) if len(y_true.shape) > 1 else y_true, y_pred, sample_weight)
