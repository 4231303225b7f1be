"""Prediction on frames whose length or samples per symbol differ from the model's."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import scipy

from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, normalise_rms, to_iq
from amc_zoo.errors import InputError
from amc_zoo.inference.classifiers import Classifier
from amc_zoo.inference.pooling import pool_frame_probabilities
from amc_zoo.inference.rate_matching import find_frame_values, is_within_range
from amc_zoo.recordings.framing_config import select_samples_per_symbol

_BLOCK_SAMPLE_COUNT = 2**20


def predict_chunks(
    classifier: Classifier, chunks: Iterable[Frames], match_rate: bool = True
) -> Iterator[tuple[Frames, Array]]:
    """Yield each chunk with its probabilities, float32 (frame_count, class_count).

    Args:
        match_rate: resample frames whose samples per symbol are outside the classifier's, if it states any.
    """
    expected = classifier.samples_per_symbol if match_rate else None
    reported_name = None
    for chunk in chunks:
        lengths = np.full(len(chunk), chunk.length)
        if expected:
            lengths, notice = _select_lengths(classifier, chunk, expected)
            if notice and chunk.name != reported_name:
                logging.getLogger(__name__).warning(notice)
                reported_name = chunk.name
        probabilities = np.empty((len(chunk), len(classifier.classes)), np.float32)
        for length in np.unique(lengths).tolist():
            rows = np.flatnonzero(lengths == length)
            row_count = max(1, _BLOCK_SAMPLE_COUNT // max(length, chunk.length))
            for block in np.split(rows, range(row_count, len(rows), row_count)):
                probabilities[block] = _predict_block(classifier, chunk[block], length)
        yield chunk, probabilities


def _select_lengths(classifier: Classifier, chunk: Frames, expected: list[float]) -> tuple[Array, str]:
    """Return each frame's length after resampling, and a notice if any changes.

    Raises:
        InputError: if frames would become shorter than the classifier's.
    """

    def predict_classes(frames: Frames) -> Array:
        if frames.length < classifier.frame_length:
            return np.zeros(len(frames), int)
        return _predict_block(classifier, frames, frames.length).argmax(1)

    values = find_frame_values(chunk, expected, predict_classes)
    is_different = ~(np.isnan(values) | is_within_range(values, expected))
    lengths = np.full(len(chunk), chunk.length)
    if not is_different.any():
        return lengths, ""
    values, model_value = values[is_different], select_samples_per_symbol(expected)
    extremes = " to ".join(dict.fromkeys(f"{value:.3g}" for value in (values.min(), values.max())))
    description = f"{chunk.name} has {extremes} samples per symbol, but the model expects {model_value:.3g}"
    resampled_lengths = chunk.length * model_value / values
    if round(1.02 * resampled_lengths.min()) < classifier.frame_length:
        raise InputError(
            f"{description}, and its frames are too short to resample; run `amc-zoo adapt SOURCE {chunk.name} -o RUN`, "
            "or add --no-match-rate to use them unchanged"
        )
    lengths[is_different] = np.maximum(resampled_lengths.round(), classifier.frame_length)
    return lengths, f"{description}; {'its' if is_different.all() else 'those'} frames were resampled"


def _predict_block(classifier: Classifier, frames: Frames, length: int) -> Array:
    """Resample frames to `length`, split those that are longer than the model's, and pool their parts' predictions."""
    if length != frames.length:
        frames = replace(frames, iq=to_iq(normalise_rms(scipy.signal.resample(frames.signal, length, axis=1))))
    parts = frames.unlabelled().cut(classifier.frame_length).match_model(classifier.classes, classifier.frame_length)
    probabilities = classifier.probabilities(parts.iq)
    if len(parts) == len(frames):
        return probabilities
    groups = probabilities.reshape(len(frames), -1, probabilities.shape[1])
    return np.array([pool_frame_probabilities(group, classifier.classes) for group in groups])
