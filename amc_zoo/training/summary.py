"""What a run says about its frames and its accuracy."""

from collections.abc import Sequence

import numpy as np

from amc_zoo.datasets import Frames
from amc_zoo.evaluation import Scores
from amc_zoo.training.inputs import TrainingData

_CHANCE_MARGIN = 0.1  # of the distance from chance to 100 %


def describe_start(is_from_base: bool, new_classes: Sequence[str]) -> list[str]:
    """Return lines that name pretrained weights which the user did not ask for, and the classes that they lacked."""
    lines = ["started from the pretrained preset base"] if is_from_base else []
    if new_classes:
        lines.append(f"classes that are new to the preset: {', '.join(new_classes)}")
    return lines


def describe_frames(data: TrainingData) -> list[str]:
    """Return a line with the frame count of each class, for each set that was trained on."""
    lines = [_describe_counts("labelled frames", data.source)] if data.source else []
    if data.labelled_target:
        lines.append(_describe_counts("labelled target frames", data.labelled_target))
    if data.target:
        lines.append(f"unlabelled target frames: {len(data.target):,}")
    return lines


def describe_scores(data: TrainingData, scores: Scores | None) -> str:
    """Return a line with the accuracy on `data.scored`, or with the reason why there is none."""
    if not (scores and data.scored):
        return f"accuracy not measured: {data.unscored_reason}"
    line = f"accuracy on {data.scored.name}: {scores.accuracy:.1%} of {scores.frames:,} frames"
    if not data.target:
        trained = np.take(data.source.classes, np.unique(data.source.known_labels))
        if missing := [name for name in trained if name in scores.classes and name not in scores.by_class]:
            line += f"; no frames of {', '.join(missing)} could be held out"
    return line


def compute_balanced_accuracy(scores: Scores) -> float:
    """Compute the mean accuracy of the classes, which always predicting the largest class does not raise."""
    return float(np.mean(list(scores.by_class.values())))


def describe_failure(
    training_accuracy: float | None, class_count: int, scores: Scores | None, learning_rate: float
) -> list[str]:
    """Return a warning if the accuracy is at chance on the `class_count` trained classes, or else in `scores`."""
    if training_accuracy is not None and _is_at_chance(training_accuracy, class_count):
        return [
            f"warning: training failed. The accuracy on the training frames, {training_accuracy:.0%}, is at chance "
            f"for {class_count} classes. Check the labels, train for more steps, or lower the learning rate, "
            f"as with --set learning_rate={min(learning_rate / 10, 0.01):g}"
        ]
    if scores and _is_at_chance(accuracy := compute_balanced_accuracy(scores), len(scores.by_class)):
        return [
            f"warning: the mean accuracy of the {len(scores.by_class)} scored classes, {accuracy:.0%}, is at chance. "
            f"Check the labels, add training frames like the scored ones, or change learning_rate ({learning_rate:g})"
        ]
    return []


def _is_at_chance(accuracy: float, class_count: int) -> bool:
    chance = 1 / class_count
    return class_count > 1 and accuracy < chance + _CHANCE_MARGIN * (1 - chance)


def _describe_counts(title: str, frames: Frames) -> str:
    labels, counts = np.unique(frames.known_labels, return_counts=True)
    by_class = ", ".join(f"{frames.classes[label]} {count:,}" for label, count in zip(labels, counts, strict=True))
    return f"{title}: {len(frames):,} ({by_class})"
