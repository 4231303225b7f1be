"""Layers that recover a block's symbols at its most likely clock, and describe their constellation."""

from typing import Any

import keras
import numpy as np
from keras import ops

from amc_zoo.dsp.pulses import compute_rrc_pulse
from amc_zoo.layers.registration import register_serializable
from amc_zoo.layers.synchronisation import (
    BLOCK_LENGTH,
    SAMPLE_TIMES,
    SYMBOL_RATES,
    mark_maxima,
    measure_phase,
    rotate_phase,
)

_SYMBOL_COUNT, _EQUALISER_SPAN, _EQUALISER_COUNT = 32, 9, 3  # the span is in symbols, at two taps for each
TAP_COUNT = 2 * 2 * _EQUALISER_SPAN * _EQUALISER_COUNT
_SYMBOL_INDICES = np.arange(_SYMBOL_COUNT, dtype=np.float32) - _SYMBOL_COUNT // 2
_BIN_COUNT, _MAX_AMPLITUDE, _MAX_COMPONENT = 28, 1.9, 1.45
_FREQUENCY_COUNT = 64
_HARMONICS = (4, 4, 4, 2, 8, 8)  # of the phase; the first one recovers the carrier


def _create_initial_taps() -> np.ndarray:
    """Create (2, tap_count, equaliser_count) complex taps: a matched filter, no filter, and their mean."""
    times = np.arange(2 * _EQUALISER_SPAN) / 2 - _EQUALISER_SPAN // 2
    matched, identity = compute_rrc_pulse(times, 0.35) / 2, (times == 0).astype(float)
    real = np.stack([matched, identity, (matched + identity) / 2], 1)
    return np.stack([real, np.zeros_like(real)]).astype(np.float32)


@register_serializable
class SymbolRecovery(keras.layers.Layer):
    """Resamples a block to two samples per symbol, and applies three equalisers whose taps are an input.

    Inputs: the outputs of `CarrierCentring` and `SymbolClock`, and corrections (batch, TAP_COUNT) to the taps.
    Outputs: symbols (batch, 2, 3, 32) with the carrier offset restored, their weights (batch, 1, 32), which are zero
    outside the block, and (batch, 3) logarithms of the symbol rate, its probability and its line's magnitude.
    """

    def call(self, iq: Any, centroid: Any, scores: Any, lines: Any, taps: Any) -> tuple[Any, Any, Any]:
        scores, lines = ops.stop_gradient(scores), ops.stop_gradient(lines)
        selection = mark_maxima(scores)
        symbol_rate = ops.maximum(ops.sum(selection * SYMBOL_RATES, 1, keepdims=True), SYMBOL_RATES[0])
        real, imaginary = ops.split(ops.sum(lines * selection[:, None], 2), 2, 1)
        timing = measure_phase(real, imaginary)
        i, q = self._equalise(self._resample(iq, symbol_rate, timing), taps)
        times = _SYMBOL_INDICES - timing
        symbols = ops.stack(rotate_phase(i, q, (centroid * times / symbol_rate)[:, None]), 1)
        weights = ops.clip(symbol_rate * BLOCK_LENGTH / 2 - 0.25 - ops.abs(times), 0, 1)
        weights = weights / ops.sum(weights, 1, keepdims=True)
        probability = ops.max(ops.softmax(scores), 1, keepdims=True)
        strength = ops.sqrt(real * real + imaginary * imaginary) + 1
        return symbols, weights[:, None], ops.log(ops.concatenate([symbol_rate, probability, strength], 1))

    def _resample(self, iq: Any, symbol_rate: Any, timing: Any) -> Any:
        """Interpolate with a Gaussian kernel, whose droop the equalisers correct."""
        half_count = _SYMBOL_COUNT + _EQUALISER_SPAN - 1
        positions = (np.arange(-half_count, half_count, dtype=np.float32) / 2 - timing) / symbol_rate
        scale = np.float32(0.5**0.5) / ops.maximum(0.25 / symbol_rate, 0.65)
        distances = (positions * scale)[:, :, None] - (SAMPLE_TIMES * scale)[:, None]
        return ops.matmul(ops.exp(-ops.square(distances)), iq) * scale[:, None]

    def _equalise(self, samples: Any, taps: Any) -> tuple[Any, Any]:
        pairs = ops.reshape(samples, (-1, samples.shape[1] // 2, 4))
        windows = ops.concatenate([pairs[:, start : start + _SYMBOL_COUNT] for start in range(_EQUALISER_SPAN)], 2)
        initial_taps = _create_initial_taps()
        taps = initial_taps + 0.1 * ops.reshape(taps, (-1, *initial_taps.shape))
        real, imaginary = taps[:, 0], taps[:, 1]
        rows = [ops.concatenate([real, imaginary], 2), ops.concatenate([-imaginary, real], 2)]
        matrix = ops.reshape(ops.concatenate(rows, 2), (-1, windows.shape[2], 2 * _EQUALISER_COUNT))
        return ops.split(ops.transpose(ops.matmul(windows, matrix), (0, 2, 1)), 2, 1)


def _assign_bins(values: Any, max_value: float) -> Any:
    """Add a last axis of triangular histogram bins. The last bin takes all larger values."""
    positions = ops.minimum(values * ((_BIN_COUNT - 1) / max_value), _BIN_COUNT - 1)
    return ops.relu(1 - ops.abs(positions[..., None] - np.arange(_BIN_COUNT, dtype=np.float32)))


@register_serializable
class ConstellationStatistics(keras.layers.Layer):
    """Histograms of the symbols' amplitudes and components, and spectral lines of multiples of their phases.

    Each line weights a symbol by a learned function of its amplitude. Lines and components are measured twice: at the
    best carrier offset, and at none.

    Shapes: symbols (batch, 2, equaliser_count, 32) and their weights to (batch, equaliser_count, 96).
    """

    def build(self, symbols_shape: tuple[int, ...], weights_shape: tuple[int, ...]) -> None:
        amplitudes = np.linspace(0, _MAX_AMPLITUDE, _BIN_COUNT)
        corners = np.cos(2 * np.pi * (amplitudes - 0.45) / 0.95)  # positive on the diagonals of QAM16
        initial = np.stack([amplitudes**3, corners, amplitudes, amplitudes, amplitudes, corners], 1)
        self.line_weights = self.add_weight(initial.shape, "zeros", name="line_weights")
        self.line_weights.assign(initial)

    def call(self, symbols: Any, weights: Any) -> Any:
        power = ops.sum(symbols * symbols, 1) + 1e-8
        scale = ops.rsqrt(ops.sum(power * weights, 2, keepdims=True))
        i, q, amplitude = symbols[:, 0] * scale, symbols[:, 1] * scale, ops.sqrt(power) * scale
        bins = _assign_bins(amplitude, _MAX_AMPLITUDE) * weights[..., None]
        real, imaginary = self._compute_spectra(i / (amplitude + 0.02), q / (amplitude + 0.02), bins)
        magnitudes = ops.sqrt(real * real + imaginary * imaginary + 1e-6)
        no_offset = ops.zeros_like(magnitudes[:, :, 0]) + np.eye(_FREQUENCY_COUNT, dtype=np.float32)[0]
        histograms = [ops.sum(bins, 2)]
        for selection in (mark_maxima(magnitudes[:, :, 0]), no_offset):
            line = (ops.sum(part[:, :, 0] * selection, 2, keepdims=True) for part in (real, imaginary))
            frequency = ops.sum(selection * np.fft.fftfreq(_FREQUENCY_COUNT).astype(np.float32), 2, keepdims=True)
            cycles = (0.5 - measure_phase(*line) - frequency * _SYMBOL_INDICES) / _HARMONICS[0]
            parts = (_assign_bins(ops.abs(part), _MAX_COMPONENT) for part in rotate_phase(i, q, cycles))
            histograms.append(ops.sum(sum(parts) * weights[..., None], 2))
        lines = [ops.max(magnitudes, 3), magnitudes[..., 0]]
        return ops.concatenate([ops.sqrt(ops.concatenate(histograms, 2) + 0.01), *lines], 2)

    def _compute_spectra(self, real: Any, imaginary: Any, bins: Any) -> list[Any]:
        """Return the real and the imaginary parts, each (batch, equaliser_count, line_count, frequency_count)."""
        powers = {}
        for harmonic in (2, 4, 8):
            real, imaginary = real * real - imaginary * imaginary, 2 * real * imaginary
            powers[harmonic] = ops.concatenate([real, imaginary], 2)
        gains = ops.transpose(ops.matmul(bins, self.line_weights), (0, 1, 3, 2))
        rows = ops.stack([powers[harmonic] for harmonic in _HARMONICS], 2) * ops.concatenate([gains, gains], 3)
        dft = np.exp(-2j * np.pi * np.outer(_SYMBOL_INDICES, np.fft.fftfreq(_FREQUENCY_COUNT)))
        matrix = np.block([[dft.real, dft.imag], [-dft.imag, dft.real]]).astype(np.float32)
        return ops.split(ops.matmul(rows, matrix), 2, 3)
