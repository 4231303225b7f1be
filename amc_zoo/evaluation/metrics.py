"""Accuracy overall, by class and by SNR."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from amc_zoo.datasets import Frames
from amc_zoo.inference import Classifier
from amc_zoo.inference.frame_prediction import predict_chunks

_MAX_SNR_LEVELS = 40


@dataclass(frozen=True)
class Scores:
    """Accuracies are fractions from 0 to 1. `confusion[true][predicted]` counts frames, in the order of `classes`."""

    accuracy: float
    frames: int
    by_class: dict[str, float]
    by_snr: dict[str, float]
    classes: list[str]
    confusion: list[list[int]]


def score(classifier: Classifier, pieces: Iterable[Frames], match_rate: bool = True) -> Scores:
    """Score chunks of labelled frames, whose classes are matched to the classifier's by name.

    If the classifier has a class `unknown`, that is the correct prediction for all labels outside its other classes.
    Longer frames are split, and with `match_rate`, frames at other samples per symbol are resampled or rejected.
    """
    classes, class_count = list(classifier.classes), len(classifier.classes)
    matched = (chunk.match_model(classes, chunk.length, is_open_set=True) for chunk in pieces)
    results = predict_chunks(classifier, matched, match_rate)
    columns = [(chunk.known_labels, probabilities.argmax(1), chunk.snr) for chunk, probabilities in results]
    labels, predicted = (np.concatenate([column[index] for column in columns]) for index in (0, 1))  # type: ignore[misc]
    is_correct = predicted == labels
    by_class = {classes[label]: float(is_correct[labels == label].mean()) for label in np.unique(labels)}
    by_snr = {}
    if len(snrs := [snr for _, _, snr in columns if snr is not None]) == len(columns):
        snr = np.concatenate(snrs)
        if len(np.unique(snr)) > _MAX_SNR_LEVELS:  # measured values: group them by 2 dB
            snr = 2 * np.round(snr / 2)
        by_snr = {f"{level + 0:g}": float(is_correct[snr == level].mean()) for level in np.unique(snr)}
    confusion = np.bincount(labels * class_count + predicted, minlength=class_count**2).reshape(
        class_count, class_count
    )
    return Scores(float(is_correct.mean()), len(is_correct), by_class, by_snr, classes, confusion.tolist())
