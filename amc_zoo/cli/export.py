"""The `export` command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from amc_zoo.cli import options
from amc_zoo.runs import Run


class Format(StrEnum):
    """The values of `--format`."""

    SAVEDMODEL = "savedmodel"
    TFLITE = "tflite"
    TFLITE_INT8 = "tflite-int8"
    C = "c"


def export_classifier(
    run_name: Annotated[Path, Argument(metavar="RUN", help="A run directory or a preset.")],
    output: Annotated[
        Path, Option("--output", "-o", help="Write this .tflite file, .c file, or SavedModel directory.")
    ],
    file_format: Annotated[
        Format, Option("--format", case_sensitive=False, help="Export in this format.")
    ] = Format.TFLITE,
    class_shares: options.ClassShares = True,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a run's classifier for deployment. TFLite and C are checked against Keras first."""
    run = Run.open(run_name)

    from amc_zoo.export import to_c_array, to_saved_model, to_tflite
    from amc_zoo.models.classifier import load_classifier

    classifier = load_classifier(run_name, class_shares)
    if file_format is Format.SAVEDMODEL:
        print(f"wrote {to_saved_model(classifier, output, overwrite)}")
        return
    frames, samples_per_symbol = run.calibration_frames, run.samples_per_symbol
    if file_format is Format.C:
        result = to_c_array(classifier, output, frames, samples_per_symbol, overwrite)
    else:
        result = to_tflite(classifier, output, frames, file_format is Format.TFLITE_INT8, samples_per_symbol, overwrite)
    print(
        f"wrote {result.path} and {result.path.with_suffix('.h' if file_format is Format.C else '.json').name}",
        f"agreement: Keras's class on {result.agreement:.1%} of the run's calibration frames, "
        f"probabilities within {result.largest_difference:.1g}",
        f"size: {result.size / 1024:.0f} KB",
        f"latency: {result.latency:.1f} µs per frame, on one thread of this machine",
        f"operators: {', '.join(result.operators)}",
        sep="\n",
    )
