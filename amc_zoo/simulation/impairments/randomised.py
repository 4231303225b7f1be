"""The table of impairments with random parameters, for pretraining, augmentation and alignment hypotheses."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from amc_zoo.dsp.arrays import (
    Array,
    compute_frame_power,
    compute_phasor,
    draw_complex_normal,
    normalise_rms,
    to_column,
    to_complex,
    to_iq,
)
from amc_zoo.dsp.mixer import add_iq_imbalance_and_dc, shift_carrier
from amc_zoo.simulation.impairments.channel import Fading, add_echoes, draw_slow_gains
from amc_zoo.simulation.impairments.filters import apply_low_pass
from amc_zoo.simulation.impairments.hardware import (
    add_carrier_drift_and_phase_noise,
    compress_amplitude,
    scale_modulation_index,
)
from amc_zoo.simulation.impairments.interference import add_impulses, add_interferer, add_tone

type Generator = np.random.Generator


class Impairment(NamedTuple):
    """One kind of impairment with random parameters.

    Attributes:
        apply: maps (frames, a strength from 0 to 1 for each, samples per symbol, rng) to impaired frames.
        relative_frequency: scales how often broad randomisation applies it.
        is_after_noise: whether it belongs to the receiver, and so acts on the noise too.
    """

    apply: Callable[[Array, Array, float, Generator], Array]
    relative_frequency: float = 1.0
    is_after_noise: bool = False


def _scale_index(signal: Array, strength: Array, samples_per_symbol: float, rng: Generator) -> Array:
    factor = 2 ** (rng.uniform(-1, 2.4, len(signal)) * strength**0.25)
    return scale_modulation_index(signal, factor, 1 + 2 * int(samples_per_symbol / 6))


def _compress(signal: Array, strength: Array, _: float, rng: Generator) -> Array:
    return compress_amplitude(signal, 2 * strength, rng.uniform(-0.06, 0.06, len(signal)))


def _apply_multipath_fading(signal: Array, _: Array, __: float, rng: Generator) -> Array:
    """Keep each frame's power, since the target's noise distribution already includes the effect of its fades."""
    groups = []
    for group in np.array_split(signal, np.clip(len(signal) // 4, 1, 4)):
        delays, gains = (0, rng.uniform(0.3, 1.5), rng.uniform(1, 2.9)), (1, rng.uniform(0.2, 1), rng.uniform(0, 0.6))
        fading = Fading(delays, gains, rng.uniform(0, 8), rng.uniform(0, 5e-4))
        groups.append(fading.apply(np.pad(group, ((0, 0), (fading.memory, 0)), "reflect"), rng))
    return normalise_rms(np.concatenate(groups)) * np.sqrt(compute_frame_power(signal))[:, None]


def _add_echoes(signal: Array, strength: Array, samples_per_symbol: float, rng: Generator) -> Array:
    gains = [draw_complex_normal((len(signal),), rng) * strength * scale for scale in (0.6, 0.45)]
    return add_echoes(signal, gains, list(rng.uniform(0.1, 2, (2, len(signal))) * min(samples_per_symbol, 8)))


def _apply_fast_fading(signal: Array, strength: Array, samples_per_symbol: float, rng: Generator) -> Array:
    gains = draw_slow_gains(signal.shape, 1 / (16 * samples_per_symbol), rng)
    return normalise_rms(signal * (1 + to_column(strength) * gains))


def _apply_dropouts(signal: Array, strength: Array, samples_per_symbol: float, rng: Generator) -> Array:
    gains = draw_slow_gains(signal.shape, 1 / (4 * samples_per_symbol), rng)
    return signal * (np.abs(gains) > to_column(strength / 2))


def _add_phase_noise(signal: Array, strength: Array, samples_per_symbol: float, rng: Generator) -> Array:
    deviation = 0.029 * strength * np.sqrt(signal.shape[1] / samples_per_symbol)
    return add_carrier_drift_and_phase_noise(signal, 0, deviation, rng)


def _add_drift(signal: Array, strength: Array, samples_per_symbol: float, rng: Generator) -> Array:
    cycles = 0.04 * strength * rng.uniform(-1, 1, len(signal)) * signal.shape[1] / samples_per_symbol
    return signal * compute_phasor(to_column(cycles) * np.linspace(-1, 1, signal.shape[1], dtype=np.float32) ** 2)


def _add_carrier_offsets(signal: Array, strength: Array, samples_per_symbol: float, rng: Generator) -> Array:
    return shift_carrier(signal, 0.45 * strength**2 * rng.uniform(-1, 1, len(signal)) / max(samples_per_symbol, 4))


def _add_co_channel(signal: Array, strength: Array, samples_per_symbol: float, rng: Generator) -> Array:
    frequency = rng.uniform(-0.5, 0.5, len(signal)) / samples_per_symbol
    return add_interferer(signal, np.roll(signal, 1, 0)[:, ::-1], frequency, strength / 2)


def _add_adjacent_channel(signal: Array, strength: Array, samples_per_symbol: float, rng: Generator) -> Array:
    frequency = rng.uniform(min(1.2 / samples_per_symbol, 0.4), 0.5, len(signal)) * rng.choice((-1, 1), len(signal))
    return add_interferer(signal, np.roll(signal, 1, 0)[:, ::-1], frequency, strength)


def _add_spurs(signal: Array, strength: Array, _: float, rng: Generator) -> Array:
    return add_tone(signal, rng.uniform(-0.5, 0.5, len(signal)), 0.7 * strength, rng)


def _add_impulses(signal: Array, strength: Array, _: float, rng: Generator) -> Array:
    return add_impulses(signal, 0.02, 5 * strength, rng)


def _apply_low_pass(signal: Array, strength: Array, samples_per_symbol: float, _: Generator) -> Array:
    return apply_low_pass(signal, np.minimum((0.45 + 2.5 * (1 - strength) ** 2) / samples_per_symbol, 0.5))


def _add_iq_errors(signal: Array, strength: Array, _: float, rng: Generator) -> Array:
    image, dc = draw_complex_normal((2, len(signal), 1), rng) * to_column(strength)
    return add_iq_imbalance_and_dc(signal, 0.2 * image, 0.3 * dc)


def _clip(signal: Array, strength: Array, _: float, __: Generator) -> Array:
    full_scale = to_column(1.6 * (1 - strength) ** 2 + 0.05)[..., None]
    return to_complex(np.clip(to_iq(normalise_rms(signal)), -full_scale, full_scale))


MULTIPATH_FADING, ECHOES = "multipath fading", "long echoes"
FSK_INDICES, LOW_PASS = "other FSK modulation indices", "a low-pass receive filter"
# In the order of application. The keys appear in the diagnosis.
IMPAIRMENTS = {
    FSK_INDICES: Impairment(_scale_index, 3),
    "amplifier compression": Impairment(_compress),
    MULTIPATH_FADING: Impairment(_apply_multipath_fading, 0.5),
    ECHOES: Impairment(_add_echoes, 1.4),
    "fast fading": Impairment(_apply_fast_fading, 0.5),
    "dropouts": Impairment(_apply_dropouts, 0.4),
    "phase noise": Impairment(_add_phase_noise),
    "carrier drift": Impairment(_add_drift, 0.5),
    "varying carrier offsets": Impairment(_add_carrier_offsets, 1.2),
    "co-channel interference": Impairment(_add_co_channel, 0.4),
    "adjacent-channel interference": Impairment(_add_adjacent_channel),
    "varying spurs": Impairment(_add_spurs),
    "impulsive noise": Impairment(_add_impulses),
    LOW_PASS: Impairment(_apply_low_pass, is_after_noise=True),
    "varying DC and IQ imbalance": Impairment(_add_iq_errors, 0.5, is_after_noise=True),
    "clipping": Impairment(_clip, 0.4, is_after_noise=True),
}
