"""Signal-match with one part changed at a time."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from amc_zoo.benchmarks.suite import (
    Experiment,
    Row,
    Suite,
    compute_mean_accuracy,
    get_config_name,
    render_markdown_table,
)
from amc_zoo.evaluation import plots
from amc_zoo.training.config import TrainingConfig

VARIANTS: dict[str, dict[str, float]] = {
    "whole method": {},
    "no rate matching": {"match_rate": False},
    "no noise matching": {"match_noise": False},
    "no randomisation": {"randomise": False},
    "no self-training": {"self_training": 0},
    "no class shares": {"class_shares": False},
    "with adversarial loss": {"adversarial_weight": 1},
}
TASKS = [
    ("mmda_dataset_a/D1", "mmda_dataset_a/D4"),
    ("mmda_dataset_a/D1", "mmda_dataset_a/D11"),
    ("mmda_dataset_a/D11", "mmda_dataset_a/D3"),
    ("mmda_dataset_b/Ds8", "mmda_dataset_b/Ds4_2"),
]


class Ablation(Suite):
    """Each of `VARIANTS` on four tasks."""

    def list_tasks(self) -> list[tuple[str, str]]:
        return TASKS[1:2] if self.quick else TASKS

    def create_model_experiments(self, config: TrainingConfig) -> list[Experiment]:
        return [
            replace(experiment, role=role)
            for role, changes in VARIANTS.items()
            for experiment in self.create_method_experiments(replace(config, options={**config.options, **changes}))
        ]

    def render_results(self, rows: list[Row]) -> tuple[str, Figure]:
        table = {
            role: [compute_mean_accuracy(rows, role=role, target=t) for _, t in self.list_tasks()] for role in VARIANTS
        }
        names = [f"{get_config_name(source)}→{get_config_name(target)}" for source, target in self.list_tasks()]
        lines = [[role, *values, np.mean(values)] for role, values in table.items()]
        figure, (axes,) = plots.create_panels(width=7, height=4)
        plots.plot_bars(axes, list(table), {"": np.mean(list(table.values()), 1)}, ylabel="mean accuracy (%)")
        return render_markdown_table("Ablation", ["", *names, "mean"], lines), figure
