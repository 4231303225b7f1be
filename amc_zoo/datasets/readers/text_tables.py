"""The rows of a CSV file, and the column of labels, SNRs or class names in one."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from amc_zoo.datasets.array_conversion import MAX_LENGTH
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError

MAX_LINE_LENGTH = 64 * MAX_LENGTH
_MAX_HEADER_ROW = 8
_CLASS_WORDS = "class(es)?|labels?|names?|mod|modulations?|types?|category|categories"
_HEADING_WORDS = {"labels": f"{_CLASS_WORDS}|y", "classes": _CLASS_WORDS, "snr": "snrs?|db|z"}
_HEADINGS = {"labels": "label", "classes": "class", "snr": "snr"}
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", re.I)


def read_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the stripped cells of each row that is not empty, without its empty last cells."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        start = file.read(MAX_LINE_LENGTH)
        file.seek(0)
        delimiter = next((character for character in ";\t" if character in start), ",")
        lines = iter(lambda: file.readline(MAX_LINE_LENGTH), "")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for row in reader:
            cells = [cell.strip().strip("'") for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells


def read_column(path: Path, role: str) -> tuple[Array, bool]:
    """Read the column of `role`, a key of `_HEADINGS`, as numbers if possible. Also return whether it has a heading."""
    rows = [cells for _, cells in read_rows(path)]
    heading = re.compile(rf"(({_HEADING_WORDS[role]})[\W_]*)+", re.I)
    header_rows = [index for index, cells in enumerate(rows[:_MAX_HEADER_ROW]) if any(map(heading.fullmatch, cells))]
    header: list[str] = []
    if header_rows:
        header, *rows = rows[header_rows[-1] :]
    elif rows and (rows[0] == ["", "0"] or (rows[0] == ["0"] and not _is_numeric(rows[-1]))):  # pandas' default
        header, *rows = rows
        header[-1] = _HEADINGS[role]
    elif len(rows) == 1:
        rows = [[cell] for cell in rows[0]]
    if not rows:
        raise InputError(f"{path} has no values")
    width = len(header or rows[0])
    if irregular := [cells for cells in rows if len(cells) > width]:
        raise InputError(f"{path} has the row {irregular[0]}, which has more than {width} cells; quote any comma")
    columns = [[cells[index] if index < len(cells) else "" for cells in rows] for index in range(width)]
    if header:
        candidates = [column for name, column in zip(header, columns, strict=True) if heading.fullmatch(name)]
    else:
        has_index = width == 2 and _is_row_index(columns[0]) and not _is_numeric(columns[1])
        candidates = columns[1:] if has_index else columns
    if role == "classes" and width > 1:
        candidates = [column for column in candidates if not _is_numeric(column)]
        if any(map(_is_numeric, columns)) and not any(map(_is_row_index, columns)):
            raise InputError(f"{path} has numbers that are not the rows' indices; list only the names, in label order")
    if len(candidates) != 1:
        raise InputError(f"{path} has {width} columns; give exactly one of them the heading `{_HEADINGS[role]}`")
    cells = candidates[0]
    if role == "classes":
        if "" in cells:
            raise InputError(f"{path} has no name for class {cells.index('')}")
        return np.array(cells), bool(header)
    return _convert_cells(cells, 1 if header else _MAX_HEADER_ROW), bool(header)


def _is_numeric(cells: list[str]) -> bool:
    return all(map(_NUMBER.fullmatch, cells))


def _is_row_index(cells: list[str]) -> bool:
    return any(cells == [str(first + index) for index in range(len(cells))] for first in (0, 1))


def _convert_cells(cells: list[str], max_first_row: int) -> Array:
    """Convert numbers that start within `max_first_row` rows; text above them is a title."""
    first = next((index for index, cell in enumerate(cells[:max_first_row]) if _NUMBER.fullmatch(cell)), 0)
    if not _is_numeric(cells[first:]):
        return np.array(cells)
    return np.array([float(cell.replace(",", ".").replace("−", "-")) for cell in cells[first:]])
