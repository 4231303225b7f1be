"""The multimodal paper's own experiments, by default at a width and budget that two cores allow."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from amc_zoo.adaptation import find_method
from amc_zoo.benchmarks.suite import (
    BASELINE,
    COLUMNS,
    Experiment,
    Row,
    Suite,
    compute_mean_accuracy,
    get_config_name,
    render_markdown_table,
)
from amc_zoo.benchmarks.suites.dataset_a import NAMES, DatasetA
from amc_zoo.benchmarks.suites.dataset_b import DatasetB
from amc_zoo.evaluation import plots
from amc_zoo.training.config import TrainingConfig

_VIEWS = {"SPC": "spectrum", "IQ": "iq", "AP": "amplitude_phase"}
# The paper's Table 8, in per cent on D1 to D12.
PAPER_BY_VIEWS = {
    "SPC": (82.53, 89.64, 86.41, 77.59, 75.75, 83.99, 75.90, 75.59, 74.19, 69.54, 62.10, 70.51),
    "IQ": (99.75, 99.97, 98.25, 86.37, 85.08, 86.34, 80.09, 77.01, 78.56, 58.38, 54.19, 57.12),
    "AP": (99.69, 99.81, 98.52, 85.82, 84.50, 85.23, 76.58, 74.34, 84.31, 70.27, 55.00, 73.21),
    "IQ+SPC": (99.77, 99.99, 98.47, 95.19, 89.42, 93.51, 85.11, 82.91, 83.49, 73.52, 68.72, 73.61),
    "IQ+AP": (99.98, 100, 99.60, 95.98, 91.66, 94.96, 87.50, 83.60, 88.51, 71.94, 65.46, 73.50),
    "AP+SPC": (99.78, 99.89, 99.17, 94.19, 90.08, 94.40, 86.54, 81.43, 88.87, 74.62, 69.28, 75.87),
    "IQ+SPC+AP": (99.98, 100, 99.67, 96.94, 94.47, 96.13, 89.25, 86.75, 90.48, 75.72, 71.11, 77.10),
}


class ReducedSuite(Suite):
    """The paper's network at a quarter of its width, with a short budget."""

    default_models = ("multimodal_cnn",)
    default_budget = {"batch_size": 64, "epochs": 5, "steps_per_epoch": 100}
    default_options = {"width": 0.25, "dropout": 0.1, "learning_rate": 4e-3}
    method_with_labels = BASELINE

    def create_experiments(self) -> list[Experiment]:
        """The baselines share the method's optimizer, so they take its rate too."""
        options = self.config.options if self.paper_recipe else {**self.default_options, **self.config.options}
        rate_option = {name: value for name, value in options.items() if name == "learning_rate"}
        return [
            replace(experiment, config=replace(experiment.config, options={**experiment.config.options, **rate_option}))
            if experiment.config.method != self.config.method
            else experiment
            for experiment in super().create_experiments()
        ]


class Table8(ReducedSuite):
    """Training with labels, for each combination of views."""

    default_method = BASELINE
    varied_options = ("views",)

    def list_tasks(self) -> list[tuple[str, str]]:
        return [(name, name) for name in (list(NAMES)[3::7] if self.quick else NAMES)]

    def create_model_experiments(self, config: TrainingConfig) -> list[Experiment]:
        return [
            replace(experiment, role=role)
            for role in PAPER_BY_VIEWS
            for experiment in self.create_method_experiments(
                replace(config, options={**config.options, "views": [_VIEWS[view] for view in role.split("+")]})
            )
        ]

    def render_results(self, rows: list[Row]) -> tuple[str, Figure]:
        measured = {
            role: [compute_mean_accuracy(rows, role=role, target=name) for name in NAMES]
            for role in self.list_roles(rows)
        }
        lines = [
            [label, *map(float, table[role]), np.mean(table[role])]
            for role in measured
            for label, table in ((f"{role}, paper", PAPER_BY_VIEWS), (role, measured))
            if role in table
        ]
        figure, (axes,) = plots.create_panels(width=7, height=4)
        series = {
            "paper": [float(np.mean(values)) for values in PAPER_BY_VIEWS.values()],
            "here": [compute_mean_accuracy(rows, role=role) for role in PAPER_BY_VIEWS],
        }
        plots.plot_bars(axes, list(PAPER_BY_VIEWS), series, ylabel="mean accuracy (%)")
        return render_markdown_table(
            "With labels, by views (Table 8)", ["", *map(get_config_name, NAMES), "mean"], lines
        ), figure


class Table9(ReducedSuite, DatasetA):
    """MMDA-MC on Dataset A; it also renders Table 11."""

    default_method = "mmda"

    def create_labelled_experiments(self, config: TrainingConfig) -> list[Experiment]:
        return []  # they are Table 8's last row


class Table12(ReducedSuite, DatasetB):
    """WMMDA-MC on Dataset B. It and source-only get three seeds, since the tasks with few classes vary by 20 points."""

    default_method = "wmmda"
    baselines = (BASELINE, "mmda")
    columns = (*COLUMNS[:2], "seed", *COLUMNS[2:])

    def create_experiments(self) -> list[Experiment]:
        experiments, variants = [], []
        for experiment in super().create_experiments():
            experiments.append(experiment)
            config = experiment.config
            if experiment.role in (BASELINE, self.config.method) and not self.paper_recipe:
                experiments += [
                    replace(experiment, config=replace(config, seed=seed), file_stem=f"{experiment.name}--{seed}")
                    for seed in (config.seed + 1, config.seed + 2)
                ]
                if paper_options := find_method(config.method).paper_options:
                    config = replace(config, options={**config.options, **paper_options})
                    variants.append(replace(experiment, role=f"{experiment.role} at weight 1", config=config))
        return experiments + variants
