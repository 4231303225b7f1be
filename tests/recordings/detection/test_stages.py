"""Each stage of the detector against values that follow from theory."""

from dataclasses import replace

import numpy as np
import pytest

from amc_zoo.dsp.downconversion import Baseband
from amc_zoo.recordings.detection.bursts import BurstSearch, Rectangle
from amc_zoo.recordings.detection.channels import Channel, ChannelSearch
from amc_zoo.recordings.detection.config import DetectorConfig
from amc_zoo.recordings.detection.dependence import measure_dependence
from amc_zoo.recordings.detection.detected_signal import DetectedSignal
from amc_zoo.recordings.detection.intervals import extend_interval, find_true_intervals, group_pulses
from amc_zoo.recordings.detection.segmentation import segment_baseband
from amc_zoo.recordings.detection.spectrogram import compute_spectrogram
from amc_zoo.recordings.detection.suppression import is_artefact, measure_region
from amc_zoo.recordings.detection.tracking import Tracker

CONFIG = DetectorConfig()


def test_intervals_join_gaps_pulses_and_notches():
    mask = np.array([1, 1, 0, 1, 0, 0, 0, 1], bool)
    assert find_true_intervals(mask, 1).tolist() == [[0, 4], [7, 8]]
    assert group_pulses(mask, 1, 2).tolist() == [[0, 8]]
    values = np.array([9, 0, 0, 9, 9, 9, 9, 4, 9, 9, 9, 9, 9, 0, 9, 9])
    assert extend_interval(values, 5, slice(9, 10), 3) == slice(3, 13)


def test_spectrogram_separates_coloured_noise_gain_steps_and_padding(signal_factory):
    white = signal_factory.create_recording(2**16, noise=1)
    gain = np.repeat(np.float32([1, 4, 1, 0]), 2**14)
    spectrogram = compute_spectrogram((white + np.roll(white, 1) / 2) * gain, CONFIG.spectrogram)
    expected = 1.25 + np.cos(2 * np.pi * spectrogram.frequencies)
    assert spectrogram.background == pytest.approx(expected, rel=0.35)
    assert np.median(spectrogram.gain.reshape(4, -1)[:3], 1) == pytest.approx([1, 16, 1], rel=0.2)
    assert spectrogram.is_active.tolist() == [True] * 192 + [False] * 64
    assert spectrogram.ratio[:192].mean() == pytest.approx(1, abs=0.15)


def test_burst_search_yields_rectangles_strongest_first(signal_factory):
    burst = signal_factory.create_burst("QPSK", 512)
    samples = signal_factory.create_recording(2**16, (burst / 10, 5120, -0.25), (burst, 25_600, 0.25), noise=0.1)
    search = BurstSearch(compute_spectrogram(samples, CONFIG.spectrogram), CONFIG)
    for expected in ([100, 140, 184, 200], [20, 60, 57, 72]):
        rows, bins = rectangle = search.pop_candidate()
        assert [rows.start, rows.stop, bins.start, bins.stop] == pytest.approx(expected, abs=2)
        search.remove_rectangle(rectangle, with_side_lobes=True)
    assert search.pop_candidate() is None


@pytest.mark.parametrize(("kind", "expected"), [("independent", 0), ("FSK", -2), ("AM", 1)])
def test_dependence_has_its_theoretical_value(kind, expected, rng):
    time = np.arange(2**14)
    first, second = rng.integers(2, size=(2, 2**9)).repeat(32, 1)
    tone = np.exp(2j * np.pi * 0.25 * time)
    parts = {
        "independent": (first, second * tone),
        "FSK": (first, (1 - first) * tone),
        "AM": (np.ones(2**14), first - 0.5),
    }[kind]
    assert measure_dependence(*np.fft.fftshift(np.fft.fft(parts), 1).astype(np.complex64)).value == pytest.approx(
        expected, abs=0.3
    )


def test_channel_search_joins_tones_and_separates_neighbours(signal_factory):
    placements = [(signal_factory.create_burst("2FSK", 512, 128, seed, index=8), 0, 0.125 * seed) for seed in (1, 2)]
    search, channels = ChannelSearch(signal_factory.create_recording(2**16, *placements, noise=0.3), CONFIG), []
    search.search_channels(search.psd > 0, np.full(len(search.psd), 0.09), lambda item: not channels.append(item))
    assert sorted(channel.centre for channel in channels) == pytest.approx([0.125, 0.25], abs=0.01)


def test_segment_baseband_splits_at_long_gaps_only(signal_factory):
    burst = signal_factory.create_burst("BPSK", 500, 4)
    samples = signal_factory.create_recording(12_000, *((burst, start, 0) for start in (1000, 3040, 8000)), noise=0.2)
    band = (-0.25, 0.25)
    segments = segment_baseband(Baseband(samples, 0.04, (-0.5, 0.5)), Channel(band, band, 0.04), CONFIG.segmentation)
    assert [edge for item in segments for edge in (item.start, len(item))] == pytest.approx(
        [1000, 4040, 8000, 2000], abs=4
    )


@pytest.mark.parametrize("is_clipped", [False, True])
def test_a_signal_at_the_third_harmonic_is_an_artefact_only_with_clipping(is_clipped, signal_factory):
    bursts = [signal_factory.create_burst("2FSK", 512, 40, seed) for seed in (0, 1)]
    placements = [(bursts[0], 10_240, 0.1), *[(bursts[1] / 3, 10_240, -0.3)] * (not is_clipped)]
    samples = signal_factory.create_recording(2**16, *placements)
    samples = np.clip(samples.view(np.float32), -0.2, 0.2).view(np.complex64) if is_clipped else samples
    spectrogram = compute_spectrogram(samples, CONFIG.spectrogram)
    weak, strong = (
        measure_region(spectrogram, Rectangle(slice(40, 120), spectrogram.get_bins(*band)), band, 0)
        for band in ((-0.34, -0.26), (0.08, 0.12))
    )
    assert is_artefact(weak, strong, spectrogram, CONFIG.suppression) == is_clipped


def test_tracker_joins_parts_in_one_band_and_yields_them_once_ended():
    first = DetectedSignal(0, 1000, 0.1, 0.05, 200, None, 1, 0.01, np.ones((2, 8)), np.ones(8), 1)
    tracker = Tracker(3)
    assert not tracker.add_signals([first, replace(first, centre=0.3)], 1000)
    (ended,) = tracker.add_signals([replace(first, start=1000, stop=2000)], 2000)
    (joined,) = tracker.add_signals([], 3000)
    assert (ended.centre, joined.start, joined.stop, len(joined.frames)) == (0.3, 0, 2000, 3)
