"""The physical layers of common protocols, by their nominal parameters."""

from collections.abc import Sequence

from amc_zoo.inference.signatures import Measurements, Range, Signature, find_matches

_TOLERANCES = {
    "symbol_rate": 1.01,
    "deviation": 1.4,  # pulse shaping and the channel filter reduce the measured value by up to a third
    "shortest_pulse": 1.3,
    "bandwidth": 1.25,
    "burst_length": 1.2,
    "frequency": 1.0002,  # the oscillators of a transmitter and a receiver, at 100 ppm each
}
_BINARY_FSK, _4FSK, _DQPSK = ("2FSK", "GFSK", "GMSK"), ("4FSK",), ("pi/4-DQPSK",)
# Bands are in MHz.
_LAND_MOBILE_BANDS, _SUB_GHZ_BANDS, _ISM_2400_BANDS = [(25, 1300)], [(863, 928)], [(2400, 2483.5)]


def _create_signatures(
    name: str, modulations: tuple[str, ...], bands: Sequence[Range] | None, **parameters: float | Range
) -> list[Signature]:
    """Create a signature for each band. `parameters` are nominal values or ranges, in Hz and seconds."""
    ranges = {key: value if isinstance(value, tuple) else (value, value) for key, value in parameters.items()}
    if bands is None:
        return [Signature(name, modulations, ranges)]
    return [Signature(name, modulations, {**ranges, "frequency": (low * 1e6, high * 1e6)}) for low, high in bands]


_SIGNATURE_GROUPS = [
    _create_signatures("ADS-B", ("OOK",), [(1089, 1091)], shortest_pulse=0.5e-6),
    _create_signatures("AIS", _BINARY_FSK, [(156.025, 162.025)], symbol_rate=9600, deviation=2400),
    _create_signatures("Bluetooth BR", _BINARY_FSK, _ISM_2400_BANDS, symbol_rate=1e6, deviation=(140e3, 175e3)),
    _create_signatures("Bluetooth LE", _BINARY_FSK, _ISM_2400_BANDS, symbol_rate=1e6, deviation=(225e3, 275e3)),
    _create_signatures("Bluetooth LE", _BINARY_FSK, _ISM_2400_BANDS, symbol_rate=2e6, deviation=(450e3, 550e3)),
    _create_signatures("broadcast FM", ("FM",), [(65.8, 108)], bandwidth=(40e3, 256e3), burst_length=(1, float("inf"))),
    _create_signatures("D-STAR", _BINARY_FSK, _LAND_MOBILE_BANDS, symbol_rate=4800, deviation=1200),
    _create_signatures("DECT", _BINARY_FSK, [(1880, 1930)], symbol_rate=1152e3, deviation=288e3),
    _create_signatures("DMR", _4FSK, _LAND_MOBILE_BANDS, symbol_rate=4800, deviation=1944),
    _create_signatures("dPMR", _4FSK, _LAND_MOBILE_BANDS, symbol_rate=2400, deviation=1050),
    _create_signatures("ERT", ("OOK",), [(902, 928)], symbol_rate=32_768, shortest_pulse=1 / 32_768),
    *(_create_signatures("FLEX", _BINARY_FSK + _4FSK, _LAND_MOBILE_BANDS, symbol_rate=rate, deviation=4800)
      for rate in (1600, 3200)),
    _create_signatures("FT8", ("MFSK",), None, symbol_rate=6.25, deviation=3.5 * 6.25),
    _create_signatures("GSM", _BINARY_FSK, [(824, 960), (1710, 1990)], symbol_rate=1625e3 / 6, deviation=1625e3 / 24),
    _create_signatures("KNX RF", _BINARY_FSK, [(868, 870)], symbol_rate=(32_100, 33_400), deviation=(40e3, 80e3)),
    *(_create_signatures("LoRa", ("chirp",), [(137, 1020)], bandwidth=width) for width in (125e3, 250e3, 500e3)),
    _create_signatures("NXDN", _4FSK, _LAND_MOBILE_BANDS, symbol_rate=2400, deviation=1050),
    _create_signatures("NXDN", _4FSK, _LAND_MOBILE_BANDS, symbol_rate=4800, deviation=2400),
    _create_signatures("P25", _4FSK, _LAND_MOBILE_BANDS, symbol_rate=4800, deviation=1800),
    *(_create_signatures("P25", _DQPSK, _LAND_MOBILE_BANDS, symbol_rate=rate) for rate in (4800, 6000)),
    *(_create_signatures("POCSAG", _BINARY_FSK, _LAND_MOBILE_BANDS, symbol_rate=rate, deviation=4500)
      for rate in (512, 1200, 2400)),
    _create_signatures("System Fusion", _4FSK, _LAND_MOBILE_BANDS, symbol_rate=4800, deviation=2700),
    _create_signatures("TETRA", _DQPSK, _LAND_MOBILE_BANDS, symbol_rate=18_000),
    # Mode S, and modes T and C.
    _create_signatures("wM-Bus", _BINARY_FSK, [(868, 870)], symbol_rate=(32_100, 33_400), deviation=(40e3, 80e3)),
    _create_signatures("wM-Bus", _BINARY_FSK, [(868, 870)], symbol_rate=(90e3, 110e3), deviation=(40e3, 80e3)),
    *(_create_signatures("Z-Wave", _BINARY_FSK, _SUB_GHZ_BANDS, symbol_rate=rate, deviation=deviation)
      for rate, deviation in ((19_200, 20e3), (40e3, 20e3), (100e3, 29e3))),
]  # fmt: skip
PROTOCOLS = [signature for group in _SIGNATURE_GROUPS for signature in group]


def find_protocols(measurements: Measurements) -> tuple[str, ...]:
    """Return the protocols with which the measurements are consistent, the nearest first. Nothing is decoded."""
    return tuple(find_matches(measurements, PROTOCOLS, _TOLERANCES))
