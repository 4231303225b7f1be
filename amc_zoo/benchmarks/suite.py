"""The base class of suites: the experiments to run, and the presentation of their results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from matplotlib.figure import Figure
from tabulate import tabulate

from amc_zoo.adaptation import find_method
from amc_zoo.datasets import Cutting
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.evaluation import plots
from amc_zoo.training.config import TrainingConfig

type Row = dict[str, Any]
BASELINE, WITH_LABELS = "source-only", "target labels"
COLUMNS = (
    "role",
    "model",
    "source",
    "target",
    "accuracy",
    "estimated_accuracy",
    "worst_class",
    "parameters",
    "frames_per_second",
)


@dataclass(frozen=True)
class Experiment:
    """One model, scored on each of `targets`; a method that adapts has only one. `role` is its name in tables.

    Attributes:
        trials: are scored on validation splits first. The model gets the options with the best mean among them.
        is_recorded: also store its learning curve, and its classifier beside its result file.
    """

    role: str
    config: TrainingConfig
    source: str
    targets: tuple[str, ...]
    file_stem: str | None = None
    trials: tuple[Experiment, ...] = field(default=(), repr=False)
    is_recorded: bool = field(default=False, repr=False)

    @property
    def name(self) -> str:
        """The name of its result file."""
        if self.file_stem:
            return self.file_stem
        target = self.targets[0] if find_method(self.config.method).uses_target else "all"
        return "--".join((self.role, self.config.model, self.source, target)).replace("/", "-").replace(" ", "-")


class Suite:
    """By default: each task under the method, source-only, and the target's own labels.

    Args:
        config: what is measured. Its baselines get the same network and the same number of steps.
        quick: runs a few tasks only.
        model: the one architecture to run, in place of the suite's own.
        frame_length: longer frames are split into several of this length.
        paper_recipe: every model gets the multimodal paper's network and full budget.
    """

    baselines: ClassVar[Sequence[str]] = (BASELINE,)
    method_with_labels: ClassVar[str] = "supervised"
    default_method: ClassVar[str] = "signal-match"
    default_models: ClassVar[Sequence[str]] = ("compact",)
    default_options: ClassVar[dict[str, float]] = {}
    varied_options: ClassVar[Sequence[str]] = ()  # those that every experiment overrides
    default_budget: ClassVar[dict[str, int]] = {}
    default_frame_length: ClassVar[int | None] = None
    columns: ClassVar[Sequence[str]] = COLUMNS
    cutting = Cutting()

    def __init__(
        self,
        config: TrainingConfig,
        quick: bool = False,
        model: str | None = None,
        frame_length: int | None = None,
        paper_recipe: bool = False,
    ) -> None:
        budget: dict[str, Any] = {key: getattr(config, key) or value for key, value in self.default_budget.items()}
        unused_options = find_method(config.method).unused_options
        default_options = {name: value for name, value in self.default_options.items() if name not in unused_options}
        options = config.options if paper_recipe else {**default_options, **config.options}
        self.config, self.quick, self.paper_recipe = replace(config, options=options, **budget), quick, paper_recipe
        self.models = [model] if model else self.default_models
        self.frame_length = frame_length or self.default_frame_length

    def list_tasks(self) -> list[tuple[str, str]]:
        """Return (source, target) pairs of TFDS names."""
        raise NotImplementedError

    def render_results(self, rows: list[Row]) -> tuple[str, Figure]:
        """Render Markdown tables and a figure of the results so far."""
        raise NotImplementedError

    def list_extra_files(self) -> list[str]:
        """Return the names that `render_extra_files` can return."""
        return []

    def render_extra_files(self, rows: list[Row]) -> dict[str, str | Figure]:
        """Render further texts and figures, by file name."""
        return {}

    def describe_data(self, data_dir: str | None) -> dict[str, Any]:
        """Return what identifies the data, beyond the suite's name. A run resumes only if it is unchanged."""
        return {}

    def describe_scored_frames(self, split: str) -> str:
        """Return the frames that models are scored on, for the caption."""
        return f"{split} splits"

    def list_earlier_results(self, directory: Path, experiments: Sequence[Experiment]) -> list[Path]:
        """Return the result files in `directory` that belong in the tables, other than those of `experiments`."""
        return []

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys((*self.baselines, self.config.method)))

    @staticmethod
    def list_roles(rows: list[Row]) -> list[str]:
        """Return the distinct roles of `rows`, in order."""
        return list(dict.fromkeys(row["role"] for row in rows))

    def create_experiments(self) -> list[Experiment]:
        """Create the experiments of all architectures."""
        configs = [replace(self.config, model=model) for model in self.models]
        return [experiment for config in configs for experiment in self.create_model_experiments(config)]

    def validate_request(self, method: str | None, options: Mapping[str, Any]) -> None:
        """Raise `InputError` if no experiment uses the requested `method`, or one of the requested `options`."""
        configs = [item.config for experiment in self.create_experiments() for item in (experiment, *experiment.trials)]
        if method and method not in (methods := dict.fromkeys(config.method for config in configs)):
            raise InputError(f"this suite trains only {', '.join(methods)}; omit --method {method}")
        for name, value in options.items():
            if name in self.varied_options or all(config.options.get(name) != value for config in configs):
                raise InputError(f"this suite determines {name} itself, or does not use it; omit --set {name}")

    def create_model_experiments(self, config: TrainingConfig) -> list[Experiment]:
        """Create the experiments of one architecture."""
        configs = [config if method == config.method else config.replace_method(method) for method in self.methods]
        return [
            *self.create_labelled_experiments(config),
            *(experiment for method_config in configs for experiment in self.create_method_experiments(method_config)),
        ]

    def create_labelled_experiments(self, config: TrainingConfig) -> list[Experiment]:
        """Create one experiment per target that trains on its labels."""
        targets = dict.fromkeys(target for _, target in self.list_tasks())
        return [
            Experiment(WITH_LABELS, config.replace_method(self.method_with_labels), target, (target,))
            for target in targets
        ]

    def create_method_experiments(
        self, config: TrainingConfig, tasks: Sequence[tuple[str, str]] = ()
    ) -> list[Experiment]:
        """Create one experiment per task, or one per source if the method uses no target."""
        tasks = tasks or self.list_tasks()
        if find_method(config.method).uses_target:
            return [Experiment(config.method, config, source, (target,)) for source, target in tasks]
        template = Experiment(config.method, config, "", ())
        sources = dict.fromkeys(source for source, _ in tasks)
        return [
            replace(template, source=source, targets=tuple(target for other, target in tasks if other == source))
            for source in sources
        ]


def create_trials(candidates: Sequence[Sequence[Experiment]]) -> tuple[Experiment, ...]:
    """Flatten the experiments of each candidate's options, with file names that tell the candidates apart."""
    return tuple(
        replace(trial, file_stem=f"trial-{index}--{trial.name}")
        for index, trials in enumerate(candidates)
        for trial in trials
    )


def format_statistics(values: Array) -> str:
    """Format the mean and, of several values, the sample standard deviation."""
    if len(values) < 2:
        return "".join(f"{value:.1f}" for value in values)
    return f"{values.mean():.1f} ± {values.std(ddof=1):.1f}"


def get_config_name(name: str) -> str:
    """Return the part of a TFDS name after the slash."""
    return name.partition("/")[2]


def compute_mean_accuracy(rows: list[Row], **criteria: Any) -> float:
    """Compute the mean, in per cent, over the rows that match `criteria`; NaN if there are none."""
    accuracies = [row["accuracy"] for row in rows if all(row[key] == value for key, value in criteria.items())]
    return 100 * float(np.mean(accuracies)) if accuracies else np.nan


def render_markdown_table(
    title: str, headings: Sequence[str], lines: Sequence[Sequence[Any]], number_format: str | Sequence[str] = ".1f"
) -> str:
    """Render a titled table, with NaN as an empty cell."""
    cells = [[None if isinstance(cell, float) and np.isnan(cell) else cell for cell in line] for line in lines]
    return f"### {title}\n\n{tabulate(cells, headings, 'pipe', floatfmt=number_format, intfmt=',')}\n\n"


def render_task_results(
    title: str, tasks: Mapping[str, tuple[str, str]], methods: Sequence[str], rows: list[Row]
) -> tuple[str, Figure]:
    """Render a table and a bar chart with each named task's accuracies, and the last method's own estimate."""
    table = {
        role: [
            compute_mean_accuracy(rows, role=role, source=source, target=target) for source, target in tasks.values()
        ]
        for role in methods
    }
    table[WITH_LABELS] = [compute_mean_accuracy(rows, role=WITH_LABELS, target=target) for _, target in tasks.values()]
    estimates = {
        (row["source"], row["target"]): row.get("estimated_accuracy") for row in rows if row["role"] == methods[-1]
    }
    estimate_column = [100 * float(estimates.get(task) or np.nan) for task in tasks.values()]
    lines = [
        *zip(tasks, *table.values(), estimate_column, strict=True),
        ("mean", *map(np.mean, table.values()), np.nan),
    ]
    figure, (axes,) = plots.create_panels(width=9, height=4.5)
    plots.plot_bars(axes, list(tasks), table, ylabel="accuracy (%)")
    return render_markdown_table(title, ["task", *table, f"{methods[-1]}'s estimate"], lines), figure
