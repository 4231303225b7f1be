"""The callback that keeps a method's step, learning rate and `refresh` in line with Keras's loop."""

import tempfile
from collections.abc import Sequence
from typing import Any

import keras

from amc_zoo.adaptation.fitting.batching import BatchDataset

_RATE_CALLBACKS = (keras.callbacks.LearningRateScheduler, keras.callbacks.ReduceLROnPlateau)


class StepScheduler(keras.callbacks.Callback):
    """Runs before the user's callbacks. It takes the step from the epoch, so it is correct after a resume too."""

    def __init__(self, dataset: BatchDataset, steps_per_epoch: int, epochs: int, callbacks: Sequence[Any]) -> None:
        super().__init__()
        self.dataset, self.steps_per_epoch, self.total_steps = dataset, steps_per_epoch, steps_per_epoch * epochs
        self.has_rate_callback = any(isinstance(callback, _RATE_CALLBACKS) for callback in callbacks)
        self.first_step: int | None = None
        self.stage = -1

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self.first_step is None:
            self.model.schedule.start(not self.has_rate_callback, is_resumed=epoch > 0)
        self.dataset.epoch, self.first_step = epoch, epoch * self.steps_per_epoch
        self.model.step.assign(self.first_step)
        self.model.total_steps.assign(self.total_steps)

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        stage = ((self.first_step or 0) + batch) * self.model.refreshes // self.total_steps
        if stage != self.stage:
            self.stage = stage
            self.model.refresh(stage / self.model.refreshes)

    def on_train_end(self, logs: Any = None) -> None:
        self.model.finalise()


def clear_restored_epoch(model: keras.Model) -> None:
    """Restore a backup of epoch 0. After `BackupAndRestore`, every later `fit` would skip the restored epochs."""
    with tempfile.TemporaryDirectory() as directory:
        callback = keras.callbacks.BackupAndRestore(directory)
        callback.set_model(model)
        callback.on_epoch_end(-1)
        callback.on_train_begin()
