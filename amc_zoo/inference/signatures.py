"""Matching of measurements with signatures, for both enrolled devices and protocols."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf, isfinite, log

from amc_zoo.dsp.modulations import get_family, get_parent_class_key
from amc_zoo.inference.classification import ClassifiedSignal, is_custom_class, round_value
from amc_zoo.inference.emitters import Emitter, select_weighted_median
from amc_zoo.recordings import Recording

type Range = tuple[float, float]
type Tolerances = Mapping[str, float]  # for each measurement, the largest ratio by which it may be outside a range

_TIMING_NAMES = {"symbol_rate", "shortest_pulse"}
# A pulse-width or pulse-position code has many spectral lines, and the data decides which becomes its symbol rate.
# Another rate is therefore accepted for OOK, if the burst has a fixed length and this fraction of its tolerance holds.
_MAX_LENGTH_ERROR_AT_OTHER_RATE = 0.5
_EDGE_TIME_BANDWIDTH = 40  # the longest pause within a signal, which may hide that it continues past an edge


@dataclass(frozen=True)
class Signature:
    """The measurements that a device or protocol can have.

    Attributes:
        modulations: names of classes or of families.
        ranges: (low, high) in Hz and seconds, for any of `symbol_rate`, `deviation`, `shortest_pulse`, `bandwidth`,
            `burst_length` and `frequency` (the radio frequency).
    """

    name: str
    modulations: tuple[str, ...]
    ranges: Mapping[str, Range]


@dataclass(frozen=True)
class Measurements:
    """An emitter's measurements, as in `Signature`. Only the length of a truncated burst has two different bounds."""

    modulation: str
    family: str | None
    ranges: Mapping[str, Range]


def collect_measurements(
    emitter: Emitter | ClassifiedSignal, bursts: Sequence[ClassifiedSignal], recording: Recording, interval: Range
) -> Measurements:
    """Collect the measurements of an emitter. They are empty if the recording has no sample rate.

    Args:
        interval: the samples that were searched. A burst at one of its edges may be longer than it was measured.
    """
    if not recording.rate:
        return Measurements(emitter.modulation, emitter.family, {})
    values = {name: getattr(emitter, name) for name in ("symbol_rate", "deviation", "shortest_pulse", "bandwidth")}
    values["frequency"] = recording.frequency and round(recording.frequency + emitter.frequency_offset)
    ranges = {name: (value, value) for name, value in values.items() if value and value > 0}
    margin = _EDGE_TIME_BANDWIDTH * recording.rate / emitter.bandwidth
    lengths = [s.length for s in bursts if interval[0] + margin < s.start < interval[1] - margin - s.length]
    length = select_weighted_median(lengths, lengths) if lengths else max(burst.length for burst in bursts)
    seconds = round_value(length / recording.rate, 4)
    ranges["burst_length"] = seconds, seconds if lengths else inf
    return Measurements(emitter.modulation, emitter.family, ranges)


def find_matches(measurements: Measurements, signatures: Sequence[Signature], tolerances: Tolerances) -> list[str]:
    """Return the names of the signatures with which every measurement agrees, the nearest first."""
    distances = []
    for signature in signatures:
        if not any(_has_modulation(measurements, name) for name in signature.modulations):
            continue
        errors = compute_errors(measurements.ranges, signature.ranges, tolerances)
        # Of two signatures that agree, the one with the narrower range of burst lengths is the more probable.
        length_spread = _compute_length_spread(signature, tolerances)
        is_length_fixed = length_spread < 1 and isfinite(measurements.ranges.get("burst_length", (1, inf))[1])
        if (
            errors.keys() >= _TIMING_NAMES
            and is_length_fixed
            and errors["burst_length"] < _MAX_LENGTH_ERROR_AT_OTHER_RATE
        ):
            errors["symbol_rate"] = min(errors["symbol_rate"], 1)
        if errors and max(errors.values()) <= 1:
            distances.append((sum(error**2 for error in errors.values()) + min(length_spread, 1), signature.name))
    return list(dict.fromkeys(name for _, name in sorted(distances)))


def compute_errors(first: Mapping[str, Range], second: Mapping[str, Range], tolerances: Tolerances) -> dict[str, float]:
    """Compute the gap between the ranges of each common measurement, in tolerances on a logarithmic scale.

    The bandwidth varies with the SNR and with clipping, so it is compared only where no timing can be. The result
    is empty if neither can be compared.
    """
    names = first.keys() & second.keys()
    if names & _TIMING_NAMES:
        names.discard("bandwidth")
    elif "bandwidth" not in names:
        return {}
    return {name: _compute_log_gap(first[name], second[name]) / log(tolerances[name]) for name in names}


def _compute_length_spread(signature: Signature, tolerances: Tolerances) -> float:
    low, high = signature.ranges.get("burst_length", (1, inf))
    return log(high / low) / log(tolerances["burst_length"])


def _compute_log_gap(first: Range, second: Range) -> float:
    return log(max(first[0] / second[1], second[0] / first[1], 1))


def _has_modulation(measurements: Measurements, name: str) -> bool:
    if name == measurements.family:
        return True
    if is_custom_class(measurements.modulation):
        return measurements.family is not None and measurements.family == get_family(name)
    return get_parent_class_key(name) == get_parent_class_key(measurements.modulation)
