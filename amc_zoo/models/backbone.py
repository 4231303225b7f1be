"""The network of the preset `base`. It needs far more training than a run has, so it is not in the registry."""

import keras
from keras import layers

from amc_zoo.errors import InputError
from amc_zoo.layers.blind_receiver import TAP_COUNT, ConstellationStatistics, SymbolRecovery
from amc_zoo.layers.blocks import BlockMean, FrameBlocks
from amc_zoo.layers.product_views import ProductViews
from amc_zoo.layers.synchronisation import BLOCK_LENGTH, CLOCK_LENGTH, SYMBOL_RATES, CarrierCentring, SymbolClock
from amc_zoo.layers.token_mixing import ChannelShift
from amc_zoo.layers.views import UnitRMS
from amc_zoo.models.classifier import Tensor, mark_features
from amc_zoo.models.compact import apply_dense_layers, pool_convolutions

CLOCK_LAYER, CONSTELLATION_LAYER, WAVEFORM_LAYER = "symbol_clock", "constellation_statistics", "waveform_summary"
_STEP_COUNT, _CHANNEL_COUNT, _RESIDUAL_BLOCK_COUNT = 16, 96, 3


def backbone(iq: Tensor) -> Tensor:
    """A blind receiver that finds its own carrier and symbol rate, beside `compact`'s convolutions on the raw samples.

    It reads blocks of 128 samples and averages their features, so the same weights serve any longer frame.
    """
    length = iq.shape[1]
    if length < BLOCK_LENGTH:
        raise InputError(f"the preset base needs frames of {BLOCK_LENGTH} samples or more; got {length}")
    blocks = iq if length == BLOCK_LENGTH else UnitRMS(name="block_rms")(FrameBlocks(BLOCK_LENGTH)(iq))
    receiver = _receive_blindly(blocks)
    waveform = layers.Identity(name=WAVEFORM_LAYER)(pool_convolutions(ProductViews(6)(blocks), 1))
    hidden = apply_dense_layers(layers.Concatenate()([receiver, waveform]), [256, 128], 1)
    return mark_features(hidden if length == BLOCK_LENGTH else BlockMean(-(-length // BLOCK_LENGTH))(hidden))


def _receive_blindly(blocks: Tensor) -> Tensor:
    """Encode the centred signal; from that code predict the clock and the equalisers, and read the constellation."""
    centred, centroid = CarrierCentring()(blocks)
    steps = _encode_steps(centred)
    summary = layers.Concatenate()([layers.GlobalAveragePooling1D()(steps), layers.Rescaling(10)(centroid)])
    summary = layers.Dense(128, "relu")(summary)
    clock = layers.Flatten()(layers.Dense(CLOCK_LENGTH // _STEP_COUNT)(steps))
    scores, lines = SymbolClock(name=CLOCK_LAYER)(clock, layers.Dense(len(SYMBOL_RATES))(summary))
    taps = layers.Dense(TAP_COUNT, kernel_initializer="zeros")(summary)
    symbols, weights, clock_summary = SymbolRecovery()(centred, centroid, scores, lines, taps)
    statistics = ConstellationStatistics(name=CONSTELLATION_LAYER)(symbols, weights)
    statistics = layers.Dense(64, "relu")(layers.Dense(128, "relu")(layers.Rescaling(4, -1)(statistics)))
    return layers.Concatenate()([summary, clock_summary, layers.Flatten()(statistics)])


def _encode_steps(centred: Tensor) -> Tensor:
    """Encode each eight samples. The blocks have no normalisation, which is slow on a CPU."""
    views = ProductViews(12, 23)(centred)
    steps = layers.Dense(_CHANNEL_COUNT)(layers.Reshape((_STEP_COUNT, -1))(views))
    for _ in range(_RESIDUAL_BLOCK_COUNT):
        hidden = layers.Dense(_CHANNEL_COUNT, "relu")(ChannelShift()(steps))
        steps = layers.Add()([steps, layers.Dense(_CHANNEL_COUNT, kernel_initializer="zeros")(hidden)])
    return steps


def is_backbone(classifier: keras.Model) -> bool:
    """Return whether a classifier is the preset `base`, or was trained from it."""
    return any(isinstance(layer, SymbolClock) for layer in classifier.layers)


def freeze_receiver(classifier: keras.Model) -> None:
    """Exclude the blind receiver from training. Labels alone cannot maintain its clock, and it is most of the cost."""
    for layer in keras.Model(classifier.input, classifier.get_layer(CONSTELLATION_LAYER).output).layers:
        layer.trainable = False
