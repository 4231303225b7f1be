"""The logits of a user's own softmax `Dense` layer."""

from typing import Any, Self

import keras
from keras import ops

from amc_zoo.layers.registration import register_serializable


@register_serializable
class DenseLogits(keras.layers.Layer):
    """Applies the weights of a built `Dense` layer without its activation. The weights are shared, not copied."""

    def __init__(self, dense: keras.layers.Dense, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.dense = dense

    def build(self, shape: tuple[int, ...]) -> None:
        if not self.dense.built:
            self.dense.build(shape)

    def call(self, features: Any) -> Any:
        logits = ops.matmul(features, self.dense.kernel) + (self.dense.bias if self.dense.use_bias else 0)
        if regulariser := self.dense.activity_regularizer:
            self.add_loss(regulariser(self.dense.activation(logits)) / ops.cast(ops.shape(logits)[0], "float32"))
        return logits

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "dense": keras.saving.serialize_keras_object(self.dense)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "dense": keras.saving.deserialize_keras_object(config["dense"])})
