"""Builds firmware for a Cortex-M4, checks it under QEMU, and writes its flash, RAM and instruction counts as CSV.

    python tools/firmware_table.py TFLITE_MICRO WORK_DIRECTORY [--model NAME]...

It needs `gcc-arm-none-eabi` and `qemu-system-arm`, and fails if `embedded` or `tiny` exceeds its limits. A model is a
preset, or an architecture with random weights. Exports in the work directory are replaced, and objects are reused.
"""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from recording_trials import BURSTS, draw_white_noise

from amc_zoo import export, models
from amc_zoo.runs import Run
from amc_zoo.runs.run import PRESETS

MODELS = ["embedded", "tiny_sim_rml2016", "ulcnn_sim_rml2016", "multimodal_cnn"]
SAMPLE_RATE, STREAM_SECONDS = 250_000, 10
STACK_SIZE = 4096  # as in board.ld
QEMU = "qemu-system-arm -machine mps2-an386 -nodefaults -display none -semihosting -icount shift=0 -kernel"
# The modulation, samples per symbol and count of the bursts in each second. They fill a tenth of it.
STREAMS = {"noise": ("OOK", 1, 0), "1 burst": ("OOK", 100, 1), "10 bursts": ("2FSK", 13, 10)}
LIMITS = {"flash KB": 384, "RAM KB": 96, **{f"M/s, {name}": 50 for name in STREAMS}}


def generate_stream(modulation: str, samples_per_symbol: int, burst_count: int) -> bytes:
    """Generate one second of cu8 samples."""
    rng = np.random.default_rng(0)
    samples = 3 * draw_white_noise(SAMPLE_RATE, rng)
    for index in range(burst_count):
        period = SAMPLE_RATE // burst_count
        burst = BURSTS[modulation](period // 10 // samples_per_symbol, samples_per_symbol, rng)[0]
        start = index * period + period // 2
        samples[start : start + len(burst)] += 40 * burst * np.exp(2j * np.pi * 0.1 * np.arange(len(burst)))
    return np.rint(samples.view(np.float32) + 127.5).astype(np.uint8).tobytes()


def export_model(name: str, directory: Path) -> None:
    run = Run.open(name if name in PRESETS else "tiny_sim_rml2016")
    classifier = models.from_preset(name) if name in PRESETS else models.build(name, classes=run.metadata["classes"])
    export.to_firmware(classifier, directory, run.calibration_frames, SAMPLE_RATE, run.samples_per_symbol)


def run_benchmark(program: Path, stream: bytes) -> dict[str, int]:
    directory = program.parent / "stream"
    directory.mkdir(exist_ok=True)
    (directory / "test_vector.cu8").write_bytes(stream)
    counts = json.loads(subprocess.check_output([*QEMU.split(), program], cwd=directory, stderr=subprocess.DEVNULL))
    if abs(counts["loop"] - 1e6) > 100 or counts["stack"] > STACK_SIZE * 0.9:
        raise RuntimeError(f"expected a loop of 1000000 instructions and a stack within {STACK_SIZE}; got {counts}")
    return counts


def measure_model(name: str, tflite_micro: Path, work_directory: Path) -> dict[str, Any]:
    directory = work_directory / name
    export_model(name, directory)
    shutil.copy(Path(__file__).with_name("firmware_benchmark.cc"), directory)

    def run_make(*arguments: str) -> None:
        variables = f"TFLITE_MICRO={tflite_micro}", f"LIBRARY_BUILD={work_directory / 'library'}"
        subprocess.run(["make", "-C", directory, *variables, *arguments], check=True, stdout=sys.stderr)

    if name == "embedded":
        run_make("check")
    # Random weights give no class a margin, so their test vector is not compared.
    run_make("TARGET=cortex-m4", "check" if name in PRESETS else "receiver.elf")
    sizes = subprocess.check_output(["arm-none-eabi-size", directory / "receiver.elf"]).splitlines()[1].split()
    text, data, bss = map(int, sizes[:3])
    run_make("TARGET=cortex-m4", "MAIN=firmware_benchmark.cc", "PROGRAM=benchmark.elf")
    row: dict[str, Any] = {"model": name, "flash KB": -(-(text + data) // 1024), "RAM KB": -(-(data + bss) // 1024)}
    longest = 0
    for stream_name, stream in STREAMS.items():
        counts = run_benchmark(directory / "benchmark.elf", generate_stream(*stream) * STREAM_SECONDS)
        if counts["bursts"] != stream[2] * STREAM_SECONDS:
            raise RuntimeError(f"{name} reported {counts['bursts']} bursts in the stream {stream_name!r}")
        row |= {
            "M/frame": round(counts["frame"] / 1e6, 2),
            f"M/s, {stream_name}": round(counts["stream"] / STREAM_SECONDS / 1e6, 1),
        }
        longest = max(longest, counts["longest"])
    return row | {"M, longest call": round(longest / 1e6, 1)}


def main(tflite_micro: Path, work_directory: Path, model: Annotated[list[str], typer.Option()] = MODELS) -> None:
    rows = {}
    for name in model:
        rows[name] = measure_model(name, tflite_micro.resolve(), work_directory.resolve())
        print(rows[name], file=sys.stderr)
    writer = csv.DictWriter(sys.stdout, list(rows[model[0]]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows.values())
    failures = [key for key, limit in LIMITS.items() if "embedded" in rows and rows["embedded"][key] > limit]
    tiny, ulcnn = rows.get("tiny_sim_rml2016"), rows.get("ulcnn_sim_rml2016")
    if tiny and ulcnn and tiny["M/frame"] > ulcnn["M/frame"] / 2:
        failures.append("M/frame of tiny, against half of ULCNN's")
    if failures:
        sys.exit(f"over the limit: {'; '.join(failures)}")


if __name__ == "__main__":
    typer.run(main)
