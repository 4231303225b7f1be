"""VT-CNN2 (O'Shea 2016)."""

from keras import layers

from amc_zoo.layers import ShortConv1D
from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count


def vt_cnn2(iq: Tensor, width: float = 1.0) -> Tensor:
    """Two wide convolutions, the second across I and Q, and a dense layer."""
    # The published 2-D convolutions pad by 2 on each side. These 1-D forms are equivalent, and faster.
    first, padded = ShortConv1D(scale_channel_count(256, width)), layers.ZeroPadding1D(1)(iq)
    hidden = layers.Concatenate()([first(padded[..., index : index + 1]) for index in (0, 1)])
    hidden = layers.ZeroPadding1D(1)(layers.Dropout(0.5)(layers.ReLU()(hidden)))
    hidden = layers.Dropout(0.5)(layers.ReLU()(ShortConv1D(scale_channel_count(80, width))(hidden)))
    return layers.Dropout(0.5)(
        mark_features(layers.Dense(scale_channel_count(256, width), "relu")(layers.Flatten()(hidden)))
    )
