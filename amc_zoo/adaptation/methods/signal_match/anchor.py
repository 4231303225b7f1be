"""The anchor: the pretrained classifier with only its output layer refitted, as a second opinion on the target."""

import keras
import numpy as np
from scipy.special import softmax

from amc_zoo.adaptation.methods.signal_match.snapshot import SnapshotLayer
from amc_zoo.dsp.arrays import Array
from amc_zoo.models.prediction import Predictor

# The anchor's mean confidence on the target minus the teacher's, and the anchor's weight at each of those values.
_CONFIDENCE_GAPS, _WEIGHTS = (-0.07, -0.02), (0.0, 0.5)


class Anchor(SnapshotLayer):
    """The anchor knows conditions that the source lacks, and the teacher knows the shift that alignment has found.

    Attributes:
        weight: of the anchor's logits in a mean with another model's.
    """

    def __init__(self, classifier: keras.Model) -> None:
        super().__init__(classifier)
        self.weight = self.add_state()

    def compute_logits(self, predictor: Predictor, iq: Array) -> Array:
        """Compute the anchor's logits."""
        with self.use_snapshot():
            return predictor.logits(iq)

    def select_weight(self, predictor: Predictor, iq: Array) -> None:
        """Give the anchor no weight if it is much less confident on target frames than the current classifier."""
        anchor_confidence, confidence = (
            softmax(logits, 1).max(1).mean() for logits in (self.compute_logits(predictor, iq), predictor.logits(iq))
        )
        self.weight.assign(np.interp(np.nan_to_num(anchor_confidence - confidence), _CONFIDENCE_GAPS, _WEIGHTS))

    def mix_logits(self, predictor: Predictor, iq: Array, logits: Array) -> Array:
        """Return the weighted mean of `logits`, which another model gave for `iq`, and the anchor's."""
        weight = float(self.weight.numpy())
        return logits + weight * (self.compute_logits(predictor, iq) - logits) if weight else logits
