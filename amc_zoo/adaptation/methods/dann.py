"""Plain domain-adversarial training."""

from typing import Any

import keras
from keras import ops

from amc_zoo.adaptation.losses import compute_domain_losses
from amc_zoo.adaptation.methods.adversarial import Adversarial, create_domain_head, run_forward
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor, get_feature_sizes


@register_serializable
class DANN(Adversarial):
    """One domain head on all features: loss = mean_source L_y + mean_source L_d + mean_target L_d.

    λ scales only the reversed gradient.

        DANN(classifier).fit(source, target=target)

    As in "Automatic Modulation Recognition Across SNR Variability Via Domain Adversary".

    Args:
        head_units: the domain head's hidden layer; by default that paper's: 100 for its CLDNN, else 128.
    """

    def __init__(self, classifier: keras.Model, head_units: int | None = None, **kwargs: Any) -> None:
        super().__init__(classifier, **kwargs)
        self.head_units = head_units or (100 if classifier.name == "snr_cldnn" else 128)
        self.head = create_domain_head(sum(get_feature_sizes(classifier)), [self.head_units])

    def objective(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        forward = run_forward(self.inner, batch)
        losses = compute_domain_losses(self.head, forward.features, forward.is_target, self.weight)
        domain_loss = sum(map(ops.mean, forward.split_domains(losses)))
        self.domain_loss.update_state(domain_loss)
        return ops.mean(forward.label_losses) + domain_loss, forward.source_logits

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "head_units": self.head_units}
