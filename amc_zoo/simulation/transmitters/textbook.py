"""Ideal transmitters with scrambled data, as simulators and test equipment have them.

A class name covers what it commonly means, so classes overlap: `CPFSK` and `2FSK` share the indices near 1.
"""

from dataclasses import replace

import numpy as np

from amc_zoo.dsp.arrays import compute_phasor
from amc_zoo.dsp.modulations import Amplitude, ContinuousPhase, Frequency, Linear, find_modulation
from amc_zoo.simulation.distributions import draw_log_uniform
from amc_zoo.simulation.transmitters.analog import generate_speech, generate_tones, modulate_message
from amc_zoo.simulation.transmitters.devices import Transmission
from amc_zoo.simulation.transmitters.waveforms import modulate_symbols

_ROLLOFFS = (0.1, 0.15, 0.2, 0.25, 0.25, 0.3, 0.35, 0.35, 0.35, 0.35, 0.35, 0.35, 0.4, 0.5, 0.5, 0.7, 1.0)
_RECTANGULAR_PROBABILITY, _RAISED_COSINE_PROBABILITY = 0.22, 0.14
# The usual modulation indices, the probability of one of them, the range of the others, and the Gaussian filters'
# bandwidth-time products, where 0 is no filter.
_FSK_PARAMETERS = {
    "2FSK": ((1, 1, 0.5, 2), 0.55, (0.5, 5), (0, 0, 0, 0, 2)),
    "CPFSK": ((0.5, 0.5, 0.5, 1), 0.6, (0.25, 2), (0,)),
    "GFSK": ((0.5, 0.5, 0.5, 0.32, 0.255, 1), 0.6, (0.1, 1.5), (0.25, 0.3, 0.35, 0.35, 0.35, 0.5, 0.5)),
    "GMSK": ((0.5,), 1, (0.5, 0.5), (0.25, 0.3, 0.3, 0.35, 0.5)),
    "4FSK": ((1, 1, 0.5), 0.6, (0.2, 2), (0, 0, 0, 0.5)),
    "MFSK": ((1, 1, 0.5), 0.6, (0.2, 2), (0, 0, 0, 0.5)),
}
_MAX_TONE_SPAN = 0.8  # cycles per sample between the outer FSK tones


def draw_textbook_transmission(
    name: str, count: int, length: int, samples_per_symbol: float, rng: np.random.Generator
) -> Transmission:
    """Draw `count` frames of one of `MODULATIONS`, at exactly `samples_per_symbol`."""
    modulation = find_modulation(name)
    if isinstance(modulation, Linear):
        return _draw_linear(modulation, count, length, samples_per_symbol, rng)
    if isinstance(modulation, ContinuousPhase):
        return _draw_fsk(name, modulation, count, length, samples_per_symbol, rng)
    return _draw_analog(modulation, count, length, rng)


def _draw_linear(
    modulation: Linear, count: int, length: int, samples_per_symbol: float, rng: np.random.Generator
) -> Transmission:
    rolloff = rng.choice(_ROLLOFFS)
    if rng.random() < _RECTANGULAR_PROBABILITY:
        modulation = replace(modulation, bandwidth_time=rng.choice((0.7, 1.5, 4, 50, 50)))
        signal, times = modulate_symbols(modulation, count, length, samples_per_symbol, rng)
        return Transmission(signal, 2 / samples_per_symbol, times=times)
    modulation = replace(modulation, is_raised_cosine=rng.random() < _RAISED_COSINE_PROBABILITY)
    signal, times = modulate_symbols(modulation, count, length, samples_per_symbol, rng, rolloff)
    return Transmission(signal, (1 + rolloff / 2) / samples_per_symbol, (samples_per_symbol, rolloff), times)


def _draw_fsk(
    name: str, modulation: ContinuousPhase, count: int, length: int, samples_per_symbol: float, rng: np.random.Generator
) -> Transmission:
    usual_indices, usual_probability, index_range, bandwidth_times = _FSK_PARAMETERS[name]
    index = rng.choice(usual_indices) if rng.random() < usual_probability else draw_log_uniform(*index_range, rng)
    index = min(index, _MAX_TONE_SPAN * samples_per_symbol / (modulation.levels - 1))
    modulation = replace(modulation, index=index, bandwidth_time=rng.choice(bandwidth_times) or None)
    signal, times = modulate_symbols(modulation, count, length, samples_per_symbol, rng)
    if name in ("2FSK", "4FSK", "MFSK") and rng.random() < 0.12:  # an oscillator for each tone: the phase jumps
        symbol_indices = np.rint(times).astype(int)
        phases = rng.random((count, symbol_indices.max() + 1))
        signal = signal * compute_phasor(np.take_along_axis(phases, symbol_indices, 1))
    return Transmission(signal, (index * (modulation.levels - 1) + 0.8) / samples_per_symbol, times=times)


def _draw_analog(modulation: Amplitude | Frequency, count: int, length: int, rng: np.random.Generator) -> Transmission:
    """Audio is often sampled so fast that a frame has less than one of its periods."""
    bandwidth = draw_log_uniform(0.008, 0.15, rng)
    may_be_tones = isinstance(modulation, Frequency) or not modulation.single_sideband
    generate = generate_tones if may_be_tones and rng.random() < 0.4 else generate_speech
    message = generate(count, length, bandwidth, rng)
    if isinstance(modulation, Frequency):
        deviation = min(modulation.deviation * draw_log_uniform(0.3, 4, rng), 0.15 / bandwidth)
        signal = modulate_message(Frequency(deviation), message, bandwidth, rng)
        return Transmission(signal, 2 * bandwidth * (1 + 2 * deviation))
    modulation = replace(modulation, carrier=modulation.carrier and draw_log_uniform(1, 12, rng))
    return Transmission(modulate_message(modulation, message, bandwidth, rng), 2 * bandwidth)
