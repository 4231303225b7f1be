"""The table of modulations, and the aliases of their names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError

# Class names that are not in `MODULATIONS`.
CARRIER, UNKNOWN, OFDM, CHIRP = "carrier", "unknown", "OFDM", "chirp"


@dataclass(frozen=True)
class Linear:
    """Pulse-shaped symbols from a constellation of unit mean power. With `staggered`, Q lags I by half a symbol.

    The pulse is a root-raised cosine or, given `bandwidth_time`, a rectangle through a Gaussian filter.
    """

    family: str
    points: Array
    staggered: bool = False
    bandwidth_time: float | None = None
    rotation: float = 0.0  # of the constellation, in cycles per symbol
    is_raised_cosine: bool = False  # in place of the root-raised cosine


@dataclass(frozen=True)
class ContinuousPhase:
    """Frequency-shift keying. A symbol of level ±1, ±3, ... advances the phase by π·index·level."""

    levels: int
    index: float
    bandwidth_time: float | None = None  # Gaussian filter; None for a rectangular frequency pulse
    family: str = "FSK"


@dataclass(frozen=True)
class Amplitude:
    """AM on both sidebands or the upper one. `carrier` is the carrier amplitude over the message's RMS."""

    single_sideband: bool
    carrier: float
    family: str = "analog"


@dataclass(frozen=True)
class Frequency:
    """FM. `deviation` is the RMS frequency deviation over the message's bandwidth."""

    deviation: float
    family: str = "analog"


type Modulation = Linear | ContinuousPhase | Amplitude | Frequency


def create_linear_modulation(family: str, points: Array) -> Linear:
    """Create a linear modulation from constellation points at any scale."""
    return Linear(family, (points / np.sqrt(np.mean(np.abs(points) ** 2))).astype(np.complex64))


def _create_odd_levels(count: int) -> Array:
    return np.arange(1 - count, count, 2)


def _create_ring(count: int, offset: float = 0.0) -> Array:
    return np.exp(2j * np.pi * (np.arange(count) + offset) / count)


def _create_square(side: int) -> Array:
    return (_create_odd_levels(side)[:, None] + 1j * _create_odd_levels(side)).ravel()


def _create_cross(side: int) -> Array:
    """Create a square constellation without its corners, each a sixth of a side wide."""
    points = _create_square(side)
    return points[np.minimum(abs(points.real), abs(points.imag)) < 2 * side / 3]


def create_rings(*sizes_and_radii: tuple[int, float]) -> Array:
    """Create an APSK constellation from (point_count, radius) pairs."""
    return np.concatenate([radius * _create_ring(count, 0.5) for count, radius in sizes_and_radii])


MODULATIONS: dict[str, Modulation] = {
    "OOK": create_linear_modulation("ASK", np.arange(2)),
    "4ASK": create_linear_modulation("ASK", np.arange(4)),
    "8ASK": create_linear_modulation("ASK", np.arange(8)),
    "PAM4": create_linear_modulation("ASK", _create_odd_levels(4)),
    "BPSK": create_linear_modulation("PSK", _create_ring(2)),
    "QPSK": create_linear_modulation("PSK", _create_ring(4, 0.5)),
    "OQPSK": replace(create_linear_modulation("PSK", _create_ring(4, 0.5)), staggered=True),
    "pi/4-DQPSK": replace(create_linear_modulation("PSK", _create_ring(4)), rotation=1 / 8),
    "8PSK": create_linear_modulation("PSK", _create_ring(8)),
    "16PSK": create_linear_modulation("PSK", _create_ring(16)),
    "32PSK": create_linear_modulation("PSK", _create_ring(32)),
    "16APSK": create_linear_modulation("APSK", create_rings((4, 1), (12, 2.75))),
    "32APSK": create_linear_modulation("APSK", create_rings((4, 1), (12, 2.84), (16, 5.27))),
    "64APSK": create_linear_modulation("APSK", create_rings((4, 1), (12, 2.4), (20, 4.3), (28, 7))),
    "128APSK": create_linear_modulation(
        "APSK", create_rings((16, 1), (16, 1.715), (16, 2.118), (32, 2.715), (48, 3.819))
    ),
    "QAM16": create_linear_modulation("QAM", _create_square(4)),
    "QAM32": create_linear_modulation("QAM", _create_cross(6)),
    "QAM64": create_linear_modulation("QAM", _create_square(8)),
    "QAM128": create_linear_modulation("QAM", _create_cross(12)),
    "QAM256": create_linear_modulation("QAM", _create_square(16)),
    "2FSK": ContinuousPhase(2, 1.0),
    "4FSK": ContinuousPhase(4, 1.0),
    "MFSK": ContinuousPhase(8, 1.0),
    "CPFSK": ContinuousPhase(2, 0.5),
    "GFSK": ContinuousPhase(2, 0.5, 0.35),
    "GMSK": ContinuousPhase(2, 0.5, 0.3),
    "AM-DSB-WC": Amplitude(False, 3.0),
    "AM-DSB-SC": Amplitude(False, 0.0),
    "AM-SSB-WC": Amplitude(True, 3.0),
    "AM-SSB-SC": Amplitude(True, 0.0),
    "FM": Frequency(0.4),
    "WBFM": Frequency(1.2),
}

_ALIASES = {
    "2ASK": "OOK",
    "BASK": "OOK",
    "2PSK": "BPSK",
    "4PSK": "QPSK",
    "BFSK": "2FSK",
    "PI4DQPSK": "PI/4DQPSK",
    "Π/4DQPSK": "PI/4DQPSK",
    "AMDSB": "AMDSBWC",
    "AMSSB": "AMSSBSC",
    # TorchSig's names
    "2GFSK": "GFSK",
    "2GMSK": "GMSK",
    "2MSK": "MSK",
    "TONE": "CARRIER",
    # MathWorks' names
    "BFM": "WBFM",
    "DSBAM": "AMDSBWC",
    "SSBAM": "AMSSBSC",
}
# Patterns of keys that are classes of their own, and the key of the class that includes them.
_PARENT_KEYS = {
    "CPFSK|MSK": "2FSK",
    "4G?[FM]SK": "4FSK",
    "(8|16)G?[FM]SK": "MFSK",
    "32QAMCROSS": "32QAM",
    "128QAMCROSS": "128QAM",
    "WBFM": "FM",
    "AM[UL]SB": "AMSSBSC",
    r"OFDM\d+": "OFDM",
    "LFM(DATA|RADAR)|CHIRPSS": "CHIRP",
}


def normalise_class_name(name: str) -> str:
    """Return a key that is equal for all spellings of one class.

    >>> normalise_class_name("qam-16"), normalise_class_name("2ASK")
    ('16QAM', 'OOK')
    """
    key = re.sub(r"[\s_-]+", "", name).upper()
    key = re.sub(r"^(QAM|PAM|ASK|PSK|APSK|FSK)(\d+)$", r"\2\1", key)
    return _ALIASES.get(key, key)


_BY_KEY = {normalise_class_name(name): modulation for name, modulation in MODULATIONS.items()}


def get_parent_class_key(name: str) -> str:
    """Return the key of the class that includes this one, for a model that does not distinguish the two."""
    key = normalise_class_name(name)
    return next((parent for pattern, parent in _PARENT_KEYS.items() if re.fullmatch(pattern, key)), key)


def find_class_index(name: str, classes: Sequence[str]) -> int:
    """Return the index in `classes` of the class `name`, or else of its parent class, or else -1."""
    keys = [normalise_class_name(item) for item in classes]
    return next(
        (keys.index(key) for key in (normalise_class_name(name), get_parent_class_key(name)) if key in keys), -1
    )


def get_family(name: str) -> str | None:
    """Return ASK, PSK, APSK, QAM, FSK or analog; None for a class that is not in `MODULATIONS`."""
    modulation = _BY_KEY.get(get_parent_class_key(name))
    return modulation.family if modulation else None


def find_modulation(name: str) -> Modulation:
    """Look up a modulation by any spelling of its name."""
    if normalise_class_name(name) not in _BY_KEY:
        raise InputError(f"unknown modulation {name!r}; the simulator has {', '.join(MODULATIONS)}")
    return _BY_KEY[normalise_class_name(name)]
