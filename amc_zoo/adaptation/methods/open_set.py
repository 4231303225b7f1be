"""The probability that a frame belongs to none of a classifier's known classes."""

from collections.abc import Mapping, Sequence

import numpy as np
from keras import ops
from scipy.special import softmax

from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.modulations import UNKNOWN, find_class_index
from amc_zoo.models.classifier import Tensor

_DETECTION_WEIGHT = 0.5
_DISABLED_LOGIT = -1e4


class OpenSet:
    """Maps a classifier's outputs to joint classes: its known classes, then the unknown class.

    The unknown class's logit is the classifier's own if it has a class `unknown`, and otherwise a constant 0. In that
    case outliers are trained to have low and equal logits, which gives them a low confidence.

    Args:
        trains_on_outliers: if not, the level of the logits is arbitrary, so only a class `unknown` marks a frame.
    """

    def __init__(self, classes: Sequence[str], trains_on_outliers: bool = True) -> None:
        index = find_class_index(UNKNOWN, classes)
        self.unknown_index = index if index >= 0 else None
        self.known_indices = np.array([other for other in range(len(classes)) if other != index])
        self.joint_count = len(self.known_indices) + 1
        # Row i is class i as a joint class.
        self.to_joint = np.eye(self.joint_count, dtype=np.float32)[
            np.argsort([*self.known_indices, index][: len(classes)])
        ]
        self._logit_offsets = np.zeros(self.joint_count, np.float32)
        if index < 0 and not trains_on_outliers:
            self._logit_offsets[-1] = _DISABLED_LOGIT

    def compute_probabilities(self, logits: Array) -> Array:
        """Convert logits (frame_count, class_count) to probabilities of the joint classes."""
        return softmax(logits.astype(float) @ self.to_joint + self._logit_offsets, 1)

    def read_labels(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Return a weighted distribution over the joint classes for each row. Rows without a label are outliers."""
        if "soft_label" in batch:
            labels = batch["soft_label"]
        else:
            labels = ops.one_hot(batch["row_label" if "row_label" in batch else "label"], len(self.to_joint))
        labels = (labels * batch["weight"][:, None] if "weight" in batch else labels) @ self.to_joint
        outlier_count = ops.shape(batch["iq"])[0] - ops.shape(labels)[0]
        return ops.concatenate(
            [labels, ops.one_hot(ops.full((outlier_count,), self.joint_count - 1, "int32"), self.joint_count)]
        )

    def compute_losses(self, labels: Tensor, logits: Tensor, log_weights: Tensor) -> Tensor:
        """Compute each frame's loss. It is linear in `labels`, so a zero row has no loss.

        Args:
            labels: distributions over the joint classes.
            log_weights: log class weights, added to `logits` for the choice among the known classes.
        """
        joint_logits = logits @ self.to_joint + self._logit_offsets
        log_probabilities = ops.log_softmax(((logits + log_weights) @ self.to_joint)[:, :-1])
        known, unknown = labels[:, :-1], labels[:, -1]
        unknown_logit = joint_logits[:, -1] - ops.logsumexp(joint_logits[:, :-1], 1)
        detection = unknown * ops.softplus(-unknown_logit) + ops.sum(known, 1) * ops.softplus(unknown_logit)
        targets = known + unknown[:, None] / len(self.known_indices)
        return _DETECTION_WEIGHT * detection - ops.sum(targets * log_probabilities, 1)
