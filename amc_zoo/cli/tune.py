"""The `tune` command."""

from enum import StrEnum
from typing import Annotated

from tabulate import tabulate
from typer import Context, Option

from amc_zoo.cli import options
from amc_zoo.runs import RunWriter
from amc_zoo.training.inputs import load_adaptation_data
from amc_zoo.training.workflows import SMALL_MODEL


class Tuner(StrEnum):
    """The values of `--tuner`."""

    RANDOM = "random"
    BAYESIAN = "bayesian"
    HYPERBAND = "hyperband"


def tune_settings(
    context: Context,
    source: options.Source,
    targets: options.Targets,
    output: options.OutputDirectory,
    trials: Annotated[int, Option(min=1, help="Run this many trials.")] = 10,
    tuner: Annotated[Tuner, Option(help="Use this keras-tuner algorithm.")] = Tuner.BAYESIAN,
    method: options.MethodName = "signal-match",
    architectures: Annotated[
        list[str] | None, Option("--model", help="Search this architecture; repeat it for several.  [default: compact]")
    ] = None,
    score: Annotated[
        str | None, Option(help="Rank trials by this label-free score.  [default: matched_accuracy]")
    ] = None,
    max_parameters: Annotated[int | None, Option(help="Exclude networks with more parameters.")] = None,
    max_latency: Annotated[float | None, Option(help="Exclude networks that take more microseconds per frame.")] = None,
    seed: options.Seed = 0,
    epochs: options.Epochs = None,
    steps_per_epoch: options.Steps = None,
    source_snr: options.Snr = None,
    target_snr: options.Snr = None,
    frame_length: options.FrameLength = None,
    find_signals: options.FindSignals = None,
    sample_format: options.SampleFormat = None,
    rate: options.Rate = None,
    classes: options.Classes = None,
    overwrite: options.Overwrite = False,
    data_dir: options.DataDir = None,
) -> None:
    """Search settings without target labels, then train the best as an ordinary run."""
    writer = context.with_resource(RunWriter(output, overwrite))
    inputs = options.create_input_config(data_dir, find_signals, sample_format, rate, classes, frame_length)
    data = load_adaptation_data(source, targets, inputs, source_snr, target_snr)
    inputs.validate_usage(data.source.length)

    from amc_zoo.training.config import TrainingConfig
    from amc_zoo.tuning.scores import DEFAULT_SCORE
    from amc_zoo.tuning.search import tune_and_train

    space = {
        "architectures": architectures or [SMALL_MODEL],
        "score": score or DEFAULT_SCORE,
        "max_parameters": max_parameters,
        "max_latency": max_latency,
    }
    config = TrainingConfig(method, seed=seed, epochs=epochs, steps_per_epoch=steps_per_epoch)
    ranked, run = tune_and_train(config, data, writer, tuner.value, trials, space)
    if run:
        rows = [{"score": value, "model": trial.model, **trial.options} for value, trial in ranked]
        print(tabulate(rows, "keys", floatfmt=".3g"), run.summary, sep="\n")
