"""The default adaptation method: align the source with the target in the signal domain, then self-train."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from keras import ops

from amc_zoo.adaptation.base import DESCRIBED_FRAME_COUNT, Method
from amc_zoo.adaptation.fitting.backend import create_unsaved_variable
from amc_zoo.adaptation.fitting.batching import Batches, Chunk
from amc_zoo.adaptation.fitting.context import create_chunk
from amc_zoo.adaptation.fitting.schedules import ADAMW_OPTIMIZER, compute_two_cycles, select_learning_rate
from amc_zoo.adaptation.losses import compute_domain_losses
from amc_zoo.adaptation.methods.adversarial import compute_adversarial_weight, concatenate_features, create_domain_head
from amc_zoo.adaptation.methods.open_set import OpenSet
from amc_zoo.adaptation.methods.randomised_batches import (
    OUTLIER_FRACTION,
    RandomisedBatches,
    create_random_batch_source,
)
from amc_zoo.adaptation.methods.signal_match.anchor import Anchor
from amc_zoo.adaptation.methods.signal_match.batches import SignalMatchBatches
from amc_zoo.adaptation.methods.signal_match.config import STAGE_COUNT, SignalMatchConfig, get_slot_count
from amc_zoo.adaptation.methods.signal_match.equaliser import EqualiserTrainer
from amc_zoo.adaptation.methods.signal_match.findings import FitSummary, compute_findings
from amc_zoo.adaptation.methods.signal_match.run import Models, SignalMatchRun
from amc_zoo.adaptation.methods.signal_match.teacher import Teacher
from amc_zoo.alignment.samplers import AlignedSourceSampler, align_sources, select_randomisation
from amc_zoo.alignment.search import AlignmentConfig
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.backbone import is_backbone
from amc_zoo.models.classifier import Tensor, get_feature_sizes
from amc_zoo.models.prediction import is_xla_faster

if TYPE_CHECKING:
    import keras_tuner

_ALIGNED_SAMPLE_COUNT = 2**18  # kept after `fit`, for the report and for distillation
_BACKBONE_STEP_COUNT = 600
_SECOND_PEAK = 0.55  # self-training's peak learning rate, relative to that of source training


@register_serializable
class SignalMatch(Method):
    """Finds a transform of the source that a two-sample test cannot distinguish from the target, then self-trains.

    The loss is the cross-entropy of transformed source frames against their labels, of outliers against the unknown
    class, and of target frames against pseudo-labels.

        SignalMatch(classifier).fit(source, target=target)

    Args:
        self_training: the last fraction of the run, in which target frames are trained on.
        match_rate: consider resampling the source.
        match_noise: consider adding noise to the source, or keeping only its frames of the highest SNR.
        randomise: consider all other impairments, and train on random impairments and outliers too.
        class_shares: estimate the target's class priors, and rescale the pseudo-labels to them.
        adversarial_weight: of an additional DANN loss.
        by_signal: for a pretrained classifier, give target frames with the same `recording` one fixed pseudo-label.
        store_class_shares: store the priors in the classifier, which then suppresses classes that the target lacks.
    """

    uses_labelled_target = True
    default_steps = 4500
    refreshes = STAGE_COUNT
    optimizer_config = ADAMW_OPTIMIZER

    def __init__(
        self,
        classifier: keras.Model,
        self_training: float = 0.6,
        match_rate: bool = True,
        match_noise: bool = True,
        randomise: bool = True,
        class_shares: bool = True,
        adversarial_weight: float = 0.0,
        by_signal: bool = False,
        learning_rate: float | None = None,
        store_class_shares: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(classifier, learning_rate or select_learning_rate(classifier), **kwargs)
        if not 0 <= self_training < 1:
            raise InputError(f"self_training is a fraction of the run, at least 0 and below 1; got {self_training}")
        if store_class_shares and not class_shares:
            raise InputError("store_class_shares=true needs class_shares=true, which estimates the priors")
        self.store_class_shares = store_class_shares
        self.self_training, self.class_shares, self.adversarial_weight = self_training, class_shares, adversarial_weight
        self.alignment_config, self.by_signal = AlignmentConfig(match_rate, match_noise, randomise), by_signal
        self.trains_on_outliers = randomise
        self.first_stage = max(1, round((1 - self_training) * self.refreshes))
        feature_count = sum(get_feature_sizes(classifier))
        self.head = create_domain_head(feature_count, [128]) if adversarial_weight else None
        self.open_set = OpenSet(self.classes, randomise)
        self.teacher = Teacher(classifier, feature_count, self.open_set)
        self.anchor = Anchor(classifier) if is_backbone(classifier) else None
        shape = get_slot_count(self.predictor.frame_length), self.open_set.joint_count
        self.pseudo_labels = create_unsaved_variable(np.zeros(shape))  # each refresh recomputes them
        self.prior_weights = create_unsaved_variable(np.ones(len(self.classes)))
        self.run_state: SignalMatchRun | None = None
        self.fit_summary = FitSummary()
        self._aligned_source: Array | None = None

    def batches(self, source: Frames, target: Frames | None, size: int, total_steps: int) -> Batches:
        assert target is not None
        options = self.alignment_config, self.class_shares, self.store_class_shares, self.by_signal, self.first_stage
        config = SignalMatchConfig(*options, self.seed, source.length, size, total_steps)
        source = _drop_zero_weights(source)
        batches = self._create_batches(config, source, target)
        equaliser_trainer = EqualiserTrainer(self.inner, is_xla_faster(self.classifier))
        models = Models(self.classifier, self.predictor, self.teacher, self.anchor, equaliser_trainer)
        self.run_state = SignalMatchRun(
            config, models, batches, source, self._set_pseudo_labels, self.prior_weights.assign
        )
        if self.anchor is not None and not self.step.numpy():
            self.run_state.fit_anchor()
        self.fit_summary = self.run_state.summarise()
        return create_random_batch_source(batches.draw_batches)

    def objective(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        iq, labels, is_target = batch["iq"], self.open_set.read_labels(batch), batch["slot"] > 0
        row_count = ops.shape(iq)[0]
        labels = ops.where(is_target[:, None], ops.take(self.pseudo_labels, batch["slot"], 0), labels)
        # While self-training is off, copies of source rows replace the target's, which would alter batch statistics.
        is_replaced = ops.logical_and(is_target, ops.equal(self.teacher.is_active, 0))
        rows = ops.where(is_replaced, ops.arange(row_count) % ops.shape(batch["label"])[0], ops.arange(row_count))
        iq, labels, is_target = (ops.take(values, rows, 0) for values in (iq, labels, is_target))
        logits, *features = self.inner(iq, training=True)
        # The target's priors stay outside the network, so that it still recognises the classes that are rare now.
        log_weights = ops.cast(is_target, "float32")[:, None] * ops.log(self.prior_weights)
        loss = ops.mean(self.open_set.compute_losses(labels, logits, log_weights))
        if self.head is not None:
            weight = self.adversarial_weight * compute_adversarial_weight(self.progress)
            domain_losses = compute_domain_losses(self.head, concatenate_features(features), is_target, weight)
            loss += ops.mean(domain_losses) * ops.cast(ops.any(is_target), "float32")
        return loss, logits[: ops.shape(batch["label"])[0]]

    def refresh(self, progress: float) -> None:
        assert self.run_state
        self.run_state.refresh(round(progress * self.refreshes))

    def finalise(self) -> None:
        assert self.run_state
        self.run_state.finalise()
        self.fit_summary = self.run_state.summarise()
        self._aligned_source = self.run_state.draw_aligned_source(
            max(_ALIGNED_SAMPLE_COUNT // self.predictor.frame_length, 512)
        )

    def release_data(self) -> None:
        super().release_data()
        self.run_state = None

    def findings(self, target: Frames) -> dict[str, Any]:
        """As `Method.findings`, with `estimated_accuracy`, `unknown_fraction` and `samples_per_symbol`."""
        if not self.teacher.is_ready:
            return {**super().findings(target), "estimated_accuracy": None}
        frames = self.convert_frames(target, "the target", labelled=False)
        findings = compute_findings(
            self.predictor, self.teacher, self.anchor, self.fit_summary, frames, DESCRIBED_FRAME_COUNT
        )
        return {**findings, "summary": [*findings["summary"], *self.describe_rollback()]}

    def draw_aligned_source(self, count: int) -> Array | None:
        return None if self._aligned_source is None else self._aligned_source[:count]

    def create_single_batch(self, source: Frames, target: Frames | None) -> Chunk:
        if target is not None:
            raise InputError("SignalMatch aligns complete domains, so train_on_batch takes no target; use fit")
        return {**create_chunk(source, None, 1), "slot": np.zeros((1, len(source)), np.int32)}

    def compute_rate_factor(self, progress: Tensor) -> Tensor:
        """Anneal once before self-training, so that the teacher has converged, and once more after it starts."""
        if self.first_stage == self.refreshes:
            return super().compute_rate_factor(progress)
        return compute_two_cycles(progress, self.first_stage / self.refreshes, _SECOND_PEAK)

    def get_step_statistics(self) -> list[keras.Variable]:
        return [self.step, *self.classifier.non_trainable_weights]

    @classmethod
    def count_backbone_steps(cls, frame_count: int | None) -> int:
        return _BACKBONE_STEP_COUNT

    @classmethod
    def define_search_space(cls, hp: keras_tuner.HyperParameters) -> dict[str, Any]:
        return super().define_search_space(hp) | {
            "adversarial_weight": hp.Choice("adversarial_weight", [0.0, 0.1, 1.0], default=0.0),
            "self_training": hp.Choice("self_training", [0.0, 0.3, 0.6, 0.8], default=0.6),
            "randomise": hp.Boolean("randomise", default=True),
            "class_shares": hp.Boolean("class_shares", default=True),
        }

    @classmethod
    def get_preset_options(cls, target: Frames) -> dict[str, Any]:
        """A preset's simulator already covers rates, noise and channels, and both domains are resampled alike."""
        options = dict.fromkeys(("match_rate", "match_noise", "randomise"), False)
        return super().get_preset_options(target) | options | {"by_signal": target.recording is not None}

    def _create_batches(self, config: SignalMatchConfig, source: Frames, target: Frames) -> SignalMatchBatches:
        domains, is_randomised = align_sources(source, target, config.alignment, self.seed), config.alignment.randomise
        closest = domains[0][1]

        def create_sampler(frames: Frames) -> AlignedSourceSampler:
            frames = _drop_zero_weights(frames)
            # A later pass of a random pipeline may have other rows than those that were grouped.
            has_groups = len(domains) > 1 and len(frames) == len(source)
            groups = domains if has_groups else [(np.arange(len(frames)), closest)]
            distances = (0 if alignment.rejection else alignment.distance for _, alignment in groups)
            randomisations = [select_randomisation(distance, is_randomised) for distance in distances]
            return AlignedSourceSampler(frames, groups, randomisations, np.random.default_rng(self.seed))

        outlier_fraction, context = OUTLIER_FRACTION if is_randomised else 0, self.fit_context
        source_batches = RandomisedBatches(
            self, source, create_sampler, config.batch_size, config.total_steps, outlier_fraction
        )
        reader = context.target if context and context.target and not context.target.has_fixed_frames() else None
        labelled_target = context.labelled_target if context else None
        return SignalMatchBatches(config, source_batches, closest, target, reader, labelled_target)

    def _set_pseudo_labels(self, first_slot: int, labels: Array) -> None:
        table = np.zeros(self.pseudo_labels.shape, np.float32)
        table[first_slot : first_slot + len(labels)] = labels
        self.pseudo_labels.assign(table)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            **asdict(self.alignment_config),
            "self_training": self.self_training,
            "class_shares": self.class_shares,
            "adversarial_weight": self.adversarial_weight,
            "by_signal": self.by_signal,
            "store_class_shares": self.store_class_shares,
            "fit_summary": asdict(self.fit_summary),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> SignalMatch:
        method = super().from_config({key: value for key, value in config.items() if key != "fit_summary"})
        method.fit_summary = FitSummary(**config.get("fit_summary", {}))
        return method


def _drop_zero_weights(source: Frames) -> Frames:
    """Splicing and interference mix frames with each other, so a zero weight alone would not exclude one."""
    return source if source.weights is None or source.weights.all() else source[source.weights != 0]
