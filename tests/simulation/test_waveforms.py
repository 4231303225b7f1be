import numpy as np
import pytest
from scipy import signal, stats

from amc_zoo import InputError
from amc_zoo.dsp.modulations import MODULATIONS, find_modulation, normalise_class_name
from amc_zoo.dsp.pulses import compute_rrc_pulse
from amc_zoo.simulation.impairments.interference import add_noise
from amc_zoo.simulation.transmitters.waveforms import modulate


def compute_psd(frames):
    frequencies, density = signal.welch(frames, nperseg=512, return_onesided=False, detrend=False)
    return frequencies, density.mean(0) / density.mean(0).sum()


@pytest.mark.parametrize("name", MODULATIONS)
def test_every_modulation_has_unit_power_and_no_transient(name, rng):
    power = np.abs(modulate(MODULATIONS[name], 3000, 200, 5.3, rng)) ** 2
    assert [power.mean(), power[:, :4].mean(), power[:, -4:].mean()] == pytest.approx([1, 1, 1], abs=0.08)


@pytest.mark.parametrize("name", [name for name in MODULATIONS if "APSK" in name or "QAM" in name])
def test_constellations_have_as_many_points_as_their_names_say(name):
    assert len(set(np.round(MODULATIONS[name].points, 3))) == int("".join(filter(str.isdigit, name)))


@pytest.mark.parametrize("rolloff", [0.1, 0.35, 1])
def test_the_pulse_is_a_nyquist_pulse_of_unit_energy(rolloff):
    pulse = compute_rrc_pulse(np.arange(-800, 801) / 8, rolloff)
    assert np.convolve(pulse, pulse)[1600::8][:6] / 8 == pytest.approx([1, 0, 0, 0, 0, 0], abs=1e-3)


@pytest.mark.parametrize(("sps", "rolloff"), [(8, 0.35), (3.3, 0.2), (5.5, 0.8)])
def test_the_spectrum_is_a_raised_cosine(sps, rolloff, rng):
    frequencies, power = compute_psd(modulate(MODULATIONS["QAM16"], 400, 2048, sps, rng, rolloff))
    edge = np.clip((abs(frequencies) * sps - (1 - rolloff) / 2) / rolloff, 0, 1)
    theory = np.cos(np.pi / 2 * edge) ** 2
    assert power / power.max() == pytest.approx(theory, abs=0.12)
    assert power[edge == 1].sum() < 1e-3


@pytest.mark.parametrize(("name", "side", "es_n0"), [("QPSK", 2, 7), ("QAM16", 4, 14)])
def test_symbol_error_rate_agrees_with_theory(name, side, es_n0, rng):
    sps, points = 16, MODULATIONS[name].points
    clean = modulate(MODULATIONS[name], 256, 4096, sps, rng)
    taps = compute_rrc_pulse(np.arange(-8 * sps, 8 * sps + 1) / sps, 0.35)[None] / sps
    sent, received = (
        signal.fftconvolve(x, taps, "valid", 1)[:, : 200 * sps].reshape(256, 200, sps)
        for x in (clean, add_noise(clean, es_n0 - 10 * np.log10(sps), rng))
    )
    timing = np.abs(sent[..., None] - points).min(-1).mean(1).argmin(1)
    sent, received = (np.abs(x[np.arange(256), :, timing][..., None] - points).argmin(-1) for x in (sent, received))
    component_error_rate = 2 * (1 - 1 / side) * stats.norm.sf(np.sqrt(3 * 10 ** (es_n0 / 10) / (side**2 - 1)))
    assert np.mean(sent != received) == pytest.approx(1 - (1 - component_error_rate) ** 2, rel=0.12)


@pytest.mark.parametrize(("name", "tones"), [("2FSK", [0.5]), ("CPFSK", [0.25]), ("4FSK", [0.5, 1.5])])
def test_fsk_tones_lie_at_half_the_index_times_the_level(name, tones, rng):
    frames = modulate(MODULATIONS[name], 50, 600, 12.5, rng)
    frequency = abs(np.angle(frames[:, 1:] * frames[:, :-1].conj())) * 12.5 / (2 * np.pi)
    assert np.abs(frames) == pytest.approx(1, abs=1e-4)
    assert frequency.max() < max(tones) + 0.01  # no phase jump, not between blocks either
    for tone in tones:
        assert np.mean(abs(frequency - tone) < 0.01) > 0.9 / len(tones)


def test_gmsk_has_its_textbook_occupied_bandwidth(rng):
    frequencies, power = compute_psd(modulate(MODULATIONS["GMSK"], 200, 2048, 8, rng))
    assert power[abs(frequencies) * 8 <= 0.91 / 2].sum() == pytest.approx(0.99, abs=0.003)


def test_sidebands_and_carriers(rng):
    frequencies, power = compute_psd(modulate(MODULATIONS["AM-SSB-SC"], 200, 1024, 8, rng))
    assert power[(frequencies > -0.003) & (frequencies < 0.066)].sum() > 0.99
    assert abs(modulate(MODULATIONS["AM-DSB-WC"], 200, 1024, 8, rng).mean()) ** 2 == pytest.approx(0.9, abs=0.02)


def test_aliases():
    assert find_modulation("qam-16") is find_modulation("16QAM") is MODULATIONS["QAM16"]
    assert len({normalise_class_name(name) for name in MODULATIONS}) == len(MODULATIONS)
    with pytest.raises(InputError, match="unknown modulation 'OFDM'"):
        find_modulation("OFDM")
