"""The baselines' losses against NumPy and SciPy, and the weights that each may change."""

import json
from pathlib import Path

import keras
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax
from scipy.stats import entropy

from amc_zoo import InputError, adaptation, load
from amc_zoo.adaptation import losses
from amc_zoo.adaptation.fitting.schedules import select_learning_rate
from amc_zoo.adaptation.methods.shot import find_centroids
from amc_zoo.models import build
from amc_zoo.models.classifier import assemble_classifier, mark_features

LABELS, SHORT = np.array([0, 1, 2, 1]), {"epochs": 1, "steps_per_epoch": 3, "batch_size": 16, "verbose": 0}


def build_plain(iq):
    return mark_features(keras.layers.Dense(5, "tanh")(keras.layers.Flatten()(iq)))


def build_normalised(iq):
    hidden = keras.layers.Dropout(0.5)(keras.layers.Dense(5)(keras.layers.Flatten()(iq)))
    return mark_features(keras.layers.BatchNormalization()(hidden))


def create_classifier(body=build_plain):
    return assemble_classifier("toy", body, ["BPSK", "QPSK", "2FSK"], 32)


@pytest.fixture(scope="module")
def frames(simulate_frames):
    return simulate_frames(20, frame_length=32)


def compute_mmd(kernel):
    source, target = kernel[:4, :4], kernel[4:, 4:]
    return (source.sum() - np.trace(source)) / 12 + (target.sum() - np.trace(target)) / 30 - 2 * kernel[:4, 4:].mean()


def compute_kernel(features):
    distances = cdist(features, features, "sqeuclidean")
    return sum(np.exp(-distances / (2 * factor * distances.mean())) for factor in 2.0 ** np.arange(-3, 2))


def compute_confusion(logits):
    q = softmax(logits[4:] / 2.5, 1)
    correlation = q.T @ np.diag(1 + np.exp(-entropy(q, axis=1))) @ q
    correlation /= correlation.sum(1, keepdims=True)
    return (correlation.sum() - np.trace(correlation)) / 3


def compute_head_losses(head, inputs):
    return -log_softmax(head(inputs, training=True).numpy(), 1)[np.arange(10), [0] * 4 + [1] * 6]


TERMS = {
    "coral": lambda f, z, _: np.sum((np.cov(f[:4].T) - np.cov(f[4:].T)) ** 2) / (4 * 25),
    "dan": lambda f, z, _: compute_mmd(compute_kernel(f)),
    "jan": lambda f, z, _: compute_mmd(
        compute_kernel(f) * np.exp(-cdist(softmax(z, 1), softmax(z, 1), "sqeuclidean") / (2 * 0.92**2))
    ),
    "mcc": lambda f, z, _: compute_confusion(z),
    "cdan": lambda f, z, method: compute_head_losses(
        method.head, np.einsum("nk,nd->nkd", softmax(z, 1), f).reshape(10, -1)
    ).mean(),
}


def run_objective(method, frames):
    logits, features = (output.numpy().astype(float) for output in method.inner(frames.iq[::6]))
    loss = float(method.objective({"iq": frames.iq[::6], "label": LABELS})[0])
    return loss, features, logits, -log_softmax(logits[:4], 1)[np.arange(4), LABELS]


@pytest.mark.parametrize("name", TERMS)
def test_objective_is_the_cross_entropy_plus_the_weighted_term(name, frames):
    method = adaptation.METHODS[name](create_classifier(), loss_weight=7)
    loss, features, logits, label_losses = run_objective(method, frames)
    assert loss - label_losses.mean() == pytest.approx(7 * TERMS[name](features, logits, method), rel=1e-3)


def test_pada_weights_the_source_by_the_mean_target_prediction(frames):
    method = adaptation.PADA(create_classifier())
    # `fit` releases the target when it returns, so the last refresh must come from within it.
    refresh = keras.callbacks.LambdaCallback(on_train_end=lambda _: method.refresh(0.95))
    method.fit(frames, target=frames[:30], callbacks=[refresh], **SHORT)
    weights = method.classifier(frames.iq[:30]).numpy().mean(0)[LABELS]
    loss, features, _, label_losses = run_objective(method, frames)
    domain_loss = np.mean(compute_head_losses(method.head, features) * np.append(weights / weights.max(), np.ones(6)))
    assert loss == pytest.approx(np.average(label_losses, weights=weights) + domain_loss, rel=1e-4)


def test_mcd_losses_and_phases(frames):
    method = adaptation.MCD(create_classifier())
    loss, features, logits, label_losses = run_objective(method, frames)
    second = method.head(features).numpy()
    p, q = softmax(logits[4:], 1), softmax(second[4:], 1)
    balance = -np.log(p.mean(0) + 1e-6).mean() - np.log(q.mean(0) + 1e-6).mean()
    expected = label_losses.mean() - log_softmax(second[:4], 1)[np.arange(4), LABELS].mean() + 0.01 * balance
    assert loss == pytest.approx(expected, rel=1e-4)
    batch = {"iq": keras.ops.array(frames.iq[::6]), "label": keras.ops.array(LABELS)}
    assert float(method.compute_losses(batch)[1]) == pytest.approx(np.abs(p - q).mean(), rel=1e-4)

    initial, discrepancies = method.get_weights(), []
    for method.backbone_steps in (0, 4):
        method.set_weights(initial)
        method.compile(keras.optimizers.SGD(0.1))
        method.train_step(batch)
        discrepancies.append(float(method.compute_losses(batch)[1]))
    assert discrepancies[1] < 0.9 * discrepancies[0]


def test_mutual_information_is_the_entropy_of_the_mean_less_the_mean_entropy(rng):
    logits = rng.normal(size=(9, 4)).astype(np.float32)
    expected = entropy(softmax(logits, 1).mean(0)) - entropy(softmax(logits, 1), axis=1).mean()
    assert float(losses.compute_mutual_information(logits)) == pytest.approx(expected, rel=1e-4)


def test_find_centroids_corrects_a_prediction_and_omits_rare_classes():
    features = np.repeat(np.eye(3)[:2], 12, 0)
    probabilities = np.repeat([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1]], 12, 0)
    probabilities[0] = 0.1, 0.1, 0.8
    assert find_centroids(features, probabilities, 10) == pytest.approx(np.diag([1, 1, 0]))


def test_shot_objective_uses_the_nearest_centroids(frames, rng):
    method = adaptation.SHOT(create_classifier())
    method.centroids.assign(centroids := rng.normal(size=(3, 6)))
    loss, features, logits, _ = run_objective(method, frames)
    labels, p = (np.column_stack([features, np.ones(10)]) @ centroids.T).argmax(1), softmax(logits, 1)
    expected = entropy(p, axis=1).mean() - entropy(p.mean(0)) - 0.3 * np.log(p[np.arange(10), labels]).mean()
    assert loss == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("adabn", [0, 0, 0, 0, 1, 1, 0, 0]), ("tent", [0, 0, 1, 1, 1, 1, 0, 0]), ("shot", [1, 1, 1, 1, 1, 1, 0, 0])],
)
def test_source_free_methods_change_only_their_weights(name, expected, frames):
    classifier = create_classifier(build_normalised)
    with pytest.raises(InputError, match="untrained"):
        adaptation.METHODS[name](classifier).fit(target=frames, **SHORT)
    classifier.get_layer("logits").bias.assign([0.1, 0, 0])
    before = classifier.get_weights()
    adaptation.METHODS[name](classifier, rollback=False).fit(target=frames.unlabelled(), **SHORT)
    kernel, bias, _, _, mean, variance, *_ = after = classifier.get_weights()
    assert [(old != new).any() for old, new in zip(before[:8], after, strict=False)] == expected
    if name != "shot":
        hidden = frames.iq.reshape(60, -1) @ kernel + bias
        assert np.array([mean, variance]) == pytest.approx(np.array([hidden.mean(0), hidden.var(0)]), abs=1e-3)


def test_tent_rejects_a_network_without_batch_normalisation():
    with pytest.raises(InputError, match="batch normalisation"):
        adaptation.TENT(create_classifier())


def test_adapt_starts_from_a_run_without_its_source(
    no_compilation, run_command, simulate_frames, save_frames, tmp_path
):
    run = Path(__file__).parents[1] / "runs" / "format_1"
    metadata = json.loads((run / "run.json").read_text())
    target = save_frames(
        tmp_path / "a.npz", simulate_frames(9, metadata["classes"], frame_length=metadata["frame_length"])
    )
    with pytest.raises(InputError, match="adabn, tent or shot"):
        run_command("adapt", run, target, "-o", tmp_path / "run")
    output = run_command(
        "adapt",
        run,
        target,
        "-o",
        tmp_path / "run",
        *["--method", "shot", "--steps-per-epoch", "1", "--set", "rollback=false"],
    )
    assert "accuracy on" in output
    before, after = (load(name).get_weights() for name in (run, tmp_path / "run"))
    assert (before[0] != after[0]).any() and (before[-3] == after[-3]).all()


def test_the_default_rate_depends_on_the_layers_not_on_the_name():
    rates = [select_learning_rate(build(name, classes=["a", "b"])) for name in ("ulcnn", "snr_cnn")]
    assert rates == [0.015, 0.002] and select_learning_rate(create_classifier(build_normalised)) == 0.015
