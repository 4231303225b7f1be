"""Imperfect amplifiers, oscillators, modulators and converters."""

import numpy as np
from scipy import ndimage

from amc_zoo.dsp.arrays import Array, compute_phasor, compute_power, normalise_rms, to_column, to_complex, to_iq

_MAX_ENVELOPE_DEVIATION = 0.1  # relative; pulse-shaped PSK has at least 0.2


def compress_amplitude(signal: Array, drive: float | Array, max_phase_shift: float | Array) -> Array:
    """Model a saturating amplifier (Rapp, smoothness 2), and restore unit RMS.

    Args:
        drive: mean input power over saturation power.
        max_phase_shift: the AM-to-PM conversion at saturation, in cycles.
    """
    power = compute_power(signal) * to_column(drive)
    rotation = compute_phasor(to_column(max_phase_shift) * power / (1 + power))
    return normalise_rms(signal / np.sqrt(np.sqrt(1 + power * power)) * rotation)


def scale_modulation_index(signal: Array, factor: float | Array, smoothing_length: int) -> Array:
    """Multiply the modulation index of the frames with a constant envelope (FSK, FM). Other frames are unchanged.

    The added phase is that of a moving average of `smoothing_length` samples, so that noise is amplified less.
    """
    smoothed = ndimage.uniform_filter1d(signal, smoothing_length, mode="nearest")
    envelope = np.abs(smoothed)
    is_constant = envelope.std(1) < _MAX_ENVELOPE_DEVIATION * envelope.mean(1)
    increments = np.angle(smoothed[:, 1:] * smoothed[:, :-1].conj()) / np.float32(2 * np.pi)
    phase = np.pad(increments.cumsum(1), ((0, 0), (1, 0)))
    return signal * compute_phasor(to_column((factor - 1) * is_constant) * phase)


def add_carrier_drift_and_phase_noise(
    signal: Array, drift: float, phase_noise: float | Array, rng: np.random.Generator
) -> Array:
    """Add a quadratic phase and a phase random walk. Each is given as its standard deviation per frame, in cycles."""
    count, length = signal.shape
    drift_cycles = np.linspace(0, 1, length, dtype=np.float32) ** 2 * rng.normal(0, drift, (count, 1)).astype(
        np.float32
    )
    steps = (rng.random(signal.shape, np.float32) - 0.5) * to_column(phase_noise * np.sqrt(12 / length))
    return signal * compute_phasor(drift_cycles + steps.cumsum(1))


def quantise_samples(signal: Array, full_scale: float, bits: float) -> Array:
    """Model an analog-to-digital converter: clip I and Q at `full_scale` and round them to 2^bits levels."""
    step = np.float32(2 * full_scale / 2**bits)
    return to_complex(np.rint(np.clip(to_iq(signal), -full_scale, full_scale) / step) * step)
