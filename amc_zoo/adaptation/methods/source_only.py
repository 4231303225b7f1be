"""Training on the labelled source alone."""

from keras import ops

from amc_zoo.adaptation.base import Method
from amc_zoo.adaptation.losses import compute_label_losses
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor


@register_serializable
class SourceOnly(Method):
    """The papers' baseline: the mean cross-entropy on the source, with their optimizer. It uses no target.

    SourceOnly(classifier).fit(source)
    """

    uses_target = False

    def objective(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        logits = self.inner(batch["iq"], training=True)[0]
        return ops.mean(compute_label_losses(batch, logits)), logits
