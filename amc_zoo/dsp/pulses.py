"""Pulse shapes as functions of time in symbols, centred on zero."""

import numpy as np
from scipy.special import ndtr

from amc_zoo.dsp.arrays import Array


def compute_rrc_pulse(time: Array, rolloff: float) -> Array:
    """Compute the root-raised-cosine (RRC) pulse of unit energy. The sinc form has no removable singularity."""
    quarter = np.pi / 4
    return (1 - rolloff) * np.sinc((1 - rolloff) * time) + rolloff * (
        np.cos(np.pi * time + quarter) * np.sinc(rolloff * time + 0.25)
        + np.cos(np.pi * time - quarter) * np.sinc(rolloff * time - 0.25)
    )


def compute_raised_cosine_pulse(time: Array, rolloff: float) -> Array:
    """Compute the raised-cosine pulse, which is 1 at time 0 and 0 at the other symbol instants."""
    return np.sinc(time) * np.pi / 4 * (np.sinc(rolloff * time + 0.5) + np.sinc(rolloff * time - 0.5))


def compute_rrc_response(frequency: Array, rolloff: float) -> Array:
    """Compute the RRC pulse's amplitude spectrum at frequencies in cycles per symbol."""
    return np.cos(np.pi / 2 * np.clip((np.abs(frequency) - 0.5) / rolloff + 0.5, 0, 1))


def compute_gaussian_filtered_pulse(time: Array, bandwidth_time: float) -> Array:
    """Compute a one-symbol rectangle convolved with a Gaussian filter."""
    sigma = _compute_gaussian_sigma(bandwidth_time)
    return ndtr((time + 0.5) / sigma) - ndtr((time - 0.5) / sigma)


def _compute_gaussian_sigma(bandwidth_time: float) -> float:
    return np.sqrt(np.log(2)) / (2 * np.pi * bandwidth_time)


def compute_phase_pulse(time: Array, bandwidth_time: float | None) -> Array:
    """Compute the integral, from 0 to 1, of a one-symbol frequency pulse; Gaussian-filtered given `bandwidth_time`."""
    if bandwidth_time is None:
        return np.clip(time + 0.5, 0, 1)
    sigma = _compute_gaussian_sigma(bandwidth_time)

    def compute_smoothed_ramp(edge: Array) -> Array:
        z = edge / sigma
        return sigma * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))

    return compute_smoothed_ramp(time + 0.5) - compute_smoothed_ramp(time - 0.5)
