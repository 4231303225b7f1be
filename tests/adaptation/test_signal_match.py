"""Signal-match on a shift that the simulator does not model, with some frames of noise in the target."""

import keras
import numpy as np
import pytest

from amc_zoo import adaptation, models
from amc_zoo.datasets import Frames

CLASSES = ("BPSK", "QPSK", "2FSK", "OOK")


@pytest.fixture(scope="module")
def source(simulate_frames):
    return simulate_frames(600, CLASSES, (25,))


@pytest.fixture(scope="module")
def target(simulate_frames):
    frames = simulate_frames(800, CLASSES, (15,), seed=1, random_phase=True)
    jammer = 0.8 * np.exp(2j * np.pi * (-0.13 * np.arange(128) + np.random.default_rng(0).random((len(frames), 1))))
    return Frames.from_arrays(
        frames.signal + 0.5j * np.roll(frames.signal, 5, 1) + jammer, frames.labels, classes=CLASSES
    )


@pytest.fixture(scope="module")
def noise():
    return np.random.default_rng(1).normal(size=(800, 128, 2)).astype(np.float32)


@pytest.fixture(scope="module")
def method(source, target, noise):
    keras.utils.set_random_seed(0)
    method = adaptation.SignalMatch(models.build("tiny", classes=CLASSES))
    method.fit(source, target=np.concatenate([target.iq, noise[:400]]), epochs=10, steps_per_epoch=80, verbose=0)
    return method


def test_accuracy_and_its_estimate_are_high_under_an_echo_and_a_spur(method, target):
    accuracy = np.mean(method.predictor.probabilities(target.iq).argmax(1) == target.labels)
    estimate = method.findings(target)["estimated_accuracy"]
    assert accuracy > 0.93 and (estimate is None or estimate < accuracy + 0.05)


def test_classifier_stores_no_class_priors_by_default(source, reduced_sample_counts, no_compilation):
    classifier = models.build("tiny", classes=CLASSES)
    classifier.layers[-1].class_weights.assign([1, 0.1, 0.1, 0.1])  # of an earlier target
    method = adaptation.SignalMatch(classifier)
    method.fit(source, target=source[source.labels == 2], steps_per_epoch=150, batch_size=32, verbose=0)
    assert method.prior_weights.numpy()[:2].max() < 0.2 and (classifier.layers[-1].class_weights.numpy() == 1).all()


def test_noise_gets_low_confidence_and_is_counted(method, target, noise):
    assert np.mean(method.predictor.probabilities(noise[400:]).max(1) > 0.9) < 0.05
    assert method.findings(np.concatenate([target.iq[::2], noise[400:]]))["unknown_fraction"] == pytest.approx(
        0.2, abs=0.05
    )


def test_findings_describe_their_argument_also_after_loading(method, target, tmp_path):
    subset = target[target.labels >= 2]
    method.save(tmp_path / "method.keras")
    findings = keras.saving.load_model(tmp_path / "method.keras").findings(subset)
    assert list(findings["class_shares"].values()) == pytest.approx([0, 0, 0.5, 0.5], abs=0.05)
    assert findings["summary"] == method.findings(subset)["summary"]


def test_findings_give_no_estimate_for_an_unrelated_target(method, simulate_frames):
    findings = method.findings(simulate_frames(200, CLASSES, (25,), samples_per_symbol=2, carrier_offset=0.2))
    assert (findings["estimated_accuracy"] or 0) < 0.4


def test_fit_keeps_the_unadapted_model_for_a_target_of_noise(source, noise):
    method = adaptation.SignalMatch(models.build("tiny", classes=CLASSES))
    method.fit(source, target=noise, epochs=10, steps_per_epoch=20, verbose=0)
    findings = method.findings(noise)
    assert findings["estimated_accuracy"] is None and "kept the unadapted model" in " ".join(findings["summary"])
    assert np.mean(method.predictor.probabilities(source.iq).argmax(1) == source.labels) > 0.9
