"""Parsing numbers with a locale's decimal mark and digit grouping."""

import math
import re
import struct
from collections.abc import Sequence
from itertools import filterfalse

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from genomekit.model.arrays import FloatArray


def _build_pattern(mark: str, grouping: str) -> str:
    integer = rf"(?:[1-9][0-9]{{0,2}}(?:[{grouping}'’\u00a0\u202f][0-9]{{3}})+|[0-9]+)"  # noqa: RUF001
    return rf"[-+−]?(?:{integer}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?"


_NUMBER_PATTERNS = {
    ".": re.compile(_build_pattern(r"\.", ",")),
    ",": re.compile(_build_pattern(r",(?=[0-9])", ". ")),
}
_MISSING_TEXTS = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"}
_MISSING_NUMBERS = {*_MISSING_TEXTS, "none"}
_NEGATIVE_ZERO = re.compile(rb"-0(?![.0-9eE])")
_GROUPING_PATTERNS = {mark: re.compile(f"[^-+0-9eE{mark}]") for mark in _NUMBER_PATTERNS}


def find_decimal_marks(cell: str) -> list[str]:
    """Return the decimal marks with which `cell` is a number: none, one, or both as for 1,234."""
    return [mark for mark, pattern in _NUMBER_PATTERNS.items() if pattern.fullmatch(cell.strip())]


def is_missing_text(cell: str) -> bool:
    """Return whether `cell` is empty or a marker such as NA."""
    return cell.strip().lower() in _MISSING_TEXTS


def is_missing_number(cell: str) -> bool:
    """Return whether `cell` is missing text or None, which in a text column may be a category."""
    return cell.strip().lower() in _MISSING_NUMBERS


def parse_cells(cells: Sequence[str], mark: str) -> FloatArray:
    """Return the values of `cells` with the decimal `mark`, and NaN for each invalid one."""
    return parse_optional_cells(cells, mark)[0]


def parse_optional_cells(cells: Sequence[str], mark: str) -> tuple[FloatArray, NDArray[np.bool_]]:
    """Return `parse_cells(cells, mark)`, and whether each cell is missing rather than invalid."""
    if (values := _parse_plain_cells(cells, mark)) is not None:
        return values, np.zeros(len(cells), bool)
    missing_cells = set(filter(is_missing_number, set(cells)))
    is_missing = np.fromiter(map(missing_cells.__contains__, cells), bool, len(cells))
    filled_cells = list(filterfalse(missing_cells.__contains__, cells))
    filled_values = _parse_plain_cells(filled_cells, mark) if missing_cells else None
    if filled_values is None:
        value_by_cell = {cell: _parse_cell(cell.strip(), mark) for cell in set(filled_cells)}
        filled_values = np.array([value_by_cell[cell] for cell in filled_cells])
    values = np.full(len(cells), math.nan)
    values[~is_missing] = filled_values
    return values, is_missing


def _parse_plain_cells(cells: Sequence[str], mark: str) -> FloatArray | None:
    if "" in cells:
        return None
    rows = parse_plain_rows("\n".join(cells) + "\n", ";", mark, 1, [0])
    return rows[:, 0] if rows is not None and len(rows) == len(cells) else None


def parse_plain_rows(
    text: str, separator: str, mark: str, width: int, columns: list[int]
) -> FloatArray | None:
    """Return `columns` of the lines of `text`, in an array shaped (line count, column count).

    This is the fast path. It returns None unless each line has `width` cells without quotes, and
    those in `columns` are finite numbers without digit grouping.
    """
    if separator == mark or '"' in text or not text or text.isspace():
        return None
    data, line = text.encode("ascii", "replace"), f"{separator * (width - 1)}\n".encode()
    data += b"" if data.endswith(b"\n") else b"\n"
    symbols = data.translate(None, f"0123456789eE+- {mark}".replace(separator, "").encode())
    delimiters = symbols.translate(None, bytes(range(128)).translate(None, line))
    row_count = len(delimiters) // width
    if delimiters != line * row_count or (width == 1 and separator.encode() in symbols):
        return None
    if mark == ",":
        data = data.replace(b".", b"?").replace(b",", b".")
    if symbols == delimiters and (values := _parse_json_numbers(data, separator)) is not None:
        rows = values.reshape(row_count, width).take(columns, axis=1)
    elif separator == " " and len(columns) < width:
        return None  # An empty cell in another column would be a run of spaces, which is one.
    else:
        try:
            lines = data.decode().split("\n")
            rows = np.loadtxt(lines, delimiter=separator, comments=None, usecols=columns, ndmin=2)
        except ValueError:
            return None
    return rows if len(rows) == row_count and np.isfinite(rows).all() else None


def _parse_json_numbers(data: bytes, separator: str) -> FloatArray | None:
    """Return all cells of the lines `data`, or None if JSON rejects one or reads -0 as 0.

    The JSON parser rounds as `float` does, and is up to three times as fast as `np.loadtxt`.
    """
    cells = data[:-1].replace(separator.encode(), b",").replace(b"\n", b",")
    try:
        numbers = from_json(b"[%b]" % cells)
        values = np.frombuffer(struct.Struct(f"{len(numbers)}d").pack(*numbers))
    except ValueError, struct.error:
        return None
    return values if values.all() or not _NEGATIVE_ZERO.search(cells) else None


def _parse_cell(cell: str, mark: str) -> float:
    if not _NUMBER_PATTERNS[mark].fullmatch(cell):
        return math.nan
    value = float(_GROUPING_PATTERNS[mark].sub("", cell.replace("−", "-")).replace(",", "."))
    return value if math.isfinite(value) else math.nan
