import json

import containers
import numpy as np
import pytest
import scipy.io

from amc_zoo import InputError
from amc_zoo.datasets import Cutting, load_frames
from amc_zoo.recordings.readers.sigmf import GENERATOR, compute_annotation_uuid
from amc_zoo.training.inputs import InputConfig, load_target_data

IQ = np.random.default_rng(0).normal(size=(3, 128, 2))
NAMES = ["BPSK", "QPSK", "GFSK"]


def load_with_files(directory, files, **options):
    for name, content in {"X.npy": IQ, **files}.items():
        (directory / name).write_text(content) if isinstance(content, str) else np.save(directory / name, content)
    return load_frames(directory / "X.npy", length=Cutting(**options))


def list_label_names(frames):
    return np.take(frames.classes, frames.labels).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "BPSK\nQPSK\nGFSK",
        "0\nBPSK\nQPSK\nGFSK\n",
        ",0\n0,BPSK\n1,QPSK\n2,GFSK\n",
        "Bench test\n\nClass name\nBPSK\nQPSK\nGFSK\n",
        "label;name\n0;BPSK\n1;QPSK\n2;GFSK\n;\n",
        "0,BPSK\n1,QPSK\n2,GFSK\n",
        'BPSK, "QPSK", GFSK\n',
    ],
)
def test_class_list_gives_the_same_names_in_every_form(text, tmp_path):
    assert list_label_names(load_with_files(tmp_path, {"y.npy": [0, 1, 2], "classes.csv": text})) == NAMES


@pytest.mark.parametrize(
    "text", [",snr\n0,-10\n1,12.5\n2,14\n", "run;SNR (dB)\na;-10\nb;12,5\nc;14\n", "Level\n−10\n12.5\n1.4e1"]
)
def test_snr_file_gives_the_same_values_in_every_form(text, tmp_path):
    assert load_with_files(tmp_path, {"snr.csv": text}).snr.tolist() == [-10, 12.5, 14]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"y.csv": "BPSK,10\nQPSK,10\nGFSK,12\n"}, "2 columns.*heading `label`"),
        ({"snr.csv": "0,10\n1,12\n2,14\n"}, "2 columns.*heading `snr`"),
        ({"snr.csv": "snr\nn/a\n12\n14\n"}, "must be a number"),
        ({"y.npy": [0, 1, 2], "classes.csv": "id,name\n0,BPSK\n1,\n2,GFSK\n"}, "no name for class 1"),
        ({"y.csv": "0\n0\n1\n2\n"}, "3 frames, but label"),
        ({"y.npy": [0, 1, 2], "classes.txt": "Waveform\nBPSK\nQPSK\nGFSK\n"}, "'Waveform' could be a heading"),
        ({"y.npy": [0, 1, 2], "classes.csv": "id,name\n1,QPSK\n0,BPSK\n2,GFSK\n"}, "not the rows' indices"),
        ({"y.npy": [1, 2, 2], "classes.txt": "BPSK\nQPSK\nGFSK\n"}, "labels start at 1"),
        ({"y.npy": NAMES, "labels.txt": "GFSK\nQPSK\nBPSK\n"}, "both hold labels"),
    ],
)
def test_ambiguous_companions_are_rejected(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_with_files(tmp_path, files)


def test_classes_option_replaces_the_names_in_files(tmp_path):
    files = {"y.csv": "snr,label\n10,0\n10,1\n12,2\n", "classes.txt": "GFSK\nBPSK\nQPSK\n"}
    assert list_label_names(load_with_files(tmp_path, files, classes=NAMES)) == NAMES
    np.savez(tmp_path / "a.npz", iq=IQ, label=np.eye(3), classes=NAMES[::-1])
    with pytest.raises(InputError, match="another order"):
        load_frames(tmp_path / "a.npz", length=Cutting(classes=NAMES))
    np.savez(tmp_path / "a.npz", iq=IQ, label=np.eye(3), classes=["first", "second", "GFSK"])
    assert list_label_names(load_frames(tmp_path / "a.npz", length=Cutting(classes=NAMES))) == NAMES


def test_companion_names_keep_their_signs(tmp_path):
    labels = dict(zip(("_10dB", "_-10dB", "-10dB"), NAMES, strict=True))
    for suffix, name in labels.items():
        np.save(tmp_path / f"X{suffix}.npy", IQ)
        np.save(tmp_path / f"y{suffix}.npy", [name] * 3)
    assert {suffix: load_frames(tmp_path / f"X{suffix}.npy").classes[0] for suffix in labels} == labels


def test_labels_from_one_need_the_first_label(run_command, simulate_frames, tmp_path):
    frames = simulate_frames(10, ("BPSK", "OOK"), random_phase=True)
    np.savez(tmp_path / "a.npz", iq=frames.iq, label=frames.labels + 1)
    command = "evaluate", "embedded", tmp_path / "a.npz", "--json", "--classes"
    with pytest.raises(InputError, match="labels start at 1.*--classes 1=BPSK,OOK,FM"):
        run_command(*command, "BPSK,OOK,FM")
    for classes in ("1=BPSK,OOK,FM", "0=FM,BPSK,OOK"):
        assert json.loads(run_command(*command, classes))["accuracy"] > 0.9


def test_one_file_with_label_zero_resolves_its_directory(tmp_path):
    for label in (1, 2):
        np.savez(tmp_path / f"{label}.npz", iq=IQ[:1], label=label)
    with pytest.raises(InputError, match="labels start at 1"):
        load_frames(tmp_path, length=Cutting(classes=NAMES))
    np.savez(tmp_path / "3.npz", iq=IQ[:1], label=0)
    assert list_label_names(load_frames(tmp_path, length=Cutting(classes=NAMES))) == ["QPSK", "GFSK", "BPSK"]


def test_mathworks_frames_are_columns_without_labels(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"rxTestFrames": np.ones((128, 40), complex)})
    scipy.io.savemat(tmp_path / "b.mat", {"frame": np.ones((256, 1), complex), "label": "B-FM", "SNR": 30})
    assert load_frames(tmp_path / "a.mat").iq.shape == (40, 128, 2)
    assert list_label_names(load_frames(tmp_path / "b.mat").match_model(["BPSK", "WBFM"], 128)) == ["WBFM"] * 2


def test_evaluate_resamples_torchsig_rows_by_their_bandwidth(run_command, simulate_frames, tmp_path):
    frames = simulate_frames(2, ("QPSK", "PAM4"), (25,), samples_per_symbol=3.2, frame_length=512)
    containers.write_torchsig_3(tmp_path, frames.signal, ["qpsk", "qpsk", "4ask", "4ask"], "packed", 2.5e6)
    assert json.loads(run_command("evaluate", "embedded", tmp_path, "--json"))["by_class"] == {"PAM4": 1, "QPSK": 1}


def test_one_edited_annotation_loses_no_other_frames_silently(simulate_frames, tmp_path, caplog):
    path = containers.write_sigmf(tmp_path / "QPSK", simulate_frames(8, ("QPSK",)).signal, datatype="cf32_le")
    annotation = {"core:sample_count": 256, "core:label": "OOK", "core:generator": GENERATOR}
    annotations = [annotation | {"core:sample_start": start} for start in range(0, 1024, 256)]
    annotations = [item | {"core:uuid": compute_annotation_uuid(item)} for item in annotations]
    annotations[1]["core:label"] = "8PSK"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"annotations": annotations}))
    assert list_label_names(load_frames(tmp_path)) == ["QPSK"] * 2 + ["8PSK"] * 2 + ["QPSK"] * 4
    assert len(load_target_data({"frame_length": 128, "classes": NAMES}, [path], InputConfig(), None).target) == 8
    assert not caplog.text
    assert list_label_names(load_frames(path)) == ["8PSK"] * 2 and "only 1 of 4 annotations" in caplog.text
