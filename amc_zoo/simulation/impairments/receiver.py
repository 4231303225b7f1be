"""A random direct-conversion receiver, for the presets' frames and scenes."""

import numpy as np

from amc_zoo.dsp.arrays import Array, compute_phasor, normalise_rms
from amc_zoo.dsp.mixer import add_iq_imbalance_and_dc
from amc_zoo.simulation.distributions import draw_log_uniform
from amc_zoo.simulation.impairments.hardware import quantise_samples

_MIXER_ERROR_PROBABILITY, _OVERDRIVE_PROBABILITY = 0.25, 0.6


def apply_random_receiver(signal: Array, clipped_probability: float, rng: np.random.Generator) -> Array:
    """At random add IQ imbalance and DC, and pass the frames through an overdriven or a barely driven 8-bit converter.

    The receiver's centre frequency is 0 Hz of `signal`, and all frames get the same receiver.
    """
    if rng.random() < _MIXER_ERROR_PROBABILITY:
        image, dc = compute_phasor(rng.random(2)) * [draw_log_uniform(0.005, limit, rng) for limit in (0.1, 0.2)]
        signal = add_iq_imbalance_and_dc(normalise_rms(signal), image, dc)
    if rng.random() < clipped_probability:
        low, high = (0.4, 1.8) if rng.random() < _OVERDRIVE_PROBABILITY else (3, 60)
        signal = quantise_samples(normalise_rms(signal), draw_log_uniform(low, high, rng), 8)
    return signal
