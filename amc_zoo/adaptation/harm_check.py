"""A check without target labels that adaptation has not made a trained classifier worse.

A transform that preserves the modulation should preserve the prediction. A method that forces balanced classes on an
imbalanced target splits one class arbitrarily, and such a split does not survive the transform. A method that merges
classes loses information instead. The check measures both, before and after adaptation.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import entropy

from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, compute_phasor, to_iq
from amc_zoo.dsp.estimation.receiver_impairments import ReceiverImpairments

_MAX_SAMPLE_COUNT = 2**18
_MAX_HARMLESS_FRACTION = 0.02  # of the predictions; changing no more cannot lower the accuracy by more
_INSTABILITY_WEIGHT = 1.5
_MIN_SCORE_GAIN = 1e-9  # above rounding errors, so that renamed classes fail
_MIN_INFORMATION_RATIO = 0.8
_MIN_LABELLED_GAIN = 0.1  # in accuracy


class Consistency(NamedTuple):
    """How a classifier's predictions on frames relate to those on transformed copies, in nats.

    Attributes:
        information: their mutual information, which grows with the number of classes that are separated reproducibly.
        instability: the conditional entropy of one given the other.
    """

    information: float
    instability: float

    @property
    def score(self) -> float:
        return self.information - _INSTABILITY_WEIGHT * self.instability


def measure_consistency(predictions: Array) -> Consistency:
    """Measure integer predictions of shape (1 + copy_count, frame_count), whose first row is for the originals."""
    counts = np.zeros((predictions.max() + 1,) * 2)
    np.add.at(counts, (predictions[0], predictions[1:]), 1)
    counts = counts + counts.T
    marginal_entropy = float(entropy(counts.sum(0)))
    instability = float(entropy(counts.ravel())) - marginal_entropy
    return Consistency(marginal_entropy - instability, instability)


def _create_copies(signal: Array) -> list[Array]:
    """Create two copies of complex frames that have the same modulations, and that the same receiver could output."""
    receiver = ReceiverImpairments.estimate(signal)
    ideal = receiver.correct_impairments(signal)
    reversed_signal = ideal[:, ::-1].conj()  # this preserves the spectrum, and so a single sideband
    if receiver.phase is None:
        phasors = compute_phasor(np.random.default_rng(0).random((2, len(signal), 1)))
        copies = [ideal * phasors[0], reversed_signal * phasors[1]]
    else:  # a classifier for a fixed carrier phase need not recognise a rotated frame
        copies = [np.roll(ideal, signal.shape[1] // 2 - 3, 1), reversed_signal]
    return [receiver.apply(copy) for copy in copies]


class HarmCheck:
    """Records a classifier's predictions when it is created, and compares the later ones with them in `find_harm`.

    Args:
        predict: maps float32 (frame_count, frame_length, 2) to class scores, with the classifier's current weights.
        target: its labels are not read.
        labelled: frames that adaptation trains on. A clear gain on them is accepted without the label-free test.
    """

    def __init__(self, predict: Callable[[Array], Array], target: Frames, labelled: Frames | None = None) -> None:
        self._predict = predict
        frame_count = _MAX_SAMPLE_COUNT // target.length
        self._labelled = labelled and labelled.sample(frame_count // 4)
        signal = target.sample(frame_count).signal
        self._copies = [signal, *_create_copies(signal)]
        self._initial_predictions = self._predict_copies()
        self._initial_accuracy = self._measure_labelled_accuracy()

    def find_harm(self) -> str | None:
        """Return why the current weights seem worse than the recorded ones, or None if they do not."""
        predictions = self._predict_copies()
        changed_fraction = np.mean(predictions[0] != self._initial_predictions[0])
        if changed_fraction <= _MAX_HARMLESS_FRACTION:
            return None
        if self._measure_labelled_accuracy() >= self._initial_accuracy + _MIN_LABELLED_GAIN:
            return None
        before, after = measure_consistency(self._initial_predictions), measure_consistency(predictions)
        change = f"adaptation changed the class of {changed_fraction:.0%} of the target's frames"
        if after.information < _MIN_INFORMATION_RATIO * before.information:
            return f"{change}, and merged signals that the starting model separates"
        if after.score <= before.score + _MIN_SCORE_GAIN:
            return f"{change}, and the new classes were no more reproducible"
        return None

    def _predict_copies(self) -> Array:
        return np.array([self._predict(to_iq(signal)).argmax(1) for signal in self._copies])

    def _measure_labelled_accuracy(self) -> float:
        if not self._labelled:
            return 0.0
        return float(np.mean(self._predict(self._labelled.iq).argmax(1) == self._labelled.labels))
