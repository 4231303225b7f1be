"""SNR ranges, on the command line and as TFDS configs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple, Self

import numpy as np

from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError


class SnrRange(NamedTuple):
    """In dB, both ends included."""

    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def parse(cls, text: str | float | None) -> Self:
        """
        >>> SnrRange.parse("-4:6"), SnrRange.parse("10 dB"), SnrRange.parse("0:")
        (SnrRange(low=-4.0, high=6.0), SnrRange(low=10.0, high=10.0), SnrRange(low=0.0, high=inf))
        """
        if text is None:
            return cls()
        low, colon, high = str(text).lower().replace("db", "").replace(" ", "").partition(":")
        try:
            return cls(float(low or "-inf"), float((high or "inf") if colon else low))
        except ValueError:
            raise InputError(f"an SNR is one value or LOW:HIGH, in dB; got {text!r}") from None

    def contains(self, snr: Array | float) -> Array:
        """Return whether each SNR is in the range."""
        return (np.asarray(snr) >= self.low) & (np.asarray(snr) <= self.high)

    def __str__(self) -> str:
        return f"{self.low:g} dB" if self.low == self.high else f"{self.low:g} to {self.high:g} dB"


ANY_SNR = SnrRange()


def _format_config_name(levels: Sequence[int]) -> str:
    return f"snr_{levels[0]}" + f"_to_{levels[-1]}" * (len(levels) > 1)


def generate_snr_configs(levels: Sequence[int]) -> Iterator[tuple[str, Sequence[int]]]:
    """Yield the name and SNR levels of each config: `all`, each `snr_10` and each `snr_-4_to_6`."""
    yield "all", levels
    for first, last in combinations_with_replacement(range(len(levels)), 2):
        yield _format_config_name(levels[first : last + 1]), levels[first : last + 1]


def find_snr_config(names: Iterable[str], snr: SnrRange) -> str:
    """Return the config among `names` whose levels are exactly those within `snr`."""
    levels = sorted(int(match[1]) for name in names if (match := re.fullmatch(r"snr_(-?\d+)", name)))
    if not (selected_levels := [level for level in levels if snr.contains(level)]):
        raise InputError(f"the data set has no frames at {snr}; its SNRs are {', '.join(map(str, levels))}")
    return _format_config_name(selected_levels)
