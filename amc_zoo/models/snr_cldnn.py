"""The SNR paper's CLDNN."""

from keras import layers

from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count


def snr_cldnn(iq: Tensor, width: float = 1.0) -> Tensor:
    """A convolution and two LSTMs, with the features between the LSTMs."""
    channels = scale_channel_count(64, width)
    hidden = layers.MaxPooling1D()(layers.Conv1D(channels, 8, activation="relu")(iq))
    hidden = mark_features(layers.LSTM(channels, return_sequences=True)(hidden))
    hidden = layers.Dropout(0.5)(layers.LSTM(channels, return_sequences=True)(hidden))
    return layers.Dense(scale_channel_count(128, width), "relu")(layers.Flatten()(hidden))
