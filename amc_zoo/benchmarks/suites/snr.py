"""The SNR paper's experiment on the simulated 24-class set: from 20 dB to each lower SNR."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from amc_zoo.benchmarks.suite import (
    BASELINE,
    WITH_LABELS,
    Experiment,
    Row,
    Suite,
    compute_mean_accuracy,
    render_markdown_table,
)
from amc_zoo.datasets.class_lists import CLASSES_2018
from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.modulations import find_modulation
from amc_zoo.evaluation import plots
from amc_zoo.training.config import TrainingConfig

SNRS = (0, 4, 6, 10)
_CNN_STEPS = 6  # times the budget: its steps are far cheaper than the CLDNN's


def _get_data_set_name(snr: int) -> str:
    return f"sim_rml2018/snr_{snr}"


class Snr(Suite):
    """Both of that paper's networks, under each method."""

    baselines = (BASELINE, "dann")
    default_models = ("snr_cnn", "snr_cldnn")
    default_budget = {"batch_size": 64, "epochs": 10, "steps_per_epoch": 100}
    default_frame_length = 128

    @property
    def snrs(self) -> tuple[int, ...]:
        return SNRS[1:2] if self.quick else SNRS

    def list_tasks(self) -> list[tuple[str, str]]:
        return [(_get_data_set_name(20), _get_data_set_name(snr)) for snr in self.snrs]

    def create_model_experiments(self, config: TrainingConfig) -> list[Experiment]:
        if config.model == "snr_cnn":
            config = replace(config, steps_per_epoch=_CNN_STEPS * config.resolve_step_counts()["steps_per_epoch"])
        return super().create_model_experiments(config)

    def _compute_accuracies(self, rows: list[Row], model: str) -> dict[str, Array]:
        """Compute each role's accuracy at each of `snrs`."""
        targets = list(map(_get_data_set_name, self.snrs))
        return {
            role: np.array([compute_mean_accuracy(rows, model=model, role=role, target=target) for target in targets])
            for role in (*self.methods, WITH_LABELS)
        }

    def render_table(self, rows: list[Row]) -> str:
        """Render the table alone, which needs no per-class results."""
        lines = []
        for model in self.models:
            table = self._compute_accuracies(rows, model)
            base, labelled = table[BASELINE].mean(), table[WITH_LABELS].mean()
            for role, values in table.items():
                gap = 100 * (labelled - values.mean()) / (labelled - base)
                lines.append([model, role, *values, values.mean(), gap])
        headings = ["model", "", *(f"{snr} dB" for snr in self.snrs), "mean", "gap left (%)"]
        return render_markdown_table("From 20 dB", headings, lines)

    def render_results(self, rows: list[Row]) -> tuple[str, Figure]:
        figure = Figure(figsize=(14, 9.5 * len(self.models)), layout="constrained")
        for model, part in zip(self.models, figure.subfigures(len(self.models), squeeze=False)[:, 0], strict=True):
            model_rows = [row for row in rows if row["model"] == model]
            table = self._compute_accuracies(rows, model)
            part.suptitle(model, fontweight="bold")
            axes = part.subplot_mosaic([["snr", "class", "class"], [*self.methods, ".", "."][:3]], height_ratios=(3, 4))
            curves = {role: (self.snrs, values) for role, values in table.items()}
            plots.plot_lines(axes["snr"], curves, xlabel="target SNR (dB)", ylabel="accuracy (%)")
            plotted = {
                row["role"]: row
                for row in model_rows
                if row["target"] == _get_data_set_name(4) and row["role"] in self.methods
            }
            if plotted:
                families = [find_modulation(name).family for name in CLASSES_2018]
                order = sorted(range(len(families)), key=lambda index: families.index(families[index]))
                series = {
                    role: [100 * row["by_class"][CLASSES_2018[index]] for index in order]
                    for role, row in plotted.items()
                }
                plots.plot_bars(
                    axes["class"],
                    [CLASSES_2018[index] for index in order],
                    series,
                    ylabel="accuracy at 4 dB, by family (%)",
                )
                for edge in np.flatnonzero(np.diff([families.index(families[index]) for index in order])):
                    axes["class"].axvline(edge + 0.5, color="grey", linewidth=0.6)
            for role, row in plotted.items():
                plots.plot_confusion(axes[role], row["confusion"], row["classes"], f"{role} at 4 dB")
        return self.render_table(rows), figure
