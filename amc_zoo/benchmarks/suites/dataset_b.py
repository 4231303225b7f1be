"""Dataset B's partial tasks, in the layout of the multimodal paper's Table 12."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from amc_zoo.adaptation import list_method_options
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

TARGETS = [f"mmda_dataset_b/Ds4_{count}" for count in range(1, 9)]
_PRIORS_OPTION = "store_class_shares"

# The paper's figures, in per cent.
PAPER = {
    "paper, target labels": (100, 100, 100, 100, 99.93, 99.09, 89.54, 89.45),
    "paper's source-only": (70.55, 85.10, 57.76, 68.32, 72.63, 66.63, 65.60, 67.26),
    "paper's MMDA-MC": (60.43, 46.79, 63.41, 82.32, 87.10, 80.09, 82.59, 85.02),
    "paper's WMMDA-MC": (100, 98.88, 94.58, 87.92, 99.39, 87.37, 84.49, 85.42),
}


class DatasetB(Suite):
    """From `Ds8` to targets with one to eight of its classes."""

    def list_tasks(self) -> list[tuple[str, str]]:
        return [("mmda_dataset_b/Ds8", target) for target in (TARGETS[1::6] if self.quick else TARGETS)]

    def create_method_experiments(
        self, config: TrainingConfig, tasks: Sequence[tuple[str, str]] = ()
    ) -> list[Experiment]:
        """A task's test split has the classes of its training split, so a method that can store its priors does."""
        if _PRIORS_OPTION in list_method_options(config.method) and config.options.get("class_shares", True):
            config = replace(config, options={_PRIORS_OPTION: True, **config.options})
        return super().create_method_experiments(config, tasks)

    def render_results(self, rows: list[Row]) -> tuple[str, Figure]:
        measured = {
            role: [compute_mean_accuracy(rows, role=role, target=target) for target in TARGETS]
            for role in self.list_roles(rows)
        }
        lines = [[name, *map(float, values), np.mean(values[:7])] for name, values in {**PAPER, **measured}.items()]
        title = "From Ds8 (Table 12)"
        if any(row.get("options", {}).get(_PRIORS_OPTION) for row in rows):
            title += f", with {_PRIORS_OPTION}=true"
        text = render_markdown_table(title, ["", *map(get_config_name, TARGETS), "mean of 1 to 7"], lines)
        figure, (axes,) = plots.create_panels(width=6)
        curves = {role: (np.arange(1, 9), np.array(values)) for role, values in measured.items()}
        plots.plot_lines(axes, curves, xlabel="classes in the target", ylabel="accuracy (%)")
        return text, figure
