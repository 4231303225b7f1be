"""The `enrol` command."""

import logging
from collections.abc import Sequence
from math import isfinite
from pathlib import Path
from typing import Annotated

from tabulate import tabulate
from threadpoolctl import threadpool_limits
from typer import Argument, Option

from amc_zoo.atomic_io import is_sealed_text, validate_replaceable
from amc_zoo.cli import options
from amc_zoo.cli.signal_tables import format_value
from amc_zoo.errors import InputError, report_read_errors
from amc_zoo.inference import Classifier, classify_recording, group_emitters, open_classifier
from amc_zoo.inference.devices import create_signatures, find_ambiguous_pairs, read_devices, write_devices
from amc_zoo.inference.identification import measure_emitter, require_sample_rate
from amc_zoo.inference.signatures import Measurements, Signature
from amc_zoo.recordings import Recording, open_recording
from amc_zoo.recordings.directories import list_files
from amc_zoo.recordings.readers.registry import is_recording

_COLUMNS = {
    "symbol rate (Bd)": ("symbol_rate", 1),
    "deviation (Hz)": ("deviation", 1),
    "pulse (µs)": ("shortest_pulse", 1e6),
    "burst (ms)": ("burst_length", 1e3),
}
_logger = logging.getLogger(__name__)


def enrol_devices(
    directory: Annotated[
        Path, Argument(metavar="DIRECTORY", help="Has a subdirectory of recordings for each device, with its name.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.json", help="Write the signatures to this file.")],
    sample_format: options.SampleFormat = None,
    rate: options.Rate = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure recordings of your devices, so that `classify --devices` can name them."""
    sample_rate = options.parse_rate(rate)
    if output.is_dir():
        raise InputError(f"--output takes a file, such as devices.json; {output} is a directory")
    validate_replaceable(output, lambda path: is_sealed_text(path) and bool(read_devices(path)), overwrite)
    paths_by_device = {path.name: list_files(path, bool(sample_format)) for path in _list_device_directories(directory)}
    classifier = open_classifier("general")
    devices = []
    with threadpool_limits(1, "blas"):
        for name, paths in paths_by_device.items():
            results = [_measure_main_emitter(open_recording(p, sample_format, sample_rate), classifier) for p in paths]
            signatures = create_signatures(name, [result for result in results if result])
            if not signatures:
                raise InputError(f"no recording in {directory / name} has a signal; record the device again")
            if len(signatures) > 1:
                _logger.warning(
                    "%s: its recordings disagree, and give %d signatures; check with `amc-zoo classify %s` that the "
                    "device is the main emitter of each",
                    *(name, len(signatures), directory / name),
                )
            devices += signatures
    for pair in find_ambiguous_pairs(devices):
        _logger.warning("%s and %s cannot be told apart reliably: their measurements are within the tolerances", *pair)
    write_devices(output, devices)
    print(_format_signatures(devices))


def _list_device_directories(directory: Path) -> list[Path]:
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory; enrol takes one with a subdirectory for each device")
    paths = sorted(path for path in directory.iterdir() if not path.name.startswith("."))
    if unassigned := [path for path in paths if path.is_file() and is_recording(path)]:
        raise InputError(f"{unassigned[0]} belongs to no device; move it to a subdirectory with the device's name")
    if not (subdirectories := [path for path in paths if path.is_dir()]):
        raise InputError(f"{directory} has no subdirectory; enrol takes one of recordings for each device")
    return subdirectories


def _measure_main_emitter(recording: Recording, classifier: Classifier) -> Measurements | None:
    require_sample_rate(recording)
    with report_read_errors(recording.name):
        signals = list(classify_recording(recording, classifier))
    if not signals:
        _logger.warning("%s has no signal, and is omitted", recording.name)
        return None
    return measure_emitter(group_emitters(signals)[0], signals, recording)


def _format_signatures(devices: Sequence[Signature]) -> str:
    def format_range(signature: Signature, name: str, scale: float) -> str:
        if name not in signature.ranges:
            return ""
        low, high = (format_value(bound * scale) if isfinite(bound) else None for bound in signature.ranges[name])
        return f"{low} or more" if high is None else f"{low}" if low == high else f"{low} to {high}"

    rows = [
        [signature.name, *signature.modulations, *(format_range(signature, *column) for column in _COLUMNS.values())]
        for signature in devices
    ]
    return tabulate(rows, ["device", "family", *_COLUMNS], disable_numparse=True, stralign="right")
