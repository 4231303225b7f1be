from dataclasses import replace

import containers
import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amc_zoo import InputError
from amc_zoo.datasets import Cutting, Frames, load_frames

PAIRS = np.random.default_rng(0).integers(-100, 100, (6, 64, 2))
COMPLEX = PAIRS @ [1, 1j]
UNIT = PAIRS / np.sqrt(np.mean(np.abs(COMPLEX) ** 2, 1))[:, None, None]


@pytest.mark.parametrize(
    "iq",
    [
        COMPLEX,
        COMPLEX.astype(">c8"),
        np.asfortranarray(COMPLEX),
        PAIRS.astype(np.int8),
        PAIRS.astype(np.float16),
        PAIRS.swapaxes(1, 2),
        (PAIRS * 256 + 32768).astype(np.uint16),
    ],
)
def test_every_layout_gives_the_same_frames(iq, tmp_path):
    np.savez_compressed(tmp_path / "a.npz", IQ=iq)
    np.save(tmp_path / "b.npy", iq)
    assert load_frames(tmp_path).iq == pytest.approx(np.concatenate([UNIT, UNIT]), abs=1e-4)


@given(exponent=st.integers(-200, 200))
def test_any_scale_gives_the_same_frames(exponent):
    assert Frames.from_arrays(COMPLEX * 10.0**exponent).iq == pytest.approx(UNIT, abs=1e-6)


def test_load_frames_cuts_a_recording_and_omits_zero_frames(tmp_path):
    samples = np.concatenate([COMPLEX[:2].ravel(), np.zeros(64), COMPLEX[2:].ravel(), [1, 2, 3]])
    samples.astype("<c8").tofile(tmp_path / "a.CF32")
    frames = load_frames(tmp_path / "a.CF32", length=64)
    assert frames.iq == pytest.approx(UNIT, abs=1e-6)
    assert frames.position.tolist() == [0, 1, 3, 4, 5, 6]


def test_classes_match_by_name_across_spellings_and_files(tmp_path):
    np.savez(tmp_path / "a.npz", iq=COMPLEX, label=[b"qam-16", b"OOK ", b"16QAM"] * 2)
    np.savez(tmp_path / "b.npz", iq=COMPLEX, label=[1, 0] * 3, classes=["2ask", "bpsk"])
    frames = load_frames(tmp_path).match_model(["BPSK", "2ASK", "QAM16"], 64)
    assert frames.labels.tolist() == [2, 1, 2] * 2 + [0, 1] * 3
    with pytest.raises(InputError, match="does not know: bpsk"):
        load_frames(tmp_path).match_model(["2ASK", "QAM16"], 64)
    with pytest.raises(InputError, match="64 samples, but the model takes 128"):
        frames.match_model(frames.classes, 128)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"iq": COMPLEX * np.c_[[1, 1, np.nan, 1, 1, 1]]}, "frame 2 holds NaN"),
        ({"iq": COMPLEX * np.c_[[1, 0, 1, 1, 1, 1]]}, "frame 1 is all zeros"),
        ({"iq": COMPLEX[:0]}, "no frames"),
        ({"iq": COMPLEX.real}, "must be complex"),
        ({"iq": COMPLEX[:, :8]}, "32 to 8192 samples"),
        ({"first": COMPLEX, "second": COMPLEX}, "no array called iq"),
        ({"iq": COMPLEX, "label": ["BPSK"] * 5}, "6 frames, but label"),
        ({"iq": COMPLEX, "label": ["BPSK"] * 5 + [" "]}, "frame 5 has an empty label"),
        ({"iq": COMPLEX, "label": np.array(["BPSK"] * 6, object)}, "Python objects"),
    ],
)
def test_load_frames_names_invalid_content(arrays, message, tmp_path):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=message):
        load_frames(tmp_path / "a.npz")


@pytest.mark.parametrize("name", ["a.npz", "a.npy"])
@pytest.mark.parametrize(("size", "message"), [(0, "is empty"), (1001, "truncated")])
def test_load_frames_rejects_truncated_files(name, size, message, tmp_path):
    with (tmp_path / name).open("wb") as file:
        (np.savez if name == "a.npz" else np.save)(file, COMPLEX)
        file.truncate(size)
    with pytest.raises(InputError, match=message):
        load_frames(tmp_path / name)


def test_load_frames_rejects_unknown_names(tmp_path):
    (tmp_path / "a.bin").write_bytes(bytes(8))
    for data, message in [
        (tmp_path / "a.bin", "extension does not state"),
        (tmp_path, "holds no file"),
        ("missing.npz", "does not exist"),
        ("mmda_dataset_a/D13", "nor a data set"),
    ]:
        with pytest.raises(InputError, match=message):
            load_frames(data)


def test_split_keeps_each_recording_on_one_side(tmp_path):
    for index in range(8):
        np.savez(tmp_path / f"{index}.npz", iq=np.roll(COMPLEX.ravel(), index), label=["BPSK", "QPSK"][index % 2])
    kept, held_out = load_frames(tmp_path, length=64).split(0.25)
    assert np.bincount(held_out.labels).tolist() == [6, 6]
    assert len(kept) == 36 and not set(kept.recording) & set(held_out.recording)


@pytest.mark.parametrize("name", containers.FRAME_WRITERS)
def test_every_container_gives_the_same_frames_and_labels(name, tmp_path):
    names, signal = np.repeat(["2FSK", "BPSK", "QPSK"], 4), np.tile(COMPLEX, (2, 1)).astype(np.complex64)
    frames = load_frames(containers.FRAME_WRITERS[name](tmp_path, signal, names))
    assert frames.iq == pytest.approx(np.tile(UNIT, (2, 1, 1)), abs=1e-5)
    assert np.take(frames.classes, frames.labels).tolist() == names.tolist()


def test_classes_names_integer_labels(tmp_path):
    frames = load_frames(
        containers.write_xy(tmp_path, COMPLEX, np.arange(6) % 2), length=Cutting(classes=["QPSK", "OOK"])
    )
    assert frames.classes == ("QPSK", "OOK") and frames.labels.tolist() == [0, 1] * 3


def test_directory_omits_runs_and_logs_skipped_files(tmp_path, caplog):
    for name in ("a.npy", "run/calibration.npy"):
        containers.write_array(tmp_path, COMPLEX, name)
    for name in ("run/run.json", "capture.iq"):
        (tmp_path / name).write_text("{}")
    assert len(load_frames(tmp_path)) == 6 and "capture.iq" in caplog.text and "run.json" not in caplog.text


def test_hdf5_reader_rejects_huge_shapes_and_external_data(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("iq", (2**40, 128, 2), "f4", chunks=(1, 128, 2))
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file["iq"] = h5py.ExternalLink("a.h5", "iq")
    for name, message in (("a.h5", "the limits are"), ("b.h5", "refers to another file")):
        with pytest.raises(InputError, match=message):
            load_frames(tmp_path / name)


def test_split_keeps_duplicates_on_one_side(rng):
    distinct = rng.normal(size=(40, 32, 2))
    training, held_out = Frames.from_arrays(
        np.tile(distinct, (5, 1, 1)) * rng.uniform(1, 9, (200, 1, 1)), np.arange(200) % 2
    ).split(0.25)
    assert len(held_out) == 50 and np.abs(training.signal @ held_out.signal.conj().T).max() < 0.9 * 32


def test_split_of_multi_label_recordings_keeps_its_fraction_and_every_class(rng):
    labels = np.append(np.arange(990) % 5, [5] * 10)
    frames = replace(Frames.from_arrays(rng.normal(size=(1000, 32, 2)), labels), recording=np.arange(1000) // 50)
    for seed in range(10):
        training, held_out = frames.split(0.2, seed)
        assert 150 <= len(held_out) <= 250 and set(training.labels) == set(range(6))
