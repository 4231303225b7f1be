"""The most accurate network, for frames whose symbol rate is known."""

from keras import layers

from amc_zoo.layers import ConstellationViews, ProductSpectra, ProductViews
from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count
from amc_zoo.models.compact import apply_dense_layers, pool_convolutions


def symbol_net(iq: Tensor, width: float = 1.0, samples_per_symbol: float = 8.0) -> Tensor:
    """`compact`'s convolutions, beside the spectra of its products and a blind receiver's constellation."""
    views = ProductViews(scale_channel_count(6, width))(iq)
    branches = [pool_convolutions(views, width)]
    for features, sizes in ((ProductSpectra()(views), [96]), (ConstellationViews(samples_per_symbol)(iq), [96, 64])):
        branches.append(apply_dense_layers(layers.BatchNormalization(momentum=0.9)(features), sizes, width))
    return mark_features(apply_dense_layers(layers.Concatenate()(branches), [160, 128], width))
