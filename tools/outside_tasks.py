"""Measures `train` and `adapt`, with default options, on frames that other people made.

python tools/outside_tasks.py FRAMES_DIRECTORY [--task NAME] [--overwrite] [--runs DIR] [--output CSV] [-- OPTION...]

docs/results/README.md lists the files of FRAMES_DIRECTORY. Tasks that the CSV already has are skipped.

`adapt` gets all frames of a target, without labels. Both models are then scored on all of them, and on a validation
and a test split. Only the validation split is printed, so that development does not see the test split.
"""

import argparse
import csv
import io
import json
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from commands import AMC_ZOO
from filelock import FileLock

from amc_zoo.atomic_io import write_text
from amc_zoo.dsp.arrays import Array
from amc_zoo.runs.run import Run, is_run

RESULTS_PATH = Path(__file__).parents[1] / "docs/results/outside.csv"
SPLITS = ("all", "validation", "test")
COLUMNS = ("task", "source", "split", "frames", "unadapted", "adapted", "worst_class", "estimate", "cpu_seconds")


@dataclass(frozen=True)
class Task:
    """A source and a labelled target file.

    Attributes:
        source: a TFDS name, or the name of an .npz file in the frames directory.
        block_row_count: how many consecutive rows of a class stay in one split, because they share a signal.
    """

    source: str
    target_file: str
    block_row_count: int
    excluded_classes: tuple[str, ...] = ()
    min_snr: float | None = None

    def resolve_source(self, frames_directory: Path) -> str:
        """Return the source as an argument of `train` and `adapt`."""
        return str(frames_directory / self.source) if self.source.endswith(".npz") else self.source

    def load_splits(self, frames_directory: Path) -> dict[str, dict[str, Array]]:
        """Return the target's arrays for each of `SPLITS`. Each class's blocks alternate between the last two."""
        with np.load(frames_directory / self.target_file) as file:
            arrays = dict(file)
        is_selected = ~np.isin(arrays["label"], self.excluded_classes)
        if self.min_snr is not None:
            is_selected &= arrays["snr"] >= self.min_snr
        is_test = np.zeros_like(is_selected)
        for label in np.unique(arrays["label"]):
            rows = np.flatnonzero(is_selected & (arrays["label"] == label))
            is_test[rows] = np.arange(len(rows)) // self.block_row_count % 2
        masks = zip(SPLITS, (is_selected, is_selected & ~is_test, is_test), strict=True)
        return {split: {key: array[mask] for key, array in arrays.items()} for split, mask in masks}


def list_tasks() -> dict[str, Task]:
    """Return the tasks by name."""
    ds8 = "mmda_dataset_b/Ds8"
    return {
        "radioml-digital": Task(ds8, "radioml_2016.npz", 1, ("AM-DSB", "WBFM"), min_snr=0),
        "radioml-all": Task("sim_rml2016/snr_10", "radioml_2016.npz", 1, min_snr=0),
        "usrp": Task(ds8, "usrp_over_the_air.npz", 124, ("16PSK", "32QAM", "256QAM")),
        "matlab": Task(ds8, "matlab_waveforms.npz", 48),
        "pluto": Task("radioml_2016a_high_snr.npz", "pluto_session_1.npz", 250),
        "ghent": Task("ghent_rabot.npz", "ghent_reep.npz", 110),
        "torchsig": Task(ds8, "torchsig_8_sps.npz", 100),
        "analyzer": Task(ds8, "analyzer_awgn.npz", 100),
    }


def run_command(*arguments: object) -> float:
    """Run `amc-zoo`, and return its CPU seconds, start-up included."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([AMC_ZOO, *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def evaluate_run(run_directory: Path, path: Path) -> tuple[float | None, float | None]:
    """Return the accuracy overall and of the worst class, or None if `evaluate` rejects the frames."""
    result = subprocess.run([AMC_ZOO, "evaluate", run_directory, path, "--json"], stdout=subprocess.PIPE, check=False)
    if result.returncode:
        return None, None
    scores = json.loads(result.stdout)
    return scores["accuracy"], min(scores["by_class"].values())


def measure_task(name: str, frames_directory: Path, runs_directory: Path, options: list[str]) -> list[dict[str, Any]]:
    """Return a row for each split. Tasks with one source share its unadapted model."""
    task = list_tasks()[name]
    source, splits = task.resolve_source(frames_directory), task.load_splits(frames_directory)
    unadapted, adapted = runs_directory / "unadapted" / task.source, runs_directory / "adapted" / name
    if not is_run(unadapted):
        run_command("train", source, "-o", unadapted, *options)
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        target_path = Path(directory, f"{name}.npz")
        np.savez(target_path, iq=splits["all"]["iq"])
        cpu_seconds = run_command("adapt", source, target_path, "-o", adapted, "--overwrite", *options)
        estimate = Run.open(adapted).metadata.get("estimated_accuracy")
        for split, arrays in splits.items():
            path = Path(directory, f"{name}-{split}.npz")
            np.savez(path, allow_pickle=False, **arrays)
            figures = evaluate_run(unadapted, path)[0], *evaluate_run(adapted, path), estimate
            cells = (figure and round(figure, 4) for figure in figures)
            values = name, task.source, split, len(arrays["iq"]), *cells, round(cpu_seconds)
            rows.append(dict(zip(COLUMNS, values, strict=True)))
    return rows


def read_rows(path: Path) -> list[dict[str, Any]]:
    """Return the stored rows; none if `path` does not exist."""
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def store_rows(path: Path, rows: list[dict[str, Any]]) -> None:
    """Replace the rows of one task. Several processes may share `path`."""
    with FileLock(Path(tempfile.gettempdir(), "amc_zoo-outside-tasks.lock")):
        other_rows = [row for row in read_rows(path) if row["task"] != rows[0]["task"]]
        text = io.StringIO()
        writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(sorted(other_rows + rows, key=lambda row: list(list_tasks()).index(row["task"])))
        write_text(path, text.getvalue())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("frames_directory", type=Path)
    parser.add_argument("options", nargs="*", help="options of both `train` and `adapt`; they require --output")
    parser.add_argument("--task", action="append", choices=list_tasks(), help="default: all")
    parser.add_argument("--overwrite", action="store_true", help="repeat tasks that the CSV already has")
    parser.add_argument("--runs", type=Path, help="keep the runs here, and reuse the unadapted ones")
    parser.add_argument("--output", type=Path, help="default: docs/results/outside.csv")
    arguments = parser.parse_args()
    if arguments.options and not arguments.output:
        parser.error("docs/results/outside.csv is for default options; pass --output")
    results_path = arguments.output or RESULTS_PATH
    finished = set() if arguments.overwrite else {row["task"] for row in read_rows(results_path)}
    with tempfile.TemporaryDirectory() as directory:
        for name in arguments.task or list_tasks():
            if name in finished:
                print(f"{name}: already in {results_path}; --overwrite repeats it", file=sys.stderr)
                continue
            rows = measure_task(name, arguments.frames_directory, arguments.runs or Path(directory), arguments.options)
            store_rows(results_path, rows)
            print(", ".join(f"{key} {value}" for key, value in rows[SPLITS.index("validation")].items()), flush=True)


if __name__ == "__main__":
    main()
