"""Times every job, at the usual size and at ten times it, beside its peer. Use an idle machine.

    python tools/speed.py DIRECTORY [--torch-python VENV/bin/python] [--gnuradio-python /usr/bin/python3] [--only PART]
        [--method M]...

DIRECTORY takes about 3 GB of temporary data, and 4 GB more with --huge.
"""

import json
import os
import runpy
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow_datasets as tfds
import typer
from bursty_recordings import SEGMENT_LENGTH, write_bursts, write_continuous
from commands import AMC_ZOO, Timing, time_call, time_command
from tabulate import tabulate

import amc_zoo
from amc_zoo.adaptation import METHODS
from amc_zoo.datasets import load_frames, register
from amc_zoo.datasets.builders.mmda import DATASET_A
from amc_zoo.inference import classify_recording, open_classifier
from amc_zoo.recordings import open_recording
from amc_zoo.training.config import TrainingConfig
from amc_zoo.training.job import build_method, fit_method

TOOLS, SOURCES, FRAMES = Path(__file__).parent, {1: "usual", 10: "tenfold"}, 64_800
PAPER_EPOCHS, RTL_SDR_RATE = 50, 2.4e6
# The writer in tests/containers.py, and the usual size in frames of 128 samples.
READER_CASES = {
    "raw": ("raw", 2**15),
    "WAV": ("wav rf64", 2**15),
    "FLAC": ("flac", 2**15),
    "sdriq": ("sdriq", 2**15),
    "SigMF": ("sigmf", 2**15),
    "zip": ("compressed zip", 2**15),
    "npy": ("npy xy", 2**15),
    "npz": ("npz", 2**15),
    "HDF5": ("hdf5", 2**15),
    "MATLAB 7.3": ("matlab hdf5", 2**15),
    "MATLAB 5": ("matlab", 2**15),
    "pickle": ("pickle", 2**15),
    "CSV": ("csv", 2**11),
    "TorchSig": ("hdf5 torchsig", 2**10),
}


class Row(NamedTuple):
    job: str
    sizes: list[Timing]
    peer: str = ""
    peer_seconds: float | None = None


@dataclass
class Jobs:
    directory: Path
    torch_python: Path | None
    gnuradio_python: Path | None
    huge: bool
    methods: Sequence[str]

    def time_start_up(self) -> Iterator[Row]:
        yield Row("`amc-zoo --help`", [time_command(AMC_ZOO, "--help")])
        for ours, theirs in (("amc_zoo", "tensorflow_datasets"), ("amc_zoo.adaptation", "tensorflow")):
            ours_timing, peer = (time_command(sys.executable, "-c", f"import {name}") for name in (ours, theirs))
            yield Row(f"`import {ours}`", [ours_timing], f"`import {theirs}`", peer.seconds)

    def time_generation(self) -> Iterator[Row]:
        domain, rng = DATASET_A["D4"], np.random.default_rng(0)

        def simulate(times: int) -> None:
            for name, snr in [(name, snr) for name in domain.classes for snr in domain.snrs] * times:
                domain.simulate(name, snr, 1200, rng)

        peer = self._measure_peer(self.gnuradio_python, "gnuradio_domain.py", "D4", self.directory / "d4.npz")
        yield Row(
            "`Domain.simulate`, D4", [time_call(simulate, n) for n in SOURCES], "GNU Radio", peer and FRAMES / peer
        )
        yield Row("first `tfds.load`", [time_call(tfds.load, self._register_source(times)) for times in SOURCES])
        yield Row("`prepare`, all splits of D4", [time_command(AMC_ZOO, "prepare", "mmda_dataset_a/D4")])

    def time_loading(self) -> Iterator[Row]:
        for times in SOURCES:
            tfds.load(self._register_source(times))
        stock = time_call(list, tfds.load(self._register_source(1), split="train").batch(4096))
        sizes = [time_call(load_frames, self._register_source(times)) for times in SOURCES]
        yield Row("`load_frames`", sizes, "stock dataset in batches", stock.seconds)

    def time_training(self) -> Iterator[Row]:
        data = [
            (load_frames(self._register_source(times)), load_frames(self._write_target(times))) for times in SOURCES
        ]
        for name in self.methods:
            config = TrainingConfig(name, epochs=1, steps_per_epoch=200)
            method = build_method(config, data[0][0].classes, 128)
            fit_method(TrainingConfig(name, epochs=1, steps_per_epoch=10), method, *data[0])
            yield Row(f"`fit`, {name}, 200 steps", [time_call(fit_method, config, method, *pair) for pair in data])
        torch = self._measure_peer(self.torch_python, "torch_peer.py", "multimodal_cnn", 256, 5)
        for name in self.methods:
            sizes = [self._adapt(name, times) for times in SOURCES]
            paper = torch and name == "signal-match" and PAPER_EPOCHS * 2 * FRAMES / torch
            yield Row(f"`adapt`, {name}", sizes, "paper's recipe at that PyTorch rate" if paper else "", paper or None)

    def time_prediction(self) -> Iterator[Row]:
        classifier = amc_zoo.load(self._create_run())
        predictor, data = amc_zoo.models.Predictor(classifier), [load_frames(self._write_target(n)).iq for n in SOURCES]
        stock = time_call(lambda: classifier.predict(data[0], 256, verbose=0))
        yield Row("`Predictor`", [time_call(predictor.probabilities, iq) for iq in data], "`predict`", stock.seconds)
        for command in ("evaluate", "predict"):
            sizes = [
                time_command(
                    AMC_ZOO,
                    command,
                    self._create_run(),
                    self._register_source(n),
                    "--split",
                    "train",
                    "--no-match-rate",
                )
                for n in SOURCES
            ]
            yield Row(f"`{command}`", sizes)

    def time_export(self) -> Iterator[Row]:
        classifier, frames, path = (
            amc_zoo.load(self._create_run()),
            load_frames(self._write_target(1)),
            self.directory / "a.tflite",
        )
        yield Row("`to_tflite`", [time_call(amc_zoo.export.to_tflite, classifier, path, frames)])
        for kind, name in (("savedmodel", "saved"), ("tflite", path.name), ("tflite-int8", path.name), ("c", "a.c")):
            yield Row(
                f"`export`, {kind}",
                [time_command(AMC_ZOO, "export", self._create_run(), "--format", kind, "-o", self.directory / name)],
            )

    def time_classify(self) -> Iterator[Row]:
        cores, path = os.sched_getaffinity(0), self.directory / "capture.cu8"
        os.sched_setaffinity(0, {max(cores)})
        cases = [("bursts", write_bursts, (1, 10)), ("bursts", write_bursts, (300, 4000) if self.huge else (300,))]
        for kind, write, counts in [*cases, ("continuous QPSK", write_continuous, (20, 200))]:
            commands, calls = [], []
            for count in counts:
                write(path, count)
                commands.append(time_command(AMC_ZOO, "classify", path, "--json"))
                print(f"{kind}, {count} MB: {len(json.loads(commands[-1].output)['signals'])} found", file=sys.stderr)
                if count <= 300:
                    calls.append(time_call(list, classify_recording(open_recording(path), open_classifier("general"))))
            job, real_time = f"{kind}, {' and '.join(map(str, counts))} MB", counts[0] * SEGMENT_LENGTH / RTL_SDR_RATE
            yield Row(f"`classify`, {job}", commands, "real time", real_time)
            yield Row(f"`classify_recording`, {kind}, {counts[0]} MB", calls, "real time", real_time)
        os.sched_setaffinity(0, cores)

    def time_readers(self) -> Iterator[Row]:
        containers, rng = runpy.run_path(str(TOOLS.parent / "tests/containers.py")), np.random.default_rng(0)
        for name, (container, count) in READER_CASES.items():
            timings = []
            for times in SOURCES:
                pairs = rng.integers(-900, 900, (count * times * 128, 2), np.int16)
                with tempfile.TemporaryDirectory(dir=self.directory) as directory:
                    if write := containers["RECORDING_WRITERS"].get(container):
                        path, chunks = (
                            write(Path(directory), pairs),
                            "recordings.open_recording(sys.argv[1]).read_blocks()",
                        )
                    else:
                        frames = pairs.astype(np.float32).view(np.complex64).reshape(-1, 128)
                        path = containers["FRAME_WRITERS"][container](
                            Path(directory), frames, np.resize(["BPSK", "QPSK"], len(frames))
                        )
                        chunks = "datasets.stream_frames(sys.argv[1])"
                    script = f"import sys, amc_zoo; sum(map(len, amc_zoo.{chunks}))"
                    timings.append(time_command(sys.executable, "-c", script, path))
            yield Row(f"read {name}, {count * 128 / 1e6:.1f} M samples", timings)

    def _register_source(self, times: int) -> str:
        return register(SOURCES[times], DATASET_A["D1"], (1200 * times, 0, 0))

    def _write_target(self, times: int) -> Path:
        if not (path := self.directory / f"target{times}.npy").exists():
            domain, rng = DATASET_A["D11"], np.random.default_rng(0)
            format_cells = [(name, snr) for name in domain.classes for snr in domain.snrs] * times
            np.save(path, np.concatenate([domain.simulate(name, snr, 1200, rng) for name, snr in format_cells]))
        return path

    def _adapt(self, method: str, times: int) -> Timing:
        data, run = (self._register_source(times), self._write_target(times)), self.directory / method
        return time_command(AMC_ZOO, "adapt", *data, "-o", run, "--method", method, "--overwrite")

    def _create_run(self) -> Path:
        if not (run := self.directory / "signal-match").exists():
            self._adapt(run.name, 1)
        return run

    @staticmethod
    def _measure_peer(python: Path | None, script: str, *arguments: object) -> float | None:
        """Its frames per second."""
        return float(time_command(python, TOOLS / script, *arguments).output.split()[-1]) if python else None


PARTS = ("start_up", "generation", "loading", "training", "prediction", "export", "classify", "readers")


def format_cells(row: Row) -> list[str]:
    seconds = [f"{size.seconds:.{1 if size.seconds >= 1 else 2}f}" for size in row.sizes]
    memory = ", ".join(f"{size.megabytes / 1000:.2f}" for size in row.sizes if size.megabytes)
    ratio = f"{row.peer_seconds / row.sizes[0].seconds:.1f} × {row.peer}" if row.peer_seconds else ""
    return [row.job, *[*seconds, ""][:2], memory, ratio]


def main(
    directory: Path,
    torch_python: Path | None = None,
    gnuradio_python: Path | None = None,
    only: list[str] | None = None,
    huge: bool = False,
    method: list[str] | None = None,
) -> None:
    os.environ["TFDS_DATA_DIR"] = tfds.core.constants.DATA_DIR = str(directory / "tfds")
    directory.mkdir(parents=True, exist_ok=True)
    tfds.disable_progress_bar()
    jobs, lines = Jobs(directory, torch_python, gnuradio_python, huge, method or list(METHODS)), []
    with redirect_stdout(sys.stderr):  # TFDS prints as it prepares
        for row in (row for part in only or PARTS for row in getattr(jobs, f"time_{part}")()):
            lines.append(format_cells(row))
            print(*lines[-1], sep=" | ")
    print(tabulate(lines, ("job", "usual, s", "tenfold, s", "peak GB", "speed"), "pipe", disable_numparse=True))


if __name__ == "__main__":
    typer.run(main)
