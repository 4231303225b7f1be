import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from amc_zoo.dsp.downconversion import Baseband
from amc_zoo.recordings import FramingConfig, detect_signals
from amc_zoo.recordings.detection.config import DetectorConfig
from amc_zoo.recordings.detection.parts import detect_in_interval
from amc_zoo.recordings.recording import wrap_array


def detect_sorted(samples, block=None):
    blocks = np.array_split(samples, range(block, len(samples), block)) if block else [samples]
    return sorted(detect_signals(blocks, FramingConfig(256)), key=lambda detected: (detected.start, detected.centre))


@given(st.integers(5, 300), st.floats(-0.3, 0.3), st.sampled_from([1e-20, 1, 1e15]))
def test_detect_signals_measures_a_burst_at_any_rate_offset_and_scale(signal_factory, rate, offset, scale):
    burst, noise = signal_factory.create_burst("QPSK", 500, rate), (rate / 100) ** 0.5  # 20 dB within the symbol rate
    (detected,) = detect_sorted(
        signal_factory.create_recording(3 * len(burst), (burst, len(burst), offset), noise=noise) * np.float32(scale)
    )
    assert (detected.start, detected.stop) == pytest.approx((len(burst), 2 * len(burst)), abs=8 * rate)
    assert detected.centre == pytest.approx(offset, abs=0.05 / rate)
    assert detected.symbol_rate == pytest.approx(1 / rate, rel=2e-3)
    assert detected.bandwidth == pytest.approx(1.03 / rate, rel=0.1)
    assert detected.snr_db == pytest.approx(20, abs=1.5)


@given(st.floats(-0.4, 0.4), st.sampled_from([0.002, 0.03, 0.4, 1.7]))
def test_downconvert_band_preserves_frequency_phase_and_time(centre, ratio):
    frequency = centre + 0.03 * min(ratio, 1)
    tone = np.exp(2j * np.pi * frequency * np.arange(60_000)).astype(np.complex64)
    tuned = Baseband(tone, 1, (-1, 1)).downconvert_band(centre, 0.2 * min(ratio, 1), ratio)
    expected = np.exp(2j * np.pi * (frequency - tuned.centre) * tuned.step * np.arange(len(tuned)))
    middle = slice(len(tuned) // 3, 2 * len(tuned) // 3)
    assert np.abs(tuned.samples - expected)[middle].max() < 0.02


def test_detect_signals_separates_neighbours_and_keeps_wide_fsk_together(signal_factory):
    wide, narrow = signal_factory.create_burst("2FSK", 400, 100, index=8), signal_factory.create_burst("QPSK", 1000, 40)
    detected = detect_sorted(
        signal_factory.create_recording(
            120_000,
            (wide, 30_000, -0.2),
            (narrow, 30_500, 0.1),
            (signal_factory.create_burst("QPSK", 1000, 40, 1) / 3, 50_000, 0.16),
        )
    )
    assert [item.centre for item in detected] == pytest.approx([-0.2, 0.1, 0.16], abs=0.004)
    assert detected[0].bandwidth == pytest.approx(0.09, rel=0.2)


@pytest.mark.parametrize("block", [30_000, 50_001, 70_000])
def test_detect_signals_merges_signals_across_blocks(signal_factory, block):
    placements = [
        (signal_factory.create_burst("BPSK", 1000), 45_000, 0.2),
        (signal_factory.create_burst("OOK", 300, 50), 130_000, -0.1),
    ]
    detected = detect_sorted(
        signal_factory.create_recording(200_000, (signal_factory.create_burst("QPSK", 10_000), 0, -0.35), *placements),
        block,
    )
    spans = [edge for item in detected for edge in (item.start, item.stop)]
    assert spans == pytest.approx([0, 200_000, 45_000, 65_000, 130_000, 145_000], abs=1000)


@pytest.mark.parametrize(("length", "dc"), [(60_000, 0.7 - 0.4j), (8000, 0)], ids=["burst and DC", "continuous"])
def test_detect_signals_removes_dc_but_not_the_carrier_of_ook(signal_factory, length, dc):
    (detected,) = detect_sorted(
        signal_factory.create_recording(length, (signal_factory.create_burst("OOK", 1000, 8), 0, 0)) + np.complex64(dc)
    )
    assert np.mean(np.abs(detected.frames) < 0.4) == pytest.approx(0.45, abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_detect_signals_returns_nothing_for_coloured_noise(signal_factory, seed):
    white = signal_factory.create_recording(60_000, seed=seed)
    low = signal.sosfilt(signal.butter(6, 0.1 * (1 + seed), output="sos"), white).astype(np.complex64)
    stepped, padded = white * np.repeat(np.float32([1, 4, 1]), 20_000), np.pad(low, 30_000)
    for noise in (white, white + 1, low, low.real.copy(), white.cumsum(), stepped, padded, white * 0):
        assert not detect_sorted(noise)


def test_detect_signals_tracks_a_doppler_shift_wider_than_the_band(signal_factory):
    burst = signal_factory.create_burst("QPSK", 3000, 40)
    burst = burst * np.exp(2j * np.pi * np.linspace(-0.02, 0.02, len(burst)).cumsum())
    (detected,) = detect_sorted(signal_factory.create_recording(200_000, (burst, 40_000, 0.1)))
    assert (detected.centre, detected.bandwidth, detected.symbol_rate) == pytest.approx((0.1, 1 / 40, 1 / 40), rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_detect_signals_finds_the_symbol_rate_of_a_repeating_payload(signal_factory, seed):
    levels = np.random.default_rng(seed).choice([-3.0, -1, 1, 3], 2 * 1500).view(complex) / 3
    edge = np.clip((abs(np.fft.fftfreq(4 * len(levels), 1 / 4)) - 0.475) / 0.05, 0, 1)
    payload = np.fft.ifft(np.tile(np.fft.fft(levels), 4) * np.cos(np.pi / 2 * edge)) * 4
    (detected,) = detect_sorted(signal_factory.create_recording(120_000, (np.tile(payload, 20), 0, 0.05)))
    assert detected.symbol_rate == pytest.approx(1 / 4, rel=1e-4)


def test_detect_signals_separates_evenly_spaced_narrow_channels(signal_factory):
    centres = np.linspace(-0.4, 0.4, 41)
    placements = [
        (signal_factory.create_burst("2FSK", 400, 200, seed), 0, centre) for seed, centre in enumerate(centres)
    ]
    detected = detect_sorted(signal_factory.create_recording(80_000, *placements, noise=1))
    assert sorted(item.centre for item in detected) == pytest.approx(centres, abs=0.002)


def test_detect_signals_keeps_a_weaker_simultaneous_burst_at_the_image_frequency(signal_factory):
    strong, weak = (signal_factory.create_burst("QPSK", 1000, seed=seed) for seed in (0, 1))
    detected = detect_sorted(
        signal_factory.create_recording(60_000, (strong, 20_000, -0.2), (weak / 4, 20_000, 0.2), noise=0.2)
    )
    assert sorted(item.centre for item in detected) == pytest.approx([-0.2, 0.2], abs=0.004)


def test_detect_signals_reports_one_signal_through_gain_steps_padding_and_clipping(signal_factory):
    continuous = signal_factory.create_recording(80_000, (signal_factory.create_burst("QPSK", 4000), 0, 0.1), noise=0.4)
    burst = signal_factory.create_recording(80_000, (signal_factory.create_burst("OOK", 200, 100), 30_000, 0.07))
    for samples, expected in (
        (continuous * np.repeat(np.float32([1, 0.25, 1, 0.5]), 20_000), (0, 80_000)),
        (np.pad(continuous + 1, (0, 30_000)), (0, 80_000)),
        (np.clip(burst.view(np.float32), -0.3, 0.3).view(np.complex64), (30_000, 50_000)),
    ):
        (detected,) = detect_sorted(samples)
        assert (detected.start, detected.stop) == pytest.approx(expected, abs=600)


def test_detect_signals_keeps_sparse_pulses_together(signal_factory, rng):
    pulses = np.concatenate([np.arange(100 * gap) < 100 for gap in rng.choice([5, 9], 60)])
    (detected,) = detect_sorted(signal_factory.create_recording(100_000, (pulses, 20_000, 0.2)))
    assert detected.stop - detected.start == pytest.approx(len(pulses), abs=1000)


def test_detect_signals_warns_at_a_limit(signal_factory, caplog):
    placements = [(signal_factory.create_burst("QPSK", 300), 20_000 * n, 0.1 * n) for n in range(1, 4)]
    samples = signal_factory.create_recording(100_000, *placements)
    detected = list(detect_signals([samples], FramingConfig(256), config=DetectorConfig(max_candidate_count=2)))
    assert len(detected) == 2 and "max_candidate_count" in caplog.text


def test_detect_in_interval_joins_signals_across_parts(signal_factory, monkeypatch):
    monkeypatch.setattr("amc_zoo.recordings.detection.parts._PART_LENGTH", 60_000)
    monkeypatch.setattr("amc_zoo.recordings.detection.parts._MARGIN_LENGTH", 20_000)
    placements = (
        (signal_factory.create_burst("QPSK", 9000), 0, -0.3),
        (signal_factory.create_burst("QPSK", 400), 57_000, 0.2),
    )
    recording = wrap_array(signal_factory.create_recording(180_000, *placements), "scene")
    spans = sorted((item.start, item.stop) for item in detect_in_interval(recording, 0, 180_000, FramingConfig(256)))
    assert np.ravel(spans) == pytest.approx([0, 180_000, 57_000, 65_000], abs=300)
