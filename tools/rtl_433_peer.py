"""The CPU time of `classify` beside that of `rtl_433 -r` with all its default decoders, on one core, start-up included.

    python tools/rtl_433_peer.py RECORDING.cu8...

Each recording is repeated to the same length. Its name must have its sample rate, as in g001_250k.cu8.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import typer
from tabulate import tabulate

from amc_zoo.recordings import open_recording


def measure_cpu_seconds(*command: str | Path) -> tuple[float, str]:
    """Return the user and system time of a command, and its output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def main(recordings: list[Path], megabytes: int = 256) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    rows = []
    for recording in recordings:
        with tempfile.TemporaryDirectory() as directory:
            path, content = Path(directory) / recording.name, recording.read_bytes()
            path.write_bytes(content * (megabytes * 2**20 // len(content)))
            repeated = open_recording(path)
            assert repeated.length and repeated.rate
            peer_seconds, _ = measure_cpu_seconds("rtl_433", "-r", path, "-F", "json")
            seconds, output = measure_cpu_seconds(Path(sys.executable).with_name("amc-zoo"), "classify", path, "--json")
        signal_rate = len(json.loads(output)["signals"]) * repeated.rate / repeated.length
        rows.append(
            [
                recording.name,
                signal_rate,
                peer_seconds,
                seconds,
                repeated.length / seconds / 1e6,
                seconds / peer_seconds,
            ]
        )
    print(
        tabulate(rows, ["recording", "signals per second", "rtl_433, s", "classify, s", "MS/s", "ratio"], "pipe", ".1f")
    )


if __name__ == "__main__":
    typer.run(main)
