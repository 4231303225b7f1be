"""Signals to a command and its workers, and a full disk."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from amc_zoo import cli
from amc_zoo.errors import report_read_errors
from amc_zoo.process_pool import open_process_pool

POOL_SCRIPT = """
import os, runpy, sys, time
def sleep(seconds):
    print("started", flush=True)
    time.sleep(seconds)
open_process_pool = runpy.run_path(sys.argv[1])["open_process_pool"]
with open_process_pool(2, "fork", os.getpid) as pool:
    list(pool.map(sleep, [30] * 4))
"""


def start_process(command, **options):
    """A shell ignores SIGINT in its background jobs, and the child would inherit that."""
    return subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_open_process_pool_ends_busy_workers_with_their_parent(number):
    command = [sys.executable, "-c", POOL_SCRIPT, sys.modules[open_process_pool.__module__].__file__]
    with start_process(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline()
        process.send_signal(number)
        try:
            process.communicate(timeout=15)  # returns once no worker holds standard output
        finally:
            process.kill()
    assert process.returncode == -number


@pytest.mark.filterwarnings("ignore:This process.*is multi-threaded")
def test_open_process_pool_reports_a_killed_worker_and_not_a_corrupt_file():
    with (
        pytest.raises(ChildProcessError, match="worker processes was killed"),
        report_read_errors("a.cu8"),
        open_process_pool(1, "fork", os.getpid) as pool,
    ):
        pool.submit(signal.raise_signal, signal.SIGKILL).result()


@pytest.mark.parametrize(("number", "expected_status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_classify_prints_the_open_signal_of_an_interrupted_stream(number, expected_status, signal_factory):
    samples = signal_factory.create_recording(60_000, (signal_factory.create_burst("2FSK", 3000, index=2), 0, 0.2))
    command = [Path(sys.executable).with_name("amc-zoo"), "classify", "-", "--format", "cf32", "--json"]
    with start_process(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(samples.tobytes() * 2)  # more than the pipe holds, so the stream is open afterwards
        process.stdin.flush()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.send_signal(number)
        assert process.wait(30) == expected_status
        (actual,) = map(json.loads, process.stdout)
    assert (actual["modulation"], actual["length"]) == ("2FSK", pytest.approx(120_000, rel=0.02))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("write", [np.zeros(2**17).tofile, lambda path: Path(path).write_text("x")])
def test_main_names_a_full_disk(write, monkeypatch):
    monkeypatch.setenv("AMC_ZOO_VERBOSE", "1")
    monkeypatch.setattr(cli, "app", lambda: write("/dev/full"))
    with pytest.raises(SystemExit, match="the disk is full"):
        cli.main()
