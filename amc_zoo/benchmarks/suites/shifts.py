"""Transmitter, channel and receiver shifts, alone and combined, from one clean source."""

from functools import cached_property

from matplotlib.figure import Figure

from amc_zoo.benchmarks.shifted_domain import DEVELOPMENT_SHIFTS, HELD_OUT_SHIFTS, LATER_SHIFTS, ShiftedDomain
from amc_zoo.benchmarks.suite import BASELINE, Row, Suite, render_task_results
from amc_zoo.datasets import register
from amc_zoo.datasets.builders.mmda import CLASSES_A

_SOURCE, _SIZES = "mmda_dataset_a/D1", (600, 100, 200)
_TARGET_SNRS = (8, 12, 16)
# Each task is a tuple of shift names.
_GROUPS: dict[str, list[tuple[str, ...]]] = {
    "Kinds that randomisation includes": [
        *((name,) for name in DEVELOPMENT_SHIFTS),
        ("amplifier", "echoes", "adjacent channel"),
    ],
    "Held-out kinds": [*((name,) for name in HELD_OUT_SHIFTS)],
    "Kinds held out from base": [*((name,) for name in LATER_SHIFTS)],
}


class Shifts(Suite):
    """The held-out kinds were written after signal-match's defaults were frozen, and have their own tables."""

    baselines = (BASELINE, "augment-only")

    @cached_property
    def groups(self) -> dict[str, dict[str, tuple[str, str]]]:
        """The named tasks of each table."""
        return {
            title: {
                " + ".join(names): (_SOURCE, _register_target(names)) for names in tasks[: 1 if self.quick else None]
            }
            for title, tasks in _GROUPS.items()
        }

    def list_tasks(self) -> list[tuple[str, str]]:
        return [task for tasks in self.groups.values() for task in tasks.values()]

    def render_results(self, rows: list[Row]) -> tuple[str, Figure]:
        tables = [render_task_results(title, tasks, self.methods, rows)[0] for title, tasks in self.groups.items()]
        all_tasks = {name: task for tasks in self.groups.values() for name, task in tasks.items()}
        return "".join(tables), render_task_results("", all_tasks, self.methods, rows)[1]


def _register_target(shift_names: tuple[str, ...]) -> str:
    domain = ShiftedDomain(CLASSES_A, _TARGET_SNRS, random_phase=True, shift_names=shift_names)
    return register("_".join(["shift", *shift_names]).lower().replace(" ", "_"), domain, _SIZES)
