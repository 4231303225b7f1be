import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.signal

from amc_zoo import InputError, adaptation, models
from amc_zoo.datasets import Frames, load_frames
from amc_zoo.evaluation import score
from amc_zoo.evaluation.report import find_snrs
from amc_zoo.inference import open_classifier
from amc_zoo.runs.run import PRESETS
from amc_zoo.training import summary
from amc_zoo.training.inputs import InputConfig, load_labelled_data


def score_constant_prediction(frames):
    def predict_first_class(iq):
        return np.eye(len(frames.classes))[np.zeros(len(iq), int)]

    fields = {"classes": frames.classes, "frame_length": frames.length, "samples_per_symbol": None}
    return score(SimpleNamespace(probabilities=predict_first_class, **fields), [frames])


def test_train_reports_frame_counts_and_a_collapse(no_compilation, run_command, simulate_frames, save_frames, tmp_path):
    path = save_frames(tmp_path / "a.npz", simulate_frames(20))
    options = "--model", "snr_cnn", "--epochs", 1, "--steps-per-epoch", 5, "--set", "learning_rate=1"
    text = run_command("train", path, "-o", tmp_path / "run", *options)
    assert "labelled frames: 60 (2FSK 20, BPSK 20, QPSK 20)" in text and "needs 50 per class" in text
    assert "at chance for 3 classes" in text and "learning_rate" in text


def test_describe_scores_states_that_recordings_are_not_split(simulate_frames, tmp_path):
    for name in ("BPSK", "QPSK"):
        np.savez(tmp_path / f"{name}.npz", iq=simulate_frames(100, (name,)).signal.ravel(), label=name)
    data = load_labelled_data(str(tmp_path), InputConfig(), None, 0)
    assert "held out only as a whole" in summary.describe_scores(data, None)


def test_describe_failure_warns_only_at_chance_whatever_the_class_priors(simulate_frames):
    scores = score_constant_prediction(simulate_frames(90)[:100])
    assert scores.accuracy == 0.9 and "at chance" in summary.describe_failure(0.99, 2, scores, 0.01)[0]
    assert not summary.describe_failure(0.45, 4, None, 0.01) and not summary.describe_failure(1, 1, None, 0.01)


def test_score_bins_measured_snrs_and_keeps_a_grid(simulate_frames, rng):
    frames = simulate_frames(100)
    for snr, expected in [
        (rng.uniform(18, 39, 300), range(18, 40, 2)),
        (np.arange(60) % 40, range(0, 41, 5)),
        (np.arange(300) % 26 * 2 - 20, range(-20, 31, 2)),
    ]:
        assert list(score_constant_prediction(replace(frames[: len(snr)], snr=snr)).by_snr) == list(map(str, expected))


def test_find_snrs_estimates_none_for_filtered_frames(simulate_frames):
    frames = simulate_frames(100, ("QPSK",), (15,), frame_length=512)
    assert np.median(find_snrs(frames.unlabelled())) == pytest.approx(15, abs=1)
    filtered = Frames.from_arrays(scipy.signal.resample(frames.signal, 1024, axis=1))
    assert find_snrs(filtered) is None and set(find_snrs(replace(filtered, snr=frames.snr))) == {15}


def test_labelled_target_rejects_a_label_that_the_model_lacks(run_command, simulate_frames, save_frames, tmp_path):
    frames = simulate_frames(5)
    misspelt = replace(frames, classes=("BPSK", "QSPK", "FSK"))
    source, labelled = save_frames(tmp_path / "a.npz", frames), save_frames(tmp_path / "b.npz", misspelt)
    with pytest.raises(InputError, match="label FSK, QSPK, which the model lacks"):
        run_command("adapt", source, source, "-o", tmp_path / "run", "--open-set", "--labelled-target", labelled)
    method = adaptation.SignalMatch(models.build("tiny", classes=(*frames.classes, "unknown")))
    with pytest.raises(InputError, match="does not know: QSPK, FSK"):
        method.fit(frames, target=frames, labelled_target=misspelt)


def test_evaluate_names_the_labels_that_it_scores_as_unknown(simulate_frames, caplog):
    score(open_classifier("embedded"), [replace(simulate_frames(2), classes=("BPSK", "QSPK", "2FSK"))])
    assert "no class QSPK;" in caplog.text


def test_a_split_of_a_file_is_rejected(run_command, simulate_frames, save_frames, tmp_path):
    path = save_frames(tmp_path / "a.npz", simulate_frames(2))
    for command, split in (("evaluate", "test"), ("predict", "train")):
        with pytest.raises(InputError, match=f"no split '{split}'"):
            run_command(command, "embedded", path, "--split", split)
    with pytest.raises(InputError, match="no split"):
        load_frames(tmp_path, "train[:10%]")


def test_open_classifier_rejects_the_description_of_another_export(tmp_path):
    path = shutil.copy(PRESETS["tiny_sim_rml2016"] / "model.tflite", tmp_path)
    description = json.loads((PRESETS["compact_sim_rml2016"] / "model.json").read_text())
    for changes in ({}, {"model_checksum": None, "classes": ["BPSK", "QPSK"]}):
        (tmp_path / "model.json").write_text(json.dumps(description | changes))
        with pytest.raises(InputError, match="describes another model"):
            open_classifier(path)
    del description["model_checksum"]  # as in release 0.1.0
    (tmp_path / "model.json").write_text(json.dumps(description))
    assert len(open_classifier(path).classes) == 11
