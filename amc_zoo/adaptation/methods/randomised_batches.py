"""Batches of transformed source frames and outliers, for the methods that randomise the source."""

from collections.abc import Callable

import numpy as np

from amc_zoo.adaptation.base import Method
from amc_zoo.adaptation.fitting.batching import Batches, BatchSource, Chunk
from amc_zoo.adaptation.fitting.context import create_chunk
from amc_zoo.alignment.samplers import AlignedSourceSampler
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, to_iq
from amc_zoo.errors import InputError

OUTLIER_FRACTION = 0.05


def create_random_batch_source(draw_batches: Batches) -> BatchSource:
    """Declare the properties of a function that draws its source frames from `RandomisedBatches`."""
    return BatchSource(draw_batches, follows_source_passes=True, is_thread_safe=True)


class RandomisedBatches:
    """Draws batches whose last rows are outliers. A batch's `label` covers only the rows before those.

    A source pipeline with random augmentation is read again at each of the method's refreshes.

    Args:
        create_sampler: creates the sampler of one pass over the source.
    """

    def __init__(
        self,
        method: Method,
        source: Frames,
        create_sampler: Callable[[Frames], AlignedSourceSampler],
        size: int,
        total_steps: int,
        outlier_fraction: float = OUTLIER_FRACTION,
    ) -> None:
        self.size, self._replica_count = size, method.distribute_strategy.num_replicas_in_sync
        self.outlier_count = self.round_row_count(int(outlier_fraction * size))
        self._create_sampler, self._total_steps, self._stage_count = create_sampler, total_steps, method.refreshes
        self._sampler, self._sampler_stage = create_sampler(source), 0
        self._reader = None
        self.first_sampler = self._sampler
        if context := method.fit_context:
            if not context.shuffle:
                raise InputError(f"{type(method).__name__} samples frames at random, so it cannot honour shuffle=False")
            self._reader = None if context.source.has_fixed_frames() else context.source

    def round_row_count(self, count: int) -> int:
        """Round down to a multiple of the number of replicas, so that all get batches of one shape."""
        return count // self._replica_count * self._replica_count

    def get_stages(self, step: int, step_count: int) -> Array:
        """Return the index of the refresh that each step follows."""
        return np.minimum(step + np.arange(step_count), self._total_steps - 1) * self._stage_count // self._total_steps

    def draw_frames(
        self, stage: int, step_count: int, row_count: int, rng: np.random.Generator, **changes: float
    ) -> tuple[Array, Frames]:
        """Draw complex (step_count, row_count, frame_length) frames, and the source's label columns for each."""
        sampler = self._get_sampler(stage)
        is_outlier = np.tile(np.arange(row_count) >= row_count - self.outlier_count, step_count)
        signal, rows = sampler.draw(step_count * row_count, rng, is_outlier, **changes)
        return signal.reshape(step_count, row_count, -1), sampler.label_columns[rows[~is_outlier]]

    def draw_batches(self, rng: np.random.Generator, step: int, step_count: int) -> Chunk:
        """Draw a chunk of source frames and outliers."""
        signal, labels = self.draw_frames(int(self.get_stages(step, 1)[0]), step_count, self.size, rng)
        return {**create_chunk(labels, None, step_count), "iq": to_iq(signal)}

    def _get_sampler(self, stage: int) -> AlignedSourceSampler:
        if self._reader and stage > self._sampler_stage:
            self._sampler, self._sampler_stage = self._create_sampler(self._reader.read_pass(stage)), stage
        return self._sampler
