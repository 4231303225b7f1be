"""What the domain-adversarial methods share: domain heads, and the schedule of their weight."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import keras
from keras import layers, ops

from amc_zoo.adaptation.base import Method
from amc_zoo.adaptation.losses import compute_label_losses
from amc_zoo.models.classifier import Tensor

if TYPE_CHECKING:
    import keras_tuner


def compute_adversarial_weight(progress: Tensor) -> Tensor:
    """Compute λ = 2 / (1 + exp(−10·progress)) − 1."""
    return 2 / (1 + ops.exp(-10 * progress)) - 1


def concatenate_features(views: Sequence[Tensor]) -> Tensor:
    """Flatten the features of each view and concatenate them: float32 (frame_count, feature_count)."""
    return ops.concatenate([ops.cast(layers.Flatten(dtype=view.dtype)(view), "float32") for view in views], 1)


def create_domain_head(feature_count: int, units: Sequence[int], dropout: float = 0.0) -> keras.Model:
    """Create a perceptron that maps features to the logits of (source, target)."""
    head = keras.Sequential([keras.Input((feature_count,))])
    for size in units:
        head.add(layers.Dense(size, "relu"))
        head.add(layers.Dropout(dropout))
    head.add(layers.Dense(2, dtype="float32"))
    return head


class Forward(NamedTuple):
    """A forward pass over a batch of source frames followed by as many target frames.

    Attributes:
        logits, views, is_target: of all frames. Each view's features are flattened.
        label_losses: of the source frames, with their sample weights.
    """

    logits: Tensor
    views: list[Tensor]
    is_target: Tensor
    label_losses: Tensor

    @property
    def source_logits(self) -> Tensor:
        return self.split_domains(self.logits)[0]

    @property
    def features(self) -> Tensor:
        return ops.concatenate(self.views, 1)

    def split_domains(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Split values of all frames into those of the source and those of the target."""
        source_count = ops.shape(self.label_losses)[0]
        return values[:source_count], values[source_count:]


def run_forward(inner: keras.Model, batch: dict[str, Tensor]) -> Forward:
    """Run `inner` in training mode on both domains at once, so that they share batch statistics."""
    logits, *views = inner(batch["iq"], training=True)
    source_count = ops.shape(batch["label"])[0]
    is_target = ops.arange(ops.shape(logits)[0]) >= source_count
    label_losses = compute_label_losses(batch, logits[:source_count])
    return Forward(logits, [concatenate_features([view]) for view in views], is_target, label_losses)


class Adversarial(Method):
    """A method that trains the features against domain classifiers.

    Args:
        adversarial_weight: multiplies λ.
    """

    def __init__(self, classifier: keras.Model, adversarial_weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(classifier, **kwargs)
        self.adversarial_weight = adversarial_weight
        self.domain_loss = keras.metrics.Mean(name="domain_loss")

    @property
    def weight(self) -> Tensor:
        """The current value of `adversarial_weight` times λ."""
        return self.adversarial_weight * compute_adversarial_weight(self.progress)

    @classmethod
    def define_search_space(cls, hp: keras_tuner.HyperParameters) -> dict[str, Any]:
        weight = hp.Float("adversarial_weight", 0.03, 3, sampling="log", default=1)
        return super().define_search_space(hp) | {"adversarial_weight": weight}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "adversarial_weight": self.adversarial_weight}
