"""The backbone's signal processing, on signals whose carrier, clock and symbols are known."""

import numpy as np
import pytest

from amc_zoo.dsp.arrays import to_complex, to_iq
from amc_zoo.dsp.pulses import compute_rrc_pulse
from amc_zoo.layers.blind_receiver import TAP_COUNT, ConstellationStatistics, SymbolRecovery
from amc_zoo.layers.blocks import BlockMean, FrameBlocks
from amc_zoo.layers.synchronisation import SYMBOL_RATES, CarrierCentring, SymbolClock

TIME = np.arange(128) - 63.5


def detect_clock(samples_per_symbol, timing):
    clock = np.cos(2 * np.pi * ((np.arange(256) - 127.5) / 2 / samples_per_symbol + timing))
    return SymbolClock()(clock[None].astype(np.float32), np.zeros((1, len(SYMBOL_RATES)), np.float32))


def test_carrier_centring_measures_and_removes_an_offset():
    envelope = 1 + 0.5 * np.cos(TIME / 3)
    centred, centroid = CarrierCentring()(to_iq(envelope * np.exp(2j * np.pi * -0.31 * TIME))[None])
    assert float(centroid[0, 0]) == pytest.approx(-0.31, abs=1e-5)
    assert to_complex(centred.numpy())[0] == pytest.approx(envelope, abs=1e-3)


@pytest.mark.parametrize("samples_per_symbol", [3, 5, 8])
def test_symbol_recovery_returns_the_transmitted_symbols(samples_per_symbol, rng):
    symbols, timing = 1j ** rng.integers(4, size=80), 0.3
    signal = symbols @ compute_rrc_pulse(TIME / samples_per_symbol + timing - np.arange(-40, 40)[:, None], 0.35)
    inputs = to_iq(signal)[None], np.zeros((1, 1), np.float32), *detect_clock(samples_per_symbol, timing)
    recovered, weights, summary = SymbolRecovery()(*inputs, np.zeros((1, TAP_COUNT), np.float32))
    actual = to_complex(recovered.numpy()[0, :, 0].T)[11:22]
    assert actual / abs(actual).mean() == pytest.approx(symbols[35:46], abs=0.25)
    assert np.exp(-summary[0, 0]) == pytest.approx(samples_per_symbol, rel=0.01)
    assert np.count_nonzero(weights) == pytest.approx(min(128 / samples_per_symbol, 32), abs=1.5)


def test_constellation_statistics_find_qpsk_under_a_carrier_offset(rng):
    symbols = 1j ** rng.integers(4, size=32) * np.exp(2j * np.pi * (np.arange(32) * 5 / 256 + 0.1))
    inputs = to_iq(symbols).T[None, :, None], np.full((1, 1, 32), 1 / 32, np.float32)
    statistics = ConstellationStatistics()(*inputs).numpy()[0, 0]
    amplitudes, components = statistics[:56].reshape(2, 28) ** 2 - 0.01
    assert amplitudes @ np.linspace(0, 1.9, 28) == pytest.approx(1, abs=1e-3)
    assert components[13:15].sum() == pytest.approx(2, abs=1e-2)  # both are at √0.5, between these bins
    assert statistics[84] > 0.9 > 0.3 > statistics[90]  # the line of the fourth power, and its value at no offset


def test_frame_blocks_cover_a_frame_of_any_length():
    blocks = FrameBlocks(4)(np.arange(20, dtype=np.float32).reshape(2, 10, 1)).numpy()[..., 0]
    assert blocks[:3].tolist() == [[0, 1, 2, 3], [3, 4, 5, 6], [6, 7, 8, 9]]
    assert BlockMean(3)(blocks).numpy()[:, 0].tolist() == [3, 13]
