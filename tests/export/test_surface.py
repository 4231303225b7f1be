"""Every preset, and a saved run of every architecture, through the exports that `docs/embedded.md` claims.

`make test-exports` sets FULL_EXPORTS, which runs the converters too.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest

from amc_zoo import export, models
from amc_zoo.runs.run import PRESETS
from amc_zoo.runs.writer import write_metadata

RECURRENT = {"snr_cldnn", "cldnn", "mcldnn", "pet_cgdnn", "iqformer", "lstm2"}
FLOAT_ONLY = {*RECURRENT, "mcformer", "symbol_net", "general", "rml2016"}


def save_run(directory, frames):
    classifier = models.build(directory.name, classes=frames.classes, frame_length=frames.length, width=0.1)
    directory.mkdir()
    classifier.save(directory / "model.keras")
    np.save(directory / "calibration.npy", frames.iq)
    write_metadata(directory, {"classes": frames.classes, "frame_length": frames.length})
    return directory


def test_every_run_and_preset_has_its_claimed_exports_in_a_new_process(simulate_frames, tmp_path):
    is_full = bool(os.environ.get("FULL_EXPORTS"))
    frames, runs = simulate_frames(8, frame_length=50), list(PRESETS)
    for name in models.ARCHITECTURES:
        keras.utils.clear_session(free_memory=False)  # gives the layers the names that `train` gives them
        runs.append(save_run(tmp_path / name, frames))
    script = Path(__file__).with_name("export_runs.py")
    output = subprocess.check_output([sys.executable, script, tmp_path, "full" if is_full else "forms", *runs])
    actual = dict(json.loads(line) for line in output.splitlines() if line.startswith(b'["'))
    float_formats, int8_formats = (["savedmodel", "tflite"], ["tflite-int8", "c"]) if is_full else ([], ["tflite-int8"])
    float_only = FLOAT_ONLY if is_full else FLOAT_ONLY - {"mcformer"} | {"base"}  # the converter decides on those
    assert actual == {
        name: float_formats + ([] if name.removesuffix("_sim_rml2016") in float_only else int8_formats)
        for name in (*PRESETS, *models.ARCHITECTURES)
    }


def test_recurrent_exports_have_no_cudnn_operator_with_a_gpu_visible(simulate_frames, tmp_path, monkeypatch):
    gru = keras.layers.GRU(4)

    def body(iq):
        return gru(keras.layers.Bidirectional(keras.layers.LSTM(4, return_sequences=True))(iq))

    frames = simulate_frames(2, frame_length=32)
    classifier = models.classifier.assemble_classifier("recurrent", body, frames.classes, frames.length)
    monkeypatch.setattr("keras.src.backend.tensorflow.rnn._is_gpu_available", lambda: True)
    assert export.to_tflite(classifier, tmp_path / "a.tflite", frames).largest_difference == pytest.approx(0, abs=1e-4)
    assert b"Cudnn" not in (export.to_saved_model(classifier, tmp_path / "saved") / "saved_model.pb").read_bytes()
    assert gru.use_cudnn == "auto"
