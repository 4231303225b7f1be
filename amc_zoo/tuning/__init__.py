"""keras-tuner searches that need no target labels."""

from amc_zoo.tuning.hypermodel import AdaptationHyperModel

__all__ = ["AdaptationHyperModel"]
