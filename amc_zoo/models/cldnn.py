"""CLDNN (West 2017)."""

from keras import layers

from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count


def cldnn(iq: Tensor, width: float = 1.0) -> Tensor:
    """Three convolutions on I and on Q, the first and third concatenated, then an LSTM over time."""
    channels, outputs = scale_channel_count(50, width), []
    first, second, third = (layers.Conv1D(channels, 8, padding="same", activation="relu") for _ in range(3))
    for index in (0, 1):
        hidden = first(iq[..., index : index + 1])
        outputs += [hidden, third(second(hidden))]
    sequence = layers.Concatenate()(outputs)
    return layers.Dense(scale_channel_count(256, width), "relu")(mark_features(layers.LSTM(channels)(sequence)))
