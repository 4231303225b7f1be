"""Measures the default `adapt`, which starts from the preset `base`, on the tasks of a suite.

    python tools/base_suites.py SUITE WORK_DIRECTORY [--jobs N]

It is `amc-zoo benchmark SUITE --model base` without the baselines, and writes docs/results/SUITE-base.csv. It resumes.
"""

import argparse
from pathlib import Path

from amc_zoo.atomic_io import write_text
from amc_zoo.benchmarks import SUITES
from amc_zoo.benchmarks.runner import run_suite
from amc_zoo.benchmarks.suite import Experiment
from amc_zoo.runs.run import BASE_PRESET
from amc_zoo.training.config import TrainingConfig

RESULTS_DIRECTORY = Path(__file__).parents[1] / "docs/results"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()

    class MethodSuite(SUITES[arguments.suite]):  # type: ignore[misc, name-defined, valid-type]
        def create_model_experiments(self, config: TrainingConfig) -> list[Experiment]:
            return self.create_method_experiments(config)

    suite = MethodSuite(TrainingConfig(model=BASE_PRESET), model=BASE_PRESET)
    print(run_suite(suite, arguments.work_directory, arguments.jobs))
    results = (arguments.work_directory / "results.csv").read_text()
    write_text(RESULTS_DIRECTORY / f"{arguments.suite}-base.csv", results)


if __name__ == "__main__":
    main()
