"""Prediction on frames whose length or samples per symbol differ from the model's."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import scipy

from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, normalise_rms, to_iq
from amc_zoo.dsp.estimation.symbol_rate import find_different_symbol_rate
from amc_zoo.errors import InputError
from amc_zoo.inference.classifiers import Classifier
from amc_zoo.inference.pooling import pool_frame_probabilities
from amc_zoo.recordings.framing_config import select_samples_per_symbol

_MEASURED_SAMPLE_COUNT, _MEASURED_FRAME_LENGTH = 2**18, 256
_BLOCK_SAMPLE_COUNT = 2**20


def predict_chunks(
    classifier: Classifier, chunks: Iterable[Frames], match_rate: bool = True
) -> Iterator[tuple[Frames, Array]]:
    """Yield each chunk with its probabilities, float32 (frame_count, class_count).

    Args:
        match_rate: resample frames whose measured samples per symbol are outside the classifier's. A chunk with no
            measurable rate, such as one of an analog class, gets that of the previous one.
    """
    expected, ratio = classifier.samples_per_symbol, 1.0
    for chunk in chunks:
        is_detected = chunk.recording is not None and chunk.position is None  # the detector has resampled it
        if match_rate and expected and not is_detected:
            ratio = _update_ratio(chunk, expected, classifier.frame_length, ratio)
        row_count = max(1, int(_BLOCK_SAMPLE_COUNT / chunk.length / max(ratio, 1)))
        blocks = (chunk[start : start + row_count] for start in range(0, len(chunk), row_count))
        yield (
            chunk,
            np.concatenate([_predict_block(classifier, block, 1 if is_detected else ratio) for block in blocks]),
        )


def _update_ratio(chunk: Frames, expected: list[float], frame_length: int, previous_ratio: float) -> float:
    """Return the factor by which to resample, or raise `InputError` if the frames would become too short."""
    sample = chunk.sample(_MEASURED_SAMPLE_COUNT // chunk.length).cut(_MEASURED_FRAME_LENGTH).signal
    has_line, symbol_rate = find_different_symbol_rate(sample, 1 / max(expected), 1 / min(expected))
    if not symbol_rate:
        return 1.0 if has_line or round(chunk.length * previous_ratio) < frame_length else previous_ratio
    model_value = select_samples_per_symbol(expected)
    ratio = model_value * symbol_rate
    description = f"{chunk.name} has {1 / symbol_rate:.3g} samples per symbol, but the model expects {model_value:.3g}"
    if round(1.02 * chunk.length * ratio) < frame_length:
        raise InputError(
            f"{description}, and its frames are too short to resample; run `amc-zoo adapt SOURCE {chunk.name} -o RUN`, "
            "or add --no-match-rate to use them unchanged"
        )
    if abs(ratio / previous_ratio - 1) > 0.02:
        logging.getLogger(__name__).warning("%s; its frames were resampled", description)
    return max(ratio, frame_length / chunk.length)


def _predict_block(classifier: Classifier, frames: Frames, ratio: float) -> Array:
    """Split frames that are longer than the model's, and pool the predictions of their parts."""
    if ratio != 1:
        frames = replace(
            frames, iq=to_iq(normalise_rms(scipy.signal.resample(frames.signal, round(frames.length * ratio), axis=1)))
        )
    parts = frames.unlabelled().cut(classifier.frame_length).match_model(classifier.classes, classifier.frame_length)
    probabilities = classifier.probabilities(parts.iq)
    if len(parts) == len(frames):
        return probabilities
    groups = probabilities.reshape(len(frames), -1, probabilities.shape[1])
    return np.array([pool_frame_probabilities(group, classifier.classes) for group in groups])
