import subprocess
from types import SimpleNamespace

import pytest

from amc_zoo.export import converter, int8_process


def convert_in_process(command, **_):
    int8_process.write_int8(command[-1])
    return subprocess.CompletedProcess(command, 0)


@pytest.fixture(scope="session")
def in_process_subprocess():
    """Stands in for `subprocess` in the converter, which saves a second import of TensorFlow."""
    return SimpleNamespace(run=convert_in_process)


@pytest.fixture
def in_process_converter(monkeypatch, in_process_subprocess):
    monkeypatch.setattr(converter, "subprocess", in_process_subprocess)
