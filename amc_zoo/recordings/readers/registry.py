"""Selection of a reader by a file's extension."""

import logging
import math
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError, report_read_errors
from amc_zoo.recordings.readers import compressed, csv, gnuradio, portapack, raw, sidecar, sigmf
from amc_zoo.recordings.readers.audio import open_audio
from amc_zoo.recordings.readers.filename_metadata import GQRX_NAME, parse_file_name
from amc_zoo.recordings.readers.npy import open_npy
from amc_zoo.recordings.readers.sdriq import open_sdriq
from amc_zoo.recordings.readers.stream import open_stream
from amc_zoo.recordings.readers.wav import open_wav
from amc_zoo.recordings.recording import Recording

READERS: dict[str, Callable[[Path], Recording]] = {
    **dict.fromkeys(raw.FORMAT_OF_SUFFIX, raw.open_by_suffix),
    ".dat": raw.open_uhd,
    ".wav": open_wav,
    **dict.fromkeys((".flac", ".ogg", ".mp3"), open_audio),
    ".sdriq": open_sdriq,
    ".npy": open_npy,
    csv.SUFFIX: csv.open_csv,
    **dict.fromkeys((sigmf.METADATA_SUFFIX, sigmf.DATA_SUFFIX), sigmf.open_sigmf),
    ".sigmf": sigmf.open_archive,
}
# These do not state a format, but are read from a directory if `--format` does.
UNTYPED_SUFFIXES = (".iq", ".bin", ".raw")
_HEADER_SUFFIXES = (".wav", ".sdriq")  # of the files with a header that SigMF metadata can describe


def open_recording(
    path: str | os.PathLike[str], sample_format: str | None = None, rate: float | None = None
) -> Recording:
    """Open a file, a named pipe, or standard input for "-". `sample_format` and `rate` override the file's own."""
    if rate is not None and not 0 < rate < math.inf:
        raise InputError(f"the sample rate must be positive; got {rate}")
    if sample_format is not None:
        sample_format = _normalise_format(sample_format)
    path = Path(path)
    if str(path) != "-" and (path.is_dir() or not path.exists()):
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    if path.is_file():
        with report_read_errors(path):
            recording = _open_file(path, sample_format)
    elif sample_format := sample_format or raw.FORMAT_OF_SUFFIX.get(path.suffix.lower()):
        recording = open_stream(sys.stdin.fileno() if str(path) == "-" else path, sample_format)
    else:
        raise InputError(f"{path} is a stream, which does not state its format; pass --format (rtl_sdr writes cu8)")
    recording = _add_name_metadata(recording, path)
    return replace(recording, rate=rate or recording.rate)


def is_recording(path: Path) -> bool:
    """Return whether a reader can be selected for a file without `--format`."""
    if path.suffix.lower() in compressed.SUFFIXES:
        return path.suffix.lower() == ".zip" or is_recording(path.with_suffix(""))
    if path.suffix.lower() == csv.SUFFIX:
        return csv.has_sample_rows(path)
    return bool(_find_reader(path) or sigmf.has_metadata(path) or _has_gnuradio_header(path))


def remove_companion_files(paths: list[Path]) -> list[Path]:
    """Keep one path for each recording: its SigMF metadata file if it has one, and else its samples."""
    described = {sigmf.find_data_path(path) for path in paths if path.suffix.lower() == sigmf.METADATA_SUFFIX}
    companions = {portapack.find_text_path(path) for path in paths}
    companions |= {path.with_name(path.name + gnuradio.HEADER_SUFFIX) for path in paths}
    removed = described | companions
    return [path for path in paths if path not in removed or path.suffix.lower() == sigmf.METADATA_SUFFIX]


def _normalise_format(sample_format: str) -> str:
    if name := raw.FORMAT_OF_SUFFIX.get(f".{sample_format.lower().strip('. ')}"):
        return name
    raise InputError(f"unknown format {sample_format!r}; choose from {', '.join(raw.FORMATS)}")


def _has_gnuradio_header(path: Path) -> bool:
    return os.access(path, os.R_OK) and gnuradio.find_header_path(path) is not None


def _find_reader(path: Path) -> Callable[[Path], Recording] | None:
    is_gqrx = path.suffix.lower() == ".raw" and GQRX_NAME.search(path.name)
    return raw.open_by_suffix if is_gqrx else READERS.get(path.suffix.lower())


def _open_file(path: Path, sample_format: str | None) -> Recording:
    if not path.stat().st_size:
        raise InputError(f"{path} is empty")
    if path.suffix.lower() in compressed.SUFFIXES:
        return _open_compressed(path, sample_format)
    if path.suffix.lower() == sigmf.COLLECTION_SUFFIX:
        raise InputError(f"{path} lists recordings and has no samples; pass their .sigmf-meta files, or the directory")
    if path.suffix.lower() == gnuradio.HEADER_SUFFIX:
        raise InputError(f"{path} is a detached header and has no samples; pass {path.with_suffix('')}")
    if path.suffix.lower() == sigmf.METADATA_SUFFIX or sigmf.has_metadata(path):
        recording = _open_with_sidecar(path, sample_format)
    else:
        recording = _open_data(path, sample_format)
    if not recording.length:
        raise InputError(f"{path} is empty")
    return recording


def _has_header(path: Path) -> bool:
    return bool(path.suffix.lower() in _HEADER_SUFFIXES or portapack.find_text_path(path) or _has_gnuradio_header(path))


def _open_data(path: Path, sample_format: str | None) -> Recording:
    """Open a file by its own header or extension, whatever SigMF metadata is beside it."""
    if header_path := gnuradio.find_header_path(path):
        recording = gnuradio.open_gnuradio(path, header_path, sample_format)
    elif sample_format and path.suffix.lower() == csv.SUFFIX:
        raise InputError(f"{path} is text, and --format is for binary samples; omit --format")
    elif sample_format:
        recording = raw.open_raw(path, sample_format)
    elif reader := _find_reader(path):
        recording = reader(path)
    else:
        raise InputError(
            f"{path}: the extension does not state the format; rename it, or pass --format ({', '.join(raw.FORMATS)})"
        )
    if text_path := portapack.find_text_path(path):
        recording = portapack.add_text_metadata(recording, text_path)
    if sample_format:
        return replace(recording, header=_read_header(path))
    return replace(recording, header=sidecar.describe_header(recording) if _has_header(path) else None)


def _read_header(path: Path) -> dict[str, Any] | None:
    """Return None also for a corrupt header, which `--format` or a user's metadata replaces."""
    with suppress(InputError), report_read_errors(path):
        return _open_data(path, None).header if _has_header(path) else None
    return None


def _open_with_sidecar(path: Path, sample_format: str | None) -> Recording:
    """Open a file by its SigMF metadata, unless `--annotate` wrote that for an earlier file of the same name."""
    metadata_path = sigmf.find_sibling(path, sigmf.METADATA_SUFFIX)
    data_path = sigmf.find_data_path(metadata_path)
    header = _read_header(data_path)
    try:
        with sigmf.report_invalid_metadata(path):
            is_outdated = data_path.is_file() and sidecar.is_outdated(sigmf.read_metadata(path), header)
        if not is_outdated:
            return replace(sigmf.open_sigmf(path, sample_format), header=header)
        reason = f"it was written for an earlier {data_path.name}"
    except sigmf.InvalidMetadataError:
        if not (sample_format and data_path.is_file()):
            raise
        reason = "it is not valid SigMF"
    logging.getLogger(__name__).warning("%s is ignored: %s", metadata_path, reason)
    return replace(_open_data(data_path, sample_format), name=str(path))


def _open_compressed(path: Path, sample_format: str | None) -> Recording:
    unpacked = compressed.UnpackedFiles(path)
    members = remove_companion_files(sorted(unpacked.directory.iterdir()))
    members = [member for member in members if len(members) == 1 or is_recording(member)]
    if len(members) != 1 or members[0].suffix.lower() in compressed.SUFFIXES:
        raise InputError(f"{path} does not hold exactly one uncompressed recording; unpack it, and pass the directory")
    try:
        recording = _add_name_metadata(_open_file(members[0], sample_format), members[0])
    except InputError as error:
        raise InputError(str(error).replace(f"{unpacked.directory}{os.sep}", f"{path}: ")) from error

    def read(start: int, stop: int, _: object = unpacked) -> Array:  # the reference keeps the files
        return recording.read(start, stop)

    return replace(recording, name=str(path), read=read, data_path=None)


def _add_name_metadata(recording: Recording, path: Path) -> Recording:
    rate, frequency = parse_file_name(path.stem if path.suffix[1:2].isalpha() else path.name)
    frequency = None if recording.retunes else recording.frequency or frequency
    return replace(recording, rate=recording.rate or rate, frequency=frequency)
