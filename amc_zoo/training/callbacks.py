"""The callbacks that a run adds to `fit`: a progress bar, and checkpoints."""

import math
import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
from tqdm import tqdm

from amc_zoo.atomic_io import read_json, write_atomically, write_json
from amc_zoo.errors import InputError


class ProgressBar(keras.callbacks.Callback):
    """One bar over the complete run, with the time left, on standard error."""

    bar: tqdm | None = None

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self.bar is None:
            steps, epochs = self.params["steps"], self.params["epochs"]
            if epoch:
                print(f"resuming after epoch {epoch} of {epochs}", file=sys.stderr)
            interval_seconds = 0.2 if sys.stderr.isatty() else 5
            self.bar = tqdm(
                desc="training", total=steps * epochs, initial=steps * epoch, unit="step", mininterval=interval_seconds
            )

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self.bar is not None:
            self.bar.update()

    def on_train_end(self, logs: Any = None) -> None:
        if self.bar is not None:
            self.bar.close()


class Checkpoints(keras.callbacks.Callback):
    """Saves a method's state and `history` after each epoch, such that a kill at any moment leaves a valid checkpoint.

    Keras's `BackupAndRestore` writes in place, so a kill during its first save could not be resumed.
    """

    def __init__(self, directory: Path, variable_count: int) -> None:
        super().__init__()
        self.directory, self.history_path = directory, directory / "history.json"
        self.history: list[dict[str, float]] = read_json(self.history_path) if self.history_path.exists() else []
        if self.history:
            with np.load(self._get_state_path(len(self.history))) as saved:
                if len(saved) != variable_count:
                    print("restarting: the checkpoint is of another version of this method", file=sys.stderr)
                    self.history = []

    def _get_state_path(self, completed_epoch_count: int) -> Path:
        return self.directory / f"{completed_epoch_count % 2}.npz"

    def on_train_begin(self, logs: Any = None) -> None:
        if self.history:
            with np.load(self._get_state_path(len(self.history))) as saved:
                self.model.set_state(saved.values())

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"]):
            raise InputError(f"training diverged in epoch {epoch + 1}; set a lower learning_rate")
        with write_atomically(self._get_state_path(epoch + 1)) as staging_path:
            np.savez(staging_path, *self.model.get_state())
        self.history.append({name: float(value) for name, value in logs.items()})
        write_json(self.history_path, self.history)
