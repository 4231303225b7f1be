"""OFDM and chirps. Each generator maps (count, length, bandwidth, rng) to complex64 (count, length)."""

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, compute_phasor
from amc_zoo.dsp.modulations import find_modulation


def generate_ofdm(count: int, length: int, bandwidth: float, rng: np.random.Generator) -> Array:
    """Generate 12 to 1024 subcarriers with a cyclic prefix, and at random pilots, a null at DC and a preamble."""
    subcarrier_count = int(min(2 ** rng.uniform(3.6, rng.choice((7, 7, 10))), max(length * bandwidth / 4, 64)))
    size = fft.next_fast_len(int(subcarrier_count / bandwidth) + 1)
    points = find_modulation(rng.choice(("BPSK", "QPSK", "QPSK", "QAM16", "QAM64"))).points  # type: ignore[union-attr]
    symbols = rng.choice(points, (count, length // size + 2, subcarrier_count))
    if rng.random() < 0.4:
        symbols[:, :, rng.integers(4) :: rng.integers(6, 16)] = rng.uniform(1, 1.4)
    if rng.random() < 0.4:
        symbols[:, :: rng.integers(6, 20)] = np.sign(rng.standard_normal(subcarrier_count))
    if rng.random() < 0.3:
        symbols[:, :2] = 2 * symbols[:, :1] * (np.arange(subcarrier_count) % 4 == 0)
    symbols[..., subcarrier_count // 2] *= rng.integers(2)
    blocks = fft.ifft(symbols, size) * compute_phasor(-(subcarrier_count // 2) * np.arange(size) / size % 1)
    prefix = max(size // rng.choice((4, 4, 8, 14)), 1)
    signal = np.concatenate([blocks[..., -prefix:], blocks], 2).reshape(count, -1)[:, rng.integers(size) :][:, :length]
    if rng.random() < 0.3:  # a limiter reduces the peak power
        signal = signal / np.maximum(np.abs(signal) / (rng.uniform(1.1, 2) * signal.std()), 1)
    return signal


def generate_chirps(count: int, length: int, bandwidth: float, rng: np.random.Generator) -> Array:
    """Generate linear sweeps: sawtooth or triangular as in radar, or cyclically shifted by data as in LoRa."""
    period = min(2 ** rng.uniform(4.5, 12), max(length * bandwidth / 6, 128)) / bandwidth
    time, kind = np.arange(length) / period + rng.random((count, 1)), rng.choice(3, p=(0.65, 0.25, 0.1))
    shifts = rng.random((count, int(time.max()) + 1)) * (kind == 0)
    shifts[:, : int(rng.uniform(0, 0.4) * shifts.shape[1])] = 0  # the preamble
    position = (time + np.take_along_axis(shifts, time.astype(int), 1)) % 1
    position = np.abs(2 * position - 1) if kind == 2 else position
    return compute_phasor(np.cumsum((position - 0.5) * bandwidth * rng.choice((-1, 1)), 1) % 1)
