"""Class priors of unlabelled frames, estimated from a classifier's probabilities."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from amc_zoo.dsp.arrays import Array

WEIGHT_FLOOR = 0.01
_SMOOTHING = 0.003  # of the source's priors in each candidate, so that one frame cannot refute it
_MAX_TOLERANCE, _MAX_STRUCTURED_LOSS = 0.2, 0.15  # nats per frame
_MISSING_RATIO = 0.2  # of its prior; a class that is predicted less often is missing from the predictions
_ALIGNMENT_STIFFNESS, _MAX_LOG_CORRECTION = 8.0, 8.0


class PriorEstimate(NamedTuple):
    """Priors that sum to one, with the unknown class last.

    Attributes:
        loss: the mean log-likelihood, in nats, that they lose against the unconstrained estimate.
        is_structured: whether the present classes have the source's proportions.
    """

    priors: Array
    loss: float
    is_structured: bool


def estimate_class_priors(probabilities: Array, source_priors: Array, iteration_count: int = 60) -> Array:
    """Estimate priors by expectation-maximisation, from posteriors (frame_count, class_count) under `source_priors`."""
    likelihoods = probabilities / np.maximum(source_priors, 1e-9)
    priors = source_priors
    for _ in range(iteration_count):
        priors = _normalise(likelihoods * priors).mean(0)
    return priors


def select_class_priors(
    probabilities: Array, mean_source_probabilities: Array, source_priors: Array, distance: float
) -> PriorEstimate:
    """Select the simplest priors that the target supports. The last class is the unknown one, whose prior is free.

    Under a remaining shift, the unconstrained estimate moves one class's frames to a similar class. The candidates
    are therefore subsets of the classes in the source's proportions, and the largest one that fits is selected.

    Args:
        mean_source_probabilities: the mean prediction on source frames, which cancels the classifier's bias.
        distance: the `MixtureTest` statistic of the classifier's features. The tolerance grows with it.
    """
    unconstrained = estimate_class_priors(probabilities, mean_source_probabilities)
    likelihoods = probabilities / np.maximum(mean_source_probabilities, 1e-9)

    def compute_log_likelihood(priors: Array) -> float:
        return float(np.log(likelihoods @ ((1 - _SMOOTHING) * priors + _SMOOTHING * source_priors) + 1e-9).mean())

    order = np.argsort(-unconstrained[:-1] / np.maximum(source_priors[:-1], 1e-9))
    order, maximum, candidates = order[source_priors[order] > 0], compute_log_likelihood(unconstrained), []
    # Only the hypothesis of unchanged priors restores missing classes: any other choice among them is arbitrary.
    is_missing = probabilities.mean(0) < _MISSING_RATIO * mean_source_probabilities * (1 - unconstrained[-1])
    predicted = order[~is_missing[order]]
    for classes in (order, *(predicted[:count] for count in range(len(predicted), 0, -1))):
        priors = np.zeros(len(source_priors))
        priors[classes] = _normalise(source_priors[classes]) * (1 - unconstrained[-1])
        priors[-1] = unconstrained[-1]
        candidates.append(PriorEstimate(priors, maximum - compute_log_likelihood(priors), True))
    min_loss, sampling_loss = min(item.loss for item in candidates), len(order) / len(probabilities)
    if min_loss > min(0.015 + 120 * distance, _MAX_STRUCTURED_LOSS) + sampling_loss:
        return PriorEstimate(unconstrained, 0.0, False)
    tolerance = max(min(0.01 + 2 * min_loss + 35 * distance, _MAX_TOLERANCE), min_loss) + sampling_loss
    selected = next(item for item in candidates if item.loss <= tolerance)
    return selected._replace(priors=_reassign_unknown_prior(selected.priors, is_missing))


def restore_source_priors(estimate: PriorEstimate, source_priors: Array) -> PriorEstimate:
    """Give all known classes the source's proportions, against the classifier's own estimate."""
    unknown_prior = estimate.priors[-1]
    priors = np.append(_normalise(source_priors[:-1]) * (1 - unknown_prior), unknown_prior)
    return estimate._replace(priors=priors)


def _reassign_unknown_prior(priors: Array, is_missing: Array) -> Array:
    """If a selected class is missing from the predictions, attribute as many unknown frames to it as it lacks."""
    reassigned = min(priors[:-1][is_missing[:-1]].sum(), priors[-1])
    return np.append(_normalise(priors[:-1]) * (1 - priors[-1] + reassigned), priors[-1] - reassigned)


def compute_class_weights(priors: Array, source_priors: Array) -> Array:
    """Compute target prior over source prior, scaled to a maximum of one, with a floor."""
    ratios = priors / np.maximum(source_priors, 1e-9)
    return np.maximum(ratios / max(ratios.max(), 1e-30), WEIGHT_FLOOR)


def align_distribution(probabilities: Array, priors: Array, iteration_count: int = 60) -> Array:
    """Rescale each class's probabilities so that their means approach `priors` (unbalanced Sinkhorn iteration).

    Corrections are penalised and bounded, so priors that are slightly wrong do not relabel confident frames.
    """
    probabilities, corrections = probabilities.astype(float) + 1e-30, np.zeros(len(priors))
    for _ in range(iteration_count):
        errors = np.log((priors + 1e-6) / (_normalise(probabilities * np.exp(corrections)).mean(0) + 1e-6))
        corrections += 0.8 * (errors - corrections / _ALIGNMENT_STIFFNESS)
        corrections = corrections.clip(-_MAX_LOG_CORRECTION, _MAX_LOG_CORRECTION)
    return _normalise(probabilities * np.exp(corrections))


def describe_class_priors(priors: Mapping[str, float]) -> str:
    """Format the priors of 0.5 % or more, largest first."""
    ranked = sorted(priors.items(), key=lambda item: -item[1])
    return "class shares: " + ", ".join(f"{name} {prior:.0%}" for name, prior in ranked if prior >= 0.005)


def _normalise(weights: Array) -> Array:
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1e-300)
