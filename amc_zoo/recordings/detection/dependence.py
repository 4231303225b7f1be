"""A test of whether two parts of a spectrum come from one transmitter.

The fourth-order cumulants of independent signals add. Those of FSK's tones, of a carrier and its sidebands, or of a
main lobe and its side lobes do not.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array

_SEGMENT_COUNT, _MIN_SEGMENT_COUNT = 12, 2.5


class Dependence(NamedTuple):
    """The cumulant of the sum less those of the parts, over twice the product of the parts' powers.

    Attributes:
        value: 0 for independent signals, -2 for FSK's two tones and 1 for AM's carrier and sidebands. It is measured
            within short segments, so that gain steps and fading do not count.
        score: `value` in standard errors.
        slow_value: `value` for changes between segments too.
    """

    value: float
    score: float
    slow_value: float


def measure_dependence(first: Array, second: Array) -> Dependence:
    """Measure it for two complex64 spectra of the same shape (bin_count,), which are nonzero in different bins."""
    size = _SEGMENT_COUNT * fft.next_fast_len(max(int(1.5 * len(first) / _SEGMENT_COUNT), 4))
    series = np.empty((3, size), np.complex64)
    series[:2] = fft.ifft(np.stack([first, second]), size)
    series[2] = series[0] + series[1]
    powers = np.abs(series).astype(float).reshape(3, _SEGMENT_COUNT, -1) ** 2
    means, squares = powers.sum(2) / powers.shape[2], np.vecdot(powers, powers) / powers.shape[2]

    def compute_excess(means: Array, squares: Array) -> Array:
        variances = squares - means**2
        return variances[2] - variances[0] - variances[1] - 2 * means[0] * means[1]

    products, excess = 2 * means[0] * means[1] + 1e-200, compute_excess(means, squares)
    value, overall = excess.sum() / products.sum(), means.sum(1) / _SEGMENT_COUNT
    if products.sum() ** 2 < _MIN_SEGMENT_COUNT * (products @ products):
        return Dependence(0, 0, 0)  # the parts are seldom on together
    error = np.linalg.norm(excess - value * products) / products.sum()
    slow_value = compute_excess(overall, squares.sum(1) / _SEGMENT_COUNT) / (2 * overall[0] * overall[1] + 1e-200)
    return Dependence(float(value), float(abs(value) / (error + 1e-9)), float(slow_value))


def measure_kurtosis(spectrum: Array) -> float:
    """Measure E|x|⁴ / (E|x|²)² of the signal with this spectrum, without its ends: 1 if constant, 2 for noise."""
    series = fft.ifft(spectrum, fft.next_fast_len(len(spectrum)))
    powers = np.abs(series[len(series) // 8 : -len(series) // 8]).astype(float) ** 2
    return float(len(powers) * (powers @ powers) / (powers.sum() ** 2 + 1e-300))
