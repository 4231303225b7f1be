"""The preset `base`, and the commands that start from it."""

import json

import numpy as np
import pytest

from amc_zoo import InputError, models
from amc_zoo.adaptation import SignalMatch
from amc_zoo.datasets import Frames
from amc_zoo.export.distillation import distil_classifier
from amc_zoo.inference import open_classifier
from amc_zoo.runs import Run
from amc_zoo.training.workflows import TrainingRequest

CLASSES = ("BPSK", "QPSK", "8PSK", "PAM4", "QAM16", "QAM64", "GFSK", "CPFSK")


def measure_accuracy(classifier, frames):
    return np.mean(classifier(frames.iq).numpy().argmax(1) == frames.labels)


@pytest.mark.parametrize(
    "conditions", [{}, {"samples_per_symbol": 5}, {"carrier_offset": 0.05}, {"samples_per_symbol": 3, "rolloff": 0.5}]
)
def test_base_classifies_at_any_symbol_rate_and_carrier(conditions, simulate_frames):
    classifier, frames = open_classifier("base"), simulate_frames(30, CLASSES, random_phase=True, **conditions)
    columns = [classifier.classes.index(name) for name in CLASSES]
    assert np.mean(classifier.probabilities(frames.iq)[:, columns].argmax(1) == frames.labels) > 0.93


def test_from_preset_keeps_known_classes_and_takes_longer_frames(simulate_frames):
    base, frames = models.from_preset("base"), simulate_frames(10, ("QAM16", "BPSK"), frame_length=300)
    classifier = models.from_preset("base", ["16-qam", "bpsk", "doorbell"], frame_length=300)
    columns = [models.class_names(base).index(name) for name in frames.classes]
    actual, expected = (model.get_layer("logits").kernel.numpy() for model in (classifier, base))
    assert np.array_equal(actual[:, :2], expected[:, columns]) and not actual[:, 2].any()
    assert measure_accuracy(classifier, frames) == 1
    assert len(classifier.trainable_weights) == len(base.trainable_weights) < len(base.weights) / 2
    with pytest.raises(InputError, match="frame_length of 128 only"):
        models.from_preset("embedded", frame_length=256)


@pytest.mark.parametrize(
    ("frame_length", "options", "expected"), [(128, {}, "base"), (64, {}, "compact"), (128, {"width": 2}, "compact")]
)
def test_default_model_is_base_wherever_it_applies(frame_length, options, expected, tmp_path):
    request = TrainingRequest(tmp_path, False, "supervised", options=options)
    assert request.select_default_model(frame_length) == expected


def test_train_learns_new_names_and_unknown_from_ten_frames(
    simulate_frames, run_command, save_frames, tmp_path, no_compilation, monkeypatch
):
    monkeypatch.setattr("amc_zoo.evaluation.report._encode_png", lambda _: "")
    names, modulations = ("meter", "pager", "beacon"), ("QPSK", "8PSK", "BPSK")
    few = simulate_frames(10, modulations, random_phase=True)
    path = save_frames(tmp_path / "few.npz", Frames.from_arrays(few.iq, few.labels, few.snr, names))
    options = ["--from", "base", "--open-set", "--epochs", "1", "--steps-per-epoch", "5"]
    summary = run_command("train", path, "-o", tmp_path / "run", *options)
    assert "classes that are new to the preset: " in summary and "meter" in summary
    classifier = models.classifier.load_classifier(tmp_path / "run")
    frames = simulate_frames(30, (*modulations, "4FSK"), seed=1, random_phase=True)
    predictions = np.take(models.class_names(classifier), classifier(frames.iq).numpy().argmax(1))
    assert np.mean(predictions == np.take([*names, "unknown"], frames.labels)) > 0.95
    assert json.loads((tmp_path / "run/run.json").read_text())["samples_per_symbol"] is None
    assert Run.open(tmp_path / "run").mixture is None


def test_signal_match_takes_the_meaning_of_a_name_from_the_source(
    simulate_frames, reduced_sample_counts, no_compilation
):
    swapped, modulations = ("QPSK", "BPSK", "GFSK"), ("BPSK", "QPSK", "GFSK")
    source, target = (
        Frames.from_arrays(frames.iq, frames.labels, classes=swapped)
        for frames in (simulate_frames(100, modulations), simulate_frames(60, modulations, samples_per_symbol=5))
    )
    method = SignalMatch(models.from_preset("base", swapped), learning_rate=1e-6, rollback=False)
    assert measure_accuracy(method.classifier, target) < 0.4
    method.fit(source, target=target, steps_per_epoch=10, batch_size=32, verbose=0)
    with method.anchor.use_snapshot():
        assert measure_accuracy(method.classifier, target) > 0.95


def test_distilled_network_imitates_its_classifier(simulate_frames, no_compilation):
    classes = ("BPSK", "QAM16", "4FSK")
    student = distil_classifier(models.from_preset("base", classes), simulate_frames(80, classes).unlabelled())
    assert student.name == "compact" and measure_accuracy(student, simulate_frames(30, classes, seed=1)) > 0.9
