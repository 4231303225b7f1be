"""MCLDNN (Xu 2020)."""

from keras import layers

from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count


def mcldnn(iq: Tensor, width: float = 1.0) -> Tensor:
    """Convolutions on IQ together and on I and Q separately, then two LSTMs."""
    length, channels, units = iq.shape[1], scale_channel_count(50, width), scale_channel_count(128, width)
    joint = layers.Conv2D(channels, (8, 2), padding="same", activation="relu")(layers.Reshape((length, 2, 1))(iq))
    components = [
        layers.Conv1D(channels, 8, padding="causal", activation="relu")(iq[..., index : index + 1]) for index in (0, 1)
    ]
    # 1-D forms of the published 2-D convolutions, which are slow on a tensor of width 2.
    shared = layers.Conv1D(channels, 8, padding="same", activation="relu")
    hidden = layers.Concatenate()([layers.Reshape((length, -1))(joint), *map(shared, components)])
    hidden = layers.LSTM(units, return_sequences=True)(layers.Conv1D(2 * channels, 5, activation="relu")(hidden))
    hidden = mark_features(layers.LSTM(units)(hidden))
    for _ in range(2):
        hidden = layers.Dropout(0.5)(layers.Dense(units, "selu")(hidden))
    return hidden
