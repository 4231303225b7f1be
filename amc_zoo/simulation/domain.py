"""A domain: one set of radio conditions, and the simulator that makes its frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from amc_zoo.dsp.arrays import Array, compute_frame_power, normalise_rms
from amc_zoo.dsp.mixer import add_iq_imbalance_and_dc, compute_image_gain, shift_carrier
from amc_zoo.dsp.modulations import ContinuousPhase, Modulation, find_modulation, normalise_class_name
from amc_zoo.errors import InputError
from amc_zoo.simulation.impairments.channel import Fading
from amc_zoo.simulation.impairments.interference import add_noise
from amc_zoo.simulation.transmitters.waveforms import modulate


@dataclass(frozen=True)
class Domain:
    """Radio conditions. Impairments act in the order: clock, carrier, fading, noise, IQ imbalance, DC.

    Attributes:
        classes: modulation names, in the order of their integer labels.
        snrs: in dB; mean signal power (over the fading) over the noise power in the sampled band.
        samples_per_symbol: one value, or several, each used for an equal number of frames. Fractions are allowed.
        rolloff: of the linear classes' root-raised-cosine pulse.
        fading: None adds no multipath and no carrier phase.
        carrier_offset, carrier_spread: mean and standard deviation over frames, in cycles per sample.
        clock_offset: standard deviation of the sample clock's relative error.
        random_phase: gives each frame its own carrier phase.
        iq_imbalance: gain error in dB and phase error in degrees.
        dc_offset: relative to the signal's RMS.
        fsk_index: modulation indices that differ from the table's, by class.
    """

    classes: Sequence[str]
    snrs: Sequence[float]
    samples_per_symbol: float | Sequence[float] = 8
    frame_length: int = 128
    rolloff: float = 0.35
    fading: Fading | None = None
    carrier_offset: float = 0.0
    carrier_spread: float = 0.0
    clock_offset: float = 0.0
    random_phase: bool = False
    iq_imbalance: tuple[float, float] = (0.0, 0.0)
    dc_offset: complex = 0
    fsk_index: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.classes:
            find_modulation(name)
        if not (len(self.classes) and len(self.snrs)):
            raise InputError(f"classes and snrs must not be empty; got {self.classes} and {self.snrs}")
        if not np.min(self.samples_per_symbol) >= 1:
            raise InputError(f"samples_per_symbol must be at least 1; got {self.samples_per_symbol}")
        if not 0 <= self.rolloff <= 1:
            raise InputError(f"rolloff must be between 0 and 1; got {self.rolloff}")

    def simulate(self, name: str, snr_db: float, count: int, rng: np.random.Generator) -> Array:
        """Simulate `count` frames of class `name` at `snr_db`: complex64 (count, frame_length), each of unit RMS."""
        signal = self._generate_waveforms(self._get_modulation(name), count, rng)
        if self.carrier_offset or self.carrier_spread or self.random_phase:
            frequency = rng.normal(self.carrier_offset, self.carrier_spread, count)
            signal = shift_carrier(signal, frequency, rng.random(count) * self.random_phase)
        power = 1.0
        if self.fading:
            power = self._compute_fading_gain(signal, self.fading)
            signal = self.fading.apply(signal, rng)
        signal = add_noise(signal, snr_db, rng, power)
        if any(self.iq_imbalance) or self.dc_offset:
            signal = add_iq_imbalance_and_dc(
                signal, compute_image_gain(*self.iq_imbalance), self.dc_offset * power**0.5
            )
        return normalise_rms(signal)

    def _get_modulation(self, name: str) -> Modulation:
        modulation = find_modulation(name)
        indices = {normalise_class_name(key): index for key, index in self.fsk_index.items()}
        if isinstance(modulation, ContinuousPhase):
            return replace(modulation, index=indices.get(normalise_class_name(name), modulation.index))
        return modulation

    def _generate_waveforms(self, modulation: Modulation, count: int, rng: np.random.Generator) -> Array:
        samples_per_symbol_values = np.atleast_1d(self.samples_per_symbol)
        length = self.frame_length + (self.fading.memory if self.fading else 0)
        signal = np.empty((count, length), np.complex64)
        for index, samples_per_symbol in enumerate(rng.permutation(samples_per_symbol_values)[:count]):
            subset = signal[index :: len(samples_per_symbol_values)]
            subset[:] = modulate(
                modulation, len(subset), length, samples_per_symbol, rng, self.rolloff, self.clock_offset
            )
        return signal

    @staticmethod
    def _compute_fading_gain(signal: Array, fading: Fading) -> float:
        """Compute the mean power gain of the fading, which is not 1: a truncated fractional delay is not all-pass."""
        windows = np.lib.stride_tricks.sliding_window_view(signal[:32], fading.memory + 1, axis=1)
        return float(
            compute_frame_power((windows @ fading.responses.T[::-1]).reshape(-1, len(fading.delays)).T).sum()
            / compute_frame_power(signal[:32]).mean()
        )
