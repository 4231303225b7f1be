import os
import pickle

import h5py
import numpy as np
import pytest

from amc_zoo import InputError
from amc_zoo.datasets import load_frames
from amc_zoo.datasets.builders.base import prepare_builder

COMPONENTS = np.random.default_rng(0).normal(0, 0.006, (10, 2, 128)).astype(np.float32)
UNIT = COMPONENTS.swapaxes(1, 2) / np.sqrt((COMPONENTS**2).sum(1).mean(1))[:, None, None]


def encode_python2_pickle():
    """As Python 2 writes {('QPSK', -4): array} in protocol 0, with the data as a byte string."""
    data = "".join(f"\\x{byte:02x}" for byte in COMPONENTS.tobytes())
    return (
        "(dp0\n(S'QPSK'\np1\nI-4\ntp2\ncnumpy.core.multiarray\n_reconstruct\np3\n(cnumpy\nndarray\np4\n(I0\ntp5\nS'b'\n"
        "p6\ntp7\nRp8\n(I1\n(I10\nI2\nI128\ntp9\ncnumpy\ndtype\np10\n(S'f4'\np11\nI0\nI1\ntp12\nRp13\n(I3\nS'<'\np14\n"
        f"NNNI-1\nI-1\nI0\ntp15\nbI00\nS'{data}'\np16\ntp17\nbs."
    ).encode()


@pytest.mark.parametrize(
    "content",
    [
        encode_python2_pickle(),
        pickle.dumps({(b"QPSK", -4): COMPONENTS}, 0),
        pickle.dumps({("QPSK", np.int64(-4)): np.asfortranarray(COMPONENTS.astype(">f8"))}, 2),
        pickle.dumps({(np.str_("QPSK"), -4): COMPONENTS}, 5),
    ],
    ids=["python 2", "bytes keys", "protocol 2", "protocol 5"],
)
def test_pickle_reader_accepts_every_protocol(content, tmp_path):
    (tmp_path / "RML22.01A").write_bytes(content)
    frames = load_frames(tmp_path / "RML22.01A")
    assert frames.iq == pytest.approx(UNIT, abs=1e-5)
    assert frames.classes == ("QPSK",) and set(frames.snr) == {-4}


def test_pickle_reader_rejects_code_and_objects(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content, message in [
        (pickle.dumps({("QPSK", 0): Trap()}, 0), "could run code"),
        (pickle.dumps({("QPSK", 0): np.array([None])}), "type object"),
        (pickle.dumps([1, 2]), "not in RadioML's layout"),
        (encode_python2_pickle()[:-900], "not a complete pickle"),
    ]:
        (tmp_path / "a.pkl").write_bytes(content)
        with pytest.raises(InputError, match=message):
            load_frames(tmp_path / "a.pkl")
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def hdf5(tmp_path, rng):
    """Classes 1, 12 and 23, ten frames at each of 0, 2 and 4 dB; those at 0 dB cannot be used."""
    labels, snrs = np.repeat([1, 12, 23], 30), np.tile(np.repeat([0, 2, 4], 10), 3)
    with h5py.File(path := tmp_path / "GOLD_XYZ_OSC.0001_1024.hdf5", "w") as file:
        file["X"] = rng.normal(size=(90, 1024, 2)) * np.where(snrs, 1 + labels, np.nan)[:, None, None]
        file["Y"], file["Z"] = np.eye(24, dtype=int)[labels], snrs[:, None]
    return path


def test_hdf5_reader_reads_only_the_requested_snrs(hdf5):
    frames = load_frames(hdf5, snr=4)
    assert [frames.classes[label] for label in frames.labels[::10]] == ["4ASK", "16QAM", "OQPSK"]
    assert np.mean(np.abs(frames.signal) ** 2, 1) == pytest.approx(np.ones(30), abs=1e-4)
    with pytest.raises(InputError, match="frame 0 holds NaN"):
        load_frames(hdf5)
    with pytest.raises(InputError, match="no frames at 7 dB"):
        load_frames(hdf5, snr=7)


def test_builder_splits_are_stratified_disjoint_and_the_same_in_every_config(hdf5, tmp_path):
    for config in ("snr_2_to_4", "snr_4"):
        prepare_builder(f"rml2018_01a/{config}", manual_dir=str(tmp_path))
    splits = [load_frames("rml2018_01a", split, snr="2:4") for split in ("train", "validation", "test")]
    assert [np.bincount(s.labels[s.snr == 2])[[1, 12, 23]].tolist() for s in splits] == [[6] * 3, [2] * 3, [2] * 3]
    assert len({value for split in splits for value in split.iq[:, 0, 0]}) == 60
    assert set(load_frames("rml2018_01a/snr_4", "test").iq[:, 0, 0]) == set(splits[2].iq[splits[2].snr == 4, 0, 0])


def test_builder_2016_requires_the_manual_file(tmp_path):
    with pytest.raises(InputError, match="needs RML2016.10a_dict.pkl"):
        prepare_builder("rml2016_10a/snr_-4", manual_dir=str(tmp_path))
    (tmp_path / "RML2016.10a_dict.pkl").write_bytes(encode_python2_pickle())
    builder = prepare_builder("rml2016_10a/snr_-4", manual_dir=str(tmp_path))
    assert builder.info.splits["train"].num_examples == 6
    assert set(load_frames("rml2016_10a/snr_-4").labels) == {9}
