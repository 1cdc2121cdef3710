"""Detecting the separator, the header and the columns of a CSV file."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from genomekit.errors import InputError
from genomekit.tasks.data.tables import numerals
from genomekit.tasks.data.tables.decimal_marks import DecimalMarkDetector, parse_decimal_option
from genomekit.tasks.data.tables.decoding import decode_lines
from genomekit.tasks.data.tables.headers import SAMPLE_ROW_COUNT, get_filled_width, locate_header
from genomekit.tasks.data.tables.numeric_header import has_numeric_header
from genomekit.tasks.data.tables.splitting import CsvBlock
from genomekit.tasks.data.tables.table import CsvTable

_SEPARATORS = ",;\t| "
_MIN_REGULAR_FRACTION = 0.8


class CsvLayout(NamedTuple):
    """Where the columns of a `CsvTable` are in the rows of its file."""

    width: int
    """The number of cells in a row."""
    column_indices: list[int]
    """The index in a row of each column. The other cells are empty, or the row index."""
    index_column: int | None
    """The index in a row of the unnamed row index, if there is one."""


def parse_table(
    data: bytes,
    name: str = "the table",
    *,
    names: Sequence[str] = (),
    has_header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> CsvTable:
    """Parse `data`, the CSV file `name`. Raises `InputError` if it is malformed or ambiguous.

    `names` are expected headings, to tell the header from a row of units. `has_header` and
    `decimal` ("point" or "comma") override detection. `encoding` defaults to UTF-8 or UTF-16.
    Bytes that it cannot decode are an error only in text that is used.
    """
    mark = parse_decimal_option(decimal)
    block = detect_separator("".join(decode_lines([data], name, encoding)), name, mark)
    table, _ = detect_layout(block, names, has_header)
    detector = DecimalMarkDetector(name, block.separator, mark)
    detector.inspect_block(block, lambda: (table.columns, table.lines))
    return replace(table, decimal=detector.get_mark())


def detect_layout(
    block: CsvBlock, names: Sequence[str], has_header: bool | None, input_width: int = 0
) -> tuple[CsvTable, CsvLayout]:
    """Return the table, with a decimal point, and the layout of `block`, the start of a file.

    Empty columns are skipped, unless there is no header and `input_width` is not 0. They are then
    missing cells, except for trailing ones beyond the first `input_width` columns.
    """
    name, sample = block.name, list(islice(block.iterate_rows(), SAMPLE_ROW_COUNT))
    if not sample:
        raise InputError(f"{name} is empty")
    start, header_index, header = locate_header([row for _, row in sample], name, names, has_header)
    if start == len(sample):
        raise InputError(f"{name} has no rows of numbers")
    columns, lines = block.split_at_line(sample[start][0])[1].split_columns()
    header_line = sample[header_index][0]
    if header is None and has_header is None and has_numeric_header(columns, name):
        header, header_line = [cells[0].strip() for cells in columns], lines[0]
        columns, lines = [cells[1:] for cells in columns], lines[1:]
    if header and (width := get_filled_width(header)) > len(columns):
        raise InputError(f"{name}, line {lines[0]}: {len(columns)} cells under {width} headings")
    headings = (header or []) + [""] * len(columns)
    indices = [i for i, cells in enumerate(columns) if headings[i] or any(map(str.strip, cells))]
    if input_width and not header:
        indices = list(range(max(indices[-1] + 1, min(input_width, len(columns)))))
    index_column = None
    if header and not header[indices[0]] and indices[1:] and _is_row_index(columns[indices[0]]):
        index_column = indices.pop(0)
    column_headings = tuple(headings[index] for index in indices) if header else None
    table = CsvTable(name, column_headings, [columns[i] for i in indices], lines, ".", header_line)
    return replace(table, cell_indices=indices), CsvLayout(len(columns), indices, index_column)


def detect_separator(text: str, name: str, mark: str | None) -> CsvBlock:
    """Return `text` with the separator that maximizes the amount of it in numeric cells."""

    def score_separator(block: CsvBlock) -> tuple[float, bool, bool]:
        rows = []
        # The text may end inside a quoted cell. A real syntax error is raised when it is parsed.
        with suppress(InputError):
            for _, row in islice(block.iterate_rows(), SAMPLE_ROW_COUNT):
                rows.append(row)
        body_rows = rows[len(rows) // 2 :]  # Title rows can have any shape.
        cells = [cell.strip() for row in body_rows for cell in row]
        # In "4 ,5" the comma separates: it does not begin the number 0.5.
        complete_cells = (c for c in cells if block.separator != " " or not c.startswith(","))
        numeric_length = sum(
            len(cell) + 1 for cell in complete_cells if numerals.find_decimal_marks(cell)
        )
        is_splitting = len(cells) > len(body_rows) and block.separator != mark
        width_counts = Counter(map(len, body_rows)).values()
        is_regular = max(width_counts, default=0) >= _MIN_REGULAR_FRACTION * len(body_rows)
        if block.separator == " " and not is_regular:
            numeric_length = 0  # These are numbers inside sentences.
        return numeric_length / max(len(body_rows), 1), is_splitting and is_regular, is_splitting

    # On a tie, 1,5 is two cells unless the comma is known to be the decimal mark.
    separators = sorted(_SEPARATORS, key=lambda separator: separator == mark)
    return max((CsvBlock(name, text, separator) for separator in separators), key=score_separator)


def _is_row_index(cells: Sequence[str]) -> bool:
    return all(cell.strip().isdigit() for cell in cells) and len(set(cells)) == len(cells)
