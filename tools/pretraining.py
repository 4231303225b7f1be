"""The training loop of the presets. It runs on any Keras back end, and resumes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops
from preset_recipes import Recipe
from pretraining_frames import stream_batches

from amc_zoo.dsp.arrays import Array
from amc_zoo.layers.synchronisation import SYMBOL_RATES, mark_maxima, rotate_phase
from amc_zoo.models.backbone import CLOCK_LAYER, WAVEFORM_LAYER, is_backbone

HISTORY_FILE = "history.csv"
_EPOCH_STEP_COUNT, _WARMUP_STEP_COUNT = 250, 100
_LEARNING_RATE, _WEIGHT_DECAY = 4e-3, 0.02
_LOSS_WEIGHTS = {"label": 1.0, "waveform": 0.3, "clock": 0.12}


class RandomPhase(keras.layers.Layer):
    """Rotates each frame, and mirrors the spectrum of half of them."""

    def __init__(self) -> None:
        super().__init__()
        self.generator = keras.random.SeedGenerator(0)

    def call(self, iq: Any) -> Any:
        cycles, mirror = ops.split(keras.random.uniform((ops.shape(iq)[0], 2), -0.5, 0.5, seed=self.generator), 2, 1)
        i, q = ops.cast(iq[..., 0], "float32"), ops.cast(iq[..., 1], "float32") * ops.where(mirror < 0, -1.0, 1.0)
        return ops.stack(rotate_phase(i, q, cycles), -1)


def compute_clock_loss(clocks: Any, outputs: Any) -> Any:
    """Compute the negative log likelihood of the true symbol rate and timing; 0 for a frame without a clock.

    Args:
        outputs: (batch, 3, rate_count): the scores and the lines of `SymbolClock`.
    """
    symbol_rate, timing = ops.split(clocks, 2, 1)
    selection = mark_maxima(-ops.abs(symbol_rate - SYMBOL_RATES))
    rate_loss = -ops.sum(selection * ops.log_softmax(outputs[:, 0]), 1)
    real, imaginary = ops.unstack(ops.sum(outputs[:, 1:] * selection[:, None], 2), 2, 1)
    # The timing has a von Mises distribution; this approximates the logarithm of its normaliser, Bessel's I0.
    concentration = ops.sqrt(real * real + imaginary * imaginary + 1e-6)
    log_bessel = ops.logaddexp(concentration, -concentration) - np.log(2) - ops.log1p(concentration**2 / 4) / 4
    timing_loss = log_bessel - rotate_phase(real, imaginary, -timing[:, 0])[0]
    has_clock = ops.logical_and(symbol_rate[:, 0] >= SYMBOL_RATES[0], symbol_rate[:, 0] < 0.51)
    return ops.where(has_clock, rate_loss + timing_loss, 0)


def create_training_model(classifier: keras.Model, step_count: int) -> keras.Model:
    """The backbone gets two auxiliary outputs: its clock, and a classifier of its waveform branch alone."""
    outputs = {"label": classifier.get_layer("logits").output}
    if is_backbone(classifier):
        scores, lines = classifier.get_layer(CLOCK_LAYER).output
        hidden = keras.layers.Dense(128, "relu")(classifier.get_layer(WAVEFORM_LAYER).output)
        outputs["waveform"] = keras.layers.Dense(classifier.output_shape[1])(hidden)
        outputs["clock"] = ops.concatenate([ops.expand_dims(scores, 1), lines], 1)
    iq = keras.Input(classifier.input_shape[1:], dtype="float16")
    model = keras.Model(iq, keras.Model(classifier.input, outputs)(RandomPhase()(iq)))
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, step_count - _WARMUP_STEP_COUNT, warmup_target=_LEARNING_RATE, warmup_steps=_WARMUP_STEP_COUNT
    )
    cross_entropy = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(
        keras.optimizers.Muon(
            schedule, weight_decay=_WEIGHT_DECAY, exclude_layers=["logits", "line_weights"], global_clipnorm=2
        ),
        {name: compute_clock_loss if name == "clock" else cross_entropy for name in outputs},
        {name: _LOSS_WEIGHTS[name] for name in outputs},
        {name: ["accuracy"] for name in outputs if name != "clock"},
        jit_compile=True,
    )
    return model


def pretrain_classifier(classifier: keras.Model, recipe: Recipe, work_directory: Path) -> None:
    """Train `classifier` in place. `work_directory` gets a checkpoint and a row of `history.csv` for each epoch."""
    step_count = recipe.step_count
    model, log_path = create_training_model(classifier, step_count), work_directory / HISTORY_FILE
    work_directory.mkdir(parents=True, exist_ok=True)
    finished_epoch_count = len(log_path.read_text().splitlines()[1:]) if log_path.exists() else 0

    def generate_batches() -> Iterator[tuple[Array, dict[str, Array]]]:
        for iq, labels, clocks in stream_batches(recipe, finished_epoch_count * _EPOCH_STEP_COUNT):
            yield iq, {name: clocks if name == "clock" else labels for name in model.output}

    model.optimizer.build(model.trainable_weights)
    model.fit(
        generate_batches(),
        epochs=-(-step_count // _EPOCH_STEP_COUNT),
        steps_per_epoch=min(step_count, _EPOCH_STEP_COUNT),
        callbacks=[
            keras.callbacks.BackupAndRestore(work_directory / "checkpoint", delete_checkpoint=False),
            keras.callbacks.CSVLogger(log_path, append=True),
        ],
        shuffle=False,
        verbose=2,
    )
