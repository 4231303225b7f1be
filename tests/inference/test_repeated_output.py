"""`--annotate` and `--extract` where an earlier command has left its output."""

import json
import shutil

import numpy as np
import pytest
import sigmf
from scipy.io import wavfile

from amc_zoo import InputError
from amc_zoo.recordings import open_recording


@pytest.fixture(scope="module")
def samples(signal_factory):
    """FSK at 0.2 cycles per sample from 5000 to 13,000, and OOK at -0.1 from 25,000 to 33,000."""
    fsk, ook = signal_factory.create_burst("2FSK", index=2), signal_factory.create_burst("OOK")
    return signal_factory.create_recording(40_000, (fsk / 2, 5000, 0.2), (ook / 4, 25_000, -0.1), noise=0.01)


@pytest.fixture
def classify(run_command):
    return lambda *arguments: json.loads(run_command("classify", *arguments, "--json", "--model", "embedded"))


def write_wav(path, samples, rate, dtype="i2"):
    wavfile.write(path, rate, (samples[:, None].view("f4") * 2**14).astype(dtype))


def read_sidecar(path):
    return json.loads(path.with_suffix(".sigmf-meta").read_text())


def write_sidecar(path, metadata):
    path.with_suffix(".sigmf-meta").write_text(json.dumps(metadata))


def read_label_names(path):
    return [label.name for label in open_recording(path).labels if label.name]


def get_centres(metadata):
    return [(item["core:freq_lower_edge"] + item["core:freq_upper_edge"]) / 2 for item in metadata["annotations"]]


@pytest.mark.parametrize("has_stored_header", [True, False])
@pytest.mark.parametrize(("rate", "dtype"), [(192_000, "i2"), (48_000, "f4")])
def test_a_replaced_wav_overrides_its_sidecar(rate, dtype, has_stored_header, classify, samples, tmp_path):
    write_wav(path := tmp_path / "a.wav", samples, 48_000)
    classify(path, "--annotate")
    if not has_stored_header:
        del (metadata := read_sidecar(path))["global"]["amc_zoo:header"]
        write_sidecar(path, metadata)
    write_wav(path, samples, rate, dtype)
    for name in (path, path.with_suffix(".sigmf-meta")):
        assert (open_recording(name).rate, open_recording(name).length) == (rate, len(samples))
    classify(tmp_path, "--annotate")
    (recording := sigmf.fromfile(path.with_suffix(".sigmf-meta"))).validate()
    assert (recording.get_global_field("core:sample_rate"), recording.sample_count) == (rate, len(samples))
    assert get_centres(read_sidecar(path)) == pytest.approx([0.2 * rate, -0.1 * rate], rel=0.03)


def test_a_users_rate_and_labels_apply_until_the_wav_is_replaced(classify, samples, tmp_path):
    write_wav(path := tmp_path / "a.wav", samples, 44_100)
    classify(path, "--annotate", "--rate", "1.05M")
    (metadata := read_sidecar(path))["annotations"][0]["core:label"] = "remote"
    write_sidecar(path, metadata)
    assert (open_recording(path).rate, read_label_names(path)) == (1.05e6, ["remote"])
    write_wav(path, samples, 96_000)
    assert (open_recording(path).rate, read_label_names(path)) == (96_000, [])
    with pytest.raises(InputError, match="has your annotations"):
        classify(path, "--annotate")
    assert read_sidecar(path) == metadata


def test_annotate_applies_a_corrected_format_and_rate_to_all_its_annotations(classify, samples, tmp_path):
    (samples.view("f4") * 2**14).astype("i2").tofile(path := tmp_path / "a_100MHz.bin")
    classify(path, "--annotate", "--format", "cs8", "--rate", "250k")
    assert classify(tmp_path, "--annotate", "--format", "cs16")["sample_rate"] == 250e3
    classify(path, "--annotate", "--rate", "2M", "--time", "0:10ms")
    fields = (metadata := read_sidecar(path))["global"]
    assert (fields["core:datatype"], fields["core:sample_rate"]) == ("ci16_le", 2e6)
    assert get_centres(metadata) == pytest.approx([100.4e6, 99.8e6], abs=1e4)
    assert read_label_names(path) == []


@pytest.mark.parametrize(
    ("name", "selections"),
    [
        ("a_433.92M_100k.cf32", ["--time=0:0.2", "--time=0.1:0.3", "--band=433.93M:433.95M", "--band=-15k:-5k"]),
        ("a.cf32", ["--time=20000:", "--band=0.1:0.3"]),
    ],
)
def test_annotate_keeps_annotations_outside_the_selection(name, selections, classify, samples, tmp_path):
    samples.tofile(path := tmp_path / name)
    classify(path, "--annotate")
    for selection in selections:
        classify(path, "--annotate", selection)
        spans = [(item["core:sample_start"], item["core:sample_count"]) for item in read_sidecar(path)["annotations"]]
        assert np.ravel(spans) == pytest.approx([5000, 8000, 25_000, 8000], abs=300), selection


def test_extract_keeps_another_recordings_emitters_and_replaces_its_own(classify, samples, tmp_path):
    def count_emitters():
        stems = [path.name.partition("_emitter")[0] for path in (tmp_path / "out").glob("*.sigmf-meta")]
        assert len(list((tmp_path / "out").glob("*.sigmf-data"))) == len(stems)
        return [stems.count(stem) for stem in sorted(set(stems))]

    (tmp_path / "day1").mkdir()
    samples.tofile(tmp_path / "day1" / "a[1].cf32")
    shutil.copytree(tmp_path / "day1", tmp_path / "day2")
    for day, options, expected in [
        ("day1", [], [2]),
        ("day2", [], [2, 2]),
        ("day2", ["--time=20000:"], [2, 1]),
        ("day1", ["--time=20000:"], [1, 1]),
    ]:
        classify(tmp_path / day / "a[1].cf32", "--extract", tmp_path / "out", *options)
        assert count_emitters() == expected
