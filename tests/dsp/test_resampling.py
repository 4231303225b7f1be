import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amc_zoo.dsp.resampling import resample, splice_segments


@given(ratio=st.floats(0.3, 6), start=st.floats(0, 20), frequency=st.floats(-0.04, 0.04))
def test_resample_preserves_a_tone(ratio, start, frequency):
    resampled = resample(np.exp(2j * np.pi * frequency * np.arange(128))[None].astype(np.complex64), ratio, start)[0]
    expected = np.exp(2j * np.pi * frequency * (start + np.arange(len(resampled)) / ratio))
    assert resampled[3:-3] == pytest.approx(expected[3:-3], abs=0.05)


def test_downsampling_does_not_alias():
    assert np.abs(resample(np.exp(0.6j * np.pi * np.arange(256))[None], 0.25))[0, 4:-4].max() < 0.05


@pytest.mark.parametrize("rotate", [False, True])
def test_splicing_keeps_the_phase_continuous(rotate, rng):
    segments = np.exp(2j * np.pi * (0.05 * np.arange(32) + rng.random((300, 1)))).astype(np.complex64)
    joined = splice_segments(segments, 128, 6, rotate, rng)
    assert joined[:, 1:] * joined[:, :-1].conj() == pytest.approx(np.full((300, 127), np.exp(0.1j * np.pi)), abs=0.05)
