"""The state and the stages of one signal-match run: alignment, the teacher, pseudo-labels and the final check."""

import threading
from typing import Any

import numpy as np

from amc_zoo.adaptation.fitting.batching import Chunk
from amc_zoo.adaptation.fitting.context import create_chunk
from amc_zoo.adaptation.methods.randomised_batches import OUTLIER_FRACTION, RandomisedBatches
from amc_zoo.adaptation.methods.signal_match.accuracy_estimate import MAX_EXPLAINED_DISTANCE
from amc_zoo.adaptation.methods.signal_match.equaliser import EqualiserTrainer, apply_equaliser, create_identity_taps
from amc_zoo.adaptation.methods.signal_match.findings import FitSummary, compute_target_key
from amc_zoo.adaptation.methods.signal_match.teacher import REFERENCE_FRAME_COUNT, Assessment, Teacher
from amc_zoo.alignment.class_priors import align_distribution, compute_class_weights
from amc_zoo.alignment.diagnosis import compute_samples_per_symbol
from amc_zoo.alignment.samplers import (
    AlignedSourceSampler,
    AugmentedTargetSampler,
    align_sources,
    select_randomisation,
)
from amc_zoo.datasets import Frames
from amc_zoo.datasets.frames import concatenate
from amc_zoo.dsp.arrays import Array, to_iq
from amc_zoo.errors import InputError
from amc_zoo.inference.pooling import pool_frame_probabilities
from amc_zoo.models.classifier import get_output_layer
from amc_zoo.models.prediction import is_xla_faster

_STAGE_SAMPLE_COUNT = 3 * 2**19  # of the target, pseudo-labelled at each refresh
_ASSESSED_SAMPLE_COUNT = 2**20
_TARGET_FRACTION, _AMPLE_TARGET_FRAME_COUNT = 0.45, 8192  # of a batch; a smaller target gets less, against overfitting
_LABELLED_TARGET_FRACTION, _AMPLE_LABELLED_FRAME_COUNT = 0.25, 1024
_SHARPENING_EXPONENT = 2
_MIN_EQUALISER_DISTANCE, _MAX_EQUALISER_STEP_COUNT = 3e-4, 200
_MAX_SOURCE_ACCURACY_LOSS = 0.05


def get_slot_count(frame_length: int) -> int:
    """Return the row count of the pseudo-label table: an empty row 0, then a block each for even and odd stages."""
    return 1 + 2 * (_STAGE_SAMPLE_COUNT // frame_length)


class SelfTraining:
    """One run of a `SignalMatch` method.

    A batch holds labelled target frames, aligned source frames and outliers; from the method's `first_stage` on,
    unlabelled target frames replace some of its rows. Its `slot` has each row's index in the pseudo-label table, or 0.
    """

    def __init__(self, method: Any, source: Frames, target: Frames, size: int, total_steps: int) -> None:
        self.method, self.target, self.size, self.total_steps = method, target, size, total_steps
        self.teacher: Teacher = method.teacher
        config, state = method.alignment_config, method.fit_context
        source = _drop_zero_weights(source)
        self.domains = align_sources(source, target, config, method.seed)
        self.alignment = self.domains[0][1]
        outlier_fraction = OUTLIER_FRACTION * config.randomise
        self.source_batches = RandomisedBatches(
            method, source, self._create_sampler, size, total_steps, outlier_fraction
        )
        class_priors = np.bincount(source.known_labels, source.weights, len(method.classes)) @ method.open_set.to_joint
        outlier_prior = max(self.source_batches.outlier_count / size, 1e-3)
        self.source_priors = class_priors / class_priors.sum() * (1 - outlier_prior)
        self.source_priors[-1] += outlier_prior

        self.labelled_target = state and state.labelled_target
        self.labelled_count = _scale_row_count(
            size * _LABELLED_TARGET_FRACTION, len(self.labelled_target or ()), _AMPLE_LABELLED_FRAME_COUNT
        )
        target_count = _scale_row_count(size * _TARGET_FRACTION, len(target), _AMPLE_TARGET_FRAME_COUNT)
        available_count = max(size - self.labelled_count - self.source_batches.outlier_count - 1, 0)
        self.target_count = self.source_batches.round_row_count(min(target_count, available_count))
        self.block_size = (method.pseudo_labels.shape[0] - 1) // 2
        # A short run labels no more frames than one stage draws.
        self._stage_frame_count = min(self.block_size, max(self.target_count * total_steps // method.refreshes, 256))
        self._target_reader = state.target if state and not state.target.has_fixed_frames() else None
        self._stage_samplers: dict[int, tuple[AugmentedTargetSampler, Array | None]] = {}
        self._lock = threading.Lock()
        self._signal_probabilities = self._pool_by_signal() if method.by_signal else None
        self._equaliser_trainer = EqualiserTrainer(method.inner, is_xla_faster(method.classifier))
        self._outcome = ""

    def draw_batches(self, rng: np.random.Generator, step: int, step_count: int) -> Chunk:
        """Draw a chunk of batches."""
        stages = self.source_batches.get_stages(step, step_count)
        chunks = [
            self._draw_stage(int(stage), int(count), rng)
            for stage, count in zip(*np.unique_counts(stages), strict=True)
        ]
        return {key: np.concatenate([chunk[key] for chunk in chunks]) for key in chunks[0]}

    def draw_aligned_source(self, count: int) -> Array:
        """Draw float32 (count, frame_length, 2) source frames under the selected shift."""
        rng = np.random.default_rng(self.method.seed)
        return to_iq(self.source_batches.first_sampler.draw(count, rng, broad_probability=0)[0])

    def refresh(self, stage: int) -> None:
        """Capture the teacher when self-training starts, and recompute the pseudo-labels at each stage from then on."""
        method = self.method
        if stage < method.first_stage:
            self.teacher.reset()
            return
        if not self.teacher.is_ready:
            self._capture_teacher()
        self._store_class_weights()  # a resumed run has the teacher, but not `prior_weights`
        if self.teacher.is_active.numpy():
            labels = self._compute_pseudo_labels(stage)
            table = np.zeros(method.pseudo_labels.shape, np.float32)
            table[self._get_first_slot(stage) :][: len(labels)] = labels
            method.pseudo_labels.assign(table)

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
        alignment, outcome = self.alignment, self._outcome
        description = list(alignment.description)
        if alignment.rejection:
            outcome = f"kept the unadapted model, because {alignment.rejection}"
        elif self.teacher.is_ready and not np.array_equal(self.teacher.taps.numpy(), create_identity_taps()):
            description.append("linear distortion that an equaliser removes")
        elif self.teacher.is_ready and alignment.is_identity and not self.teacher.is_active.numpy():
            outcome = outcome or "kept the unadapted model, because the target cannot be distinguished from the source"
        rates = compute_samples_per_symbol(alignment.shift, alignment.measurements)
        return FitSummary(compute_target_key(self.target), description, rates, outcome, bool(alignment.rejection))

    def _create_sampler(self, source: Frames) -> AlignedSourceSampler:
        source, domains = _drop_zero_weights(source), self.domains
        if sum(len(rows) for rows, _ in domains) != len(source) or len(domains) == 1:
            domains = [(np.arange(len(source)), self.alignment)]
        is_enabled = self.method.alignment_config.randomise
        randomisations = [
            select_randomisation(0 if item.rejection else item.distance, is_enabled) for _, item in domains
        ]
        return AlignedSourceSampler(source, domains, randomisations, np.random.default_rng(self.method.seed))

    def _draw_stage(self, stage: int, step_count: int, rng: np.random.Generator) -> Chunk:
        """The rows are, in order: labelled target, source, the rows that self-training takes over, outliers."""
        is_self_training = stage >= self.method.first_stage
        target_count = self.target_count * is_self_training
        source_count = self.size - self.labelled_count - target_count
        changes = {"broad_probability": 0.5} if is_self_training else {}
        signal, labels = self.source_batches.draw_frames(stage, step_count, source_count, rng, **changes)
        parts, slots = [signal], np.zeros((step_count, self.size), np.int32)
        label_indices = np.arange(len(labels)).reshape(step_count, -1)
        if self.labelled_target:
            rows = rng.integers(len(self.labelled_target), size=step_count * self.labelled_count)
            frames = self.labelled_target[rows]
            sampler = AugmentedTargetSampler(frames, self.alignment, self.method.alignment_config.randomise)
            parts.insert(0, sampler.draw(np.arange(len(rows)), rng).reshape(step_count, self.labelled_count, -1))
            label_indices = np.hstack([len(labels) + np.arange(len(rows)).reshape(step_count, -1), label_indices])
            labels = _concatenate_labels(labels, frames)
        signal = np.concatenate(parts, 1)
        if target_count:
            sampler, start = self._get_stage_sampler(stage)[0], label_indices.shape[1]
            rows = rng.integers(len(sampler.signal), size=(step_count, target_count))
            # Most frames get no extra noise; the noisier ones connect the target to a noisier source.
            target = sampler.draw(rows.ravel(), rng, rng.random(rows.size) ** 4).reshape(step_count, target_count, -1)
            signal = np.concatenate([signal[:, :start], target, signal[:, start:]], 1)
            slots[:, start : start + target_count] = self._get_first_slot(stage) + rows
            label_indices = np.pad(label_indices, ((0, 0), (0, target_count)), "edge")
        chunk = create_chunk(labels[label_indices.ravel()], None, step_count)
        # Accuracy is logged for the rows that are labelled at every stage.
        logged_labels = chunk["label"][:, : label_indices.shape[1] - self.target_count]
        return {**chunk, "iq": to_iq(signal), "row_label": chunk["label"], "label": logged_labels, "slot": slots}

    def _get_first_slot(self, stage: int) -> int:
        """Consecutive stages use different slots, so a batch before its refresh has no labels, not wrong ones."""
        return 1 + stage % 2 * self.block_size

    def _get_stage_sampler(self, stage: int) -> tuple[AugmentedTargetSampler, Array | None]:
        """Return a sampler of the target frames of one stage, and their rows in the target."""
        with self._lock:
            for index in range(self.method.first_stage, stage + 1):
                if index not in self._stage_samplers and (index == stage or self._target_reader):
                    reader, rng = self._target_reader, np.random.default_rng([self.method.seed, index, 1])
                    target = reader.read_pass(index - self.method.first_stage) if reader else self.target
                    rows = rng.permutation(len(target))[: self._stage_frame_count]
                    sampler = AugmentedTargetSampler(
                        target[rows], self.alignment, self.method.alignment_config.randomise
                    )
                    self._stage_samplers[index] = sampler, rows
            return self._stage_samplers[stage]

    def _capture_teacher(self, is_final: bool = False) -> None:
        method, teacher, rng = self.method, self.teacher, np.random.default_rng([self.method.seed, 2])
        degradation = self.alignment.measurements.create_degradation()
        teacher.capture(method.predictor, *self._draw_reference(rng), self.source_priors, degradation)
        signal = self.target.sample(_ASSESSED_SAMPLE_COUNT // self.target.length, method.seed).signal
        assessment, is_usable = teacher.assess(method.predictor, signal), not self.alignment.rejection
        if is_usable and not is_final and method.alignment_config.randomise:
            assessment = self._fit_equaliser(signal, assessment, rng)
        priors = assessment.estimate.priors if is_usable else self.source_priors
        if self._signal_probabilities is not None:
            priors = self._signal_probabilities.mean(0)
        if self.labelled_target:  # a class with a labelled target frame is present
            counts = np.bincount(self.labelled_target.known_labels, minlength=len(method.classes))
            priors = np.maximum(priors, 0.5 * counts / counts.sum() @ method.open_set.to_joint * (1 - priors[-1]))
            priors = priors / priors.sum()
        has_same_priors = np.allclose(priors[:-1] / priors[:-1].sum(), _normalise_known(self.source_priors), atol=1e-3)
        if not method.class_shares:
            priors = np.append(_normalise_known(self.source_priors) * (1 - priors[-1]), priors[-1])
        is_unshifted = self.alignment.is_identity and assessment.distance < MAX_EXPLAINED_DISTANCE
        is_unchanged = is_unshifted and has_same_priors and priors[-1] < self.source_priors[-1]
        teacher.target_priors.assign(priors)
        teacher.is_active.assign(float(is_usable and not is_final and not is_unchanged and self.target_count > 0))
        self._store_class_weights()

    def _draw_reference(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw source frames with and without the shift's impairments, since an equaliser may remove those."""
        sampler, open_set = self.source_batches.first_sampler, self.method.open_set
        count = min(REFERENCE_FRAME_COUNT, _ASSESSED_SAMPLE_COUNT // self.target.length) // 2
        signals, groups = [], []
        for index, factor in enumerate((2.0, 0.0)):
            is_outlier = np.arange(count) < count * self.source_batches.outlier_count // self.size
            signal, rows = sampler.draw(count, rng, is_outlier, shift_probability=factor, broad_probability=0)
            classes = open_set.to_joint.argmax(1)[sampler.source.known_labels[rows]]
            signals.append(signal)
            groups.append(np.where(is_outlier, open_set.joint_count - 1, classes) + index * open_set.joint_count)
        return np.concatenate(signals), np.concatenate(groups)

    def _fit_equaliser(self, signal: Array, assessment: Assessment, rng: np.random.Generator) -> Assessment:
        """Keep an equaliser only if it brings the target's features closer to the source's.

        Mutual information alone also rewards a filter that distorts frames until they resemble absent classes.
        """
        step_count = min(self.total_steps // 20, _MAX_EQUALISER_STEP_COUNT)
        if assessment.distance < _MIN_EQUALISER_DISTANCE or step_count < 10:
            return assessment
        sampler = self._get_stage_sampler(self.method.first_stage)[0]
        taps = self._equaliser_trainer.fit_taps(
            lambda: sampler.signal[rng.integers(len(sampler.signal), size=self.size)], step_count
        )
        equalised = self.teacher.assess(self.method.predictor, signal, taps)
        if equalised.distance > 0.8 * assessment.distance:
            return assessment
        self.teacher.taps.assign(taps)
        return equalised

    def _store_class_weights(self) -> None:
        open_set, priors = self.method.open_set, self.teacher.target_priors.numpy()
        known_weights = compute_class_weights(priors[:-1], self.source_priors[:-1])
        if self.method.class_shares:
            # The unknown class is never made less likely, since foreign signals may appear later.
            known_scale = (priors[:-1] / np.maximum(self.source_priors[:-1], 1e-9)).max()
            unknown_weight = np.clip(priors[-1] / self.source_priors[-1] / max(known_scale, 1e-9), 1, 20)
            weights = open_set.to_joint @ np.append(known_weights, unknown_weight)
            self.method.prior_weights.assign(weights.astype(np.float32))
            stored_weights = weights if self.method.store_class_shares else np.ones_like(weights)
            get_output_layer(self.method.classifier).class_weights.assign(stored_weights)

    def _compute_pseudo_labels(self, stage: int) -> Array:
        method, teacher, priors = self.method, self.teacher, self.teacher.target_priors.numpy()
        (sampler, target_rows), rng = self._get_stage_sampler(stage), np.random.default_rng([method.seed, stage, 3])
        if self._signal_probabilities is not None:
            return teacher.apply_priors(self._signal_probabilities[target_rows], priors)
        rows, taps = np.arange(len(sampler.signal)), teacher.taps.numpy()
        if np.array_equal(taps, create_identity_taps()):
            views = [sampler.draw(rows, rng) for _ in range(2)]
        else:  # the classifier needs two stages to learn the unequalised target
            views = [apply_equaliser(sampler.signal, taps), sampler.signal][: 1 + (stage >= method.first_stage + 2)]
        logits = np.mean([method.predictor.logits(to_iq(view)) for view in views], 0)
        probabilities = teacher.apply_priors(method.open_set.compute_probabilities(np.nan_to_num(logits)), priors)
        priors = teacher.apply_priors(self.source_priors[None], priors)[0] + 1e-9
        return align_distribution(probabilities**_SHARPENING_EXPONENT / priors ** (_SHARPENING_EXPONENT - 1), priors)

    def _pool_by_signal(self) -> Array:
        """Label each signal once, before any step: relabelled frame by frame, a borderline signal would drift."""
        method, recording = self.method, self.target.recording
        if recording is None:
            raise InputError("by_signal needs a target of recordings")
        probabilities = method.predictor.probabilities(self.target.iq)
        for rows in (recording == index for index in np.unique(recording)):
            probabilities[rows] = pool_frame_probabilities(probabilities[rows], method.classes)
        return probabilities @ method.open_set.to_joint

    def _measure_source_accuracy(self) -> float:
        """Measure the accuracy on aligned source frames, weighted by the target's priors."""
        sampler, open_set = self.source_batches.first_sampler, self.method.open_set
        count, rng = _ASSESSED_SAMPLE_COUNT // 4 // self.target.length, np.random.default_rng([self.method.seed, 4])
        signal, rows = sampler.draw(count, rng, broad_probability=0)
        priors = self.teacher.target_priors.numpy()
        classes = open_set.to_joint.argmax(1)[sampler.source.known_labels[rows]]
        probabilities = open_set.compute_probabilities(self.method.predictor.logits(to_iq(signal)))
        predictions = self.teacher.apply_priors(probabilities, priors)[:, :-1].argmax(1)
        weights = np.append(priors[:-1] / np.maximum(self.source_priors[:-1], 1e-9), 0)[classes] + 1e-9
        return float(np.average(predictions == classes, weights=weights))


def _scale_row_count(max_row_count: float, frame_count: int, ample_frame_count: int) -> int:
    return int(np.ceil(max_row_count * min(1, np.sqrt(frame_count / ample_frame_count))))


def _normalise_known(priors: Array) -> Array:
    return priors[:-1] / priors[:-1].sum()


def _drop_zero_weights(source: Frames) -> Frames:
    """Splicing and interference mix frames with each other, so a zero weight alone would not exclude one."""
    return source if source.weights is None or source.weights.all() else source[source.weights != 0]


def _concatenate_labels(source: Frames, labelled_target: Frames) -> Frames:
    """Concatenate label columns. The source's decide whether there are weights and soft labels."""
    one_hot = np.eye(len(source.classes), dtype=np.float32)[labelled_target.known_labels]
    soft_labels = one_hot if labelled_target.soft_labels is None else labelled_target.soft_labels
    columns = {"labels": labelled_target.labels, "weights": labelled_target.weights, "soft_labels": soft_labels}
    return concatenate(
        [source, Frames(np.empty((len(one_hot), 0)), classes=source.classes, name=source.name, **columns)]
    )
