"""Trains a preset on simulated frames, and writes it as a run with its TFLite file. It resumes.

    python tools/train_preset.py general amc_zoo/presets/general WORK_DIRECTORY [--start RUN]

The work directory holds the frames, about 0.6 GB, and the checkpoints. `--start` continues from an earlier preset.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras
import numpy as np
import typer
from keras import ops
from preset_pool import CLASSES, FRAME_LENGTH, load_pool
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array
from amc_zoo.export import to_tflite
from amc_zoo.inference.pooling import pool_frame_probabilities
from amc_zoo.models.classifier import assemble_classifier, class_names, load_classifier
from amc_zoo.models.compact import compact
from amc_zoo.models.general import general
from amc_zoo.runs.run import MODEL_FILE, TFLITE_FILE
from amc_zoo.runs.writer import write_metadata
from amc_zoo.simulation.conditions import Mixture
from amc_zoo.simulation.radioml_conditions import RadiomlMixture

EMBEDDED = "OOK PAM4 BPSK QPSK 8PSK QAM16 QAM64 2FSK 4FSK GFSK GMSK AM-DSB-WC AM-SSB-SC FM carrier unknown"
PRESETS = {"general": (general, Mixture(CLASSES, FRAME_LENGTH)), "embedded": (compact, Mixture(EMBEDDED.split(), 128))}
BATCH_SIZE, EPOCH_COUNT, LEARNING_RATE, HELD_OUT_SHARD_COUNT = 128, 20, 4e-3, 16


class RandomPhase(keras.layers.Layer):
    """Rotates each frame, and mirrors the spectrum of half of them."""

    def __init__(self) -> None:
        super().__init__()
        self.generator = keras.random.SeedGenerator(0)

    def call(self, iq: Any) -> Any:
        angle, mirror = ops.split(keras.random.uniform((ops.shape(iq)[0], 2), -np.pi, np.pi, seed=self.generator), 2, 1)
        i, q = ops.cast(iq[..., 0], "float32"), ops.cast(iq[..., 1], "float32") * ops.where(mirror < 0, -1.0, 1.0)
        return ops.stack([i * ops.cos(angle) - q * ops.sin(angle), i * ops.sin(angle) + q * ops.cos(angle)], -1)


def map_labels(labels: Array, classes: list[str]) -> Array:
    """Map the pool's labels to a preset's; -1 where it has no class. OFDM and chirps are otherwise unknown."""
    names = [name if name in classes or name not in ("OFDM", "chirp") else "unknown" for name in CLASSES]
    return np.array([classes.index(name) if name in classes else -1 for name in names])[labels]


def generate_batches(pool: dict[str, Array], classes: list[str], length: int) -> Iterator[tuple[Array, Array]]:
    labels, rng = map_labels(pool["label"], classes), np.random.default_rng(0)
    usable = np.flatnonzero(labels >= 0)
    while True:
        rows, start = rng.choice(usable, BATCH_SIZE), rng.integers(FRAME_LENGTH - length + 1)
        yield pool["iq"][rows, start : start + length], labels[rows]


def copy_weights(start: keras.Model, classifier: keras.Model) -> None:
    """Continue from an earlier preset. Inputs that it lacks get zero weights, and classes are matched by name."""
    pairs = zip(
        *([layer for layer in model.layers if layer.weights][:-1] for model in (start, classifier)), strict=True
    )
    columns = [
        class_names(start).index(name if name in class_names(start) else "unknown") for name in class_names(classifier)
    ]
    for old_layer, layer in pairs:
        weights = layer.get_weights()
        for old, new in zip(old_layer.get_weights(), weights, strict=True):
            old = old[..., columns] if layer.name == "logits" else old
            new *= new.ndim == 1
            new[: len(old)] = old
        layer.set_weights(weights)


def calibrate_confidence(classifier: keras.Model, pool: dict[str, Array], classes: list[str]) -> dict[str, float]:
    """Divide the logits by the temperature that gives held-out scenes, pooled as `classify` does, the least loss."""
    labels, length = map_labels(pool["label"], classes), classifier.input_shape[1]
    iq = pool["iq"][labels >= 0].astype(np.float32).reshape(-1, length, 2)
    labels, scenes = (values[labels >= 0].repeat(FRAME_LENGTH // length) for values in (labels, pool["scene"]))
    layer, starts = classifier.get_layer("logits"), np.flatnonzero(np.diff(scenes, prepend=-1))
    logits = np.split(keras.Model(classifier.input, layer.output).predict(iq, 1024, verbose=0), starts[1:])

    def pool_scenes(temperature: float) -> Array:
        return np.array([pool_frame_probabilities(softmax(rows / temperature, 1), tuple(classes)) for rows in logits])

    def compute_loss(temperature: float) -> float:
        return float(-np.log(pool_scenes(temperature)[np.arange(len(starts)), labels[starts]]).mean())

    temperature = float(minimize_scalar(compute_loss, bounds=(0.5, 4), options={"xatol": 0.02}).x)
    layer.set_weights([weights / temperature for weights in layer.get_weights()])
    pooled = pool_scenes(temperature)
    is_correct, is_confident = pooled.argmax(1) == labels[starts], pooled.max(1) >= 0.9
    return {
        "temperature": temperature,
        "scenes": len(starts),
        "accuracy": float(is_correct.mean()),
        "mean_confidence": float(pooled.max(1).mean()),
        "confident_fraction": float(is_confident.mean()),
        "confident_accuracy": float(is_correct[is_confident].mean()),
    }


def train_classifier(classifier: keras.Model, name: str, work_directory: Path, steps: int, shard_count: int) -> None:
    classes, length = list(PRESETS[name][1].classes), classifier.input_shape[1]
    iq = keras.Input((length, 2), dtype="float16")
    model = keras.Model(iq, classifier(RandomPhase()(iq)))
    schedule = keras.optimizers.schedules.CosineDecay(0.0, steps - 300, warmup_target=LEARNING_RATE, warmup_steps=300)
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=0.03)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"], jit_compile=True)
    history = model.fit(
        generate_batches(load_pool(work_directory, shard_count), classes, length),
        epochs=EPOCH_COUNT,
        steps_per_epoch=steps // EPOCH_COUNT,
        callbacks=[keras.callbacks.BackupAndRestore(work_directory / f"{name}_checkpoints", double_checkpoint=True)],
        shuffle=False,
        verbose=2,
    ).history
    calibration = calibrate_confidence(classifier, load_pool(work_directory, HELD_OUT_SHARD_COUNT, True), classes)
    settings = {"model": classifier.name, "learning_rate": LEARNING_RATE, "batch_size": BATCH_SIZE, "steps": steps}
    epochs = [dict(zip(history, values, strict=True)) for values in zip(*history.values(), strict=True)]
    metadata = {"settings": {**settings, "shards": shard_count, "calibration": calibration}, "history": epochs}
    (work_directory / f"{name}.json").write_text(json.dumps(metadata))
    classifier.save_weights(work_directory / f"{name}.weights.h5")
    print(calibration)


def write_preset(
    classifier: keras.Model, mixture: Mixture | RadiomlMixture, metadata: dict[str, Any], directory: Path
) -> None:
    rates, frames = [mixture.samples_per_symbol], mixture.draw(512, np.random.default_rng(0))[0]
    directory.mkdir(parents=True, exist_ok=True)
    classifier.save(directory / MODEL_FILE)
    to_tflite(classifier, directory / TFLITE_FILE, Frames.from_arrays(frames), samples_per_symbol=rates)
    description = {"classes": mixture.classes, "frame_length": mixture.frame_length, "samples_per_symbol": rates}
    write_metadata(directory, {**description, "simulator": asdict(mixture), **metadata})


def main(
    name: str,
    directory: Path,
    work_directory: Path,
    steps: int = 14_000,
    shards: int = 200,
    start: Path | None = None,
) -> None:
    body, mixture = PRESETS[name]
    keras.utils.set_random_seed(0)
    classifier = assemble_classifier(body.__name__, body, mixture.classes, mixture.frame_length)
    if not (weights_path := work_directory / f"{name}.weights.h5").exists():
        if start:
            copy_weights(load_classifier(start), classifier)
        train_classifier(classifier, name, work_directory, steps, shards)
    classifier.load_weights(weights_path)
    write_preset(classifier, mixture, json.loads((work_directory / f"{name}.json").read_text()), directory)


if __name__ == "__main__":
    typer.run(main)
