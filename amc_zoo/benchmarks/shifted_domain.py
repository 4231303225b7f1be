"""Domains with transmitter, channel and receiver shifts that `Domain` does not model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from amc_zoo.dsp.arrays import Array, compute_phasor, normalise_rms, to_complex, to_iq
from amc_zoo.dsp.mixer import shift_carrier
from amc_zoo.simulation.domain import Domain
from amc_zoo.simulation.impairments.channel import add_echoes
from amc_zoo.simulation.impairments.filters import filter_frames
from amc_zoo.simulation.impairments.hardware import (
    add_carrier_drift_and_phase_noise,
    compress_amplitude,
    quantise_samples,
)
from amc_zoo.simulation.impairments.interference import add_impulses, add_interferer, add_noise, add_tone

type Generator = np.random.Generator
_MARGIN = 32  # samples at each end of a frame that hold the filters' transients
_NOISELESS_SNR_DB = 100


class Shift(NamedTuple):
    """A transform of unit-RMS complex frames, before the noise is added or after it."""

    apply: Callable[[Array, Generator], Array]
    is_after_noise: bool = False


def _add_neighbour(signal: Array, rng: Generator, frequency: float, amplitude: float) -> Array:
    neighbour = Domain(["8PSK"], [0], 7, signal.shape[1], random_phase=True)
    return add_interferer(signal, neighbour.simulate("8PSK", _NOISELESS_SNR_DB, len(signal), rng), frequency, amplitude)


def _skew_components(signal: Array, _: Generator) -> Array:
    """Delay Q against I by 3 samples, as unequal filters in the two branches of a receiver do."""
    return signal.real + 1j * np.roll(signal.imag, 3, 1)


def _drop_samples(signal: Array, rng: Generator) -> Array:
    """Lose 3 samples at about every 40th, as a host does that cannot keep up with its receiver."""
    indices = (1 + 3 * (rng.random(signal.shape) < 1 / 40)).cumsum(1)
    return np.take_along_axis(signal, indices % signal.shape[1], 1)


def _add_swept_jammer(signal: Array, rng: Generator) -> Array:
    frequency = 0.4 * ((np.arange(signal.shape[1]) / 90 + rng.random((len(signal), 1))) % 1 - 0.5)
    return signal + 0.5 * compute_phasor(frequency.cumsum(1) + rng.random((len(signal), 1)))


def _disperse(signal: Array, _: Generator) -> Array:
    """Apply an all-pass filter whose group delay changes by one symbol across the band of a linear modulation."""
    return filter_frames(signal, lambda frequency: compute_phasor(32 * frequency**2))


def _wrap_components(signal: Array, _: Generator) -> Array:
    """Let I and Q overflow at 1.1 times the RMS, as integers do in a stage with too much gain."""
    return to_complex((to_iq(signal) + 1.1) % 2.2 - 1.1)


def _hold_samples(signal: Array, _: Generator) -> Array:
    """Repeat every third sample, as a converter does that is read faster than it converts."""
    return signal[:, np.arange(signal.shape[1]) // 3 * 3]


def _apply_dead_zone(signal: Array, _: Generator) -> Array:
    """Suppress I and Q below 0.4 times the RMS, as the crossover distortion of an unbiased amplifier does."""
    iq = to_iq(signal)
    return to_complex(iq - iq.clip(-0.4, 0.4))


def _block_dc(signal: Array, _: Generator) -> Array:
    """Apply a first-order high-pass filter with a corner at 0.016 cycles per sample, as AC coupling does."""
    return lfilter([1, -1], [1, -0.9], signal).astype(np.complex64)


# The kinds that signal-match's randomisation includes, here with fixed parameters.
DEVELOPMENT_SHIFTS = {
    "amplifier": Shift(lambda signal, _: compress_amplitude(signal, 1.0, 0.05)),
    "phase noise": Shift(lambda signal, rng: add_carrier_drift_and_phase_noise(signal, 0, 0.1, rng)),
    "echoes": Shift(lambda signal, _: add_echoes(signal, [0.5j, -0.4], [6.5, 10])),
    "carrier spread": Shift(lambda signal, rng: shift_carrier(signal, rng.uniform(-0.03, 0.05, len(signal)))),
    "adjacent channel": Shift(lambda signal, rng: _add_neighbour(signal, rng, -0.27, 0.9)),
    "in band spur": Shift(lambda signal, rng: add_tone(signal, 0.043, 0.45, rng)),
    "impulses": Shift(lambda signal, rng: add_impulses(signal, 0.03, 3, rng)),
    "clipping": Shift(lambda signal, _: quantise_samples(signal, 0.6, 3), is_after_noise=True),
}
# Written after signal-match's defaults were frozen. Do not develop on these, or add them to the randomisation.
HELD_OUT_SHIFTS = {
    "IQ skew": Shift(_skew_components, is_after_noise=True),
    "dropped samples": Shift(_drop_samples, is_after_noise=True),
    "swept jammer": Shift(_add_swept_jammer),
    "dispersion": Shift(_disperse),
}
# Written after `base` and adaptation from it were frozen. The same rule applies.
LATER_SHIFTS = {
    "integer overflow": Shift(_wrap_components, is_after_noise=True),
    "held samples": Shift(_hold_samples, is_after_noise=True),
    "dead zone": Shift(_apply_dead_zone),
    "AC coupling": Shift(_block_dc, is_after_noise=True),
}
SHIFTS = DEVELOPMENT_SHIFTS | HELD_OUT_SHIFTS | LATER_SHIFTS


@dataclass(frozen=True)
class ShiftedDomain(Domain):
    """A domain whose frames also pass through the `SHIFTS` that `shift_names` lists, in that order."""

    shift_names: tuple[str, ...] = ()

    def simulate(self, name: str, snr_db: float, count: int, rng: Generator) -> Array:
        padded = replace(self, frame_length=self.frame_length + 2 * _MARGIN)
        signal = Domain.simulate(padded, name, _NOISELESS_SNR_DB, count, rng)
        shifts = [SHIFTS[shift_name] for shift_name in self.shift_names]
        for is_after_noise in (False, True):
            signal = normalise_rms(add_noise(signal, snr_db, rng)) if is_after_noise else signal
            for shift in (shift for shift in shifts if shift.is_after_noise == is_after_noise):
                signal = shift.apply(signal, rng)
        return normalise_rms(signal[:, _MARGIN:-_MARGIN]).astype(np.complex64)
