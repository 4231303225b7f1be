"""The fastest network."""

from amc_zoo.models.classifier import Tensor
from amc_zoo.models.compact import compact


def tiny(iq: Tensor, width: float = 1.0) -> Tensor:
    """The compact model at half its width."""
    return compact(iq, width / 2)
