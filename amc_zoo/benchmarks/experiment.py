"""Trains and scores one model of a suite."""

import time
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from amc_zoo.adaptation import Method
from amc_zoo.atomic_io import read_json, write_atomically, write_json
from amc_zoo.benchmarks.suite import Experiment
from amc_zoo.datasets import Cutting, Frames, load_frames
from amc_zoo.datasets.loading import is_dataset_name
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.evaluation.metrics import score
from amc_zoo.models.size import count_parameters
from amc_zoo.training.config import TrainingConfig
from amc_zoo.training.job import build_method, fit_method

_CURVE_FRAME_COUNT = 4096
_compiled_methods: dict[str, tuple[Method, dict[int, list[Array]]]] = {}


def clear_compiled_methods() -> None:
    """Discard the cached method. Its key holds names, which may refer to other code in the next suite."""
    _compiled_methods.clear()


def get_reset_method(config: TrainingConfig, source: Frames) -> Method:
    """Return a method in its initial state. Tasks and seeds share one, since compiling takes much of a run."""
    key = repr((replace(config, seed=0), source.classes, source.length))
    if key not in _compiled_methods:
        clear_compiled_methods()
        keras.backend.clear_session()
        method = build_method(config, source.classes, source.length)
        _compiled_methods[key] = method, {config.seed: method.get_state()}
    method, initial_states = _compiled_methods[key]
    if config.seed not in initial_states:
        initial_states[config.seed] = build_method(config, source.classes, source.length).get_state()
    method.seed = config.seed
    method.rollback = config.options.get("rollback", False)  # comparisons are of the published methods
    method.set_state(initial_states[config.seed])
    return method


class _EpochRecorder(keras.callbacks.Callback):
    """Records each epoch's seconds, and the accuracy on `validation` after it."""

    def __init__(self, validation: Frames | None) -> None:
        super().__init__()
        self.validation, self.start_time = validation, 0.0
        self.durations: list[float] = []
        self.accuracies: list[float] = []

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.start_time = time.perf_counter()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.durations.append(time.perf_counter() - self.start_time)
        if self.validation:
            self.accuracies.append(round(score(self.model.predictor, [self.validation]).accuracy, 4))


@dataclass(frozen=True)
class ExperimentRunner:
    """The settings that all experiments of a suite share. It is sent to worker processes."""

    split: str
    frame_length: int | None
    data_dir: str | None
    paper_recipe: bool
    cutting: Cutting

    def __call__(self, experiment: Experiment, path: Path) -> None:
        """Write a row for each target to `path`."""
        source = self._load_frames(experiment.source, "train")
        config = self._select_config(experiment, path.parent)
        if self.paper_recipe:
            config = replace(config, batch_size=None, epochs=None, steps_per_epoch=None).apply_paper_budget(len(source))
        method = get_reset_method(config, source)
        target = None
        if method.uses_target:
            target = self._load_frames(experiment.targets[0], "train", source.length).unlabelled().cut(source.length)
        validation = self._load_frames(experiment.source, "validation") if experiment.is_recorded else None
        recorder = _EpochRecorder(validation and validation.sample(_CURVE_FRAME_COUNT))
        fit_method(config, method, source, target, callbacks=[recorder])
        step_counts = config.resolve_step_counts(source.length)
        shared = {
            "role": experiment.role,
            "model": config.model,
            "source": experiment.source,
            "seed": config.seed,
            "options": dict(config.options),
            "estimated_accuracy": target and method.findings(target).get("estimated_accuracy"),
            "parameters": count_parameters(method.classifier),
            "frames_per_second": round(
                step_counts["batch_size"] * step_counts["steps_per_epoch"] / np.median(recorder.durations)
            ),
        }
        if experiment.is_recorded:
            shared["learning_curve"] = recorder.accuracies
            with write_atomically(path.with_suffix(".keras")) as staging_path:
                method.classifier.save(staging_path)
        rows = []
        for name in experiment.targets:
            scores = score(method.predictor, [self._load_frames(name, self.split, source.length)])
            rows.append({**shared, "target": name, **asdict(scores), "worst_class": min(scores.by_class.values())})
        write_json(path, rows)

    def _select_config(self, experiment: Experiment, directory: Path) -> TrainingConfig:
        """Run the trials that have no result yet, and apply the options of the best."""
        options, accuracies = {}, defaultdict[str, list[float]](list)
        for trial in experiment.trials:
            if not (path := directory / f"{trial.name}.json").exists():
                replace(self, split="validation")(trial, path)
            key = repr(trial.config.options)
            options[key] = trial.config.options
            accuracies[key] += [row["accuracy"] for row in read_json(path)]
        if not options:
            return experiment.config
        return replace(experiment.config, options=options[max(options, key=lambda key: np.mean(accuracies[key]))])

    def _load_frames(self, name: str, split: str, length: int | None = None) -> Frames:
        """A file has no splits, so a target's frames are both adapted to and, with their labels, scored."""
        cutting = replace(self.cutting, length=length or self.cutting.length)
        frames = load_frames(name, split if is_dataset_name(name) else "train", cutting, self.data_dir)
        if self.frame_length and self.frame_length > frames.length:
            raise InputError(f"--frame-length is {self.frame_length}, but {name} has frames of {frames.length} samples")
        return frames.cut(self.frame_length or frames.length)
