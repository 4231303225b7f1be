"""LSTM2 (Rajendran 2018)."""

import numpy as np
from keras import layers

from amc_zoo.layers import AmplitudePhase
from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count


def lstm2(iq: Tensor, width: float = 1.0) -> Tensor:
    """Two LSTMs on amplitude and phase."""
    # At unit RMS, the amplitudes' L2 norm is the root of the length.
    hidden = layers.Rescaling([iq.shape[1] ** -0.5, 1 / np.pi])(AmplitudePhase()(iq))
    units = scale_channel_count(128, width)
    return mark_features(layers.LSTM(units)(layers.LSTM(units, return_sequences=True)(hidden)))
