"""The GNU Radio block, in its example flowgraph. `make test-gnuradio` runs it, and needs Debian's `gnuradio`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DIRECTORY = Path(__file__).parents[1] / "integrations/gnuradio"


@pytest.mark.skipif(not os.environ.get("TEST_GNURADIO"), reason="run by make test-gnuradio")
def test_example_flowgraph_publishes_every_signal_of_a_file(signal_factory, tmp_path):
    bursts = (signal_factory.create_burst("OOK"), 20_000, -0.1), (signal_factory.create_burst("QPSK"), 52_000, 0.2)
    signal_factory.create_recording(60_000, *bursts).tofile(tmp_path / "capture.cf32")
    environment = os.environ | {
        "GRC_BLOCKS_PATH": str(DIRECTORY),
        "HOME": str(tmp_path),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join([str(DIRECTORY), str(DIRECTORY.parents[1])]),
    }
    command = ["grcc", "--run", DIRECTORY / "classify_file.grc"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=60)
    assert re.findall(r"\(modulation \. (\w+)\)", result.stdout) == ["OOK", "QPSK"], result
