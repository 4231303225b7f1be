"""Timing a command or a call."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

AMC_ZOO = Path(sys.executable).with_name("amc-zoo")


class Timing(NamedTuple):
    seconds: float
    megabytes: float | None = None
    output: str = ""


def time_call(work: Callable[..., object], *arguments: object) -> Timing:
    start = time.perf_counter()
    work(*arguments)
    return Timing(time.perf_counter() - start)


def time_command(*command: object) -> Timing:
    """Wall time with start-up, and peak memory."""
    # A child's peak starts at its parent's, so a small process in between does the measuring.
    printed = subprocess.check_output([sys.executable, __file__, *map(str, command)], text=True)
    figures, _, output = printed.partition("\n")
    seconds, megabytes = map(float, figures.split())
    return Timing(seconds, megabytes, output)


def _measure(command: list[str]) -> None:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)
        print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)
        output.seek(0)
        print(output.read(), end="")
    sys.exit(bool(status))


if __name__ == "__main__":
    _measure(sys.argv[1:])
