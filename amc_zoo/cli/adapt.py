"""The `adapt` command."""

from typing import Annotated

from typer import Option

from amc_zoo.cli import options
from amc_zoo.training.workflows import TrainingRequest, run_adaptation


def adapt_classifier(
    source: options.SourceOrPreset,
    targets: options.Targets,
    output: options.OutputDirectory,
    method: options.MethodName = "signal-match",
    model: options.ModelName = None,
    labelled_target: Annotated[
        str | None, Option(metavar="DATA", help="Also train on these few labelled target frames.")
    ] = None,
    open_set: Annotated[
        bool, Option("--open-set", help="Add a last class, `unknown`, for noise and foreign signals.")
    ] = False,
    seed: options.Seed = 0,
    epochs: options.Epochs = None,
    steps_per_epoch: options.Steps = None,
    batch_size: options.BatchSize = None,
    settings: options.Settings = None,
    paper_recipe: options.PaperRecipe = False,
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
    """Train a classifier for an unlabelled target, from a labelled source or a preset."""
    request = TrainingRequest(
        output, overwrite, method, model, seed, batch_size, epochs, steps_per_epoch, options.parse_settings(settings)
    )
    inputs = options.create_input_config(data_dir, find_signals, sample_format, rate, classes, frame_length)
    if run := run_adaptation(
        request, source, targets, inputs, source_snr, target_snr, labelled_target, open_set, paper_recipe
    ):
        print(run.summary)
