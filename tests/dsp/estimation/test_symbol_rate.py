import numpy as np
import pytest
import scipy.signal

from amc_zoo.dsp.arrays import draw_complex_normal
from amc_zoo.dsp.estimation.psd import compute_periodograms
from amc_zoo.dsp.estimation.symbol_rate import find_peaks


@pytest.mark.parametrize("distance", [1, 4, 25.6])
def test_find_peaks_agrees_with_scipy(distance, rng):
    values = rng.normal(size=600)
    assert np.array_equal(find_peaks(values, distance), scipy.signal.find_peaks(values, 0, distance=distance)[0])


@pytest.mark.parametrize("length", [51, 128])
def test_periodograms_agree_with_scipy(length, rng):
    signal = draw_complex_normal((2, length), rng)
    expected = scipy.signal.periodogram(signal, 1, ("tukey", 0.5), 128, False, False)[1]
    assert compute_periodograms(signal) == pytest.approx(expected, abs=1e-4)
