"""One prediction from the frames of one signal."""

import numpy as np

from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.modulations import CARRIER, UNKNOWN

PROBABILITY_FLOOR = 0.002  # no single frame can rule a class out by more than this factor
SHARPENING_EXPONENT = 0.15  # frames share their channel, so n of them are only worth n to this power
MIN_INFORMATIVE_FRACTION = 0.25


def pool_frame_probabilities(probabilities: Array, classes: tuple[str, ...]) -> Array:
    """Pool (frame_count, class_count) probabilities over one signal. Frames of bare carrier or noise count last."""
    names = np.take(classes, probabilities.argmax(1))
    is_informative = (names != CARRIER) & (names != UNKNOWN)
    is_selective = is_informative.sum() >= MIN_INFORMATIVE_FRACTION * len(names) and (
        UNKNOWN not in names or is_informative.sum() > 1
    )
    selected = probabilities[is_informative] if is_selective else probabilities
    weights = np.exp(np.log(selected + PROBABILITY_FLOOR).mean(0) * len(selected) ** SHARPENING_EXPONENT)
    return weights / weights.sum()
