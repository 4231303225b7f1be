"""The `classify` command."""

import math
import os
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer
from threadpoolctl import threadpool_limits
from typer import Argument, Option

from amc_zoo.atomic_io import TrackedDirectory
from amc_zoo.cli import options
from amc_zoo.cli.classify_stream import print_stream
from amc_zoo.cli.signal_tables import format_json, format_table
from amc_zoo.errors import InputError, format_error, report_read_errors
from amc_zoo.inference import (
    ClassifiedSignal,
    Emitter,
    Selection,
    StreamClassifier,
    classify_recording,
    identify_emitters,
    open_classifier,
    read_devices,
)
from amc_zoo.recordings import Recording, open_recording
from amc_zoo.recordings.directories import list_files
from amc_zoo.recordings.parallel import map_in_processes

if TYPE_CHECKING:
    from amc_zoo.inference.stream_extraction import StreamExtractor


def classify_recordings(
    recordings: Annotated[
        list[str], Argument(metavar="RECORDING...", help="Files, directories, or - for standard input.")
    ],
    model: Annotated[
        str, Option(metavar="RUN", help="Use this preset, run directory or exported .tflite file.")
    ] = "general",
    as_json: Annotated[
        bool, Option("--json", help="Print a line of JSON for each file, or for each signal of a stream.")
    ] = False,
    sample_format: options.SampleFormat = None,
    rate: options.Rate = None,
    frequency: Annotated[
        str | None,
        Option(metavar="HZ", help="Set the centre frequency, such as 433.92M.  [default: by header or name]"),
    ] = None,
    devices: Annotated[
        Path | None, Option(metavar="FILE.json", help="Name the devices that `amc-zoo enrol` wrote to this file.")
    ] = None,
    annotate: Annotated[
        bool, Option("--annotate", help="Add the signals to each recording's .sigmf-meta file.")
    ] = False,
    plot: Annotated[
        Path | None,
        Option(metavar="PATH", help="Write a spectrogram, and each emitter's evidence: a .png file, or a directory."),
    ] = None,
    extract: Annotated[
        Path | None,
        Option(
            metavar="DIRECTORY", help="Write each emitter, or each signal of a stream, as SigMF, centred and decimated."
        ),
    ] = None,
    band: Annotated[str | None, Option(metavar="LOW:HIGH", help="Take only this band, in Hz, as one channel.")] = None,
    time: Annotated[str | None, Option(metavar="START:STOP", help="Search only this interval, in seconds.")] = None,
    symbol_rate: Annotated[
        str | None, Option(metavar="BAUD", help="Use this symbol rate in place of the estimate.")
    ] = None,
    min_snr: Annotated[float | None, Option(metavar="DB", help="Omit signals below this SNR.")] = None,
    min_confidence: Annotated[float, Option(help="Omit signals below this confidence, from 0 to 1.")] = 0,
    class_shares: options.ClassShares = True,
    overwrite: options.Overwrite = False,
) -> None:
    """Detect the signals in recordings, and classify their modulations."""
    selection = Selection(
        options.parse_interval(band, "--band", "LOW:HIGH in Hz, such as -20k:20k or 433.9M:434M", "hz"),
        options.parse_interval(time, "--time", "START:STOP in seconds, such as 1.5:2 or 200ms:", "s"),
        None
        if symbol_rate is None
        else options.parse_quantity(symbol_rate, "--symbol-rate", "baud, such as 9.6k", "bd|baud|hz"),
        -math.inf if min_snr is None else min_snr,
        min_confidence,
    )
    classifier, sample_rate, failures = open_classifier(model, class_shares), options.parse_rate(rate), []
    centre_frequency = options.parse_frequency(frequency)
    signatures = read_devices(devices) if devices else []
    paths: list[str] = []
    for name in recordings:
        try:
            paths += map(str, list_files(Path(name), bool(sample_format))) if Path(name).is_dir() else [name]
        except InputError as error:
            failures.append(error)
    stems = _assign_stems(paths, len(paths) > len(recordings))
    plot_paths = _assign_plot_paths(stems, plot) if plot else {}

    def classify_path(path: str) -> tuple[str, InputError | None]:
        """Return the text to print, and the error of a file that must not keep the others from their results."""
        text = ""
        try:
            with report_read_errors(path):
                recording = open_recording(path, sample_format, sample_rate)
                outputs = _Outputs(annotate, plot_paths.get(path), extract, stems[path], overwrite)
                outputs.validate_for(recording)
                if centre_frequency:
                    recording = _set_frequency(recording, centre_frequency, annotate)
                if recording.length is None:
                    stream = StreamClassifier(
                        recording.rate, classifier, selection, recording.frequency, signatures, report_starts=True
                    )
                    print_stream(recording, stream, outputs.create_extractor(recording), as_json)
                    return text, None
                signals = sorted(classify_recording(recording, classifier, selection), key=lambda signal: signal.start)
                emitters = identify_emitters(signals, recording, signatures, selection)
                text = (
                    format_json(recording, signals, emitters) if as_json else format_table(recording, emitters)
                ) + "\n"
                outputs.write_files(recording, selection, signals, emitters)
        except (InputError, PermissionError) as error:
            return text, InputError(str(error))
        return text, None

    # A stream prints as it goes. A few long files are each divided among the cores.
    is_parallel = (
        len(paths) > 3
        and all(Path(path).is_file() for path in paths)
        and not (annotate and len({Path(p).with_suffix("") for p in paths}) < len(paths))
    )
    with threadpool_limits(1, "blas"):  # idle threads would spin between the detector's small products
        for text, failure in (map_in_processes if is_parallel else map)(classify_path, paths):  # type: ignore[operator]
            print(text, end="", flush=True)
            failures += [failure] if failure else []
    for failure in failures[:-1]:
        print(format_error(failure), file=sys.stderr)
    if failures:
        raise failures[-1]


class _Outputs(NamedTuple):
    annotate: bool
    plot_path: Path | None
    extract_directory: Path | None
    stem: str
    overwrite: bool

    def validate_for(self, recording: Recording) -> None:
        if self.annotate:
            from amc_zoo.inference.annotations import get_metadata_path

            get_metadata_path(recording)
        if self.extract_directory and self.extract_directory.is_file():
            raise InputError(f"--extract takes a directory; {self.extract_directory} is a file")
        if recording.length is None and self.plot_path:
            raise InputError(f"--plot cannot read the stream {recording.name} a second time")

    def create_extractor(self, recording: Recording) -> StreamExtractor | None:
        if not self.extract_directory:
            return None
        from amc_zoo.inference.stream_extraction import StreamExtractor

        directory = TrackedDirectory(self.extract_directory, self.overwrite)
        return StreamExtractor(recording, directory, "stream" if self.stem == "-" else self.stem)

    def write_files(
        self, recording: Recording, selection: Selection, signals: list[ClassifiedSignal], emitters: list[Emitter]
    ) -> None:
        if self.annotate:
            from amc_zoo.inference.annotations import write_annotations

            typer.echo(f"wrote {write_annotations(recording, signals, selection)}", err=True)
        if self.extract_directory:
            from amc_zoo.inference.extraction import write_emitters

            directory = TrackedDirectory(self.extract_directory, self.overwrite)
            stem = write_emitters(recording, signals, emitters, directory, self.stem)
            typer.echo(f"wrote {len(emitters)} emitters as {self.extract_directory / stem}_emitter*", err=True)
        if self.plot_path:
            from amc_zoo.evaluation.spectrogram_plot import plot_signals

            plot_signals(recording, signals, emitters, self.plot_path, self.overwrite)


def _set_frequency(recording: Recording, frequency: float, annotate: bool) -> Recording:
    if recording.retunes:
        raise InputError(f"{recording.name} has several centre frequencies, which --frequency cannot replace")
    if annotate and frequency != recording.frequency:
        from amc_zoo.inference.annotations import get_metadata_path

        if (path := get_metadata_path(recording)).exists():  # its annotations' edges are radio frequencies
            raise InputError(f"--annotate cannot change the core:frequency of {path}; edit it, or omit --frequency")
    return replace(recording, frequency=frequency)


def _assign_stems(paths: list[str], includes_parent: bool) -> dict[str, str]:
    """Give each input its own name for the files that are written of it."""
    input_counts, stem_counts, stems = Counter(Path(path).name.lower() for path in paths), Counter[str](), {}
    for path in paths:
        name, parent_name = Path(path).name, Path(os.path.realpath(Path(path).parent)).name
        if parent_name and (includes_parent or input_counts[name.lower()] > 1):
            name = f"{parent_name}_{name}"
        stem_counts[name.lower()] += 1
        stems[path] = name if (count := stem_counts[name.lower()]) == 1 else f"{name}-{count}"
    return stems


def _assign_plot_paths(stems: dict[str, str], plot: Path) -> dict[str, Path]:
    """Give each input its own plot, which is never an input."""
    if (is_file := plot.suffix.lower() == ".png") and len(stems) > 1:
        raise InputError("--plot takes a .png file for one recording, or a directory for several")
    plot_paths = {path: plot if is_file else plot / f"{stem}.png" for path, stem in stems.items()}
    if clashes := {path.resolve() for path in plot_paths.values()} & {Path(path).resolve() for path in stems}:
        raise InputError(f"--plot would replace the recording {clashes.pop()}; choose another path")
    return plot_paths
