"""The array type, and the conversions and primitives that all signal processing shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def to_complex(iq: Array) -> Array:
    """View real (..., 2) as complex64 (...), without a copy where the memory layout allows."""
    return np.ascontiguousarray(iq, np.float32).view(np.complex64)[..., 0]


def to_iq(signal: Array) -> Array:
    """View complex (...) as float32 (..., 2), without a copy where the memory layout allows."""
    return np.ascontiguousarray(signal, np.complex64)[..., None].view(np.float32)


def remove_unsigned_offset(values: Array) -> Array:
    """Convert samples to floating point. Unsigned integers are offset binary, as an RTL-SDR writes them."""
    dtype = np.result_type(values.dtype, np.float32)
    if values.dtype.kind == "u":
        return np.subtract(values, dtype.type(np.iinfo(values.dtype).max / 2), dtype=dtype)
    return values.astype(dtype, copy=False)


def to_column(values: float | Array) -> Array:
    """Convert a scalar, or one value per frame, to float32 that broadcasts against (frame_count, frame_length)."""
    return np.asarray(values, np.float32)[..., None]


def compute_power(signal: Array) -> Array:
    """Compute |x|² of each element."""
    return signal.real**2 + signal.imag**2


def compute_frame_power(signal: Array) -> Array:
    """Compute the mean of |x|² along the last axis."""
    return np.vecdot(signal, signal).real / signal.shape[-1]


def normalise_rms(signal: Array) -> Array:
    """Scale each frame (the last axis) to a mean power of one."""
    return signal * (1 / np.sqrt(np.maximum(compute_frame_power(signal), 1e-30)))[..., None]


def compute_phasor(cycles: Array) -> Array:
    """Compute exp(2πj·cycles) as complex64. In float32, cos and sin are much faster than a complex exp."""
    angle = np.multiply(cycles, 2 * np.pi, dtype=np.float32)
    result = np.empty(angle.shape, np.complex64)
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result


def draw_complex_normal(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draw circular Gaussian complex64 samples of unit power. Box-Muller vectorises; `standard_normal` does not."""
    uniform = rng.random((2, *shape), np.float32)
    return compute_phasor(uniform[0]) * np.sqrt(-np.log(1 - uniform[1]))


def to_decibels(power_ratio: Any) -> Any:
    """Convert a power ratio to dB."""
    return 10 * np.log10(power_ratio)


def from_decibels(value_db: Any) -> Any:
    """Convert dB to a power ratio."""
    return 10 ** (np.asarray(value_db) / 10)


def subsample_evenly(rows: Array, max_count: int) -> Array:
    """Return at most `max_count` evenly spaced rows."""
    count = max(min(max_count, len(rows)), 0)
    return rows[(np.arange(count) * ((len(rows) - 1) / max(count - 1, 1)) + 0.5).astype(int)]
