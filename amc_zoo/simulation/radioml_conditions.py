"""The simulator config of the presets with RadioML 2016's classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from amc_zoo.dsp.arrays import Array, normalise_rms
from amc_zoo.dsp.mixer import shift_carrier
from amc_zoo.dsp.modulations import Amplitude, Frequency, find_modulation
from amc_zoo.simulation.conditions import draw_groups
from amc_zoo.simulation.distributions import draw_log_uniform
from amc_zoo.simulation.domain import Domain
from amc_zoo.simulation.impairments.channel import Fading
from amc_zoo.simulation.impairments.interference import add_noise
from amc_zoo.simulation.transmitters.analog import generate_speech, modulate_message

_GROUP_SIZE = 64
# RadioML's generator leaves these constellations on the grid of odd integers, and does not adjust the noise.
_CONSTELLATION_POWERS = {"PAM4": 5, "QAM16": 10, "QAM64": 42}
_PAUSE_PROBABILITY, _TRANSIENT_PROBABILITY = 0.4, 0.02


@dataclass(frozen=True)
class RadiomlMixture:
    """Frames of `sim_rml2016`'s conditions, mixed with frames that follow the conventions of DeepSig's generator.

    That generator's channel is static within a frame, its audio is quiet and has pauses, its SNR depends on the class,
    and a frame may begin inside the transmitter's start-up transient.

    Attributes:
        snrs: in dB over the sampled band, before the class's offset. Each frame draws one, and adds ±2 dB.
        generator_fraction: the fraction of frames that follow that generator's conventions.
    """

    classes: Sequence[str]
    snrs: Sequence[float]
    generator_fraction: float
    frame_length: int = 128
    samples_per_symbol: float = 8

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw complex64 (count, frame_length) unit-RMS frames of all classes in random order, and their labels."""
        labels = np.resize(rng.permutation(len(self.classes)), max(-(-count // _GROUP_SIZE), len(self.classes)))
        return draw_groups(lambda label: self.simulate(self.classes[label], _GROUP_SIZE, rng), labels, count, rng)

    def simulate(self, name: str, count: int, rng: np.random.Generator) -> Array:
        """Simulate complex64 (count, frame_length) frames of class `name`."""
        domain = Domain([name], self.snrs, self.samples_per_symbol, self.frame_length, fsk_index={"GFSK": 0.255})
        snrs = rng.choice(self.snrs, count) + rng.uniform(-2, 2, count)
        if rng.random() >= self.generator_fraction:
            return normalise_rms(
                add_noise(replace(domain, fading=Fading()).simulate(name, np.inf, count, rng), snrs, rng)
            )
        if isinstance(modulation := find_modulation(name), Amplitude | Frequency):
            signal = self._modulate_quiet_audio(modulation, count, rng)
        else:
            fading = Fading(gains=(1, *np.multiply((0.8, 0.3), rng.random())), doppler=5e-6)
            signal = replace(domain, fading=fading).simulate(name, np.inf, count, rng)
            onsets = rng.uniform(0, 0.7 * self.frame_length, (count, 1))
            ramps = np.clip((np.arange(self.frame_length) - onsets) / self.samples_per_symbol, 0.02, 1)
            signal *= np.where(rng.random((count, 1)) < _TRANSIENT_PROBABILITY, ramps, 1).astype(np.float32)
        signal = shift_carrier(signal, rng.normal(0, 3e-5, count), rng.random(count))
        return normalise_rms(add_noise(signal, snrs + 10 * np.log10(_CONSTELLATION_POWERS.get(name, 1)), rng))

    def _modulate_quiet_audio(self, modulation: Amplitude | Frequency, count: int, rng: np.random.Generator) -> Array:
        """In a pause, AM-DSB and WBFM are a bare carrier, and AM-SSB is absent."""
        bandwidth = draw_log_uniform(0.06, 0.4, rng) / self.samples_per_symbol
        levels = np.exp(rng.uniform(np.log(0.02), 0, (count, 1))) * (rng.random((count, 1)) > _PAUSE_PROBABILITY)
        audio = generate_speech(count, self.frame_length, bandwidth, rng) * levels.astype(np.float32)
        return modulate_message(modulation, audio, bandwidth, rng)
