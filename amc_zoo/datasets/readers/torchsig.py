"""The `data.h5` file of a TorchSig data set, as one frame for each row."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import batched
from pathlib import Path

import h5py
import numpy as np

from amc_zoo.datasets.array_conversion import validate_frame_length
from amc_zoo.datasets.frames import Frames
from amc_zoo.datasets.readers.torchsig_layouts import Fields, Row, iterate_rows
from amc_zoo.dsp.arrays import Array, compute_phasor
from amc_zoo.dsp.modulations import UNKNOWN
from amc_zoo.errors import InputError

_CHUNK_FRAME_COUNT = 256
_NO_SIGNAL = {"class_name": UNKNOWN, "snr_db": -np.inf}
# TorchSig's ASK is bipolar, while 4ASK and 8ASK are unipolar here, as in RadioML 2018.
_CLASS_NAMES = {f"{order}ask": f"{order}pam" for order in (4, 8, 16, 32, 64)}


def is_torchsig(file: h5py.File) -> bool:
    """Return whether TorchSig wrote `file`."""
    return "torchsig_version" in file.attrs or str(file.attrs.get("format")).startswith("torchsig")


def read_torchsig(file: h5py.File, path: Path) -> Iterator[Frames]:
    """Yield the rows in chunks, centred on their signal. A row with no signal has the label `unknown`."""
    for index, rows in enumerate(batched(iterate_rows(file), _CHUNK_FRAME_COUNT, strict=False)):
        start = index * _CHUNK_FRAME_COUNT
        samples, signals = zip(*(_read_row(row, str(path)) for row in rows), strict=True)
        if len(lengths := sorted(set(map(len, samples)))) > 1:
            raise InputError(f"{path} has rows of {lengths[0]} to {lengths[-1]} samples; frames have one length")
        names = [_CLASS_NAMES.get(str(fields.get("class_name")), fields.get("class_name")) for fields in signals]
        snrs = [fields.get("snr_db") for fields in signals]
        labels, snr = (None if None in column else np.array(column) for column in (names, snrs))
        frames = Frames.from_arrays(np.stack(samples), labels, snr, name=str(path), first_row=start)
        # TorchSig gives a linear modulation the symbol rate `bandwidth`.
        values = [1 / (_get_relative_frequency(fields, "bandwidth") or np.nan) for fields in signals]
        yield replace(frames, position=start + np.arange(len(rows)), samples_per_symbol=np.array(values, np.float32))


def _get_relative_frequency(fields: Fields, name: str) -> float:
    """Return a field in cycles per sample, or 0 if it or the sample rate is absent."""
    return (fields.get(name) or 0) / (fields.get("sample_rate") or np.inf)


def _read_row(row: Row, name: str) -> tuple[Array, Fields]:
    """Return a row's complex samples with its signal at 0 Hz, and that signal's fields."""
    if len(row.signals) > 1:
        raise InputError(f"{name} has rows with several signals; generate it with num_signals_max=1")
    if not row.shape or row.shape[:-1] not in ((), (2,)):
        raise InputError(f"{name} has rows of the shape {row.shape}; save IQ samples, not spectrograms")
    validate_frame_length(row.shape[-1], f"{name} (num_iq_samples_dataset)")
    samples, fields = row.read_samples(), row.signals[0] if row.signals else _NO_SIGNAL
    if np.iscomplexobj(samples) != (samples.ndim == 1):
        raise InputError(f"{name} has rows of {samples.dtype} {row.shape}; save complex (length,) or real (2, length)")
    if samples.ndim == 2:
        samples = samples[0] + 1j * samples[1]
    cycles = -_get_relative_frequency(fields, "center_freq") * np.arange(len(samples))
    return samples * compute_phasor(cycles % 1), fields
