"""Writes the presets with RadioML 2016's classes.

python tools/radioml_presets.py train                      # rml2016
python tools/radioml_presets.py package SUITE_DIRECTORY    # the models of `amc-zoo benchmark architectures`
"""

from pathlib import Path

import keras
import numpy as np
import typer
from train_preset import write_preset

from amc_zoo.atomic_io import read_json
from amc_zoo.datasets import Frames
from amc_zoo.datasets.builders.radioml import SNRS_2016
from amc_zoo.datasets.class_lists import CLASSES_2016
from amc_zoo.simulation.radioml_conditions import RadiomlMixture
from amc_zoo.training.config import TrainingConfig
from amc_zoo.training.job import build_method, fit_method

PRESET_DIRECTORY = Path(__file__).parents[1] / "amc_zoo" / "presets"
FRAME_COUNT, MAX_WEIGHT_BYTES = 400_000, 10**6
app = typer.Typer()


@app.command("train")
def train_preset() -> None:
    mixture = RadiomlMixture(CLASSES_2016, list(range(-18, 43, 4)), generator_fraction=0.75)
    config = TrainingConfig("supervised", "symbol_net", 0, 128, 10, 500, {"learning_rate": 0.01})
    frames = Frames.from_arrays(*mixture.draw(FRAME_COUNT, np.random.default_rng(0)), classes=mixture.classes)
    method = build_method(config, frames.classes, frames.length)
    fit_method(config, method, frames)
    settings = {"model": config.model, **config.resolve_step_counts(), "options": config.options}
    write_preset(method.classifier, mixture, {"settings": settings}, PRESET_DIRECTORY / "rml2016")


@app.command("package")
def package_presets(suite_directory: Path) -> None:
    mixture = RadiomlMixture(CLASSES_2016, list(SNRS_2016), generator_fraction=0)
    for path in sorted(suite_directory.glob("trainings/*.keras")):
        (row,) = read_json(path.with_suffix(".json"))
        if 4 * row["parameters"] < MAX_WEIGHT_BYTES:
            metadata = {"settings": {key: row[key] for key in ("model", "source", "seed", "options")}}
            directory = PRESET_DIRECTORY / f"{row['model']}_sim_rml2016"
            write_preset(keras.saving.load_model(path, compile=False), mixture, metadata, directory)


if __name__ == "__main__":
    app()
