"""Every architecture trained with labels on the simulated 11-class set, at one budget."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from amc_zoo.benchmarks.suite import COLUMNS, Experiment, Row, Suite, create_trials, render_markdown_table
from amc_zoo.evaluation import plots
from amc_zoo.models import ARCHITECTURES
from amc_zoo.training.config import TrainingConfig

_LEARNING_RATES = (0.001, 0.004, 0.015)


class Architectures(Suite):
    """Each architecture trains at the best of three learning rates, which are tried for one epoch each."""

    default_models = tuple(ARCHITECTURES)
    default_budget = {"batch_size": 64, "epochs": 10, "steps_per_epoch": 1000}
    columns = (*COLUMNS, "options", "by_snr", "learning_curve")

    def list_tasks(self) -> list[tuple[str, str]]:
        name = "sim_rml2016/snr_10" if self.quick else "sim_rml2016/all"
        return [(name, name)]

    def create_model_experiments(self, config: TrainingConfig) -> list[Experiment]:
        (experiment,) = self.create_labelled_experiments(config)
        rates = [config.options["learning_rate"]] if "learning_rate" in config.options else _LEARNING_RATES
        configs = [
            replace(experiment.config, epochs=1, options={**experiment.config.options, "learning_rate": rate})
            for rate in rates
        ]
        trials = create_trials([[replace(experiment, config=trial_config)] for trial_config in configs])
        return [replace(experiment, trials=trials, is_recorded=True)]

    def render_results(self, rows: list[Row]) -> tuple[str, Figure]:
        rows = sorted(rows, key=lambda row: -row["accuracy"])
        curves = {
            r["model"]: (np.array(list(r["by_snr"]), float), 100 * np.array(list(r["by_snr"].values()))) for r in rows
        }
        lines = [
            [
                row["model"],
                100 * row["accuracy"],
                accuracy[snr >= 10].mean(),
                row["options"]["learning_rate"],
                row["parameters"],
            ]
            for row, (snr, accuracy) in zip(rows, curves.values(), strict=True)
        ]
        figure, (by_snr, by_step) = plots.create_panels(2, width=5.5, height=4.2)
        plots.plot_lines(by_snr, curves, xlabel="SNR (dB)", ylabel="accuracy (%)")
        steps = self.config.steps_per_epoch * np.arange(1, self.config.resolve_step_counts()["epochs"] + 1)
        learning_curves = {row["model"]: (steps, 100 * np.array(row["learning_curve"])) for row in rows}
        plots.plot_lines(by_step, learning_curves, xlabel="step", ylabel="validation accuracy (%)")
        headings = ["architecture", "all SNRs", "10 dB and up", "learning rate", "parameters"]
        return render_markdown_table("Architectures", headings, lines, ("", ".1f", ".1f", "g")), figure
