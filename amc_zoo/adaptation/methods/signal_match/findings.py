"""What signal-match reports about a target: the diagnosis, class priors, unknown frames and estimated accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from amc_zoo.adaptation.methods.signal_match.accuracy_estimate import (
    MAX_EXPLAINED_DISTANCE,
    AccuracyEstimate,
    estimate_accuracy,
)
from amc_zoo.adaptation.methods.signal_match.anchor import Anchor
from amc_zoo.adaptation.methods.signal_match.teacher import Assessment, Teacher
from amc_zoo.alignment.class_priors import describe_class_priors
from amc_zoo.datasets import Frames
from amc_zoo.datasets.disk_array import iterate_blocks
from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.estimation.symbol_rate import list_samples_per_symbol
from amc_zoo.models.prediction import Predictor

_MIN_PRESENT_RATIO = 0.1  # of the largest class's prior; a class below it is reported as absent
_MIN_UNKNOWN_FRACTION = 0.02
_KEY_TOLERANCE = 1e-6
_RATE_SAMPLE_COUNT = 2**19


@dataclass(frozen=True)
class FitSummary:
    """The results of `fit` that apply only to the target that it was given. It is saved with the method.

    Attributes:
        target_key: from `compute_target_key`.
        description: the confirmed components of the shift.
        outcome: why the unadapted or the teacher's weights were kept; empty if self-training was kept.
        is_rejected: whether the target was unusable.
    """

    target_key: Sequence[float] = (0,)
    description: Sequence[str] = ()
    samples_per_symbol: Sequence[float] | None = None
    outcome: str = ""
    is_rejected: bool = False


def compute_target_key(target: Frames) -> list[float]:
    """Compute values that identify a set of frames, whatever their order, to within `_KEY_TOLERANCE`."""
    sums = sum(block[:, :2].sum(0, dtype=float) for block in iterate_blocks(target.iq))
    return [len(target), *(np.ravel(sums) / len(target)).tolist()]


def compute_findings(
    predictor: Predictor,
    teacher: Teacher,
    anchor: Anchor | None,
    summary: FitSummary,
    target: Frames,
    max_frame_count: int,
) -> dict[str, Any]:
    """Describe `target`, which need not be the one that was trained on."""
    sample, open_set = target.sample(max_frame_count), teacher.open_set
    with teacher.use_snapshot():
        assessment = teacher.assess(predictor, sample.signal, anchor)
    logits = predictor.logits(sample.iq)
    probabilities = teacher.apply_priors(open_set.compute_probabilities(logits), assessment.estimate.priors)
    predictions = open_set.to_joint.argmax(1)[predictor.apply_class_weights(logits).argmax(1)]
    confidences = probabilities[np.arange(len(sample)), predictions]
    estimate = estimate_accuracy(
        assessment, teacher.source_priors.numpy(), predictions, confidences, anchor is not None
    )
    if not (is_fit_target := np.allclose(compute_target_key(target), summary.target_key, 0, _KEY_TOLERANCE)):
        summary = FitSummary()
    elif summary.is_rejected:
        estimate = AccuracyEstimate(None, "the target could not be aligned with the source")
    # A shift can explain the target without its true symbol rate, for which the classifier was nevertheless trained.
    rate_sample = sample.sample(_RATE_SAMPLE_COUNT // sample.length).signal
    samples_per_symbol = list_samples_per_symbol(rate_sample, summary.samples_per_symbol or ())
    unknown_fraction = float(probabilities[:, -1].mean())
    joint_priors = probabilities.mean(0) / (
        1 if open_set.unknown_index is not None else max(1 - unknown_fraction, 1e-9)
    )
    priors = dict(zip(predictor.classes, (open_set.to_joint @ joint_priors).tolist(), strict=True))
    lines = [_describe_target(summary, assessment, joint_priors[:-1], is_fit_target), describe_class_priors(priors)]
    if unknown_fraction >= _MIN_UNKNOWN_FRACTION:
        lines.append(f"unknown signals or noise: {unknown_fraction:.0%} of the target's frames")
    lines += [summary.outcome] if summary.outcome else []
    value = f"none, because {estimate.reason}" if estimate.accuracy is None else f"{estimate.accuracy:.1%}"
    return {
        "class_shares": priors,
        "unknown_fraction": unknown_fraction,
        "estimated_accuracy": estimate.accuracy,
        "samples_per_symbol": summary.samples_per_symbol if summary.is_rejected else samples_per_symbol or None,
        "summary": [*lines, f"estimated target accuracy, without labels: {value}"],
    }


def _describe_target(summary: FitSummary, assessment: Assessment, priors: Array, is_fit_target: bool) -> str:
    phrases = list(summary.description)
    if assessment.distance > 4 * MAX_EXPLAINED_DISTANCE + 0.1 / len(assessment.probabilities):
        phrases.append(
            "further differences from the source, of an unidentified kind"
            if is_fit_target
            else "other conditions than the model was adapted to"
        )
    elif is_fit_target and not phrases:
        phrases.append("no shift of symbol rate, noise, carrier or channel found")
    present_count = np.sum(priors > _MIN_PRESENT_RATIO * priors.max())
    return f"target: {', '.join([*phrases, f'{present_count} of {len(priors)} classes present'])}"
