"""The default method for training with labels."""

from dataclasses import replace
from typing import Any

import keras
import numpy as np

from amc_zoo.adaptation.fitting.batching import Batches, Chunk
from amc_zoo.adaptation.fitting.schedules import ADAMW_OPTIMIZER, select_learning_rate
from amc_zoo.adaptation.methods.source_only import SourceOnly
from amc_zoo.alignment.augmentation import augment_frames
from amc_zoo.alignment.domain_statistics import DomainStatistics
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import to_complex, to_iq
from amc_zoo.layers.registration import register_serializable


@register_serializable
class Supervised(SourceOnly):
    """Cross-entropy with AdamW and one cosine cycle, on frames that are randomly conjugated, reversed and rotated.

    Supervised(classifier).fit(labelled)
    """

    default_steps = 3000
    optimizer_config = ADAMW_OPTIMIZER

    def __init__(self, classifier: keras.Model, learning_rate: float | None = None, **kwargs: Any) -> None:
        super().__init__(classifier, learning_rate or select_learning_rate(classifier), **kwargs)

    def batches(self, source: Frames, target: Frames | None, size: int, total_steps: int) -> Batches:
        statistics = DomainStatistics.measure(source)
        receiver, draw_plain_batches = statistics.receiver, self.create_plain_batches(source, None, size)

        def draw_batches(rng: np.random.Generator, step: int, step_count: int) -> Chunk:
            chunk = draw_plain_batches(rng, step, step_count)
            signal = receiver.correct_impairments(to_complex(chunk["iq"]).reshape(-1, source.length))
            is_asymmetric = np.isin(chunk["label"].ravel(), statistics.asymmetric_class_indices)
            signal = receiver.apply(augment_frames(signal, rng, is_asymmetric, receiver.phase is None))
            return {**chunk, "iq": to_iq(signal).reshape(chunk["iq"].shape)}

        return replace(draw_plain_batches, draw=draw_batches)
