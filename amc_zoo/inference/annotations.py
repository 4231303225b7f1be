"""Classified signals as SigMF annotations, added to whatever metadata the recording has."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jsonschema
import sigmf
from sigmf.validate import validate

from amc_zoo.atomic_io import read_json, write_json
from amc_zoo.errors import InputError
from amc_zoo.inference.classification import ClassifiedSignal
from amc_zoo.recordings import Recording
from amc_zoo.recordings.readers.sigmf import (
    DATA_SUFFIX,
    GENERATOR,
    METADATA_SUFFIX,
    compute_annotation_uuid,
    find_data_path,
    find_sibling,
    get_centre_frequency,
    get_index_offset,
    is_unedited_prediction,
)

type Annotation = dict[str, Any]


def get_metadata_path(recording: Recording) -> Path:
    """Return the file for a recording's annotations, or raise `InputError` if SigMF cannot describe the recording."""
    if not recording.data_path:
        raise InputError(f"{recording.name} cannot be annotated: only raw files, plain WAV and unpacked SigMF can")
    return find_sibling(Path(recording.name), METADATA_SUFFIX)


def write_annotations(recording: Recording, signals: Sequence[ClassifiedSignal]) -> Path:
    """Replace the earlier predictions that the user has not edited, and keep all other content of the file."""
    path = get_metadata_path(recording)
    metadata = read_json(path) if path.exists() else _create_metadata(recording)
    try:
        if path.exists() and (described := find_data_path(path)) != recording.data_path:
            raise InputError(f"{path} describes {described.name}, not {recording.name}; it was not changed")
        offset = get_index_offset(metadata, "annotations")
        kept = [item for item in metadata.get("annotations", []) if not is_unedited_prediction(item)]
        edited = [item for item in kept if item.get("core:generator") == GENERATOR]
        added = [create_annotation(signal, offset, metadata, recording.rate) for signal in signals]
        added = [item for item in added if not any(_is_same_signal(item, other) for other in edited)]
        metadata["annotations"] = _sort_annotations([*kept, *added])
        validate({**metadata, "annotations": _sort_annotations(added)})
    except (KeyError, TypeError, AttributeError, jsonschema.ValidationError) as error:
        raise InputError(
            f"{path} is not valid SigMF ({getattr(error, 'message', error)}); it was not changed"
        ) from error
    write_json(path, metadata)
    return path


def _sort_annotations(annotations: list[Annotation]) -> list[Annotation]:
    return sorted(annotations, key=lambda annotation: annotation["core:sample_start"])


def _is_same_signal(new: Annotation, edited: Annotation) -> bool:
    """Return whether the centre of `new`, in time and frequency, lies within `edited`."""
    time = new["core:sample_start"] + new["core:sample_count"] / 2 - edited["core:sample_start"]
    edges = [item.get(f"core:freq_{side}_edge") for item in (new, edited) for side in ("lower", "upper")]
    is_in_band = None in edges or edges[2] <= (edges[0] + edges[1]) / 2 <= edges[3]  # type: ignore[operator]
    return is_in_band and 0 <= time <= edited.get("core:sample_count", time)


def _create_metadata(recording: Recording) -> dict[str, Any]:
    assert recording.layout and recording.data_path
    metadata = copy.deepcopy(recording.layout)
    metadata["global"] |= {"core:version": sigmf.__specification__}
    if recording.data_path.suffix != DATA_SUFFIX:
        metadata["global"]["core:dataset"] = recording.data_path.name
    if recording.rate:
        metadata["global"]["core:sample_rate"] = recording.rate
    if recording.frequency:
        metadata["captures"][0]["core:frequency"] = recording.frequency
    return metadata


def create_annotation(
    signal: ClassifiedSignal, offset: int, metadata: dict[str, Any], sample_rate: float | None
) -> Annotation:
    """Create a model-labelled annotation. `offset` is the index of the file's first sample."""
    annotation = {
        "core:sample_start": offset + signal.start,
        "core:sample_count": signal.length,
        "core:label": signal.modulation,
        "core:generator": GENERATOR,
        "core:comment": f"model-labelled: confidence {signal.confidence:.2f}, SNR {signal.snr_db:.0f} dB",
    }
    if sample_rate:
        centre = get_centre_frequency(metadata, signal.start) + signal.frequency_offset
        annotation["core:freq_lower_edge"] = round(centre - signal.bandwidth / 2, 3)
        annotation["core:freq_upper_edge"] = round(centre + signal.bandwidth / 2, 3)
    return {**annotation, "core:uuid": compute_annotation_uuid(annotation)}
