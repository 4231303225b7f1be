"""Grouping of a stream's signals by transmitter, one signal at a time."""

from collections import Counter
from dataclasses import dataclass, field

from amc_zoo.inference.classification import ClassifiedSignal
from amc_zoo.inference.emitters import is_same_emitter

_MAX_COMPARED_COUNT = 1024  # of the most recently active emitters, which bounds the time per signal


@dataclass
class StreamEmitter:
    """A transmitter in a stream, with the totals of its signals that have ended.

    Attributes:
        id: counts from 1, in the order of first appearance.
        strongest, latest: the signals with which a new one is compared.
        active_length: the sum of its signals' lengths, in samples.
        modulation_lengths: that sum for each class.
    """

    id: int
    strongest: ClassifiedSignal
    latest: ClassifiedSignal
    device: str | None = None
    burst_count: int = 0
    active_length: int = 0
    modulation_lengths: Counter[str] = field(default_factory=Counter)

    @property
    def modulation(self) -> str:
        return (self.modulation_lengths.most_common(1) or [(self.latest.modulation, 0)])[0][0]

    def add_signal(self, signal: ClassifiedSignal, device: str | None) -> None:
        """Count a signal that has ended."""
        self.strongest = max(self.strongest, signal, key=lambda item: item.energy)
        self.latest = signal
        self.device = self.device or device
        self.burst_count += 1
        self.active_length += signal.length
        self.modulation_lengths[signal.modulation] += signal.length


class EmitterRegistry:
    """Assigns each signal to an emitter. An assignment is never revised, so the ids are stable."""

    def __init__(self) -> None:
        self.emitters: list[StreamEmitter] = []
        self._recent: list[StreamEmitter] = []

    def assign_emitter(self, signal: ClassifiedSignal, device: str | None) -> StreamEmitter:
        """Return the most recently active emitter that agrees with a signal and its device, or else a new one."""
        index = next((i for i, emitter in enumerate(self._recent) if _is_match(emitter, signal, device)), None)
        if index is None:
            emitter = StreamEmitter(len(self.emitters) + 1, signal, signal)
            self.emitters.append(emitter)
        else:
            emitter = self._recent.pop(index)
        self._recent = [emitter, *self._recent[: _MAX_COMPARED_COUNT - 1]]
        return emitter


def _is_match(emitter: StreamEmitter, signal: ClassifiedSignal, device: str | None) -> bool:
    if device and emitter.device and device != emitter.device:
        return False
    return is_same_emitter(emitter.strongest, signal) or is_same_emitter(emitter.latest, signal)
