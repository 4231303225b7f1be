"""A cheap exchange of information between the steps of a sequence."""

from typing import Any

import keras
from keras import ops

from amc_zoo.layers.registration import register_serializable


@register_serializable
class ChannelShift(keras.layers.Layer):
    """Gives each step a quarter of its channels from each neighbour, and an eighth from the mean of all steps.

    Shapes: (batch, length, channel_count) to the same. It has no weights.
    """

    def call(self, sequence: Any) -> Any:
        eighth = sequence.shape[2] // 8
        previous, following, shared, own = ops.split(sequence, [2 * eighth, 4 * eighth, 5 * eighth], 2)
        previous = ops.pad(previous[:, :-1], ((0, 0), (1, 0), (0, 0)))
        following = ops.pad(following[:, 1:], ((0, 0), (0, 1), (0, 0)))
        shared = ops.zeros_like(shared) + ops.mean(shared, 1, keepdims=True)
        return ops.concatenate([previous, following, shared, own], 2)
