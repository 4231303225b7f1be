"""The attention layers of IQFormer and AMC-Net."""

from typing import Any

import keras
from keras import ops

from amc_zoo.layers.registration import register_serializable


def _normalise(tensor: Any, axis: int) -> Any:
    return tensor * ops.rsqrt(ops.sum(tensor * tensor, axis, keepdims=True) + 1e-12)


@register_serializable
class AdditiveAttention(keras.layers.Layer):
    """Multiplies the keys by a weighted sum of the queries over time. All are (batch, length, channel_count).

    It returns that product and the normalised queries.
    """

    def build(self, shape: tuple[int, ...]) -> None:
        self.scorer = self.add_weight((shape[-1], 1), keras.initializers.RandomNormal(0, 1), name="scorer")

    def call(self, queries: Any, keys: Any) -> tuple[Any, Any]:
        queries, keys = _normalise(queries, -1), _normalise(keys, -1)
        weights = _normalise(queries @ self.scorer, 1)
        return ops.sum(weights * queries, 1, keepdims=True) * keys, queries


@register_serializable
class ChannelScale(keras.layers.Layer):
    """A trainable factor for each channel, initially 1."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.scale = self.add_weight((shape[-1],), "ones", name="scale")

    def call(self, inputs: Any) -> Any:
        return inputs * self.scale
