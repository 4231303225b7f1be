"""An endless, seeded stream of simulated training batches, generated on all cores."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count

import numpy as np
from threadpoolctl import threadpool_limits

from amc_zoo.dsp.arrays import Array, to_iq
from amc_zoo.simulation.broad_conditions import BroadMixture

SHARD_FRAME_COUNT = 2**14
_BUFFER_SHARD_COUNT = 48
_USE_COUNT = 2  # of each frame, on average; each use has its own phase and mirroring


def draw_shard(mixture: BroadMixture, index: int) -> list[Array]:
    """Draw float16 frames, labels and clocks."""
    with threadpool_limits(1):
        signal, labels, clocks = mixture.draw_with_clocks(SHARD_FRAME_COUNT, np.random.default_rng([1, index]))
    return [to_iq(signal).astype(np.float16), labels.astype(np.int32), clocks]


def stream_batches(mixture: BroadMixture, batch_size: int, first_step: int) -> Iterator[list[Array]]:
    """Yield [frames, labels, clocks], drawn from a buffer in which each new shard replaces the oldest."""
    batches_per_shard = max(_USE_COUNT * SHARD_FRAME_COUNT // batch_size, 1)
    indices, worker_count = count(first_step // batches_per_shard), max((os.cpu_count() or 1) - 2, 1)
    rng, buffers = np.random.default_rng(first_step), list[Array]()
    with ProcessPoolExecutor(worker_count) as pool:
        pending = deque(pool.submit(draw_shard, mixture, next(indices)) for _ in range(3 * worker_count))
        for shard_count in count():
            shard = pending.popleft().result()
            pending.append(pool.submit(draw_shard, mixture, next(indices)))
            buffers = buffers or [np.concatenate([column] * _BUFFER_SHARD_COUNT) for column in shard]
            start = shard_count % _BUFFER_SHARD_COUNT * SHARD_FRAME_COUNT
            for buffer, column in zip(buffers, shard, strict=True):
                buffer[start : start + SHARD_FRAME_COUNT] = column
            row_count = min(shard_count + 1, _BUFFER_SHARD_COUNT) * SHARD_FRAME_COUNT
            for rows in rng.integers(row_count, size=(batches_per_shard, batch_size)):
                yield [buffer.take(rows, 0) for buffer in buffers]
