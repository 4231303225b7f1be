"""MMDA-MC: a domain classifier on each view."""

from typing import Any

import keras
from keras import ops

from amc_zoo.adaptation.losses import compute_domain_losses
from amc_zoo.adaptation.methods.adversarial import Adversarial, create_domain_head, run_forward
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor, get_feature_sizes


@register_serializable
class MMDA(Adversarial):
    """A domain head on each view: loss = mean_source L_y + λ Σ_views mean_all L_d (eq. 21). Extractors ascend L_d.

        MMDA(classifier).fit(source, target=target)

    From "Cross-Domain Automatic Modulation Classification Using Multimodal Information and Transfer Learning".

    Args:
        head_dropout: in the domain heads of its Table 5.
    """

    def __init__(self, classifier: keras.Model, head_dropout: float = 0.5, **kwargs: Any) -> None:
        super().__init__(classifier, **kwargs)
        self.head_dropout = head_dropout
        self.heads = [create_domain_head(size, (128, 128), head_dropout) for size in get_feature_sizes(classifier)]

    def compute_frame_weights(self, labels: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Return the factors on each source frame's label loss and on each frame's domain loss."""
        return 1.0, 1.0

    def objective(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        forward = run_forward(self.inner, batch)
        label_weights, domain_weights = self.compute_frame_weights(batch["label"], forward.logits)
        pairs = zip(self.heads, forward.views, strict=True)
        domain_loss = ops.mean(domain_weights * sum(compute_domain_losses(*pair, forward.is_target) for pair in pairs))
        self.domain_loss.update_state(domain_loss)
        return ops.mean(label_weights * forward.label_losses) + self.weight * domain_loss, forward.source_logits

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "head_dropout": self.head_dropout}
