"""An emitter's samples, centred and decimated, and their export as SigMF."""

import glob
import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import sigmf

from amc_zoo.atomic_io import TrackedDirectory, compute_checksum, read_json
from amc_zoo.dsp.arrays import Array, compute_phasor
from amc_zoo.dsp.downconversion import Baseband
from amc_zoo.dsp.estimation.dc_offset import estimate_dc_offset
from amc_zoo.errors import InputError
from amc_zoo.inference.annotations import create_annotation
from amc_zoo.inference.classification import ClassifiedSignal
from amc_zoo.inference.emitters import Emitter
from amc_zoo.recordings import Recording
from amc_zoo.recordings.readers.sidecar import declare_extension
from amc_zoo.recordings.readers.sigmf import DATA_SUFFIX, METADATA_SUFFIX

_OVERSAMPLING = 4  # the lowest sample rate, in bandwidths
_HALF_WIDTH = 0.8  # of the channel filter, in bandwidths
_CHUNK_LENGTH, _MARGIN_LENGTH = 2**19, 256  # input samples per FFT, and output samples of its transient
_MAX_FACTOR = 2**11
MAX_LOOKBACK_LENGTH = max(_CHUNK_LENGTH // 2, _MARGIN_LENGTH * _MAX_FACTOR)  # samples that are read before a signal
_SOURCE_KEY = "amc_zoo:source"  # a checksum of the recording's path
_EXTRACT_NAME = re.compile(r"_emitter\d+\.sigmf-(data|meta)")


def select_decimation_factor(recording: Recording, emitter: Emitter) -> int:
    """Select the highest power of two that leaves `_OVERSAMPLING` samples per cycle of the bandwidth."""
    ratio = (recording.rate or 1) / (_OVERSAMPLING * emitter.bandwidth)
    return min(2 ** int(np.log2(max(ratio, 1))), _MAX_FACTOR)


def read_baseband(recording: Recording, signal: ClassifiedSignal, emitter: Emitter) -> Iterator[Array]:
    """Yield one of an emitter's bursts in consecutive complex64 chunks: centred, filtered and decimated."""
    factor, rate = select_decimation_factor(recording, emitter), recording.rate or 1
    centre, half_width = signal.frequency_offset / rate, min(_HALF_WIDTH * emitter.bandwidth / rate, 0.45)
    stop, margin = signal.start + signal.length, _MARGIN_LENGTH * factor
    offset = estimate_dc_offset(
        next(recording.read_blocks(max(signal.start - _CHUNK_LENGTH // 2, 0), None, _CHUNK_LENGTH))
    )
    for start in range(signal.start, stop, _CHUNK_LENGTH):
        first, length = start - min(margin, start // factor * factor), min(_CHUNK_LENGTH, stop - start)
        samples = np.concatenate(list(recording.read_blocks(first, start + length + margin))) - np.complex64(offset)
        # The phase is that of one oscillator, so that chunks join without a step.
        samples *= compute_phasor(-centre * np.arange(first, first + len(samples)) % 1)
        channel = Baseband(samples, 0, (-0.5, 0.5)).downconvert_band(0, half_width, 1 / factor, tolerance=1e-9)
        yield channel.samples[(start - first) // factor :][: -(-length // factor)]


def write_emitters(
    recording: Recording,
    signals: Sequence[ClassifiedSignal],
    emitters: Sequence[Emitter],
    directory: TrackedDirectory,
    stem: str,
) -> str:
    """Replace the recording's earlier extracts with `stem`_emitter1 and so on, and return the stem that was used.

    If another recording's extracts have that stem, it gets a suffix.
    """
    source_id = compute_checksum(os.fsencode(Path(recording.name).resolve()))[:8]
    earlier_paths = _list_extracts(directory.directory, stem)
    suffixed_paths = _list_extracts(directory.directory, f"{stem}-{source_id}")
    if suffixed_paths or any(_read_source_id(path) not in (source_id, None) for path in earlier_paths):
        stem, earlier_paths = f"{stem}-{source_id}", suffixed_paths
    for path in earlier_paths:
        directory.validate_replaceable(path.name)
    stems = [f"{stem}_emitter{number}" for number in range(1, len(emitters) + 1)]
    for emitter, emitter_stem in zip(emitters, stems, strict=True):
        write_emitter(recording, signals, emitter, directory, emitter_stem, source_id)
    for path in earlier_paths:
        if path.stem not in stems:
            path.unlink()
    return stem


def _list_extracts(directory: Path, stem: str) -> list[Path]:
    paths = directory.glob(f"{glob.escape(stem)}_emitter*")
    return [path for path in paths if _EXTRACT_NAME.fullmatch(path.name[len(stem) :])]


def _read_source_id(path: Path) -> str | None:
    with suppress(InputError, LookupError, TypeError):
        return read_json(path)["global"][_SOURCE_KEY] if path.suffix == METADATA_SUFFIX else None
    return None


def write_emitter(
    recording: Recording,
    signals: Sequence[ClassifiedSignal],
    emitter: Emitter,
    directory: TrackedDirectory,
    stem: str,
    source_id: str,
) -> None:
    """Write an emitter's bursts in sequence as `stem`.sigmf-data and -meta, with a capture and an annotation each."""
    factor, rate, checksum = select_decimation_factor(recording, emitter), recording.rate, hashlib.sha512()
    metadata: dict[str, Any] = {
        "global": {"core:datatype": "cf32_le", "core:version": sigmf.__specification__, _SOURCE_KEY: source_id},
        "captures": [],
        "annotations": [],
    }
    declare_extension(metadata)
    if rate:
        metadata["global"]["core:sample_rate"] = rate / factor
    centre_frequency = (recording.frequency or 0) + emitter.frequency_offset
    frequency = {"core:frequency": centre_frequency} if rate else {}
    with directory.write_file(stem + DATA_SUFFIX) as data_path, data_path.open("wb") as file:
        for signal in (signals[index] for index in emitter.signal_indices):
            start = file.tell() // 8
            for chunk in read_baseband(recording, signal, emitter):
                file.write(content := chunk.astype("<c8").tobytes())
                checksum.update(content)
            metadata["captures"].append(
                {"core:sample_start": start, "core:global_index": signal.start // factor, **frequency}
            )
            burst = replace(signal, start=start, length=file.tell() // 8 - start, frequency_offset=0)
            metadata["annotations"].append(create_annotation(burst, 0, centre_frequency, rate))
        file.flush()
    metadata["global"]["core:sha512"] = checksum.hexdigest()
    with directory.write_file(stem + METADATA_SUFFIX) as metadata_path:
        metadata_path.write_text(json.dumps(metadata, indent=2) + "\n")
