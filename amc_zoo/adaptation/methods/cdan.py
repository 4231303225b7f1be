"""Conditional adversarial domain adaptation."""

from typing import Any

import keras
from keras import layers, ops

from amc_zoo.adaptation.losses import compute_domain_losses, compute_entropies
from amc_zoo.adaptation.methods.adversarial import Forward, compute_adversarial_weight
from amc_zoo.adaptation.methods.regularised import Regularised
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor, get_feature_sizes

_MAX_OUTER_SIZE, _PROJECTED_SIZE = 4096, 1024


@register_serializable
class CDAN(Regularised):
    """The term is the loss of a domain head on the outer product of predictions and features, with reversed gradient.

        CDAN(classifier).fit(source, target=target)

    From "Conditional Adversarial Domain Adaptation" (2018). Above 4096 values, fixed random maps replace the product.

    Args:
        head_units: of each of the head's two hidden layers.
        entropy_weights: weights each frame by 1 + exp(−entropy), as CDAN+E does.
    """

    def __init__(
        self, classifier: keras.Model, head_units: int = 1024, entropy_weights: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(classifier, **kwargs)
        self.head_units, self.entropy_weights = head_units, entropy_weights
        sizes = len(self.classes), sum(get_feature_sizes(classifier))
        is_projected = sizes[0] * sizes[1] > _MAX_OUTER_SIZE
        self.projections = [
            self.add_weight(
                (size, _PROJECTED_SIZE),
                keras.initializers.RandomNormal(0, 1),
                "float32",
                trainable=False,
                autocast=False,
            )
            for size in sizes
            if is_projected
        ]
        self.head = keras.Sequential([keras.Input((_PROJECTED_SIZE if is_projected else sizes[0] * sizes[1],))])
        for _ in range(2):
            for layer in (layers.Dense(head_units), layers.BatchNormalization(momentum=0.9), layers.ReLU()):
                self.head.add(layer)
        self.head.add(layers.Dense(2, dtype="float32"))

    def compute_term(self, forward: Forward) -> Tensor:
        logits, features = ops.stop_gradient(forward.logits), forward.features
        probabilities = ops.softmax(logits)
        if self.projections:
            inputs = (probabilities @ self.projections[0]) * (features @ self.projections[1]) / _PROJECTED_SIZE**0.5
        else:
            inputs = ops.reshape(probabilities[:, :, None] * features[:, None], (-1, self.head.input_shape[1]))
        losses = compute_domain_losses(self.head, inputs, forward.is_target, compute_adversarial_weight(self.progress))
        weights = 1 + ops.exp(-compute_entropies(logits)) * float(self.entropy_weights)
        return ops.sum(weights * losses) / ops.sum(weights)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "head_units": self.head_units, "entropy_weights": self.entropy_weights}
