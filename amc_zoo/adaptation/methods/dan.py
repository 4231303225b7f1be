"""Deep adaptation networks."""

from amc_zoo.adaptation.losses import compute_gaussian_kernels, compute_squared_mmd
from amc_zoo.adaptation.methods.adversarial import Forward
from amc_zoo.adaptation.methods.regularised import Regularised
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor


@register_serializable
class DAN(Regularised):
    """Matches the features' distributions: the term is their squared MMD under five Gaussian kernels.

        DAN(classifier).fit(source, target=target)

    From "Learning Transferable Features with Deep Adaptation Networks" (2015), with the quadratic estimator.
    """

    def compute_term(self, forward: Forward) -> Tensor:
        return compute_squared_mmd(compute_gaussian_kernels(forward.features), forward.is_target)
