"""A convolution of length 3 and a pooling of length 2 that train faster on a CPU than the stock layers."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from amc_zoo.layers.registration import register_serializable

# Winograd's F(4, 3), as in "Fast Algorithms for Convolutional Neural Networks" (2016): 6 products in place of 12.
_INPUT_TRANSFORM = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
_KERNEL_TRANSFORM = (
    (1 / 4, 0, 0),
    (-1 / 6, -1 / 6, -1 / 6),
    (-1 / 6, 1 / 6, -1 / 6),
    (1 / 24, 1 / 12, 1 / 6),
    (1 / 24, -1 / 12, 1 / 6),
    (0, 0, 1),
)
_OUTPUT_TRANSFORM = ((1, 1, 1, 1, 1, 0), (0, 1, -1, 2, -2, 0), (0, 1, 1, 4, 4, 0), (0, 1, -1, 8, -8, 1))
_MIN_WINOGRAD_CHANNEL_COUNT = 128  # below it, the transforms cost more than they save


def _apply_transform(matrix: Sequence[Sequence[float]], tensors: Sequence[Any]) -> list[Any]:
    return [sum(tensor * factor for factor, tensor in zip(row, tensors, strict=True) if factor) for row in matrix]


@register_serializable
class ShortConv1D(keras.layers.Conv1D):
    """`Conv1D(filters, 3, padding="same")`. In training it is computed as matrix products."""

    def __init__(self, filters: int, **kwargs: Any) -> None:
        super().__init__(filters, **{**kwargs, "kernel_size": 3, "padding": "same"})

    def call(self, inputs: Any, training: bool = False) -> Any:
        if not training:
            return super().call(inputs)
        _, length, channel_count = inputs.shape
        # The transforms amplify rounding errors, which 16 bits cannot absorb.
        if channel_count >= _MIN_WINOGRAD_CHANNEL_COUNT and length % 4 == 0 and self.compute_dtype == "float32":
            rows = self._convolve_winograd(inputs)
        else:
            padded = ops.pad(inputs, ((0, 0), (1, 1), (0, 0)))
            windows = ops.concatenate([padded[:, start : start + length] for start in range(3)], 2)
            rows = ops.reshape(windows, (-1, 3 * channel_count)) @ ops.reshape(self.kernel, (-1, self.filters))
        return self.activation(ops.reshape(rows, (-1, length, self.filters)) + self.bias)

    def _convolve_winograd(self, inputs: Any) -> Any:
        _, length, channel_count = inputs.shape
        phases = ops.unstack(ops.reshape(inputs, (-1, length // 4, 4, channel_count)), 4, 2)
        previous = ops.pad(phases[3][:, :-1], ((0, 0), (1, 0), (0, 0)))
        following = ops.pad(phases[0][:, 1:], ((0, 0), (0, 1), (0, 0)))
        tiles = _apply_transform(_INPUT_TRANSFORM, [previous, *phases, following])
        kernels = _apply_transform(_KERNEL_TRANSFORM, ops.unstack(ops.convert_to_tensor(self.kernel), 3))
        products = [
            ops.reshape(tile, (-1, channel_count)) @ kernel for tile, kernel in zip(tiles, kernels, strict=True)
        ]
        return ops.concatenate(_apply_transform(_OUTPUT_TRANSFORM, products), 1)


@register_serializable
class PairMaxPooling1D(keras.layers.MaxPooling1D):
    """`MaxPooling1D(2)`. In training it is an elementwise selection, which XLA fuses with its neighbours."""

    def call(self, inputs: Any, training: bool = False) -> Any:
        _, length, channel_count = inputs.shape
        if not training or length % 2:
            return super().call(inputs)
        even, odd = ops.split(ops.reshape(inputs, (-1, length // 2, 2 * channel_count)), 2, 2)
        return ops.where(even >= odd, even, odd)
