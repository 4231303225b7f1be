"""Scores of a classifier on unlabelled target frames. Higher should mean more accurate."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import entr, softmax

from amc_zoo.alignment.class_priors import estimate_class_priors
from amc_zoo.alignment.samplers import AlignedSourceSampler, AugmentedTargetSampler
from amc_zoo.alignment.search import Alignment, AlignmentConfig, align_source
from amc_zoo.alignment.transform import Randomisation
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, to_iq
from amc_zoo.errors import find_entry
from amc_zoo.models.prediction import Predictor

_SCORED_SAMPLE_COUNT = 2**20


class ScoringData:
    """The same frames for every classifier that is compared.

    Args:
        source: labelled frames that no classifier was trained on.
    """

    def __init__(self, source: Frames, target: Frames, seed: int = 0) -> None:
        self.count = _SCORED_SAMPLE_COUNT // source.length
        self.source, self.target, self.seed = source, target.unlabelled().sample(self.count, seed), seed

    @cached_property
    def _alignment(self) -> Alignment:
        return align_source(self.source, self.target, AlignmentConfig(), self.seed)

    @cached_property
    def aligned_source(self) -> tuple[Array, Array]:
        """Source frames under the selected shift, and their labels."""
        rng, domains = np.random.default_rng(self.seed), [(np.arange(len(self.source)), self._alignment)]
        signal, rows = AlignedSourceSampler(self.source, domains, [Randomisation()], rng).draw(self.count, rng)
        return to_iq(signal), self.source.known_labels[rows]

    @cached_property
    def augmented_target(self) -> Array:
        """The target's frames, each under one random symmetry transform."""
        sampler = AugmentedTargetSampler(self.target, self._alignment)
        return to_iq(sampler.draw(np.arange(len(self.target)), np.random.default_rng(self.seed)))


def compute_matched_accuracy(predictor: Predictor, data: ScoringData) -> float:
    """Compute the accuracy on held-out, aligned source frames, weighted by the target's estimated class priors."""
    iq, labels = data.aligned_source
    on_source, on_target = (softmax(predictor.logits(frames), 1) for frames in (iq, data.target.iq))
    weights = estimate_class_priors(on_target, on_source.mean(0)) / np.maximum(
        np.bincount(labels, minlength=on_source.shape[1]), 1
    )
    return float(np.average(predictor.probabilities(iq).argmax(1) == labels, weights=weights[labels] + 1e-12))


def compute_confidence(predictor: Predictor, data: ScoringData) -> float:
    """Compute the mean of each target frame's largest probability."""
    return float(predictor.probabilities(data.target.iq).max(1).mean())


def compute_consistency(predictor: Predictor, data: ScoringData) -> float:
    """Compute the fraction of target frames whose class is unchanged by rotation, conjugation or reversal."""
    first, second = (predictor.probabilities(iq).argmax(1) for iq in (data.target.iq, data.augmented_target))
    return float(np.mean(first == second))


def compute_information(predictor: Predictor, data: ScoringData) -> float:
    """Compute the mutual information of frame and prediction. It rewards using every class, even an absent one."""
    probabilities = predictor.probabilities(data.target.iq)
    return float(entr(probabilities.mean(0)).sum() - entr(probabilities).sum(1).mean())


def compute_source_accuracy(predictor: Predictor, data: ScoringData) -> float:
    """Compute the accuracy on held-out source frames: the usual criterion, which ignores the target."""
    source = data.source.sample(data.count, data.seed)
    return float(np.mean(predictor.logits(source.iq).argmax(1) == source.known_labels))


type Score = Callable[[Predictor, ScoringData], float]
SCORES: dict[str, Score] = {
    "matched_accuracy": compute_matched_accuracy,
    "confidence": compute_confidence,
    "consistency": compute_consistency,
    "information": compute_information,
    "source_accuracy": compute_source_accuracy,
}
DEFAULT_SCORE = "matched_accuracy"


def find_score(name: str) -> Score:
    """Look up a score by name."""
    return find_entry(SCORES, name, "score")
