"""Presets, exported files and runs, behind one interface."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from amc_zoo.atomic_io import compute_checksum
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.inference.litert import LiteClassifier
from amc_zoo.runs import Run
from amc_zoo.runs.run import INFERENCE_FILE, TFLITE_FILE

_MAX_LITERT_SECONDS = 20


class Classifier(Protocol):
    """A Keras model's `Predictor`, or a `LiteClassifier`. `samples_per_symbol` is what it expects, where known."""

    classes: tuple[str, ...]
    frame_length: int
    samples_per_symbol: list[float] | None

    def probabilities(self, iq: Array) -> Array: ...


class RunClassifier(LiteClassifier):
    """A run's TFLite copy. Once the work repays importing TensorFlow, the Keras model takes over, on all cores."""

    def __init__(self, run: Run) -> None:
        flatbuffer = (run.directory / INFERENCE_FILE).read_bytes()
        super().__init__(flatbuffer, tuple(run.metadata["classes"]), run.samples_per_symbol)
        self._run, self._seconds = run, 0.0
        self._predictor: Classifier | None = None

    def probabilities(self, iq: Array) -> Array:
        self._seconds += len(iq) * self._run.metadata["inference"]["microseconds"] / 1e6
        if self._seconds > _MAX_LITERT_SECONDS and not self._predictor and find_spec("tensorflow"):
            self._predictor = _load_predictor(self._run)
        return self._predictor.probabilities(iq) if self._predictor else super().probabilities(iq)


def open_classifier(name: str | os.PathLike[str], class_shares: bool = True) -> Classifier:
    """Open a preset, a `.tflite` file or a run directory. A run needs TensorFlow if it has no TFLite copy."""
    if Path(name).suffix.lower() == ".tflite":
        if not class_shares:
            raise InputError("a .tflite file contains its class priors; export it with --no-class-shares")
        return LiteClassifier.open(Path(name))
    run = Run.open(name)
    if run.is_preset:
        return LiteClassifier.open(run.directory / TFLITE_FILE)
    return RunClassifier(run) if class_shares and _has_current_copy(run) else _load_predictor(run, class_shares)


def _has_current_copy(run: Run) -> bool:
    """Return whether a run has a TFLite copy, and neither it nor the Keras file has changed since."""
    checksums = (run.metadata.get("inference") or {}).get("checksums", {})
    paths = run.model_path, run.directory / INFERENCE_FILE
    return all(path.is_file() and checksums.get(path.name) == compute_checksum(path) for path in paths)


def _load_predictor(run: Run, class_shares: bool = True) -> Classifier:
    from amc_zoo.models.classifier import load_classifier
    from amc_zoo.models.prediction import Predictor

    return Predictor(load_classifier(run.directory, class_shares), run.samples_per_symbol)
