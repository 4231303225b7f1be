from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from amc_zoo.alignment.augmentation import augment_frames
from amc_zoo.alignment.domain_shift import DomainMeasurements
from amc_zoo.alignment.domain_statistics import DomainStatistics
from amc_zoo.alignment.samplers import AlignedSourceSampler
from amc_zoo.alignment.search import AlignmentConfig, align_source
from amc_zoo.alignment.source_groups import group_source_rows
from amc_zoo.alignment.transform import Randomisation
from amc_zoo.datasets import Frames
from amc_zoo.datasets.builders.mmda import CLASSES_A
from amc_zoo.datasets.frames import concatenate
from amc_zoo.dsp import Fading
from amc_zoo.dsp.mixer import compute_image_gain

FSK = ("2FSK", "4FSK", "GFSK")


@pytest.fixture(scope="module")
def source(simulate_frames):
    return simulate_frames(200, CLASSES_A, (25,))


@pytest.mark.parametrize(
    ("count", "conditions"),
    [
        (200, {"samples_per_symbol": 2.5}),
        (200, {"samples_per_symbol": 19, "rolloff": 0.8}),
        (300, {"samples_per_symbol": 3.7, "rolloff": 0.8}),
        (30, {"samples_per_symbol": 5.3}),
        (300, {"samples_per_symbol": [5, 11]}),
        (300, {"samples_per_symbol": 6, "classes": FSK}),
    ],
)
def test_measure_finds_the_targets_samples_per_symbol(count, conditions, source, simulate_frames):
    target = simulate_frames(count, **{"classes": CLASSES_A, "snrs": (6,), "fading": Fading(), **conditions})
    actual = sorted(8 * part.ratio for part in DomainMeasurements.measure(source, target).ratios)
    assert actual == pytest.approx(np.ravel(conditions["samples_per_symbol"]), rel=0.02)


def test_measure_finds_the_ratio_for_a_source_without_an_envelope_line(simulate_frames):
    domains = simulate_frames(300, FSK, (25,)), simulate_frames(300, FSK, (10,), samples_per_symbol=12)
    assert DomainMeasurements.measure(*domains).ratios[0].ratio == pytest.approx(1.5, rel=0.05)


def test_measure_finds_receiver_impairments(simulate_frames):
    conditions = {"carrier_offset": 0.02, "carrier_spread": 0.004, "dc_offset": 0.3j, "iq_imbalance": (1.5, 8)}
    receiver = DomainStatistics.measure(
        simulate_frames(300, CLASSES_A, random_phase=True, **conditions).unlabelled()
    ).receiver
    assert receiver.dc == pytest.approx(0.3j / np.hypot(1, 0.3), abs=0.02)
    assert receiver.image == pytest.approx(compute_image_gain(1.5, 8), abs=0.02)
    assert (receiver.carrier, receiver.carrier_spread) == pytest.approx((0.02, 0.004), abs=0.001)
    assert receiver.phase is None


def test_measure_does_not_take_the_carrier_of_ook_for_dc(source, simulate_frames):
    assert DomainMeasurements.measure(source, simulate_frames(300, ("OOK",))).target.receiver.dc == 0


@pytest.mark.parametrize("samples_per_symbol", [3.5, 20])
def test_aligned_source_has_the_targets_rate_carrier_and_noise(samples_per_symbol, source, simulate_frames, rng):
    conditions = {"samples_per_symbol": samples_per_symbol, "carrier_offset": -0.01, "random_phase": True}
    target = simulate_frames(100, CLASSES_A, (2, 12), **conditions)
    domains = [(np.arange(len(source)), align_source(source, target, AlignmentConfig()))]
    aligned, rows = AlignedSourceSampler(source, domains, [Randomisation()], rng).draw(3000, rng)
    remaining = DomainMeasurements.measure(Frames.from_arrays(aligned, source.labels[rows]), target)
    assert remaining.ratios[0].ratio == pytest.approx(1, rel=0.04)
    assert remaining.source.receiver.carrier == pytest.approx(-0.01, abs=0.002)
    levels = [
        DomainStatistics.measure(Frames.from_arrays(iq)).interpolate_noise(np.array([0.25, 0.75]))
        for iq in (aligned, target.iq)
    ]
    assert 10 * np.log10(levels[0] / levels[1]) == pytest.approx([0, 0], abs=2)  # 4FSK at 3.5 fills the band


def test_align_source_selects_no_shift_for_a_subset_of_the_same_domain(source, simulate_frames):
    alignment = align_source(source, simulate_frames(300, CLASSES_A[:4], (25,), seed=1), AlignmentConfig())
    assert alignment.is_identity and not alignment.description


def test_align_source_rejects_a_target_of_noise(source, rng):
    assert (
        "noise" in align_source(source, Frames.from_arrays(rng.normal(size=(500, 128, 2))), AlignmentConfig()).rejection
    )


def test_diagnosis_names_a_receive_filter_and_keeps_the_rate(source, simulate_frames):
    noisy = simulate_frames(150, CLASSES_A, (8, 14), seed=1, frame_length=192, random_phase=True).signal
    target = Frames.from_arrays(signal.lfilter(signal.firwin(41, 0.5), 1, noisy)[:, 64:])
    description = ", ".join(align_source(source, target, AlignmentConfig()).description)
    assert "filter" in description and "samples per symbol" not in description and "cleaner" not in description


def test_diagnosis_names_a_spur_and_no_carrier_offset(source, simulate_frames, rng):
    frames = simulate_frames(150, CLASSES_A, (8, 14), seed=1, random_phase=True).signal
    target = Frames.from_arrays(
        frames + 0.5 * np.exp(2j * np.pi * (0.17 * np.arange(128) + rng.random((len(frames), 1))))
    )
    description = ", ".join(align_source(source, target, AlignmentConfig()).description)
    assert "spur at +0.17" in description and "carrier offset" not in description


def test_group_source_rows_separates_domains_but_not_equal_files(source, simulate_frames):
    parts = (
        source,
        simulate_frames(200, CLASSES_A, (25,), samples_per_symbol=4),
        simulate_frames(200, CLASSES_A, (25,), 1),
    )
    groups = group_source_rows(concatenate([replace(part, name=str(index)) for index, part in enumerate(parts)]))
    assert [sorted(set(rows // 1800)) for rows in groups] == [[0, 2], [1]]


def augment_by_class(frames, rng):
    is_asymmetric = np.isin(frames.labels, DomainStatistics.measure(frames).asymmetric_class_indices)
    return augment_frames(frames.signal, rng, is_asymmetric)


def test_augmentation_keeps_the_sign_of_a_sideband(simulate_frames, rng):
    augmented = augment_by_class(simulate_frames(200, ("AM-SSB-SC", "BPSK", "QPSK"), random_phase=True), rng)[:200]
    assert (np.angle(np.sum(augmented[:, 1:] * augmented[:, :-1].conj(), 1)) > 0).all()


def test_augmentation_keeps_the_direction_of_a_chirp(rng):
    rising = np.exp(2j * np.pi * (1e-3 * np.linspace(-64, 64, 128) ** 2 + rng.random((100, 1))))
    frames = Frames.from_arrays(np.concatenate([rising, rising.conj()]), np.repeat(["up", "down"], 100))
    assert np.abs(np.vecdot(augment_by_class(frames, rng), frames.signal)) == pytest.approx(np.full(200, 128), rel=0.05)
