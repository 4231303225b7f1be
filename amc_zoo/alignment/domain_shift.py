"""Measurements of a source and a target, and hypotheses about the shift between them."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from amc_zoo.alignment.domain_statistics import DomainStatistics, compute_noise_quantiles
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, compute_phasor, normalise_rms
from amc_zoo.dsp.estimation.rate_ratio import RateRatio, SpectrumFit, estimate_rate_ratios
from amc_zoo.dsp.estimation.receiver_impairments import ReceiverImpairments
from amc_zoo.dsp.estimation.symbol_rate import SpectralLine, find_symbol_rate_lines, select_fundamental
from amc_zoo.simulation.impairments.interference import add_band_noise

SAME_RATE = (RateRatio(1.0, 1.0, True),)
_NEGLIGIBLE_NOISE_RATIO = 0.02
_DEGRADATION_QUANTILES = np.array([0.05, 0.5, 0.95])
_MIN_KEPT_FRACTION, _MIN_KEPT_FRAME_COUNT = 0.15, 500  # of each class


def compute_mean_ratio(ratios: tuple[RateRatio, ...]) -> float:
    """Compute the weighted geometric mean of rate ratios."""
    return float(np.exp(sum(part.fraction * np.log(part.ratio) for part in ratios)))


class Degradation(NamedTuple):
    """What cannot be removed from the source, and is therefore added to the target before the two are compared.

    Attributes:
        low_noise, median_noise, high_noise: the missing noise power at `_DEGRADATION_QUANTILES` of the target's noise.
        band: the fraction of the sampled band that this noise fills.
        is_rotated: whether the source has a random carrier phase and the target a fixed one.
        dc_real, dc_imag: the target's DC offset, which a rotation leaves unchanged.
    """

    low_noise: float = 0.0
    median_noise: float = 0.0
    high_noise: float = 0.0
    band: float = 1.0
    is_rotated: float = False
    dc_real: float = 0.0
    dc_imag: float = 0.0

    @property
    def is_negligible(self) -> bool:
        return not self.is_rotated and max(self.low_noise, self.median_noise) < _NEGLIGIBLE_NOISE_RATIO

    def apply(self, signal: Array, rng: np.random.Generator) -> Array:
        """Degrade unit-RMS complex64 target frames (frame_count, frame_length)."""
        if self.is_rotated:
            dc = np.complex64(complex(self.dc_real, self.dc_imag))
            signal = (signal - dc) * compute_phasor(rng.random((len(signal), 1))) + dc
        noise = np.interp(compute_noise_quantiles(signal), _DEGRADATION_QUANTILES, self[:3])
        return normalise_rms(add_band_noise(signal, noise, 0, self.band, rng))


@dataclass(frozen=True)
class DomainMeasurements:
    """What the estimators report for two domains. Any of it may be wrong, so it only supplies hypotheses.

    Attributes:
        source_symbol_rate: in symbols per sample; None if the source has no symbol-rate line.
        target_lines: the target's symbol-rate lines, strongest first.
        ratios: the target's samples per symbol over the source's.
        kept_fraction: noise cannot be removed, so a source that is noisier than the target contributes only this
            fraction of its frames: those with the highest SNR.
    """

    source: DomainStatistics
    target: DomainStatistics
    source_symbol_rate: float | None
    target_lines: list[SpectralLine]
    ratios: tuple[RateRatio, ...]
    kept_fraction: float

    @classmethod
    def measure(cls, source_frames: Frames, target_frames: Frames | None = None) -> Self:
        """Measure both domains. Without `target_frames`, the source is also the target."""
        source = DomainStatistics.measure(source_frames)
        symbol_rate = select_fundamental(find_symbol_rate_lines(source.sample))
        if target_frames is None:
            return cls(source, source, symbol_rate, [], SAME_RATE, 1.0)
        target = DomainStatistics.measure(target_frames.unlabelled(), source.has_carrier)
        target = replace(target, asymmetric_class_indices=source.asymmetric_class_indices)
        lines = find_symbol_rate_lines(target.sample)
        ratios = tuple(estimate_rate_ratios(SpectrumFit(source.class_samples, target.sample), symbol_rate, lines))
        # The target's best frames set the limit, since similar classes can be separated only there.
        max_noise = max(float(target.interpolate_noise(_MIN_KEPT_FRACTION)), _NEGLIGIBLE_NOISE_RATIO)
        usable_fraction = np.mean(source.noise_ratios * compute_mean_ratio(ratios) <= max_noise)
        min_fraction = max(_MIN_KEPT_FRACTION, _MIN_KEPT_FRAME_COUNT * len(source.class_samples) / len(source_frames))
        kept_fraction = float(min(max(usable_fraction / _MIN_KEPT_FRACTION, min_fraction), 1))
        return cls(source, target, symbol_rate, lines, ratios, kept_fraction)

    def compute_missing_noise(self, quantiles: Array) -> Array:
        """Compute the noise power that makes unit-RMS target frames at `quantiles` as noisy as the kept source."""
        target_noise = self.target.interpolate_noise(quantiles)
        source_noise = self.source.interpolate_noise(quantiles * self.kept_fraction) * compute_mean_ratio(self.ratios)
        return np.maximum(source_noise - target_noise, 0) / (1 + target_noise)

    def create_degradation(self) -> Degradation:
        """Create the transform that makes the target as hard to classify as the kept source."""
        receiver, (low, median, high) = self.target.receiver, self.compute_missing_noise(_DEGRADATION_QUANTILES)
        is_rotated = self.source.receiver.phase is None and receiver.phase is not None
        band = 1 / compute_mean_ratio(self.ratios)
        return Degradation(low, median, high, band, is_rotated, receiver.dc.real, receiver.dc.imag)


class SpectrumModel(StrEnum):
    """Explanations of a difference between two mean PSDs. The values appear in the diagnosis."""

    ADDITIVE = "coloured noise or interference"
    CHANNEL = "a frequency-selective channel"
    RECEIVE_FILTER = "a receive filter"


class Tone(NamedTuple):
    """A spur: its frequency in cycles per sample, and its amplitude relative to the signal's RMS."""

    frequency: float
    amplitude: float


@dataclass(frozen=True)
class DomainShift:
    """A hypothesis: a transform that turns source frames into target frames.

    Attributes:
        receiver: replaces the source's receiver impairments.
        ratios: the target's samples per symbol over the source's.
        has_measured_noise: add noise up to the target's measured distribution.
        snr_range: otherwise add noise up to SNRs spread over this range, in dB; None adds no noise.
        impairments: sorted (key of `IMPAIRMENTS`, strength) pairs.
        response: the amplitude spectrum of `spectrum_model`, in FFT order. It follows from the other fields.
    """

    receiver: ReceiverImpairments
    ratios: tuple[RateRatio, ...] = SAME_RATE
    has_measured_noise: bool = False
    snr_range: tuple[float, float] | None = None
    impairments: tuple[tuple[str, float], ...] = ()
    tone: Tone | None = None
    spectrum_model: SpectrumModel | None = None
    response: Array | None = field(default=None, compare=False)

    def set_impairment(self, name: str, strength: float) -> Self:
        """Return a copy with one impairment at `strength`; 0 removes it."""
        strengths = {**dict(self.impairments), name: strength}
        return replace(self, impairments=tuple(sorted(item for item in strengths.items() if item[1])))
