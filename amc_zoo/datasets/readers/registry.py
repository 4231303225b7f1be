"""Selection of a reader for a file or a directory of frames."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from amc_zoo.datasets.frames import Frames
from amc_zoo.datasets.readers.companions import find_companions
from amc_zoo.datasets.readers.config import Cutting
from amc_zoo.datasets.readers.csv import has_complex_rows, read_csv
from amc_zoo.datasets.readers.hdf5 import read_hdf5
from amc_zoo.datasets.readers.integer_labels import AmbiguousLabelsError
from amc_zoo.datasets.readers.matlab import read_matlab
from amc_zoo.datasets.readers.npy import read_npy
from amc_zoo.datasets.readers.npz import read_npz
from amc_zoo.datasets.readers.radioml_pickle import is_pickle, read_pickle
from amc_zoo.datasets.readers.recording import read_recording
from amc_zoo.datasets.snr_range import ANY_SNR, SnrRange
from amc_zoo.dsp.modulations import get_family
from amc_zoo.errors import InputError, report_read_errors
from amc_zoo.recordings.directories import list_files
from amc_zoo.recordings.readers import compressed, registry
from amc_zoo.recordings.readers.csv import has_sample_rows

type Reader = Callable[[Path, Cutting, SnrRange], Iterator[Frames]]
READERS: dict[str, Reader] = {
    ".npz": read_npz,
    ".npy": read_npy,
    ".mat": read_matlab,
    ".csv": read_csv,
    **dict.fromkeys((".hdf5", ".h5"), read_hdf5),
    **dict.fromkeys((".pkl", ".pickle", ".01a"), read_pickle),  # RML22 is distributed as RML22.01A
}
SUFFIXES = tuple(dict.fromkeys((*READERS, *registry.READERS, *compressed.SUFFIXES)))


def read_file(path: Path, config: Cutting, snr_range: SnrRange = ANY_SNR) -> Iterator[Frames]:
    """Yield a file's frames in chunks. A reader may skip those outside `snr_range`, but need not."""
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty")
    with report_read_errors(path):
        reader = _find_reader(path)
        yield from reader(path, config, snr_range) if reader else read_recording(path, config)


def read_directory(directory: Path, config: Cutting, snr_range: SnrRange) -> Iterator[Frames]:
    """Yield the frames of each file. If all files are in subdirectories, those label the files that have no labels."""
    readable = [path for path in directory.rglob("*") if path.suffix.lower() in (".npy", ".mat", ".csv")]
    companions = {item for path in readable for item in chain(*find_companions(path).values()) if item != path}

    def is_input(path: Path) -> bool:
        if path in companions:
            return True
        return (
            has_complex_rows(path) or has_sample_rows(path)
            if path.suffix.lower() == ".csv"
            else bool(_find_reader(path)) or registry.is_recording(path)
        )

    paths = [path for path in list_files(directory, bool(config.sample_format), is_input) if path not in companions]
    names = [_select_class_name(path.relative_to(directory).parts[:-1]) for path in paths]
    has_class_directories = all(names) and (len(set(names)) > 1 or get_family(names[0]))
    if has_class_directories:
        config = replace(config, keeps_predicted=True)
    ambiguities: list[AmbiguousLabelsError] = []
    present_labels: set[int] = set()

    def read_chunks(path: Path) -> Iterator[Frames]:
        try:
            yield from read_file(path, config, snr_range)
        except AmbiguousLabelsError as error:  # raised before the first chunk; another file may resolve it
            ambiguities.append(error)
            yield from read_file(path, replace(config, first_label=0), snr_range)

    for path, name in zip(paths, names, strict=True):
        for chunk in read_chunks(path):
            if chunk.labels is not None:
                present_labels.update(np.unique(chunk.labels).tolist())
            is_labelled_here = chunk.labels is None and has_class_directories
            yield replace(chunk, labels=np.zeros(len(chunk), np.int64), classes=(name,)) if is_labelled_here else chunk
    for ambiguity in ambiguities:
        if ambiguity.missing_label not in present_labels:
            raise ambiguity


def _select_class_name(directory_names: tuple[str, ...]) -> str:
    """Prefer a known modulation, for layouts such as `train/BPSK/10dB`."""
    return next(filter(get_family, directory_names), directory_names[0]) if directory_names else ""


def _find_reader(path: Path) -> Reader | None:
    suffix = path.suffix.lower()
    if suffix in compressed.SUFFIXES and path.with_suffix("").suffix.lower() in READERS:
        return _read_compressed
    if suffix == ".csv" and has_sample_rows(path):  # a recording
        return None
    return read_pickle if suffix == ".dat" and path.is_file() and is_pickle(path) else READERS.get(suffix)


def _read_compressed(path: Path, config: Cutting, snr_range: SnrRange) -> Iterator[Frames]:
    unpacked = compressed.UnpackedFiles(path)
    yield from (replace(chunk, name=str(path)) for chunk in read_directory(unpacked.directory, config, snr_range))
