"""Minimum class confusion."""

from typing import TYPE_CHECKING, Any

import keras

from amc_zoo.adaptation.losses import compute_class_confusion
from amc_zoo.adaptation.methods.adversarial import Forward
from amc_zoo.adaptation.methods.regularised import Regularised
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor

if TYPE_CHECKING:
    import keras_tuner


@register_serializable
class MCC(Regularised):
    """Aligns no features: the term is the correlation between different classes' predictions on the target.

        MCC(classifier).fit(source, target=target)

    From "Minimum Class Confusion for Versatile Domain Adaptation" (2020).

    Args:
        temperature: divides the logits in that term.
    """

    def __init__(self, classifier: keras.Model, temperature: float = 2.5, **kwargs: Any) -> None:
        super().__init__(classifier, **kwargs)
        self.temperature = temperature

    def compute_term(self, forward: Forward) -> Tensor:
        return compute_class_confusion(forward.split_domains(forward.logits)[1], self.temperature)

    @classmethod
    def define_search_space(cls, hp: keras_tuner.HyperParameters) -> dict[str, Any]:
        return super().define_search_space(hp) | {"temperature": hp.Float("temperature", 1, 4, default=2.5)}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "temperature": self.temperature}
