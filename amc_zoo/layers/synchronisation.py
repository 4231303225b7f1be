"""Layers that find a block's carrier and symbol clock, whatever its symbol rate. A block has 128 samples."""

from typing import Any

import keras
import numpy as np
from keras import ops

from amc_zoo.layers.registration import register_serializable

BLOCK_LENGTH = 128
# In cycles per sample: 2 to 32 samples per symbol. The denominator puts most integers exactly on the grid.
SYMBOL_RATES = (np.arange(22, 361) / 720).astype(np.float32)
SAMPLE_TIMES = np.arange(BLOCK_LENGTH, dtype=np.float32) - (BLOCK_LENGTH - 1) / 2  # from the block's centre
CLOCK_LENGTH = 2 * BLOCK_LENGTH  # at 2 samples per symbol, a real clock needs more points than the block has


def rotate_phase(real: Any, imaginary: Any, cycles: Any) -> tuple[Any, Any]:
    """Multiply complex values by exp(2πj·cycles)."""
    cos, sin = ops.cos(2 * np.pi * cycles), ops.sin(2 * np.pi * cycles)
    return real * cos - imaginary * sin, real * sin + imaginary * cos


def measure_phase(real: Any, imaginary: Any) -> Any:
    """Return the phase of complex values in cycles. No gradient passes through it."""
    return ops.arctan2(ops.stop_gradient(imaginary), ops.stop_gradient(real) + 1e-12) / (2 * np.pi)


def mark_maxima(scores: Any) -> Any:
    """Return a one-hot row for the largest score of the last axis. Keras's argmax has no builtin TFLite form."""
    is_maximum = ops.cast(scores >= ops.max(scores, -1, keepdims=True), scores.dtype)
    return is_maximum / ops.maximum(ops.sum(is_maximum, -1, keepdims=True), 1)


@register_serializable
class CarrierCentring(keras.layers.Layer):
    """Shifts the centroid of each block's spectrum to 0 Hz, so that what follows is independent of the carrier.

    Shapes: (batch, 128, 2) to the same, and the centroid (batch, 1) in cycles per sample.
    """

    def call(self, iq: Any) -> tuple[Any, Any]:
        i, q = iq[..., 0], iq[..., 1]
        real = ops.sum(i[:, 1:] * i[:, :-1] + q[:, 1:] * q[:, :-1], 1, keepdims=True)
        imaginary = ops.sum(q[:, 1:] * i[:, :-1] - i[:, 1:] * q[:, :-1], 1, keepdims=True)
        centroid = measure_phase(real, imaginary)
        return ops.stack(rotate_phase(i, q, -centroid * SAMPLE_TIMES), -1), centroid


@register_serializable
class SymbolClock(keras.layers.Layer):
    """Scores each of `SYMBOL_RATES` by the spectral line of a learned clock signal, which peaks at symbol centres.

    Inputs: the clock signal (batch, 256), and a log prior (batch, rate_count).
    Outputs: the scores (batch, rate_count), which are log probabilities but for a constant, and the lines
    (batch, 2, rate_count), whose phase is the time of the block's centre in symbols.
    """

    def call(self, clock: Any, log_prior: Any) -> tuple[Any, Any]:
        times = (np.arange(CLOCK_LENGTH) - (CLOCK_LENGTH - 1) / 2) * BLOCK_LENGTH / CLOCK_LENGTH
        angles = 2 * np.pi * np.outer(times, SYMBOL_RATES)
        dft = np.hstack([np.cos(angles), -np.sin(angles)]) / 4
        lines = ops.reshape(ops.matmul(clock, dft.astype(np.float32)), (-1, 2, len(SYMBOL_RATES)))
        return log_prior + ops.sqrt(ops.sum(lines * lines, 1) + 1e-6), lines
