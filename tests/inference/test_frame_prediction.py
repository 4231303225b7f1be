import csv

import containers
import numpy as np
import pytest

from amc_zoo import InputError
from amc_zoo.datasets import Frames
from amc_zoo.dsp.estimation.symbol_rate import list_samples_per_symbol
from amc_zoo.dsp.modulations import MODULATIONS
from amc_zoo.evaluation import score
from amc_zoo.inference import open_classifier
from amc_zoo.inference.frame_prediction import predict_chunks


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
