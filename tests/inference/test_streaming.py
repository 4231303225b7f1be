"""Arrays, chunks, and the lines of a stream."""

import json
import os
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import sigmf

from amc_zoo import InputError
from amc_zoo.atomic_io import TrackedDirectory
from amc_zoo.cli.stream_clock import StreamClock
from amc_zoo.inference import Selection, StreamClassifier, classify_samples, open_classifier, stream_extraction
from amc_zoo.inference.signatures import Signature
from amc_zoo.recordings.recording import BLOCK_LENGTH, wrap_array

RATE, FSK_STARTS = 100e3, [20_000, 70_000, 99_000, 150_000]
NOON = datetime(2026, 5, 1, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def classifier():
    return open_classifier("general")


@pytest.fixture(scope="module")
def scene(signal_factory):
    """Four FSK bursts of amplitude 0.25 at +25 kHz, and 1.4 s of QPSK at -20 kHz during three of them."""
    bursts = [(signal_factory.create_burst("2FSK", 200, seed=start) / 4, start, 0.25) for start in FSK_STARTS]
    carrier = signal_factory.create_burst("QPSK", 7000) / 10, 60_000, -0.2
    return signal_factory.create_recording(240_000, *bursts, carrier, noise=0.01)


def test_classify_samples_gives_one_result_for_each_layout(signal_factory):
    samples = signal_factory.create_recording(30_000, (signal_factory.create_burst("2FSK") / 2, 9000, 0.2))
    pairs = samples[:, None].view(np.float32)
    for array in (samples, samples.astype(complex).repeat(2)[::2], np.rint(pairs * 128 + 127.5).astype(np.uint8)):
        (actual,) = classify_samples(array, 250e3)
        assert actual.modulation == "2FSK"
        assert (actual.start, actual.frequency_offset, actual.symbol_rate) == pytest.approx((9000, 5e4, 12_500), 0.02)


@pytest.mark.parametrize(
    ("samples", "sample_rate", "message"),
    [
        (np.zeros(1000), 1e6, "interleaved"),
        (np.zeros((4, 1000), complex), 1e6, r"\(4, 1000\)"),
        (np.zeros(10, complex), 1e6, "at least 256"),
        (np.zeros(1000, complex), 0, "sample_rate"),
        (np.zeros(1000, complex), "1M", "sample_rate"),
    ],
)
def test_classify_samples_rejects_invalid_input(samples, sample_rate, message, classifier):
    with pytest.raises(InputError, match=message):
        classify_samples(samples, sample_rate, classifier)


def test_stream_classifier_reports_each_signal_once_and_promptly(scene, classifier):
    devices = [Signature("sensor", ("FSK",), {"symbol_rate": (5000, 5000), "burst_length": (0.04, 0.04)})]
    stream = StreamClassifier(RATE, classifier, frequency=433e6, devices=devices, report_starts=True)
    stream.start_time = NOON
    buffer, results = np.empty(4000, np.complex64), []
    for chunk in scene.reshape(-1, len(buffer)):
        buffer[:] = chunk  # as a driver reuses its buffer
        for signal in stream.add_samples(buffer):
            assert stream.sample_count - signal.start - signal.length < 0.25 * RATE
            results.append(signal)
    assert stream.flush_signals() == []
    bursts, (start, end) = ([signal for signal in results if signal.emitter == index] for index in (1, 2))
    assert [signal.start for signal in bursts] == pytest.approx(FSK_STARTS, abs=50)
    for signal in bursts:
        assert (signal.event, signal.modulation, signal.device) == ("end", "2FSK", "sensor")
        assert signal.power_dbfs == pytest.approx(20 * np.log10(0.25), abs=0.3)
        assert signal.frequency == pytest.approx(433.025e6, abs=400)
        assert signal.time == NOON + timedelta(seconds=signal.start / RATE)
    assert (start.event, end.event, end.modulation, end.device) == ("start", "end", "QPSK", None)
    assert start.length < 1.2 * RATE
    assert end.length == pytest.approx(140_000, rel=0.01)
    assert [emitter.burst_count for emitter in stream.emitters] == [4, 1]
    with pytest.raises(InputError, match="has ended"):
        stream.add_samples(buffer)


def test_stream_classifier_joins_a_signal_that_outlasts_its_window(signal_factory, classifier):
    samples = signal_factory.create_recording(500_000, (signal_factory.create_burst("2FSK", 20_000), 40_000, 0.1))
    stream = StreamClassifier(250e3, classifier)
    (actual,) = [signal for chunk in np.split(samples, 10) for signal in stream.add_samples(chunk)]
    assert (actual.modulation, actual.start, actual.length) == pytest.approx(("2FSK", 40_000, 400_000), abs=600)


def test_stream_classifier_searches_only_the_selected_time_and_band(scene, classifier):
    stream = StreamClassifier(RATE, classifier, Selection(band=(15e3, 35e3), time=(0.5, 1.2)))
    results = [signal for chunk in np.split(scene, 6) for signal in stream.add_samples(chunk)] + stream.flush_signals()
    assert [signal.start for signal in results] == pytest.approx(FSK_STARTS[1:3], abs=50)
    assert stream.is_past_selection


def test_classify_prints_extracts_and_summarises_a_stream(scene, tmp_path, capsys):
    from amc_zoo.cli import app

    os.mkfifo(pipe := tmp_path / "receiver.cs16")
    content = np.rint(scene.view(np.float32) * 2**15).astype("<i2").tobytes()
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    options = "--rate", "100k", "--frequency", "433M", "--json", "--extract", str(tmp_path / "out")
    app(["classify", str(pipe), *options], standalone_mode=False)
    output = capsys.readouterr()
    line = next(line for line in map(json.loads, output.out.splitlines()) if line["modulation"] == "2FSK")
    assert abs(datetime.fromisoformat(line["time"]) - datetime.now(UTC)) < timedelta(minutes=1)
    assert line["power_dbfs"] == pytest.approx(20 * np.log10(0.25), abs=0.3)
    (extract := sigmf.fromfile(line["extract"])).validate()
    assert extract.get_captures()[0]["core:frequency"] == pytest.approx(433.025e6, abs=400)
    (actual,) = classify_samples(extract.read_samples(), extract.get_global_field("core:sample_rate"))
    assert (actual.modulation, actual.symbol_rate) == ("2FSK", pytest.approx(5000, rel=0.01))
    totals = {row[2]: (int(row[3]), float(row[4][:-1])) for row in map(str.split, output.err.splitlines()[-2:])}
    assert totals == {"2FSK": (4, pytest.approx(100 * 16 / 240, 0.02)), "QPSK": (1, pytest.approx(100 * 14 / 24, 0.02))}


def test_stream_extractor_keeps_the_end_of_a_signal_that_exceeds_its_history(
    scene, classifier, monkeypatch, tmp_path, caplog
):
    monkeypatch.setattr(stream_extraction, "_HISTORY_LENGTH", 100_000)
    stream = StreamClassifier(RATE, classifier)
    signal = replace(stream.add_samples(scene[:50_000])[0], start=0, length=1_000_000, frequency_offset=0)
    recording = replace(wrap_array(scene, "-"), rate=RATE, length=None)
    extractor = stream_extraction.StreamExtractor(recording, TrackedDirectory(tmp_path, False), "stream")
    for _ in range(20):
        extractor.add_samples(scene[:50_000, None].view(np.float32))
    extract = sigmf.fromfile(extractor.write_signal(signal))
    assert 1 <= extract.sample_count / extract.get_global_field("core:sample_rate") <= 2
    assert "lacks the signal's first" in caplog.text


@pytest.mark.parametrize(
    ("reads", "expected_start"),
    [
        ([(100, 0.1), (100, 0.25), (100, 0.3)], 0),  # jitter
        ([(100, 0.1), (100, 5.2)], 5),  # dropped samples
        ([(100, 1.1), (1100, 1.2), (100, 1.3), (100, 1.4)], 0),  # a backlog at the start
        ([(1000, 1), (50_000, 1.1), (10, 1.2)], 0),  # a piped file
    ],
)
def test_stream_clock_follows_only_a_live_source(reads, expected_start):
    clock = StreamClock(1000)
    for sample_count, seconds in reads:
        clock.add_read(sample_count, NOON + timedelta(seconds=seconds))
    assert (clock.start_time - NOON).total_seconds() == pytest.approx(expected_start)


@pytest.mark.parametrize(("seconds_per_block", "expected_count"), [(0.9, 0), (1.5, 1)])
def test_stream_clock_logs_one_notice_if_classification_is_too_slow(seconds_per_block, expected_count, caplog):
    clock = StreamClock(BLOCK_LENGTH)
    for index in range(10):
        clock.add_read(BLOCK_LENGTH, NOON + timedelta(seconds=index * seconds_per_block))
        clock.log_lag(NOON + timedelta(seconds=(index + 1) * seconds_per_block))
    assert caplog.text.count("behind the stream") == expected_count
