"""Joint adaptation networks."""

from keras import ops

from amc_zoo.adaptation.losses import compute_gaussian_kernels, compute_squared_distances, compute_squared_mmd
from amc_zoo.adaptation.methods.adversarial import Forward
from amc_zoo.adaptation.methods.regularised import Regularised
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor

_PREDICTION_KERNEL_WIDTH = 0.92


@register_serializable
class JAN(Regularised):
    """Matches features and predictions jointly: the term is the squared MMD under the product of their kernels.

        JAN(classifier).fit(source, target=target)

    From "Deep Transfer Learning with Joint Adaptation Networks" (2017).
    """

    def compute_term(self, forward: Forward) -> Tensor:
        distances = compute_squared_distances(ops.softmax(forward.logits))
        kernel = compute_gaussian_kernels(forward.features) * ops.exp(-distances / (2 * _PREDICTION_KERNEL_WIDTH**2))
        return compute_squared_mmd(kernel, forward.is_target)
