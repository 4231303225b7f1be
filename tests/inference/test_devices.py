"""`enrol`, `classify --devices`, protocols, and the measurements of a model with a user's classes."""

import json
import re
from math import inf
from pathlib import Path

import numpy as np
import pytest

from amc_zoo import InputError
from amc_zoo.inference import classify_recording, identify_emitters, open_classifier, read_devices
from amc_zoo.inference.devices import create_signatures, find_ambiguous_pairs, find_device, write_devices
from amc_zoo.inference.protocols import PROTOCOLS, find_protocols
from amc_zoo.inference.signatures import Measurements
from amc_zoo.recordings import open_recording


def create_measurements(modulation="2FSK", family="FSK", **values):
    ranges = {name: value if isinstance(value, tuple) else (value, value) for name, value in values.items()}
    return Measurements(modulation, family, ranges)


def create_ook(symbol_rate=2048, shortest_pulse=480e-6, burst_length=0.1, **values):
    timing = {"symbol_rate": symbol_rate, "shortest_pulse": shortest_pulse, "burst_length": burst_length}
    return create_measurements("OOK", "ASK", **timing, **values)


@pytest.fixture
def write_recording(tmp_path, signal_factory):
    def write_file(name, modulation, symbol_count, samples_per_symbol, start=15_000, offset=0.1, seed=0):
        burst = signal_factory.create_burst(modulation, symbol_count, samples_per_symbol, seed, index=2)
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        signal_factory.create_recording(50_000, (burst[: 50_000 - start], start, offset), seed=seed).tofile(path)
        return path

    return write_file


def test_classify_names_enrolled_devices_and_rejects_others(run_command, write_recording, tmp_path):
    write_recording("devices/Tür [1]/a_250k.cf32", "2FSK", 400, 20)
    write_recording("devices/thermometer/a_250k.cf32", "OOK", 300, 50)
    assert "12,500" in run_command("enrol", tmp_path / "devices", "-o", devices_path := tmp_path / "devices.json")
    expected = {
        write_recording("other_rate_500k.cf32", "2FSK", 400, 40, offset=-0.2, seed=1): "Tür [1]",
        write_recording("truncated_250k.cf32", "2FSK", 400, 20, start=45_000, seed=2): "Tür [1]",
        write_recording("retuned_250k.cf32", "OOK", 300, 50, offset=-0.3, seed=3): "thermometer",
        write_recording("shorter_250k.cf32", "2FSK", 250, 20): None,
        write_recording("slower_250k.cf32", "2FSK", 360, 22): None,
    }
    results = list(
        map(json.loads, run_command("classify", *expected, "--devices", devices_path, "--json").splitlines())
    )
    assert [result["device"] for result in results] == list(expected.values())
    assert [result["emitters"][0]["device"] for result in results] == list(expected.values())
    assert "thermometer" in run_command("classify", tmp_path / "retuned_250k.cf32", "--devices", devices_path)
    with pytest.raises(InputError, match="--rate"):
        run_command("classify", write_recording("no_rate.cf32", "OOK", 300, 50), "--devices", devices_path)


def test_enrol_warns_of_equal_devices_and_keeps_an_edited_file(run_command, write_recording, tmp_path, caplog):
    for seed, name in enumerate(("left", "right")):
        write_recording(f"devices/{name}/a_250k.cf32", "2FSK", 400, 20, seed=seed)
    arguments = "enrol", tmp_path / "devices", "-o", tmp_path / "devices.json"
    run_command(*arguments)
    run_command(*arguments)
    assert "left and right cannot be told apart" in caplog.text
    arguments[-1].write_text(edited := arguments[-1].read_text().replace("left", "front"))
    with pytest.raises(InputError, match="--overwrite"):
        run_command(*arguments)
    assert arguments[-1].read_text() == edited
    assert [signature.name for signature in read_devices(arguments[-1])] == ["front", "right"]


@pytest.mark.parametrize(
    ("name", "symbol_count", "message"),
    [("a_250k.cf32", 400, "belongs to no device"), ("x/a.cf32", 400, "--rate"), ("x/a_250k.cf32", 0, "has a signal")],
)
def test_enrol_rejects_unusable_recordings(run_command, write_recording, tmp_path, name, symbol_count, message):
    write_recording(f"devices/{name}", "2FSK", symbol_count, 20)
    with pytest.raises(InputError, match=message):
        run_command("enrol", tmp_path / "devices", "-o", tmp_path / "devices.json")
    assert not (tmp_path / "devices.json").exists()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"symbol_rate": 2080, "shortest_pulse": 430e-6, "burst_length": 0.108}, "sensor"),
        ({"symbol_rate": 683}, "sensor"),
        ({"symbol_rate": 683, "burst_length": 0.108}, None),
        ({"symbol_rate": 683, "burst_length": (0.05, inf)}, None),
        ({"shortest_pulse": 240e-6}, None),
        ({"burst_length": 0.12}, None),
        ({"burst_length": (0.05, inf)}, "sensor"),
        ({"burst_length": (0.12, inf)}, None),
        ({"frequency": 434.1e6, "bandwidth": 90e3}, "sensor"),
        ({"frequency": 315e6}, None),
    ],
)
def test_find_device_applies_each_tolerance(values, expected):
    devices = create_signatures("sensor", [create_ook(frequency=433.92e6, bandwidth=3e3)])
    assert find_device(create_ook(**values), devices) == expected


def test_create_signatures_widens_ranges_and_separates_modes(tmp_path):
    recordings = [create_ook(burst_length=length) for length in (0.1, 0.4, (0.02, inf))]
    devices = create_signatures("remote", [*recordings, create_ook(8192, 120e-6, (1, inf))])
    assert [signature.ranges["burst_length"] for signature in devices] == [(0.1, 0.4), (1, inf)]
    devices += create_signatures("sensor", [create_ook(burst_length=0.2)])
    assert [find_device(create_ook(burst_length=length), devices) for length in (0.205, 0.3)] == ["sensor", "remote"]
    assert find_ambiguous_pairs(devices) == [("remote", "sensor")]
    devices += create_signatures("[\n  \udcff]", recordings[:1])
    write_devices(tmp_path / "devices.json", devices)
    assert read_devices(tmp_path / "devices.json") == devices


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('"symbol_rate": [2, 1]', "LOW <= HIGH"),
        ('"symbol_rate": [NaN, 1]', "LOW <= HIGH"),
        ('"symbol_rate": 9600', "LOW <= HIGH"),
        ('"baud": [1, 2]', "unknown measurement 'baud'"),
        ('"deviation": [1, 2]', "needs a symbol_rate"),
        ('"modulations": "FSK"', "list of `modulations`"),
        ('"symbol_rate": [1, 2]}]}, "format_version": 2, "a": {"b": [{', "format_version 2"),
        ("[", "corrupt"),
    ],
)
def test_read_devices_names_the_invalid_entry(tmp_path, entry, message):
    path = tmp_path / "devices.json"
    path.write_text('{"format_version": 1, "devices": {"a": [{"modulations": ["FSK"], ' + entry + "}]}}")
    with pytest.raises(InputError, match=message):
        read_devices(path)


@pytest.mark.parametrize(
    ("measurements", "expected"),
    [
        (create_measurements("GMSK", symbol_rate=9600, deviation=2300, frequency=162.026e6), {"AIS"}),
        (create_measurements("GMSK", symbol_rate=9600, deviation=2300, frequency=433.92e6), set()),
        (create_measurements("GMSK", deviation=2400, bandwidth=8000), set()),
        (create_measurements("4FSK", symbol_rate=4800, deviation=1850), {"DMR", "P25", "NXDN"}),
        (create_measurements("2FSK", symbol_rate=4800, deviation=1850), set()),
        (create_measurements("pi/4-DQPSK", "PSK", symbol_rate=18_001), {"TETRA"}),
        (create_measurements("chirp", None, bandwidth=119e3), {"LoRa"}),
        (create_measurements("FM", "analog", bandwidth=120e3, burst_length=(0.5, inf)), {"broadcast FM"}),
        (create_measurements("FM", "analog", bandwidth=9e3, burst_length=3), set()),
        (create_ook(1e6, 0.5e-6, 120e-6), {"ADS-B"}),
    ],
)
def test_find_protocols_lists_all_that_fit(measurements, expected):
    assert set(find_protocols(measurements)) == expected


def test_classify_uses_the_given_frequency_for_protocols_and_annotations(run_command, signal_factory, tmp_path):
    burst = signal_factory.create_burst("2FSK", 800, 16)
    signal_factory.create_recording(50_000, (burst, 15_000, 0.1)).tofile(path := tmp_path / "a_433.92M_1600k.cf32")
    assert json.loads(run_command("classify", path, "--json"))["emitters"][0]["protocols"] == []
    result = json.loads(run_command("classify", path, "--json", "--frequency", "868.79M", "--annotate"))
    assert (result["centre_frequency"], result["emitters"][0]["protocols"]) == (868.79e6, ["wM-Bus"])
    assert open_recording(path).frequency == 868.79e6
    with pytest.raises(InputError, match="core:frequency"):
        run_command("classify", path, "--frequency", "915M", "--annotate")


def test_docs_list_every_protocol():
    table = (Path(__file__).parents[2] / "docs/devices.md").read_text().partition("| Protocol |")[2]
    assert set(re.findall(r"^\| (.+?) \|", table, re.M)) == {signature.name for signature in PROTOCOLS}


@pytest.mark.parametrize("samples_per_symbol", [None, [4]])
def test_classifier_with_custom_classes_keeps_the_measurements(write_recording, samples_per_symbol):
    class DeviceClassifier:
        classes, frame_length = ("doorbell", "meter"), 128

        def probabilities(self, iq):
            return np.tile(np.float32([0.99, 0.01]), (len(iq), 1))

    classifier = DeviceClassifier()
    classifier.samples_per_symbol = samples_per_symbol
    for modulation, family in (("2FSK", "FSK"), ("OOK", "ASK")):
        recording = open_recording(write_recording("a_250k.cf32", modulation, 400, 20))
        (actual,) = identify_emitters(list(classify_recording(recording, classifier)), recording)
        (expected,) = classify_recording(recording, open_classifier("general"))
        assert (actual.modulation, actual.family) == ("doorbell", family)
        assert actual.symbol_rate == pytest.approx(12_500, rel=0.01)
        assert (actual.deviation, actual.shortest_pulse) == (expected.deviation, expected.shortest_pulse)
