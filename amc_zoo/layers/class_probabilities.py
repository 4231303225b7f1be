"""A classifier's last layer, which also carries its class names."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from amc_zoo.layers.registration import register_serializable


@register_serializable
class ClassProbabilities(keras.layers.Layer):
    """softmax(logits + log `class_weights`).

    Each weight is the class's prior in the target over its prior in training. All ones disables them.
    """

    def __init__(self, classes: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.classes = tuple(classes)
        self.class_weights = self.add_weight(
            shape=(len(classes),), initializer="ones", trainable=False, name="class_weights"
        )

    def call(self, logits: Any) -> Any:
        return ops.softmax(logits + ops.log(self.class_weights))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "classes": list(self.classes)}
