"""The check against harm must reject adaptation that lowers the accuracy, and accept adaptation that raises it."""

from dataclasses import replace

import keras
import numpy as np
import pytest

from amc_zoo import adaptation, models
from amc_zoo.adaptation.harm_check import HarmCheck, measure_consistency
from amc_zoo.benchmarks.experiment import get_reset_method
from amc_zoo.training.config import TrainingConfig
from amc_zoo.training.fine_tuning import limit_class_loss

CLASSES = ("BPSK", "QPSK", "8PSK", "QAM16", "GFSK", "PAM4")
BALANCED, DOMINANT, PARTIAL = [80] * 6, [15, 400, 15, 15, 15, 15], [0, 0, 200, 200, 0, 0]

pytestmark = pytest.mark.usefixtures("no_compilation")


@pytest.fixture(scope="module")
def source(simulate_frames):
    return simulate_frames(300, CLASSES, random_phase=True)


@pytest.fixture(scope="module")
def trained_method(source):
    keras.utils.set_random_seed(0)
    classifier = models.build("tiny", classes=CLASSES)
    adaptation.Supervised(classifier).fit(source, steps_per_epoch=400, batch_size=64, verbose=0)
    method = adaptation.AdaBN(classifier)
    method.compile()
    return method, method.get_state()


@pytest.fixture
def method(trained_method):
    method, state = trained_method
    method.set_state(state)
    method.rollback = True
    return method


def measure_accuracy(method, frames):
    return np.mean(method.predictor.probabilities(frames.iq).argmax(1) == frames.labels)


def simulate_target(simulate_frames, counts, **conditions):
    frames = simulate_frames(max(counts), CLASSES, seed=1, random_phase=True, **conditions)
    return frames[np.concatenate([np.flatnonzero(frames.labels == label)[:n] for label, n in enumerate(counts)])]


def test_measure_consistency_matches_a_binary_symmetric_channel():
    originals = np.repeat([0, 1], 10)
    copies = np.where(np.arange(20) % 10, originals, 1 - originals)
    # The entropy of an error rate of 0.1 is 0.469 bits.
    assert np.array(measure_consistency(np.array([originals, copies]))) / np.log(2) == pytest.approx(
        [0.531, 0.469], abs=1e-3
    )


@pytest.mark.parametrize(
    ("counts", "conditions"), [(DOMINANT, {}), (PARTIAL, {}), (DOMINANT, {"samples_per_symbol": 7, "snrs": (16,)})]
)
def test_fit_restores_the_starting_model_after_harm(counts, conditions, method, simulate_frames, caplog):
    target = simulate_target(simulate_frames, counts, **conditions)
    accuracy = measure_accuracy(method, target)
    method.fit(target=target.unlabelled(), epochs=1, steps_per_epoch=1, verbose=0)
    assert measure_accuracy(method, target) == accuracy and "kept the starting model" in caplog.text
    assert "kept the starting model" in method.findings(target)["summary"][-1]
    method.rollback = False
    method.fit(target=target.unlabelled(), epochs=1, steps_per_epoch=1, verbose=0)
    assert measure_accuracy(method, target) < accuracy - 0.15 and method.rollback_reason is None


@pytest.mark.parametrize(
    ("counts", "conditions"),
    [
        (BALANCED, {"snrs": (6,)}),
        (BALANCED, {"samples_per_symbol": 12}),
        ([60, 150, 110, 80, 40, 30], {"snrs": (8,)}),
    ],
)
def test_fit_keeps_an_adaptation_that_helps(counts, conditions, method, simulate_frames):
    target = simulate_target(simulate_frames, counts, **conditions)
    accuracy = measure_accuracy(method, target)
    method.fit(target=target.unlabelled(), epochs=1, steps_per_epoch=1, verbose=0)
    assert measure_accuracy(method, target) > accuracy + 0.05 and method.rollback_reason is None


def test_fit_checks_a_method_that_uses_the_source(method, source):
    diverging = adaptation.SourceOnly(method.classifier, learning_rate=1.0)
    diverging.fit(source, target=source.iq, steps_per_epoch=3, verbose=0)
    assert diverging.rollback_reason and measure_accuracy(method, source) > 0.9


def test_harm_check_rejects_one_constant_class_although_it_is_reproducible(method, source, rng):
    predictors = [lambda iq: method.predictor.logits(iq) + 4 * rng.normal(size=(len(iq), 6))]
    check = HarmCheck(lambda iq: predictors[-1](iq), source)
    predictors.append(lambda iq: np.zeros((len(iq), 6)))
    assert "merged" in check.find_harm()


def test_harm_check_accepts_renamed_classes_only_with_labels_as_evidence(method, source):
    predictors = [method.predictor.logits]
    renamed = replace(source, labels=5 - source.labels)
    checks = [HarmCheck(lambda iq: predictors[-1](iq), source, labelled) for labelled in (source, renamed)]
    predictors.append(lambda iq: method.predictor.logits(iq)[:, ::-1])
    assert checks[0].find_harm() and not checks[1].find_harm()


def test_limit_class_loss_keeps_part_of_a_change_that_suppresses_a_class(method, source):
    initial, qpsk = method.classifier.get_weights(), source[source.labels == 1]
    accuracy, logits = measure_accuracy(method, qpsk), method.predictor.logits(qpsk.iq)
    median_margin = np.median(logits[:, 1] - np.delete(logits, 1, 1).max(1))
    method.classifier.get_layer("logits").bias.assign_sub(median_margin * np.eye(6)[1])
    assert 0 < limit_class_loss(method, initial, source) < 1
    assert measure_accuracy(method, qpsk) >= accuracy - 0.04


def test_benchmarks_use_the_published_method_by_default(source):
    assert not get_reset_method(TrainingConfig("adabn", "tiny"), source).rollback
