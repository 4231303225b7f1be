import numpy as np
import pytest
from scipy import ndimage

from amc_zoo.dsp.estimation.keying import measure_fsk, measure_shortest_pulse, measure_staggered_rate
from amc_zoo.dsp.estimation.spectral_lines import has_cyclic_prefix


def add_noise(samples, rng):
    return (samples + 0.04 * rng.standard_normal(2 * len(samples)).view(complex)).astype(np.complex64)


@pytest.mark.parametrize(("level_count", "index", "sigma"), [(2, 4, 0.1), (2, 0.5, 4), (4, 1, 0.1)])
def test_measure_fsk_returns_the_outer_deviation(level_count, index, sigma, rng):
    levels = (2.0 * rng.integers(level_count, size=300) - level_count + 1).repeat(12)
    samples = add_noise(np.exp(1j * np.pi * index / 12 * ndimage.gaussian_filter1d(levels, sigma).cumsum()), rng)
    expected = 1 / 12, index * (level_count - 1) / 24
    assert measure_fsk(samples, 1 / 12, level_count) == pytest.approx(expected, rel=0.08)


def test_measure_fsk_corrects_the_bit_rate_of_a_line_code(rng):
    chips = np.ravel([[1, -1, -1] if bit else [1, 1, -1] for bit in rng.integers(2, size=100)]).repeat(10)
    assert measure_fsk(add_noise(np.exp(0.5j * chips.cumsum()), rng), 1 / 30, 2)[0] == pytest.approx(0.1, rel=0.02)


def test_measure_shortest_pulse_ignores_long_pulses_and_short_gaps(rng):
    envelope = np.concatenate([np.arange(50) < width for width in rng.choice([15, 42, 42], 60)])
    assert measure_shortest_pulse(add_noise(envelope, rng)) == pytest.approx(15, rel=0.05)


def test_measure_staggered_rate_returns_the_rate_of_one_component(rng):
    i, q = ndimage.gaussian_filter1d(rng.choice([-1.0, 1], (2, 800)).repeat(10, 1), 3)
    assert measure_staggered_rate(add_noise(i + 1j * np.roll(q, 5), rng)) == pytest.approx(0.1, rel=0.01)


@pytest.mark.parametrize("prefix_length", [0, 100])
def test_has_cyclic_prefix_distinguishes_ofdm_from_noise(prefix_length, rng):
    blocks = np.fft.ifft(rng.standard_normal((40, 320)).view(complex), 800) * 40
    samples = np.hstack([blocks[:, 800 - prefix_length :], blocks]).ravel()
    assert has_cyclic_prefix(add_noise(samples, rng), 0.2) == bool(prefix_length)
