"""The default method for training with labels."""

from dataclasses import replace
from typing import Any

import keras
import numpy as np
from keras import ops

from amc_zoo.adaptation.fitting.batching import Batches, Chunk
from amc_zoo.adaptation.fitting.schedules import ADAMW_OPTIMIZER, select_learning_rate
from amc_zoo.adaptation.linear_probe import fit_output_layer, needs_output_fit
from amc_zoo.adaptation.losses import compute_label_losses
from amc_zoo.adaptation.methods.source_only import SourceOnly
from amc_zoo.alignment.augmentation import augment_frames
from amc_zoo.alignment.domain_statistics import DomainStatistics
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import to_complex, to_iq
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.backbone import is_backbone
from amc_zoo.models.classifier import Tensor

_PROBE_SAMPLE_COUNT = 2**18
_BACKBONE_STEP_RANGE, _FRAMES_PER_BACKBONE_STEP = (100, 1200), 12
_FULL_RATE_FRAME_COUNT = 8192
_MIN_STATISTICS_FRAME_COUNT = 4096  # fewer frames must not replace the batch statistics of pretraining


@register_serializable
class Supervised(SourceOnly):
    """Cross-entropy with AdamW and one cosine cycle, on frames that are randomly conjugated, reversed and rotated.

    From `base`, it first refits the output layer. The fewer frames it has, the less the other layers then change.

        Supervised(classifier).fit(labelled)
    """

    default_steps = 3000
    optimizer_config = ADAMW_OPTIMIZER

    def __init__(self, classifier: keras.Model, learning_rate: float | None = None, **kwargs: Any) -> None:
        super().__init__(classifier, learning_rate or select_learning_rate(classifier), **kwargs)
        self._has_default_rate = learning_rate is None
        self._rate_scale, self._updates_statistics = 1.0, True

    @classmethod
    def count_backbone_steps(cls, frame_count: int | None) -> int:
        min_count, max_count = _BACKBONE_STEP_RANGE
        return min(max(frame_count // _FRAMES_PER_BACKBONE_STEP, min_count), max_count) if frame_count else max_count

    def objective(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        logits = self.inner(batch["iq"], training=self._updates_statistics)[0]
        return ops.mean(compute_label_losses(batch, logits)), logits

    def compute_rate_factor(self, progress: Tensor) -> Tensor:
        return self._rate_scale * super().compute_rate_factor(progress)

    def batches(self, source: Frames, target: Frames | None, size: int, total_steps: int) -> Batches:
        if not self.step.numpy() and needs_output_fit(self.classifier):
            frames = source.sample(_PROBE_SAMPLE_COUNT // source.length, self.seed)
            fit_output_layer(self.classifier, self.predictor, frames.iq, frames.label_distributions)
        if is_backbone(self.classifier):
            self._limit_change(len(source))
        statistics = DomainStatistics.measure(source)
        receiver, draw_plain_batches = statistics.receiver, self.create_plain_batches(source, None, size)

        def draw_batches(rng: np.random.Generator, step: int, step_count: int) -> Chunk:
            chunk = draw_plain_batches(rng, step, step_count)
            signal = receiver.correct_impairments(to_complex(chunk["iq"]).reshape(-1, source.length))
            is_asymmetric = np.isin(chunk["label"].ravel(), statistics.asymmetric_class_indices)
            signal = receiver.apply(augment_frames(signal, rng, is_asymmetric, receiver.phase is None))
            return {**chunk, "iq": to_iq(signal).reshape(chunk["iq"].shape)}

        return replace(draw_plain_batches, draw=draw_batches)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | ({"learning_rate": None} if self._has_default_rate else {})

    def _limit_change(self, frame_count: int) -> None:
        rate_scale = min(frame_count / _FULL_RATE_FRAME_COUNT, 1.0) if self._has_default_rate else 1.0
        limits = rate_scale, frame_count >= _MIN_STATISTICS_FRAME_COUNT
        if limits != (self._rate_scale, self._updates_statistics):
            self._rate_scale, self._updates_statistics = limits
            self.make_train_function(force=True)  # the compiled step holds both as constants
