"""Grouping of classified signals by transmitter."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from amc_zoo.dsp.modulations import CARRIER, UNKNOWN
from amc_zoo.inference.classification import ClassifiedSignal, round_value

_MAX_BANDWIDTH_RATIO, _MAX_POWER_RATIO, _MAX_RATE_RATIO = 2.5, 10, 1.1
_MIN_CONFIDENCE = 0.8  # a less confident class does not separate two signals
_UNMODULATED_WEIGHT = 0.05  # of the energy of a carrier or an unknown signal, when emitters are ranked


@dataclass(frozen=True)
class Emitter:
    """The signals of one transmitter. Its measurements are their medians, in the units of `ClassifiedSignal`.

    Attributes:
        modulation: the class with the highest sum of its signals' confidences, weighted by their lengths.
        confidence: that sum over the total length.
        signal_indices: of its bursts, in the list that was grouped.
        start, length: from the first burst's start to the last one's end.
        energy: the total.
        device, protocols: set by `identify_emitters`.
    """

    modulation: str
    family: str | None
    confidence: float
    runner_up: str | None
    burst_count: int
    signal_indices: tuple[int, ...]
    start: int
    length: int
    frequency_offset: float
    bandwidth: float
    symbol_rate: float | None
    snr_db: float
    energy: float
    deviation: float | None
    shortest_pulse: float | None
    device: str | None = None
    protocols: tuple[str, ...] = ()


def group_emitters(signals: Sequence[ClassifiedSignal]) -> list[Emitter]:
    """Group signals that agree in frequency, bandwidth, power and modulation. The main emitter comes first."""
    groups: list[list[int]] = []
    centres = np.empty(len(signals))
    for index in sorted(range(len(signals)), key=lambda index: -signals[index].energy):
        signal = signals[index]
        near = np.flatnonzero(np.abs(centres[: len(groups)] - signal.frequency_offset) < 2 * signal.bandwidth)
        group = next((groups[i] for i in near if is_same_emitter(signals[groups[i][0]], signal)), None)
        if group is None:
            centres[len(groups)] = signal.frequency_offset
            groups.append([index])
        else:
            group.append(index)
    emitters = [_create_emitter(signals, sorted(group)) for group in groups]
    return sorted(
        emitters, key=lambda e: -e.energy * (_UNMODULATED_WEIGHT if e.modulation in (CARRIER, UNKNOWN) else 1)
    )


def select_weighted_median(values: Sequence[float], weights: Sequence[int]) -> float:
    """Select the lowest value at which the cumulative weight reaches half of the total."""
    order = np.argsort(values)
    cumulative = np.cumsum(np.take(weights, order))
    return values[order[cumulative.searchsorted(cumulative[-1] / 2)]]


def is_same_emitter(first: ClassifiedSignal, second: ClassifiedSignal) -> bool:
    """Return whether two signals agree in frequency, bandwidth, power and modulation, and are not simultaneous."""

    def is_within(ratio: float, max_ratio: float) -> bool:
        return 1 / max_ratio < ratio < max_ratio

    shared = min(first.start + first.length, second.start + second.length) - max(first.start, second.start)
    is_keyed = first.modulation == second.modulation == "OOK"  # whose oscillators wander, and whose codes vary
    max_distance = max(first.bandwidth, second.bandwidth) * (1 if is_keyed else 0.3)
    if shared > 0.1 * second.length or abs(first.frequency_offset - second.frequency_offset) > max_distance:
        return False
    if not is_within(first.energy / first.length / (second.energy / second.length), _MAX_POWER_RATIO):
        return False
    if is_keyed:
        return is_within((first.shortest_pulse or 1) / (second.shortest_pulse or 1), 1.5) or not (
            first.shortest_pulse and second.shortest_pulse
        )
    if min(first.confidence, second.confidence) < _MIN_CONFIDENCE:
        return is_within(first.bandwidth / second.bandwidth, _MAX_BANDWIDTH_RATIO)
    has_same_rate = not (first.symbol_rate and second.symbol_rate) or is_within(
        first.symbol_rate / second.symbol_rate, _MAX_RATE_RATIO
    )
    return (
        first.modulation == second.modulation
        and has_same_rate
        and is_within(first.bandwidth / second.bandwidth, _MAX_BANDWIDTH_RATIO)
    )


def _create_emitter(signals: Sequence[ClassifiedSignal], indices: list[int]) -> Emitter:
    members, votes = [signals[index] for index in indices], defaultdict[str, float](float)
    for signal in members:
        votes[signal.modulation] += signal.confidence * signal.length
    name, *others = sorted(votes, key=lambda name: -votes[name])
    agreeing = [signal for signal in members if signal.modulation == name]

    def select_median(field: str) -> float | None:
        measured = [signal for signal in agreeing if getattr(signal, field) is not None]
        values = [getattr(signal, field) for signal in measured]
        return select_weighted_median(values, [signal.length for signal in measured]) if values else None

    strongest = max(agreeing, key=lambda signal: signal.energy)
    start = min(signal.start for signal in members)
    return Emitter(
        name,
        strongest.family,
        round(votes[name] / sum(signal.length for signal in members), 3),
        others[0] if others else strongest.runner_up,
        len(members),
        tuple(indices),
        start,
        max(signal.start + signal.length for signal in members) - start,
        select_median("frequency_offset") or 0.0,
        select_median("bandwidth") or 0.0,
        select_median("symbol_rate"),
        select_median("snr_db") or 0.0,
        round_value(sum(signal.energy for signal in members)),
        select_median("deviation"),
        select_median("shortest_pulse"),
    )
