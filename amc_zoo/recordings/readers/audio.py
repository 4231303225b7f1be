"""The formats that libsndfile decodes: FLAC, Ogg, MP3 and compressed WAV."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.recordings.recording import Recording

_COMPARED_SAMPLE_COUNT = 2**18
_MAX_RESIDUAL_RATIO = 0.01  # of the power that the channels do not share


def open_audio(path: Path) -> Recording:
    """Open I and Q on two channels, or a receiver's audio on one."""
    name = path if os.name == "nt" else os.fsencode(path)  # soundfile cannot encode a name that is not UTF-8
    info = soundfile.info(name)
    validate_channel_count(info.channels, path)

    def read(start: int, stop: int) -> Array:
        return soundfile.read(name, start=min(start, info.frames), stop=min(stop, info.frames), dtype="float32")[0]

    return merge_equal_channels(Recording(str(path), read, info.frames, info.samplerate, is_real=info.channels == 1))


def validate_channel_count(channel_count: int, path: Path) -> None:
    """Raise `InputError` unless there are one or two channels."""
    if channel_count not in (1, 2):
        raise InputError(f"{path} has {channel_count} channels; a recording has I and Q, or one channel of audio")


def merge_equal_channels(recording: Recording) -> Recording:
    """Treat two channels as audio if one is a multiple of the other, as from a sound card with a mono source."""
    start = max(((recording.length or 0) - _COMPARED_SAMPLE_COUNT) // 2, 0)
    middle = recording.read(start, start + _COMPARED_SAMPLE_COUNT)
    if recording.is_real or len(middle) < 2 or (middle == middle[0]).all() or not np.isfinite(middle).all():
        return recording
    covariance = np.cov(middle.T.astype(float))
    minor, major = np.linalg.eigvalsh(covariance)
    if minor > _MAX_RESIDUAL_RATIO * major or _has_baseband_signal(middle):
        return recording
    channel = int(covariance.diagonal().argmax())
    return replace(recording, read=lambda *span: recording.read(*span)[:, channel], is_real=True, data_path=None)


def _has_baseband_signal(samples: Array) -> bool:
    """BPSK, OOK or AM at exactly 0 Hz is as collinear as audio, but audio has little power near 0 Hz."""
    if np.array_equal(*samples.T):
        return False
    power = (np.abs(np.fft.rfft(samples - samples.mean(0), axis=0)) ** 2).sum(1).cumsum()
    first_decile, median = power.searchsorted([0.1 * power[-1], 0.5 * power[-1]])
    return bool(first_decile < 0.3 * median)
