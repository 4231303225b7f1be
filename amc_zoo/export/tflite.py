"""TFLite export, verified in LiteRT against the Keras model before anything is written."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from amc_zoo.atomic_io import (
    CHECKSUM_PLACEHOLDER,
    compute_checksum,
    is_sealed_text,
    read_json,
    seal_text,
    validate_replaceable,
    write_atomically,
    write_text,
)
from amc_zoo.datasets import Frames, as_frames
from amc_zoo.datasets.builders.mmda import CLASSES_A
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.export.converter import convert_model
from amc_zoo.export.distillation import distil_classifier, split_distillation_frames
from amc_zoo.export.flatbuffers import Graph
from amc_zoo.export.integer_forms import create_int8_model
from amc_zoo.export.portable_rnn import disable_cudnn
from amc_zoo.inference import LiteClassifier
from amc_zoo.models.backbone import is_backbone
from amc_zoo.models.classifier import class_names, get_frame_length
from amc_zoo.models.prediction import Predictor
from amc_zoo.simulation.domain import Domain
from amc_zoo.simulation.impairments.channel import Fading

_VERIFIED_FRAME_COUNT = 512
FLOAT_TOLERANCE = 1e-3  # on the mean of each frame's largest difference in probability
_MAX_INT8_LOSS, _MAX_DISTILLED_LOSS = 0.03, 0.25


@dataclass(frozen=True)
class TfliteExport:
    """A written export, and its results on the verification frames.

    Attributes:
        agreement: the fraction of frames for which it predicts the same class as the Keras model.
        expected_loss: the loss of accuracy if the Keras model's probabilities are calibrated.
        is_distilled: whether it is a smaller network, trained to imitate a classifier that has no int8 form.
        latency: microseconds per frame in `runtime`, on one thread of this machine; None if that is not installed.
    """

    path: Path
    size: int
    agreement: float
    largest_difference: float
    expected_loss: float
    operators: list[str]
    latency: float | None
    runtime: str = "LiteRT"
    is_distilled: bool = False


def to_tflite(
    classifier: keras.Model,
    path: str | os.PathLike[str],
    frames: Any = None,
    int8: bool = False,
    samples_per_symbol: list[float] | None = None,
    overwrite: bool = False,
) -> TfliteExport:
    """Write a file of builtin operators from (1, length, 2) to probabilities, and its description as `NAME.json`.

    Args:
        frames: unlabelled frames like those that the file will see. They check the export, and calibrate `int8`.
        samples_per_symbol: what the model expects, for the description.
        overwrite: also replace files that are not an unchanged export.
    """
    path = Path(path)
    _validate_destination(path, overwrite)
    flatbuffer, litert, report = convert_and_verify(classifier, frames, int8)
    with write_atomically(path) as staging_path:
        staging_path.write_bytes(flatbuffer)
        description = {
            "classes": litert.classes,
            "frame_length": litert.frame_length,
            "input_scale": "unit_rms" if int8 else "any",
            "samples_per_symbol": samples_per_symbol,
            "model_checksum": compute_checksum(flatbuffer),
            "checksum": CHECKSUM_PLACEHOLDER,
        }
        write_text(path.with_suffix(".json"), seal_text(json.dumps(description, indent=2) + "\n"))
    return replace(report, path=path)


def convert_and_verify(classifier: keras.Model, frames: Any, int8: bool) -> tuple[bytes, LiteClassifier, TfliteExport]:
    """Convert a classifier, and raise `InputError` if its predictions on `frames` differ too much from Keras's."""
    if int8 and frames is None:
        raise InputError("an int8 export needs frames to calibrate on")
    converted = classifier
    if is_distilled := int8 and is_backbone(classifier):
        # The loss is reported on frames that the small network has not been trained on.
        frames = as_frames(frames, "the frames", False).unlabelled().match_model((), get_frame_length(classifier))
        training_frames, frames = split_distillation_frames(frames)
        converted = distil_classifier(classifier, training_frames)
    iq = select_verification_frames(classifier, frames)
    flatbuffer = convert_model(create_int8_model(converted), iq) if int8 else convert_model(classifier)
    graph = Graph(flatbuffer)
    if int8 and graph.has_floats:
        raise InputError(f"{classifier.name} has operators with no int8 form; export it as float TFLite")

    alternative = "float TFLite" if int8 else "a SavedModel"
    try:
        litert = LiteClassifier(flatbuffer, class_names(classifier))
    except RuntimeError as error:
        raise InputError(f"LiteRT cannot load the converted {classifier.name}; export {alternative} instead") from error
    measured = compare_with_keras(classifier, iq, litert.probabilities(iq), int8)
    report = TfliteExport(
        Path(), len(flatbuffer), *measured, graph.operators, litert.measure_latency(), is_distilled=is_distilled
    )
    return flatbuffer, litert, report


def select_verification_frames(classifier: keras.Model, frames: Any) -> Array:
    """Return a sample of `frames`, or simulated frames if it is None: unit-RMS float32 (count, frame_length, 2)."""
    length = get_frame_length(classifier)
    frames = _simulate_example_frames(length) if frames is None else as_frames(frames, "the frames", False)
    return frames.match_model(class_names(classifier), length).sample(_VERIFIED_FRAME_COUNT).iq


def compare_with_keras(classifier: keras.Model, iq: Array, actual: Array, int8: bool) -> tuple[float, float, float]:
    """Return the agreement, largest difference and expected loss of `actual`, or raise `InputError` past the limits."""
    with disable_cudnn(classifier):
        expected = Predictor(classifier).probabilities(iq)
    agreement, differences = np.mean(actual.argmax(1) == expected.argmax(1)), np.abs(actual - expected).max(1)
    loss = np.mean(expected.max(1) - expected[np.arange(len(iq)), actual.argmax(1)])
    max_loss = _MAX_DISTILLED_LOSS if is_backbone(classifier) else _MAX_INT8_LOSS
    if not (loss <= max_loss if int8 else differences.mean() <= FLOAT_TOLERANCE):
        alternative = "float TFLite" if int8 else "a SavedModel"
        raise InputError(
            f"the export agrees with Keras on only {agreement:.1%} of frames; export {alternative} instead"
        )
    return float(agreement), float(differences.max()), float(loss)


def measure_latency(classifier: keras.Model) -> float:
    """Measure the microseconds per frame as float TFLite, on one thread of this machine."""
    return LiteClassifier(convert_model(classifier), class_names(classifier)).measure_latency()


def _validate_destination(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() != ".tflite" or path.is_dir():
        raise InputError(f"a TFLite export needs a file name that ends in .tflite; got {path}")
    description = path.with_suffix(".json")
    validate_replaceable(description, is_sealed_text, overwrite)
    validate_replaceable(path, lambda _: read_json(description)["model_checksum"] == compute_checksum(path), overwrite)


def _simulate_example_frames(length: int) -> Frames:
    domain, rng = Domain(CLASSES_A, [10], frame_length=length, fading=Fading()), np.random.default_rng(0)
    return Frames.from_arrays(np.concatenate([domain.simulate(name, 10, 16, rng) for name in domain.classes]))
