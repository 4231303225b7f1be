"""Measures the preset `base` without adaptation, and training from it on ten labelled frames per class.

    python tools/base_accuracy.py FRAMES_DIRECTORY

It writes base-alone.csv and few-labels.csv in docs/results, whose README lists the files of FRAMES_DIRECTORY.
"""

import csv
import sys
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
from outside_tasks import Task, list_tasks

from amc_zoo import adaptation, models
from amc_zoo.datasets import Frames
from amc_zoo.datasets.builders.mmda import DATASET_B
from amc_zoo.dsp.modulations import find_class_index
from amc_zoo.inference import open_classifier

RESULTS_DIRECTORY = Path(__file__).parents[1] / "docs/results"
SHIFTS = {
    "8 samples per symbol": {},
    "5 samples per symbol": {"samples_per_symbol": 5},
    "6.37 samples per symbol": {"samples_per_symbol": 6.37},
    "8 samples per symbol, 0.05 cycles per sample": {"carrier_offset": 0.05},
}
_FRAMES_PER_CLASS, _SIMULATED_FRAMES_PER_CELL = 10, 50


def load_split(task: Task, split: str, frames_directory: Path) -> Frames:
    arrays = task.load_splits(frames_directory)[split]
    return Frames.from_arrays(arrays["iq"], arrays["label"])


def measure_preset(name: str, frames: Frames, classes: tuple[str, ...]) -> float:
    """Measure the accuracy in per cent when the preset chooses among `classes`."""
    classifier = open_classifier(name)
    columns = [find_class_index(label, classifier.classes) for label in classes]
    predictions = classifier.probabilities(frames.iq)[:, columns].argmax(1)
    return round(100 * float(np.mean(predictions == frames.match_model(classes, frames.length).labels)), 1)


def measure_without_adaptation(frames_directory: Path) -> list[list[object]]:
    classes, sets = tuple(DATASET_B[8].classes), {}
    for name in ("radioml-digital", "usrp", "matlab", "torchsig", "analyzer"):
        sets[name] = load_split(list_tasks()[name], "test", frames_directory)
    for name, changes in SHIFTS.items():
        domain, rng = replace(DATASET_B[8], **changes), np.random.default_rng(0)  # type: ignore[arg-type]
        cells = [(label, snr) for label in classes for snr in domain.snrs]
        signal = np.concatenate([domain.simulate(*cell, _SIMULATED_FRAMES_PER_CELL, rng) for cell in cells])
        labels = np.repeat([label for label, _ in cells], _SIMULATED_FRAMES_PER_CELL)
        sets[f"Ds8 at {name}"] = Frames.from_arrays(signal, labels)
    presets = "base", "rml2016"
    rows = [[name, *(measure_preset(preset, frames, classes) for preset in presets)] for name, frames in sets.items()]
    return [["frames", *presets], *rows]


def measure_few_labels(frames_directory: Path) -> list[list[object]]:
    """The classes get new names, so that the preset's own output weights cannot help."""
    usrp, pluto, ghent = (list_tasks()[name] for name in ("usrp", "pluto", "ghent"))
    usrp = replace(usrp, excluded_classes=())
    sets = {"usrp": (usrp, usrp), "pluto": (pluto, pluto), "ghent": (replace(ghent, target_file=ghent.source), ghent)}
    rows: list[list[object]] = [["frames", "classes", "from base", "compact from random weights"]]
    for name, (training_task, test_task) in sets.items():
        pool, test = (
            load_split(training_task, "validation", frames_directory),
            load_split(test_task, "test", frames_directory),
        )
        names, rng = tuple(f"class {index}" for index in range(len(pool.classes))), np.random.default_rng(0)
        class_rows = (np.flatnonzero(pool.labels == label) for label in range(len(names)))
        few = pool[np.concatenate([rng.choice(indices, _FRAMES_PER_CLASS, replace=False) for indices in class_rows])]
        keras.utils.set_random_seed(0)
        rows.append([name, len(names)])
        for classifier in (models.from_preset("base", names), models.build("compact", classes=names)):
            method = adaptation.Supervised(classifier)
            method.fit(replace(few, classes=names), verbose=0)
            rows[-1].append(round(100 * float(np.mean(method.predictor.logits(test.iq).argmax(1) == test.labels)), 1))
    return rows


if __name__ == "__main__":
    for stem, measure in {"base-alone": measure_without_adaptation, "few-labels": measure_few_labels}.items():
        table = measure(Path(sys.argv[1]))
        with (RESULTS_DIRECTORY / f"{stem}.csv").open("w") as file:
            csv.writer(file, lineterminator="\n").writerows(table)
