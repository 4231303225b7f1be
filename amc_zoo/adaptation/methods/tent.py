"""Test-time entropy minimisation."""

from typing import TYPE_CHECKING, Any

import keras
from keras import ops

from amc_zoo.adaptation.fitting.schedules import OptimizerConfig
from amc_zoo.adaptation.losses import compute_entropies
from amc_zoo.adaptation.methods.source_free import SourceFree
from amc_zoo.errors import InputError
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor

if TYPE_CHECKING:
    import keras_tuner


@register_serializable
class TENT(SourceFree):
    """Minimises the mean entropy of the target's predictions over the batch normalisations' scales and offsets.

        TENT(trained_classifier).fit(target=target)

    From "Tent: Fully Test-Time Adaptation by Entropy Minimization" (2021), with Adam at a constant rate. At the end
    the target's statistics are stored, so that the classifier needs no batches.
    """

    optimizer_config = OptimizerConfig(keras.optimizers.Adam, ops.ones_like)

    def __init__(self, classifier: keras.Model, **kwargs: Any) -> None:
        super().__init__(classifier, **kwargs)
        if not self.trainable_weights:
            raise InputError(
                f"{type(self).__name__} needs a network with batch normalisation; {classifier.name} has none"
            )

    @property
    def trainable_weights(self) -> list[keras.Variable]:
        return [weight for layer in self.normalisation_layers for weight in layer.trainable_weights]

    def objective(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        logits = self.inner(batch["iq"], training=True)[0]
        return ops.mean(compute_entropies(logits)), logits

    def prepare_validation(self) -> None:
        self.store_target_statistics()

    def finalise(self) -> None:
        self.store_target_statistics()

    @classmethod
    def define_search_space(cls, hp: keras_tuner.HyperParameters) -> dict[str, Any]:
        return {"learning_rate": hp.Float("learning_rate", 1e-4, 1e-2, sampling="log", default=1e-3)}
