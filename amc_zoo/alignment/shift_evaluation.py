"""The label-free test of a `DomainShift`: can the transformed source be distinguished from the target?"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from amc_zoo.alignment.domain_shift import DomainMeasurements, DomainShift, SpectrumModel
from amc_zoo.alignment.source_pool import SourcePool
from amc_zoo.alignment.transform import Randomisation, ShiftTransform
from amc_zoo.alignment.two_sample import MixtureTest, SignalFeatures
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, normalise_rms
from amc_zoo.dsp.estimation.psd import compute_periodograms
from amc_zoo.simulation.impairments.interference import add_noise
from amc_zoo.simulation.transmitters.out_of_distribution import draw_outliers

_MAX_FRAME_LENGTH = 256  # longer frames are split, which bounds the cost of each evaluation
_SOURCE_SAMPLE_COUNT, _TARGET_SAMPLE_COUNT = 2**17, 2**18
_MIN_CLASS_FRAME_COUNT = 8
# Both sides get this noise, so that differences far below the signal, which no classifier uses, do not dominate.
_DITHER_SNR_DB = 17


class Evaluation(NamedTuple):
    """A hypothesis with its fitted `response`, its `MixtureTest` statistic, and the source classes' weights."""

    shift: DomainShift
    distance: float
    class_weights: Array


class HypothesisTest:
    """Evaluates hypotheses on fixed samples of both domains, with common random numbers.

    Attributes:
        target: the complex target frames that hypotheses are compared with.
        outlier_distance: the statistic for a mixture of outliers alone, with no source class.
        tolerance: differences of the statistic below this are not significant.
    """

    def __init__(self, source: Frames, target: Frames, measurements: DomainMeasurements, seed: int) -> None:
        self.measurements, self.seed = measurements, seed
        rng, length = np.random.default_rng(seed), min(source.length, _MAX_FRAME_LENGTH)
        self._pool_size = max(_SOURCE_SAMPLE_COUNT // length, _MIN_CLASS_FRAME_COUNT * len(source.classes))
        self._source = source.sample(8 * self._pool_size, seed).cut(length)
        target_count = _TARGET_SAMPLE_COUNT // length
        signal = target.sample(target_count).cut(length).sample(target_count).signal
        self.target = measurements.create_degradation().apply(signal, rng)
        self.tolerance = 5e-4 + 0.05 / len(self.target)
        self._target_psd = compute_periodograms(self.target).mean(0)
        rates = [*(line.frequency for line in measurements.target_lines[:3]), measurements.source_symbol_rate]
        dithered = self._add_dither(self.target, 1)
        self._features = SignalFeatures([dithered, measurements.source.sample], list(filter(None, rates)), length)
        self._test = MixtureTest(self._features.compute(dithered))
        outliers, kinds = draw_outliers(self._pool_size // 2, length, rng)
        self._outlier_cdfs = self._test.compute_cdfs(self._features.compute(outliers), kinds)
        self.outlier_distance = self._test.compute_distance(self._outlier_cdfs)[0]
        self._pools: dict[object, SourcePool] = {}
        self._evaluations: dict[DomainShift, Evaluation] = {}

    def evaluate(self, shift: DomainShift, class_weights: Array | None = None) -> Evaluation:
        """Test `shift`. `class_weights`, from an earlier evaluation, weight the PSD that a spectrum is fitted to."""
        if shift not in self._evaluations:
            key = shift.ratios, shift.has_measured_noise and self.measurements.kept_fraction < 1
            if key not in self._pools:
                rng = np.random.default_rng([self.seed, 1])
                self._pools[key] = SourcePool.build(self._source, self.measurements, shift, self._pool_size, rng)
            pool, fitted = self._pools[key], replace(shift, response=None)
            signal = self._transform_pool(pool, fitted)
            if shift.spectrum_model:
                response = self._fit_response(shift.spectrum_model, signal, pool.labels, class_weights)
                signal = self._transform_pool(pool, fitted := replace(shift, response=response))
            cdfs = self._test.compute_cdfs(self._features.compute(self._add_dither(signal, 2)), pool.labels)
            distance, weights = self._test.compute_distance(cdfs, self._outlier_cdfs)
            self._evaluations[shift] = Evaluation(fitted, distance, weights[: len(cdfs[1])])
        return self._evaluations[shift]

    def _add_dither(self, signal: Array, stream: int) -> Array:
        return normalise_rms(add_noise(signal, _DITHER_SNR_DB, np.random.default_rng([self.seed, stream, 2])))

    def _transform_pool(self, pool: SourcePool, shift: DomainShift) -> Array:
        transform = ShiftTransform(self.measurements, shift, Randomisation())
        return transform.apply(pool, np.arange(len(pool.labels)), self.seed)

    def _fit_response(self, model: SpectrumModel, signal: Array, labels: Array, class_weights: Array | None) -> Array:
        """Return the amplitude spectrum with which `model` turns the PSD of `signal` into the target's."""
        periodograms, target_psd = compute_periodograms(signal), self._target_psd + 1e-9
        class_psds = np.array([periodograms[labels == label].mean(0) for label in np.unique(labels)])
        weights = np.full(len(class_psds), 0.5 / len(class_psds)) + (0 if class_weights is None else class_weights)
        psd = np.average(class_psds, 0, weights) + 1e-9
        ratio = target_psd / psd
        if model is SpectrumModel.RECEIVE_FILTER:
            return np.sqrt(ratio)
        if model is SpectrumModel.ADDITIVE:
            # The signal's own scale is a low quantile of the ratio over the bins that hold its power.
            scale = np.quantile(ratio, 0.35, weights=psd, method="inverted_cdf")
            return np.sqrt(np.maximum(ratio / scale - 1.3, 0) * psd)
        source_floor, target_floor = np.quantile(psd, 0.15), np.quantile(target_psd, 0.15)
        regulariser = 0.3 * source_floor + 0.003 * psd.max()
        target_excess, source_excess = np.maximum(target_psd - target_floor, 0), np.maximum(psd - source_floor, 0)
        return np.sqrt((target_excess + regulariser) / (source_excess + regulariser))
