"""PET-CGDNN (Zhang 2021)."""

from keras import layers

from amc_zoo.layers import TurnBack
from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count


def pet_cgdnn(iq: Tensor, width: float = 1.0) -> Tensor:
    """A learned phase correction, two convolutions and a GRU."""
    hidden = TurnBack()(iq, layers.Dense(1)(layers.Flatten()(iq)))
    hidden = layers.Conv1D(scale_channel_count(75, width), 8, activation="relu")(hidden)
    hidden = layers.Conv1D(scale_channel_count(25, width), 5, activation="relu")(hidden)
    return mark_features(layers.GRU(scale_channel_count(128, width))(hidden))
