"""Conversion to TFLite. The int8 calibrator can crash the interpreter, so that runs in a process of its own."""

import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError, is_storage_error
from amc_zoo.export import int8_process
from amc_zoo.export.flatbuffers import widen_empty_ranges
from amc_zoo.export.portable_rnn import disable_cudnn


def convert_model(model: keras.Model, calibration: Array | None = None) -> bytes:
    """Convert to builtin operators with a batch size of 1; to int8 if `calibration` frames are given."""
    with tempfile.TemporaryDirectory() as directory:
        signature = [tf.TensorSpec((1, *model.input_shape[1:]), tf.float32, "iq")]
        with disable_cudnn(model):
            model.export(directory, format="tf_saved_model", verbose=False, input_signature=signature)
        if calibration is None:
            return int8_process.create_converter(directory, tf.lite.OpsSet.TFLITE_BUILTINS).convert()
        np.save(Path(directory, int8_process.FRAMES), calibration)
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        environment["TF_USE_LEGACY_KERAS"] = "1"  # skips Keras, which is half of TensorFlow's import time
        process = subprocess.run(
            _build_command(directory), capture_output=True, text=True, errors="replace", env=environment
        )
        if process.returncode:
            if is_storage_error(error := OSError(process.stderr.strip().rpartition("\n")[2])):
                raise error
            cause = "it crashed" if process.returncode < 0 else "an operator has no int8 form"
            logging.getLogger(__name__).debug(process.stderr)
            raise InputError(f"the converter could not make {model.name} int8 ({cause}); export it as float TFLite")
        return widen_empty_ranges(Path(directory, int8_process.OUTPUT).read_bytes())


def _build_command(directory: str) -> list[str]:
    return [sys.executable, "-P", int8_process.__file__, directory]
