"""Transforms that leave a frame's class unchanged."""

import numpy as np

from amc_zoo.dsp.arrays import Array, compute_phasor, to_column

type Generator = np.random.Generator


def augment_frames(
    signal: Array, rng: Generator, is_asymmetric: Array | bool = False, rotation_probability: float = 1.0
) -> Array:
    """Return copies of frames that are randomly conjugated, reversed in time and rotated in phase.

    Frames marked `is_asymmetric` are only rotated.
    """
    conjugate, reverse = (rng.random((2, len(signal))) < 0.5) & np.logical_not(is_asymmetric)
    augmented = signal.copy()
    augmented[reverse] = signal[reverse, ::-1]
    augmented.imag *= to_column(np.where(conjugate, -1, 1))
    augmented *= compute_phasor(rng.random(len(signal)) * (rng.random(len(signal)) < rotation_probability))[:, None]
    return augmented
