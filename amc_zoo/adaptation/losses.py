"""Loss functions of the methods. Features are (frame_count, feature_count), logits (frame_count, class_count)."""

from collections.abc import Mapping

import keras
from keras import ops

from amc_zoo.layers import GradientReversal
from amc_zoo.models.classifier import Tensor


def compute_label_losses(batch: Mapping[str, Tensor], logits: Tensor) -> Tensor:
    """Compute the cross-entropy of each labelled frame, with the batch's `soft_label` and `weight` if it has them."""
    if "soft_label" in batch:
        losses = ops.categorical_crossentropy(batch["soft_label"], logits, from_logits=True)
    else:
        losses = ops.sparse_categorical_crossentropy(batch["label"], logits, from_logits=True)
    return losses * batch["weight"] if "weight" in batch else losses


def compute_domain_losses(head: keras.Model, features: Tensor, is_target: Tensor, reversal: Tensor = 1.0) -> Tensor:
    """Compute each frame's domain cross-entropy. The features' gradient is multiplied by −`reversal`."""
    logits = head(GradientReversal(dtype=features.dtype)(features, scale=reversal), training=True)
    return ops.sparse_categorical_crossentropy(ops.cast(is_target, "int32"), logits, from_logits=True)


def compute_entropies(logits: Tensor) -> Tensor:
    """Compute the entropy of each frame's prediction, in nats."""
    log_probabilities = ops.log_softmax(logits)
    return -ops.sum(ops.exp(log_probabilities) * log_probabilities, -1)


def compute_mutual_information(logits: Tensor) -> Tensor:
    """Compute the mutual information of frame and predicted class, in nats."""
    return compute_entropies(ops.log(ops.mean(ops.softmax(logits), 0) + 1e-8)) - ops.mean(compute_entropies(logits))


def compute_coral_loss(source: Tensor, target: Tensor) -> Tensor:
    """Compute the squared Frobenius distance of the two covariance matrices, over 4 · feature_count²."""

    def compute_covariance(features: Tensor) -> Tensor:
        centred = features - ops.mean(features, 0)
        return ops.transpose(centred) @ centred / ops.maximum(ops.cast(ops.shape(features)[0], "float32") - 1, 1)

    return ops.mean(ops.square(compute_covariance(source) - compute_covariance(target))) / 4


def compute_squared_distances(features: Tensor) -> Tensor:
    """Compute the squared Euclidean distance of each pair of frames: (frame_count, frame_count)."""
    norms = ops.sum(ops.square(features), 1)
    return ops.relu(norms[:, None] + norms - 2 * features @ ops.transpose(features))


def compute_gaussian_kernels(features: Tensor) -> Tensor:
    """Sum five Gaussian kernels, whose variances are 1/8 to 2 times the mean squared distance."""
    distances = compute_squared_distances(features)
    mean = ops.stop_gradient(ops.mean(distances)) + 1e-12
    return sum(ops.exp(-distances / (2 * factor * mean)) for factor in (0.125, 0.25, 0.5, 1, 2))


def compute_squared_mmd(kernel: Tensor, is_target: Tensor) -> Tensor:
    """Estimate the squared maximum mean discrepancy without bias, from the kernel matrix of both domains' frames."""
    kernel = kernel * (1 - ops.eye(ops.shape(kernel)[0]))
    target = ops.cast(is_target, "float32")
    source_count, target_count, source = ops.sum(1 - target), ops.sum(target), 1 - target

    def sum_block(rows: Tensor, columns: Tensor) -> Tensor:
        return ops.sum(rows[:, None] * kernel * columns)

    return (
        sum_block(source, source) / ops.maximum(source_count * (source_count - 1), 1)
        + sum_block(target, target) / ops.maximum(target_count * (target_count - 1), 1)
        - 2 * sum_block(source, target) / (source_count * target_count)
    )


def compute_class_confusion(logits: Tensor, temperature: float) -> Tensor:
    """Compute the mean off-diagonal sum of the row-normalised class correlation, with confident frames weighted up."""
    probabilities = ops.softmax(logits / temperature)
    weights = ops.stop_gradient(1 + ops.exp(-compute_entropies(logits / temperature)))
    correlation = ops.transpose(probabilities * weights[:, None]) @ probabilities
    return 1 - ops.mean(ops.sum(correlation * ops.eye(logits.shape[1]), 1) / (ops.sum(correlation, 1) + 1e-12))


def compute_discrepancy(first_logits: Tensor, second_logits: Tensor) -> Tensor:
    """Compute the mean absolute difference of two predictions, over frames and classes."""
    return ops.mean(ops.abs(ops.softmax(first_logits) - ops.softmax(second_logits)))


def compute_balance_loss(logits: Tensor) -> Tensor:
    """Compute the mean over classes of −log(mean prediction), which is lowest if all are predicted equally often."""
    return -ops.mean(ops.log(ops.mean(ops.softmax(logits), 0) + 1e-6))
