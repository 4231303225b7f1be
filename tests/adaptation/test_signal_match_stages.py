"""Each stage of signal-match alone, with a classifier that is small enough to reason about."""

from types import SimpleNamespace

import keras
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from amc_zoo.adaptation import SignalMatch, linear_probe
from amc_zoo.adaptation.methods.signal_match.accuracy_estimate import estimate_accuracy
from amc_zoo.adaptation.methods.signal_match.anchor import Anchor
from amc_zoo.adaptation.methods.signal_match.equaliser import EqualiserTrainer, apply_equaliser
from amc_zoo.adaptation.methods.signal_match.pseudo_labels import compute_pseudo_labels
from amc_zoo.adaptation.methods.signal_match.run import SignalMatchRun
from amc_zoo.adaptation.methods.signal_match.teacher import Assessment
from amc_zoo.alignment.class_priors import PriorEstimate
from amc_zoo.dsp.arrays import to_complex, to_iq
from amc_zoo.models import Predictor, mark_features
from amc_zoo.models.classifier import assemble_classifier, create_feature_model

BALANCED = np.array([0.475, 0.475, 0.05])


def create_classifier(kernel, bias=(0, 0)):
    """Its features are the means of I and Q."""
    classifier = assemble_classifier(
        "means", lambda iq: mark_features(keras.layers.GlobalAveragePooling1D()(iq)), ("a", "b"), 64
    )
    classifier.get_layer("logits").set_weights([np.array(kernel, float), np.array(bias, float)])
    return classifier


def create_frames(rng, count=400):
    """Noisy carriers at the phases 0 and 180 degrees, and their labels."""
    labels = np.arange(count) % 2
    return to_iq((1 - 2 * labels)[:, None] + rng.normal(size=(count, 64)) + 1j * rng.normal(size=(count, 64))), labels


def test_fit_output_layer_equals_scikit_learns_logistic_regression(rng):
    classifier, (iq, labels) = create_classifier(np.zeros((2, 2))), create_frames(rng)
    labels[::7] = 1 - labels[::7]
    predictor = Predictor(classifier)
    linear_probe.fit_output_layer(classifier, predictor, iq, np.eye(2)[labels])
    features = predictor.features(iq)
    features = features / np.sqrt(features.var(0).mean())
    expected = LogisticRegression(alpha=(0.01 * 400 + 1) / 2).fit(features, labels).predict_proba(features)
    assert predictor.probabilities(iq) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(("anchor_scale", "expected_weight"), [(20, 0.5), (1, 0)])
def test_anchor_counts_only_if_it_is_about_as_confident_as_the_teacher(anchor_scale, expected_weight, rng):
    classifier, (iq, _) = create_classifier([[anchor_scale, -anchor_scale], [0, 0]]), create_frames(rng)
    anchor, predictor = Anchor(classifier), Predictor(classifier)
    anchor.take_snapshot()
    classifier.get_layer("logits").kernel.assign(np.array([[10.0, -10], [0, 0]]))
    anchor.select_weight(predictor, iq)
    logits = predictor.logits(iq)
    expected_scale = 10 + expected_weight * (anchor_scale - 10)
    assert anchor.mix_logits(predictor, iq, logits) == pytest.approx(logits * expected_scale / 10, abs=1e-3)


def test_pseudo_labels_correct_a_biased_classifier(rng):
    classifier, (iq, labels) = create_classifier([[2, -2], [0, 0]], (12, 9.5)), create_frames(rng)
    method = SignalMatch(classifier)
    for priors in (method.teacher.source_priors, method.teacher.target_priors):
        priors.assign(np.array([0.5, 0.5, 0]))
    pseudo_labels = compute_pseudo_labels([to_complex(iq)], method.predictor, method.teacher, None)
    assert np.mean(method.predictor.logits(iq).argmax(1) == labels) < 0.8
    assert np.mean(pseudo_labels.argmax(1) == labels) > 0.99


def test_equaliser_undoes_a_phase_rotation(rng):
    classifier, (iq, labels) = create_classifier([[4, -4], [0, 0]]), create_frames(rng)
    rotated = to_complex(iq) * np.complex64(np.exp(1.45j))
    taps = EqualiserTrainer(create_feature_model(classifier), False).fit_taps(lambda: rotated, 30)
    before, after = (
        Predictor(classifier).logits(to_iq(frames)) for frames in (rotated, apply_equaliser(rotated, taps))
    )
    assert softmax(before, 1)[np.arange(400), labels].mean() < 0.7
    assert softmax(after, 1)[np.arange(400), labels].mean() > 0.95


@pytest.mark.parametrize(("final_scale", "expected_scale"), [(3, 3), (-3, 2)])
def test_finalise_restores_the_teacher_only_if_the_source_is_contradicted(final_scale, expected_scale, rng):
    classifier, (iq, labels) = create_classifier([[2, -2], [0, 0]]), create_frames(rng)
    method, run = SignalMatch(classifier), SignalMatchRun.__new__(SignalMatchRun)
    method.teacher.take_snapshot()
    method.teacher.source_priors.assign(BALANCED)
    method.teacher.is_active.assign(1)
    run.teacher, run.config = method.teacher, SimpleNamespace(class_shares=False)
    run._measure_source_accuracy = lambda: np.mean(method.predictor.logits(iq).argmax(1) == labels)
    kernel = classifier.get_layer("logits").kernel
    kernel.assign(np.array([[final_scale, -final_scale], [0.0, 0]]))
    run.finalise()
    assert kernel.numpy()[0, 0] == expected_scale


@pytest.mark.parametrize(
    ("frame_count", "distance", "estimate", "has_anchor", "expected"),
    [
        (1000, 0, PriorEstimate(BALANCED, 0, True), False, 0.3 * 0.8 + 0.7 * 0.9),
        (63, 0, PriorEstimate(BALANCED, 0, True), False, None),
        (1000, 0.01, PriorEstimate(BALANCED, 0, True), False, None),
        (1000, 0.002, PriorEstimate(BALANCED, 0, False), False, None),
        (1000, 0.01, PriorEstimate(BALANCED, 0, False), True, 0.7 * 0.8 + 0.3 * 0.9),
        (1000, 0.002, PriorEstimate(np.array([1.0, 0, 0]), 0.1, True), True, None),
    ],
)
def test_estimate_accuracy_is_none_without_evidence(frame_count, distance, estimate, has_anchor, expected):
    assessment = Assessment(distance, estimate, np.tile([0.8, 0.2, 0], (frame_count, 1)), 0.8)
    predictions, confidences = np.zeros(frame_count, int), np.full(frame_count, 0.9)
    actual = estimate_accuracy(assessment, BALANCED, predictions, confidences, has_anchor)
    assert actual.accuracy == pytest.approx(expected) and bool(actual.reason) == (expected is None)
