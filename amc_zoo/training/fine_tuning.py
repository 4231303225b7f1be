"""Interpolation between a model and its fine-tuned version, so that fine-tuning cannot make it worse."""

from collections.abc import Callable

import numpy as np

from amc_zoo.adaptation import Method
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array
from amc_zoo.models.classifier import get_output_layer

MAX_FRAME_COUNT = 8192  # with more labelled frames, fine-tuning does not overfit
MAX_CLASS_LOSS = 0.04  # in the accuracy of one class
_MAX_CHECKED_FRAME_COUNT = 16384
_FACTORS = (0.0, 0.25, 0.5, 0.75, 1.0)


def interpolate_weights(initial: list[Array], tuned: list[Array], factor: float) -> list[Array]:
    """Return `initial` for a factor of 0, and `tuned` for 1."""
    return [before + factor * (after - before) for before, after in zip(initial, tuned, strict=True)]


def limit_class_loss(method: Method, initial: list[Array], frames: Frames) -> float:
    """Keep the largest fraction of the change from `initial` that costs no class of `frames` over `MAX_CLASS_LOSS`.

    Returns:
        That fraction. The classifier's class weights are neither measured nor interpolated.
    """
    frames, tuned = frames.sample(_MAX_CHECKED_FRAME_COUNT), method.classifier.get_weights()
    labels, class_weights = frames.known_labels, get_output_layer(method.classifier).class_weights
    tuned_class_weights = class_weights.numpy()

    def count_correct_frames(factor: float) -> Array:
        method.classifier.set_weights(interpolate_weights(initial, tuned, factor))
        return np.bincount(labels, method.predictor.logits(frames.iq).argmax(1) == labels)

    min_counts = count_correct_frames(0) - MAX_CLASS_LOSS * np.bincount(labels)
    factor = next(factor for factor in _FACTORS[::-1] if (count_correct_frames(factor) >= min_counts).all())
    class_weights.assign(tuned_class_weights)
    return factor


def select_interpolation_factor(
    method: Method, initial: list[Array], frames: Frames, fine_tune: Callable[[Frames], object]
) -> float:
    """Select the factor by two-fold cross-validation: the smallest whose Brier score is as good as the best one's.

    Args:
        initial: the classifier's weights before fine-tuning.
        fine_tune: resets `method`, and trains it on the given frames.
    """
    folds = frames.split(0.5, method.seed)
    if not all(folds):  # one recording or one frame per class
        return 1.0
    fold_errors = []
    for training, held_out in (folds, folds[::-1]):
        fine_tune(training)
        tuned, one_hot = method.classifier.get_weights(), np.eye(len(method.classes))[held_out.known_labels]
        errors = []
        for factor in _FACTORS:
            method.classifier.set_weights(interpolate_weights(initial, tuned, factor))
            errors.append(((method.predictor.probabilities(held_out.iq) - one_hot) ** 2).sum(1))
        fold_errors.append(errors)
    scores = np.nan_to_num(np.hstack(fold_errors), nan=2)
    excess = scores - scores[scores.mean(1).argmin()]
    # "As good as" is within one standard error of the paired difference.
    return _FACTORS[np.argmax(excess.mean(1) <= excess.std(1) / np.sqrt(excess.shape[1]))]
