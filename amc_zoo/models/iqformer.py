"""IQFormer (Shao 2024)."""

import keras
from keras import layers

from amc_zoo.layers import AdditiveAttention, ChannelScale, RealSTFT
from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count


def _normalise(tensor: Tensor) -> Tensor:
    return layers.BatchNormalization(momentum=0.9, epsilon=1e-5)(tensor)


def _project(tensor: Tensor, channels: int, activation: str | None = None) -> Tensor:
    """A convolution of length 1."""
    return layers.Dense(channels, activation, kernel_initializer=keras.initializers.RandomNormal(0, 0.02))(tensor)


def _filter_channels(tensor: Tensor, length: int, multiplier: int = 1) -> Tensor:
    initializer = keras.initializers.RandomNormal(0, 0.02)
    return layers.DepthwiseConv1D(length, 1, "same", multiplier, depthwise_initializer=initializer)(tensor)


def _apply_perceptron(tensor: Tensor, expansion: int) -> Tensor:
    channels = tensor.shape[-1]
    return _project(_project(_normalise(tensor), expansion * channels, "gelu"), channels)


def _apply_convolution_block(tensor: Tensor, expansion: int = 4) -> Tensor:
    return tensor + ChannelScale()(_apply_perceptron(_filter_channels(tensor, 3), expansion))


def _apply_attention_block(tensor: Tensor) -> Tensor:
    tensor, channels = _apply_convolution_block(tensor, 1), tensor.shape[-1]
    context, queries = AdditiveAttention()(layers.Dense(channels)(tensor), layers.Dense(channels)(tensor))
    tensor = tensor + layers.Dense(channels)(layers.Dense(channels)(context) + queries)
    return tensor + _apply_perceptron(tensor, 4)


def iqformer(iq: Tensor, width: float = 1.0) -> Tensor:
    """IQ and STFT branches, two bidirectional LSTMs, and blocks of convolution and additive attention."""
    channels, length = scale_channel_count(32, width), iq.shape[1]
    waveform = _normalise(_filter_channels(_normalise(iq), 5, 4))
    spectrum = layers.Reshape((length, 32))(_normalise(layers.Reshape((length * 32, 1))(RealSTFT()(iq))))
    hidden = layers.Concatenate()([waveform, layers.ReLU()(_normalise(layers.Dense(8)(spectrum)))])
    hidden = _project(layers.Activation("gelu")(_normalise(_project(hidden, channels))), channels)
    for _ in range(2):
        hidden = layers.Bidirectional(layers.LSTM(channels, return_sequences=True))(layers.Dropout(0.2)(hidden))
    for block in "CACCACA":
        hidden = _apply_convolution_block(hidden) if block == "C" else _apply_attention_block(hidden)
    return mark_features(layers.GlobalAveragePooling1D()(_normalise(hidden)))
