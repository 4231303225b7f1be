"""Dataset A's 132 tasks, in the layouts of the multimodal paper's Tables 9 and 11."""

from itertools import permutations

import numpy as np
from matplotlib.figure import Figure

from amc_zoo.benchmarks.suite import (
    BASELINE,
    WITH_LABELS,
    Row,
    Suite,
    compute_mean_accuracy,
    get_config_name,
    render_markdown_table,
    render_task_results,
)
from amc_zoo.datasets.builders.mmda import DATASET_A
from amc_zoo.evaluation import plots

NAMES = {f"mmda_dataset_a/{name}": domain for name, domain in DATASET_A.items()}
QUICK = ((1, 2), (1, 4), (1, 7), (3, 5), (9, 2), (7, 4), (11, 3))  # one task of each kind
# Those, the three on which QPSK and 8PSK are hardest to separate, and four more with a noisy or faded target.
SAMPLE = (*QUICK, (5, 9), (11, 9), (11, 12), (1, 11), (3, 10), (7, 6), (9, 8))

# The paper's figures, in per cent.
PAPER_SOURCE_ONLY = (25.73, 22.26, 24.68, 37.04, 35.26, 26.36, 39.95, 41.77, 36.45, 45.13, 50.78, 36.65)
PAPER_MMDA = (56.76, 46.86, 49.35, 57.76, 56.94, 45.78, 58.38, 54.09, 47.42, 60.55, 59.00, 51.49)
PAPER_BY_KIND = {
    "DT110": (57.29, 75.94),  # printed as 54.97, which fits neither its row nor Table 9's mean
    "DT101": (63.22, 74.72),
    "DT011": (39.61, 58.32),
    "DT100": (42.56, 63.39),
    "DT010": (27.74, 48.32),
    "DT001": (25.06, 43.57),
    "DT000": (19.51, 38.10),
}
_ASPECTS = {"symbol rate": "samples_per_symbol", "channel": "fading", "SNR": "snrs"}


def get_task_kind(source: str, target: str) -> str:
    """Return the paper's code: a digit each for symbol rate, channel and SNR, 1 where the domains are equal."""
    return "DT" + "".join(str(int(getattr(NAMES[source], a) == getattr(NAMES[target], a))) for a in _ASPECTS.values())


class DatasetA(Suite):
    """All ordered pairs of the twelve domains."""

    def list_tasks(self) -> list[tuple[str, str]]:
        names = list(NAMES)
        return [(names[s - 1], names[t - 1]) for s, t in QUICK] if self.quick else list(permutations(names, 2))

    def render_results(self, rows: list[Row]) -> tuple[str, Figure]:
        rows = [{**row, "kind": get_task_kind(row["source"], row["target"])} for row in rows]
        cross_domain_rows = [row for row in rows if row["source"] != row["target"]]
        roles = self.list_roles(cross_domain_rows)

        by_kind = [
            [name, ", ".join(a for a, same in zip(_ASPECTS, name[2:], strict=True) if same == "0"), *paper]
            + [compute_mean_accuracy(rows, role=role, kind=name) for role in roles]
            for name, paper in PAPER_BY_KIND.items()
        ]
        papers = {"paper's source-only": PAPER_SOURCE_ONLY, "paper's MMDA-MC": PAPER_MMDA}
        by_kind.append(
            ["all", "", *map(np.mean, papers.values()), *(compute_mean_accuracy(rows, role=role) for role in roles)]
        )
        text = render_markdown_table("By kind of task (Table 11)", ["kind", "differs in", *papers, *roles], by_kind)

        def create_source_row(label: str) -> list[object]:
            paper = papers.get(label)
            values = paper or [compute_mean_accuracy(rows, role=label, source=name) for name in NAMES]
            return [label, *values, np.mean(paper) if paper else compute_mean_accuracy(rows, role=label)]

        lines = [create_source_row(label) for label in (*papers, *roles)]
        text += render_markdown_table("By source domain (Table 9)", ["", *DATASET_A, "mean"], lines)

        if WITH_LABELS in self.list_roles(rows):
            mean = compute_mean_accuracy(rows, role=WITH_LABELS)
            text += f"Trained with each domain's own labels: {mean:.1f} on average."

        figure, panels = plots.create_panels(len(self.methods), height=4.5)
        for axes, role in zip(panels, self.methods, strict=True):
            table = [
                [compute_mean_accuracy(rows, role=WITH_LABELS if s == t else role, source=s, target=t) for t in NAMES]
                for s in NAMES
            ]
            title = f"{role}: {compute_mean_accuracy(rows, role=role):.1f} %"
            labels = {"xlabel": "target (diagonal: with labels)", "ylabel": "source", "title": title}
            plots.plot_percentages(axes, np.array(table) / 100, list(DATASET_A), list(DATASET_A), **labels)
        return text, figure


class DatasetASample(Suite):
    """Fourteen of the tasks, with a row for each."""

    baselines = (BASELINE, "augment-only")

    def list_tasks(self) -> list[tuple[str, str]]:
        names = list(NAMES)
        return [(names[source - 1], names[target - 1]) for source, target in (QUICK if self.quick else SAMPLE)]

    def render_results(self, rows: list[Row]) -> tuple[str, Figure]:
        tasks = {"→".join(map(get_config_name, task)): task for task in self.list_tasks()}
        return render_task_results("A sample of Dataset A", tasks, self.methods, rows)
