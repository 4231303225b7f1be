"""A resumable search on one of keras-tuner's stock tuners."""

import contextlib
import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras_tuner

from amc_zoo.atomic_io import validate_resume_settings
from amc_zoo.datasets import Frames
from amc_zoo.errors import InputError
from amc_zoo.runs import Run, RunWriter
from amc_zoo.training.config import TrainingConfig
from amc_zoo.training.inputs import TrainingData
from amc_zoo.training.job import TrainingJob
from amc_zoo.tuning.hypermodel import AdaptationHyperModel


def _is_search_worker() -> bool:
    """Return whether this process runs trials for a chief, whose directory it shares."""
    return bool(os.environ.get("KERASTUNER_ORACLE_IP")) and "chief" not in os.environ.get("KERASTUNER_TUNER_ID", "")


def run_search(
    source: Frames,
    target: Frames,
    directory: Path,
    tuner_name: str,
    trial_count: int,
    space: Mapping[str, Any],
    step_counts: Mapping[str, int],
) -> list[tuple[float, TrainingConfig]]:
    """Return each finished trial's score and config, best first. Under a chief and workers, only the chief gets them.

    Args:
        space: arguments of `AdaptationHyperModel`.
    """
    hypermodel = AdaptationHyperModel(source.classes, source.length, **space)
    settings = {"data": [source.checksum, target.checksum], "tuner": tuner_name, **space, **step_counts}
    validate_resume_settings(directory / "settings.json", settings, "pass a different --output")
    arguments = {"directory": directory, "project_name": "trials", "seed": hypermodel.seed}
    with contextlib.redirect_stdout(sys.stderr):
        if tuner_name == "hyperband":
            tuner = keras_tuner.Hyperband(hypermodel, max_epochs=step_counts["epochs"], **arguments)
            tuner.oracle.max_trials = trial_count
        elif tuner_name == "bayesian":
            tuner = keras_tuner.BayesianOptimization(
                hypermodel, max_trials=trial_count, num_initial_points=4, **arguments
            )
        else:
            tuner = keras_tuner.RandomSearch(hypermodel, max_trials=trial_count, **arguments)
        tuner.search(source, target=target, verbose=2, **step_counts)
    if _is_search_worker():
        return []
    finished = [trial for trial in tuner.oracle.get_best_trials(trial_count) if trial.score is not None]
    if not finished:
        raise InputError(f"no trial finished; {directory} holds their errors")
    return [(-trial.score, hypermodel.create_config(trial.hyperparameters)) for trial in finished]


def tune_and_train(
    config: TrainingConfig,
    data: TrainingData,
    writer: RunWriter,
    tuner_name: str,
    trial_count: int,
    space: Mapping[str, Any],
) -> tuple[list[tuple[float, TrainingConfig]], Run | None]:
    """Search with the method, seed and step counts of `config`, then train the best trial as a run."""
    assert data.target
    if not _is_search_worker():
        writer.acquire_lock()
    space = {**space, "method": config.method, "seed": config.seed}
    step_counts, directory = config.resolve_step_counts(data.source.length), writer.directory / "search"
    ranked = run_search(data.source, data.target, directory, tuner_name, trial_count, space, step_counts)
    if not ranked:
        return [], None
    best = replace(ranked[0][1], epochs=config.epochs, steps_per_epoch=config.steps_per_epoch)
    return ranked, TrainingJob(best, data).run(writer)
