"""Recordings as frames."""

import logging
import os
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from amc_zoo.datasets.frames import Frames
from amc_zoo.datasets.readers.config import Cutting
from amc_zoo.recordings import FramingConfig, Recording, open_recording
from amc_zoo.recordings.framing import extract_frames

_MAX_FRAME_COUNT = 4096  # of one detected signal


def read_recording(path: Path, config: Cutting) -> Iterator[Frames]:
    """Yield the frames of a file or a stream. Framing reads samples twice, so a stream is stored first."""
    recording = open_recording(path, config.sample_format, config.rate)
    if recording.length is not None:
        yield from convert_recording(recording, config)
        return
    with tempfile.TemporaryDirectory() as directory:
        with (copy := Path(directory, "stream")).open("wb") as file:
            file.writelines(block.tobytes() for block in recording.read_blocks())
        yield from convert_recording(replace(open_recording(copy, "cf32", recording.rate), name=recording.name), config)


def _select_intervals(recording: Recording, config: Cutting) -> Recording:
    """Keep the annotated intervals that `config` asks for. Those without a name are predictions of `classify`."""
    labelled = [label for label in recording.labels if label.name]
    if not (labelled and config.uses_annotations):
        return replace(recording, labels=[])
    if config.keeps_predicted or len(labelled) == len(recording.labels):
        return recording
    logging.getLogger(__name__).warning(
        "%s: only %d of %d annotations are labels; the unedited predictions of `classify` were omitted. "
        "To confirm one, edit its core:comment, or put the file in a directory named after its class",
        *(recording.name, len(labelled), len(recording.labels)),
    )
    return replace(recording, labels=labelled)


def convert_recording(recording: Recording, config: Cutting) -> Iterator[Frames]:
    """Yield a chunk for each detected signal, or for each block of consecutive frames."""
    framing = FramingConfig(config.length, config.samples_per_symbol, _MAX_FRAME_COUNT)
    identifier = zlib.crc32(os.fsencode(recording.name))
    for block in extract_frames(_select_intervals(recording, config), framing, config.find):
        label, snr = (None if value is None else np.array(value) for value in (block.label, block.snr_db))
        frames = Frames.from_arrays(block.frames, label, snr, name=recording.name)
        if block.positions is None:  # the detector has resampled it
            frames = replace(frames, samples_per_symbol=np.full(len(frames), config.samples_per_symbol, np.float32))
        yield replace(frames, recording=np.full(len(frames), identifier), position=block.positions)
