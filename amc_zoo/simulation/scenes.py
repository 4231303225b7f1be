"""Simulated recordings of one transmitter, on which the general preset learns what the detector outputs."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from amc_zoo.dsp.arrays import Array, compute_phasor, compute_power, draw_complex_normal, from_decibels, normalise_rms
from amc_zoo.dsp.modulations import get_family
from amc_zoo.simulation.distributions import draw_log_uniform
from amc_zoo.simulation.impairments.channel import add_echoes, draw_slow_gains
from amc_zoo.simulation.impairments.filters import compute_butterworth_gain, filter_frames
from amc_zoo.simulation.impairments.hardware import (
    add_carrier_drift_and_phase_noise,
    compress_amplitude,
)
from amc_zoo.simulation.impairments.receiver import apply_random_receiver
from amc_zoo.simulation.transmitters.devices import draw_transmission

_MAX_BANDWIDTH = 0.85  # cycles per sample


class Scene(NamedTuple):
    """Complex64 or float32 samples, and the signal's interval, band in cycles per sample, and SNR in that band."""

    samples: Array
    start: int
    stop: int
    centre: float
    bandwidth: float
    snr_db: float


def draw_scene(name: str, rng: np.random.Generator) -> Scene:
    """Draw a burst or a continuous signal of class `name`, with a random channel and receiver."""
    signal, bandwidth = _draw_signal(name, rng)
    signal, snr_db = normalise_rms(_apply_channel(signal, bandwidth, rng)), rng.uniform(2, rng.choice((12, 25, 45)))
    before, after = (int(len(signal) * value) for value in rng.uniform(0.15, 0.4, 2) * (rng.random() < 0.7))
    is_real = bandwidth < 0.3 and rng.random() < 0.08
    centre = (
        rng.uniform(0.7 * bandwidth, 0.5 - 0.7 * bandwidth)
        if is_real
        else rng.uniform(-1, 1) * max(0.48 - 0.6 * bandwidth, 0)
    )
    samples = draw_complex_normal((before + len(signal) + after,), rng) * np.float32(
        np.sqrt(1 / from_decibels(snr_db) / bandwidth)
    )
    samples[before : before + len(signal)] += signal * compute_phasor(centre * np.arange(len(signal)) % 1)
    samples = _apply_receiver(samples, centre, bandwidth, rng)
    return Scene(samples.real.copy() if is_real else samples, before, before + len(signal), centre, bandwidth, snr_db)


def _draw_signal(name: str, rng: np.random.Generator) -> tuple[Array, float]:
    """Return the signal, and the bandwidth that has 95 % of its power or, around a strong carrier, its sidebands."""
    while True:
        samples_per_symbol = draw_log_uniform(2, 12, rng) if rng.random() < 0.3 else rng.uniform(4, 7)
        min_symbol_count = 500 if name in ("MFSK", "chirp", "OFDM") or get_family(name) == "analog" else 110
        length = max(int(samples_per_symbol * draw_log_uniform(min_symbol_count, 2400, rng)), 1200)
        transmission = draw_transmission(name, 1, length, samples_per_symbol, rng)
        cumulative = fft.fftshift(compute_power(fft.fft(transmission.signal[0]))).cumsum()
        low, high = cumulative.searchsorted([0.025 * cumulative[-1], 0.975 * cumulative[-1]]) / length
        if transmission.bandwidth < 1.1 and high - low < _MAX_BANDWIDTH:
            return transmission.signal[0], max(high - low, 0.4 * transmission.bandwidth)


def _apply_channel(signal: Array, bandwidth: float, rng: np.random.Generator) -> Array:
    frame, length = normalise_rms(signal[None]), len(signal)
    if rng.random() < 0.2:
        gains = [draw_log_uniform(0.05, 0.6, rng) * compute_phasor(rng.random(1)) for _ in range(rng.integers(1, 3))]
        frame = add_echoes(frame, gains, [draw_log_uniform(0.1, 1.5, rng) / bandwidth for _ in gains])
    if rng.random() < 0.2:  # flat fading
        doppler = min(draw_log_uniform(0.5, 10, rng) / length, bandwidth / 100)
        frame = frame * (1 + np.float32(draw_log_uniform(0.08, 1, rng)) * draw_slow_gains(frame.shape, doppler, rng))
    if rng.random() < 0.1:
        frame = compress_amplitude(frame, 1 / rng.uniform(1, 3), 0)
    if rng.random() < 0.45:
        drift = draw_log_uniform(5e-4, 0.04, rng) * bandwidth * length
        phase_noise = draw_log_uniform(3e-4, 0.012, rng) * np.sqrt(bandwidth * length)
        frame = add_carrier_drift_and_phase_noise(frame, drift, phase_noise, rng)
    signal = frame[0]
    if rng.random() < 0.1:  # a weak signal of another station
        frequency = ndimage.uniform_filter1d(rng.standard_normal(len(signal)), 200).cumsum() / 200**0.5 % 2 - 1
        signal = signal + np.float32(draw_log_uniform(0.03, 0.3, rng) * signal.std()) * compute_phasor(
            (frequency * 0.6 * bandwidth).cumsum() % 1
        )
    return signal


def _apply_receiver(samples: Array, centre: float, bandwidth: float, rng: np.random.Generator) -> Array:
    frame = samples[None]
    if rng.random() < 0.25:  # a channel filter, which may be narrower than the signal
        centre, order = centre + rng.normal(0, 0.05 * bandwidth), rng.uniform(4, 15)
        cutoff = bandwidth * draw_log_uniform(0.45, 2, rng)

        def compute_response(frequency: Array) -> Array:
            return compute_butterworth_gain(((frequency - centre + 0.5) % 1 - 0.5) / cutoff, order) + 3e-3

        frame = filter_frames(frame, compute_response)
    return apply_random_receiver(frame, 0.15, rng)[0].astype(np.complex64, copy=False)
