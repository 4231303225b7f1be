"""Complex arithmetic on real tensors whose channels are all the I parts, then all the Q parts."""

from typing import Any

import keras
from keras import ops

from amc_zoo.layers.registration import register_serializable


def apply_complex_filters(iq: Any, real: Any, imaginary: Any, stride: int = 1) -> Any:
    """Correlate (batch, length, 2) with complex kernels (tap_count, 1, filter_count), with "same" padding."""
    kernel = ops.concatenate([ops.concatenate([real, imaginary], 2), ops.concatenate([-imaginary, real], 2)], 1)
    return ops.conv(iq, kernel, stride, "same")


@register_serializable
class ComplexConv1D(keras.layers.Layer):
    """Complex FIR filters with "same" padding: (batch, length, 2) to (batch, length / stride, 2 · filters)."""

    def __init__(self, filters: int, taps: int, stride: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters, self.taps, self.stride = filters, taps, stride

    def build(self, shape: tuple[int, ...]) -> None:
        self.real = self.add_weight(shape=(self.taps, 1, self.filters), name="real")
        self.imaginary = self.add_weight(shape=(self.taps, 1, self.filters), name="imaginary")

    def call(self, iq: Any) -> Any:
        return apply_complex_filters(iq, self.real, self.imaginary, self.stride)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "filters": self.filters, "taps": self.taps, "stride": self.stride}


@register_serializable
class TurnBack(keras.layers.Layer):
    """Multiplies frames (batch, length, 2) by exp(−j·angle), for angles (batch, 1) in radians."""

    def call(self, iq: Any, angle: Any) -> Any:
        i, q, cos, sin = iq[..., 0], iq[..., 1], ops.cos(angle), ops.sin(angle)
        return ops.stack([i * cos + q * sin, q * cos - i * sin], -1)
