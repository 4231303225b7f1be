"""AMC-Net (Zhang 2023)."""

import keras
from keras import layers, ops

from amc_zoo.layers import FourierMatrix
from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count

_HEAD_COUNT = 2


def _correct_spectrum(iq: Tensor) -> Tensor:
    """Weight the real and imaginary parts of the spectra of I and Q by learned gates, and add the result."""
    components, length = layers.Permute((2, 1))(iq), iq.shape[1]
    corrected = components
    for is_imaginary in (False, True):
        part = FourierMatrix(is_imaginary)(components)
        gate = layers.Dense(length, "tanh")(layers.Dense(max(length // 4, 1), "relu")(part))
        corrected = corrected + FourierMatrix(is_imaginary)(part * gate) / length
    return layers.Permute((2, 1))(layers.UnitNormalization()(corrected))


def _convolve(tensor: Tensor, channels: int, length: int) -> Tensor:
    hidden = layers.Conv1D(channels, length, padding="same", activation="relu")(tensor)
    return layers.BatchNormalization(momentum=0.9, epsilon=1e-5)(hidden)


def amc_net(iq: Tensor, width: float = 1.0) -> Tensor:
    """A learned spectral correction, convolutions at several scales, and attention between the channels."""
    hidden, head_size = _correct_spectrum(iq), iq.shape[1] // _HEAD_COUNT
    hidden = layers.Concatenate()([_convolve(hidden, scale_channel_count(12, width), size) for size in (3, 5, 7)])
    for channels in (64, 128, 256):
        hidden = _convolve(hidden, scale_channel_count(channels, width), 3)
    tokens = layers.Permute((2, 1))(hidden)
    queries, keys, values = (
        layers.Permute((2, 1, 3))(
            layers.Reshape((-1, _HEAD_COUNT, head_size))(layers.Dense(_HEAD_COUNT * head_size)(tokens))
        )
        for _ in range(3)
    )
    weights = layers.Softmax()(ops.matmul(queries, layers.Permute((1, 3, 2))(keys)) * head_size**-0.5)
    attended = ops.matmul(layers.Dropout(0.5)(weights), ops.mean(values, -1, keepdims=True))
    hidden = mark_features(layers.Flatten()(attended))
    hidden = layers.Dropout(0.5)(layers.Dense(hidden.shape[-1])(hidden))
    slope = keras.initializers.Constant(0.25)
    return layers.Flatten()(layers.PReLU(slope, shared_axes=[1])(layers.Reshape((-1, 1))(hidden)))
