"""Every method with three seeds, one step budget and one tuning budget."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from amc_zoo.adaptation import find_method
from amc_zoo.adaptation.fitting.schedules import select_learning_rate
from amc_zoo.benchmarks.suite import (
    BASELINE,
    COLUMNS,
    Experiment,
    Row,
    Suite,
    compute_mean_accuracy,
    create_trials,
    format_statistics,
    get_config_name,
    render_markdown_table,
)
from amc_zoo.benchmarks.suites.shifts import Shifts
from amc_zoo.datasets.builders.mmda import CLASSES_A
from amc_zoo.errors import InputError
from amc_zoo.evaluation import plots
from amc_zoo.models import build
from amc_zoo.training.config import TrainingConfig

_SEED_COUNT = 3
_PAPER_TASKS = (
    ("mmda_dataset_b/Ds8", "mmda_dataset_b/Ds4_4"),
    ("mmda_dataset_a/D1", "mmda_dataset_a/D4"),
    ("mmda_dataset_a/D1", "mmda_dataset_a/D7"),
    ("mmda_dataset_a/D3", "mmda_dataset_a/D5"),
)
_TUNING_TASKS = (("mmda_dataset_a/D2", "mmda_dataset_a/D11"), ("mmda_dataset_b/Ds8", "mmda_dataset_b/Ds4_6"))
_RATES = "learning_rate", (0.005, 0.015, 0.04)
_ADVERSARIAL_WEIGHTS = "adversarial_weight", (0.1, 0.3, 1.0)
_LOSS_WEIGHTS = "loss_weight", (0.3, 1.0, 3.0)
# Each method's most sensitive option, and the three values that it tries.
_SWEEPS: dict[str, tuple[str, tuple[float, ...]]] = {
    **dict.fromkeys((BASELINE, "augment-only", "signal-match"), _RATES),
    "coral": ("loss_weight", (10.0, 100.0, 1000.0)),
    **dict.fromkeys(("dan", "jan", "cdan", "mcd", "mcc", "pada"), _LOSS_WEIGHTS),
    "adabn": ("", ()),
    "tent": ("learning_rate", (1e-4, 1e-3, 1e-2)),
    "shot": ("learning_rate", (1e-3, 1e-2, 1e-1)),
    **dict.fromkeys(("dann", "mmda", "wmmda"), _ADVERSARIAL_WEIGHTS),
}


class Methods(Suite):
    """Four of the paper's tasks and the shifts suite. A method's option is tuned once, on two other tasks."""

    default_models = ("tiny",)
    default_method = BASELINE
    default_budget = {"batch_size": 64, "epochs": 4, "steps_per_epoch": 125}
    columns = (*COLUMNS[:2], "seed", *COLUMNS[2:5], "options")

    @cached_property
    def groups(self) -> dict[str, list[tuple[str, str]]]:
        """The tasks of each column."""
        groups = {"→".join(map(get_config_name, task)): [task] for task in _PAPER_TASKS[: 1 if self.quick else None]}
        shifts = [list(tasks.values()) for tasks in Shifts(self.config, self.quick).groups.values()]
        return groups | dict(zip(("shifts", "held-out shifts"), shifts[:2], strict=True))

    @property
    def methods(self) -> list[str]:
        """All methods, or the one that was requested beside the baseline."""
        return list(_SWEEPS) if self.config.method == BASELINE else super().methods

    def list_tasks(self) -> list[tuple[str, str]]:
        return [task for tasks in self.groups.values() for task in tasks]

    def create_model_experiments(self, config: TrainingConfig) -> list[Experiment]:
        if config.method_options:
            raise InputError(f"the methods suite tunes the methods' options; omit {', '.join(config.method_options)}")
        experiments, rate = [], select_learning_rate(build(config.model, classes=CLASSES_A, **config.model_options))
        for method in self.methods:
            base, (option, values) = _create_base_config(config, method, rate), _SWEEPS.get(method, _RATES)
            candidates = [replace(base, options={**base.options, option: value}) for value in values]
            trials = create_trials([self.create_method_experiments(item, _TUNING_TASKS) for item in candidates])
            experiments += [
                replace(
                    experiment, config=replace(base, seed=seed), file_stem=f"{experiment.name}--{seed}", trials=trials
                )
                for experiment in self.create_method_experiments(base)
                for seed in range(config.seed, config.seed + _SEED_COUNT)
            ]
        return experiments

    def render_results(self, rows: list[Row]) -> tuple[str, Figure]:
        columns, lines, means = self.groups | {"all tasks": self.list_tasks()}, [], {}
        for method in self.list_roles(rows):
            own_rows = [row for row in rows if row["role"] == method]
            by_seed = [_compute_seed_means(own_rows, tasks) for tasks in columns.values()]
            option = _SWEEPS.get(method, _RATES)[0]
            lines.append([method, own_rows[0]["options"].get(option), *map(format_statistics, by_seed)])
            means[method] = compute_mean_accuracy(own_rows)
        figure, (axes,) = plots.create_panels(width=8, height=4)
        plots.plot_bars(axes, list(means), {"": list(means.values())}, ylabel="mean accuracy (%)")
        return render_markdown_table("Methods", ["method", "tuned value", *columns], lines, "g"), figure


def _create_base_config(config: TrainingConfig, method: str, learning_rate: float) -> TrainingConfig:
    """A source-free method trains on the source for the whole budget, and then adapts for a quarter of it."""
    config = config.replace_method(method)
    if find_method(method).uses_source:
        return replace(config, options={**config.options, "learning_rate": learning_rate})
    counts: dict[str, Any] = config.resolve_step_counts()
    options = {**config.options, "source_steps": counts["epochs"] * counts["steps_per_epoch"]}
    return replace(config, epochs=max(counts["epochs"] // 4, 1), options=options)


def _compute_seed_means(rows: list[Row], tasks: list[tuple[str, str]]) -> Any:
    """Compute the mean accuracy over `tasks` for each seed that has all of them."""
    table = [
        [compute_mean_accuracy(rows, seed=seed, source=source, target=target) for source, target in tasks]
        for seed in {row["seed"] for row in rows}
    ]
    means = np.mean(table, 1)
    return means[~np.isnan(means)]
