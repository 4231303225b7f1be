"""Prior estimation on Gaussian classes, whose posteriors are known exactly."""

import numpy as np
import pytest
from scipy.special import softmax

from amc_zoo.alignment.class_priors import (
    WEIGHT_FLOOR,
    align_distribution,
    compute_class_weights,
    estimate_class_priors,
    select_class_priors,
)

MEANS = np.array([-4, -2, 0, 5, 10, 30])  # the last class is the unknown one
SOURCE_PRIORS = np.array([0.19] * 5 + [0.05])


def draw_posteriors(priors, rng, offset=0):
    values = rng.normal(rng.choice(MEANS, 20000, p=priors)) + offset
    return softmax(np.log(SOURCE_PRIORS) - (values[:, None] - MEANS) ** 2 / 2, 1)


def test_estimate_class_priors_recovers_the_true_priors(rng):
    priors = [0.6, 0.1, 0.3, 0, 0, 0]
    assert estimate_class_priors(draw_posteriors(priors, rng), SOURCE_PRIORS) == pytest.approx(priors, abs=0.015)


@pytest.mark.parametrize("priors", [[0.5, 0, 0, 0.5, 0, 0], [0.65, 0.05, 0.2, 0, 0.1, 0], [0.14] * 5 + [0.3]])
def test_select_class_priors_finds_subsets_skew_and_unknown_frames(priors, rng):
    estimate = select_class_priors(draw_posteriors(priors, rng), SOURCE_PRIORS, SOURCE_PRIORS, 0)
    assert estimate.priors == pytest.approx(priors, abs=0.02)


def test_select_class_priors_keeps_all_classes_under_a_residual_shift(rng):
    posteriors = draw_posteriors([0.2] * 5 + [0], rng, offset=0.8)
    assert estimate_class_priors(posteriors, SOURCE_PRIORS)[0] < 0.13
    assert select_class_priors(posteriors, SOURCE_PRIORS, SOURCE_PRIORS, 2e-3).priors[:5] == pytest.approx(
        [0.2] * 5, abs=0.01
    )


def test_align_distribution_approaches_the_priors_without_relabelling_confident_frames(rng):
    priors = np.array([0.4, 0.3, 0.3, 0, 0, 0])
    assert align_distribution(draw_posteriors([0.5, 0.3, 0.2, 0, 0, 0], rng), priors).mean(0) == pytest.approx(
        priors, abs=0.04
    )
    confident = np.eye(2)[[0, 0, 0, 1]] + 1e-6
    assert align_distribution(confident, np.array([0.5, 0.5]))[:3, 0].min() > 0.9


def test_compute_class_weights_has_a_floor():
    assert compute_class_weights(np.array([0.75, 0.25, 0]), np.full(3, 1 / 3)) == pytest.approx(
        [1, 1 / 3, WEIGHT_FLOOR]
    )
