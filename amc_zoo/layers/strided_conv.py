"""A strided convolution that trains faster on a CPU."""

from typing import Any

import keras
from keras import ops

from amc_zoo.layers.registration import register_serializable


@register_serializable
class HalvingConv1D(keras.layers.Conv1D):
    """`Conv1D(filters, 3, strides=2, padding="same", use_bias=False)`.

    In training it is one matrix product, whose gradients XLA computes faster than those of a strided convolution.
    """

    def __init__(self, filters: int, **kwargs: Any) -> None:
        super().__init__(filters, **{**kwargs, "kernel_size": 3, "strides": 2, "padding": "same", "use_bias": False})

    def call(self, inputs: Any, training: bool = False) -> Any:
        _, length, channel_count = inputs.shape
        if not training or length % 2:
            return super().call(inputs)
        pairs = ops.reshape(inputs, (-1, length // 2, 2 * channel_count))
        next_samples = ops.pad(pairs[:, 1:, :channel_count], ((0, 0), (0, 1), (0, 0)))
        windows = ops.reshape(ops.concatenate([pairs, next_samples], 2), (-1, 3 * channel_count))
        return ops.reshape(windows @ ops.reshape(self.kernel, (-1, self.filters)), (-1, length // 2, self.filters))
