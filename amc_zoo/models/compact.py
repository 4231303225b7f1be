"""The default network."""

from collections.abc import Sequence

from keras import layers

from amc_zoo.layers import HalvingConv1D, ProductViews
from amc_zoo.models.classifier import Tensor, apply_batch_norm_relu, mark_features, scale_channel_count


def pool_convolutions(views: Tensor, width: float) -> Tensor:
    """Apply three strided convolutions, and average over time."""
    for channels in (48, 64, 96):
        views = apply_batch_norm_relu(HalvingConv1D(scale_channel_count(channels, width))(views))
    return layers.GlobalAveragePooling1D()(views)


def apply_dense_layers(hidden: Tensor, sizes: Sequence[int], width: float) -> Tensor:
    """Apply dense layers, each with batch normalisation and a ReLU."""
    for size in sizes:
        hidden = apply_batch_norm_relu(layers.Dense(scale_channel_count(size, width), use_bias=False)(hidden))
    return hidden


def compact(iq: Tensor, width: float = 1.0) -> Tensor:
    """Products of learned filters, three strided convolutions and mean pooling. Runs in int8."""
    pooled = pool_convolutions(ProductViews(scale_channel_count(6, width))(iq), width)
    return mark_features(apply_dense_layers(pooled, [128], width))
