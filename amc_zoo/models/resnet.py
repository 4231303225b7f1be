"""ResNet (O'Shea 2018)."""

from keras import layers

from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count


def resnet(iq: Tensor, width: float = 1.0) -> Tensor:
    """Six stacks of two residual units with pooling, and two self-normalising dense layers."""
    channels, hidden = scale_channel_count(32, width), iq
    for _ in range(6):
        hidden = layers.Conv1D(channels, 1)(hidden)
        for _ in range(2):
            inner = layers.Conv1D(channels, 3, padding="same", activation="relu")(hidden)
            hidden = layers.Add()([hidden, layers.Conv1D(channels, 3, padding="same")(inner)])
        hidden = layers.MaxPooling1D(padding="same")(hidden)
    hidden = mark_features(layers.Flatten()(hidden))
    for _ in range(2):
        hidden = layers.Dense(scale_channel_count(128, width), "selu", kernel_initializer="lecun_normal")(hidden)
        hidden = layers.AlphaDropout(0.1)(hidden)
    return hidden
