"""Trains a preset from random weights on simulated frames, and writes it as a run with its TFLite file.

    python tools/train_preset.py base amc_zoo/presets/base WORK_DIRECTORY

The work directory holds the checkpoints, so repeating the command resumes it. `preset_recipes.py` has the budgets.
"""

import csv
import zipfile
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import keras
import numpy as np
import typer
from preset_recipes import RECIPES, Recipe, stream_scenes
from pretraining import HISTORY_FILE, pretrain_classifier
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, to_iq
from amc_zoo.export import to_tflite
from amc_zoo.inference.pooling import pool_frame_probabilities
from amc_zoo.models import Predictor
from amc_zoo.models.backbone import backbone, freeze_receiver, is_backbone
from amc_zoo.models.classifier import assemble_classifier
from amc_zoo.models.compact import compact
from amc_zoo.models.general import general
from amc_zoo.runs.run import MODEL_FILE, TFLITE_FILE, SimulatorConfig
from amc_zoo.runs.writer import write_metadata

NETWORKS = {network.__name__: network for network in (backbone, compact, general)}
_CALIBRATION_SCENE_COUNT = 2000


def calibrate_confidence(classifier: keras.Model) -> dict[str, float]:
    """Divide the logits by the temperature that gives new scenes, pooled as `classify` does, the least loss."""
    predictor = Predictor(classifier)
    scenes = stream_scenes(predictor.classes, predictor.frame_length, np.random.default_rng(2))
    signals, labels = zip(*islice(scenes, _CALIBRATION_SCENE_COUNT), strict=True)
    starts = np.cumsum([len(signal) for signal in signals])[:-1]
    logits = np.split(predictor.logits(to_iq(np.concatenate(signals))), starts)

    def pool_scenes(temperature: float) -> Array:
        scaled = (softmax(rows / temperature, 1) for rows in logits)
        return np.array([pool_frame_probabilities(rows, predictor.classes) for rows in scaled])

    def compute_loss(temperature: float) -> float:
        return float(-np.log(pool_scenes(temperature)[np.arange(len(labels)), labels]).mean())

    temperature = float(minimize_scalar(compute_loss, bounds=(0.5, 4), options={"xatol": 0.02}).x)
    layer = classifier.get_layer("logits")
    layer.set_weights([weights / temperature for weights in layer.get_weights()])
    pooled = pool_scenes(temperature)
    is_correct, is_confident = pooled.argmax(1) == labels, pooled.max(1) >= 0.9
    return {
        "temperature": temperature,
        "scenes": len(labels),
        "accuracy": float(is_correct.mean()),
        "mean_confidence": float(pooled.max(1).mean()),
        "confident_fraction": float(is_confident.mean()),
        "confident_accuracy": float(is_correct[is_confident].mean()),
    }


def compress_archive(path: Path) -> None:
    """Rewrite a `.keras` file with compression, which Keras reads but does not write."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def write_preset(classifier: keras.Model, mixture: SimulatorConfig, metadata: dict[str, Any], directory: Path) -> None:
    rates = [mixture.samples_per_symbol] if mixture.samples_per_symbol else None
    frames = Frames.from_arrays(mixture.draw(512, np.random.default_rng(0))[0])
    directory.mkdir(parents=True, exist_ok=True)
    classifier.save(directory / MODEL_FILE)
    compress_archive(directory / MODEL_FILE)
    to_tflite(classifier, directory / TFLITE_FILE, frames, samples_per_symbol=rates)
    description = {"classes": mixture.classes, "frame_length": mixture.frame_length, "samples_per_symbol": rates}
    write_metadata(directory, {**description, "simulator": asdict(mixture), **metadata})


def package_classifier(classifier: keras.Model, recipe: Recipe, history_path: Path, directory: Path) -> None:
    """Fix the scale and the level of a trained classifier's logits, and write it."""
    settings: dict[str, Any] = {"model": recipe.network, "batch_size": recipe.batch_size, "steps": recipe.step_count}
    if recipe.scene_fraction:
        settings["calibration"] = calibrate_confidence(classifier)
    # The last class is `unknown`. With its logit at 0, the other logits detect it even after it is removed.
    layer = classifier.get_layer("logits")
    layer.set_weights([weights - weights[..., -1:] for weights in layer.get_weights()])
    if is_backbone(classifier):
        freeze_receiver(classifier)
    rows = csv.DictReader(history_path.read_text().splitlines())
    history = [{key: round(float(value), 4) for key, value in row.items() if value != "NA"} for row in rows]
    write_preset(classifier, recipe.mixtures[0], {"settings": settings, "history": history}, directory)


def main(name: str, directory: Path, work_directory: Path, steps: int | None = None) -> None:
    recipe = replace(RECIPES[name], step_count=steps or RECIPES[name].step_count)
    keras.utils.set_random_seed(0)
    mixture = recipe.mixtures[0]
    classifier = assemble_classifier(recipe.network, NETWORKS[recipe.network], mixture.classes, mixture.frame_length)
    pretrain_classifier(classifier, recipe, work_directory)
    package_classifier(classifier, recipe, work_directory / HISTORY_FILE, directory)


if __name__ == "__main__":
    typer.run(main)
