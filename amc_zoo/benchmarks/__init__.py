"""Benchmark suites: resumable, shardable and parallel."""

from amc_zoo.benchmarks.comparison import compare
from amc_zoo.benchmarks.suite import Suite
from amc_zoo.benchmarks.suites.ablation import Ablation
from amc_zoo.benchmarks.suites.architectures import Architectures
from amc_zoo.benchmarks.suites.dataset_a import DatasetA, DatasetASample
from amc_zoo.benchmarks.suites.dataset_b import DatasetB
from amc_zoo.benchmarks.suites.methods import Methods
from amc_zoo.benchmarks.suites.off_grid import OffGrid
from amc_zoo.benchmarks.suites.paper import Table8, Table9, Table12
from amc_zoo.benchmarks.suites.shifts import Shifts
from amc_zoo.benchmarks.suites.snr import Snr

__all__ = ["SUITES", "compare"]

SUITES: dict[str, type[Suite]] = {
    "dataset-a": DatasetA,
    "dataset-a-sample": DatasetASample,
    "dataset-b": DatasetB,
    "shifts": Shifts,
    "off-grid": OffGrid,
    "ablation": Ablation,
    "methods": Methods,
    "snr": Snr,
    "architectures": Architectures,
    "table-8": Table8,
    "table-9": Table9,
    "table-11": Table9,
    "table-12": Table12,
}
