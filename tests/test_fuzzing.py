"""Mutated files must be read or rejected with an `InputError`, quickly and in bounded memory.

`make fuzz` sets FUZZ_SECONDS, which repeats each test with new seeds for that long.
"""

import os
import time
from itertools import count

import numpy as np
import pytest
from containers import FRAME_WRITERS, RECORDING_WRITERS
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from amc_zoo import InputError
from amc_zoo.datasets import load_frames
from amc_zoo.recordings import open_recording
from amc_zoo.recordings.readers.filename_metadata import parse_file_name

EXTREME_VALUES = [
    b"\0" * 4,
    b"\xff" * 4,
    b"\xff\xff\xff\x7f",
    b"-1",
    b"1e999",
    b"9" * 18,
    b"null",
    b"[]",
    b'"x"',
    b"\n",
]
# Each is (is from the end, position, deleted byte count, inserted bytes). Headers are near an end.
MUTATIONS = st.lists(
    st.tuples(
        st.booleans(),
        st.integers(0, 400) | st.integers(0, 4000),
        st.none() | st.integers(0, 8) | st.just(10**6),
        st.binary(min_size=1, max_size=4) | st.sampled_from(EXTREME_VALUES),
    ),
    min_size=1,
    max_size=4,
)


def mutate(content, mutations):
    content = bytearray(content)
    for is_from_end, position, deleted_count, inserted in mutations:
        position = (-position - 1 if is_from_end else position) % max(len(content), 1)
        content[position : position + (len(inserted) if deleted_count is None else deleted_count)] = inserted
    return content


@pytest.mark.filterwarnings("ignore:Overlapped entries")
@pytest.mark.parametrize(
    "reader",
    ["raw", "wav", "sdriq", "sigmf", "compressed", "gnuradio", "portapack", "columns", "npy", "npz", "csv", "pickle"],
)
def test_reader_raises_only_input_errors(reader, tmp_path, rng, caplog):
    pairs, names = rng.normal(0, 900, (600, 2)).astype("<i2"), np.array(["2FSK", "BPSK", "QPSK"])
    cases = []
    for name, write in (*RECORDING_WRITERS.items(), *FRAME_WRITERS.items()):
        if name.split()[0] == reader:
            (directory := tmp_path / name).mkdir()
            is_recording = name in RECORDING_WRITERS
            path = (
                write(directory, pairs)
                if is_recording
                else write(directory, (pairs[:96] @ [1, 1j]).reshape(3, 32), names)
            )
            cases += [(path, is_recording, file, file.read_bytes()) for file in directory.rglob("*") if file.is_file()]

    def read_mutated(index, mutations):
        path, is_recording, file, content = cases[index]
        file.write_bytes(mutate(content, mutations))
        start = time.process_time()
        try:
            blocks = list(open_recording(path).read_blocks()) if is_recording else [load_frames(path).iq]
            assert all(np.isfinite(block).all() for block in blocks)
        except InputError as error:
            assert not isinstance(error.__cause__, MemoryError)
        finally:
            file.write_bytes(content)
            caplog.clear()
        assert not duration or time.process_time() - start < 5

    duration, start_time = float(os.environ.get("FUZZ_SECONDS", 0)), time.monotonic()
    for round_index in count():
        strategies = st.integers(0, len(cases) - 1), MUTATIONS
        seed(round_index)(settings(max_examples=100)(given(*strategies)(read_mutated)))()
        if time.monotonic() - start_time > duration:
            break
    print(f"{reader}: {100 * (round_index + 1)} examples")


@settings(max_examples=300)
@given(st.text("0123456789.,_- kmMgHzSps", max_size=30))
def test_parse_file_name_returns_positive_values_or_none(stem):
    assert all(value is None or 0 < value < np.inf for value in parse_file_name(stem))
