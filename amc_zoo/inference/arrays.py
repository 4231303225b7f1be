"""Classification of the signals in a NumPy array."""

import os
from dataclasses import replace
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.inference.classification import ClassifiedSignal, classify_recording
from amc_zoo.inference.classifiers import Classifier, open_classifier
from amc_zoo.inference.selection import Selection
from amc_zoo.recordings.recording import is_sample_sequence, wrap_array

type ClassifierOrName = Classifier | str | os.PathLike[str] | None


def classify_samples(
    samples: ArrayLike,
    sample_rate: float | None,
    classifier: ClassifierOrName = None,
    selection: Selection | None = None,
) -> list[ClassifiedSignal]:
    """Detect and classify the signals in an array, as `classify` does in a file.

    Args:
        samples: complex (sample_count,) or real (sample_count, 2), at any scale. Unsigned integers are offset binary.
        sample_rate: in Hz. With None, results are in samples and cycles per sample.
        classifier: the result or the argument of `open_classifier`; by default, the preset `general`.

    Returns:
        The signals, sorted by their start.
    """
    validate_positive("sample_rate", sample_rate)
    recording = replace(wrap_array(convert_samples(samples), "samples"), rate=sample_rate and float(sample_rate))
    signals = classify_recording(recording, resolve_classifier(classifier), selection)
    return sorted(signals, key=lambda signal: signal.start)


def convert_samples(samples: ArrayLike) -> Array:
    """Convert to an array, or raise `InputError` unless it is complex (sample_count,) or real (sample_count, 2)."""
    if not is_sample_sequence(array := np.asarray(samples)):
        raise InputError(
            f"samples must be complex (sample_count,) or real (sample_count, 2); got {array.dtype} {array.shape}. "
            "Pass samples.reshape(-1, 2) for interleaved I and Q, or scipy.signal.hilbert(samples) for audio"
        )
    return array


def resolve_classifier(classifier: ClassifierOrName) -> Classifier:
    """Open a classifier that is given by its name or path, or `general` for None."""
    if classifier is None or isinstance(classifier, str | os.PathLike):
        return open_classifier(classifier or "general")
    if not hasattr(classifier, "probabilities"):
        raise InputError(
            f"classifier must be a name, a path, a result of open_classifier or a models.Predictor; "
            f"got a {type(classifier).__name__}"
        )
    return classifier


def validate_positive(name: str, value: float | None) -> None:
    """Raise `InputError` unless the parameter `name` is None, or positive and finite."""
    if value is not None and (isinstance(value, str) or not 0 < value < inf):
        raise InputError(f"{name} must be a positive number of Hz, or None; got {value!r}")
