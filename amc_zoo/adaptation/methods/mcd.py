"""Maximum classifier discrepancy."""

from functools import partial
from typing import Any

import keras
from keras import layers, ops

from amc_zoo.adaptation.fitting.backend import compute_gradients
from amc_zoo.adaptation.losses import compute_balance_loss, compute_discrepancy, compute_label_losses
from amc_zoo.adaptation.methods.adversarial import run_forward
from amc_zoo.adaptation.methods.regularised import Regularised
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor, get_feature_sizes

_BALANCE_WEIGHT = 0.01


@register_serializable
class MCD(Regularised):
    """Two heads learn to disagree on the target, and the layers before them learn to make them agree.

        MCD(classifier).fit(source, target=target)

    From "Maximum Classifier Discrepancy for Unsupervised Domain Adaptation" (2018). With L the heads' cross-entropies
    and balance losses, and D their discrepancy times `loss_weight`, each step minimises L over all weights, L − D over
    the heads, and then D over the backbone. The first head is the classifier's own, after its marked features.

    Args:
        backbone_steps: updates in that last phase.
    """

    def __init__(self, classifier: keras.Model, backbone_steps: int = 4, **kwargs: Any) -> None:
        super().__init__(classifier, **kwargs)
        self.backbone_steps = backbone_steps
        size = sum(get_feature_sizes(classifier))
        self.head = keras.Sequential([keras.Input((size,)), layers.Dense(len(self.classes), dtype="float32")])
        self._backbone_ids = {id(w) for w in keras.Model(self.inner.input, self.inner.outputs[1:]).trainable_weights}

    def compute_losses(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Return L, D, and the first head's logits of the source."""
        forward = run_forward(self.inner, batch)
        first = forward.split_domains(forward.logits)[1]
        second_source, second = forward.split_domains(self.head(forward.features))
        loss = ops.mean(forward.label_losses + compute_label_losses(batch, second_source))
        loss += _BALANCE_WEIGHT * (compute_balance_loss(first) + compute_balance_loss(second))
        return loss, self.loss_weight * compute_discrepancy(first, second), forward.source_logits

    def objective(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        loss, discrepancy, logits = self.compute_losses(batch)
        self.adaptation_loss.update_state(discrepancy)
        return loss, logits

    def train_step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        logs = super().train_step(batch)
        for is_backbone in [False] + [True] * self.backbone_steps:
            weights = [w for w in self.trainable_weights if (id(w) in self._backbone_ids) == is_backbone]
            _, gradients = compute_gradients(partial(self._compute_phase_loss, batch, is_backbone), self, weights)
            self.optimizer.apply(gradients, weights)
        return logs

    def _compute_phase_loss(self, batch: dict[str, Tensor], is_backbone: bool) -> Tensor:
        loss, discrepancy, _ = self.compute_losses(batch)
        return discrepancy if is_backbone else loss - discrepancy

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "backbone_steps": self.backbone_steps}
