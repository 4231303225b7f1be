"""Rewrites the tables of the README and the docs from the CSV files in docs/results.

python tools/docs_tables.py

A line `<!-- NAME -->` marks where a table goes.
"""

import ast
import csv
import re
from functools import cache
from pathlib import Path

import numpy as np
from tabulate import tabulate

from amc_zoo.atomic_io import write_text
from amc_zoo.benchmarks import SUITES
from amc_zoo.benchmarks.suite import (
    BASELINE,
    WITH_LABELS,
    Row,
    Suite,
    compute_mean_accuracy,
    format_statistics,
    get_config_name,
    render_markdown_table,
    render_task_results,
)
from amc_zoo.benchmarks.suites.dataset_a import PAPER_BY_KIND, get_task_kind
from amc_zoo.benchmarks.suites.shifts import Shifts
from amc_zoo.benchmarks.suites.snr import Snr
from amc_zoo.training.config import TrainingConfig

DOCS = Path(__file__).parents[1] / "docs"
PAGES = (
    DOCS.parent / "README.md",
    DOCS / "reproduction.md",
    DOCS / "benchmarks.md",
    DOCS / "results/adaptation.md",
    DOCS / "embedded.md",
)
FROM_BASE = "`adapt`"
STORED_TABLES = (
    "base alone",
    "few labels",
    "presets",
    "preset shifts",
    "real recordings",
    "exports",
    "firmware",
    "scores",
)
PARSED_COLUMNS = ("accuracy", "parameters", "options", "by_snr", "learning_curve")
REPRODUCED = {
    WITH_LABELS: "our target labels",
    BASELINE: "our source-only",
    "mmda": "our MMDA-MC",
    "wmmda": "our WMMDA-MC",
    "wmmda at weight 1": "the same at weight 1",
}
DEFAULTS = {WITH_LABELS: "compact, target labels", BASELINE: "compact, source-only", "signal-match": "**signal-match**"}


def read_csv(name: str) -> list[Row]:
    return list(csv.DictReader((DOCS / "results" / f"{name}.csv").read_text().splitlines()))


def read_results(name: str, labels: dict[str, str] | None = None) -> list[Row]:
    """With `labels`, only those roles, so renamed."""
    return [
        {**row, "role": (labels or {}).get(row["role"], row["role"])}
        | {key: ast.literal_eval(row[key]) for key in PARSED_COLUMNS if key in row}
        for row in read_csv(name)
        if labels is None or row["role"] in labels
    ]


def create_suite(name: str) -> Suite:
    return SUITES[name](TrainingConfig(SUITES[name].default_method, SUITES[name].default_models[0]))


def render_tables(suite: str, rows: list[Row]) -> list[str]:
    return extract_tables(create_suite(suite).render_results(rows)[0])


def render_table(headings: list[str], lines: list[list[object]]) -> str:
    return extract_tables(render_markdown_table("", headings, lines))[0]


def render_stored_table(name: str) -> str:
    """A file that holds the table itself."""
    rows = read_csv(name)
    alignments = ["left", *["right"] * (len(rows[0]) - 1)]
    return tabulate(rows, "keys", "pipe", disable_numparse=True, colalign=alignments)


def read_outside_results() -> list[Row]:
    """The test split's rows, with accuracies in per cent and NaN for an empty cell."""
    return [
        row | {key: 100 * float(row[key] or "nan") for key in ("unadapted", "adapted", "estimate", "worst_class")}
        for row in read_csv("outside")
        if row["split"] == "test"
    ]


def render_outside_table() -> str:
    rows = read_outside_results()
    columns = {"unadapted": "not adapted", "adapted": "`adapt`", "estimate": "its estimate"}
    columns["worst_class"] = "its worst class"
    lines = [
        [row["task"], row["source"], int(row["frames"]), *(row[key] for key in columns), int(row["cpu_seconds"])]
        for row in rows
    ]
    if rows:
        lines.append(["mean", "", None, *(np.mean([row[key] for row in rows]) for key in ("unadapted", "adapted"))])
    return render_table(["task", "source", "test frames", *columns.values(), "CPU seconds"], lines)


def render_headline_table() -> str:
    lines: list[list[object]] = []
    if rows := read_outside_results():
        means = [np.mean([row[key] for row in rows]) for key in ("unadapted", "adapted")]
        lines.append([f"{len(rows)} tasks on other people's frames", "`train`", *means, None])
    groups = Shifts(TrainingConfig()).groups
    held_out_tasks = [task for title, tasks in groups.items() if "held" in title.lower() for task in tasks.values()]
    for description, suite, tasks, role in (
        ("kinds of shift that were held out from development", "shifts", held_out_tasks, FROM_BASE),
        ("tasks of Dataset A, a sample", "dataset-a-sample", None, FROM_BASE),
        ("tasks of Dataset A, all of them, with `--model compact`", "dataset-a", None, "signal-match"),
    ):
        rows, tasks = read_results_with_base(suite), tasks or create_suite(suite).list_tasks()
        baseline = "augment-only" if role == FROM_BASE else BASELINE
        means = [
            np.mean([compute_mean_accuracy(rows, role=name, source=source, target=target) for source, target in tasks])
            for name in (baseline, role)
        ]
        means.append(np.mean([compute_mean_accuracy(rows, role=WITH_LABELS, target=target) for _, target in tasks]))
        lines.append([f"{len(tasks)} {description}", f"`{baseline}`", *means])
    return render_table(["Mean accuracy (%)", "Baseline", "Not adapted", "`adapt`", "With target labels"], lines)


def read_results_with_base(name: str) -> list[Row]:
    """A suite's rows from random weights and, if it has them, those of the default `adapt`."""
    has_base = (DOCS / "results" / f"{name}-base.csv").exists()
    return read_results(name) + (read_results(f"{name}-base", {"signal-match": FROM_BASE}) if has_base else [])


def render_base_table(name: str, tasks: dict[str, tuple[str, str]]) -> str:
    rows = read_results_with_base(name)
    roles = [role for role in ("augment-only", "signal-match", FROM_BASE) if has_all_tasks(rows, role, tasks)]
    return extract_tables(render_task_results("", tasks, roles, rows)[0])[0]


def has_all_tasks(rows: list[Row], role: str, tasks: dict[str, tuple[str, str]]) -> bool:
    return set(tasks.values()) <= {(row["source"], row["target"]) for row in rows if row["role"] == role}


def extract_tables(text: str) -> list[str]:
    return [part for part in text.strip().split("\n\n") if part.startswith("|")]


def render_width_table() -> str:
    """MMDA-MC at a quarter of the width and at the full width, on the tasks that have both."""
    narrow, full = read_results("table-9"), read_results("table-9-full-size")
    tasks = sorted(
        {(row["source"], row["target"]) for row in full},
        key=lambda task: (task[0], list(PAPER_BY_KIND).index(get_task_kind(*task))),
    )
    columns = {
        "narrow source-only": (narrow, BASELINE),
        "narrow MMDA-MC": (narrow, "mmda"),
        "full-size source-only": (full, BASELINE),
        "full-size MMDA-MC": (full, "mmda"),
        "signal-match": (read_results("dataset-a"), "signal-match"),
    }
    table = np.array(
        [
            [compute_mean_accuracy(rows, role=role, source=s, target=t) for rows, role in columns.values()]
            for s, t in tasks
        ]
    )
    names = [f"{get_task_kind(*task)}: {'→'.join(map(get_config_name, task))}" for task in tasks]
    lines = [[name, *values] for name, values in zip([*names, "mean"], [*table, table.mean(0)], strict=True)]
    return render_table(["task", *columns], lines)


def render_budget_table() -> str:
    """WMMDA-MC and source-only at larger budgets, as mean and standard deviation over the seeds."""
    lines = []
    for budget, name in {"800 × 128": "table-12-default-steps", "2500 × 64": "table-12-long"}.items():
        rows = read_results(name, REPRODUCED)
        roles, seeds, targets = (list(dict.fromkeys(row[key] for row in rows)) for key in ("role", "seed", "target"))
        for role in roles:
            runs = [row for row in rows if row["role"] == role]
            table = np.array([[compute_mean_accuracy(runs, seed=s, target=t) for s in seeds] for t in targets])
            lines.append([budget, role, *map(format_statistics, [*table, table.mean(0)])])
    headings = ["steps × batch size", "", *map(get_config_name, targets), "mean"]
    return render_table(headings, lines)


@cache
def render_all_tables() -> dict[str, str]:
    by_kind, by_source = render_tables(
        "table-9", read_results("table-9", REPRODUCED) + read_results("dataset-a", DEFAULTS)
    )
    sample_tasks = {
        "→".join(map(get_config_name, task)): task for task in create_suite("dataset-a-sample").list_tasks()
    }
    shift_groups = zip(
        ("shifts", "held-out shifts", "later shifts"), Shifts(TrainingConfig()).groups.values(), strict=True
    )
    return {
        **{name: render_stored_table(name.replace(" ", "-")) for name in STORED_TABLES},
        "headline": render_headline_table(),
        "outside": render_outside_table(),
        "snr": extract_tables(Snr(TrainingConfig()).render_table(read_results("snr")))[0],
        "table 8": render_tables(
            "table-8", read_results("table-8") + read_results("dataset-a", {WITH_LABELS: "**compact**"})
        )[0],
        "table 9": by_source,
        "table 11": by_kind,
        "table 12": render_tables(
            "table-12", read_results("table-12", REPRODUCED) + read_results("dataset-b", DEFAULTS)
        )[0],
        "sample": render_base_table("dataset-a-sample", sample_tasks),
        "off-grid": render_tables("off-grid", read_results("off-grid"))[0],
        **{name: render_base_table("shifts", tasks) for name, tasks in shift_groups},
        "methods": render_tables("methods", read_results("methods"))[0],
        "architectures": render_tables("architectures", read_results("architectures"))[0],
        "ablation": render_tables("ablation", read_results("ablation"))[0],
        "widths": render_width_table(),
        "budgets": render_budget_table(),
    }


def render_page(page: Path) -> str:
    tables = render_all_tables()
    return re.sub(
        r"<!-- (.+) -->\n(\|.*\n)*", lambda mark: f"<!-- {mark[1]} -->\n{tables[mark[1]]}\n", page.read_text()
    )


if __name__ == "__main__":
    for path in PAGES:
        write_text(path, render_page(path))
