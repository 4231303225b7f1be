"""The `export` command."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from amc_zoo.cli import options
from amc_zoo.errors import InputError
from amc_zoo.runs import Run


class Format(StrEnum):
    """The values of `--format`."""

    SAVEDMODEL = "savedmodel"
    TFLITE = "tflite"
    TFLITE_INT8 = "tflite-int8"
    C = "c"
    FIRMWARE = "firmware"
    ONNX = "onnx"


def export_classifier(
    run_name: Annotated[Path, Argument(metavar="RUN", help="A run directory or a preset.")],
    output: Annotated[
        Path,
        Option("--output", "-o", help="Write this .tflite, .onnx or .c file, or SavedModel or firmware directory."),
    ],
    file_format: Annotated[
        Format, Option("--format", case_sensitive=False, help="Export in this format.")
    ] = Format.TFLITE,
    rate: Annotated[str | None, Option(help="Set the sample rate of the firmware's input, such as 250k.")] = None,
    front_end: Annotated[
        bool, Option("--front-end", help="Make a float format take raw samples, at any frequency and symbol rate.")
    ] = False,
    class_shares: options.ClassShares = True,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a run's classifier for deployment. All formats but SavedModel are checked against Keras first."""
    sample_rate = options.parse_rate(rate)
    _validate_options(file_format, sample_rate, front_end)
    run = Run.open(run_name)

    from amc_zoo.export import add_front_end, to_c_array, to_firmware, to_onnx, to_saved_model, to_tflite
    from amc_zoo.models.classifier import load_classifier

    classifier = load_classifier(run_name, class_shares)
    if front_end:
        classifier = add_front_end(classifier, run.samples_per_symbol)
    if file_format is Format.SAVEDMODEL:
        print(f"wrote {to_saved_model(classifier, output, overwrite)}")
        return
    frames, samples_per_symbol = (None, None) if front_end else (run.calibration_frames, run.samples_per_symbol)
    if sample_rate is not None:
        result = to_firmware(classifier, output, frames, sample_rate, samples_per_symbol, overwrite)
        companion = f"; build it with: make -C {shlex.quote(str(result.path))} TFLITE_MICRO=PATH"
    elif file_format is Format.ONNX:
        result = to_onnx(classifier, output, frames, samples_per_symbol, overwrite)
        companion = ""
    elif file_format is Format.C:
        result = to_c_array(classifier, output, frames, samples_per_symbol, overwrite)
        companion = f" and {result.path.with_suffix('.h').name}"
    else:
        result = to_tflite(classifier, output, frames, file_format is Format.TFLITE_INT8, samples_per_symbol, overwrite)
        companion = f" and {result.path.with_suffix('.json').name}"
    checked = "simulated windows" if front_end else "the run's calibration frames"
    unit = "window" if front_end else "frame"
    print(f"wrote {result.path}{companion}")
    if result.is_distilled:
        print("network: compact, trained to imitate this model, which has no int8 form")
    print(
        f"agreement: Keras's class on {result.agreement:.1%} of {checked}, "
        f"an expected loss of {100 * result.expected_loss:.1f} points of accuracy",
        f"size: {result.size / 1024:.0f} KB",
        f"latency: {result.latency:.1f} µs per {unit} in {result.runtime}, on one thread of this machine"
        if result.latency
        else f"latency: not measured; to run {result.runtime}, install amc_zoo with its extra [micro]",
        f"operators: {', '.join(result.operators)}",
        sep="\n",
    )


def _validate_options(file_format: Format, sample_rate: float | None, front_end: bool) -> None:
    if file_format is Format.FIRMWARE and sample_rate is None:
        raise InputError("--format firmware needs the receiver's sample rate; add --rate, such as --rate 250k")
    if file_format is not Format.FIRMWARE and sample_rate is not None:
        raise InputError(f"--rate applies only to --format firmware; got --format {file_format}")
    if front_end and file_format not in (Format.SAVEDMODEL, Format.TFLITE, Format.ONNX):
        raise InputError(
            f"--front-end applies only to savedmodel, tflite and onnx; got --format {file_format}. "
            "The format firmware always has the front end, with an int8 classifier"
        )
