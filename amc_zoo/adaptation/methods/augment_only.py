"""Domain randomisation: training for unknown conditions, with no target frames."""

from typing import Any

import keras
import numpy as np
from keras import ops

from amc_zoo.adaptation.base import Method
from amc_zoo.adaptation.fitting.batching import Batches
from amc_zoo.adaptation.fitting.schedules import ADAMW_OPTIMIZER, select_learning_rate
from amc_zoo.adaptation.methods.open_set import OpenSet
from amc_zoo.adaptation.methods.randomised_batches import RandomisedBatches, create_random_batch_source
from amc_zoo.alignment.domain_shift import DomainMeasurements, DomainShift
from amc_zoo.alignment.samplers import AlignedSourceSampler
from amc_zoo.alignment.search import Alignment
from amc_zoo.alignment.transform import Randomisation
from amc_zoo.datasets import Frames
from amc_zoo.dsp.estimation.rate_ratio import RateRatio
from amc_zoo.dsp.estimation.receiver_impairments import ReceiverImpairments
from amc_zoo.layers.registration import register_serializable
from amc_zoo.models.classifier import Tensor
from amc_zoo.simulation.impairments.randomised import MULTIPATH_FADING

_RATIOS = (RateRatio(1.0, 0.2, True), *(RateRatio(2.0**octave, 0.16, False) for octave in (-1, -0.5, 0, 0.5, 1)))
_SHIFT = DomainShift(ReceiverImpairments(), _RATIOS, snr_range=(-7, 23), impairments=((MULTIPATH_FADING, 1),))
_BACKBONE_STEP_COUNT = 600
_RANDOMISATION = Randomisation(shift_probability=0.5, broad_probability=0.05)


@register_serializable
class AugmentOnly(Method):
    """Cross-entropy on source frames with random symbol rates, SNRs and impairments. It uses no target.

    AugmentOnly(classifier).fit(source)
    """

    uses_target = False
    trains_on_outliers = True
    trained_rate_ratios = (0.5, 1, 2)
    default_steps = 4500
    optimizer_config = ADAMW_OPTIMIZER

    def __init__(self, classifier: keras.Model, learning_rate: float | None = None, **kwargs: Any) -> None:
        super().__init__(classifier, learning_rate or select_learning_rate(classifier), **kwargs)
        self.open_set = OpenSet(self.classes)

    def batches(self, source: Frames, target: Frames | None, size: int, total_steps: int) -> Batches:
        alignment = Alignment(DomainMeasurements.measure(source), _SHIFT)

        def create_sampler(frames: Frames) -> AlignedSourceSampler:
            domains = [(np.arange(len(frames)), alignment)]
            return AlignedSourceSampler(frames, domains, [_RANDOMISATION], np.random.default_rng(self.seed))

        batches = RandomisedBatches(self, source, create_sampler, size, total_steps)
        return create_random_batch_source(batches.draw_batches)

    @classmethod
    def count_backbone_steps(cls, frame_count: int | None) -> int:
        return _BACKBONE_STEP_COUNT

    def objective(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        logits = self.inner(batch["iq"], training=True)[0]
        losses = self.open_set.compute_losses(self.open_set.read_labels(batch), logits, 0.0)
        return ops.mean(losses), logits[: ops.shape(batch["label"])[0]]
