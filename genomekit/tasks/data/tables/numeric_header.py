"""Recognizing a header whose headings are numbers, such as years or wavelengths."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, pairwise
from operator import not_

import numpy as np

from genomekit.tasks.data.tables import headers, numerals

_MIN_ROW_COUNT = 10
_SAMPLE_ROW_COUNT = 1000


def has_numeric_header(columns: Sequence[Sequence[str]], name: str) -> bool:
    """Return whether the first cells of `columns` are headings, although they look like data.

    That takes both a label that no other row has and numbers that are outliers in their columns.
    If only one holds, this raises `InputError` about the file `name`.
    """
    if len(columns[0]) < _MIN_ROW_COUNT:
        return False
    is_numeric = [headers.is_mostly_numeric(cells[:_MIN_ROW_COUNT]) for cells in columns]
    numeric_columns = list(compress(columns, is_numeric))
    text_columns = compress(columns, map(not_, is_numeric))
    has_unique_label = any(map(_is_first_label_unique, text_columns))
    has_outliers = _is_first_row_outlier(numeric_columns, 1 if has_unique_label else 2)
    has_outliers = has_outliers or _is_only_first_row_consecutive(numeric_columns)
    if has_unique_label != has_outliers:
        first_cells = [cells[0].strip() for cells in columns]
        raise headers.create_ambiguity_error(name, first_cells, "the header")
    return has_unique_label


def _is_first_label_unique(cells: Sequence[str]) -> bool:
    """Return whether the first label occurs once, in a column where most labels recur."""
    if cells.count(cells[0]) > 1 or not cells[0].strip():
        return False
    counts: Counter[str] = Counter()
    for cell, count in Counter(cells).items():
        counts[headers.normalize_label(cell)] += count
    is_unique = counts.pop(headers.normalize_label(cells[0])) == 1
    return is_unique and 2 * list(counts.values()).count(1) < len(counts)


def _is_only_first_row_consecutive(columns: Sequence[Sequence[str]]) -> bool:
    """Return whether the first row increases in steps of 1, as years do, and no other row does."""
    if len(columns) < 3 or not all(cells[0].strip().isdigit() for cells in columns):
        return False
    values = [numerals.parse_cells(cells[:_SAMPLE_ROW_COUNT], ".") for cells in columns]
    return np.flatnonzero((np.diff(values, axis=0) == 1).all(axis=0)).tolist() == [0]


def _is_first_row_outlier(columns: Sequence[Sequence[str]], min_column_count: int) -> bool:
    """Return whether the first numbers are monotonic, and most are outliers in their column."""
    if len(columns) < min_column_count:
        return False
    first_cells = [cells[0].replace(",", ".") for cells in columns]
    first_values = numerals.parse_cells(first_cells, ".").tolist()
    if {np.sign(right - left) for left, right in pairwise(first_values)} not in ({1}, {-1}, set()):
        return False
    outlier_count = 0
    for first_value, cells in zip(first_values, columns, strict=True):
        body_cells = [cell.strip().replace(",", ".") for cell in cells[1:_SAMPLE_ROW_COUNT]]
        values = numerals.parse_cells(body_cells, ".")
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        is_outlier = not 2 * low - high <= first_value <= 2 * high - low and low < high
        is_only_integer = cells[0].strip().isdigit() and not any(map(str.isdigit, body_cells))
        outlier_count += bool(is_outlier or (is_only_integer and first_value))
    return 2 * outlier_count > len(columns)
