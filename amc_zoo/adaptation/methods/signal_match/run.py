"""The stages of one signal-match run: alignment, the anchor, the teacher, pseudo-labels and the final check."""

from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np

from amc_zoo.adaptation.linear_probe import fit_output_layer
from amc_zoo.adaptation.methods.signal_match.accuracy_estimate import MAX_EXPLAINED_DISTANCE
from amc_zoo.adaptation.methods.signal_match.anchor import Anchor
from amc_zoo.adaptation.methods.signal_match.batches import SignalMatchBatches
from amc_zoo.adaptation.methods.signal_match.config import SignalMatchConfig
from amc_zoo.adaptation.methods.signal_match.equaliser import EqualiserTrainer, apply_equaliser
from amc_zoo.adaptation.methods.signal_match.findings import FitSummary, compute_target_key
from amc_zoo.adaptation.methods.signal_match.pseudo_labels import compute_pseudo_labels, pool_by_signal
from amc_zoo.adaptation.methods.signal_match.teacher import REFERENCE_FRAME_COUNT, Assessment, Teacher
from amc_zoo.alignment.class_priors import compute_class_weights, restore_source_priors
from amc_zoo.alignment.diagnosis import compute_samples_per_symbol
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, to_iq
from amc_zoo.models.classifier import get_output_layer
from amc_zoo.models.prediction import Predictor

_MIN_EQUALISER_DISTANCE, _MAX_EQUALISER_STEP_COUNT = 3e-4, 200
_MAX_SOURCE_ACCURACY_LOSS = 0.05
_MAX_CONFIDENCE_LOSS = 0.17  # from the aligned source to the target


@dataclass(frozen=True)
class Models:
    """The classifier, and the copies of it that a run compares. Only a run from `base` has an anchor."""

    classifier: keras.Model
    predictor: Predictor
    teacher: Teacher
    anchor: Anchor | None
    equaliser_trainer: EqualiserTrainer


class SignalMatchRun:
    """Does the work of one `fit` that lies outside the training step.

    Args:
        source: as it is trained on.
        set_pseudo_labels: takes the first slot of a stage, and its labels.
        set_prior_weights: takes the weight of each class in the loss of target frames.
    """

    def __init__(
        self,
        config: SignalMatchConfig,
        models: Models,
        batches: SignalMatchBatches,
        source: Frames,
        set_pseudo_labels: Callable[[int, Array], None],
        set_prior_weights: Callable[[Array], None],
    ) -> None:
        self.config, self.models, self.batches = config, models, batches
        self._set_pseudo_labels, self._set_prior_weights = set_pseudo_labels, set_prior_weights
        self.predictor, self.teacher, self.open_set = models.predictor, models.teacher, models.teacher.open_set
        self.alignment, self.sampler = batches.alignment, batches.source_batches.first_sampler
        self._outlier_fraction = batches.source_batches.outlier_count / config.batch_size
        counts = np.bincount(source.known_labels, source.weights, len(self.predictor.classes)) @ self.open_set.to_joint
        outlier_prior = max(self._outlier_fraction, 1e-3)
        self.source_priors = counts / counts.sum() * (1 - outlier_prior)
        self.source_priors[-1] += outlier_prior
        self._signal_probabilities = None
        if config.by_signal:
            self._signal_probabilities = pool_by_signal(self.predictor, batches.target) @ self.open_set.to_joint
        self._outcome = ""

    def fit_anchor(self) -> None:
        """Refit the classifier's output layer on the aligned source, and keep the result as the anchor."""
        assert self.models.anchor is not None
        count, to_joint = self.config.assessed_frame_count, self.open_set.to_joint
        is_outlier = np.arange(count) < count * self._outlier_fraction
        signal, rows = self.sampler.draw(count, self.config.create_rng(5), is_outlier)
        labels = self.sampler.label_columns[rows].label_distributions @ to_joint
        labels[is_outlier] = np.eye(self.open_set.joint_count)[-1]
        has_constant_logit = self.open_set.unknown_index is None and is_outlier.any()
        labels = labels if has_constant_logit else labels @ to_joint.T
        fit_output_layer(self.models.classifier, self.predictor, to_iq(signal), labels)
        self.models.anchor.take_snapshot()

    def draw_aligned_source(self, count: int) -> Array:
        """Draw float32 (count, frame_length, 2) source frames under the selected shift."""
        return to_iq(self.sampler.draw(count, self.config.create_rng(), broad_probability=0)[0])

    def refresh(self, stage: int) -> None:
        """Capture the teacher when self-training starts, and recompute the pseudo-labels at each stage from then on."""
        if stage < self.config.first_stage:
            self.teacher.reset()
            return
        if not self.teacher.is_ready:
            self._capture_teacher()
        self._store_class_weights()  # a resumed run has the teacher, but not the prior weights
        if self.teacher.is_active.numpy():
            self._set_pseudo_labels(self.batches.get_first_slot(stage), self._compute_pseudo_labels(stage))

    def finalise(self) -> None:
        """Restore the teacher if self-training has contradicted the source's labels."""
        if not self.teacher.is_ready or not self.teacher.is_active.numpy():
            # No pseudo-label was trained on, so the final weights are the better teacher.
            self._capture_teacher(is_final=True)
            return
        accuracy = self._measure_source_accuracy()
        with self.teacher.use_snapshot():
            teacher_accuracy = self._measure_source_accuracy()
        if not accuracy >= teacher_accuracy - _MAX_SOURCE_ACCURACY_LOSS:
            self.teacher.restore_snapshot()
            self.teacher.is_active.assign(0)
            self._store_class_weights()
            self._outcome = (
                f"kept the model from before self-training, which lowered the accuracy on the aligned source from "
                f"{teacher_accuracy:.0%} to {accuracy:.0%}"
            )

    def summarise(self) -> FitSummary:
        """Return what the method reports about this run's target."""
        alignment, teacher, outcome = self.alignment, self.teacher, self._outcome
        description = list(alignment.description)
        if alignment.rejection:
            outcome = f"kept the unadapted model, because {alignment.rejection}"
        elif teacher.is_ready and teacher.has_equaliser:
            description.append("linear distortion that an equaliser removes")
        elif teacher.is_ready and alignment.is_identity and not teacher.is_active.numpy():
            outcome = outcome or "kept the unadapted model, because the target cannot be distinguished from the source"
        rates = compute_samples_per_symbol(alignment.shift, alignment.measurements)
        target_key = compute_target_key(self.batches.target)
        return FitSummary(target_key, description, rates, outcome, bool(alignment.rejection))

    def _capture_teacher(self, is_final: bool = False) -> None:
        config, teacher, anchor, rng = self.config, self.teacher, self.models.anchor, self.config.create_rng(2)
        degradation = self.alignment.measurements.create_degradation()
        source_confidence = teacher.capture(self.predictor, *self._draw_reference(rng), self.source_priors, degradation)
        sample = self.batches.target.sample(config.assessed_frame_count, config.seed)
        if anchor is not None:
            anchor.select_weight(self.predictor, sample.sample(config.assessed_frame_count // 3).iq)
        assessment, is_usable = teacher.assess(self.predictor, sample.signal, anchor), not self.alignment.rejection
        # A pretrained classifier that is confident on the target needs no equaliser, which is slow to fit.
        min_confidence = source_confidence - _MAX_CONFIDENCE_LOSS
        is_familiar = anchor is not None and assessment.confidence >= min_confidence
        if is_usable and not is_final and not is_familiar and config.alignment.randomise:
            assessment = self._fit_equaliser(sample.signal, assessment, rng)
        # A classifier that is unsure of the target is no evidence that a class is absent.
        if anchor is not None and assessment.confidence < min_confidence:
            assessment = assessment._replace(estimate=restore_source_priors(assessment.estimate, self.source_priors))
        priors = self._select_priors(assessment) if is_usable else self.source_priors
        has_same_priors = np.allclose(_normalise_known(priors), _normalise_known(self.source_priors), atol=1e-3)
        if not config.class_shares:
            priors = np.append(_normalise_known(self.source_priors) * (1 - priors[-1]), priors[-1])
        is_unshifted = self.alignment.is_identity and assessment.distance < MAX_EXPLAINED_DISTANCE
        is_unchanged = is_unshifted and has_same_priors and priors[-1] < self.source_priors[-1]
        teacher.target_priors.assign(priors)
        teacher.is_active.assign(
            float(is_usable and not is_final and not is_unchanged and self.batches.target_count > 0)
        )
        self._store_class_weights()

    def _select_priors(self, assessment: Assessment) -> Array:
        priors = assessment.estimate.priors
        if self._signal_probabilities is not None:
            priors = self._signal_probabilities.mean(0)
        if labelled_target := self.batches.labelled_target:  # a class with a labelled target frame is present
            counts = np.bincount(labelled_target.known_labels, minlength=len(self.predictor.classes))
            priors = np.maximum(priors, 0.5 * counts / counts.sum() @ self.open_set.to_joint * (1 - priors[-1]))
        return priors / priors.sum()

    def _draw_reference(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw source frames with and without the shift's impairments, since an equaliser may remove those."""
        count, joint_count = (
            min(REFERENCE_FRAME_COUNT, self.config.assessed_frame_count) // 2,
            self.open_set.joint_count,
        )
        is_outlier = np.arange(count) < int(count * self._outlier_fraction)
        signals, groups = [], []
        for index, factor in enumerate((2.0, 0.0)):
            signal, rows = self.sampler.draw(count, rng, is_outlier, shift_probability=factor, broad_probability=0)
            signals.append(signal)
            groups.append(np.where(is_outlier, joint_count - 1, self._get_joint_classes(rows)) + index * joint_count)
        return np.concatenate(signals), np.concatenate(groups)

    def _get_joint_classes(self, source_rows: Array) -> Array:
        return self.open_set.to_joint.argmax(1)[self.sampler.source.known_labels[source_rows]]

    def _fit_equaliser(self, signal: Array, assessment: Assessment, rng: np.random.Generator) -> Assessment:
        """Keep an equaliser only if it brings the target's features closer to the source's.

        Mutual information alone also rewards a filter that distorts frames until they resemble absent classes.
        """
        budget_fraction = 0.05 if self.models.anchor is None else 0.2
        step_count = min(int(budget_fraction * self.config.total_steps), _MAX_EQUALISER_STEP_COUNT)
        if assessment.distance < _MIN_EQUALISER_DISTANCE or step_count < 10:
            return assessment
        frames = self.batches.get_stage_frames(self.config.first_stage).sampler.signal
        taps = self.models.equaliser_trainer.fit_taps(
            lambda: frames[rng.integers(len(frames), size=self.config.batch_size)], step_count
        )
        equalised = self.teacher.assess(self.predictor, signal, self.models.anchor, taps)
        if equalised.distance > 0.8 * assessment.distance:
            return assessment
        self.teacher.taps.assign(taps)
        return equalised

    def _store_class_weights(self) -> None:
        if not self.config.class_shares:
            return
        priors = self.teacher.target_priors.numpy()
        known_weights = compute_class_weights(priors[:-1], self.source_priors[:-1])
        # The unknown class is never made less likely, since foreign signals may appear later.
        known_scale = (priors[:-1] / np.maximum(self.source_priors[:-1], 1e-9)).max()
        unknown_weight = np.clip(priors[-1] / self.source_priors[-1] / max(known_scale, 1e-9), 1, 20)
        weights = self.open_set.to_joint @ np.append(known_weights, unknown_weight)
        self._set_prior_weights(weights.astype(np.float32))
        stored_weights = weights if self.config.store_class_shares else np.ones_like(weights)
        get_output_layer(self.models.classifier).class_weights.assign(stored_weights)

    def _compute_pseudo_labels(self, stage: int) -> Array:
        teacher, anchor, (sampler, rows) = self.teacher, self.models.anchor, self.batches.get_stage_frames(stage)
        if self._signal_probabilities is not None:
            return teacher.apply_priors(self._signal_probabilities[rows], teacher.target_priors.numpy())
        if teacher.has_equaliser:  # the classifier needs two stages to learn the unequalised target
            view_count = 1 if stage < self.config.first_stage + 2 else 2
            views = [apply_equaliser(sampler.signal, teacher.taps.numpy()), sampler.signal][:view_count]
        else:  # an anchor takes the place of the second view
            rng = self.config.create_rng(stage, 3)
            views = [sampler.draw(np.arange(len(rows)), rng) for _ in range(2 if anchor is None else 1)]
        return compute_pseudo_labels(views, self.predictor, teacher, anchor)

    def _measure_source_accuracy(self) -> float:
        """Measure the accuracy on aligned source frames, weighted by the target's priors."""
        count, priors = self.config.assessed_frame_count // 4, self.teacher.target_priors.numpy()
        signal, rows = self.sampler.draw(count, self.config.create_rng(4), broad_probability=0)
        classes = self._get_joint_classes(rows)
        probabilities = self.open_set.compute_probabilities(self.predictor.logits(to_iq(signal)))
        predictions = self.teacher.apply_priors(probabilities, priors)[:, :-1].argmax(1)
        weights = np.append(priors[:-1] / np.maximum(self.source_priors[:-1], 1e-9), 0)[classes] + 1e-9
        return float(np.average(predictions == classes, weights=weights))


def _normalise_known(priors: Array) -> Array:
    return priors[:-1] / priors[:-1].sum()
