"""The propagation channel: multipath fading, echoes and slowly varying gains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import convolution_matrix

from amc_zoo.dsp.arrays import Array, compute_phasor, draw_complex_normal, normalise_rms, to_column
from amc_zoo.errors import InputError
from amc_zoo.simulation.impairments.filters import filter_frames

_MIN_SINUSOID_COUNT = 8
_GAIN_SINUSOID_COUNT = 6


@dataclass(frozen=True)
class Fading:
    """Multipath fading, with a fresh state for each frame.

    Attributes:
        delays: of each path, in samples; fractions are allowed.
        gains: RMS amplitude of each path.
        k_factor: direct over scattered power on the first path; 0 is Rayleigh. Later paths are Rayleigh.
        doppler: the largest Doppler shift, in cycles per sample.
    """

    delays: tuple[float, ...] = (0.0, 0.9, 1.7)
    gains: tuple[float, ...] = (1.0, 0.8, 0.3)
    k_factor: float = 4.0
    doppler: float = 70 / 200e3

    def __post_init__(self) -> None:
        if len(self.delays) != len(self.gains) or min(self.delays, default=-1) < 0 or self.k_factor < 0:
            raise InputError(f"fading needs one gain for each delay, and no negative delay or K; got {self}")

    @property
    def responses(self) -> Array:
        """Each path's causal sinc interpolator: float32 (path_count, tap_count), with a total power gain near 1."""
        taps = max(8, int(max(self.delays)) + 6)
        gains = np.array(self.gains) / np.linalg.norm(self.gains)
        return (gains[:, None] * np.sinc(np.arange(taps) - np.array(self.delays)[:, None])).astype(np.float32)

    @property
    def memory(self) -> int:
        """The number of samples that `apply` removes from the start of a frame."""
        return self.responses.shape[1] - 1

    def draw_path_gains(self, count: int, length: int, rng: np.random.Generator) -> Array:
        """Draw complex64 (count, path_count, length) gains of unit power, with Jakes's Doppler spectrum."""
        time = np.arange(length)
        sinusoids = max(_MIN_SINUSOID_COUNT, int(8 * self.doppler * length))
        shifts = self.doppler * np.cos(np.pi * (np.arange(sinusoids) + 0.5) / sinusoids)
        weights = draw_complex_normal((count, len(self.delays), sinusoids), rng) * np.float32(sinusoids**-0.5)
        weights[:, 0] *= (self.k_factor + 1) ** -0.5
        gains = (weights.reshape(-1, sinusoids) @ compute_phasor(shifts[:, None] * time)).reshape(count, -1, length)
        arrival, phase = rng.random((2, count, 1), np.float32)
        direct = compute_phasor(phase + self.doppler * np.cos(2 * np.pi * arrival) * time.astype(np.float32))
        gains[:, 0] += direct * np.float32(np.sqrt(self.k_factor / (self.k_factor + 1)))
        return gains

    def apply(self, signal: Array, rng: np.random.Generator) -> Array:
        """Apply fading to complex64 (count, length) frames. The output omits the `memory` samples of the transient."""
        count, length = len(signal), signal.shape[1] - self.memory
        gains = self.draw_path_gains(count, length, rng)
        for path, delayed in enumerate(_apply_fir_filters(signal, self.responses)):
            gains[:, path] *= delayed
        return gains.sum(1)


def _apply_fir_filters(signal: Array, responses: Array) -> Iterator[Array]:
    """Yield the frames convolved with each real FIR response, in "valid" mode."""
    # A matrix product over overlapping blocks of the flattened frames is much faster than `convolve`.
    memory = responses.shape[1] - 1
    block = max(16, memory)
    flattened = np.zeros(signal.size + 2 * block + memory, np.complex64)
    flattened[: signal.size] = signal.ravel()
    blocks = np.lib.stride_tricks.sliding_window_view(flattened, block + memory)[::block].copy().view(np.float32)
    for taps in responses:
        matrix = np.kron(convolution_matrix(taps, block + memory, "valid").T, np.eye(2, dtype=np.float32))
        yield (blocks @ matrix).view(np.complex64).ravel()[: signal.size].reshape(signal.shape)[:, :-memory]


def add_echoes(signal: Array, gains: Sequence[complex | Array], delays: Sequence[float | Array]) -> Array:
    """Add delayed copies with constant complex gains, and restore unit RMS."""

    def compute_response(frequency: Array) -> Array:
        echoes = (
            np.asarray(gain, np.complex64)[..., None] * compute_phasor(-frequency * to_column(delay))
            for gain, delay in zip(gains, delays, strict=True)
        )
        return sum(echoes, np.ones(1, np.complex64))

    return normalise_rms(filter_frames(signal, compute_response))


def draw_slow_gains(shape: tuple[int, ...], doppler: float, rng: np.random.Generator) -> Array:
    """Draw complex Gaussian gains of unit power, whose spectrum spans ±`doppler`."""
    frequencies = np.linspace(-doppler, doppler, _GAIN_SINUSOID_COUNT)[:, None]
    weights = draw_complex_normal((shape[0], _GAIN_SINUSOID_COUNT), rng) * np.float32(_GAIN_SINUSOID_COUNT**-0.5)
    return weights @ compute_phasor(frequencies * np.arange(shape[1]))
