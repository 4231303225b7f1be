"""An endless, seeded stream of simulated training batches, generated on all cores."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count

import numpy as np
from preset_recipes import SHARD_SAMPLE_COUNT, Recipe

from amc_zoo.dsp.arrays import Array

_BUFFER_SHARD_COUNT = 48


def stream_batches(recipe: Recipe, first_step: int) -> Iterator[list[Array]]:
    """Yield [frames, labels, clocks], drawn from a buffer in which each new shard replaces the oldest."""
    shard_size = SHARD_SAMPLE_COUNT // recipe.mixtures[0].frame_length
    batches_per_shard = max(recipe.use_count * shard_size // recipe.batch_size, 1)
    indices, worker_count = count(first_step // batches_per_shard), max((os.cpu_count() or 1) - 1, 1)
    rng, buffers = np.random.default_rng(first_step), list[Array]()
    with ProcessPoolExecutor(worker_count) as pool:
        pending = deque(pool.submit(recipe.draw_shard, next(indices)) for _ in range(3 * worker_count))
        for shard_count in count():
            shard = pending.popleft().result()
            pending.append(pool.submit(recipe.draw_shard, next(indices)))
            buffers = buffers or [np.concatenate([column] * _BUFFER_SHARD_COUNT) for column in shard]
            start = shard_count % _BUFFER_SHARD_COUNT * shard_size
            for buffer, column in zip(buffers, shard, strict=True):
                buffer[start : start + shard_size] = column
            row_count = min(shard_count + 1, _BUFFER_SHARD_COUNT) * shard_size
            for rows in rng.integers(row_count, size=(batches_per_shard, recipe.batch_size)):
                yield [buffer.take(rows, 0) for buffer in buffers]
