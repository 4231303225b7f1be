"""What the methods that add one term to the source's cross-entropy share."""

from typing import TYPE_CHECKING, Any

import keras
from keras import ops

from amc_zoo.adaptation.base import Method
from amc_zoo.adaptation.fitting.schedules import ADAMW_OPTIMIZER, select_learning_rate
from amc_zoo.adaptation.methods.adversarial import Forward, run_forward
from amc_zoo.models.classifier import Tensor

if TYPE_CHECKING:
    import keras_tuner


class Regularised(Method):
    """loss = mean_source L_y + `loss_weight` · `compute_term`, with AdamW and one cosine cycle."""

    optimizer_config = ADAMW_OPTIMIZER

    def __init__(
        self, classifier: keras.Model, loss_weight: float = 1.0, learning_rate: float | None = None, **kwargs: Any
    ) -> None:
        super().__init__(classifier, learning_rate or select_learning_rate(classifier), **kwargs)
        self.loss_weight = loss_weight
        self.adaptation_loss = keras.metrics.Mean(name="adaptation_loss")

    def compute_term(self, forward: Forward) -> Tensor:
        """Compute the method's own term."""
        raise NotImplementedError

    def objective(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        forward = run_forward(self.inner, batch)
        term = self.compute_term(forward)
        self.adaptation_loss.update_state(term)
        return ops.mean(forward.label_losses) + self.loss_weight * term, forward.source_logits

    @classmethod
    def define_search_space(cls, hp: keras_tuner.HyperParameters) -> dict[str, Any]:
        weight = hp.Float("loss_weight", 0.03, 30, sampling="log", default=1)
        return super().define_search_space(hp) | {"loss_weight": weight}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "loss_weight": self.loss_weight}
