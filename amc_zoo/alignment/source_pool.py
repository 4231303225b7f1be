"""Source frames resampled to the target's symbol rate: the costly, cacheable part of a `DomainShift`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from amc_zoo.alignment.domain_shift import DomainMeasurements, DomainShift
from amc_zoo.alignment.domain_statistics import compute_noise_quantiles
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.estimation.rate_ratio import RateRatio
from amc_zoo.dsp.resampling import resample, splice_segments

_MAX_GROUP_SIZE = 1024  # frames that share a ratio and are spliced with each other
_UNCONFIRMED_RATIO_SPREAD = 1.25  # an unconfirmed ratio is randomised by up to this factor in both directions
_MAX_RANKED_FRAME_COUNT = 1000  # of each class, when a small pool is selected by SNR


@dataclass(frozen=True)
class SourcePool:
    """Resampled source frames. Each array has one entry per frame.

    Attributes:
        signal: complex64, with the source's receiver impairments corrected. The signal power is one, so a noise
            power is a noise-to-signal ratio.
        source_rows: each frame's row in the source.
        noise_quantiles: each frame's quantile among the noise levels of its class, at most `kept_fraction`.
        ratios: the factor by which each frame was resampled.
    """

    signal: Array
    labels: Array
    source_rows: Array
    noise_quantiles: Array
    ratios: Array
    kept_fraction: float

    @classmethod
    def build(
        cls, source: Frames, measurements: DomainMeasurements, shift: DomainShift, size: int, rng: np.random.Generator
    ) -> Self:
        """Build about `size` frames, with the source's class proportions."""
        kept_fraction = measurements.kept_fraction if shift.has_measured_noise else 1.0
        statistics, parts = measurements.source, []
        for label in np.unique(source.known_labels):
            rows = np.flatnonzero(source.labels == label)
            count = -(-len(rows) * size // len(source))
            rows = rng.permutation(rows)[: max(count, int(min(count / kept_fraction, _MAX_RANKED_FRAME_COUNT)))]
            signal = statistics.receiver.correct_impairments(source[rows].signal)
            quantiles = compute_noise_quantiles(signal)
            signal = signal * np.sqrt(1 + statistics.interpolate_noise(quantiles))[:, None]
            kept = np.resize(np.flatnonzero(quantiles <= max(kept_fraction, quantiles.min())), count)
            for group, ratio in _assign_ratios(kept, quantiles, shift.ratios, rng):
                frames = _resample_frames(signal[group], ratio, measurements, rng)
                constants = np.full(len(group), label), np.full(len(group), ratio)
                parts.append((frames, constants[0], rows[group], quantiles[group], constants[1]))
        signal, labels, source_rows, quantiles, ratios = map(np.concatenate, zip(*parts, strict=True))
        return cls(signal, labels, source_rows, quantiles, ratios, kept_fraction)


def _assign_ratios(
    rows: Array, quantiles: Array, ratios: tuple[RateRatio, ...], rng: np.random.Generator
) -> list[tuple[Array, float]]:
    """Split `rows` into groups of similar SNR, each with its resampling ratio."""
    choices = rng.choice(len(ratios), len(rows), p=[part.fraction for part in ratios])
    groups: list[tuple[Array, float]] = []
    for index, part in enumerate(ratios):
        if not len(selected := rows[choices == index]):
            continue
        count = min(len(selected), max(-(-len(selected) // _MAX_GROUP_SIZE), 1 if part.is_confirmed else 8))
        exponents = rng.permutation(np.linspace(-1, 1, count)) * (not part.is_confirmed)
        parts = np.array_split(selected[quantiles[selected].argsort()], count)
        groups += zip(parts, part.ratio * _UNCONFIRMED_RATIO_SPREAD**exponents, strict=True)
    return groups


def _resample_frames(signal: Array, ratio: float, measurements: DomainMeasurements, rng: np.random.Generator) -> Array:
    """Resample frames and keep their length: crop them at random positions, or splice several."""
    length = signal.shape[1]
    if abs(ratio - 1) < 0.01:
        return signal
    if ratio > 1:
        max_start = max(length - 1 - (length - 0.5) / ratio, 0)
        resampled = np.empty_like(signal)
        for rows in np.array_split(rng.permutation(len(signal)), min(4, len(signal))):
            resampled[rows] = resample(signal[rows], ratio, rng.uniform(0, max_start), length)
        return resampled
    segments = resample(signal, ratio)
    samples_per_symbol = ratio / measurements.source_symbol_rate if measurements.source_symbol_rate else 4
    overlap = int(np.clip(1.5 * samples_per_symbol, 1, max(segments.shape[1] // 4, 1)))
    return splice_segments(segments, length, overlap, measurements.source.receiver.phase is None, rng)
