import numpy as np
import pytest
from scipy import signal, special, stats

from amc_zoo.dsp import Domain, Fading
from amc_zoo.dsp.arrays import draw_complex_normal
from amc_zoo.dsp.mixer import add_iq_imbalance_and_dc, compute_image_gain, shift_carrier


def test_noise_is_circular_gaussian(rng):
    noise = draw_complex_normal((20000,), rng)
    assert stats.kstest(np.concatenate([noise.real, noise.imag]) * np.sqrt(2), "norm").pvalue > 0.01
    assert abs(np.mean(noise**2)) < 0.03


@pytest.mark.parametrize("fading", [None, Fading()])
@pytest.mark.parametrize(("snr", "sps"), [(-4, 8), (10, 4), (20, 16)])
def test_domain_simulates_the_requested_snr(snr, sps, fading, monkeypatch, rng):
    monkeypatch.setattr(
        "amc_zoo.simulation.domain.normalise_rms", lambda frames: frames
    )  # SNR is a mean over the fading
    frames = Domain(["QPSK"], [snr], sps, 256, fading=fading).simulate("QPSK", snr, 4000, rng)
    frequencies, density = signal.periodogram(frames, window="hann", return_onesided=False, detrend=False)
    noise = density[:, abs(frequencies) > 0.3].mean()
    assert 10 * np.log10(density.mean() / noise - 1) == pytest.approx(snr, abs=0.2)


@pytest.mark.parametrize("k", [0, 4, 10])
def test_the_first_path_is_rician_and_the_others_rayleigh(k, rng):
    gains = np.abs(Fading(k_factor=k).draw_path_gains(5000, 32, rng)[..., -1])
    assert stats.kstest(gains[:, 0], stats.rice(np.sqrt(2 * k), scale=(2 * k + 2) ** -0.5).cdf).pvalue > 0.01
    assert stats.kstest(gains[:, 1], stats.rayleigh(scale=0.5**0.5).cdf).pvalue > 0.01


def test_fading_autocorrelation_follows_jakes_model(rng):
    gains = Fading(doppler=0.01).draw_path_gains(8000, 200, rng)[:, 1]
    assert np.mean(gains * gains[:, :1].conj(), 0) == pytest.approx(special.j0(0.02 * np.pi * np.arange(200)), abs=0.04)


@pytest.mark.parametrize("delays", [(0, 0.9, 1.7), (0, 3.5, 30.2)])
def test_multipath_is_a_sum_of_delayed_and_faded_copies(delays, rng):
    fading, frames = Fading(delays), draw_complex_normal((5, 101), rng)
    gains = fading.draw_path_gains(5, 101 - fading.memory, np.random.default_rng(1))
    expected = sum(
        gains[:, path]
        * gain
        * signal.lfilter(np.sinc(np.arange(fading.memory + 1) - delay), 1, frames)[:, fading.memory :]
        for path, (delay, gain) in enumerate(zip(delays, fading.gains, strict=True))
    )
    assert fading.apply(frames, np.random.default_rng(1)) == pytest.approx(expected / np.sqrt(1.73), abs=1e-4)


def test_carrier_shift():
    assert shift_carrier(np.ones((1, 4), np.complex64), 0.25, 0.5)[0] == pytest.approx([-1, -1j, 1, 1j], abs=1e-6)


def test_iq_imbalance_matches_a_mixer_with_a_skewed_q_component(rng):
    frames, gain, skew = draw_complex_normal((1, 50), rng), 10 ** (2 / 20), np.radians(10)
    mixed = frames.real + 1j * gain * (frames.imag * np.cos(skew) + frames.real * np.sin(skew))
    ratio = add_iq_imbalance_and_dc(frames, compute_image_gain(2, 10), 0) / mixed
    assert ratio == pytest.approx(np.full_like(ratio, ratio[0, 0]), abs=1e-5)


def test_clock_offset_spreads_the_symbol_rate(rng):
    frames = Domain(["2FSK"], [80], 8, 256, clock_offset=0.01).simulate("2FSK", 80, 4000, rng)
    tones = np.median(abs(np.angle(frames[:, 1:] * frames[:, :-1].conj())), 1)
    assert np.std(tones / (np.pi / 8)) == pytest.approx(0.01, rel=0.15)
