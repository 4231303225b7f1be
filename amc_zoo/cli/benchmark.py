"""The `benchmark` command."""

from typing import Annotated

from typer import Argument, Option

from amc_zoo.cli import options
from amc_zoo.errors import InputError, find_entry

_SUITES = (
    "dataset-a, dataset-a-sample, dataset-b, shifts, off-grid, ablation, methods, snr, architectures, "
    "or table-8, -9, -11 or -12"
)


def run_benchmark(
    suite: Annotated[str, Argument(metavar="SUITE", help=f"One of {_SUITES}.")],
    output: options.OutputDirectory,
    method: Annotated[str | None, Option(help="Measure this method.  [default: signal-match, or the table's]")] = None,
    model: Annotated[
        str | None, Option(help="Use this architecture, or the preset `base`.  [default: the suite's]")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Run only a few tasks.")] = False,
    jobs: options.Jobs = None,
    shard: options.Shard = "1/1",
    split: options.ScoredSplit = "test",
    seed: options.Seed = 0,
    epochs: options.Epochs = None,
    steps_per_epoch: options.Steps = None,
    batch_size: options.BatchSize = None,
    settings: options.Settings = None,
    paper_recipe: options.PaperRecipe = False,
    frame_length: Annotated[
        int | None, Option(min=32, help="Split longer frames into frames of this length.  [snr's default: 128]")
    ] = None,
    overwrite: options.Overwrite = False,
    data_dir: options.DataDir = None,
) -> None:
    """Run a suite of tasks beside its baselines, and write a CSV, the paper's tables and a plot."""
    shard_indices = options.parse_shard(shard)

    from amc_zoo.benchmarks import SUITES
    from amc_zoo.benchmarks.runner import run_suite
    from amc_zoo.training.config import TrainingConfig

    suite_class = find_entry(SUITES, suite, "suite")
    if paper_recipe and (
        model or epochs or steps_per_epoch or batch_size or suite_class.default_models != ("multimodal_cnn",)
    ):
        raise InputError("--paper-recipe is for the table suites, and determines the network and the step counts")
    names = method or suite_class.default_method, model or suite_class.default_models[0]
    config = TrainingConfig(*names, seed, batch_size, epochs, steps_per_epoch, options.parse_settings(settings))
    jobs = options.select_job_count(jobs)
    configured_suite = suite_class(config, quick, model, frame_length, paper_recipe)
    configured_suite.validate_request(method, config.options)
    print(run_suite(configured_suite, output, jobs, shard_indices, split, data_dir, overwrite), end="")
