"""The public path of the presets' simulator config."""

from amc_zoo.simulation.conditions import Mixture

__all__ = ["Mixture"]
