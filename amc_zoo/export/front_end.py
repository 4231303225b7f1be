"""A classifier behind the receiver's front end, as one model that every float format can hold."""

import keras
from keras import ops

from amc_zoo.inference.pooling import PROBABILITY_FLOOR
from amc_zoo.layers import ClassProbabilities, UnitRMS
from amc_zoo.layers.blocks import BlockMean
from amc_zoo.layers.tuning import FRAME_QUANTILES, ExcessPower, FrameResampler, Tuner, compute_window_length
from amc_zoo.models.classifier import class_names, get_frame_length
from amc_zoo.recordings.framing_config import select_samples_per_symbol


def create_frame_extractor(frame_length: int, samples_per_symbol: list[float] | None) -> keras.Model:
    """Create a model from windows (batch, window_length, 2) at any scale to frames (batch · 3, frame_length, 2)."""
    model_rate = select_samples_per_symbol(samples_per_symbol)
    window = keras.Input((compute_window_length(frame_length, model_rate), 2), name="iq")
    normalised = UnitRMS()(window)
    tuning = Tuner(frame_length, model_rate)(ExcessPower()(normalised))
    return keras.Model(window, FrameResampler(frame_length)(normalised, tuning), name="front_end")


def add_front_end(classifier: keras.Model, samples_per_symbol: list[float] | None = None) -> keras.Model:
    """Create a classifier of raw windows, whose signal may have any frequency and 2 to 200 samples per symbol.

    Args:
        samples_per_symbol: what `classifier` expects. The default is 8.

    Returns:
        A model from (batch, window_length, 2) to class probabilities. A window has 4096 samples or more.
    """
    extractor = create_frame_extractor(get_frame_length(classifier), samples_per_symbol)
    window = keras.Input(extractor.input_shape[1:], name="iq")
    logits = BlockMean(len(FRAME_QUANTILES))(ops.log(classifier(extractor(window)) + PROBABILITY_FLOOR))
    probabilities = ClassProbabilities(class_names(classifier), name="probabilities")(logits)
    return keras.Model(window, probabilities, name=f"{classifier.name}_receiver")
