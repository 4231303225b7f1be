"""The `train` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from amc_zoo.cli import options
from amc_zoo.training.workflows import TrainingRequest, run_training


def train_classifier(
    data: options.Data,
    output: options.OutputDirectory,
    method: options.MethodName = "supervised",
    model: options.ModelName = None,
    start: Annotated[
        Path | None,
        Option("--from", metavar="RUN", help="Fine-tune this run or preset. A preset takes new class names."),
    ] = None,
    open_set: Annotated[
        bool, Option("--open-set", help="Add a last class, `unknown`, for noise and foreign signals.")
    ] = False,
    seed: options.Seed = 0,
    epochs: options.Epochs = None,
    steps_per_epoch: options.Steps = None,
    batch_size: options.BatchSize = None,
    settings: options.Settings = None,
    snr: options.Snr = None,
    frame_length: options.FrameLength = None,
    find_signals: options.FindSignals = None,
    sample_format: options.SampleFormat = None,
    rate: options.Rate = None,
    classes: options.Classes = None,
    overwrite: options.Overwrite = False,
    data_dir: options.DataDir = None,
) -> None:
    """Train a classifier on labelled frames, or fine-tune a run on a few."""
    request = TrainingRequest(
        output, overwrite, method, model, seed, batch_size, epochs, steps_per_epoch, options.parse_settings(settings)
    )
    inputs = options.create_input_config(data_dir, find_signals, sample_format, rate, classes, frame_length)
    if run := run_training(request, data, inputs, snr, start, open_set):
        print(run.summary)
