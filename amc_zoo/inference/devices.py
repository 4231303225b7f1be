"""Signatures of a user's devices: their creation from measurements, their matching and their file."""

import json
import os
import re
from collections.abc import Sequence
from itertools import combinations
from math import inf, isfinite
from pathlib import Path
from typing import Any

from amc_zoo.atomic_io import CHECKSUM_PLACEHOLDER, read_json, seal_text, write_text
from amc_zoo.errors import InputError, report_read_errors
from amc_zoo.inference.signatures import Measurements, Range, Signature, compute_errors, find_matches

FORMAT_VERSION = 1
_TOLERANCES = {
    "symbol_rate": 1.03,  # an RC oscillator's drift with temperature and battery voltage
    "deviation": 1.3,  # the spread of a pulled crystal, and the estimate's bias in noise
    "shortest_pulse": 1.2,  # its edges move with the SNR and the receiver's gain control
    "bandwidth": 1.3,
    "burst_length": 1.1,  # in a pulse-width or pulse-position code it depends on the data
    "frequency": 1.03,  # the width of a licence-free band, in which a device may hop
}
_MAX_MERGED_ERROR = 2  # in tolerances; a recording that differs by more gets its own signature
_MAX_FILE_SIZE = 2**24


def create_signatures(name: str, recordings: Sequence[Measurements]) -> list[Signature]:
    """Create a device's signatures. Recordings that agree in all but their burst length widen one signature."""
    signatures: list[Signature] = []
    for measurements in recordings:
        added = Signature(name, (measurements.family or measurements.modulation,), measurements.ranges)
        index = next((i for i, signature in enumerate(signatures) if _can_merge(signature, added)), None)
        if index is None:
            signatures.append(added)
        else:
            signatures[index] = _merge_signatures(signatures[index], added)
    return signatures


def find_device(measurements: Measurements, devices: Sequence[Signature]) -> str | None:
    """Return the nearest device with which every measurement agrees, or None."""
    return next(iter(find_matches(measurements, devices, _TOLERANCES)), None)


def find_ambiguous_pairs(devices: Sequence[Signature]) -> list[tuple[str, str]]:
    """Return the pairs of devices of which one's recordings are within the tolerances of the other."""
    pairs = [
        (first.name, second.name)
        for first, second in combinations(devices, 2)
        if first.name != second.name and _compute_max_error(first, second) <= 1
    ]
    return list(dict.fromkeys(pairs))


def write_devices(path: Path, devices: Sequence[Signature]) -> None:
    """Write signatures as JSON, with a line for each range."""
    entries: dict[str, list[dict[str, Any]]] = {}
    for signature in devices:
        ranges = {name: [low, high if isfinite(high) else None] for name, (low, high) in signature.ranges.items()}
        entries.setdefault(signature.name, []).append({"modulations": signature.modulations, **ranges})
    content = {"format_version": FORMAT_VERSION, "devices": entries, "checksum": CHECKSUM_PLACEHOLDER}
    text = json.dumps(content, indent=2, ensure_ascii=False).encode(errors="backslashreplace").decode()
    text = re.sub(r"\[\n([^\[\]{}]*)\]", lambda match: f"[{' '.join(match[1].split())}]", text)
    write_text(path, seal_text(text + "\n"))


def read_devices(path: str | os.PathLike[str]) -> list[Signature]:
    """Read the signatures that `amc-zoo enrol` wrote. The file may have been edited."""
    path = Path(path)
    if not path.is_file() or path.stat().st_size > _MAX_FILE_SIZE:
        raise InputError(f"{path} is not a file of devices, of at most 16 MiB; `amc-zoo enrol` writes one")
    with report_read_errors(path):
        content = read_json(path)
        if not isinstance(content, dict) or not isinstance(content.get("devices"), dict):
            raise InputError(f"{path} has no object `devices`; `amc-zoo enrol` writes a file of devices")
        if (version := content.get("format_version")) != FORMAT_VERSION:
            raise InputError(f"{path} has the format_version {version!r}, and this release reads {FORMAT_VERSION}")
        return [
            _parse_signature(name, entry, f"{path}: the device {name!r}")
            for name, entries in content["devices"].items()
            for entry in (entries if isinstance(entries, list) else [entries])
        ]


def _parse_signature(name: str, entry: Any, context: str) -> Signature:
    modulations = entry.get("modulations") if isinstance(entry, dict) else None
    if not (modulations and isinstance(modulations, list) and all(isinstance(item, str) for item in modulations)):
        raise InputError(f'{context} needs a list of `modulations`, such as ["FSK"]')
    ranges: dict[str, Range] = {}
    for key, value in entry.items():
        match value:
            case _ if key == "modulations":
                continue
            case _ if key not in _TOLERANCES:
                raise InputError(f"{context} has the unknown measurement {key!r}; choose from {', '.join(_TOLERANCES)}")
            case [int() | float() as low, int() | float() | None as high] if 0 < low < inf and (
                high is None or low <= high
            ):
                ranges[key] = low, high or inf
            case _:
                raise InputError(f"{context} needs [LOW, HIGH] with 0 < LOW <= HIGH for {key}; got {value!r}")
    if not compute_errors(ranges, ranges, _TOLERANCES):
        raise InputError(f"{context} needs a symbol_rate, a shortest_pulse or a bandwidth")
    return Signature(name, tuple(modulations), ranges)


def _compute_max_error(first: Signature, second: Signature, ignored_name: str | None = None) -> float:
    errors = compute_errors(first.ranges, second.ranges, _TOLERANCES) if first.modulations == second.modulations else {}
    return max((error for name, error in errors.items() if name != ignored_name), default=inf)


def _can_merge(first: Signature, second: Signature) -> bool:
    return _compute_max_error(first, second, "burst_length") <= _MAX_MERGED_ERROR


def _merge_signatures(first: Signature, second: Signature) -> Signature:
    ranges = {}
    for name in _TOLERANCES:
        known = [signature.ranges[name] for signature in (first, second) if name in signature.ranges]
        known = [bounds for bounds in known if isfinite(bounds[1])] or known  # a truncated burst only gives a bound
        if known:
            ranges[name] = min(low for low, _ in known), max(high for _, high in known)
    return Signature(first.name, first.modulations, ranges)
