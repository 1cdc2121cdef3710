"""Formatting headings and numbers as CSV."""

import csv
import io
from collections.abc import Iterable

import numpy as np
from pydantic_core import to_json

from genomekit.model.arrays import FloatArray, IntArray
from genomekit.tasks.data.tables.numerals import find_decimal_marks


def format_csv_line(cells: Iterable[str]) -> str:
    """Return `cells` as one CSV row, escaping any that a spreadsheet would run as a formula."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) else cell for cell in cells
    )
    return line.getvalue().removesuffix("\r\n")


def format_label_line(label: str) -> str:
    """Return `label` as one CSV row. A number or a lone sign is not escaped."""
    is_literal = label in ("+", "-") or ("," not in label and find_decimal_marks(label))
    return label.strip() if is_literal else format_csv_line([label])


def format_number_rows(rows: FloatArray | IntArray) -> str:
    """Return a line for each of `rows`, which must not be empty, with numbers spelled as `repr`."""
    # The JSON encoder is several times faster than `repr`, but spells exponents and NaN otherwise.
    magnitudes, cells = np.abs(rows), rows.astype(object)
    needs_repr = ~((magnitudes >= 1e-4) & (magnitudes < 1e15) | (rows == 0))
    cells[needs_repr] = list(map(repr, rows[needs_repr].tolist()))
    return to_json(cells.tolist()).replace(b"],", b"\n").translate(None, b'[]"').decode() + "\n"
