"""WMMDA-MC: MMDA-MC for targets that lack some of the source's classes."""

from typing import Any

import keras
from keras import ops

from amc_zoo.adaptation.losses import compute_entropies
from amc_zoo.adaptation.methods.mmda import MMDA
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor

# As a fraction of the run. Predictions oscillate in adversarial training, and one batch's would be self-reinforcing.
_TIME_CONSTANT = 0.1


@register_serializable
class WMMDA(MMDA):
    """MMDA-MC with class and entropy weights, for a target that lacks some classes.

    loss = mean_source η_y L_y + λ Σ_views (mean_source w η_y L_d + mean_target w L_d) (eq. 22 to 25).
    η is the target's running mean prediction scaled to a mean of 1, and w = 1 + exp(−entropy) of a frame's prediction.

        WMMDA(classifier).fit(source, target=target)

    Args:
        adversarial_weight: the paper's is 1. In a short run that can align the target with absent classes before η
            has excluded them, and then η no longer changes.
    """

    paper_budget = {"batch_size": 400, "epochs": 100, "steps_per_epoch": 400}
    paper_options = {"adversarial_weight": 1.0}

    def __init__(self, classifier: keras.Model, adversarial_weight: float = 0.3, **kwargs: Any) -> None:
        super().__init__(classifier, adversarial_weight=adversarial_weight, **kwargs)
        uniform = keras.initializers.Constant(1 / len(self.classes))
        self.mean_prediction = self.add_weight(
            (len(self.classes),), uniform, "float32", trainable=False, autocast=False, name="mean_prediction"
        )

    @property
    def class_weights(self) -> Tensor:
        """η of equation 22."""
        return self.mean_prediction / ops.mean(self.mean_prediction)

    def compute_frame_weights(self, labels: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        logits, source_count = ops.stop_gradient(logits), ops.shape(labels)[0]
        class_weights = ops.take(self.class_weights, labels)
        change = ops.mean(ops.softmax(logits[source_count:]), 0) - self.mean_prediction
        self.mean_prediction.assign_add(change / ops.maximum(_TIME_CONSTANT * self.total_steps, 1))
        # These factors turn a mean over all frames into the sum of the two domains' means.
        target_weights = ops.ones_like(logits[source_count:, 0])
        sides = [class_weights / ops.cast(source_count, "float32"), target_weights / ops.sum(target_weights)]
        scale = ops.cast(ops.shape(logits)[0], "float32")
        return class_weights, (1 + ops.exp(-compute_entropies(logits))) * ops.concatenate(sides) * scale
