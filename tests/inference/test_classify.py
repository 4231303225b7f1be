import json
import select
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sigmf
from scipy.io import wavfile

from amc_zoo import InputError
from amc_zoo.datasets import load_frames
from amc_zoo.inference import classify_recording, open_classifier
from amc_zoo.recordings.recording import wrap_array

COMMAND = str(Path(sys.executable).with_name("amc-zoo"))


def classify_samples(samples, model="general"):
    return [actual.modulation for actual in classify_recording(wrap_array(samples, "scene"), open_classifier(model))]


@pytest.fixture
def capture(tmp_path, signal_factory):
    samples = signal_factory.create_recording(
        90_000,
        (signal_factory.create_burst("2FSK", index=2), 10_000, 0.2),
        (signal_factory.create_burst("OOK") / 2, 50_000, -0.1),
    )
    path = tmp_path / "g001_433.92M_250k.cu8"
    np.rint(samples.view(np.float32) * 90 + 127.5).astype(np.uint8).tofile(path)
    return path


@pytest.mark.parametrize("model", ["general", "embedded"])
@pytest.mark.parametrize("name", ["OOK", "BPSK", "QPSK", "2FSK"])
def test_presets_classify_a_burst(signal_factory, name, model):
    assert classify_samples(
        signal_factory.create_recording(90_000, (signal_factory.create_burst(name, 800, 37, index=2), 20_000, 0.17)),
        model,
    ) == [name]


def test_classify_recording_names_ofdm_and_chirp(signal_factory, rng):
    blocks = np.fft.ifft(1j ** rng.integers(4, size=(60, 64)), 512) * 64
    ofdm = np.hstack([blocks[:, -128:], blocks]).ravel()
    chirp = np.exp(2j * np.pi * np.cumsum(np.arange(40_000) / 4000 % 1) * 0.05)
    actual = [
        classify_samples(signal_factory.create_recording(90_000, (burst, 20_000, 0.1))) for burst in (ofdm, chirp)
    ]
    assert actual == [["OFDM"], ["chirp"]]


def test_classify_recording_returns_carrier_for_a_tone(signal_factory):
    assert classify_samples(signal_factory.create_recording(90_000, (np.ones(30_000), 20_000, 0.1))) == ["carrier"]


def test_classify_recording_returns_unknown_without_a_symbol_clock(signal_factory, rng):
    burst = signal_factory.create_burst("QPSK", 6000, 80)
    unclocked = burst[np.cumsum(rng.uniform(8, 12, 400).repeat(110)).astype(int)]
    assert classify_samples(signal_factory.create_recording(90_000, (unclocked, 20_000, 0.1))) == ["unknown"]


def test_classify_reads_mono_audio(run_command, tmp_path, signal_factory):
    wavfile.write(
        tmp_path / "a.wav",
        48_000,
        signal_factory.create_recording(90_000, (signal_factory.create_burst("BPSK", 600, 40), 9000, 1 / 16)).real,
    )
    (actual,) = json.loads(run_command("classify", tmp_path / "a.wav", "--json"))["signals"]
    assert (actual["modulation"], actual["family"]) == ("BPSK", "PSK")
    assert (actual["frequency_offset"], actual["symbol_rate"]) == pytest.approx((3000, 1200), rel=0.03)


def test_classify_prints_a_table_and_json_and_plots(run_command, capture, tmp_path):
    result = json.loads(run_command("classify", capture, "--json", "--plot", tmp_path / "a.png"))
    assert (result["modulation"], [actual["modulation"] for actual in result["signals"]]) == ("2FSK", ["2FSK", "OOK"])
    assert [actual["frequency_offset"] for actual in result["signals"]] == pytest.approx([50e3, -25e3], abs=1500)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "25,000" in run_command("classify", capture, "--rate", "500k")


def test_annotate_writes_valid_sigmf_and_keeps_other_content(run_command, capture):
    run_command("classify", capture, "--annotate")
    path = capture.with_suffix(".sigmf-meta")
    sigmf.fromfile(path).validate()
    metadata = json.loads(path.read_text())
    assert (
        metadata["annotations"][0]["core:freq_lower_edge"]
        < 433.97e6
        < metadata["annotations"][0]["core:freq_upper_edge"]
    )

    metadata["global"]["core:author"] = "Zoë"
    metadata["annotations"].append({"core:sample_start": 80_000, "core:label": "mine", "other:field": [1, None]})
    path.write_text(json.dumps(metadata))
    run_command("classify", path, "--annotate")
    assert json.loads(path.read_text()) == metadata

    capture.with_suffix(".data").write_bytes(capture.read_bytes())
    with pytest.raises(InputError, match="describes"):
        run_command("classify", capture.with_suffix(".data"), "--annotate")
    assert json.loads(path.read_text()) == metadata


def test_annotate_describes_the_samples_of_a_wav_file(run_command, tmp_path, signal_factory):
    pairs = (
        signal_factory.create_recording(30_000, (signal_factory.create_burst("2FSK"), 9000, 0.1))[:, None].view(
            np.float32
        )
        * 2**14
    ).astype(np.int16)
    wavfile.write(tmp_path / "a.wav", 48_000, pairs)
    run_command("classify", tmp_path / "a.wav", "--annotate")
    assert np.array_equal(sigmf.fromfile(tmp_path / "a.sigmf-meta").read_samples() * 2**15, pairs @ [1, 1j])


def test_classify_reports_a_stream_while_it_is_open_without_tensorflow(capture):
    command = [sys.executable, "-X", "importtime", COMMAND, "classify", "-", "--format", "cu8", "--json"]
    with capture.with_suffix(".log").open("w+") as log:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        with subprocess.Popen(command, env={"AMC_ZOO_VERBOSE": "1"}, **pipes) as process:
            process.stdin.write(capture.read_bytes())
            process.stdin.flush()
            has_output = select.select([process.stdout], [], [], 60)[0]
            lines = process.communicate()[0].splitlines()
        log.seek(0)
        imported = {line.rpartition("|")[2].strip() for line in log}
    assert has_output
    assert [json.loads(line)["modulation"] for line in lines] == ["2FSK", "OOK"]
    assert "ai_edge_litert" in imported
    assert not imported & {"tensorflow", "keras"}


def test_classify_continues_after_an_invalid_file(run_command, capture, capsys):
    with pytest.raises(InputError, match="does not exist"):
        run_command("classify", "missing.cu8", capture, "--json")
    assert json.loads(capsys.readouterr().out)["modulation"] == "2FSK"


def test_classify_recording_names_mfsk_rotated_qpsk_and_shaped_4fsk(signal_factory, rng):
    def shape_symbols(symbols):
        edge = np.clip((abs(np.fft.fftfreq(20 * len(symbols), 1 / 20)) - 0.4) / 0.2, 0, 1)
        return np.fft.ifft(np.tile(np.fft.fft(symbols), 20) * np.cos(np.pi / 2 * edge)) * 20

    bursts = {
        "MFSK": np.exp(2j * np.pi * (rng.integers(8, size=150) - 3.5).repeat(200).cumsum() / 200),
        "pi/4-DQPSK": shape_symbols(np.exp(0.25j * np.pi * rng.choice([-3, -1, 1, 3], 1000).cumsum())),
        "4FSK": np.exp(0.27j * np.pi / 20 * shape_symbols(rng.choice([-3, -1, 1, 3], 1000)).real.cumsum()),
    }
    actual = [
        classify_samples(signal_factory.create_recording(90_000, (burst, 20_000, 0.1))) for burst in bursts.values()
    ]
    assert actual == [[name] for name in bursts]


def test_classify_recording_does_not_name_weak_wide_fsk_ook(signal_factory):
    burst = signal_factory.create_burst("2FSK", 600, 50, index=6)
    assert classify_samples(signal_factory.create_recording(60_000, (burst, 15_000, 0.1), noise=1.35)) == ["2FSK"]


@pytest.fixture
def remotes(tmp_path, signal_factory):
    """Five bursts of one FSK transmitter at +50 kHz, and one of OOK at -25 kHz."""
    placements = [
        (signal_factory.create_burst("2FSK", 300, seed=n, index=2), 10_000 + 20_000 * n, 0.2) for n in range(5)
    ]
    samples = signal_factory.create_recording(
        125_000, *placements, (signal_factory.create_burst("OOK", 400, 50) / 4, 75_000, -0.1)
    )
    samples.tofile(path := tmp_path / "remotes_433.92M_250k.cf32")
    return path


def test_classify_groups_bursts_into_emitters_with_their_parameters(run_command, remotes):
    fsk, ook = json.loads(run_command("classify", remotes, "--json"))["emitters"]
    assert (fsk["modulation"], fsk["burst_count"], fsk["signal_indices"], ook["modulation"]) == (
        "2FSK",
        5,
        [0, 1, 2, 3, 5],
        "OOK",
    )
    assert (fsk["symbol_rate"], fsk["deviation"], ook["shortest_pulse"]) == pytest.approx(
        (12_500, 12_500, 2e-4), rel=0.05
    )
    assert len(run_command("classify", remotes).strip().splitlines()) == 5


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--band=-40k:-10k", ["OOK"]),
        ("--band 433.88M:433.91MHz", ["OOK"]),
        ("--time 100ms:0.25", ["2FSK", "2FSK"]),
        ("--min-snr 34", ["2FSK"] * 5),
        ("--min-confidence 1", []),
    ],
)
def test_classify_selects_signals(run_command, remotes, arguments, expected):
    signals = json.loads(run_command("classify", remotes, "--json", *arguments.split()))["signals"]
    assert [item["modulation"] for item in signals] == expected
    assert all(item["start"] > 25_000 for item in signals) or "snr" in arguments


def test_classify_uses_a_given_symbol_rate(run_command, remotes):
    result = json.loads(run_command("classify", remotes, "--json", "--symbol-rate", "12k"))
    assert {item["symbol_rate"] for item in result["signals"]} == {12_000}


@pytest.mark.parametrize(
    "arguments", ["--band 5k", "--band 2k:1k", "--band 1M:2M", "--time 9:", "--symbol-rate 1M", "--min-confidence 90"]
)
def test_classify_rejects_an_impossible_selection(run_command, remotes, arguments):
    with pytest.raises(InputError, match=arguments.split()[0].split("-")[-1]):
        run_command("classify", remotes, *arguments.split())


def test_extract_writes_sigmf_that_loads_as_frames_and_keeps_foreign_files(run_command, remotes, tmp_path):
    run_command("classify", remotes, "--extract", tmp_path / "out")
    path = tmp_path / "out" / f"{remotes.name}_emitter2.sigmf-meta"
    (recording := sigmf.fromfile(path)).validate()
    samples, rate = recording.read_samples(), recording.get_global_field("core:sample_rate")
    assert rate < 100_000 and len(samples) / rate == pytest.approx(0.08, rel=0.03)
    assert recording.get_captures()[0]["core:frequency"] == pytest.approx(433.895e6, abs=200)
    assert np.mean(np.abs(samples) ** 2) == pytest.approx(1 / 16, rel=0.15)
    assert abs(np.angle(np.vdot(samples[:-1], samples[1:]))) < 0.02
    frames = load_frames(tmp_path / "out")
    assert len(frames) > 50 and frames.labels is None

    path.write_text("{}")
    with pytest.raises(InputError, match="overwrite"):
        run_command("classify", remotes, "--extract", tmp_path / "out")
    assert path.read_text() == "{}"


def test_classify_prints_the_files_of_a_directory_in_order_from_all_cores(capture, tmp_path):
    for index in range(4):
        (tmp_path / f"{index}.cu8").write_bytes(capture.read_bytes()[: 3 if index == 2 else None])
    process = subprocess.run([COMMAND, "classify", tmp_path, "--json"], capture_output=True, text=True, check=False)
    assert [Path(json.loads(line)["file"]).name[0] for line in process.stdout.splitlines()] == list("013g")
    assert process.returncode and "2.cu8" in process.stderr


def test_classify_reads_nearly_equal_channels_as_audio(run_command, tmp_path, signal_factory, rng):
    audio = signal_factory.create_recording(90_000, (signal_factory.create_burst("QPSK", 600, 40), 9000, 1 / 16)).real
    wavfile.write(tmp_path / "a.wav", 48_000, np.float32([audio, 0.9 * audio + rng.normal(0, 1e-3, len(audio))]).T)
    (actual,) = json.loads(run_command("classify", tmp_path / "a.wav", "--json"))["signals"]
    assert (actual["modulation"], actual["frequency_offset"]) == ("QPSK", pytest.approx(3000, rel=0.03))


def test_a_label_whose_band_includes_zero_excludes_the_signals_outside_it(run_command, tmp_path, signal_factory):
    neighbours = [
        (signal_factory.create_burst("2FSK", 1000, 40, seed) * 2, 0, offset)
        for seed, offset in enumerate((-0.12, 0.12))
    ]
    signal_factory.create_recording(
        40_000, (signal_factory.create_burst("QPSK", 2000), 0, 0), *neighbours, noise=0.4
    ).tofile(tmp_path / "a.sigmf-data")
    label = {"core:sample_start": 0, "core:label": "QPSK", "core:freq_lower_edge": -40, "core:freq_upper_edge": 40}
    metadata = {"core:datatype": "cf32_le", "core:version": "1.2.0", "core:sample_rate": 1000}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": metadata, "captures": [], "annotations": [label]}))
    assert json.loads(run_command("evaluate", "general", tmp_path / "a.sigmf-meta", "--json"))["accuracy"] > 0.9
