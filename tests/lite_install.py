"""Checks the install without TensorFlow. `make test-lite` runs it with that environment's Python."""

import json
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

assert not find_spec("tensorflow") and not find_spec("tensorflow_datasets")
with tempfile.TemporaryDirectory() as directory:

    def run_command(arguments):
        command = [Path(sys.executable).with_name("amc-zoo"), *arguments.split()]
        return subprocess.run(command, cwd=directory, capture_output=True, text=True)

    rng = np.random.default_rng(0)
    signal = np.exp(1j * np.pi / 4 * rng.choice((-1, 1), 1600).repeat(8).cumsum())
    samples = np.pad(signal, 12_800) + rng.normal(0, 0.03, 2 * 38_400).view(complex)
    samples.astype("c8").tofile(Path(directory, "capture.cf32"))
    np.savez(Path(directory, "frames.npz"), iq=samples[12_800:25_600].reshape(-1, 128), label="2FSK")

    assert (
        json.loads(run_command("classify capture.cf32 --json --annotate --plot a.png").stdout)["modulation"] == "2FSK"
    )
    assert Path(directory, "a.png").exists() and Path(directory, "capture.sigmf-meta").exists()
    Path(directory, "devices/remote").mkdir(parents=True)
    samples.astype("c8").tofile(Path(directory, "devices/remote/a_250k.cf32"))
    assert run_command("enrol devices -o devices.json").returncode == 0
    assert json.loads(run_command("classify devices --devices devices.json --json").stdout)["device"] == "remote"
    assert json.loads(run_command("evaluate embedded frames.npz --json").stdout)["accuracy"] > 0.9
    assert len(run_command("predict embedded frames.npz").stdout.splitlines()) == 101
    for arguments in (
        "adapt embedded capture.cf32 -o run",
        "export embedded -o a.tflite",
        "list",
        "prepare mmda_dataset_a",
    ):
        result = run_command(arguments)
        assert result.returncode == 1 and result.stderr.count("\n") == 1 and "pip install ." in result.stderr, result
