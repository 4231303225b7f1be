"""Classified signals as SigMF annotations, added to whatever metadata the recording has."""

import copy
import logging
from collections.abc import Sequence
from math import inf
from pathlib import Path
from typing import Any

import jsonschema
import sigmf
from sigmf.validate import validate

from amc_zoo.atomic_io import read_json, write_json
from amc_zoo.errors import InputError
from amc_zoo.inference.classification import ClassifiedSignal
from amc_zoo.inference.selection import Selection
from amc_zoo.recordings import Recording
from amc_zoo.recordings.readers.sidecar import HEADER_KEY, declare_extension, describe_layout, is_outdated
from amc_zoo.recordings.readers.sigmf import (
    DATA_SUFFIX,
    GENERATOR,
    METADATA_SUFFIX,
    compute_annotation_uuid,
    find_data_path,
    find_sibling,
    get_centre_frequencies,
    get_index_offset,
    is_unedited_prediction,
)

type Annotation = dict[str, Any]
_EDGE_KEYS = ("core:freq_lower_edge", "core:freq_upper_edge")
_OFFSET_KEY = "amc_zoo:frequency_offset"  # in cycles per sample, where there is no sample rate for the edges
_LAYOUT_KEYS = ("core:sample_rate", "core:trailing_bytes", "core:sha512", HEADER_KEY)


def get_metadata_path(recording: Recording) -> Path:
    """Return the file for a recording's annotations, or raise `InputError` if SigMF cannot describe the recording."""
    if not recording.data_path:
        raise InputError(
            f"{recording.name} cannot be annotated: only unpacked SigMF can, and uncompressed files whose samples "
            "are contiguous and of one tuning"
        )
    return find_sibling(Path(recording.name), METADATA_SUFFIX)


def write_annotations(
    recording: Recording, signals: Sequence[ClassifiedSignal], selection: Selection | None = None
) -> Path:
    """Replace the unedited predictions within the time and band of `selection`, and keep all other content."""
    path = get_metadata_path(recording)
    try:
        metadata = _read_metadata(path, recording) if path.exists() else _create_metadata(recording)
        if recording.header:
            metadata["global"][HEADER_KEY] = recording.header
        if recording.header or not recording.rate:
            declare_extension(metadata)
        if recording.rate:
            _set_sample_rate(metadata, recording.rate, path)
        offset = get_index_offset(metadata, "annotations")
        centres = get_centre_frequencies(metadata, [signal.start for signal in signals])
        added = [
            create_annotation(signal, offset, centre, recording.rate)
            for signal, centre in zip(signals, centres, strict=True)
        ]
        validate({**metadata, "annotations": _sort_annotations(added)})
        metadata["annotations"] = _merge_annotations(metadata, added, recording, selection or Selection())
    except (KeyError, TypeError, AttributeError, jsonschema.ValidationError) as error:
        raise InputError(
            f"{path} is not valid SigMF ({getattr(error, 'message', error)}); it was not changed"
        ) from error
    write_json(path, metadata)
    return path


def create_annotation(
    signal: ClassifiedSignal, offset: int, centre_frequency: float, sample_rate: float | None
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
        centre = centre_frequency + signal.frequency_offset
        annotation["core:freq_lower_edge"] = round(centre - signal.bandwidth / 2, 3)
        annotation["core:freq_upper_edge"] = round(centre + signal.bandwidth / 2, 3)
    else:
        annotation[_OFFSET_KEY] = signal.frequency_offset
    return {**annotation, "core:uuid": compute_annotation_uuid(annotation)}


def _create_metadata(recording: Recording) -> dict[str, Any]:
    assert recording.layout and recording.data_path
    metadata: dict[str, Any] = copy.deepcopy(recording.layout) | {"annotations": []}
    metadata["global"] |= {"core:version": sigmf.__specification__}
    if recording.data_path.suffix != DATA_SUFFIX:
        metadata["global"]["core:dataset"] = recording.data_path.name
    if recording.frequency and metadata.get("captures"):
        metadata["captures"][0]["core:frequency"] = recording.frequency
    return metadata


def _read_metadata(path: Path, recording: Recording) -> dict[str, Any]:
    """Read the existing metadata. If it describes other samples than were classified, correct it."""
    assert recording.layout
    metadata = read_json(path)
    if (described := find_data_path(path)) != recording.data_path:
        raise InputError(f"{path} describes {described.name}, not {recording.name}; it was not changed")
    metadata["annotations"] = metadata.get("annotations") or []
    if describe_layout(metadata) == describe_layout(recording.layout) and not is_outdated(metadata, recording.header):
        return metadata
    if not all(map(is_unedited_prediction, metadata["annotations"])):
        raise InputError(
            f"{path} has your annotations for another header or sample type than {described.name} is now read with; "
            "it was not changed. Move it away, and repeat the command"
        )
    corrected = _create_metadata(recording)
    kept_fields = {key: value for key, value in metadata["global"].items() if key not in _LAYOUT_KEYS}
    return metadata | corrected | {"global": kept_fields | corrected["global"]}


def _set_sample_rate(metadata: dict[str, Any], sample_rate: float, path: Path) -> None:
    """Store the rate, and rescale the frequency edges that `classify` computed from an earlier one."""
    earlier_rate = metadata["global"].get("core:sample_rate")
    if earlier_rate == sample_rate:
        return
    metadata["global"]["core:sample_rate"] = sample_rate
    if not earlier_rate:
        return
    logging.getLogger(__name__).warning("%s: core:sample_rate changes from %g to %g", path, earlier_rate, sample_rate)
    for annotation, centre in zip(metadata["annotations"], _get_annotation_centres(metadata), strict=True):
        if annotation.get("core:generator") != GENERATOR:
            continue
        is_unedited = is_unedited_prediction(annotation)
        for key in annotation.keys() & _EDGE_KEYS:
            annotation[key] = round(centre + (annotation[key] - centre) * sample_rate / earlier_rate, 3)
        if is_unedited:
            annotation["core:uuid"] = compute_annotation_uuid(annotation)


def _merge_annotations(
    metadata: dict[str, Any], added: list[Annotation], recording: Recording, selection: Selection
) -> list[Annotation]:
    """A signal that the user has edited, or that extends beyond the selected time, keeps its earlier annotation."""
    sample_rate, band = recording.rate or 1, selection.get_band(recording)
    offset = get_index_offset(metadata, "annotations")
    first, last = (offset + value * sample_rate for value in selection.time or (0, inf))
    kept, preferred = [], []
    for annotation, centre in zip(metadata["annotations"], _get_annotation_centres(metadata), strict=True):
        if not is_unedited_prediction(annotation):
            kept.append(annotation)
            if annotation.get("core:generator") == GENERATOR:
                preferred.append(annotation)
            continue
        start = annotation["core:sample_start"]
        stop = start + annotation["core:sample_count"]
        is_in_band = not band or band[0] <= _get_frequency_offset(annotation, centre, sample_rate) <= band[1]
        if not is_in_band or stop <= first or start >= last:
            kept.append(annotation)
        elif start < first - 1 or stop > last + 1:  # the selection is rounded to samples
            kept.append(annotation)
            preferred.append(annotation)
    added = [item for item in added if not any(_is_same_signal(item, other) for other in preferred)]
    return _sort_annotations([*kept, *added])


def _get_annotation_centres(metadata: dict[str, Any]) -> list[float]:
    offset = get_index_offset(metadata, "annotations")
    return get_centre_frequencies(metadata, [item["core:sample_start"] - offset for item in metadata["annotations"]])


def _get_frequency_offset(prediction: Annotation, centre_frequency: float, sample_rate: float) -> float:
    """Return cycles per sample, or infinity if the annotation states no frequency."""
    if _EDGE_KEYS[0] not in prediction:
        return prediction.get(_OFFSET_KEY, inf)
    return (sum(prediction[key] for key in _EDGE_KEYS) / 2 - centre_frequency) / sample_rate


def _sort_annotations(annotations: list[Annotation]) -> list[Annotation]:
    return sorted(annotations, key=lambda annotation: annotation["core:sample_start"])


def _is_same_signal(new: Annotation, earlier: Annotation) -> bool:
    """Return whether the centre of `new`, in time and frequency, lies within `earlier`."""
    time = new["core:sample_start"] + new["core:sample_count"] / 2 - earlier["core:sample_start"]
    edges = [item.get(key) for item in (new, earlier) for key in _EDGE_KEYS]
    is_in_band = None in edges or edges[2] <= (edges[0] + edges[1]) / 2 <= edges[3]  # type: ignore[operator]
    return is_in_band and 0 <= time <= earlier.get("core:sample_count", time)
