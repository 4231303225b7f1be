"""Partial adversarial domain adaptation."""

from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from keras import ops
from scipy.special import softmax

from amc_zoo.adaptation.base import DESCRIBED_FRAME_COUNT
from amc_zoo.adaptation.losses import compute_domain_losses
from amc_zoo.adaptation.methods.adversarial import compute_adversarial_weight, create_domain_head, run_forward
from amc_zoo.adaptation.methods.regularised import Regularised
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor, get_feature_sizes

if TYPE_CHECKING:
    import keras_tuner


@register_serializable
class PADA(Regularised):
    """DANN whose source frames are weighted by how often their class is predicted on the whole target.

        PADA(classifier).fit(source, target=target)

    From "Partial Adversarial Domain Adaptation" (2018). With class weights c, the label loss is Σ c L_y / Σ c, and the
    term is the mean domain loss, each source frame's times c / max c. The weights are replaced ten times in a run.

    Args:
        temperature: divides the logits from which the weights are computed.
    """

    refreshes = 10

    def __init__(self, classifier: keras.Model, temperature: float = 1.0, **kwargs: Any) -> None:
        super().__init__(classifier, **kwargs)
        self.temperature = temperature
        self.head = create_domain_head(sum(get_feature_sizes(classifier)), [128, 128])
        self.class_weights = self.add_weight(
            (len(self.classes),), "ones", "float32", trainable=False, autocast=False, name="class_weights"
        )
        self.refreshed_at = self.add_weight(
            (), "zeros", "float32", trainable=False, autocast=False, name="refreshed_at"
        )

    def refresh(self, progress: float) -> None:
        assert self.fit_context and self.fit_context.target
        if not progress:
            self.class_weights.assign(np.ones(len(self.classes)))
        elif not np.isclose(progress, self.refreshed_at.numpy()):  # a resumed run has this stage's weights
            logits = self.predictor.logits(self.fit_context.target.frames.sample(DESCRIBED_FRAME_COUNT).iq)
            self.class_weights.assign(softmax(logits / self.temperature, 1).mean(0) * len(self.classes))
        self.refreshed_at.assign(progress)

    def objective(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        forward, weights = run_forward(self.inner, batch), ops.take(self.class_weights, batch["label"]) + 1e-12
        reversal = compute_adversarial_weight(self.progress)
        source, target = forward.split_domains(
            compute_domain_losses(self.head, forward.features, forward.is_target, reversal)
        )
        term = ops.mean(ops.concatenate([source * weights / ops.max(weights), target]))
        self.adaptation_loss.update_state(term)
        return ops.sum(weights * forward.label_losses) / ops.sum(
            weights
        ) + self.loss_weight * term, forward.source_logits

    @classmethod
    def define_search_space(cls, hp: keras_tuner.HyperParameters) -> dict[str, Any]:
        return super().define_search_space(hp) | {
            "temperature": hp.Float("temperature", 0.1, 1, sampling="log", default=1)
        }

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "temperature": self.temperature}
