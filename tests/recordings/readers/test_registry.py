import json
import os
import tarfile

import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

from amc_zoo import InputError
from amc_zoo.datasets import Cutting, load_frames
from amc_zoo.recordings import open_recording
from amc_zoo.recordings.directories import list_files
from amc_zoo.recordings.readers.stream import open_stream


@pytest.fixture(scope="module")
def pairs(signal_factory):
    return signal_factory.create_recording(20_000, (signal_factory.create_burst("2FSK") / 2, 6000, 0.1))[:, None].view(
        np.float32
    )


def quantise_pairs(pairs, dtype):
    if np.dtype(dtype).kind == "f":
        return pairs.astype(dtype)
    limits = np.iinfo(dtype)
    return np.rint((pairs + 1) / 2 * (limits.max - limits.min) + limits.min).astype(dtype)


def save_sigmf(path, values, datatype, annotations=(), **more):
    values.tofile(path.with_suffix(".sigmf-data"))
    fields = {"core:datatype": datatype, "core:version": "1.0.0", "core:sample_rate": 1e6, **more}
    captures = [{"core:sample_start": 0, "core:frequency": 1e8}]
    path.write_text(json.dumps({"global": fields, "captures": captures, "annotations": list(annotations)}))
    return path


def compute_correlation(path, pairs):
    actual, sent = np.concatenate(list(open_recording(path).read_blocks(size=7000))), pairs[:, 0] + 1j * pairs[:, 1]
    return np.vdot(sent, actual).real / np.linalg.norm(actual) / np.linalg.norm(sent)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *{"a.CU8": "u1", "a.data": "u1", "a.complex16u": "u1", "a.cs8": "i1", "a.complex16s": "i1"}.items(),
        *{"a.cs16": "<i2", "a.complex32s": "<i2", "a.complex32u": "<u2", "a.cfile": "<f4", "a.cf64": "<f8"}.items(),
        ("gqrx_20200101_120000_433920000_1800000_fc.raw", "<f4"),
    ],
)
def test_raw_formats(tmp_path, pairs, name, dtype):
    quantise_pairs(pairs, dtype).tofile(tmp_path / name)
    assert compute_correlation(tmp_path / name, pairs) > 0.999


@pytest.mark.parametrize("dtype", ["u1", "<i2", "<f4"])
def test_wav(tmp_path, pairs, dtype):
    wavfile.write(tmp_path / "a.wav", 48_000, quantise_pairs(pairs, dtype))
    assert compute_correlation(tmp_path / "a.wav", pairs) > 0.999
    assert (open_recording(tmp_path / "a.wav").rate, open_recording(tmp_path / "a.wav", rate=1e6).rate) == (48_000, 1e6)


@pytest.mark.parametrize(("datatype", "dtype"), [("cu8", "u1"), ("ci16_be", ">i2"), ("cf64_le", "<f8")])
def test_sigmf_pairs_and_archives(tmp_path, pairs, datatype, dtype):
    path = save_sigmf(tmp_path / "a.sigmf-meta", quantise_pairs(pairs, dtype), datatype)
    assert list_files(tmp_path) == [path]
    with tarfile.open(tmp_path / "b.sigmf", "w") as archive:
        for suffix in (".sigmf-meta", ".sigmf-data"):
            archive.add(path.with_suffix(suffix), f"a/a{suffix}")
    for name in ("a.sigmf-meta", "a.sigmf-data", "b.sigmf"):
        assert compute_correlation(tmp_path / name, pairs) > 0.999
        assert (open_recording(tmp_path / name).rate, open_recording(tmp_path / name).frequency) == (1e6, 1e8)


def test_annotations_label_frames_by_time_and_band(tmp_path, signal_factory):
    placements = [
        (signal_factory.create_burst("2FSK"), 10_000, 0.2),
        (signal_factory.create_burst("OOK", seed=1), 10_000, -0.2),
        (signal_factory.create_burst("QPSK"), 40_000, 0),
    ]
    span = {"core:sample_start": 10_000, "core:sample_count": 8000}
    notes = [
        {**span, "core:label": label, "core:freq_lower_edge": low, "core:freq_upper_edge": low + 2e5}
        for label, low in (("ook", 99.7e6), ("2-FSK", 100.1e6))
    ]
    notes += [{"core:sample_start": 40_000, "core:label": "QPSK", "core:generator": "amc-zoo classify"}]
    frames = load_frames(
        save_sigmf(tmp_path / "a.sigmf-meta", signal_factory.create_recording(60_000, *placements), "cf32_le", notes)
    )
    assert frames.classes == ("ook", "2-FSK")
    ripple = [np.abs(frames.signal[frames.labels == label]).std() for label in (0, 1)]
    assert ripple[0] > 0.5 > 0.15 > ripple[1]


def test_training_frames_come_from_bursts_unless_the_file_is_one_channel(tmp_path, signal_factory):
    signal_factory.create_recording(100_000, (signal_factory.create_burst("2FSK", 320, 50), 30_000, 0.3)).tofile(
        tmp_path / "burst.cf32"
    )
    signal_factory.create_recording(12_800, (signal_factory.create_burst("QPSK", 3200, 4), 0, 0)).tofile(
        tmp_path / "channel.cf32"
    )
    assert len(load_frames(tmp_path / "burst.cf32")) == pytest.approx(320 * 8 / 128, abs=1)
    assert len(load_frames(tmp_path / "burst.cf32", length=Cutting(find=False))) == 100_000 // 128
    assert len(load_frames(tmp_path / "channel.cf32")) == 100


def test_a_stream_may_split_samples_between_reads():
    reading, writing = os.pipe()
    os.write(writing, bytes([255, 127, 0, 128, 9]))
    os.close(writing)
    assert np.concatenate(list(open_stream(reading, "cu8").read_blocks())).tolist() == [127.5 - 0.5j, -127.5 + 0.5j]
    os.close(reading)


@pytest.mark.parametrize(
    ("suffix", "dtype"), [("cs8", "u1"), ("cu8", "i1"), ("cf32", "u1"), ("cu8", "<f4"), ("cs16", "<f4"), ("cs8", "<i2")]
)
def test_open_recording_rejects_a_wrong_extension(tmp_path, pairs, suffix, dtype):
    quantise_pairs(pairs, dtype).tofile(tmp_path / f"a.{suffix}")
    with pytest.raises(InputError, match=f"does not look like {suffix}"):
        open_recording(tmp_path / f"a.{suffix}")


def test_open_recording_names_the_cause_for_invalid_files(tmp_path, pairs):
    soundfile.write(tmp_path / "complete.wav", pairs, 8000)
    wav = (tmp_path / "complete.wav").read_bytes()
    save_sigmf(tmp_path / "cut.sigmf-meta", pairs, "cf32_le", **{"core:trailing_bytes": 10**6})
    save_sigmf(tmp_path / "alone.sigmf-meta", pairs, "cf32_le").with_suffix(".sigmf-data").unlink()
    for name, content, message in [
        ("a.bin", wav, "does not state the format"),
        ("a.cu8", b"", "is empty"),
        ("a.cs16", b"123", "is empty"),
        ("b.cu8", wav, "is a .wav file"),
        ("a.wav", wav[:9000], "truncated"),
        ("b.wav", pairs.tobytes(), "not a WAV"),
        ("a.sigmf", wav, "not valid SigMF"),
        ("a.sigmf-meta", b"{", "not valid SigMF"),
        ("cut.sigmf-meta", None, "truncated"),
        ("alone.sigmf-meta", None, "metadata only"),
    ]:
        if content is not None:
            (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=message):
            open_recording(tmp_path / name)
