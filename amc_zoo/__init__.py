"""Automatic modulation classification that keeps working when the radio conditions change.

Importing the package registers its TFDS builders. TensorFlow loads only when a submodule needs it.
"""

import importlib
import os
import platform
from typing import TYPE_CHECKING, Any

from amc_zoo import datasets, dsp
from amc_zoo.errors import InputError

if TYPE_CHECKING:
    import keras

    from amc_zoo import adaptation, benchmarks, evaluation, export, inference, layers, models, recordings, tuning

# TensorFlow leaves oneDNN off on older x86 processors, where it makes large convolutions twice as fast.
if platform.machine() == "x86_64":
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "adaptation",
    "benchmarks",
    "datasets",
    "dsp",
    "evaluation",
    "export",
    "inference",
    "layers",
    "load",
    "models",
    "recordings",
    "tuning",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return importlib.import_module(f"amc_zoo.{name}")
    raise AttributeError(f"module 'amc_zoo' has no attribute {name!r}")


# Quoted, or `inspect.signature` would look for the keras that is not imported here.
def load(run: str | os.PathLike[str], class_shares: bool = True) -> "keras.Model":  # noqa: UP037
    """Load the classifier of a run directory or a preset. `class_shares=False` disables the target's class priors."""
    from amc_zoo.models.classifier import load_classifier

    return load_classifier(run, class_shares)
