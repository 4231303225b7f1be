"""Replicas and workers, as separate processes on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import keras
import numpy as np
import pytest

import amc_zoo
from amc_zoo.evaluation import score
from amc_zoo.models.classifier import assemble_classifier, mark_features

WORKER, COMMAND = Path(__file__).with_name("worker.py"), Path(sys.executable).with_name("amc-zoo")
CLASSES = ("2FSK", "BPSK", "OOK", "QPSK")


@pytest.fixture
def data(tmp_path, simulate_frames, save_frames):
    source = simulate_frames(200, CLASSES, frame_length=64)
    target = simulate_frames(200, CLASSES[:2], (12,), frame_length=64, samples_per_symbol=4)
    return [
        amc_zoo.datasets.load_frames(save_frames(tmp_path / f"{n}.npz", f))
        for n, f in (("source", source), ("target", target))
    ]


@pytest.fixture
def start_process(tmp_path):
    """Starts a process in the test's directory, and kills it if the test ends first."""
    with ExitStack() as stack:

        def process(*command, **environment):
            started = subprocess.Popen(
                list(map(str, command)), cwd=tmp_path, env=os.environ | environment, stdout=subprocess.PIPE, text=True
            )
            stack.enter_context(started)
            stack.callback(started.kill)
            return started

        yield process


def find_free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def create_cluster_configs():
    cluster = {"worker": [f"127.0.0.1:{port}" for port in find_free_ports(2)]}
    return [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in (0, 1)]


def collect_outputs(*processes):
    printed = [process.communicate(timeout=180)[0] for process in processes]
    assert not any(process.returncode for process in processes)
    return printed


def test_mirrored_strategy_matches_one_device(data, start_process, tmp_path):
    def body(iq):
        return mark_features(keras.layers.Dense(8, "tanh")(keras.layers.Flatten()(iq)))

    model = amc_zoo.adaptation.DANN(assemble_classifier("plain", body, CLASSES, 64))
    model.classifier.save(tmp_path / "start.keras")
    model.save_weights(tmp_path / "start.weights.h5")
    before, mirrored = model.get_weights(), start_process(sys.executable, WORKER, tmp_path, "mirrored")
    model.compile(keras.optimizers.SGD(0.1))
    history = model.fit(data[0], target=data[1], validation_data=data[0], epochs=2, steps_per_epoch=2, verbose=0)
    collect_outputs(mirrored)
    expected = [*model.get_weights(), history.history["val_accuracy"]]
    for actual, value in zip(np.load(tmp_path / "mirrored.npz").values(), expected, strict=True):
        assert actual == pytest.approx(np.array(value), abs=1e-5)
    assert np.abs(model.get_weights()[2] - before[2]).max() > 1e-3


def test_workers_agree_on_weights_and_class_priors(data, start_process, tmp_path):
    collect_outputs(
        *(
            start_process(sys.executable, WORKER, tmp_path, n, TF_CONFIG=config)
            for n, config in enumerate(create_cluster_configs())
        )
    )
    first, second = (np.load(tmp_path / f"{index}.npz") for index in (0, 1))
    assert all(np.array_equal(first[name], second[name]) for name in first)
    classifier = keras.saving.load_model(tmp_path / "1.keras")
    assert classifier.layers[-1].class_weights.numpy()[2:].max() < 0.2
    assert score(amc_zoo.models.Predictor(classifier), [data[1]]).accuracy > 0.97


def test_killed_workers_resume_from_the_chiefs_checkpoint(data, start_process, tmp_path):
    def start_workers():
        options = "--method", "wmmda", "--model", "snr_cnn", "--batch-size", 16, "--epochs", 12, "--steps-per-epoch", 10
        return [
            start_process(COMMAND, "adapt", "source.npz", "target.npz", "-o", f"run{n}", *options, TF_CONFIG=config)
            for n, config in enumerate(create_cluster_configs())
        ]

    killed, saved = start_workers(), tmp_path / "run0" / "unfinished" / "history.json"
    while killed[0].poll() is None and not saved.exists():
        time.sleep(0.01)
    for process in killed:
        process.kill()
    result = json.loads(saved.read_text())
    chief, other = collect_outputs(*start_workers())
    history = json.loads((tmp_path / "run0" / "run.json").read_text())["history"]
    assert len(result) < len(history) == 12 and history[: len(result)] == result
    assert "report: run0" in chief and not other and not (tmp_path / "run1").exists()


def test_tune_runs_on_a_chief_and_workers(data, start_process, tmp_path):
    oracle = {"KERASTUNER_ORACLE_IP": "127.0.0.1", "KERASTUNER_ORACLE_PORT": str(*find_free_ports(1))}
    options = "--method", "dann", "--model", "snr_cnn", "--epochs", 1, "--steps-per-epoch", 2, "--trials", 2
    command = COMMAND, "tune", "source.npz", "target.npz", "-o", "run", *options
    chief, worker = collect_outputs(
        *(start_process(*command, KERASTUNER_TUNER_ID=name, **oracle) for name in ("chief", "tuner0"))
    )
    assert chief.count("snr_cnn") == 2 and not worker
    assert amc_zoo.load(tmp_path / "run").name == "snr_cnn"
