"""Greedy search for the simplest `DomainShift` that explains the target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from amc_zoo.alignment.diagnosis import describe_shift
from amc_zoo.alignment.domain_shift import (
    SAME_RATE,
    DomainMeasurements,
    DomainShift,
    SpectrumModel,
    Tone,
    compute_mean_ratio,
)
from amc_zoo.alignment.shift_evaluation import Evaluation, HypothesisTest
from amc_zoo.datasets import Frames
from amc_zoo.dsp.estimation.psd import find_tones
from amc_zoo.dsp.estimation.rate_ratio import MAX_RATIO, RateRatio
from amc_zoo.simulation.impairments.randomised import ECHOES, IMPAIRMENTS, MULTIPATH_FADING

MIN_TARGET_FRAME_COUNT = 32
_MAX_ROUND_COUNT = 7
_COMPLEXITY_PENALTY = 1.15  # the factor by which one added component must reduce the distance
_MIN_OUTLIER_FACTOR = 1.3  # by which source classes must explain the target better than outliers alone
_RECEIVER_FIELDS = ("carrier", "carrier_spread", "dc", "image")
_SNR_RANGES = [(centre - 6.0, centre + 6.0) for centre in (-2, 4, 10, 16, 24)]
_GRID_RATIOS = (2**-1.5, 2**-1, 2**-0.5, 2**0.5, 2, 2**1.5)


@dataclass(frozen=True)
class AlignmentConfig:
    """Which parts of a shift are considered: the symbol rate, the noise, and all other impairments."""

    match_rate: bool = True
    match_noise: bool = True
    randomise: bool = True


@dataclass(frozen=True)
class Alignment:
    """The result of the search for one source.

    Attributes:
        distance: the test statistic that remains after `shift`; near 0 if the shift explains the target.
        description: a phrase for each component of `shift` that the test confirms.
        is_identity: whether the source explains the target without a shift.
        rejection: why the target cannot be used for adaptation, or None.
    """

    measurements: DomainMeasurements
    shift: DomainShift
    distance: float = 0.0
    description: tuple[str, ...] = ()
    is_identity: bool = False
    rejection: str | None = None


def align_source(source: Frames, target: Frames, config: AlignmentConfig, seed: int = 0) -> Alignment:
    """Select a shift. Each measurement is only a candidate, and competes with the hypothesis of no shift."""
    measurements = DomainMeasurements.measure(source, target)
    no_shift = DomainShift(replace(measurements.source.receiver, phase=measurements.target.receiver.phase))
    unshifted = DomainShift(measurements.source.receiver)
    if config == AlignmentConfig(False, False, False):
        return Alignment(measurements, no_shift)
    if target.iq.size < MIN_TARGET_FRAME_COUNT * min(target.length, 128) * 2:
        rejection = f"the target has only {len(target)} frames"
        return Alignment(measurements, unshifted, rejection=rejection)
    test = HypothesisTest(source, target, measurements, seed)
    best = _Search(test, config, no_shift).find_best()
    if test.outlier_distance <= _MIN_OUTLIER_FACTOR * best.distance + test.tolerance:
        rejection = "the target resembles noise or foreign signals more than any source class"
        return Alignment(measurements, unshifted, best.distance, rejection=rejection)
    if test.evaluate(no_shift).distance <= test.tolerance / 2:
        return Alignment(measurements, no_shift, is_identity=True)
    return Alignment(measurements, best.shift, best.distance, describe_shift(best, no_shift, test))


class _Search:
    """Best-first search: each round evaluates every single change of the current hypothesis."""

    def __init__(self, test: HypothesisTest, config: AlignmentConfig, no_shift: DomainShift) -> None:
        self.test, self.config, self.no_shift = test, config, no_shift
        self.measurements = measurements = test.measurements
        self.tones = [Tone(*tone) for tone in find_tones(test.target)[:2]]
        ratios = measurements.ratios if config.match_rate else SAME_RATE
        self.measured_shift = DomainShift(measurements.target.receiver, ratios, config.match_noise)
        # A source with a fixed phase has no fading, and downsampling shortens the delays of one that has.
        lacks_fading = measurements.source.receiver.phase is not None or compute_mean_ratio(ratios) < 0.75
        if config.randomise and lacks_fading and measurements.target.receiver.phase is None:
            self.measured_shift = self.measured_shift.set_impairment(MULTIPATH_FADING, 1)

    def find_best(self) -> Evaluation:
        best = min(map(self.test.evaluate, (self.no_shift, self.measured_shift)), key=self._compute_cost)
        for round_index in range(_MAX_ROUND_COUNT):
            if best.distance < 0.4 * self.test.tolerance:
                break
            evaluate = partial(self.test.evaluate, class_weights=best.class_weights)
            candidates = map(evaluate, self._generate_candidates(best.shift, is_first_round=not round_index))
            if (challenger := min([best, *candidates], key=self._compute_cost)) is best:
                break
            best = challenger
        return best

    def _compute_cost(self, evaluation: Evaluation) -> float:
        shift, receiver = evaluation.shift, self.no_shift.receiver
        complexity = (
            1.2 * len(set(shift.impairments) - set(self.measured_shift.impairments))
            + 1.5 * bool(shift.spectrum_model)
            + bool(shift.tone)
            + len(shift.ratios)
            + 1.5 * (shift.ratios not in (SAME_RATE, self.measurements.ratios))
            + 1.5 * (not all(part.is_confirmed for part in shift.ratios))
            + 0.2 * (shift.ratios != SAME_RATE)
            + 0.5 * (not shift.has_measured_noise)
            + 0.2 * sum(getattr(shift.receiver, name) != getattr(receiver, name) for name in _RECEIVER_FIELDS)
        )
        return (evaluation.distance + self.test.tolerance) * _COMPLEXITY_PENALTY**complexity

    def _generate_candidates(self, shift: DomainShift, is_first_round: bool) -> Iterator[DomainShift]:
        for name in _RECEIVER_FIELDS:
            for value in (0, getattr(self.no_shift.receiver, name), getattr(self.measurements.target.receiver, name)):
                yield replace(shift, receiver=replace(shift.receiver, **{name: value}))
        if self.config.match_rate:
            yield from (replace(shift, ratios=ratios) for ratios in self._generate_ratios(is_first_round))
        if self.config.match_noise:
            yield replace(shift, has_measured_noise=True, snr_range=None)
            for snr_range in (None, *_SNR_RANGES):
                yield replace(shift, has_measured_noise=False, snr_range=snr_range)
            # A receive filter removes the noise from the bins in which it is measured.
            for snr_range in _SNR_RANGES[1:4] if is_first_round and self.config.randomise else ():
                filtered = replace(shift, spectrum_model=SpectrumModel.RECEIVE_FILTER)
                yield replace(filtered, has_measured_noise=False, snr_range=snr_range)
        if self.config.randomise:
            yield from self._generate_spectra(shift)
            yield from _generate_impairments(shift)

    def _generate_ratios(self, includes_grid: bool) -> Iterator[tuple[RateRatio, ...]]:
        measurements = self.measurements
        yield from (SAME_RATE, measurements.ratios, *((part._replace(fraction=1.0),) for part in measurements.ratios))
        if symbol_rate := measurements.source_symbol_rate:
            ratios = (symbol_rate / line.frequency for line in measurements.target_lines[:3])
            yield from ((RateRatio(ratio, 1.0, True),) for ratio in ratios if abs(np.log(ratio)) < np.log(MAX_RATIO))
        if includes_grid:
            yield from ((RateRatio(ratio, 1.0, False),) for ratio in _GRID_RATIOS)

    def _generate_spectra(self, shift: DomainShift) -> Iterator[DomainShift]:
        # Whatever distorts the PSD also misleads the rate and carrier estimators, so retry without their results.
        for base in (shift, replace(shift, ratios=SAME_RATE, receiver=self.no_shift.receiver)):
            yield from (replace(base, tone=tone) for tone in (None, *self.tones))
            for model in (None, *SpectrumModel):
                candidate = replace(base, spectrum_model=model)
                if model is SpectrumModel.CHANNEL:
                    candidate = candidate.set_impairment(MULTIPATH_FADING, 0).set_impairment(ECHOES, 0)
                yield candidate


def _generate_impairments(shift: DomainShift) -> Iterator[DomainShift]:
    for name in IMPAIRMENTS:
        if shift.spectrum_model is SpectrumModel.CHANNEL and name in (MULTIPATH_FADING, ECHOES):
            continue
        strengths = (0, 0.25, 0.5, 0.75, 1) if name in dict(shift.impairments) else (0.5, 1)
        for strength in (0, 1) if name == MULTIPATH_FADING else strengths:
            yield shift.set_impairment(name, strength)
