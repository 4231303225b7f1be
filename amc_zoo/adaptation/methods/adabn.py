"""Adaptive batch normalisation."""

from typing import TYPE_CHECKING, Any

from keras import ops

from amc_zoo.adaptation.fitting.distribution import shape_logs
from amc_zoo.adaptation.losses import compute_entropies
from amc_zoo.adaptation.methods.tent import TENT
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor

if TYPE_CHECKING:
    import keras_tuner


@register_serializable
class AdaBN(TENT):
    """Replaces the batch normalisations' statistics with the target's. Its steps only report the entropy.

        AdaBN(trained_classifier).fit(target=target)

    From "Revisiting Batch Normalization For Practical Domain Adaptation" (2016).
    """

    unused_options = ("learning_rate",)

    def train_step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        self.step.assign_add(1)
        probabilities = self.classifier(batch["iq"])
        loss = ops.mean(compute_entropies(ops.log(probabilities + 1e-12)))
        next(metric for metric in self.metrics if metric.name == "loss").update_state(loss)
        return shape_logs(self.compute_metrics(None, batch["label"], probabilities))

    @classmethod
    def define_search_space(cls, hp: keras_tuner.HyperParameters) -> dict[str, Any]:
        return {"source_steps": hp.Int("source_steps", 200, 3200, sampling="log", default=800)}
