"""The TFLite copy of a run's classifier, with which short commands avoid importing TensorFlow."""

import logging
from pathlib import Path
from typing import Any

import keras

from amc_zoo.atomic_io import compute_checksum
from amc_zoo.dsp.arrays import Array
from amc_zoo.export.converter import convert_model
from amc_zoo.export.tflite import FLOAT_TOLERANCE
from amc_zoo.inference import Classifier, LiteClassifier
from amc_zoo.runs.run import INFERENCE_FILE, MODEL_FILE

_VERIFIED_FRAME_COUNT = 64


def write_inference_copy(directory: Path, predictor: Classifier, iq: Array) -> dict[str, Any] | None:
    """Convert the saved classifier, and return its entry for `run.json`; None if it has no equivalent in TFLite."""
    (directory / INFERENCE_FILE).unlink(missing_ok=True)
    try:
        flatbuffer = convert_model(keras.saving.load_model(directory / MODEL_FILE, compile=False))
        litert = LiteClassifier(flatbuffer, predictor.classes)
    except Exception as error:  # a user's layers can fail in any way, which must not lose the training
        logging.getLogger(__name__).debug(error)
        return None
    iq = iq[:_VERIFIED_FRAME_COUNT]
    if not abs(litert.probabilities(iq) - predictor.probabilities(iq)).max(1).mean() <= FLOAT_TOLERANCE:
        return None
    (directory / INFERENCE_FILE).write_bytes(flatbuffer)
    checksums = {name: compute_checksum(directory / name) for name in (MODEL_FILE, INFERENCE_FILE)}
    return {"checksums": checksums, "microseconds": round(litert.measure_latency(), 1)}
