"""A blind receiver for short frames, and statistics of the symbols that it recovers."""

from typing import Any

import keras
import numpy as np
from keras import ops

from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.pulses import compute_rrc_pulse
from amc_zoo.errors import InputError
from amc_zoo.layers.blocks import count_blocks, split_blocks
from amc_zoo.layers.registration import register_serializable

_BLOCK_SYMBOL_COUNT, _MARGIN_SYMBOL_COUNT, _TIMING_COUNT, _ANGLE_COUNT = 16, 4, 16, 48
_ROLLOFF, _REGULARISATION, _MAX_SAMPLES_PER_SYMBOL = 0.35, 0.01, 64
_WAVENUMBERS = 0.6 * np.arange(1, 21)  # radians per unit of amplitude; QAM16's grid is at π·√10


def _create_estimators(length: int, samples_per_symbol: float) -> tuple[Array, Array]:
    """Factor the regularised least-squares estimate of the symbols at each timing into two matrices.

    The first maps samples to whitened coordinates, whose energy is the part of the block that the timing explains.
    The second maps those to the symbols that are centred inside the block.
    """
    indices = np.arange(-_MARGIN_SYMBOL_COUNT, _BLOCK_SYMBOL_COUNT + _MARGIN_SYMBOL_COUNT)
    centres = indices + 0.5 + np.arange(_TIMING_COUNT)[:, None] / _TIMING_COUNT
    times = np.arange(length) / samples_per_symbol - centres[..., None]
    pulses = compute_rrc_pulse(times, _ROLLOFF) / np.sqrt(samples_per_symbol)
    whitening = np.linalg.inv(np.linalg.cholesky(pulses @ pulses.mT + _REGULARISATION * np.eye(len(indices))))
    is_inside = (indices >= 0) & (indices < _BLOCK_SYMBOL_COUNT - 1)
    return (whitening @ pulses).reshape(-1, length).T, whitening[..., is_inside].reshape(-1, is_inside.sum())


@register_serializable
class ConstellationViews(keras.layers.Layer):
    """Recovers the symbols of each block of 16, and gives statistics that do not depend on the carrier phase.

    Most are extrema of the symbols' characteristic function over the angle, at each of 20 wavenumbers. A square
    grid makes it −1 along both of its axes, so a dozen symbols can tell QAM16 from QAM64.

    Shapes: (batch, length, 2) to (batch, 88), the mean over the blocks. It passes no gradient.
    """

    def __init__(self, samples_per_symbol: float = 8, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        if not 2 <= samples_per_symbol <= _MAX_SAMPLES_PER_SYMBOL:
            raise InputError(f"samples_per_symbol must be 2 to {_MAX_SAMPLES_PER_SYMBOL}; got {samples_per_symbol}")
        self.samples_per_symbol = samples_per_symbol
        self.block_length = round(_BLOCK_SYMBOL_COUNT * samples_per_symbol)

    def call(self, iq: Any) -> Any:
        blocks = ops.transpose(split_blocks(ops.stop_gradient(iq), self.block_length), (0, 2, 1))
        symbols, fit_statistics = self._recover_symbols(blocks)
        features = ops.concatenate([*_measure_grids(symbols), *_measure_phases(symbols), *fit_statistics], 1)
        return ops.mean(ops.reshape(features, (-1, count_blocks(iq, self.block_length), features.shape[1])), 1)

    def _recover_symbols(self, blocks: Any) -> tuple[Any, list[Any]]:
        """Return (block_count, 2, 15) symbols at unit RMS, and how well the best and the worst timing fit."""
        analysis, synthesis = (
            matrix.astype(np.float32) for matrix in _create_estimators(self.block_length, self.samples_per_symbol)
        )
        coordinates = ops.matmul(ops.reshape(blocks, (-1, self.block_length)), analysis)
        coordinates = ops.reshape(coordinates, (-1, 2, _TIMING_COUNT, len(synthesis) // _TIMING_COUNT))
        energies = ops.sum(ops.sum(coordinates * coordinates, 3), 1) / (
            ops.sum(blocks * blocks, (1, 2))[:, None] + 1e-9
        )
        selection = ops.softmax(1e5 * energies)  # Keras's argmax has no form in TFLite's builtin operators
        symbols = ops.matmul(ops.reshape(coordinates * selection[:, None, :, None], (-1, len(synthesis))), synthesis)
        symbols = ops.reshape(symbols, (-1, 2, synthesis.shape[1]))
        residuals = [1 - select(energies, 1, keepdims=True) for select in (ops.max, ops.min)]
        scale = ops.rsqrt(2 * ops.mean(symbols * symbols, (1, 2), keepdims=True) + 1e-9)
        return symbols * scale, [ops.log(ops.maximum(residual, 1e-4)) for residual in residuals]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "samples_per_symbol": self.samples_per_symbol}


def _measure_grids(symbols: Any) -> list[Any]:
    angles = np.pi * np.arange(_ANGLE_COUNT) / _ANGLE_COUNT
    wave_vectors = (np.stack([np.cos(angles), np.sin(angles)])[:, None] * _WAVENUMBERS[:, None]).astype(np.float32)
    real, imaginary = wave_vectors.reshape(2, -1)
    phases = symbols[:, 0, :, None] * real + symbols[:, 1, :, None] * imaginary
    values = ops.reshape(ops.mean(ops.cos(phases), 1), (-1, len(_WAVENUMBERS), _ANGLE_COUNT))
    both_axes = sum(ops.split(values, 2, 2)) / 2
    return [ops.min(values, 2), ops.mean(values, 2), ops.min(both_axes, 2), ops.max(both_axes, 2)]


def _measure_phases(symbols: Any) -> list[Any]:
    """Measure the coherence of 2, 4 and 8 times the phase, with each symbol weighted by 1 and by its power."""
    real, imaginary = symbols[:, 0], symbols[:, 1]
    power = real * real + imaginary * imaginary
    real, imaginary, coherences = real * ops.rsqrt(power + 1e-9), imaginary * ops.rsqrt(power + 1e-9), []
    for _ in range(3):
        real, imaginary = real * real - imaginary * imaginary, 2 * real * imaginary
        for weight in (1, power):
            coherences.append(sum(ops.mean(part * weight, 1, keepdims=True) ** 2 for part in (real, imaginary)))
    return coherences
