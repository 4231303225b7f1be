"""GNU Radio's, PortaPack's and bladeRF's files, NaN fill, and the SigMF that needs advice."""

import re

import containers
import numpy as np
import pytest
import sigmf
from containers import RATE, encode_gnuradio_header

from amc_zoo import InputError
from amc_zoo.datasets import Cutting, load_frames
from amc_zoo.inference import classify_recording, open_classifier
from amc_zoo.recordings import open_recording
from amc_zoo.recordings.directories import list_files


@pytest.fixture
def pairs(rng):
    return rng.normal(0, 900, (600, 2)).astype("<i2")


def read_samples(path, *arguments):
    return np.concatenate(list(open_recording(path, *arguments).read_blocks()))


def test_open_recording_splits_gnuradio_segments_at_a_retune(pairs, tmp_path):
    segments = [encode_gnuradio_header(pairs.nbytes, frequency) + pairs.tobytes() for frequency in (1e8, 1e8, 2e8)]
    recording = open_recording(containers.write_bytes(tmp_path / "a.cf32", b"".join(segments)))
    assert (recording.length, recording.retunes, recording.rate, recording.frequency) == (1800, (1200,), RATE, None)


def test_open_recording_needs_a_format_for_gnuradio_vectors_and_still_skips_the_headers(pairs, tmp_path):
    path = containers.write_gnuradio(tmp_path, pairs, item=(1, 4, False))
    with pytest.raises(InputError, match="pass --format"):
        open_recording(path)
    assert np.array_equal(read_samples(path, "cs16"), pairs @ [1, 1j])


def test_list_files_returns_each_recording_once_and_no_other_table(pairs, tmp_path, caplog):
    expected = [
        containers.write_gnuradio(tmp_path, pairs),
        containers.write_gnuradio(tmp_path, pairs, is_detached=True),
        containers.write_portapack(tmp_path, pairs),
        containers.write_columns(tmp_path, pairs),
    ]
    np.savetxt(tmp_path / "labels.csv", np.c_[np.arange(600), pairs[:, 0] % 4], "%d", ",")
    assert list_files(tmp_path) == sorted(expected)
    assert caplog.text.endswith("known format: labels.csv\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,volts\n3,4\n1,2\n", "heading"),
        ("0,5\n1,-3\n2,4\n", "only increases"),
        ("3,4,5,6\n1,2,3,4\n", "4 columns"),
        ("3,4\n1\n", "number of columns"),
        ("1+2i,3-4i\n", "takes frames"),
    ],
)
def test_open_recording_rejects_csv_that_is_not_i_and_q(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        open_recording(containers.write_bytes(tmp_path / "a.csv", text.encode()))


def test_load_frames_reads_two_columns_as_a_recording(pairs, tmp_path):
    path = containers.write_columns(tmp_path, pairs, delimiter=", ")
    assert [len(load_frames(name, length=Cutting(find=False))) for name in (path, tmp_path)] == [600 // 128] * 2


@pytest.mark.parametrize("fill_count", [2000, 60_000])
def test_classify_recording_finds_only_the_burst_after_nan_fill(fill_count, signal_factory, tmp_path):
    samples = signal_factory.create_recording(30_000, (signal_factory.create_burst("2FSK", index=2), 9000, 0.2))
    np.concatenate([np.full(fill_count, np.nan, np.complex64), samples]).tofile(tmp_path / "a.cf32")
    (actual,) = classify_recording(open_recording(tmp_path / "a.cf32"), open_classifier("embedded"))
    assert (actual.modulation, actual.start) == ("2FSK", pytest.approx(fill_count + 9000, abs=200))


def test_open_recording_gives_working_advice_for_several_channels(pairs, tmp_path, monkeypatch):
    path = containers.write_sigmf(tmp_path, np.hstack([pairs, pairs[::-1]]), num_channels=2)
    with pytest.raises(InputError, match="2 interleaved channels") as error:
        open_recording(path, "cs16")
    monkeypatch.chdir(tmp_path)
    exec(re.search("`(.*)`", str(error.value))[1], {"numpy": np, "sigmf": sigmf, "PATH": path})
    assert np.array_equal(read_samples("channel0.npy") * 2**15, pairs @ [1, 1j])
    with pytest.raises(InputError, match="pass their .sigmf-meta files"):
        open_recording(containers.write_bytes(tmp_path / "a.sigmf-collection", b"{}"))
