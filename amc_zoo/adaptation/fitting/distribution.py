"""Synchronisation of the replicas of a `tf.distribute` strategy."""

import zlib
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from amc_zoo.datasets import Frames
from amc_zoo.errors import InputError


def average_weights(weights: Sequence[keras.Variable]) -> None:
    """Within a step, average over the replicas what no optimizer updates, such as batch statistics."""
    replica = tf.distribute.get_replica_context()
    if replica.num_replicas_in_sync > 1:
        means = replica.all_reduce("MEAN", tf.concat([tf.reshape(weight, [-1]) for weight in weights], 0))
        sizes = [int(np.prod(weight.shape)) for weight in weights]
        for weight, mean in zip(weights, tf.split(means, sizes), strict=True):
            weight.assign(tf.reshape(mean, weight.shape))


def all_gather_values(strategy: tf.distribute.Strategy, values: Sequence[int] | np.ndarray) -> np.ndarray:
    """Return the concatenation of every replica's int64 `values`."""
    local_values = strategy.experimental_distribute_values_from_function(lambda _: tf.constant(values, tf.int64))
    return strategy.gather(local_values, 0).numpy()


def validate_worker_inputs(strategy: tf.distribute.Strategy, batch_size: int, seed: int, *data: Frames | None) -> None:
    """Raise `InputError` unless all workers have the same inputs, since each generates the batches by itself."""
    if (replica_count := strategy.num_replicas_in_sync) == 1:
        return
    if batch_size % replica_count:
        raise InputError(f"batch_size must be a multiple of the {replica_count} replicas; got {batch_size}")
    checksum = zlib.crc32(repr([batch_size, seed, *(frames and frames.checksum for frames in data)]).encode())
    if (all_gather_values(strategy, [checksum]) != checksum).any():
        raise InputError("every worker needs the same seed, batch size and frames, unshuffled and unsharded")


def shape_logs(logs: dict[str, Any]) -> dict[str, Any]:
    """Give each log an axis under a multi-worker strategy, where Keras reduces logs over axis 0."""
    is_multi_worker = isinstance(tf.distribute.get_strategy(), tf.distribute.MultiWorkerMirroredStrategy)
    return {name: value[None] for name, value in logs.items()} if is_multi_worker else logs
