"""A blind receiver as a layer: it recovers symbols, and describes their constellation."""

from typing import Any

import keras
import numpy as np
from keras import ops

from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.pulses import compute_rrc_pulse, compute_rrc_response
from amc_zoo.layers.registration import register_serializable

SAMPLES_PER_SYMBOL = 8
_ROLLOFF = 0.35
_FILTER_SYMBOLS, _EQUALISER_TAPS = 11, 11
_PHASES = np.arange(-4, 5)
# For each branch: how many RRC filters it inverts, and the weight of kurtosis in its timing metric.
_INVERTED_FILTER_COUNTS, _KURTOSIS_WEIGHTS = (0, 0.5, 1, 2), (0, 1, 0, 0)
_AMPLITUDES = np.linspace(0, 1.9, 48)


def _create_matched_filter() -> Array:
    """Create taps (symbol, sample, phase) such that one convolution gives the output at every timing phase."""
    samples = SAMPLES_PER_SYMBOL * (np.arange(_FILTER_SYMBOLS) - _FILTER_SYMBOLS // 2)[:, None] + np.arange(8)
    return compute_rrc_pulse((samples[..., None] - 4 - _PHASES) / SAMPLES_PER_SYMBOL, _ROLLOFF)


def _create_equalisers() -> Array:
    """Create symbol-spaced equalisers: (tap_count, branch_count)."""
    frequency = np.arange(64) / 64
    main_band, alias = (compute_rrc_response(frequency - shift, _ROLLOFF) for shift in (0, 1))
    passes = 2 + np.array(_INVERTED_FILTER_COUNTS)[:, None]
    taps = np.fft.ifft(1 / (main_band**passes + alias**passes)).real
    return np.roll(taps, _EQUALISER_TAPS // 2, 1)[:, :_EQUALISER_TAPS].T


def _multiply_complex(a: tuple[Any, Any], b: tuple[Any, Any]) -> tuple[Any, Any]:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@register_serializable
class SymbolViews(keras.layers.Layer):
    """Matched filter, symbol timing and four equalisers, for frames at 8 samples per symbol. It has no weights.

    Each equaliser's symbols give a histogram of amplitudes, and the strongest spectral lines of their phase
    times 2, 4, 8, 12, 16 and 32. None of that depends on carrier phase or offset.

    `with_rotation` adds how those phases advance from one symbol to the next, which tells pi/4-DQPSK from QPSK.

    Shapes: (batch, length, 2) to (batch, 4, 70), or (batch, 4, 77) with `with_rotation`.
    """

    def __init__(self, with_rotation: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.with_rotation = with_rotation

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "with_rotation": self.with_rotation}

    def build(self, shape: tuple[int, ...]) -> None:
        self.symbol_count = shape[1] // SAMPLES_PER_SYMBOL
        self.output_symbol_count = self.symbol_count - _EQUALISER_TAPS + 1
        dft = np.fft.fft(np.eye(self.output_symbol_count), self.symbol_count) / self.output_symbol_count
        self.dft = np.block([[dft.real, dft.imag], [-dft.imag, dft.real]]).astype(np.float32)

    def call(self, iq: Any) -> Any:
        i, q = self._recover_symbols(iq)
        power = i * i + q * q + 1e-9
        level = ops.mean(power, -1, keepdims=True)
        amplitude = ops.sqrt(power / level)
        distance = ops.abs(amplitude[..., None] - _AMPLITUDES.astype(np.float32)) / np.float32(_AMPLITUDES[1])
        histogram = ops.sqrt(ops.mean(ops.relu(1 - distance), 2) + 1e-3)

        first = i * ops.rsqrt(power), q * ops.rsqrt(power)
        raised = [_multiply_complex(first, first)]
        for _ in range(4):
            raised.append(_multiply_complex(raised[-1], raised[-1]))
        raised += [
            _multiply_complex(raised[1], raised[2]),
            (raised[1][0] * power / level, raised[1][1] * power / level),
        ]
        real, imaginary = (ops.stack(parts, 2) for parts in zip(*raised, strict=True))
        spectra = ops.square(ops.concatenate([real, imaginary], -1) @ self.dft)
        spectra = spectra[..., : self.symbol_count] + spectra[..., self.symbol_count :]
        wrapped = ops.concatenate([spectra[..., 1:], spectra[..., :1]], -1)
        # Adjacent symbols stay correlated where drift or phase noise has widened the spectral line.
        lagged = _multiply_complex((real[..., 1:], imaginary[..., 1:]), (real[..., :-1], -imaginary[..., :-1]))
        lag_correlation = sum(ops.square(ops.mean(part, -1)) for part in lagged)
        lines = [ops.max(spectra, -1), ops.max(spectra + wrapped, -1), lag_correlation]
        spread = ops.mean(ops.square(amplitude - ops.mean(amplitude, -1, keepdims=True)), -1, keepdims=True)
        rotation = [ops.mean(lagged[0], -1)] if self.with_rotation else []
        return ops.concatenate([histogram, ops.log(ops.concatenate([*lines, spread], -1) + 1e-4), *rotation], -1)

    def _recover_symbols(self, iq: Any) -> list[Any]:
        """Return I and Q, each (batch, branch_count, symbol_count)."""
        kernel = _create_matched_filter().astype(np.float32)
        blocks = ops.reshape(
            iq[:, : self.symbol_count * SAMPLES_PER_SYMBOL], (-1, self.symbol_count, SAMPLES_PER_SYMBOL, 2)
        )
        i, q = (ops.conv(blocks[..., component], kernel, 1, "same") for component in (0, 1))
        power = (i * i + q * q)[..., :-1]
        mean = ops.mean(power, 1) + 1e-9
        # The envelope peaks at the symbol instants. With a small roll-off the peak is weak, but kurtosis is lowest.
        peaks = (mean / ops.mean(mean, 1, keepdims=True))[:, None]
        kurtosis = (ops.mean(power * power, 1) / (mean * mean))[:, None]
        timing_metric = peaks - kurtosis * np.array(_KURTOSIS_WEIGHTS, np.float32)[:, None]
        angles = (2 * np.pi * _PHASES[:-1] / SAMPLES_PER_SYMBOL).astype(np.float32)
        sine, cosine = (ops.sum(timing_metric * wave(angles), -1, keepdims=True) for wave in (np.sin, np.cos))
        timing = ops.arctan2(sine, cosine) * np.float32(SAMPLES_PER_SYMBOL / (2 * np.pi))
        weights = ops.relu(1 - ops.abs(timing - _PHASES.astype(np.float32)))
        taps = _create_equalisers().astype(np.float32)[..., None]
        sampled = (weights @ ops.transpose(component, (0, 2, 1)) for component in (i, q))
        return [
            sum(component[..., n : n + self.output_symbol_count] * tap for n, tap in enumerate(taps))
            for component in sampled
        ]
