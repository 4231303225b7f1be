"""Runs a suite. Each experiment writes its own result file, so finished work is never lost or repeated."""

import csv
import io
import os
import sys
from collections.abc import Iterator
from concurrent.futures import as_completed
from dataclasses import asdict
from functools import partial
from itertools import starmap
from pathlib import Path

import tensorflow as tf
from matplotlib.figure import Figure
from tqdm import tqdm

from amc_zoo.atomic_io import TrackedDirectory, read_json, validate_resume_settings
from amc_zoo.benchmarks.experiment import ExperimentRunner, clear_compiled_methods
from amc_zoo.benchmarks.suite import Experiment, Row, Suite
from amc_zoo.datasets.builders.base import prepare_builder
from amc_zoo.datasets.loading import is_dataset_name
from amc_zoo.process_pool import open_process_pool

_RESULT_FILES = ("results.csv", "tables.md", "plot.png")


def run_suite(
    suite: Suite,
    directory: Path,
    jobs: int = 1,
    shard: tuple[int, int] = (1, 1),
    split: str = "test",
    data_dir: str | None = None,
    overwrite: bool = False,
) -> str:
    """Finish shard (k, n), write `results.csv`, `tables.md` and `plot.png`, and return the tables."""
    output = TrackedDirectory(directory, overwrite)
    for name in (*_RESULT_FILES, *suite.list_extra_files()):
        output.validate_replaceable(name)
    settings = {"suite": type(suite).__name__, **asdict(suite.config), "split": split, "length": suite.frame_length}
    validate_resume_settings(
        directory / "settings.json",
        settings | suite.describe_data(data_dir) | ({"paper_recipe": True} if suite.paper_recipe else {}),
        "pass a different --output",
    )
    experiments = suite.create_experiments()
    trainings_directory = directory / "trainings"
    paths = [trainings_directory / f"{experiment.name}.json" for experiment in experiments]
    assigned = list(zip(experiments, paths, strict=True))[shard[0] - 1 :: shard[1]]
    missing = [(experiment, path) for experiment, path in assigned if not _is_complete(experiment, path)]
    if reused := [experiment.role for experiment, path in assigned if _is_complete(experiment, path)]:
        roles = ", ".join(dict.fromkeys(reused))
        print(f"reusing {len(reused)} of {len(assigned)} models from {trainings_directory}: {roles}", file=sys.stderr)
    clear_compiled_methods()
    pending = [item for experiment, _ in missing for item in (experiment, *experiment.trials)]
    for name in sorted({name for item in pending for name in (item.source, *item.targets)}):
        if is_dataset_name(name):
            prepare_builder(name, data_dir)
    with tqdm(
        desc="benchmark", total=len(assigned), initial=len(assigned) - len(missing), unit="model", smoothing=0
    ) as bar:
        for _ in _run_experiments(
            missing, jobs, ExperimentRunner(split, suite.frame_length, data_dir, suite.paper_recipe, suite.cutting)
        ):
            bar.update()

    finished = [(experiment, path) for experiment, path in zip(experiments, paths, strict=True) if path.exists()]
    rows = [row for experiment, path in finished for row in read_json(path) if row["target"] in experiment.targets]
    earlier_paths = suite.list_earlier_results(trainings_directory, experiments)
    earlier_rows = [row for path in earlier_paths for row in read_json(path)]
    counts = f"{len(finished)} of {len(experiments)} models"
    if earlier_paths:
        counts += f", and {len(earlier_paths)} of earlier commands"
    caption = f"{counts}; accuracy (%) on {suite.describe_scored_frames(split)}."
    return _write_results(suite, earlier_rows + rows, output, caption)


def _is_complete(experiment: Experiment, path: Path) -> bool:
    return path.exists() and set(experiment.targets) <= {row["target"] for row in read_json(path)}


def _run_experiments(work: list[tuple[Experiment, Path]], jobs: int, run: ExperimentRunner) -> Iterator[None]:
    if jobs == 1:
        yield from starmap(run, work)
        return
    threads = max(1, (os.process_cpu_count() or 1) // jobs)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", str(threads))
    with open_process_pool(jobs, "spawn", partial(_limit_threads, threads)) as pool:
        for future in as_completed([pool.submit(run, *item) for item in work]):
            yield future.result()


def _limit_threads(threads: int) -> None:
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)


def _write_results(suite: Suite, rows: list[Row], output: TrackedDirectory, caption: str) -> str:
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(suite.columns)
    writer.writerows([_format_cell(row.get(column)) for column in suite.columns] for row in rows)
    tables, figure = suite.render_results(rows)
    text = f"{caption}\n\n{tables.rstrip()}\n"
    files = dict(zip(_RESULT_FILES, (table.getvalue(), text, figure), strict=True)) | suite.render_extra_files(rows)
    for name, content in files.items():
        with output.write_file(name) as staging_path:
            if isinstance(content, Figure):
                content.savefig(staging_path, dpi=100)
            else:
                staging_path.write_text(str(content), encoding="utf-8", errors="backslashreplace")
    return text


def _format_cell(value: object) -> object:
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"  # or a spreadsheet would evaluate it
    return round(value, 4) if isinstance(value, float) else value
