"""Distributions of parameters that NumPy lacks."""

import numpy as np


def draw_log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    """Draw a value whose logarithm is uniform between those of `low` and `high`."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
