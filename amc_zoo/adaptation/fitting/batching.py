"""Training batches as a `tf.data.Dataset`. A batch depends only on the seed and the step, so training can resume."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError

type Chunk = dict[str, Array]
# Maps (rng, first step, step count) to arrays whose first two axes are (step, frame).
type Batches = Callable[[np.random.Generator, int, int], Chunk]

_MAX_THREAD_COUNT = 4


@dataclass(frozen=True)
class BatchSource:
    """A `Batches` function with the properties that `fit` must know. The defaults are those of a plain function.

    Attributes:
        follows_source_passes: whether it reads the source's later passes, and honours or rejects `shuffle=False`.
        has_variable_size: whether batches can differ in their number of frames.
        is_thread_safe: whether several threads may call it at once.
    """

    draw: Batches
    follows_source_passes: bool = False
    has_variable_size: bool = False
    is_thread_safe: bool = False

    def __call__(self, rng: np.random.Generator, step: int, step_count: int) -> Chunk:
        return self.draw(rng, step, step_count)


def select_thread_count(batches: BatchSource, is_static: bool) -> int:
    """Select how many threads generate batches. Data that is not static is a stream, which is read in order."""
    if not is_static or not batches.is_thread_safe:
        return 1
    return int(np.clip((os.process_cpu_count() or 1) - 1, 1, _MAX_THREAD_COUNT))


class BatchDataset:
    """Generates chunks of batches in background threads, while the previous chunk trains.

    Args:
        chunk_step_count: steps per call of `draw_batches`.
        has_static_shape: whether all batches have the same number of frames.
        thread_count: how many chunks are generated at once. The batches do not depend on it.

    Attributes:
        epoch: the epoch that the next iterator yields. Keras's own iterators ignore `initial_epoch`.
        error: an exception of `draw_batches`, which TensorFlow would otherwise wrap.
    """

    def __init__(
        self,
        draw_batches: Batches,
        seed: int,
        steps_per_epoch: int,
        epochs: int,
        chunk_step_count: int,
        has_static_shape: bool = True,
        thread_count: int = 1,
    ) -> None:
        self._draw_batches, self._seed, self._chunk_step_count = draw_batches, seed, chunk_step_count
        self._steps_per_epoch, self._total_steps = steps_per_epoch, steps_per_epoch * epochs
        self._has_static_shape = has_static_shape
        self._executor, self._thread_count = ThreadPoolExecutor(thread_count), thread_count
        self._futures: dict[int, Future[Chunk]] = {}
        self.epoch = 0
        self.error: Exception | None = None

    def get_chunk(self, index: int) -> Chunk:
        """Return chunk `index`, and start generating the next ones."""
        upcoming = range(index, index + self._thread_count + 1)
        indices = [i for i in upcoming if i == index or i * self._chunk_step_count < self._total_steps]
        self._futures = {i: self._futures.get(i) or self._executor.submit(self._draw_chunk, i) for i in indices}
        return self._futures[index].result()

    def create_dataset(self, strategy: tf.distribute.Strategy) -> tf.data.Dataset | tf.distribute.DistributedDataset:
        """Create a dataset of one epoch. Each replica gets every nth frame, and so frames of both domains."""
        chunk = self.get_chunk(self.epoch * self._steps_per_epoch // self._chunk_step_count)
        replica_count = strategy.num_replicas_in_sync
        if replica_count == 1:
            return self._create_replica_dataset(chunk, [0], 1)

        def create_worker_dataset(context: tf.distribute.InputContext) -> tf.data.Dataset:
            local_count = replica_count // context.num_input_pipelines
            first = context.input_pipeline_id * local_count
            return self._create_replica_dataset(chunk, list(range(first, first + local_count)), replica_count)

        return strategy.distribute_datasets_from_function(create_worker_dataset)

    def close(self) -> None:
        """Stop the background threads."""
        self._executor.shutdown(cancel_futures=True)

    def _draw_chunk(self, index: int) -> Chunk:
        rng, first_step = np.random.default_rng([self._seed, index]), index * self._chunk_step_count
        return self._draw_batches(rng, first_step, self._chunk_step_count)

    def _create_replica_dataset(self, example: Chunk, replica_ids: list[int], replica_count: int) -> tf.data.Dataset:
        def select_rows(values: Array) -> Array:
            if replica_count == 1:
                return values
            if values.shape[1] % replica_count:
                raise InputError(
                    f"batch_size must be a multiple of the {replica_count} replicas; got {values.shape[1]}"
                )
            shards = np.stack([values[:, index::replica_count] for index in replica_ids], 1)
            return shards.reshape(-1, *shards.shape[2:])

        def generate_chunks() -> Iterator[Chunk]:
            step, end = self.epoch * self._steps_per_epoch, (self.epoch + 1) * self._steps_per_epoch
            try:
                while step < end:
                    index, start = divmod(step, self._chunk_step_count)
                    count = min(self._chunk_step_count - start, end - step)
                    chunk = self.get_chunk(index)
                    yield {key: select_rows(values[start : start + count]) for key, values in chunk.items()}
                    step += count
            except Exception as error:
                self.error = error
                raise

        signature = {}
        for key, values in example.items():
            _, row_count, *shape = select_rows(values).shape
            signature[key] = tf.TensorSpec((None, row_count if self._has_static_shape else None, *shape), values.dtype)
        dataset = tf.data.Dataset.from_generator(generate_chunks, output_signature=signature).unbatch()
        dataset = dataset.apply(tf.data.experimental.assert_cardinality(self._steps_per_epoch * len(replica_ids)))
        return disable_prefetching(dataset)


def disable_prefetching(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Keep a Python generator out of TensorFlow's background threads, where it can hang the interpreter at exit."""
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.inject_prefetch = False
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
    return dataset.with_options(options)
