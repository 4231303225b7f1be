"""The general preset's network. It is made for long frames at 8 samples per symbol, so it is not in the registry."""

from keras import layers

from amc_zoo.layers import HalvingConv1D, ProductViews, SymbolViews
from amc_zoo.models.classifier import Tensor, apply_batch_norm_relu, mark_features


def general(iq: Tensor) -> Tensor:
    """Convolutions over product views for the waveform, beside dense layers over the recovered constellation."""
    hidden, pooled = ProductViews(6, 15, 4)(iq), []
    for channels in (48, 64, 64, 96):
        hidden = apply_batch_norm_relu(HalvingConv1D(channels)(hidden))
        pooled.append(layers.GlobalAveragePooling1D()(hidden))
    symbols = layers.BatchNormalization(momentum=0.9)(SymbolViews(with_rotation=True)(iq))
    for units in (128, 64):
        symbols = apply_batch_norm_relu(layers.Dense(units, use_bias=False)(symbols))
    hidden = layers.Concatenate()([pooled[1], pooled[3], layers.Flatten()(symbols)])
    for units in (192, 128):
        hidden = apply_batch_norm_relu(layers.Dense(units, use_bias=False)(hidden))
    return mark_features(hidden)
