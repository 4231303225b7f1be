import json
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest

import amc_zoo
from amc_zoo.datasets import load_frames
from amc_zoo.inference import open_classifier
from amc_zoo.inference.litert import LiteClassifier
from amc_zoo.runs import Run, RunWriter

RELEASE = Path(__file__).parents[1] / "fixtures/release_0_1_0"
ADAPTED = RELEASE.with_name("adapted")  # signal-match runs with class priors: one from frames, one from a preset


@pytest.mark.parametrize("name", ["layers", "signal_match", "dann", "wmmda", "supervised"])
def test_saved_model_of_release_0_1_0_predicts_as_before(name):
    assert amc_zoo.adaptation.METHODS  # the import registers the classes
    model, frames = keras.saving.load_model(RELEASE / f"{name}.keras"), load_frames(RELEASE / "frames.npz")
    assert model(frames.iq).numpy() == pytest.approx(np.load(RELEASE / "probabilities.npz")[name], abs=1e-5)


def test_data_set_of_release_0_1_0_has_the_same_frames():
    assert load_frames("stored", data_dir=str(RELEASE / "data_sets")).checksum == "d87edc78ac1df3f6"


def test_unfinished_run_of_release_0_1_0_resumes(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "copy"))
    stored = json.loads(Path("unfinished_run/unfinished/history.json").read_text())
    options = "--method dann --model snr_cnn --set width=0.05 --set head_units=4 --epochs 3 --steps-per-epoch 2"
    run_command("adapt", "frames.npz", "frames.npz", "-o", "unfinished_run", *options.split(), "--batch-size", 8)
    history = Run.open("unfinished_run").metadata["history"]
    assert len(history) == 3 and history[:1] == stored
    probabilities = amc_zoo.load("unfinished_run")(load_frames("frames.npz").iq).numpy()
    assert probabilities == pytest.approx(np.load("probabilities.npz")["unfinished_run"], abs=0.01)


def test_run_of_format_1_predicts_as_before():
    run = Run.open(Path(__file__).with_name("format_1"))
    classifier = amc_zoo.load(run.directory)
    assert list(amc_zoo.models.class_names(classifier)) == run.metadata["classes"] == ["2FSK", "BPSK", "QPSK"]
    expected = np.array([[2e-05, 0.99896, 0.00101], [0.00064, 0.07801, 0.92136]])
    assert classifier(run.calibration_frames[:2]).numpy() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["run", "preset"])
def test_adapted_run_with_stored_priors_predicts_as_before(name):
    stored, classifier = np.load(ADAPTED / "probabilities.npz"), open_classifier(ADAPTED / name)
    assert isinstance(classifier, LiteClassifier)
    assert classifier.probabilities(stored["iq"]) == pytest.approx(stored[name], abs=1e-4)
    for key, class_shares in ((name, True), (f"{name}_without_priors", False)):
        model = amc_zoo.load(ADAPTED / name, class_shares)
        assert model(stored["iq"]).numpy() == pytest.approx(stored[key], abs=1e-4)


def test_stored_simulator_of_an_adapted_preset_draws_its_classes(rng):
    run = Run.open(ADAPTED / "preset")
    signal, labels = run.mixture.draw(256, rng)
    assert list(run.mixture.classes) == run.metadata["classes"]
    assert signal.shape == (256, 128) and np.isfinite(signal).all() and len(set(labels)) > 1


def test_run_writer_rejects_a_foreign_unfinished_directory(tmp_path):
    (tmp_path / "unfinished").mkdir()
    (tmp_path / "unfinished" / "thesis.tex").touch()
    with pytest.raises(amc_zoo.InputError, match="cannot resume from"):
        RunWriter(tmp_path, overwrite=True)
