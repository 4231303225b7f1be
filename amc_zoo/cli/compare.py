"""The `compare` command."""

from typing import Annotated

from typer import Argument, Option

from amc_zoo.cli import options


def compare_methods(
    source: options.Source,
    targets: Annotated[
        list[str], Argument(metavar="TARGET...", help="Labelled frames. The labels only score finished models.")
    ],
    output: options.OutputDirectory,
    methods: Annotated[
        list[str] | None,
        Option("--method", help="Add this method.  [default: source-only, augment-only, dann, signal-match]"),
    ] = None,
    models: Annotated[list[str] | None, Option("--model", help="Add this architecture.  [default: compact]")] = None,
    seeds: Annotated[int, Option(help="Repeat each run with this many seeds.")] = 3,
    jobs: options.Jobs = None,
    shard: options.Shard = "1/1",
    split: Annotated[str | None, Option(help="Score TFDS targets on this split.  [default: test]")] = None,
    epochs: options.Epochs = None,
    steps_per_epoch: options.Steps = None,
    batch_size: options.BatchSize = None,
    settings: options.Settings = None,
    frame_length: options.FrameLength = None,
    find_signals: options.FindSignals = None,
    sample_format: options.SampleFormat = None,
    rate: options.Rate = None,
    classes: options.Classes = None,
    overwrite: options.Overwrite = False,
    data_dir: options.DataDir = None,
) -> None:
    """Compare methods and architectures on your data, and write a CSV, tables and plots."""
    inputs = options.create_input_config(data_dir, find_signals, sample_format, rate, classes, frame_length)
    shard_indices, method_options = options.parse_shard(shard), options.parse_settings(settings)

    from amc_zoo.benchmarks.comparison import DEFAULT_METHODS, compare

    table = compare(
        source,
        targets,
        output,
        methods or DEFAULT_METHODS,
        models or ["compact"],
        seeds,
        batch_size=batch_size,
        epochs=epochs,
        steps_per_epoch=steps_per_epoch,
        options=method_options,
        cutting=inputs.cutting,
        frame_length=frame_length,
        jobs=options.select_job_count(jobs),
        shard=shard_indices,
        split=split,
        data_dir=data_dir,
        overwrite=overwrite,
    )
    print(table, end="")
