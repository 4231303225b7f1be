"""A two-sample test that is insensitive to class proportions, and the signal features that it is used with."""

from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage
from scipy.optimize import nnls

from amc_zoo.dsp.arrays import Array, compute_phasor, compute_power, normalise_rms
from amc_zoo.dsp.estimation.psd import compute_periodograms, interpolate_spectrum

_SUM_CONSTRAINT_WEIGHT = 10  # of the least-squares row that makes the mixture weights sum to one
_BAND_COUNT = 32
_LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24)
_AMPLITUDE_QUANTILES = np.array([0.03, 0.15, 0.35, 0.65, 0.85, 0.97, 1])


class MixtureTest:
    """Measures how far a target is from the closest mixture of some groups of frames, such as classes.

    The statistic is the mean squared difference of the features' cumulative distribution functions (CDFs) at the
    target's quantiles, as in the Cramér-von Mises test, minus its expected value under sampling noise. It is near 0
    if the target is such a mixture, and does not depend on the scale of any feature.

    Args:
        target_features: arrays (frame_count, feature_count). Each array has the same total weight.
    """

    def __init__(
        self, target_features: Sequence[Array], quantiles: Sequence[float] = (0.1, 0.3, 0.5, 0.7, 0.9)
    ) -> None:
        self.thresholds = np.quantile(np.hstack(target_features), quantiles, 0).astype(np.float32)
        weights = np.concatenate([np.full(part.shape[1], 1 / part.shape[1]) for part in target_features])
        self.weights = np.tile(weights, len(quantiles)) / (len(target_features) * len(quantiles))
        (self.target_cdf,), (self.target_count,) = self.compute_cdfs(target_features, np.zeros(len(target_features[0])))

    def compute_cdfs(self, features: Sequence[Array], groups: Array) -> tuple[Array, Array]:
        """Return each group's CDF values (group_count, threshold_count), and its frame count."""
        indicators = (np.hstack(features)[:, None] <= self.thresholds).reshape(len(groups), -1).astype(np.float32)
        membership = (groups == np.unique(groups)[:, None]).astype(np.float32)
        counts = membership.sum(1)
        return membership @ indicators / counts[:, None], counts

    def compute_distance(self, *parts: tuple[Array, Array]) -> tuple[float, Array]:
        """Return the statistic and the mixture weights, for the groups of one or more results of `compute_cdfs`."""
        cdfs, counts = map(np.concatenate, zip(*parts, strict=True))
        scale, target = np.sqrt(self.weights), self.target_cdf
        matrix = np.vstack([(cdfs * scale).T, np.full(len(cdfs), _SUM_CONSTRAINT_WEIGHT)])
        mixture, _ = nnls(matrix, np.append(target * scale, _SUM_CONSTRAINT_WEIGHT), maxiter=50 * len(cdfs))
        variance = mixture**2 / counts @ (cdfs * (1 - cdfs)) + target * (1 - target) / self.target_count
        return max(float(((mixture @ cdfs - target) ** 2 - variance) @ self.weights), 0.0), mixture


class SignalFeatures:
    """Computes features of unit-RMS frames that respond to the symbol rate, the noise and most impairments.

    Args:
        references: sets of frames. Some features are computed after a filter shaped like each set's mean PSD.
        line_frequencies: candidate symbol rates, in symbols per sample.
    """

    def __init__(self, references: Sequence[Array], line_frequencies: Sequence[float], length: int) -> None:
        self.window = np.hanning(length + 2)[1:-1].astype(np.float32) ** 0.5
        self.line_phasors = compute_phasor(np.arange(length)[:, None] * np.array(line_frequencies or [0.125]))
        self.filters = []
        for signal in references:
            psd = ndimage.uniform_filter1d(compute_periodograms(signal).mean(0), 5, mode="wrap").clip(0)
            self.filters.append(interpolate_spectrum(np.sqrt(psd / (psd + 0.15 * psd.max())), fft.fftfreq(length)))

    def compute(self, signal: Array) -> list[Array]:
        """Return groups of features, each float32 (frame_count, feature_count)."""
        count, length = signal.shape
        psd, spectrum = compute_power(fft.fft(signal * self.window)), fft.fft(signal)
        means = np.stack([signal.mean(1), (signal * signal).mean(1)], 1)
        filtered = [self._compute_filtered(normalise_rms(fft.ifft(spectrum * gain))) for gain in self.filters]
        return [
            psd[:, : length // _BAND_COUNT * _BAND_COUNT].reshape(count, _BAND_COUNT, -1).sum(2),
            np.abs(fft.ifft(psd)[:, [lag for lag in _LAGS if lag < length / 2]]),
            _compute_row_quantiles(compute_power(signal)),
            np.hstack([means.real, means.imag]),
            *map(np.hstack, zip(*filtered, strict=True)),
        ]

    def _compute_filtered(self, signal: Array) -> list[Array]:
        """Return amplitude and frequency quantiles, peaks of x, x² and x⁴, and the envelope's bands and lines."""
        length, power, square = signal.shape[1], compute_power(signal), signal * signal
        frequency = (signal[:, 2:] * signal[:, :-2].conj()).imag
        peaks = []
        for psd in (compute_power(fft.fft(series)) for series in (signal, square, square * square)):
            # The small term breaks ties between equal bin frequencies, which the CDF's thresholds need.
            peaks += [psd.max(1) / (psd.sum(1) + 1e-20), np.abs(fft.fftfreq(length))[psd.argmax(1)] + 1e-9 * psd[:, 3]]
        envelope_psd = compute_power(fft.rfft(power - 1))
        return [
            _compute_row_quantiles(power),
            np.hstack([_compute_row_quantiles(frequency)[:, :-1], frequency.mean(1, keepdims=True)]),
            np.stack(peaks, 1),
            np.add.reduceat(envelope_psd, np.unique(np.geomspace(1, length // 2, 9).astype(int)), 1),
            compute_power((power - 1) @ self.line_phasors) / (envelope_psd.sum(1, keepdims=True) + 1e-20),
        ]


def _compute_row_quantiles(values: Array) -> Array:
    return np.sort(values, 1)[:, (_AMPLITUDE_QUANTILES * (values.shape[1] - 1)).astype(int)]
