"""Separation of a source into domains, each of which is aligned with the target by itself."""

import numpy as np

from amc_zoo.alignment.domain_shift import DomainMeasurements
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, to_decibels

_MAX_GROUP_COUNT, _MAX_MEASURED_PART_COUNT = 4, 32
_MIN_PART_FRAME_COUNT = 200
_MEASURED_FRAME_COUNT = 2048
_RATE_TOLERANCE = 0.03


def group_source_rows(source: Frames) -> list[Array]:
    """Return the rows of each domain in `source`.

    A file or data set with at least half of the classes is a domain, unless its symbol rate and receiver equal those
    of an earlier one. All other parts, such as one file per class, form one domain together.
    """
    if source.part is None:
        return [np.arange(len(source))]
    order = source.part.argsort(kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(source.part[order])) + 1)
    min_class_count = max(2, len(np.unique(source.known_labels)) / 2)
    groups: list[tuple[DomainMeasurements, list[Array]]] = []
    remainder = []
    for rows in parts:
        is_complete = (
            len(rows) >= _MIN_PART_FRAME_COUNT and len(np.unique(source.known_labels[rows])) >= min_class_count
        )
        if not is_complete or not 1 < len(parts) <= _MAX_MEASURED_PART_COUNT:
            remainder.append(rows)
            continue
        measured = DomainMeasurements.measure(
            source[np.random.default_rng(0).permutation(rows)[:_MEASURED_FRAME_COUNT]]
        )
        members = next((members for other, members in groups if _is_same_domain(measured, other)), None)
        if members is not None:
            members.append(rows)
        elif len(groups) < _MAX_GROUP_COUNT:
            groups.append((measured, [rows]))
        else:
            remainder.append(rows)
    return [np.concatenate(members) for members in (*(members for _, members in groups), remainder) if members]


def _is_same_domain(first: DomainMeasurements, second: DomainMeasurements) -> bool:
    """A part with no measurable symbol rate, as at a low SNR, is compared by its receiver only."""
    rates = first.source_symbol_rate, second.source_symbol_rate
    if rates[0] and rates[1] and abs(to_decibels(rates[0] / rates[1])) > to_decibels(1 + _RATE_TOLERANCE):
        return False
    receiver, other = first.source.receiver, second.source.receiver
    has_same_phase = (receiver.phase is None) == (other.phase is None) or not all(rates)
    return has_same_phase and abs(receiver.carrier - other.carrier) < 0.005 and abs(receiver.dc - other.dc) < 0.1
