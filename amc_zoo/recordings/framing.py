"""Conversion of recordings to frames: consecutive ones, or those of the detected signals."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from amc_zoo.dsp.arrays import Array, compute_frame_power, compute_power
from amc_zoo.errors import InputError
from amc_zoo.recordings.detection.detector import detect_signals
from amc_zoo.recordings.framing_config import FramingConfig
from amc_zoo.recordings.recording import BLOCK_LENGTH, Label, Recording

_SEGMENT_LENGTH = 256


class FrameBlock(NamedTuple):
    """Complex frames. `positions` are their indices in the recording, if they are consecutive.

    For a detected signal, `snr_db` was measured in its own band.
    """

    frames: Array
    positions: Array | None = None
    label: str | None = None
    snr_db: float | None = None


def extract_frames(recording: Recording, framing: FramingConfig, find: bool | None) -> Iterator[FrameBlock]:
    """Yield the frames of each labelled interval, or of the complete recording if it has no labels.

    With `find=None`, signals are detected unless the samples are one centred, continuous channel.
    """
    count = 0
    for label in recording.labels or [Label("", 0, recording.length or 0)]:
        band = np.divide(label.band, recording.rate) if label.band and recording.rate else np.array([-np.inf, np.inf])
        for start, stop in recording.split_at_retunes(label.start, label.stop):
            assert stop is not None
            first_block, is_centred = next(recording.read_blocks(start, stop), np.empty(0)), band[0] < 0 < band[1]
            blocks: Iterator[FrameBlock]
            if find or (find is None and not (is_centred and _is_one_channel(first_block, band))):
                signals = detect_signals(recording.read_blocks(start, stop), framing, stop - start)
                selected = (signal for signal in signals if len(signal.frames) and band[0] <= signal.centre <= band[1])
                blocks = (FrameBlock(signal.frames, snr_db=signal.snr_db) for signal in selected)
            else:
                blocks = split_into_frames(recording, start, stop, framing.length)
            for block in blocks:
                count += len(block.frames)
                yield block._replace(label=label.name or None)
    if not count:
        logging.getLogger(__name__).warning("%s: no modulated signal found", recording.name)


def _is_one_channel(samples: Array, band: Array) -> bool:
    """Centred, at most about 25 times oversampled, without gaps, and with no other signal outside `band`."""
    if not np.iscomplexobj(samples):
        return False
    segments = (
        samples[: len(samples) // _SEGMENT_LENGTH * _SEGMENT_LENGTH].reshape(-1, _SEGMENT_LENGTH).astype(np.complex128)
    )
    segments = segments[segments.any(1)]
    if len(segments) < 4:
        return True
    powers = compute_frame_power(segments)
    spectrum = compute_power(np.fft.fft(segments)).mean(0)[1:]
    excess = np.maximum(spectrum - np.quantile(spectrum, 0.2), 0) ** 2 + 1e-300
    frequencies = np.fft.fftfreq(_SEGMENT_LENGTH)[1:]
    centre = np.average(frequencies, weights=excess)
    spread = np.sqrt(np.average((frequencies - centre) ** 2, weights=excess))
    has_constant_power = np.quantile(powers, 0.08) > 0.25 * np.median(powers) and powers.max() < 8 * np.median(powers)
    is_alone = excess[(frequencies < band[0]) | (frequencies > band[1])].sum() < 0.02 * excess.sum()
    return bool(has_constant_power and is_alone and spread > 0.008 and abs(centre) < 1.5 * spread)


def split_into_frames(recording: Recording, start: int, stop: int, length: int) -> Iterator[FrameBlock]:
    """Yield consecutive frames, except those that a squelch or padding left all zero."""
    if recording.is_real:
        raise InputError(f"{recording.name} is audio, which has no IQ frames until its signals are detected")
    if (recording.length or 0) < length:
        raise InputError(f"{recording.name} has {recording.length} samples, fewer than one frame of {length}")
    count = kept = 0
    for block in recording.read_blocks(start, stop, BLOCK_LENGTH // length * length):
        frames = block[: len(block) // length * length].reshape(-1, length)
        if len(nonzero_rows := np.flatnonzero(frames.any(1))):
            yield FrameBlock(frames[nonzero_rows], start // length + count + nonzero_rows)
        count, kept = count + len(frames), kept + len(nonzero_rows)
    if count and not kept:
        raise InputError(f"{recording.name} is all zeros")
    if kept < count:
        logging.getLogger(__name__).warning("%s: omitted %d all-zero frames of %d", recording.name, count - kept, count)
