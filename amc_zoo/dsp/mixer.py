"""The quadrature mixer: frequency shifts, IQ imbalance and DC. Estimators invert what the simulator applies."""

import numpy as np

from amc_zoo.dsp.arrays import Array, compute_phasor, to_column


def shift_carrier(signal: Array, frequency: float | Array, phase: float | Array = 0.0) -> Array:
    """Shift frames by `frequency` (cycles per sample) and rotate them by `phase` (cycles), scalar or per frame."""
    time = np.arange(signal.shape[-1], dtype=np.float32)
    return signal * compute_phasor(to_column(frequency) * time + to_column(phase))


def add_iq_imbalance_and_dc(signal: Array, image: complex | Array, dc: complex | Array) -> Array:
    """Apply IQ imbalance as x + image·conj(x), then add the offset `dc`."""
    return signal + np.asarray(image, np.complex64) * signal.conj() + np.asarray(dc, np.complex64)


def compute_image_gain(gain_db: float, phase_degrees: float) -> complex:
    """Compute the `image` of `add_iq_imbalance_and_dc` from the gain and phase errors of the Q component."""
    q_gain = 10 ** (gain_db / 20) * np.exp(1j * np.radians(phase_degrees))
    return complex((1 - q_gain.conjugate()) / (1 + q_gain))
