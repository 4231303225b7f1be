import gzip
import json
import os
import threading

import containers
import numpy as np
import pytest
from containers import FREQUENCY, RATE, RECORDING_WRITERS
from hypothesis import given, settings
from hypothesis import strategies as st

from amc_zoo import InputError
from amc_zoo.datasets import Cutting, load_frames
from amc_zoo.inference import classify_recording, open_classifier
from amc_zoo.recordings import open_recording
from amc_zoo.recordings.readers.filename_metadata import parse_file_name


def create_pairs(signal_factory, name="2FSK", offset=0.1, seed=0):
    samples = signal_factory.create_recording(
        20_000, (signal_factory.create_burst(name, seed=seed), 6000, offset), seed=seed
    )
    return (samples[:, None].view(np.float32) * 5000).astype("<i2")


def read_samples(path, *arguments):
    return np.concatenate(list(open_recording(path, *arguments).read_blocks(size=7001)))


@settings(max_examples=3)
@given(st.sampled_from(["2FSK", "QPSK", "OOK"]), st.floats(-0.3, 0.3), st.integers(0, 1000))
def test_one_signal_gives_one_result_in_every_container(signal_factory, tmp_path_factory, name, offset, seed):
    pairs, classifier, results = create_pairs(signal_factory, name, offset, seed), open_classifier("embedded"), {}
    for container, write in RECORDING_WRITERS.items():
        path = write(tmp_path_factory.mktemp("container"), pairs)
        samples = read_samples(path)
        assert np.abs(samples / samples.std() - pairs @ [1, 1j] / np.std(pairs @ [1, 1j])).max() < 1e-4, container
        (signal,) = classify_recording(open_recording(path, rate=RATE), classifier)
        results[container] = signal
    expected = results["raw"]
    assert expected.frequency_offset == pytest.approx(offset * RATE, abs=0.02 * RATE)
    for container, signal in results.items():
        assert (signal.modulation, signal.start, signal.length) == (
            expected.modulation,
            expected.start,
            expected.length,
        ), container
        assert signal.frequency_offset == pytest.approx(expected.frequency_offset, abs=1), container


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in RECORDING_WRITERS
        if any(word in name for word in ("auxi", "kiwi", "sdriq", "sigmf", "compressed", "gnuradio", "portapack"))
    ],
)
def test_open_recording_reads_the_rate_and_frequency(name, signal_factory, tmp_path):
    recording = open_recording(RECORDING_WRITERS[name](tmp_path, create_pairs(signal_factory)))
    assert (recording.rate, recording.frequency) == (RATE, FREQUENCY)


def test_wav_size_that_wrapped_past_4_gib_is_read_to_the_end(tmp_path):
    path = containers.write_wav(tmp_path, np.array([[1, 2]] * 100, "<i2"))
    with path.open("r+b") as file:  # a sparse file
        file.seek(2**32 - 4, os.SEEK_END)
        file.write(np.array([3, 4], "<i2").tobytes() + containers.encode_chunk(b"LIST", bytes(1000)))
    recording = open_recording(path)
    assert recording.length == 2**30 + 100 and recording.read(2**30 + 99, 2**31).tolist() == [[3, 4]]


@pytest.mark.parametrize(("name", "subtype"), [("a.ogg", "VORBIS"), ("a.mp3", "MPEG_LAYER_III")])
def test_lossy_audio_is_decoded(name, subtype, tmp_path):
    tone = 9000 * np.sin(0.1 * np.pi * np.arange(20_000))
    samples = read_samples(containers.write_audio(tmp_path, tone, name, subtype))
    assert np.abs(np.fft.rfft(samples[:20_000])).argmax() == 1000


def test_retune_separates_signals_and_their_annotations(signal_factory, run_command, tmp_path):
    samples = signal_factory.create_recording(40_000, (signal_factory.create_burst("QPSK", 2000), 0, 0.25))
    captures = [{}, {"sample_start": 20_000, "frequency": 2 * FREQUENCY}]
    path = containers.write_sigmf(tmp_path, samples, captures=captures, datatype="cf32_le")
    assert json.loads(run_command("classify", path, "--json", "--annotate"))["centre_frequency"] is None
    edges = [
        [item[f"core:freq_{side}_edge"] for side in ("lower", "upper")]
        for item in json.loads(path.read_text())["annotations"]
    ]
    assert np.mean(edges, 1) == pytest.approx([FREQUENCY + RATE / 4, 2 * FREQUENCY + RATE / 4], abs=200)


@pytest.mark.parametrize("find", [None, False])
def test_annotations_with_an_offset_label_their_samples(find, signal_factory, tmp_path):
    annotations = [{"sample_start": 56_000.0, "sample_count": 8000.0, "label": "2FSK"}]
    fields = {"captures": [{"sample_start": 50_000}], "annotations": annotations, "offset": 50_000}
    frames = load_frames(
        containers.write_sigmf(tmp_path, create_pairs(signal_factory), **fields), length=Cutting(find=find)
    )
    assert frames.classes == ("2FSK",) and np.abs(frames.signal).std() < 0.15


def test_invalid_sigmf_sample_rate_is_rejected(tmp_path):
    with pytest.raises(InputError, match="core:sample_rate must be positive"):
        open_recording(containers.write_sigmf(tmp_path, bytes(4000), sample_rate=-1))


def test_a_few_nan_samples_are_zeroed_with_a_notice_and_many_are_rejected(tmp_path, caplog):
    samples = np.ones(10_000, np.complex64)
    samples[[5, 9000]] = np.nan, np.inf
    assert np.flatnonzero(read_samples(containers.write_array(tmp_path, samples)) == 0).tolist() == [5, 9000]
    assert caplog.text.count("NaN") == 1
    samples[::9] = np.nan
    with pytest.raises(InputError, match="NaN"):
        read_samples(containers.write_array(tmp_path, samples))


def test_named_pipe_gives_the_frames_of_the_file(signal_factory, tmp_path):
    path = containers.write_bytes(tmp_path / "a.bin", create_pairs(signal_factory).tobytes())
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True).start()
    assert np.array_equal(*(load_frames(name, length=Cutting(sample_format="cs16")).iq for name in (pipe, path)))


def test_dat_file_of_bytes_needs_a_format(signal_factory, tmp_path):
    path = containers.write_bytes(tmp_path / "a.dat", (create_pairs(signal_factory) // 64 + 128).astype("u1").tobytes())
    with pytest.raises(InputError, match="pass --format"):
        open_recording(path)


def test_decompression_stops_at_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("amc_zoo.recordings.readers.compressed._MIN_LIMITED_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks to more than"):
        open_recording(containers.write_bytes(tmp_path / "a.cu8.gz", gzip.compress(bytes(2**23))))


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("g001_868M_1024K", (1.024e6, 868e6)),
        ("door_315.1MHz_1.6Msps", (1.6e6, 315.1e6)),
        ("SDRSharp_20150303_122423Z_403000kHz_IQ", (None, 403e6)),
        ("gqrx_20200101_120000_433920000_1800000_fc", (1.8e6, 433.92e6)),
        ("HackRF-20200101_120000-433_92MHz-2_4MSps-2MHz", (2.4e6, 433.92e6)),
        ("04-Jan-2023 210307.838 500.512MHz 000", (None, 500.512e6)),
        ("qo100_8ksps", (8000, None)),
        ("take2_fsk4k", (None, None)),
        ("2023-11-02_915MHz_2Msps", (2e6, 915e6)),
        ("2023.11.02.27MHz", (None, None)),
        ("unit-17_169MHz_300ksps", (3e5, 169e6)),
        ("rtlsdr_868.625M_2M4", (2.4e6, 868.625e6)),
        ("169M4_1200k", (1.2e6, 169.4e6)),
        ("27M145_250k", (2.5e5, 27.145e6)),
        ("915M_10M", (1e7, 915e6)),
        ("take_10M", (None, None)),
        ("door_433_92MHz", (None, None)),
        ("433MHz_868MHz_1,024k", (None, None)),
    ],
)
def test_parse_file_name(stem, expected):
    assert parse_file_name(stem) == expected
