"""Noise-free baseband frames of a modulation, at any number of samples per symbol."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from amc_zoo.dsp.arrays import Array, compute_phasor
from amc_zoo.dsp.modulations import Amplitude, ContinuousPhase, Frequency, Linear, Modulation
from amc_zoo.dsp.pulses import (
    compute_gaussian_filtered_pulse,
    compute_phase_pulse,
    compute_raised_cosine_pulse,
    compute_rrc_pulse,
)
from amc_zoo.simulation.transmitters.analog import generate_speech, modulate_message
from amc_zoo.simulation.transmitters.symbol_patterns import Pattern, draw_uniform

_GROUP_SIZE = 8  # frames that share a symbol timing, and so one pulse matrix
_BLOCK_LENGTH = 160  # samples shaped at once; keeps the cost linear in the frame's length
_TABLE_STEPS = 4096  # pulse table entries per symbol
_SHORT_HALF_SPAN = 3  # in symbols, for pulses without side lobes


class Waveform(NamedTuple):
    """Complex64 frames, and each sample's time in symbols, whose integers are the symbols' centres."""

    signal: Array
    times: Array


def modulate(
    modulation: Modulation,
    count: int,
    length: int,
    samples_per_symbol: float,
    rng: np.random.Generator,
    rolloff: float = 0.35,
    clock_offset: float = 0.0,
    pattern: Pattern = draw_uniform,
    is_grouped: bool = True,
) -> Array:
    """Generate complex64 (count, length) frames of unit mean power, at random symbol timings, with no transient.

    `clock_offset` is the standard deviation of the sample clock's relative error. An analog message has
    the baseband width that the symbols would have. With `is_grouped`, eight frames share each timing.
    """
    if isinstance(modulation, Amplitude | Frequency):
        bandwidth = 0.5 / samples_per_symbol
        return modulate_message(modulation, generate_speech(count, length, bandwidth, rng), bandwidth, rng)
    return modulate_symbols(
        modulation, count, length, samples_per_symbol, rng, rolloff, clock_offset, pattern, is_grouped
    ).signal


def modulate_symbols(
    modulation: Linear | ContinuousPhase,
    count: int,
    length: int,
    samples_per_symbol: float,
    rng: np.random.Generator,
    rolloff: float = 0.35,
    clock_offset: float = 0.0,
    pattern: Pattern = draw_uniform,
    is_grouped: bool = True,
) -> Waveform:
    """As `modulate`, for a digital modulation, with the symbol clock."""
    group_count = -(-count // _GROUP_SIZE) if is_grouped else count
    step = (1 + clock_offset * rng.standard_normal((group_count, 1))) / samples_per_symbol
    is_short = isinstance(modulation, ContinuousPhase) or modulation.bandwidth_time
    half_span = _SHORT_HALF_SPAN if is_short else int(np.clip(2 / (rolloff + 1e-9), 6, 24))
    times = half_span + rng.random((group_count, 1)) + step * np.arange(length)
    group_size = _GROUP_SIZE if is_grouped else 1
    shape = (group_count, group_size, int(times.max()) + half_span + 2)
    if isinstance(modulation, ContinuousPhase):
        levels = (2 * pattern(modulation.levels, shape, rng) - modulation.levels + 1).astype(np.float32)
        phase = shape_symbols(
            levels,
            times,
            _tabulate_pulse(compute_phase_pulse, modulation.bandwidth_time, half_span),
            is_cumulative=True,
        )
        # A frame is part of a longer transmission, whose earlier symbols have advanced the phase.
        initial_phase = (rng.integers(1000, size=(group_count, group_size, 1)) * modulation.index / 2 % 1).astype(
            np.float32
        )
        signal = compute_phasor(phase * np.float32(modulation.index / 2) + initial_phase)
    else:
        symbols = modulation.points[pattern(len(modulation.points), shape, rng)]
        if modulation.rotation:
            symbols = symbols * compute_phasor(modulation.rotation * np.arange(shape[2]) % 1)
        nyquist_pulse = compute_raised_cosine_pulse if modulation.is_raised_cosine else compute_rrc_pulse
        pulse = compute_gaussian_filtered_pulse if is_short else nyquist_pulse
        table = np.pad(_tabulate_pulse(pulse, modulation.bandwidth_time or rolloff, half_span)[1:-1], 1)
        if modulation.staggered:
            signal = shape_symbols(symbols.real, times, table) + 1j * shape_symbols(symbols.imag, times - 0.5, table)
        else:
            signal = shape_symbols(symbols, times, table)
    return Waveform(signal.reshape(-1, length)[:count], times.repeat(group_size, 0)[:count])


@lru_cache(maxsize=64)
def _tabulate_pulse(pulse: Callable[..., Array], parameter: float | None, half_span: int) -> Array:
    return pulse(np.linspace(-half_span, half_span, 2 * half_span * _TABLE_STEPS + 1), parameter).astype(np.float32)


def shape_symbols(symbols: Array, times: Array, table: Array, is_cumulative: bool = False) -> Array:
    """Compute Σ_k symbols[g, f, k] · pulse(times[g, n] − k), as (groups, frames, samples).

    `table` samples the pulse, which keeps its end values outside it. With `is_cumulative` it ends at 1, not 0.
    """
    half_span = len(table) // (2 * _TABLE_STEPS)
    blocks = []
    for start in range(0, times.shape[1], _BLOCK_LENGTH):
        block = times[:, start : start + _BLOCK_LENGTH]
        first, last = max(int(block.min()) - half_span, 0), min(int(block.max()) + half_span + 1, symbols.shape[-1])
        table_indices = np.rint((block + half_span) * _TABLE_STEPS).astype(np.intp)
        pulses = table.take(table_indices[:, None] - _TABLE_STEPS * np.arange(first, last)[:, None], mode="clip")
        shaped = symbols[..., first:last] @ pulses
        blocks.append(shaped + symbols[..., :first].sum(-1, keepdims=True) if is_cumulative else shaped)
    return np.concatenate(blocks, -1)
