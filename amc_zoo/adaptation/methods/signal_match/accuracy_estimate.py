"""A label-free estimate of target accuracy, and the conditions under which there is none."""

from typing import NamedTuple

import numpy as np

from amc_zoo.adaptation.methods.signal_match.teacher import Assessment
from amc_zoo.dsp.arrays import Array

_MIN_FRAME_COUNT = 64
MAX_EXPLAINED_DISTANCE = 5e-4  # of the teacher's features: below it, the aligned source explains the target
_MAX_DISTANCE = 8e-3
# Of the selected priors for an unexplained target, in nats: if they have all classes, and if some are absent.
_MAX_COMPLETE_LOSS, _MAX_PARTIAL_LOSS = 0.05, 0.012
_TEACHER_WEIGHT, _ANCHORED_TEACHER_WEIGHT = 0.3, 0.7
_MIN_PRESENT_RATIO = 0.2  # of a class's prior in the source


class AccuracyEstimate(NamedTuple):
    """A fraction, or None and the reason why."""

    accuracy: float | None
    reason: str = ""


def estimate_accuracy(
    assessment: Assessment, source_priors: Array, predictions: Array, confidences: Array, has_anchor: bool
) -> AccuracyEstimate:
    """Estimate the accuracy of a self-trained classifier.

    The teacher never saw a pseudo-label, so the probability that it gives to the classifier's predictions is an
    independent estimate. It is low where self-training has helped, and the classifier's own confidence is high, so the
    estimate lies between them. Both fail together on a shift that makes one class resemble another. That leaves
    features unlike the source's together with changed class proportions, and then there is no estimate.

    Args:
        predictions: the classifier's joint class for each assessed frame.
        confidences: its own probability for that class.
        has_anchor: whether the assessment includes a pretrained anchor's opinion. Pretraining covers more than the
            aligned source, so features unlike that source's are then no evidence of failure.
    """
    estimate, frame_count = assessment.estimate, len(predictions)
    if frame_count < _MIN_FRAME_COUNT:
        return AccuracyEstimate(None, f"the target has only {frame_count} frames")
    distance = assessment.distance - 0.1 / frame_count  # the statistic's own sampling error
    if distance > _MAX_DISTANCE and not has_anchor:
        return AccuracyEstimate(None, "the target differs too much from every tested transform of the source")
    is_complete = np.all(estimate.priors[:-1][source_priors[:-1] > 0] > 0)
    max_loss = (_MAX_COMPLETE_LOSS if is_complete else _MAX_PARTIAL_LOSS) + len(source_priors) / frame_count / 4
    has_plausible_priors = estimate.is_structured and estimate.loss <= max_loss
    if has_anchor:
        has_plausible_priors |= bool(np.all(estimate.priors[:-1] >= _MIN_PRESENT_RATIO * source_priors[:-1]))
    if distance > MAX_EXPLAINED_DISTANCE and not has_plausible_priors:
        return AccuracyEstimate(
            None,
            "the target differs from the aligned source and so do its class proportions, so a misclassified class "
            "cannot be distinguished from an absent one",
        )
    agreement = assessment.probabilities[np.arange(frame_count), predictions].mean()
    weight = _ANCHORED_TEACHER_WEIGHT if has_anchor else _TEACHER_WEIGHT
    return AccuracyEstimate(float(weight * agreement + (1 - weight) * confidences.mean()))
