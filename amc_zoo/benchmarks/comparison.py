"""Methods, architectures and seeds compared on a user's data."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tabulate import tabulate

from amc_zoo.adaptation import find_method, list_method_options
from amc_zoo.atomic_io import read_json
from amc_zoo.benchmarks.code_digest import compute_code_digest
from amc_zoo.benchmarks.runner import run_suite
from amc_zoo.benchmarks.suite import BASELINE, COLUMNS, Experiment, Row, Suite, format_statistics
from amc_zoo.datasets import Cutting
from amc_zoo.datasets.loading import is_dataset_name
from amc_zoo.errors import InputError
from amc_zoo.evaluation import plots
from amc_zoo.models import find_architecture, list_architecture_options
from amc_zoo.training.config import TrainingConfig
from amc_zoo.training.inputs import InputConfig, require_class_names

DEFAULT_METHODS = (BASELINE, "augment-only", "dann", "signal-match")
_MAX_SEED_COUNT = 100
_CODE_SEPARATOR = "--code-"  # in the name of a result file, before the digest of a user's own code


class Comparison(Suite):
    """Each of `configs` from one source to each target. Target labels only score finished models."""

    columns = (*COLUMNS[:2], "seed", *COLUMNS[2:], "options")

    def __init__(
        self, source: str, targets: Sequence[str], configs: Sequence[TrainingConfig], inputs: InputConfig
    ) -> None:
        super().__init__(replace(configs[0], method=BASELINE, model="compact", seed=0, options={}))
        self.source, self.targets, self.configs = source, targets, configs
        self.inputs, self.cutting = inputs, inputs.cutting
        self._scores_training_frames = False

    def list_tasks(self) -> list[tuple[str, str]]:
        return [(self.source, target) for target in self.targets]

    def describe_data(self, data_dir: str | None) -> dict[str, Any]:
        """Check all data before any training. Methods, architectures and seeds may be added to a finished run."""
        inputs = replace(self.inputs, data_dir=data_dir)
        source = require_class_names(inputs.load_frames(self.source))
        checksums = {self.source: source.checksum}
        for name in self.targets:
            target = require_class_names(inputs.match_model(source.length).load_frames(name))
            checksums[name] = target.cut(source.length).match_model(source.classes, source.length).checksum
            if checksums[name] == source.checksum and not is_dataset_name(name):
                self._scores_training_frames = True
        inputs.validate_usage(source.length)
        return {"checksums": checksums}

    def describe_scored_frames(self, split: str) -> str:
        descriptions = {
            True: f"the {split} split of each TFDS target",
            False: "all frames of each file or directory, which methods adapt to without labels",
        }
        text = ", and on ".join(dict.fromkeys(descriptions[is_dataset_name(name)] for name in self.targets))
        return f"{text}. One target is the labelled training data itself" if self._scores_training_frames else text

    def create_experiments(self) -> list[Experiment]:
        experiments = [item for config in self.configs for item in self.create_method_experiments(config)]
        return [replace(item, file_stem=_create_file_stem(item)) for item in experiments]

    def list_earlier_results(self, directory: Path, experiments: Sequence[Experiment]) -> list[Path]:
        """Of each method and architecture, only the results of the latest code count, and each seed counts once."""
        requested = [directory / f"{experiment.name}.json" for experiment in experiments]
        paths = sorted(directory.glob("*.json"), key=lambda path: (path in requested, path.stat().st_mtime_ns))
        latest_paths, latest_digests = {}, {}
        for path in paths:
            rows = read_json(path)
            row = rows[0]
            names = row["role"], row["model"]
            latest_digests[names] = path.stem.partition(_CODE_SEPARATOR)[2]
            options = repr(sorted(row["options"].items()))
            latest_paths[names, row["seed"], options, frozenset(item["target"] for item in rows)] = path
        return sorted(
            path
            for (names, *_), path in latest_paths.items()
            if path not in requested and path.stem.partition(_CODE_SEPARATOR)[2] == latest_digests[names]
        )

    def render_results(self, rows: list[Row]) -> tuple[str, Figure]:
        rows = _label_option_variants(rows)
        headings = [re.sub(r"([\\|*_<>`\[\]])", r"\\\1", " ".join(name.split())) for name in self._list_headings()]
        text = tabulate(self._list_lines(rows), headings, "pipe", disable_numparse=True)
        figure, panels = plots.create_panels(len(self.targets), width=5.5, height=4)
        for axes, target in zip(panels, self.targets, strict=True):
            groups = self._group_rows(rows, target)
            if groups and all(group[0]["by_snr"] for group in groups.values()):
                curves = {
                    name: (
                        np.array(list(group[0]["by_snr"]), float),
                        100 * np.mean([list(row["by_snr"].values()) for row in group], 0),
                    )
                    for name, group in groups.items()
                }
                plots.plot_lines(axes, curves, xlabel="SNR (dB)", ylabel="accuracy (%)")
            else:
                means = [100 * float(np.mean([row["accuracy"] for row in group])) for group in groups.values()]
                plots.plot_bars(axes, list(groups), {"": means}, ylabel="accuracy (%)")
            axes.set_title(target, parse_math=False)
        return text, figure

    def list_extra_files(self) -> list[str]:
        return ["table.tex", *(f"confusion-{index + 1}.png" for index in range(len(self.targets)))]

    def render_extra_files(self, rows: list[Row]) -> dict[str, str | Figure]:
        rows = _label_option_variants(rows)
        table = tabulate(self._list_lines(rows), self._list_headings(), "latex_booktabs", disable_numparse=True)
        files: dict[str, str | Figure] = {"table.tex": table.replace("±", r"$\pm$") + "\n"}
        for index, target in enumerate(self.targets, 1):
            if groups := self._group_rows(rows, target):
                figure, panels = plots.create_panels(len(groups), height=4.8, column_count=4)
                figure.suptitle(target, parse_math=False)
                for axes, (name, group) in zip(panels, groups.items(), strict=True):
                    plots.plot_confusion(
                        axes, np.sum([row["confusion"] for row in group], 0).tolist(), group[0]["classes"], name
                    )
                files[f"confusion-{index}.png"] = figure
        return files

    def _list_headings(self) -> list[str]:
        return ["method", "architecture", *self.targets, *["mean"] * (len(self.targets) > 1)]

    def _list_lines(self, rows: list[Row]) -> list[list[str]]:
        """Each cell is the mean and the sample standard deviation over the seeds that have all its targets."""
        lines = []
        for method, model in dict.fromkeys((row["role"], row["model"]) for row in rows):
            values = {
                (r["seed"], r["target"]): r["accuracy"] for r in rows if (r["role"], r["model"]) == (method, model)
            }
            table = 100 * np.array(
                [[values.get((seed, name), np.nan) for name in self.targets] for seed in {seed for seed, _ in values}]
            )
            columns = [*table.T, *[table.mean(1)] * (len(self.targets) > 1)]
            lines.append([method, model, *(format_statistics(column[~np.isnan(column)]) for column in columns)])
        return lines

    def _group_rows(self, rows: list[Row], target: str) -> dict[str, list[Row]]:
        groups: dict[str, list[Row]] = {}
        has_one_model = len({row["model"] for row in rows}) == 1
        for row in rows:
            if row["target"] == target:
                groups.setdefault(row["role"] if has_one_model else f"{row['role']}, {row['model']}", []).append(row)
        return groups


def _create_file_stem(experiment: Experiment) -> str:
    config = experiment.config
    # The digest tells options and targets apart, whose names need not be valid in a file's name.
    digest = hashlib.sha256(repr(experiment).encode()).hexdigest()[:12]
    stem = f"{experiment.role}--{config.model}--{config.seed}--{digest}"
    definitions = {config.method: find_method(config.method), config.model: find_architecture(config.model)}
    code_digest = compute_code_digest(definitions)
    return f"{stem}{_CODE_SEPARATOR}{code_digest}" if code_digest else stem


def _label_option_variants(rows: list[Row]) -> list[Row]:
    """Append to each role the options that differ among the rows of its method and architecture."""
    labelled_rows = []
    for row in rows:
        variants = [other["options"] for other in rows if all(other[key] == row[key] for key in ("role", "model"))]
        settings = [
            f"{name}={value}"
            for name, value in sorted(row["options"].items())
            if any(options.get(name) != value for options in variants)
        ]
        labelled_rows.append({**row, "role": f"{row['role']} ({', '.join(settings)})"} if settings else row)
    return labelled_rows


def compare(
    source: str | os.PathLike[str],
    targets: Sequence[str | os.PathLike[str]] | str | os.PathLike[str],
    output_directory: str | os.PathLike[str],
    methods: Sequence[str] = DEFAULT_METHODS,
    models: Sequence[str] = ("compact",),
    seeds: int = 3,
    *,
    batch_size: int | None = None,
    epochs: int | None = None,
    steps_per_epoch: int | None = None,
    options: Mapping[str, Any] | None = None,
    cutting: Cutting | None = None,
    frame_length: int | None = None,
    jobs: int = 1,
    shard: tuple[int, int] = (1, 1),
    split: str | None = None,
    data_dir: str | None = None,
    overwrite: bool = False,
) -> str:
    """Train each method, architecture and seed, write the results to `output_directory`, and return the table.

    The table keeps the results of earlier calls with the same `output_directory`.

    Args:
        source, targets: TFDS names, files or directories, all with labels. A TFDS target is adapted to on its train
            split and scored on `split`, by default the test split; any other on all its frames.
        seeds: how many; they count from 0.
        batch_size, epochs, steps_per_epoch: None is each method's default.
        options: each goes to the methods and architectures that have it.
        frame_length: recordings are cut to it, and frame files must have it.
    """
    names = list(dict.fromkeys(map(str, [targets] if isinstance(targets, str | os.PathLike) else targets)))
    if not (names and methods and models) or isinstance(methods, str) or isinstance(models, str):
        raise InputError("targets, methods and models must each be a list with at least one name")
    if not 1 <= seeds <= _MAX_SEED_COUNT:
        raise InputError(f"seeds must be from 1 to {_MAX_SEED_COUNT}; got {seeds}")
    if split and not any(map(is_dataset_name, names)):
        raise InputError("--split selects a split of a TFDS target; a file or directory is scored on all its frames")
    configs, options = [], options or {}
    for model, method, seed in product(dict.fromkeys(models), dict.fromkeys(methods), range(seeds)):
        valid_names = list_method_options(method).keys() | list_architecture_options(model).keys()
        own_options = {name: value for name, value in options.items() if name in valid_names}
        configs.append(TrainingConfig(method, model, seed, batch_size, epochs, steps_per_epoch, own_options))
    if unused := options.keys() - {name for config in configs for name in config.options}:
        raise InputError(f"none of the methods and architectures has the option {', '.join(sorted(unused))}")
    cutting = cutting or Cutting()
    inputs = InputConfig(replace(cutting, length=frame_length or cutting.length), data_dir, frame_length)
    comparison = Comparison(os.fspath(source), names, configs, inputs)
    return run_suite(comparison, Path(output_directory), jobs, shard, split or "test", data_dir, overwrite)
