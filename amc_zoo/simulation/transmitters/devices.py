"""Random transmitters, sampled as the detector outputs them: centred, and resampled by symbol rate or bandwidth."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.mixer import shift_carrier
from amc_zoo.dsp.modulations import (
    CARRIER,
    CHIRP,
    OFDM,
    UNKNOWN,
    Amplitude,
    ContinuousPhase,
    Frequency,
    Linear,
    create_linear_modulation,
    create_rings,
    find_modulation,
)
from amc_zoo.simulation.distributions import draw_log_uniform
from amc_zoo.simulation.transmitters import symbol_patterns
from amc_zoo.simulation.transmitters.analog import add_syllables, generate_speech, generate_tones, modulate_message
from amc_zoo.simulation.transmitters.keyed import distort_fsk, generate_pulse_train, generate_shaped_fsk
from amc_zoo.simulation.transmitters.out_of_distribution import generate_band_limited_noise, generate_impulses
from amc_zoo.simulation.transmitters.waveforms import modulate_symbols
from amc_zoo.simulation.transmitters.wideband import generate_chirps, generate_ofdm

MAX_RELATIVE_BANDWIDTH = 3.2  # in symbol rates; a wider signal is resampled by its bandwidth instead

_GENERATORS = {
    OFDM: [generate_ofdm],
    CHIRP: [generate_chirps],
    UNKNOWN: [generate_band_limited_noise, generate_band_limited_noise, generate_impulses],
}
_ROLLOFFS = (0.05, 0.1, 0.15, 0.2, 0.25, 0.35, 0.35, 0.35, 0.35, 0.5, 0.5, 0.8)
_RECTANGULAR_PROBABILITIES = {"OOK": 0.7, "4ASK": 0.25, "PAM4": 0.2, "BPSK": 0.25, "QPSK": 0.15, "OQPSK": 0.15}
_ALTERNATIVE_RINGS: dict[str, list[tuple[tuple[int, float], ...]]] = {  # of DVB-S2 and DVB-S2X
    "16APSK": [((4, 1), (12, 2.57)), ((4, 1), (12, 3.15))],
    "32APSK": [((4, 1), (12, 2.53), (16, 4.3)), ((4, 1), (12, 2.72), (16, 4.87))],
    "64APSK": [((8, 1), (16, 2.2), (20, 3.6), (20, 5.2)), ((16, 1), (16, 1.88), (16, 2.72), (16, 3.95))],
    "128APSK": [((16, 1), (16, 1.715), (16, 2.118), (16, 2.681), (16, 2.75), (48, 3.733))],
}


class Transmission(NamedTuple):
    """Frames, and their bandwidth in cycles per sample.

    Attributes:
        pulse: (samples per symbol, roll-off) if the pulse is an RRC.
        times: as in `Waveform`, if the signal has a regular symbol clock.
    """

    signal: Array
    bandwidth: float
    pulse: tuple[float, float] | None = None
    times: Array | None = None


def draw_transmission(
    name: str, count: int, length: int, samples_per_symbol: float, rng: np.random.Generator
) -> Transmission:
    """Draw `count` frames from one transmitter. Some deviate from `samples_per_symbol`, as after a failed estimate."""
    bandwidth = draw_log_uniform(0.6, 1.9, rng) / samples_per_symbol
    if name == CARRIER:
        return Transmission(np.ones((count, length), np.complex64), 2 * bandwidth)
    if name in _GENERATORS:
        generate = _GENERATORS[name][rng.integers(len(_GENERATORS[name]))]
        return Transmission(generate(count, length, min(bandwidth, 0.85), rng), bandwidth)
    if name == "OOK" and rng.random() < 0.6:
        pulse_length = samples_per_symbol * draw_log_uniform(0.8, 6, rng)
        return Transmission(generate_pulse_train(count, length, pulse_length, rng), 3 / pulse_length)
    modulation = find_modulation(name)
    if isinstance(modulation, Linear):
        return _draw_linear(name, modulation, count, length, samples_per_symbol, rng)
    if isinstance(modulation, ContinuousPhase):
        return _draw_fsk(name, modulation, count, length, samples_per_symbol, rng)
    return _draw_analog(modulation, count, length, 1.5 * bandwidth, rng)


def _draw_pattern(levels: int, is_keyed: bool, rng: np.random.Generator) -> symbol_patterns.Pattern:
    """Draw a symbol pattern. Low-cost OOK and FSK transmitters seldom scramble data; high-order ones usually do."""
    if rng.random() < (0.35 if is_keyed else 0.6 if levels <= 4 else 0.85):
        return symbol_patterns.draw_uniform
    patterns = [
        symbol_patterns.draw_with_preamble,
        symbol_patterns.draw_with_preamble,
        symbol_patterns.draw_unbalanced,
        symbol_patterns.draw_runs,
    ]
    patterns += [symbol_patterns.draw_line_coded] * (levels == 2) * (3 if is_keyed else 1)
    return patterns[rng.integers(len(patterns))]


def _draw_linear(
    name: str, modulation: Linear, count: int, length: int, samples_per_symbol: float, rng: np.random.Generator
) -> Transmission:
    rolloff, is_rectangular = rng.choice(_ROLLOFFS), rng.random() < _RECTANGULAR_PROBABILITIES.get(name, 0.04)
    if name in _ALTERNATIVE_RINGS and rng.random() < 0.7:
        points = create_rings(*_ALTERNATIVE_RINGS[name][rng.integers(len(_ALTERNATIVE_RINGS[name]))])
        modulation = create_linear_modulation(
            "APSK", points * np.abs(points) ** rng.uniform(-0.14, 0.03)
        )  # ring radii vary by system
    if name == "OOK" and rng.random() < 0.3:  # the carrier leaks while it is off
        modulation = create_linear_modulation("ASK", np.array([rng.uniform(0, 0.3), 1]))
    if is_rectangular:
        modulation = replace(modulation, bandwidth_time=rng.choice((0.7, 1.5, 4)))
    if rng.random() < (0.55 if is_rectangular or modulation.staggered else 0.2):
        samples_per_symbol *= draw_log_uniform(0.6, 4 if is_rectangular else 1.8, rng)
    pattern = _draw_pattern(len(modulation.points), name == "OOK" and is_rectangular, rng)
    signal, times = modulate_symbols(
        modulation,
        count,
        length,
        samples_per_symbol,
        rng,
        rolloff,
        draw_log_uniform(1e-5, 4e-4, rng),
        pattern,
        count > 1,
    )
    if is_rectangular:
        return Transmission(signal, 2 / samples_per_symbol, times=times)
    return Transmission(signal, (1 + rolloff / 2) / samples_per_symbol, (samples_per_symbol, rolloff), times)


def _draw_fsk(
    name: str, modulation: ContinuousPhase, count: int, length: int, samples_per_symbol: float, rng: np.random.Generator
) -> Transmission:
    if name == "GMSK":
        index, bandwidth_time = rng.normal(0.5, 0.004), rng.choice((0.25, 0.3, 0.35, 0.5))
    elif name == "GFSK":
        index = draw_log_uniform(0.25, 0.44, rng) if rng.random() < 0.4 else draw_log_uniform(0.57, 2.5, rng)
        bandwidth_time = rng.choice((0.3, 0.35, 0.5))
    elif name == "MFSK":
        modulation = replace(modulation, levels=int(rng.choice((8, 8, 8, 16, 16, 32, 64))))
        index, bandwidth_time = rng.choice((1, 1, 1, 0.5, 2)), rng.choice((0, 2, 2))
    else:
        index = (
            rng.choice((0.5, 1))
            if rng.random() < 0.2
            else draw_log_uniform(0.2, 24 / (modulation.levels - 1) ** 2, rng)
        )
        bandwidth_time = rng.choice((0, 0, 1, 2) if modulation.levels == 2 else (0, 0, 0.5, 1, 2))
    is_shaped = name == "4FSK" and rng.random() < 0.45
    index = rng.uniform(0.22, 0.36) if is_shaped else index
    width = index * (modulation.levels - 1) + 0.5
    if width > MAX_RELATIVE_BANDWIDTH and rng.random() < 0.7:
        samples_per_symbol *= width / MAX_RELATIVE_BANDWIDTH * rng.uniform(0.9, 1.4)
    elif width > MAX_RELATIVE_BANDWIDTH or rng.random() < 0.35:
        samples_per_symbol *= width / draw_log_uniform(0.6, min(2.5 * width, 2.5), rng)
    modulation = replace(modulation, index=index, bandwidth_time=bandwidth_time or None)
    pattern = _draw_pattern(modulation.levels, modulation.levels == 2, rng)
    if is_shaped:
        signal, times = generate_shaped_fsk(count, length, samples_per_symbol, 4, index, pattern, rng)
    else:
        signal, times = modulate_symbols(
            modulation, count, length, samples_per_symbol, rng, 0, 1e-3, pattern, count > 1
        )
    if name == "2FSK" and rng.random() < 0.4:
        signal = distort_fsk(signal, samples_per_symbol, rng)
    return Transmission(signal, (width + 0.3) / samples_per_symbol, times=times)


def _draw_analog(
    modulation: Amplitude | Frequency, count: int, length: int, bandwidth: float, rng: np.random.Generator
) -> Transmission:
    if isinstance(modulation, Frequency):
        modulation, bandwidth = Frequency(draw_log_uniform(0.12, 4, rng)), min(bandwidth * rng.uniform(1, 2), 0.55)
        message_bandwidth, offset = bandwidth / (1 + 3 * modulation.deviation), 0.0
    else:
        modulation = replace(modulation, carrier=modulation.carrier and draw_log_uniform(1.5, 6, rng))
        message_bandwidth = bandwidth if modulation.single_sideband else bandwidth / 2
        offset = -message_bandwidth * rng.uniform(0, 0.5) * modulation.single_sideband
    # Single-sideband tones would be unmodulated carriers.
    may_be_tones = isinstance(modulation, Frequency) or not modulation.single_sideband
    message = (generate_tones if may_be_tones and rng.random() < 0.4 else generate_speech)(
        count, length, message_bandwidth, rng
    )
    message = add_syllables(message, message_bandwidth, rng) if rng.random() < 0.5 else message
    return Transmission(shift_carrier(modulate_message(modulation, message, message_bandwidth, rng), offset), bandwidth)
