"""Endless supplies of training frames: the aligned source, and the augmented target."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from amc_zoo.alignment.augmentation import augment_frames
from amc_zoo.alignment.domain_shift import SAME_RATE, DomainShift, compute_mean_ratio
from amc_zoo.alignment.domain_statistics import compute_noise_quantiles
from amc_zoo.alignment.search import Alignment, AlignmentConfig, align_source
from amc_zoo.alignment.source_groups import group_source_rows
from amc_zoo.alignment.source_pool import SourcePool
from amc_zoo.alignment.transform import Randomisation, ShiftTransform
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, compute_phasor
from amc_zoo.simulation.impairments.interference import add_band_noise

_POOL_SAMPLE_COUNT = 2**23
# The less of the target a shift explains, the more the training frames deviate from it: (distances, values).
_SHIFT_PROBABILITIES = (3e-4, 1.5e-3), (0.95, 0.6)
_BROAD_PROBABILITIES = (1e-3, 8e-3), (0.02, 0.2)
_MIN_UNEXPLAINED_DISTANCE = 3e-3
_HEDGED_FRACTION = 0.4  # of the frames, for the rejected rate hypotheses, if the target remains unexplained


def select_randomisation(distance: float, is_enabled: bool = True) -> Randomisation:
    """Select the randomisation for a shift that leaves `distance` between the source and the target."""
    shift_probability, broad_probability = (
        float(np.interp(np.log(distance + 1e-9), np.log(distances), values))
        for distances, values in (_SHIFT_PROBABILITIES, _BROAD_PROBABILITIES)
    )
    return Randomisation(shift_probability, broad_probability * is_enabled, is_enabled)


def align_sources(source: Frames, target: Frames, config: AlignmentConfig, seed: int) -> list[tuple[Array, Alignment]]:
    """Align each domain of `source` with the target. Return their rows and alignments, the closest first."""
    groups = group_source_rows(source)
    parts = (source if len(groups) == 1 else source[rows] for rows in groups)
    alignments = [align_source(part, target, config, seed) for part in parts]
    return sorted(zip(groups, alignments, strict=True), key=lambda item: -_compute_source_weight(item[1]))


def _compute_source_weight(alignment: Alignment) -> float:
    """Prefer a source that explains the target, and that needs no more noise than the target has."""
    missing_noise = float(alignment.measurements.compute_missing_noise(np.linspace(0, 1, 9)).mean())
    return (1e-3 if alignment.rejection else 1) / ((alignment.distance + 5e-4) * (missing_noise + 0.03)) ** 2


class AlignedSourceSampler:
    """Draws labelled source frames that are transformed to resemble the target.

    Args:
        domains: the rows of each source domain, with its alignment.
        randomisations: one for each domain.
    """

    def __init__(
        self,
        source: Frames,
        domains: Sequence[tuple[Array, Alignment]],
        randomisations: Sequence[Randomisation],
        rng: np.random.Generator,
    ) -> None:
        self.source = source
        self.pools: list[SourcePool] = []
        self.transforms: list[ShiftTransform] = []
        self.label_columns = replace(source, iq=np.empty((len(source), 0)), snr=None, recording=None)
        size = _POOL_SAMPLE_COUNT // source.length // len(domains)
        weights = []
        for (rows, alignment), randomisation in zip(domains, randomisations, strict=True):
            shift, frames = _hedge_rates(alignment), source if len(rows) == len(source) else source[rows]
            pool = SourcePool.build(frames, alignment.measurements, shift, size, rng)
            self.pools.append(replace(pool, source_rows=rows[pool.source_rows]))
            self.transforms.append(ShiftTransform(alignment.measurements, shift, randomisation))
            weights.append(np.full(len(pool.labels), _compute_source_weight(alignment)))
        # Each class keeps its proportion of the source, whichever domains contain it.
        labels, weight = np.concatenate([pool.labels for pool in self.pools]), np.concatenate(weights)
        weight *= np.bincount(source.known_labels)[labels] / np.bincount(labels, weight)[labels]
        self._cumulative_weights = weight.cumsum() / weight.sum()

    def draw(
        self, count: int, rng: np.random.Generator, is_outlier: Array | None = None, **changes: float
    ) -> tuple[Array, Array]:
        """Draw complex64 (count, frame_length) frames, and the row of the source that each comes from.

        Args:
            is_outlier: marks the frames in which an outlier replaces the modulated signal.
            changes: factors on the probabilities of `Randomisation`, by field name.
        """
        indices = np.searchsorted(self._cumulative_weights[:-1], rng.random(count))
        signal, source_rows = np.empty((count, self.source.length), np.complex64), np.empty(count, np.int64)
        for pool, transform in zip(self.pools, self.transforms, strict=True):
            if (mask := (indices >= 0) & (indices < len(pool.labels))).any():
                scaled = {name: factor * getattr(transform.randomisation, name) for name, factor in changes.items()}
                transform = replace(transform, randomisation=replace(transform.randomisation, **scaled))
                outliers = None if is_outlier is None else is_outlier[mask]
                signal[mask] = transform.apply(pool, indices[mask], int(rng.integers(2**32)), outliers)
                source_rows[mask] = pool.source_rows[indices[mask]]
            indices = indices - len(pool.labels)
        return signal, source_rows


def _hedge_rates(alignment: Alignment) -> DomainShift:
    shift = alignment.shift
    alternative = SAME_RATE if shift.ratios == alignment.measurements.ratios else alignment.measurements.ratios
    is_rate_confirmed = shift.ratios == alignment.measurements.ratios and shift.ratios[0].is_confirmed
    if alignment.distance < _MIN_UNEXPLAINED_DISTANCE or alignment.rejection or is_rate_confirmed:
        return shift
    weighted = ((shift.ratios, 1 - _HEDGED_FRACTION), (alternative, _HEDGED_FRACTION))
    ratios = tuple(part._replace(fraction=part.fraction * weight) for parts, weight in weighted for part in parts)
    return replace(shift, ratios=ratios)


class AugmentedTargetSampler:
    """Draws target frames under the transforms that leave the target's distribution unchanged."""

    def __init__(self, target: Frames, alignment: Alignment, is_enabled: bool = True) -> None:
        self.signal, self.shift, self.is_enabled = target.signal, alignment.shift, is_enabled
        measurements = alignment.measurements
        self.is_asymmetric = len(measurements.source.asymmetric_class_indices) > 0
        has_noise_estimate = self.shift.has_measured_noise and not self.shift.spectrum_model
        quantiles = compute_noise_quantiles(self.signal)
        self.missing_noise = measurements.compute_missing_noise(quantiles) * has_noise_estimate
        # Conjugation or reversal would replace the target's one channel or interferer with a different one.
        self.is_asymmetric |= bool(self.shift.spectrum_model or self.shift.tone) or alignment.distance > 0.01

    def draw(self, rows: Array, rng: np.random.Generator, noise_fraction: float | Array = 0.0) -> Array:
        """Return complex64 frames. `noise_fraction` scales the noise that would make them as noisy as the source."""
        receiver = self.shift.receiver
        signal = receiver.correct_impairments(self.signal[rows])
        if self.is_enabled and not self.is_asymmetric:
            signal = augment_frames(signal, rng, rotation_probability=receiver.phase is None)
        elif self.is_enabled and receiver.phase is None:
            signal = signal * compute_phasor(rng.random((len(rows), 1)))
        band = 1 / compute_mean_ratio(self.shift.ratios)
        return receiver.apply(add_band_noise(signal, self.missing_noise[rows] * noise_fraction, 0, band, rng))
