"""Exports every architecture in every format, and prints each file's agreement, size and latency.

    python tools/export_table.py DIRECTORY

Each network is trained for a few steps, so that agreement means something. Repeat the command on an idle machine: it
then only times the files that it has made.
"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import typer
from tabulate import tabulate

from amc_zoo import InputError, export, models
from amc_zoo.atomic_io import read_json, write_json
from amc_zoo.datasets import Frames, load_frames
from amc_zoo.inference import LiteClassifier
from amc_zoo.models.classifier import is_recurrent
from amc_zoo.training.config import TrainingConfig
from amc_zoo.training.job import build_method, fit_method

DATA, CHECKED_FRAMES = "sim_rml2016/snr_10", 1024
STEPS, RECURRENT_STEPS = 600, 50  # only int8 needs a trained network, and a recurrent one has no int8 form
ROUNDS = 20


def export_architecture(name: str, directory: Path, train: Frames, test: Frames) -> dict[str, Any]:
    keras.backend.clear_session()
    config = TrainingConfig("supervised", name, batch_size=32, epochs=1, steps_per_epoch=STEPS)
    method = build_method(config, train.classes, train.length)
    if is_recurrent(method.classifier):
        config = replace(config, steps_per_epoch=RECURRENT_STEPS)
    fit_method(config, method, train, None)
    expected = method.predictor.probabilities(test.iq).argmax(1)
    saved = tf.saved_model.load(export.to_saved_model(method.classifier, directory / "saved"))
    (served,) = saved.signatures["serving_default"](iq=test.iq).values()
    result = {"savedmodel": np.mean(np.argmax(served, 1) == expected), "keras": np.mean(expected == test.labels)}
    for kind in ("float", "int8"):
        try:
            finished = export.to_tflite(method.classifier, directory / f"{kind}.tflite", train, kind == "int8")
        except InputError as error:
            print(error)
            continue
        actual = LiteClassifier.open(finished.path).probabilities(test.iq).argmax(1)
        held_out = {"agreement": np.mean(actual == expected), "accuracy": np.mean(actual == test.labels)}
        result[kind] = asdict(finished) | held_out | {"path": finished.path.name}
    return result


def measure_latencies(paths: list[Path]) -> dict[Path, float]:
    """The files take turns, so that a busy spell of the host cannot fall on one alone."""
    classifiers = [LiteClassifier.open(path) for path in paths]
    rounds = [[classifier.measure_latency() for classifier in classifiers] for _ in range(ROUNDS)]
    return dict(zip(paths, np.min(rounds, 0).tolist(), strict=True))


def main(directory: Path) -> None:
    train, test = load_frames(DATA), load_frames(DATA, "test").sample(CHECKED_FRAMES)
    for name in models.ARCHITECTURES:
        if not (path := directory / name / "result.json").exists():
            write_json(path, export_architecture(name, path.parent, train, test))
    timings = measure_latencies(sorted(directory.glob("*/*.tflite")))
    lines: list[list[Any]] = []
    for name in models.ARCHITECTURES:
        result = read_json(directory / name / "result.json")
        line = [name, 100 * result["savedmodel"]]
        for kind in (kind for kind in ("float", "int8") if kind in result):
            latency = timings[directory / name / f"{kind}.tflite"]
            line += [100 * result[kind]["agreement"], round(result[kind]["size"] / 1024), latency]
        lines.append([*line, 100 * (result["int8"]["accuracy"] - result["keras"])] if "int8" in result else line)
    headings = [
        "",
        "SavedModel agrees",
        "float agrees",
        "KB",
        "µs",
        "int8 agrees",
        "KB",
        "µs",
        "int8's change in accuracy",
    ]
    print(tabulate(lines, headings, "pipe", ".1f", ","))


if __name__ == "__main__":
    typer.run(main)
