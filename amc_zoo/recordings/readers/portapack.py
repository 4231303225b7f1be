"""The text file that a PortaPack writes beside a `.C16` or `.C8` capture."""

import re
from dataclasses import replace
from pathlib import Path

from amc_zoo.errors import InputError
from amc_zoo.recordings.readers.sigmf import find_sibling
from amc_zoo.recordings.recording import Recording

SUFFIXES = (".c16", ".c8")
_MAX_TEXT_BYTES = 2**16


def find_text_path(path: Path) -> Path | None:
    """Return the text file of a capture, if `path` is one and has one."""
    if path.suffix.lower() not in SUFFIXES:
        return None
    text_path = find_sibling(path, ".txt")
    return text_path if text_path.is_file() else None


def add_text_metadata(recording: Recording, text_path: Path) -> Recording:
    """Add the values of the lines `sample_rate=` and `center_frequency=`, in Hz."""
    with text_path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.lower().partition("=") for line in file.read(_MAX_TEXT_BYTES).splitlines()]
    fields = {key.strip(): value.strip() for key, _, value in lines}

    def parse_hertz(key: str) -> float | None:
        if not re.fullmatch(r"\d{1,12}(\.\d*)?", value := fields.get(key, "0")):
            raise InputError(f"{text_path}: {key} must be a number of Hz; got {value!r}")
        return float(value) or None

    return replace(recording, rate=parse_hertz("sample_rate"), frequency=parse_hertz("center_frequency"))
