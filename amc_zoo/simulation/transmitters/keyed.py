"""Transmitters with imperfect keying, as in remote controls, sensors and land mobile radio.

Each generator's frames are complex64 (count, length).
"""

import numpy as np
from scipy import ndimage

from amc_zoo.dsp.arrays import Array, compute_phasor
from amc_zoo.dsp.modulations import create_linear_modulation
from amc_zoo.simulation.transmitters.symbol_patterns import Pattern
from amc_zoo.simulation.transmitters.waveforms import Waveform, modulate_symbols


def generate_pulse_train(count: int, length: int, pulse_length: float, rng: np.random.Generator) -> Array:
    """Generate on-off keying in a line code whose shortest pulse has `pulse_length` samples.

    The oscillator may start anew with each pulse, at a random phase and a frequency that settles.
    """
    shape, long = (int(count * length / pulse_length / 2) + 2, 2), rng.uniform(1.7, 3.5)
    bits, gap = rng.random(shape[0]) < rng.uniform(0.15, 0.85), np.exp(rng.uniform(0, 1.8))
    durations = (
        np.stack([np.where(bits, long, 1), np.where(bits, 1, long)], 1),  # pulse width, at a constant period
        np.stack([np.where(bits, long, 1), np.full(len(bits), rng.uniform(1, 2))], 1),
        np.stack([np.ones(len(bits)), gap * np.where(bits, 2, 1)], 1),  # pulse position
        1.0 + (rng.random(shape) < rng.uniform(0.1, 0.6)),  # Manchester
        rng.geometric(0.5, shape).astype(float),
    )[rng.choice(5, p=(0.25, 0.1, 0.25, 0.25, 0.15))]
    durations[:: rng.integers(20, 70), rng.choice(2, p=(0.2, 0.8))] *= rng.uniform(1, 6)  # between packets
    durations += rng.normal(0, 0.1) * np.array([1, -1]) + rng.normal(0, rng.uniform(0, 0.03), shape)
    lengths = np.diff(np.rint(np.maximum(durations.ravel(), 0.5).cumsum() * pulse_length).astype(int), prepend=0)
    index = np.resize(np.arange(len(lengths)).repeat(lengths), count * length)
    age = ((np.arange(len(index)) - (lengths.cumsum() - lengths)[index]) / pulse_length).astype(np.float32)
    envelope = np.where(index % 2, rng.uniform(0, 0.2) * (rng.random() < 0.2), 1).astype(np.float32)
    envelope *= 1 + np.float32(rng.normal(0.05, 0.2) * (rng.random() < 0.3)) * np.exp(-age / rng.uniform(0.1, 2))
    cycles = np.zeros(len(index), np.float32)
    if rng.random() < 0.65:
        cycles += rng.random(len(lengths), np.float32)[index] * np.float32(rng.choice((0.2, 1, 1)))
        for settling in np.exp(rng.uniform(-2.5, 1.5, rng.integers(3))):
            cycles += np.float32(np.exp(rng.uniform(-3, 0.7)) * rng.choice((-1, 1))) * np.exp(
                -age / np.float32(settling)
            )
    rise = max(pulse_length * np.exp(rng.uniform(-4, -1.6)), 0.4)
    return (ndimage.gaussian_filter1d(envelope, rise) * compute_phasor(cycles)).reshape(count, length)


def generate_shaped_fsk(
    count: int,
    length: int,
    samples_per_symbol: float,
    levels: int,
    index: float,
    pattern: Pattern,
    rng: np.random.Generator,
) -> Waveform:
    """Generate FSK whose frequency pulse is a root-raised cosine, as in DMR, P25 and NXDN."""
    points = np.arange(1 - levels, levels, 2)
    amplitude = create_linear_modulation("FSK", points)
    frequency, times = modulate_symbols(
        amplitude, count, length, samples_per_symbol, rng, rng.choice((0.2, 0.2, 0.35, 0.5)), 0, pattern, count > 1
    )
    cycles = np.cumsum(frequency.real * (points.std() * index / 2 / samples_per_symbol), 1, float)
    return Waveform(compute_phasor(cycles % 1), times)


def distort_fsk(signal: Array, samples_per_symbol: float, rng: np.random.Generator) -> Array:
    """Add a synthesiser's overshoot or lag, tones of unequal amplitude, and an unmodulated lead-in."""
    steps = np.angle(signal[:, 1:] * signal[:, :-1].conj())
    smoothed = ndimage.uniform_filter1d(steps, max(int(samples_per_symbol * rng.uniform(0.1, 0.6)), 1), 1)
    steps = steps + rng.uniform(-0.8, 1) * (np.roll(smoothed, int(0.2 * samples_per_symbol), 1) - steps)
    if rng.random() < 0.3:
        steps[:, : int(rng.uniform(0.03, 0.3) * steps.shape[1])] = rng.choice((-1, 0, 1)) * steps.std()
    amplitude = np.exp(rng.normal(0, 0.12) * steps / (steps.std() + 1e-9)).astype(np.float32)
    return np.pad(amplitude * compute_phasor(np.cumsum(steps, 1, float) / (2 * np.pi) % 1), ((0, 0), (1, 0)), "edge")
