"""The teacher: the classifier before self-training, kept as an independent reference for judging a target."""

from typing import Any, NamedTuple

import keras
import numpy as np

from amc_zoo.adaptation.methods.open_set import OpenSet
from amc_zoo.adaptation.methods.signal_match.anchor import Anchor
from amc_zoo.adaptation.methods.signal_match.equaliser import apply_equaliser, create_identity_taps
from amc_zoo.adaptation.methods.signal_match.snapshot import SnapshotLayer
from amc_zoo.alignment.class_priors import PriorEstimate, select_class_priors
from amc_zoo.alignment.domain_shift import Degradation
from amc_zoo.alignment.two_sample import MixtureTest
from amc_zoo.dsp.arrays import Array, to_iq
from amc_zoo.models.prediction import Predictor

REFERENCE_FRAME_COUNT = 4096
_MAX_FEATURE_COUNT = 128
_FEATURE_QUANTILES = (0.3, 0.5, 0.7, 0.9)  # features after a ReLU are mostly zero below these


class Assessment(NamedTuple):
    """The teacher's view of some target frames.

    Attributes:
        distance: the `MixtureTest` statistic between their features and those of the aligned source.
        probabilities: of the joint classes, under the estimated priors.
        confidence: the mean of each frame's largest probability, under the source's priors.
    """

    distance: float
    estimate: PriorEstimate
    probabilities: Array
    confidence: float


class Teacher(SnapshotLayer):
    """Holds all that self-training must keep across a resume or a save, as non-trainable weights.

    Attributes:
        snapshot: the classifier's weights at the end of source training, flattened.
        taps: the equaliser through which the target is labelled; the identity if none was confirmed.
        reference_features, reference_groups: the snapshot's features of aligned source frames, and their classes.
        reference_probabilities: its mean prediction on those frames.
        source_priors, target_priors: of the joint classes.
        degradation: the fields of a `Degradation`, which is applied to a target before it is compared.
        is_active: 1 while target frames are trained on, and afterwards if that training was kept.
    """

    def __init__(self, classifier: keras.Model, feature_count: int, open_set: OpenSet) -> None:
        super().__init__(classifier)
        self.open_set = open_set
        self._feature_indices = np.linspace(0, feature_count - 1, min(feature_count, _MAX_FEATURE_COUNT)).astype(int)
        add_state = self.add_state
        self.taps = add_state(*create_identity_taps().shape)
        self.reference_features = add_state(REFERENCE_FRAME_COUNT, len(self._feature_indices))
        self.reference_groups = add_state(REFERENCE_FRAME_COUNT)
        self.reference_probabilities, self.source_priors, self.target_priors = (
            add_state(open_set.joint_count) for _ in range(3)
        )
        self.is_active = add_state()
        self.degradation = add_state(len(Degradation._fields))

    @property
    def is_ready(self) -> bool:
        """Whether `capture` has been called."""
        return bool(self.source_priors.numpy().any())

    @property
    def has_equaliser(self) -> bool:
        """Whether `taps` differ from the identity."""
        return not np.array_equal(self.taps.numpy(), create_identity_taps())

    def reset(self) -> None:
        """Discard the previous run's state."""
        for weight in self.weights:
            weight.assign(np.zeros(weight.shape))

    def capture(
        self, predictor: Predictor, signal: Array, groups: Array, source_priors: Array, degradation: Degradation
    ) -> float:
        """Make the classifier's current weights the teacher, and return its mean confidence on `signal`.

        Args:
            signal, groups: aligned source frames, and a group for each within which they are homogeneous.
        """
        logits, features = self._predict(predictor, signal)
        self.take_snapshot()
        self.taps.assign(create_identity_taps())
        self.reference_features.assign(np.resize(features, self.reference_features.shape))
        self.reference_groups.assign(np.resize(groups, REFERENCE_FRAME_COUNT))
        # Class-wise means, weighted by the priors, have less variance than the plain mean.
        classes = groups % self.open_set.joint_count
        weights = (source_priors[classes] + 1e-9) / np.bincount(classes)[classes]
        probabilities = self.open_set.compute_probabilities(logits)
        self.reference_probabilities.assign(np.average(probabilities, 0, weights))
        self.source_priors.assign(source_priors)
        self.degradation.assign(np.array(degradation))
        return float(probabilities.max(1).mean())

    def assess(
        self, predictor: Predictor, signal: Array, anchor: Anchor | None, taps: Array | None = None
    ) -> Assessment:
        """Assess target frames through `taps`, by default the stored ones. The classifier must be the snapshot."""
        signal = apply_equaliser(signal, self.taps.numpy() if taps is None else taps)
        degradation = Degradation(*self.degradation.numpy().tolist())
        degraded = signal if degradation.is_negligible else degradation.apply(signal, np.random.default_rng(0))

        def compute_probabilities(frames: Array, logits: Array) -> Array:
            mixed = logits if anchor is None else anchor.mix_logits(predictor, to_iq(frames), logits)
            return self.open_set.compute_probabilities(mixed)

        logits, features = self._predict(predictor, degraded)
        test = MixtureTest([features], _FEATURE_QUANTILES)
        cdfs = test.compute_cdfs([self.reference_features.numpy()], self.reference_groups.numpy())
        distance, source_priors = test.compute_distance(cdfs)[0], self.source_priors.numpy().astype(float)
        probabilities = compute_probabilities(degraded, logits)
        reference_probabilities = self.reference_probabilities.numpy().clip(1e-3)
        estimate = select_class_priors(probabilities, reference_probabilities, source_priors, distance)
        confidence = float(probabilities.max(1).mean())
        if degraded is not signal:
            probabilities = compute_probabilities(signal, self._predict(predictor, signal)[0])
        return Assessment(distance, estimate, self.apply_priors(probabilities, estimate.priors), confidence)

    def apply_priors(self, probabilities: Array, priors: Array) -> Array:
        """Convert probabilities under the source's priors to those under `priors`, which get a floor."""
        weighted = probabilities * (priors / np.maximum(self.source_priors.numpy(), 1e-3) + 3e-3)
        return weighted / weighted.sum(1, keepdims=True)

    def load_own_variables(self, store: Any) -> None:
        if len(store.keys()):  # a model of release 0.1.0 has no teacher
            super().load_own_variables(store)

    def _predict(self, predictor: Predictor, signal: Array) -> tuple[Array, Array]:
        logits, features = predictor.compute_logits_and_features(to_iq(signal), self._feature_indices)
        return np.nan_to_num(logits), np.nan_to_num(features)
