"""CSV files with one frame per row, as complex text such as `0.1-0.2i`: HisarMod2019.1's format."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched
from pathlib import Path

import numpy as np

from amc_zoo.datasets.array_conversion import convert_snr
from amc_zoo.datasets.class_lists import HISARMOD_CLASSES
from amc_zoo.datasets.frames import Frames
from amc_zoo.datasets.readers.arrays import FrameArrays, read_labels
from amc_zoo.datasets.readers.companions import add_companions
from amc_zoo.datasets.readers.config import Cutting
from amc_zoo.datasets.readers.text_tables import MAX_LINE_LENGTH, read_rows
from amc_zoo.datasets.snr_range import SnrRange
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError

_CHUNK_FRAME_COUNT = 256
_COMPLEX_VALUE = re.compile(r"\d[-+] ?[\d.,]+(e[-+]?\d+)?[ij](?![a-z])", re.I)
_CLEANING = str.maketrans("iIJ\N{MINUS SIGN},", "jjj-.", "() \xa0")


def read_csv(path: Path, config: Cutting, snr_range: SnrRange) -> Iterator[Frames]:
    """Yield the frames in chunks, with the labels and SNRs of companion files such as `test_labels.csv`."""
    arrays, name, start = add_companions(FrameArrays(None), path, config), str(path), 0
    labels, classes, snr = None, arrays.classes, None
    if arrays.labels is not None:
        values = np.asarray(arrays.labels[()])
        values = values if classes or config.classes else _decode_hisarmod(values)
        labels, classes = read_labels(arrays._replace(labels=values), len(values), path, config)
    if arrays.snr is not None:
        snr = convert_snr(np.asarray(arrays.snr[()]), len(arrays.snr[()] if labels is None else labels), name)
    for rows in batched(_parse_rows(path), _CHUNK_FRAME_COUNT, strict=False):
        stop = start + len(rows)
        if labels is None or stop <= len(labels):
            columns = [None if column is None else column[start:stop] for column in (labels, snr)]
            frames = Frames.from_arrays(np.stack(rows), columns[0], columns[1], classes, name, start)
            yield replace(frames, position=np.arange(start, stop))
        start = stop
    if not start:
        raise InputError(f"{path} has no rows of complex values such as 0.1-0.2i; save other layouts as .npz")
    if labels is not None and len(labels) != start:
        raise InputError(f"{path} has {start} frames, but its label file has {len(labels)} labels")


def has_complex_rows(path: Path) -> bool:
    """Return whether a CSV file starts with frames, as opposed to being some other table."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(_COMPLEX_VALUE.search(file.read(MAX_LINE_LENGTH)))


def _decode_hisarmod(labels: Array) -> Array:
    """Convert HisarMod's codes to names. Codes below 10 alone could be plain indices, so they stay integers."""
    codes = set(labels.tolist()) if labels.dtype.kind == "f" else {-1}
    return (
        np.array([HISARMOD_CLASSES[code] for code in labels.tolist()])
        if codes <= HISARMOD_CLASSES.keys() and max(codes) >= 10
        else labels
    )


def _parse_rows(path: Path) -> Iterator[Array]:
    length, first_column = 0, 0
    for line_number, cells in read_rows(path):
        if not length and not any(map(_COMPLEX_VALUE.search, cells)):  # a title or a header
            first_column = 1 if cells[0] == "" else 0  # pandas' index has no heading
            continue
        cells = cells[first_column:]
        length = length or len(cells)
        if len(cells) != length:
            raise InputError(f"{path}: line {line_number} has {len(cells)} values, but earlier lines have {length}")
        try:
            texts = "\n".join(cells).translate(_CLEANING).replace("+-", "-").split("\n")
            yield np.fromiter(map(complex, texts), np.complex128, length)
        except ValueError as error:
            raise InputError(f"{path}: line {line_number} has a value that is not a number such as 0.1-0.2i") from error
