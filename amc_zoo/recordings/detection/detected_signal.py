"""A detected signal."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from amc_zoo.dsp.arrays import Array, subsample_evenly, to_decibels


@dataclass(frozen=True)
class DetectedSignal:
    """In the recording's samples and cycles per sample.

    Attributes:
        bandwidth: holds 95 % of the power; of a dominant carrier, only as much counts as the rest has.
        max_gap: the longest silence that it may hold, about fifty symbols.
        power, noise: the signal's own, and the noise's within that bandwidth.
        frames: complex64 (count, length), centred, resampled and of unit RMS; none for a bare carrier.
        samples, sample_step: a centred excerpt of unit RMS, and the recording's samples per sample of it.
        tone_fraction: of a bare carrier, the fraction of its power that one tone explains.
        resampled: the consecutive samples from which the frames were cut, for a model with another frame length.
    """

    start: int
    stop: int
    centre: float
    bandwidth: float
    max_gap: float
    symbol_rate: float | None
    power: float
    noise: float
    frames: Array
    samples: Array
    sample_step: float
    tone_fraction: float = 0.0
    resampled: Array | None = None

    @property
    def energy(self) -> float:
        return self.power * (self.stop - self.start)

    @property
    def snr_db(self) -> float:
        return float(to_decibels(self.power / self.noise))

    @property
    def latest_stop(self) -> float:
        """The last sample at which a continuation could start."""
        return self.stop + min(
            self.max_gap, 4 * (self.stop - self.start) if len(self.frames) else 0.1 * (self.stop - self.start)
        )

    def shift_time(self, offset: int) -> Self:
        """Add `offset` samples to the start and the stop."""
        return replace(self, start=self.start + offset, stop=self.stop + offset)

    def overlaps_with(self, other: Self) -> bool:
        """Return whether two signals have samples in common, and the band of one includes the centre of the other."""
        is_simultaneous = self.start < other.stop and other.start < self.stop
        return is_simultaneous and abs(self.centre - other.centre) < max(self.bandwidth, other.bandwidth) / 2

    def merge_with(self, other: Self, max_frame_count: int) -> Self:
        """Merge two parts of one signal. Each contributes frames by its length, and the longer one the measurements."""
        longer, shorter = sorted((self, other), key=lambda part: (not len(part.frames), part.start - part.stop))
        start, stop = min(self.start, other.start), max(self.stop, other.stop)
        fraction = (shorter.stop - shorter.start) / (stop - start)
        added = subsample_evenly(
            shorter.frames, max(round(max_frame_count * fraction), max_frame_count - len(longer.frames))
        )
        return replace(
            longer,
            start=start,
            stop=stop,
            symbol_rate=longer.symbol_rate or shorter.symbol_rate,
            power=(self.energy + other.energy) / (stop - start),
            frames=np.concatenate([subsample_evenly(longer.frames, max_frame_count - len(added)), added]),
        )
