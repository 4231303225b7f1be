"""Each method's step against its equations, written out in NumPy and differentiated numerically."""

import keras
import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from amc_zoo.adaptation import DANN, MMDA, WMMDA, SourceOnly
from amc_zoo.models.classifier import assemble_classifier, mark_features

LABELS, CLASS_WEIGHTS = np.array([0, 1, 2, 1]), np.array([1, 0.5, 0.1])
LAMBDA = 2 / (1 + np.exp(-10 * 0.1)) - 1


def build_two_views(iq):
    flat = keras.layers.Flatten()(iq)
    return keras.layers.Concatenate()([mark_features(keras.layers.Dense(3, "tanh")(flat), view) for view in "ab"])


def apply_dense_layers(x, weights):
    for kernel, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        x = np.maximum(x @ kernel + bias, 0)
    return x @ weights[-2] + weights[-1]


def compute_cross_entropy(logits, labels):
    return -log_softmax(logits, 1)[np.arange(len(labels)), labels]


def compute_losses(method, weights, x, entropy_weights=None):
    """(label loss, domain loss, entropy weights) for 4 source and 6 target frames."""
    views = [np.tanh(x @ weights[n] + weights[n + 1]) for n in (0, 2)]
    logits, domains = np.hstack(views) @ weights[4] + weights[5], np.array([0] * 4 + [1] * 6)
    label = compute_cross_entropy(logits[:4], LABELS)
    if method is SourceOnly:
        return label.mean(), 0, None
    if method is DANN:
        domain = compute_cross_entropy(apply_dense_layers(np.hstack(views), weights[6:]), domains)
        return label.mean(), domain[:4].mean() + domain[4:].mean(), None
    domain = sum(
        compute_cross_entropy(apply_dense_layers(v, weights[n : n + 6]), domains)
        for v, n in zip(views, (6, 12), strict=True)
    )
    if method is MMDA:
        return label.mean(), domain.mean(), None
    p, eta = softmax(logits, 1), CLASS_WEIGHTS[LABELS] / CLASS_WEIGHTS.mean()
    w = 1 + np.exp((p * np.log(p)).sum(1)) if entropy_weights is None else entropy_weights
    return (eta * label).mean(), (w[:4] * eta * domain[:4]).mean() + (w[4:] * domain[4:]).mean(), w


@pytest.mark.parametrize("method", [SourceOnly, DANN, MMDA, WMMDA])
def test_loss_and_gradients(method, simulate_frames, rng):
    keras.utils.set_random_seed(0)
    options = {"head_dropout": 0, "adversarial_weight": 1} if issubclass(method, MMDA) else {}
    model = method(assemble_classifier("toy", build_two_views, list("xyz"), 32), **options)
    model.compile(keras.optimizers.SGD(1.0))
    model.step.assign(1), model.total_steps.assign(10)
    if method is WMMDA:
        model.mean_prediction.assign(CLASS_WEIGHTS / CLASS_WEIGHTS.sum())
    iq = simulate_frames(4, frame_length=32).iq[: 4 if method is SourceOnly else 10]
    x, before = iq.reshape(len(iq), -1).astype(float), [w.numpy().astype(float) for w in model.trainable_weights]

    logs = model.train_step({"iq": keras.ops.array(iq), "label": keras.ops.array(LABELS)})

    label, domain, entropy_weights = compute_losses(method, before, x)
    head_scale = 1 if method is DANN else LAMBDA
    assert float(logs["loss"]) == pytest.approx(label + head_scale * domain, rel=1e-5)
    for n, weight in enumerate(model.trainable_weights):
        direction = rng.normal(size=weight.shape)
        up, down = (
            np.array(
                compute_losses(method, [*before[:n], before[n] + h * direction, *before[n + 1 :]], x, entropy_weights)[
                    :2
                ]
            )
            for h in (1e-7, -1e-7)
        )
        slope = (up - down) / 2e-7 @ [1, -LAMBDA if n < 6 else head_scale]
        assert np.sum((before[n] - weight.numpy()) * direction) == pytest.approx(slope, abs=1e-4), weight.path


def test_the_rate_is_a_cosine_with_restarts():
    model = SourceOnly(assemble_classifier("toy", build_two_views, list("xyz"), 32))
    reference = keras.optimizers.schedules.CosineDecayRestarts(1.0, 100, t_mul=2)
    for step in (0, 50, 99, 101, 250, 301, 699):
        assert float(model.compute_rate_factor(np.float32(step / 700))) == pytest.approx(
            float(reference(step)), abs=1e-4
        )


def test_class_weights_are_the_targets_running_mean_prediction_over_its_mean(simulate_frames):
    model, target = (
        WMMDA(assemble_classifier("toy", build_two_views, list("xyz"), 32)),
        simulate_frames(20, frame_length=32),
    )
    model.total_steps.assign(40)
    for _ in range(2):
        model.objective({"iq": target.iq, "label": LABELS})
    mean = 0.75**2 / 3 + (1 - 0.75**2) * model.classifier(target.iq[4:]).numpy().mean(0)
    assert model.class_weights.numpy() == pytest.approx(mean / mean.mean(), abs=1e-5)
