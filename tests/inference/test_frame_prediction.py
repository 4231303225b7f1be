import csv
from dataclasses import replace

import containers
import numpy as np
import pytest

from amc_zoo import InputError
from amc_zoo.datasets import Cutting, Frames, load_frames
from amc_zoo.datasets.frames import concatenate
from amc_zoo.dsp.estimation.symbol_rate import list_samples_per_symbol
from amc_zoo.dsp.modulations import MODULATIONS
from amc_zoo.evaluation import score
from amc_zoo.inference import open_classifier
from amc_zoo.inference.frame_prediction import predict_chunks
from amc_zoo.inference.rate_matching import list_trained_values


@pytest.mark.parametrize(("samples_per_symbol", "length"), [(3, 128), (16, 512)])
def test_score_resamples_frames_at_another_rate(samples_per_symbol, length, simulate_frames):
    frames = simulate_frames(
        100,
        ("BPSK", "QPSK", "PAM4"),
        (25,),
        samples_per_symbol=samples_per_symbol,
        frame_length=length,
        random_phase=True,
    )
    matched, unchanged = (score(open_classifier("embedded"), [frames], flag) for flag in (True, False))
    assert matched.frames == 300 and matched.accuracy > max(0.9, unchanged.accuracy)


def test_score_rejects_frames_that_are_too_short_to_resample(simulate_frames):
    with pytest.raises(InputError, match="has 16 samples per symbol, but the model expects 8.*amc-zoo adapt"):
        score(open_classifier("embedded"), [simulate_frames(300, ("BPSK", "QPSK"), samples_per_symbol=16)])


def test_frames_at_the_models_rate_or_without_one_are_never_resampled(simulate_frames, rng):
    tone = np.sin(0.11 * np.arange(128) + rng.uniform(0, 7, (300, 1)))
    chunks = [
        *(
            simulate_frames(count, (name,), (snr,), random_phase=True)
            for name in MODULATIONS
            for count, snr in ((300, 30), (100, 3))
        ),
        *map(Frames.from_arrays, (rng.normal(size=(300, 128, 2)), 1 + 0.5 * tone + 0j, tone + 0j, np.exp(2j * tone))),
        simulate_frames(1, samples_per_symbol=16),
    ]
    classifier = open_classifier("embedded")
    for chunk, probabilities in predict_chunks(classifier, chunks):
        assert np.array_equal(probabilities, classifier.probabilities(chunk.iq)), chunk.classes


def test_predict_keeps_the_frame_indices_of_the_file(simulate_frames, save_frames, run_command, tmp_path):
    path = save_frames(tmp_path / "a.npz", simulate_frames(2, snrs=(10, 20), frame_length=256))
    rows = list(csv.DictReader(run_command("predict", "embedded", path, "--snr", 20).splitlines()))
    assert [int(row["frame"]) for row in rows] == [2, 3, 6, 7, 10, 11]


def test_predict_covers_a_complete_recording_whatever_its_annotations(simulate_frames, run_command, tmp_path):
    annotations = [{"sample_start": 200, "sample_count": 300, "label": "BPSK"}]
    path = containers.write_sigmf(tmp_path, simulate_frames(3).signal, datatype="cf32_le", annotations=annotations)
    assert [int(row["frame"]) for row in csv.DictReader(run_command("predict", "embedded", path).splitlines())] == list(
        range(9)
    )


def test_stored_rates_cover_a_mixture_and_correct_a_wrong_candidate(simulate_frames):
    mixed, single = (simulate_frames(600, ("BPSK", "QPSK"), samples_per_symbol=value).signal for value in ([5, 11], 12))
    assert list_samples_per_symbol(mixed) == pytest.approx([5, 11], rel=0.02)
    assert list_samples_per_symbol(single, [8]) == pytest.approx([12], rel=0.02)


def predict_unchanged(classifier, frames):
    return next(predict_chunks(classifier, [frames], match_rate=False))[1]


@pytest.mark.parametrize(
    ("other", "value", "own"), [("QPSK", 16, "CPFSK"), ("BPSK", 4, "QPSK"), ("8PSK", 5, "GFSK"), ("QPSK", 12, "QAM16")]
)
def test_predict_chunks_keeps_the_rows_at_the_models_rate_in_a_mixed_file(other, value, own, simulate_frames):
    parts = [
        simulate_frames(200, (name,), (15,), samples_per_symbol=rate, frame_length=256, random_phase=True)
        for name, rate in ((other, value), (own, 8))
    ]
    frames, classifier = concatenate(parts).sample(400), open_classifier("compact_sim_rml2016")
    ((_, probabilities),) = predict_chunks(classifier, [frames.unlabelled()])
    assert np.array_equal(probabilities[frames.labels == 1], predict_unchanged(classifier, frames)[frames.labels == 1])


def test_predict_chunks_applies_no_ratio_to_another_file(simulate_frames):
    fast = replace(simulate_frames(200, ("BPSK", "QPSK"), samples_per_symbol=4), name="fast")
    analog, classifier = simulate_frames(50, ("FM",)), open_classifier("embedded")
    separate = np.concatenate([result for _, result in predict_chunks(classifier, [fast, analog])])
    assert np.array_equal(separate[400:], predict_unchanged(classifier, analog))
    assert not np.allclose(separate[:400], predict_unchanged(classifier, fast))
    assert np.array_equal(next(predict_chunks(classifier, [concatenate([fast, analog])]))[1], separate)


def test_score_resamples_each_long_row_by_its_own_rate(simulate_frames):
    parts = [
        simulate_frames(1, ("BPSK", "QPSK"), (25,), seed, samples_per_symbol=value, frame_length=4096)
        for seed, value in enumerate((2.7, 3.2, 3.9, 5, 8))
    ]
    assert score(open_classifier("embedded"), [concatenate(parts)]).accuracy == 1


def test_predict_chunks_never_resamples_for_a_model_without_a_rate(simulate_frames):
    frames, classifier = simulate_frames(100, ("BPSK", "QPSK"), samples_per_symbol=4), open_classifier("embedded")
    classifier.samples_per_symbol = None
    assert np.array_equal(next(predict_chunks(classifier, [frames]))[1], classifier.probabilities(frames.iq))


@pytest.mark.parametrize(
    "values",
    [
        {"BPSK": 8, "QPSK": 4, "OOK": 11, "8PSK": 8},
        {"QAM16": 3, "CPFSK": 10, "BPSK": 6},
        dict.fromkeys(("BPSK", "2FSK", "4FSK", "GFSK", "FM", "AM-DSB-WC", "OOK", "OQPSK"), 8),
    ],
)
def test_list_trained_values_has_the_rate_of_each_class(values, simulate_frames):
    frames = concatenate([simulate_frames(400, (name,), samples_per_symbol=value) for name, value in values.items()])
    assert list_trained_values(frames, None) == pytest.approx(sorted(set(values.values())), rel=0.03)


def test_list_trained_values_takes_no_harmonic_of_fsk_for_a_rate(simulate_frames):
    for value in (10, 16):
        values = list_trained_values(simulate_frames(400, ("2FSK", "4FSK", "GFSK"), samples_per_symbol=value), None)
        assert values in ([], pytest.approx([value], rel=0.03))


def test_list_trained_values_has_the_rate_to_which_recordings_were_resampled(signal_factory, tmp_path):
    burst = signal_factory.create_burst("2FSK", 1000, index=4)
    signal_factory.create_recording(40_000, (burst, 10_000, 0.2)).tofile(tmp_path / "a.cf32")
    assert list_trained_values(load_frames(tmp_path, length=Cutting(samples_per_symbol=6)), None) == [6]
