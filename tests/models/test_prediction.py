"""The inputs that `Predictor`, `LiteClassifier` and `score` accept."""

import numpy as np
import pytest

from amc_zoo import InputError, adaptation, models
from amc_zoo.evaluation import score
from amc_zoo.inference import open_classifier

PRESET = "tiny_sim_rml2016"


@pytest.fixture(scope="module")
def classifier():
    return models.from_preset(PRESET)


def test_prediction_accepts_each_layout_and_rejects_another_length(classifier, simulate_frames, no_compilation):
    frames, predictor = simulate_frames(2), models.Predictor(classifier)
    for predict in (predictor.probabilities, predictor.features, open_classifier(PRESET).probabilities):
        expected = pytest.approx(predict(frames.iq), abs=0.02)
        assert predict(1e3 * frames.signal.astype(complex)) == expected
        assert predict(frames.iq.swapaxes(1, 2)) == expected
        for short_frames in (frames.iq[:, :64], frames.signal[:, :64]):
            with pytest.raises(InputError, match="64 samples, but the model takes 128"):
                predict(short_frames)
        with pytest.raises(InputError, match=r"complex \(n, length\)"):
            predict(frames.signal[0])


def test_score_accepts_one_frames_object_and_rejects_bare_arrays(simulate_frames):
    classifier, frames = open_classifier(PRESET), simulate_frames(4, ("BPSK", "QPSK"))
    assert score(classifier, frames, False) == score(classifier, [frames], False)
    with pytest.raises(InputError, match="Frames.from_arrays"):
        score(classifier, [np.array(frames.signal)])
    with pytest.raises(InputError, match="64 samples"):
        score(classifier, frames.cut(64), False)


def test_predictor_and_methods_reject_another_keras_backend(classifier, monkeypatch):
    monkeypatch.setattr("keras.config.backend", lambda: "jax")
    for create in (models.Predictor, adaptation.SignalMatch, adaptation.TENT):
        with pytest.raises(InputError, match="backend jax; set KERAS_BACKEND=tensorflow"):
            create(classifier)
