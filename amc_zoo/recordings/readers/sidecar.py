"""The precedence between a file's own header and the SigMF metadata beside it.

`--annotate` stores what the header stated. The metadata, with the user's corrections, applies while that is unchanged.
"""

from typing import Any

from amc_zoo.recordings.readers.sigmf import GENERATOR, Entry
from amc_zoo.recordings.recording import Recording

HEADER_KEY = "amc_zoo:header"
_EXTENSION = {"name": "amc_zoo", "version": "1.0.0", "optional": True}


def declare_extension(metadata: dict[str, Any]) -> None:
    """Declare the `amc_zoo:` namespace, as SigMF requires of metadata that uses it."""
    extensions = metadata["global"].setdefault("core:extensions", [])
    if _EXTENSION not in extensions:
        extensions.append(dict(_EXTENSION))


def describe_layout(metadata: Entry) -> dict[str, Any]:
    """Return the fields of SigMF metadata that determine which bytes are which sample."""
    return {
        "datatype": metadata["global"]["core:datatype"],
        "header_bytes": sum(capture.get("core:header_bytes", 0) for capture in metadata.get("captures") or ()),
        "trailing_bytes": metadata["global"].get("core:trailing_bytes", 0),
    }


def describe_header(recording: Recording) -> dict[str, Any]:
    """Return what the header states, of a recording that was opened by that header alone."""
    layout = describe_layout(recording.layout) if recording.layout and recording.data_path else {}
    return {**layout, "sample_rate": recording.rate, "frequency": recording.frequency}


def is_outdated(metadata: Entry, header: dict[str, Any] | None) -> bool:
    """Return whether `--annotate` wrote `metadata` for a file with another header. A user's own metadata never is."""
    if HEADER_KEY in metadata["global"]:
        return bool(metadata["global"][HEADER_KEY] != header)
    if not header or all(item.get("core:generator") != GENERATOR for item in metadata.get("annotations") or ()):
        return False
    stated = {**describe_layout(metadata), "sample_rate": metadata["global"].get("core:sample_rate")}
    return any(header.get(key) != value for key, value in stated.items())
