"""The gradient reversal layer of domain-adversarial training."""

from typing import Any

import keras
from keras import ops

from amc_zoo.layers.registration import register_serializable


@register_serializable
class GradientReversal(keras.layers.Layer):
    """The identity in the forward pass. The backward pass multiplies the gradient by −`scale`."""

    def call(self, features: Any, scale: Any = 1.0) -> Any:
        frozen = ops.stop_gradient(features)
        return frozen + ops.cast(ops.stop_gradient(ops.convert_to_tensor(scale)), features.dtype) * (frozen - features)
