import csv
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import amc_zoo
from amc_zoo import InputError
from amc_zoo.cli import app
from amc_zoo.inference import LiteClassifier, open_classifier

COMMAND = Path(sys.executable).with_name("amc-zoo")
CLASSES = ("BPSK", "QPSK", "2FSK", "GFSK", "OOK")
TARGET = {"snrs": (6, 12), "samples_per_symbol": 3.4, "carrier_offset": 0.02, "random_phase": True}
TINY = ("--model", "snr_cnn", "--epochs", 2, "--steps-per-epoch", 5)


@pytest.fixture(scope="module")
def files(tmp_path_factory, simulate_frames, save_frames):
    """A source; a target that lacks two of its classes; and a run adapted to it."""
    directory = tmp_path_factory.mktemp("files")
    save_frames(directory / "source.npz", simulate_frames(600, CLASSES, (25,)))
    save_frames(directory / "test.npz", simulate_frames(200, CLASSES[:3], seed=1, **TARGET))
    save_frames(directory / "absent.npz", simulate_frames(200, CLASSES[4:], seed=1, **TARGET))
    simulate_frames(500, CLASSES[:3], **TARGET).signal.tofile(directory / "target.cf32")
    arguments = [
        "adapt",
        directory / "source.npz",
        directory / "target.cf32",
        "-o",
        directory / "run",
        "--model=compact",
        "--steps-per-epoch",
        70,
        "--set=store_class_shares=true",
    ]
    app(list(map(str, arguments)), standalone_mode=False)
    return directory


def evaluate_run(run_command, *arguments):
    return json.loads(run_command("evaluate", *arguments, "--json"))


def test_adapt_beats_train_and_reports_the_shift(files, run_command, tmp_path):
    run_command("train", files / "source.npz", "-o", tmp_path / "base", "--model=compact", "--steps-per-epoch", 20)
    before, after = (
        evaluate_run(run_command, run, files / "test.npz", "--no-match-rate")
        for run in (tmp_path / "base", files / "run")
    )
    assert before["accuracy"] < 0.6 and after["accuracy"] > 0.95
    assert list(after["by_snr"]) == ["6", "12"] and np.trace(after["confusion"]) == round(1200 * after["accuracy"])

    metadata = json.loads((files / "run" / "run.json").read_text())
    assert "3.4 samples per symbol against 8" in metadata["summary"][0] and "3 of 5 classes" in metadata["summary"][0]
    assert list(metadata["class_shares"].values()) == pytest.approx(
        [1 / 3 * (c in CLASSES[:3]) for c in metadata["classes"]], abs=0.04
    )
    assert metadata["estimated_accuracy"] == pytest.approx(after["accuracy"], abs=0.05)


def test_no_class_shares_restores_a_class_that_the_target_lacks(files, run_command):
    floored, switched_off = (
        evaluate_run(run_command, files / "run", files / "absent.npz", flag)["accuracy"]
        for flag in ("--class-shares", "--no-class-shares")
    )
    assert switched_off > max(floored, 0.9) and floored > 0.3
    assert amc_zoo.load(files / "run").layers[-1].class_weights.numpy().min() < 0.1
    assert amc_zoo.load(files / "run", class_shares=False).layers[-1].class_weights.numpy().min() == 1


def test_predict_agrees_with_evaluate(files, run_command):
    rows = list(csv.DictReader(run_command("predict", files / "run", files / "test.npz").splitlines()))
    is_correct = [
        row["modulation"] == label for row, label in zip(rows, np.load(files / "test.npz")["label"], strict=True)
    ]
    assert np.mean(is_correct) == evaluate_run(run_command, files / "run", files / "test.npz")["accuracy"]


def test_evaluate_and_predict_on_a_run_do_not_import_tensorflow(files):
    for command in ("evaluate", "predict"):
        arguments = [command, str(files / "run"), str(files / "test.npz")]
        code = f"import sys, amc_zoo.cli as c; c.app({arguments}, standalone_mode=False); print('keras' in sys.modules)"
        assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("\nFalse\n")


def test_a_runs_tflite_copy_yields_to_keras_on_long_work_and_when_a_file_changes(files, tmp_path, monkeypatch):
    run, iq = shutil.copytree(files / "run", tmp_path / "run"), np.load(files / "run" / "calibration.npy")
    classifier, model = open_classifier(run), amc_zoo.load(run)
    expected = pytest.approx(model(iq).numpy(), abs=1e-3)
    assert isinstance(classifier, LiteClassifier) and classifier.probabilities(iq) == expected
    monkeypatch.setattr("amc_zoo.inference.classifiers._MAX_LITERT_SECONDS", 0)
    classifier.interpreter = None
    assert classifier.probabilities(iq) == expected

    model.layers[-1].class_weights.assign([0, 0, 0, 0, 1])
    model.save(run / "model.keras")
    assert (open_classifier(run).probabilities(iq).argmax(1) == 4).mean() > 0.9


def test_exports_agree_with_the_run(files, run_command, tmp_path):
    expected, iq = (
        evaluate_run(run_command, files / "run", files / "test.npz")["accuracy"],
        np.load(files / "run" / "calibration.npy"),
    )
    for file_format, loss in (("tflite", 1e-9), ("tflite-int8", 0.01)):
        run_command("export", files / "run", "--format", file_format, "-o", tmp_path / "model.tflite")
        assert evaluate_run(run_command, tmp_path / "model.tflite", files / "test.npz")["accuracy"] >= expected - loss
    assert json.loads((tmp_path / "model.json").read_text())["samples_per_symbol"] == pytest.approx([3.4], abs=0.03)

    run_command("export", files / "run", "--format", "savedmodel", "-o", tmp_path / "saved")
    saved = tf.saved_model.load(tmp_path / "saved")
    assert saved.serve(iq).numpy() == pytest.approx(amc_zoo.load(files / "run")(iq).numpy(), abs=1e-4)

    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    lite, micro = (
        LiteClassifier.open(tmp_path / "model.tflite"),
        runtime.Interpreter.from_file(tmp_path / "model.tflite", arena_size=32000),
    )
    agreement_count = 0
    for frame, probabilities in zip(lite.quantise_input(iq[:100]), lite.probabilities(iq[:100]), strict=True):
        micro.set_input(frame[None], 0)
        micro.invoke()
        agreement_count += micro.get_output(0).argmax() == probabilities.argmax()
    assert agreement_count >= 98


def test_commands_replace_nothing_without_overwrite(files, run_command):
    before = {path: path.read_bytes() for path in (files / "run").iterdir()}
    for arguments, message in [
        (("train", files / "source.npz", "-o", files / "run"), "add --overwrite"),
        (("train", files / "missing.npz", "-o", files / "run", "--overwrite"), "does not exist"),
        (("export", files / "run", "-o", files / "run" / "run.tflite"), "is not unchanged output"),
        (("export", files / "run", "--format", "savedmodel", "-o", files), "something other than a SavedModel"),
    ]:
        with pytest.raises(InputError, match=message):
            run_command(*arguments)
    assert before == {path: path.read_bytes() for path in (files / "run").iterdir()}


def test_train_from_improves_on_a_shifted_domain_with_ten_frames_per_class(
    files, run_command, simulate_frames, save_frames, tmp_path
):
    moved = {**TARGET, "carrier_offset": -0.08}
    few, test = (save_frames(tmp_path / f"{n}.npz", simulate_frames(n, CLASSES[:3], seed=n, **moved)) for n in (5, 100))
    run_command("train", few, "--from", files / "run", "-o", tmp_path / "tuned", "--epochs", 4)
    assert (
        evaluate_run(run_command, tmp_path / "tuned", test)["accuracy"]
        > evaluate_run(run_command, files / "run", test)["accuracy"] + 0.1
    )


def test_train_from_keeps_the_accuracy_on_the_same_domain(
    no_compilation, files, run_command, simulate_frames, save_frames, tmp_path
):
    few = save_frames(tmp_path / "few.npz", simulate_frames(5, CLASSES[:3], seed=5, **TARGET))
    run_command(
        "train", few, "--from", files / "run", "-o", tmp_path / "tuned", "--set", "learning_rate=0.1", *TINY[2:]
    )
    before, after = (
        evaluate_run(run_command, run, files / "test.npz")["accuracy"] for run in (files / "run", tmp_path / "tuned")
    )
    assert after >= before - 0.003


@pytest.mark.usefixtures("reduced_sample_counts")
def test_open_set_adds_a_last_class_that_evaluate_expects_for_foreign_labels(files, run_command, rng, tmp_path):
    np.savez(tmp_path / "noise.npz", iq=rng.normal(size=(100, 128, 2)), label="unknown")
    arguments = "adapt", files / "source.npz", files / "test.npz", "-o", tmp_path / "run", "--open-set"
    run_command(*arguments, "--model", "tiny", "--steps-per-epoch", 20, "--labelled-target", tmp_path / "noise.npz")
    np.savez(tmp_path / "noise.npz", iq=rng.normal(size=(100, 128, 2)), label="static")
    scores = evaluate_run(run_command, tmp_path / "run", tmp_path / "noise.npz")
    assert scores["classes"][-1] == "unknown" and scores["accuracy"] > 0.9


def test_options_that_cannot_be_honoured_are_rejected(files, run_command, tmp_path):
    adapt = "adapt", files / "source.npz", files / "test.npz", "-o", tmp_path, "--method", "dann", *TINY
    for arguments, message in [
        ((*adapt, "--open-set"), "--open-set needs a method"),
        ((*adapt, "--labelled-target", files / "test.npz"), "cannot use --labelled-target"),
        (("train", files / "test.npz", "-o", tmp_path, "--from", "embedded", "--set", "width=0.5"), "--set width"),
    ]:
        with pytest.raises(InputError, match=message):
            run_command(*arguments)


def test_paper_recipe_applies_explicit_options(files, run_command, tmp_path):
    run_command(
        "adapt", files / "source.npz", files / "test.npz", "-o", tmp_path, "--method", "wmmda", "--paper-recipe", *TINY
    )
    settings = json.loads((tmp_path / "run.json").read_text())["settings"]
    assert [settings[key] for key in ("model", "epochs", "steps_per_epoch", "batch_size")] == ["snr_cnn", 2, 5, 400]
    assert settings["options"] == {"adversarial_weight": 1}


def test_source_only_stores_the_sources_samples_per_symbol(files, run_command, tmp_path):
    run_command("adapt", files / "source.npz", files / "test.npz", "-o", tmp_path, "--method", "source-only", *TINY)
    assert json.loads((tmp_path / "run.json").read_text())["samples_per_symbol"] == pytest.approx([8], abs=0.1)


def test_help_lists_the_settings_of_the_selected_method_and_architecture(run_command):
    text = run_command("adapt", "--help", "--method", "mmda", "--model=multimodal_cnn")
    assert "head_dropout" in text and "iq,spectrum" in text and "self_training" not in text
    assert "..." not in run_command("--help").partition("Commands:")[2]


def test_class_names_are_escaped_in_html_and_csv(run_command, simulate_frames, tmp_path):
    np.savez(tmp_path / "a.npz", iq=simulate_frames(2).iq, label=["<script>", "=1+1", r"$\bad{$"] * 2)
    run_command("adapt", tmp_path / "a.npz", tmp_path / "a.npz", "-o", tmp_path / "run", "--method", "wmmda", *TINY)
    report = (tmp_path / "run" / "report.html").read_text()
    assert "&lt;script&gt;" in report and "<script>" not in report and report.count('src="data:image/png') == 5
    assert ",'=1+1" in run_command("predict", tmp_path / "run", tmp_path / "a.npz").splitlines()[0]


def test_evaluate_rejects_a_corrupt_model_and_a_later_format(files, run_command, tmp_path):
    run = shutil.copytree(files / "run", tmp_path / "run")
    (run / "model.keras").write_bytes((run / "model.keras").read_bytes()[:5000])
    with pytest.raises(InputError, match="corrupt"):
        run_command("evaluate", run, files / "test.npz")
    (run / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="format version 99"):
        run_command("evaluate", run, files / "test.npz")


def test_train_resumes_after_a_kill_to_the_same_history(files, run_command, tmp_path):
    arguments = [
        "train",
        files / "source.npz",
        "-o",
        tmp_path,
        "--model",
        "snr_cnn",
        "--epochs",
        8,
        "--steps-per-epoch",
        20,
    ]
    command = [COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (tmp_path / "unfinished" / "history.json").exists():
            time.sleep(0.01)
        process.kill()
    with pytest.raises(InputError, match="different seed"):
        run_command(*arguments, "--seed", 1)
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert {line.split()[0] for line in result.stderr.splitlines() if line} == {"resuming", "training:"}
    run_command(*arguments, "-o", tmp_path / "uninterrupted")
    resumed, uninterrupted = (
        json.loads((run / "run.json").read_text()) for run in (tmp_path, tmp_path / "uninterrupted")
    )
    assert len(resumed["history"]) == 8 and resumed["history"] == uninterrupted["history"]
    assert not (tmp_path / "unfinished").exists()


def test_invalid_input_prints_one_line(tmp_path):
    (tmp_path / "a.npz").touch()
    result = subprocess.run([COMMAND, "train", "a.npz", "-o", "run"], capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr) == (1, "", "amc-zoo: a.npz is empty\n")
    assert not (tmp_path / "run").exists()


@pytest.mark.usefixtures("reduced_sample_counts")
def test_tune_resumes_and_writes_a_run(files, run_command, tmp_path):
    arguments = ("tune", files / "source.npz", files / "target.cf32", "-o", tmp_path, "--method", "dann", *TINY)
    run_command(*arguments, "--trials", 1)
    first = next(tmp_path.glob("search/trials/trial_0*/trial.json"))
    finished = first.stat().st_mtime_ns
    assert run_command(*arguments, "--trials", 2, "--overwrite").count("snr_cnn") == 2
    assert first.stat().st_mtime_ns == finished
    assert amc_zoo.load(tmp_path).name == "snr_cnn"
