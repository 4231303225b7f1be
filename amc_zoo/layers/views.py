"""Normalisation, and fixed views. Each maps (batch, length, 2) to (batch, length, 2) unless it states otherwise."""

from typing import Any

import keras
import numpy as np
from keras import ops

from amc_zoo.layers.registration import register_serializable


@register_serializable
class UnitRMS(keras.layers.Layer):
    """Scales each frame to a mean |x|² of one. This is the IQ view."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def call(self, iq: Any) -> Any:
        # Dividing by the peak first keeps the squares of any scale inside float32.
        iq = iq / ops.maximum(ops.max(ops.abs(iq), (1, 2), keepdims=True), 1e-37)
        return iq * ops.rsqrt(2 * ops.mean(iq * iq, (1, 2), keepdims=True) + 1e-12)


@register_serializable
class Spectra(keras.layers.Layer):
    """|DFT(x)| and |DFT(x²)|, over √length. The DFT is a matrix product, which every TFLite runtime has."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.dft = np.fft.fft(np.eye(shape[1]), norm="ortho").astype(np.complex64)

    def call(self, iq: Any) -> Any:
        i, q = iq[..., 0], iq[..., 1]
        return ops.stack([self._compute_dft_magnitude(i, q), self._compute_dft_magnitude(i * i - q * q, 2 * i * q)], -1)

    def _compute_dft_magnitude(self, i: Any, q: Any) -> Any:
        cos, sin = (ops.convert_to_tensor(part, self.compute_dtype) for part in (self.dft.real, self.dft.imag))
        return self.compute_magnitude(i @ cos - q @ sin, i @ sin + q @ cos)

    def compute_magnitude(self, real: Any, imaginary: Any) -> Any:
        return ops.sqrt(real * real + imaginary * imaginary)


@register_serializable
class AmplitudePhase(keras.layers.Layer):
    """|x| and atan2(Q, I)."""

    def call(self, iq: Any) -> Any:
        i, q = iq[..., 0], iq[..., 1]
        return ops.stack([ops.sqrt(i * i + q * q), ops.arctan2(q, i)], -1)


@register_serializable
class RealSTFT(keras.layers.Layer):
    """IQFormer's view: the real part of the first 32 of 128 STFT bins of I, at a hop of 1: (batch, length, 32)."""

    def call(self, iq: Any) -> Any:
        window = np.blackman(32)[:-1]
        kernel = (window / window.sum())[:, None] * np.cos(2 * np.pi * np.outer(np.arange(31), np.arange(32)) / 128)
        return ops.conv(iq[..., :1], ops.convert_to_tensor(kernel[:, None], self.compute_dtype), 1, "same")


@register_serializable
class FourierMatrix(keras.layers.Layer):
    """Multiplies the last axis by the real part (cos) or the imaginary part (−sin) of the DFT matrix."""

    def __init__(self, is_imaginary: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.is_imaginary = is_imaginary

    def call(self, inputs: Any) -> Any:
        dft = np.fft.fft(np.eye(inputs.shape[-1]))
        return inputs @ ops.convert_to_tensor(dft.imag if self.is_imaginary else dft.real, self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "is_imaginary": self.is_imaginary}
