"""The SNR paper's CNN."""

from keras import layers

from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count


def snr_cnn(iq: Tensor, width: float = 1.0) -> Tensor:
    """Two convolutions with pooling, and a dense layer."""
    hidden = iq
    for channels in (16, 32):
        hidden = layers.MaxPooling1D()(
            layers.Conv1D(scale_channel_count(channels, width), 5, padding="same", activation="relu")(hidden)
        )
    return layers.Dense(scale_channel_count(128, width), "relu")(mark_features(layers.Flatten()(hidden)))
