"""The ratio of two domains' symbol rates, from spectral lines and the shape of the PSD."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import nnls

from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.estimation.psd import compute_autocorrelation, compute_smoothed_psd
from amc_zoo.dsp.estimation.symbol_rate import SpectralLine, select_fundamental

MAX_RATIO = 16
_MIN_POWER_FRACTION = 0.12  # of the power, for a rate to count as part of a mixture


class RateRatio(NamedTuple):
    """`fraction` of the target has `ratio` times the source's samples per symbol; `is_confirmed` by a spectral line."""

    ratio: float
    fraction: float
    is_confirmed: bool


class SpectrumFit:
    """Fits the target's mean PSD as white noise plus the source's classes at other symbol rates.

    Args:
        source_classes, target: complex64 frames (frame_count, frame_length).
    """

    def __init__(self, source_classes: Sequence[Array], target: Array) -> None:
        self.lags = np.arange(min(target.shape[1] // 4, 256))
        correlations = np.array([compute_autocorrelation(frames) for frames in source_classes])
        correlations[:, 0] -= compute_smoothed_psd(correlations[:, : len(self.lags)]).min(1)
        two_sided = np.concatenate([correlations[:, :0:-1].conj(), correlations], 1)
        self.correlation = CubicSpline(np.arange(1 - target.shape[1], target.shape[1]), two_sided, 1, extrapolate=False)
        self.spectrum = compute_smoothed_psd(compute_autocorrelation(target)[: len(self.lags)])
        self.scale = self.spectrum + 0.03 * np.ptp(self.spectrum)

    def __call__(self, ratios: Sequence[float]) -> tuple[float, Array]:
        """Return the relative RMS residual, and the fraction of the signal power at each ratio."""
        correlations = np.concatenate([np.nan_to_num(self.correlation(self.lags / ratio)) for ratio in ratios])
        spectra = np.vstack([compute_smoothed_psd(correlations), np.ones(len(self.spectrum))])
        weights, residual = nnls((spectra / self.scale).T, self.spectrum / self.scale, maxiter=50 * len(spectra))
        powers = (weights[:-1] * correlations[:, 0].real).reshape(len(ratios), -1).sum(1)
        return residual / np.sqrt(len(self.spectrum)), powers / max(powers.sum(), 1e-12)


def estimate_rate_ratios(
    fit: SpectrumFit, source_rate: float | None, target_lines: Sequence[SpectralLine]
) -> list[RateRatio]:
    """Estimate the target's samples per symbol over the source's: several ratios if the target mixes rates.

    Spectral lines give exact candidates, which the PSD fit accepts or rejects. If it rejects all, the fit alone
    gives an unconfirmed ratio. Ratios are within 1 / `MAX_RATIO` and `MAX_RATIO`.
    """
    grid = np.geomspace(1 / MAX_RATIO, MAX_RATIO, 97)
    residuals = np.array([fit([ratio])[0] for ratio in grid])
    shape_ratio = float(np.exp(np.log(grid[residuals <= 1.5 * residuals.min() + 0.01]).mean()))
    target_rate = select_fundamental(target_lines)
    if source_rate is None or target_rate is None:
        return [RateRatio(shape_ratio, 1.0, False)]
    # Either line may be a harmonic of one too weak or too low to show in a short frame.
    harmonics = [order * source_rate / target_rate for order in (1, 2, 3, 1 / 2, 1 / 3)]
    ratios = [min(harmonics, key=lambda ratio: (fit([ratio])[0] + 0.01) * (1 if ratio == harmonics[0] else 2))]
    for line in target_lines[:6]:
        # Harmonics above half the sample rate alias, and would be taken for another symbol rate.
        aliases = [
            1 - order * source_rate / ratio for ratio in ratios for order in (2, 3) if order * source_rate / ratio > 0.5
        ]
        if all(abs(abs(frequency) - line.frequency) > 0.005 for frequency in aliases):
            residual, fractions = fit([*ratios, source_rate / line.frequency])
            if fractions.min() > _MIN_POWER_FRACTION and residual + 0.005 < 0.6 * fit(ratios)[0]:
                ratios.append(source_rate / line.frequency)
    if fit(ratios)[0] > 4 * residuals.min() + 0.05 or not 1 / MAX_RATIO <= min(ratios) <= max(ratios) <= MAX_RATIO:
        return [RateRatio(shape_ratio, 1.0, False)]
    confirmed_count = len(ratios)
    if confirmed_count > 1:
        # In a mixture the slowest rate has the weakest line, and may show only in the spectrum's shape.
        slower = min(max(ratios) * np.geomspace(1.4, 4, 10), key=lambda ratio: fit([*ratios, ratio])[0])
        residual, fractions = fit([*ratios, slower])
        if fractions[-1] > _MIN_POWER_FRACTION and residual < 0.8 * fit(ratios)[0]:
            ratios.append(slower)
    fractions = fit(ratios)[1] + 1 / len(ratios)  # the fit is imprecise, so average it with equal fractions
    return [
        RateRatio(float(ratio), float(fractions[index] / fractions.sum()), index < confirmed_count)
        for index, ratio in enumerate(ratios)
    ]
