"""The workers that `TF_CONFIG` names. All train the same run, and only the chief's copy is kept."""

import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import tensorflow as tf

from amc_zoo.adaptation.fitting.distribution import all_gather_values
from amc_zoo.errors import InputError


@cache
def get_strategy() -> tf.distribute.Strategy:
    """Return the strategy. The first call must precede any other use of TensorFlow, and waits for all workers."""
    if not os.environ.get("TF_CONFIG"):
        return tf.distribute.get_strategy()
    try:
        return tf.distribute.MultiWorkerMirroredStrategy()
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"TF_CONFIG does not describe a cluster and this task: {error}") from error


def is_chief() -> bool:
    """Return whether this process writes the run."""
    return get_strategy().extended.should_checkpoint


def copy_from_chief(directory: Path) -> None:
    """Copy the chief's `directory` to every worker, so that they resume together without a shared disk."""
    if get_strategy().num_replicas_in_sync == 1:
        return
    with tempfile.TemporaryDirectory() as temporary_directory:
        archive = Path(shutil.make_archive(f"{temporary_directory}/run", "zip", directory))
        sent = archive.read_bytes() if is_chief() else b""
        received = all_gather_values(get_strategy(), np.frombuffer(sent + bytes(-len(sent) % 8), np.int64))
        if not is_chief():
            archive.write_bytes(received.tobytes())
            shutil.unpack_archive(archive, directory)
