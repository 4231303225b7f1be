"""Exports runs and presets in a process that has not built them, and prints each one's formats as a JSON line.

Usage: python export_runs.py OUTPUT_DIRECTORY full|forms RUN...
With `forms` it stops before the converters, at the int8 form of the model.
"""

import contextlib
import io
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import keras
import numpy as np
import tensorflow as tf

import amc_zoo
from amc_zoo.cli import app
from amc_zoo.export import converter, int8_process, tflite
from amc_zoo.export.integer_forms import create_int8_model
from amc_zoo.inference import LiteClassifier
from amc_zoo.runs import Run


def create_forms(run):
    classifier = amc_zoo.load(run)
    with contextlib.suppress(amc_zoo.InputError):
        assert create_int8_model(classifier).output_shape == classifier.output_shape
        return ["tflite-int8"]
    return []


def export_formats(run, directory):
    paths = {"savedmodel": "saved", "tflite": "float.tflite", "tflite-int8": "int8.tflite", "c": "model.c"}
    flatbuffers, formats = {}, []

    def convert_once(model, calibration=None):  # the C export holds the int8 file
        if (is_float := calibration is None) not in flatbuffers:
            flatbuffers[is_float] = converter.convert_model(model, calibration)
        return flatbuffers[is_float]

    tflite.convert_model = convert_once
    for name, path in paths.items():
        keras.utils.clear_session(free_memory=False)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                app(["export", run, "--format", name, "-o", str(directory / path)], standalone_mode=False)
            formats.append(name)
        except amc_zoo.InputError as error:
            print(run, name, error, file=sys.stderr)
    iq = Run.open(run).calibration_frames[:4]
    saved_model = tf.saved_model.load(directory / "saved")
    actual = saved_model.serve(iq)
    np.testing.assert_allclose(actual, LiteClassifier.open(directory / "float.tflite").probabilities(iq), atol=2e-3)
    return formats


def convert_in_process(command, **_):
    int8_process.write_int8(command[-1])
    return subprocess.CompletedProcess(command, 0)


if __name__ == "__main__":
    output_directory, mode, *runs = sys.argv[1:]
    converter.subprocess = SimpleNamespace(run=convert_in_process)
    for index, run in enumerate(runs):
        keras.utils.clear_session(free_memory=False)  # restarts the automatic names, as in a new process
        formats = export_formats(run, Path(output_directory, str(index))) if mode == "full" else create_forms(run)
        print(json.dumps([Path(run).name, formats]), flush=True)
