"""Accuracy overall, by class and by SNR."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.modulations import find_class_index
from amc_zoo.errors import InputError
from amc_zoo.inference import Classifier
from amc_zoo.inference.frame_prediction import predict_chunks

_MAX_SNR_BIN_COUNT, _SNR_BIN_WIDTHS = 12, (1, 2, 5, 10, 20, 50)
_MAX_SNR_LEVEL_COUNT, _MIN_FRAMES_PER_LEVEL = 64, 10


@dataclass(frozen=True)
class Scores:
    """Accuracies are fractions from 0 to 1. `confusion[true][predicted]` counts frames, in the order of `classes`."""

    accuracy: float
    frames: int
    by_class: dict[str, float]
    by_snr: dict[str, float]
    classes: list[str]
    confusion: list[list[int]]


def score(classifier: Classifier, pieces: Frames | Iterable[Frames], match_rate: bool = True) -> Scores:
    """Score chunks of labelled frames, whose classes are matched to the classifier's by name.

    If the classifier has a class `unknown`, that is the correct prediction for all labels outside its other classes.
    Longer frames are split, and with `match_rate`, frames at other samples per symbol are resampled or rejected.
    """
    classes, class_count = list(classifier.classes), len(classifier.classes)
    foreign_names: set[str] = set()

    def match_classes(chunk: Frames) -> Frames:
        if not isinstance(chunk, Frames):
            raise InputError(f"score takes Frames, not {type(chunk).__name__}; use Frames.from_arrays(iq, labels)")
        present = np.take(chunk.classes, np.unique(chunk.known_labels)).tolist() if chunk.classes else []
        foreign_names.update(name for name in present if find_class_index(name, classes) < 0)
        return chunk.match_model(classes, chunk.length, is_open_set=True)

    chunks = [pieces] if isinstance(pieces, Frames) else pieces
    results = predict_chunks(classifier, map(match_classes, chunks), match_rate)
    columns = [(chunk.known_labels, probabilities.argmax(1), chunk.snr) for chunk, probabilities in results]
    labels, predicted = (np.concatenate([column[index] for column in columns]) for index in (0, 1))  # type: ignore[misc]
    if foreign_names:
        logging.getLogger(__name__).warning(
            "the model has no class %s; those frames are scored as `unknown`", ", ".join(sorted(foreign_names))
        )
    is_correct = predicted == labels
    by_class = {classes[label]: float(is_correct[labels == label].mean()) for label in np.unique(labels)}
    by_snr = {}
    if len(snrs := [snr for _, _, snr in columns if snr is not None]) == len(columns):
        snr = _bin_snrs(np.concatenate(snrs))
        by_snr = {f"{level + 0:g}": float(is_correct[snr == level].mean()) for level in np.unique(snr)}
    confusion = np.bincount(labels * class_count + predicted, minlength=class_count**2).reshape(
        class_count, class_count
    )
    return Scores(float(is_correct.mean()), len(is_correct), by_class, by_snr, classes, confusion.tolist())


def _bin_snrs(snr: Array) -> Array:
    """Keep the levels of a data set's grid, and round other SNRs to the narrowest bins of which there are few."""
    levels = np.unique(snr)
    max_level_count = np.clip(len(snr) // _MIN_FRAMES_PER_LEVEL, _MAX_SNR_BIN_COUNT, _MAX_SNR_LEVEL_COUNT)
    if len(levels) <= max_level_count and np.array_equal(2 * levels, np.round(2 * levels)):
        return snr
    for width in _SNR_BIN_WIDTHS:
        binned = width * np.floor(snr / width + 0.5)
        if len(np.unique(binned)) <= _MAX_SNR_BIN_COUNT:
            break
    return binned
