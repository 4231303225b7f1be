"""Source hypothesis transfer."""

import functools
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.special import softmax

from amc_zoo.adaptation.base import DESCRIBED_FRAME_COUNT
from amc_zoo.adaptation.fitting.schedules import OptimizerConfig
from amc_zoo.adaptation.losses import compute_entropies, compute_label_losses, compute_mutual_information
from amc_zoo.adaptation.methods.adversarial import concatenate_features
from amc_zoo.adaptation.methods.source_free import SourceFree
from amc_zoo.dsp.arrays import Array
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor, get_feature_sizes, list_leaf_layers

_PSEUDO_LABEL_WEIGHT, _MIN_PARTIAL_COUNT = 0.3, 10


def find_centroids(features: Array, probabilities: Array, min_count: int = 0) -> Array:
    """Find each class's unit centroid among unit features: first from soft predictions, then from the nearest ones.

    A class with at most `min_count` predictions gets zeros.
    """
    is_used = np.bincount(probabilities.argmax(1), minlength=probabilities.shape[1]) > min_count
    weights = probabilities
    for _ in range(2):
        centroids = (weights.T @ features) * (is_used | ~is_used.any())[:, None]
        centroids /= np.linalg.norm(centroids, axis=1, keepdims=True) + 1e-12
        weights = np.eye(len(centroids))[(features @ centroids.T - 2 * ~centroids.any(1)).argmax(1)]
    return centroids


@register_serializable
class SHOT(SourceFree):
    """Freezes the last dense layer: loss = mean entropy − entropy of the mean + 0.3 · L_y on pseudo-labels.

        SHOT(trained_classifier).fit(target=target)

    From "Do We Really Need to Access the Source Data? Source Hypothesis Transfer for Unsupervised Domain Adaptation"
    (2020). A frame's pseudo-label is the class of the nearest centroid. The centroids are recomputed 15 times in a run.

    Args:
        partial: for a target that lacks classes; omits the entropy of the mean, and the centroids of rare classes.
    """

    refreshes = 15
    optimizer_config = OptimizerConfig(
        functools.partial(keras.optimizers.SGD, momentum=0.9, nesterov=True, weight_decay=1e-3),
        lambda progress: (1 + 10 * progress) ** -0.75,
    )

    def __init__(
        self, classifier: keras.Model, partial: bool = False, learning_rate: float = 1e-2, **kwargs: Any
    ) -> None:
        super().__init__(classifier, learning_rate=learning_rate, **kwargs)
        self.partial = partial
        shape = len(self.classes), sum(get_feature_sizes(classifier)) + 1
        self.centroids = self.add_weight(shape, "zeros", "float32", trainable=False, autocast=False, name="centroids")

    @property
    def trainable_weights(self) -> list[keras.Variable]:
        last = [layer for layer in list_leaf_layers(self.classifier) if layer.trainable_weights][-1]
        frozen_ids = set(map(id, last.trainable_weights))
        return [weight for weight in self.classifier.trainable_weights if id(weight) not in frozen_ids]

    def refresh(self, progress: float) -> None:
        assert self.fit_context and self.fit_context.target
        iq = self.fit_context.target.frames.sample(DESCRIBED_FRAME_COUNT).iq
        logits, features = self.predictor.compute_logits_and_features(iq, slice(None))
        features = np.pad(features, ((0, 0), (0, 1)), constant_values=1)
        features /= np.linalg.norm(features, axis=1, keepdims=True)
        self.centroids.assign(find_centroids(features, softmax(logits, 1), _MIN_PARTIAL_COUNT * self.partial))

    def objective(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        logits, *views = self.inner(batch["iq"], training=True)
        features = ops.normalize(ops.pad(concatenate_features(views), ((0, 0), (0, 1)), constant_values=1))
        is_unused = ops.cast(ops.all(self.centroids == 0, 1), "float32")
        labels = ops.argmax(features @ ops.transpose(self.centroids) - 2 * is_unused, 1)
        loss = ops.mean(compute_entropies(logits)) if self.partial else -compute_mutual_information(logits)
        return loss + _PSEUDO_LABEL_WEIGHT * ops.mean(compute_label_losses({"label": labels}, logits)), logits

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "partial": self.partial}
