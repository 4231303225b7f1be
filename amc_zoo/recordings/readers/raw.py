"""Headerless recordings."""

import logging
from pathlib import Path

import numpy as np

from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.recordings.readers.segments import open_segments
from amc_zoo.recordings.recording import Recording

FORMATS = {"cu8": "u1", "cs8": "i1", "cu16": "<u2", "cs16": "<i2", "cf32": "<f4", "cf64": "<f8"}
# URH's numbers count the bits of a pair.
_SPELLINGS = {
    "cu8": ("data", "complex16u"),
    "cs8": ("complex16s", "ci8", "c8"),
    "cu16": ("complex32u",),
    "cs16": ("complex32s", "ci16", "sc16", "c16"),
    "cf32": ("fc32", "cfile", "complex", "c64"),
    "cf64": (),
}
FORMAT_OF_SUFFIX = {f".{spelling}": name for name, others in _SPELLINGS.items() for spelling in (name, *others)}
_MAGIC = {b"RIFF": ".wav", b"RF64": ".wav", b"\x93NUM": ".npy", b"PK\x03\x04": ".npz", b"\x89HDF": ".hdf5"}
_CHECKED_VALUE_COUNT = 2**18


def open_raw(path: Path, sample_format: str) -> Recording:
    """Open a file of interleaved I and Q in one of `FORMATS`."""
    return open_segments(path, np.dtype(FORMATS[sample_format]), 2, [(0, path.stat().st_size)])


def open_by_suffix(path: Path) -> Recording:
    """Open a file in the format of its extension, unless its first samples are evidently of another."""
    sample_format = FORMAT_OF_SUFFIX.get(path.suffix.lower(), "cf32")
    values = np.fromfile(path, FORMATS[sample_format], _CHECKED_VALUE_COUNT)
    if suffix := _MAGIC.get(values[:4].tobytes()[:4]):
        raise InputError(f"{path} is a {suffix} file, not {sample_format}; rename it")
    values = values[: len(values) // 256 * 256]
    checks = (_has_extreme_exponents,) if values.dtype.kind == "f" else (_has_wrong_signedness, _has_wider_dtype)
    if len(values) and any(check(values) for check in checks):
        raise InputError(
            f"{path} does not look like {sample_format}, as its extension states; "
            f"rename it, or pass --format ({', '.join(FORMATS)})"
        )
    return open_raw(path, sample_format)


def open_uhd(path: Path) -> Recording:
    """Open a `.dat` file of UHD's `rx_samples_to_file`, if its values show which of that program's types it has."""
    data = np.fromfile(path, np.int8, _CHECKED_VALUE_COUNT)
    data = data[: len(data) // 16 * 16]
    low_size, high_size = np.abs(data.reshape(-1, 2), dtype=float).sum(0)
    is_plausible = {name: _has_sample_magnitudes(data.view(FORMATS[name])) for name in ("cf32", "cf64")}
    is_plausible["cs16"] = low_size > 1.5 * high_size and not _has_wider_dtype(data.view("<i2"))
    if not (sample_format := next((name for name, value in is_plausible.items() if value), None)):
        raise InputError(
            f"{path}: neither the extension nor the values state the format; pass --format ({', '.join(FORMATS)})"
        )
    logging.getLogger(__name__).warning("%s: read as %s; pass --format if that is wrong", path, sample_format)
    return open_raw(path, sample_format)


def _compute_magnitudes(values: Array) -> Array:
    """Omit the padding of gaps, which is zeros or one repeated NaN."""
    bits = values.view(f"<u{values.itemsize}")
    is_fill = np.isnan(values) & (bits == np.roll(bits, 2))
    return np.abs(values[(values != 0) & ~is_fill])


def _has_sample_magnitudes(values: Array) -> bool:
    magnitudes = _compute_magnitudes(values)
    return bool(len(magnitudes) and np.mean((magnitudes > 1e-10) & (magnitudes < 1e6)) > 0.99)


def _has_extreme_exponents(values: Array) -> bool:
    """Integers read as floats have exponents from both ends of the range."""
    sizes = _compute_magnitudes(values)
    return bool(len(sizes) and np.mean(~((sizes > 1e-36) & (sizes < 1e36))) > 0.2)


def _has_wrong_signedness(values: Array) -> bool:
    """Read with the wrong sign, low-power segments are at full scale."""
    span = 2.0 ** (8 * values.itemsize)
    centred = values - (span - 1) / 2 if values.dtype.kind == "u" else values + 0.5
    powers = [
        np.quantile((component**2).reshape(-1, 256).mean(1), 0.02)
        for component in (centred, span / 2 - np.abs(centred))
    ]
    return bool(powers[0] > 20 * powers[1])


def _has_wider_dtype(values: Array) -> bool:
    """The low parts of wider numbers are spread evenly, and their high parts are not."""
    high_bits = values.view(f"<u{values.itemsize}").reshape(-1, 4) >> (8 * values.itemsize - 3)
    unevenness = [8 * np.bincount(lane, minlength=8).max() / len(lane) for lane in high_bits.T]
    return bool(min(unevenness) < 1.25 and max(unevenness) > 2.5)
