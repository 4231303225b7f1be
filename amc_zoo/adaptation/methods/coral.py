"""Deep CORAL."""

from amc_zoo.adaptation.losses import compute_coral_loss
from amc_zoo.adaptation.methods.adversarial import Forward
from amc_zoo.adaptation.methods.regularised import Regularised
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor


@register_serializable
class CORAL(Regularised):
    """Matches the features' covariances: the term is ‖C_source − C_target‖² / (4 · feature_count²).

        CORAL(classifier).fit(source, target=target)

    From "Deep CORAL: Correlation Alignment for Deep Domain Adaptation" (2016).
    """

    def compute_term(self, forward: Forward) -> Tensor:
        return compute_coral_loss(*forward.split_domains(forward.features))
