"""Each entry of `IMPAIRMENTS` against its physical definition, and the conditions that `base` trains on."""

import numpy as np
import pytest
from scipy import signal as scipy_signal

from amc_zoo.dsp.pulses import compute_raised_cosine_pulse
from amc_zoo.simulation.broad_conditions import BroadMixture
from amc_zoo.simulation.impairments.filters import compute_butterworth_gain
from amc_zoo.simulation.impairments.randomised import IMPAIRMENTS
from amc_zoo.simulation.transmitters.textbook import draw_textbook_transmission

TIME = np.arange(128)


def apply_to_tones(name, frequency=0.0, strength=1.0):
    phases = np.random.default_rng(1).random((4000, 1))
    tones = np.exp(2j * np.pi * (frequency * TIME + phases)).astype(np.complex64)
    return tones, IMPAIRMENTS[name].apply(tones, np.full(4000, strength), 8, np.random.default_rng(0))


def measure_frequencies(frames):
    return np.angle(frames[:, 1:] * frames[:, :-1].conj()) / (2 * np.pi)


def measure_added_power(name):
    tones, impaired = apply_to_tones(name)
    return np.mean(abs(impaired - tones) ** 2)


def measure_frequency_selectivity(name):
    """The spread of the gain between two tones, which is 0 for a flat channel."""
    pair = np.tile(1 + np.exp(0.5j * np.pi * TIME), (400, 1)).astype(np.complex64)
    spectrum = abs(np.fft.fft(IMPAIRMENTS[name].apply(pair, np.ones(400), 8, np.random.default_rng(0))))
    return np.log(spectrum[:, 32] / spectrum[:, 0]).std() > 0.3


def measure_compression(name):
    steps = np.tile(np.array([0.5, 1.0], np.complex64), (4, 64))
    amplitudes = abs(IMPAIRMENTS[name].apply(steps, np.ones(4), 8, np.random.default_rng(0)))
    return amplitudes[0, 1] / amplitudes[0, 0]


# A measurement at full strength and 8 samples per symbol, and its value in theory.
THEORY = {
    "other FSK modulation indices": (
        lambda name: np.log2(measure_frequencies(apply_to_tones(name, 0.01)[1])[:, 60] / 0.01).mean(),
        (2.4 - 1) / 2,
    ),
    "amplifier compression": (measure_compression, 2 * ((1 + 0.5**2) / (1 + 2**2)) ** 0.25),  # Rapp's model
    "multipath fading": (measure_frequency_selectivity, True),
    "long echoes": (measure_frequency_selectivity, True),
    "fast fading": (lambda name: abs(apply_to_tones(name)[1]).std(1).mean() > 0.2, True),
    "dropouts": (lambda name: np.mean(apply_to_tones(name)[1] == 0), 1 - np.exp(-0.25)),  # Rayleigh's distribution
    "phase noise": (lambda name: measure_frequencies(apply_to_tones(name)[1]).std(), 0.029 / np.sqrt(8)),
    "carrier drift": (lambda name: measure_frequencies(apply_to_tones(name)[1]).max(), 0.04 * 16 * 4 / 127),
    "varying carrier offsets": (lambda name: measure_frequencies(apply_to_tones(name)[1]).max(), 0.45 / 8),
    "co-channel interference": (measure_added_power, 0.25),
    "adjacent-channel interference": (measure_added_power, 1),
    "varying spurs": (measure_added_power, 0.49),
    "impulsive noise": (measure_added_power, 0.02 * 25),
    "a low-pass receive filter": (lambda name: abs(apply_to_tones(name, 0.45 / 8)[1][:, 64]).mean(), 0.5**0.5),
    "varying DC and IQ imbalance": (measure_added_power, 0.2**2 + 0.3**2),
    "clipping": (lambda name: apply_to_tones(name, 0.01, 0.5)[1].real.max(), 0.45),
}


@pytest.mark.parametrize("name", IMPAIRMENTS)
def test_impairment_matches_its_definition(name):
    measure, expected = THEORY[name]
    assert float(measure(name)) == pytest.approx(float(expected), rel=0.07)


def test_butterworth_gain_equals_scipys_analog_filter():
    frequencies = np.linspace(0, 3, 13)
    expected = abs(scipy_signal.freqs(*scipy_signal.butter(4, 1, analog=True), frequencies)[1])
    assert compute_butterworth_gain(frequencies, 4) == pytest.approx(expected)


def test_raised_cosine_pulse_equals_its_closed_form():
    time = np.linspace(-4, 4, 50)
    expected = np.sinc(time) * np.cos(np.pi * 0.3 * time) / (1 - (0.6 * time) ** 2)
    assert compute_raised_cosine_pulse(time, 0.3) == pytest.approx(expected)


def test_textbook_fsk_never_exceeds_the_sampled_band(rng):
    bandwidths = [draw_textbook_transmission("MFSK", 8, 128, 4, rng).bandwidth for _ in range(30)]
    assert max(bandwidths) == pytest.approx(1)


def test_broad_mixture_clocks_mark_the_peaks_of_the_envelope(rng):
    mixture = BroadMixture(["BPSK"], samples_per_symbol_range=(4, 12), snrs=[30], impairment_probability=0)
    frames, _, clocks = mixture.draw_with_clocks(1000, rng)
    times = clocks[:, 1:] + clocks[:, :1] * (TIME - 63.5)
    line = np.mean((abs(frames) ** 2 - 1) * np.exp(-2j * np.pi * times))
    assert abs(line) > 0.03 and abs(np.angle(line)) < 0.1


def test_broad_mixture_carrier_offsets_span_their_stated_range(rng):
    frames = BroadMixture(["carrier"], snrs=[40], impairment_probability=0).draw(3000, rng)[0]
    offsets = abs(measure_frequencies(frames).mean(1))
    assert offsets.max() == pytest.approx(0.35, abs=0.03) and np.mean(offsets < 1e-4) == pytest.approx(1 / 3, abs=0.06)
