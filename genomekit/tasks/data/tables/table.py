"""The cells of a CSV file, and their conversion to numbers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from genomekit.errors import InputError
from genomekit.model.arrays import FloatArray
from genomekit.tasks.data.tables import numerals
from genomekit.tasks.data.tables.headers import (
    extract_words,
    is_mostly_numeric,
    normalize_heading,
    sample_filled_cells,
    strip_unit,
)

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
"""Matches a byte that the error handler `surrogateescape` preserved."""
_TOTAL_LABEL = re.compile(r"(?i)(?:grand )?totals?:?|sum:?")


@dataclass(frozen=True)
class CsvTable:
    """The cells of a CSV file, without its title, empty rows and row index."""

    name: str
    header: tuple[str, ...] | None
    columns: Sequence[Sequence[str]]
    lines: Sequence[int]
    """The line number of each row."""
    decimal: str
    header_line: int
    is_continuation: bool = False
    """Whether the file has data rows before these."""
    line_noun: str = "line"
    """What messages call the numbers in `lines`."""
    categorical_columns: frozenset[int] = frozenset()
    """The columns that a DataFrame declares as categories, even if they hold numbers."""
    cell_indices: Sequence[int] = ()
    """The index of each column in a row of the file, which may also have empty columns."""

    def select_rows(self, mask: Sequence[bool]) -> CsvTable:
        """Return the table of the rows for which `mask` is true."""
        columns = [list(compress(cells, mask)) for cells in self.columns]
        return replace(self, columns=columns, lines=list(compress(self.lines, mask)))

    def check_last_row(self) -> None:
        """Raise `InputError` if the last row is a total, which would pass as an incomplete row."""
        cells = [column[-1].strip() for column in self.columns] if self.lines else []
        for column, cell in zip(self.columns, cells, strict=False):
            if "" in cells and _TOTAL_LABEL.fullmatch(cell) and column.count(column[-1]) == 1:
                location = f"{self.name}, {self.describe_row(-1)}"
                raise InputError(f"{location}: {cell!r} marks a row of totals; remove that row")

    def describe_row(self, row: int) -> str:
        """Return the location of the row at the index `row`, for a message."""
        return f"{self.line_noun} {self.lines[row]}"

    def get_names(self, columns: Sequence[int], prefix: str) -> list[str]:
        """Return the headings of `columns`, or `prefix` and an index for one that has none."""
        return [self.get_heading(column) or f"{prefix} {i}" for i, column in enumerate(columns)]

    def get_texts(self, column: int) -> list[str]:
        """Return the cells of `column`. Raises `InputError` at one with undecodable bytes."""
        for line, cell in zip(self.lines, self.columns[column], strict=True):
            self._check_decoded(cell, line)
        return [cell.strip() for cell in self.columns[column]]

    def get_heading(self, column: int) -> str:
        """Return the heading of `column`, or "". Raises `InputError` for undecodable bytes."""
        heading = self.header[column] if self.header else ""
        self._check_decoded(heading, self.header_line)
        return heading

    def _check_decoded(self, text: str, line: int) -> None:
        if not text.isascii() and (match := _UNDECODED_BYTE.search(text)):
            raise InputError(
                f"{self.name}, line {line}: the byte 0x{ord(match[0]) - 0xDC00:02x} cannot be "
                "decoded. Name the file's encoding, as in --encoding cp1252."
            )

    def is_numeric(self, column: int) -> bool:
        """Return whether most cells of `column` are numbers, so that the others are errors."""
        return is_mostly_numeric(sample_filled_cells(self.columns[column], 1000))

    def parse_numbers(
        self, columns: Iterable[int] | None = None, *, allow_missing: bool = False
    ) -> FloatArray:
        """Return `columns`, by default all, as rows. Raises `InputError` at a non-numeric cell.

        With `allow_missing`, a cell that is empty or a marker such as NA is NaN instead.
        """
        indices = list(range(len(self.columns)) if columns is None else columns)
        values = np.empty((len(self.lines), len(indices)))
        is_allowed = np.zeros(values.shape, bool)
        for index, column in enumerate(indices):
            numbers, is_missing = numerals.parse_optional_cells(self.columns[column], self.decimal)
            values[:, index] = numbers
            if allow_missing:
                is_allowed[:, index] = is_missing
        for row, index in np.argwhere(np.isnan(values) & ~is_allowed)[:1].tolist():
            cell = self.columns[indices[index]][row].strip()
            self._check_decoded(cell, self.lines[row])
            cause = f"{cell[:40]!r} is not a finite number" if cell else "the cell is empty"
            if numerals.find_decimal_marks(cell) in (["."], [","]):
                cause += f" where the decimal mark is {self.decimal!r}; use one mark throughout"
            elif row == 0 and self.header is None and not self.is_continuation:
                cause += "; if this line is the header, pass --has-header"
            elif allow_missing:
                cause += "; correct it, or leave the cell empty if the value is missing"
            location = f"{self.describe_row(row)}, {self.describe_column(indices[index])}"
            raise InputError(f"{self.name}, {location}: {cause}")
        return values

    def find_column(self, name: str) -> int | None:
        """Return the column headed `name`: exactly, else ignoring case and spacing, else a unit."""
        (exact, normalized, unitless), key = self._heading_indexes, normalize_heading(name)
        matches = exact.get(name) or normalized.get(key) or unitless.get(key, [])
        if not matches and not name.isascii():  # It may be a heading that was not decoded.
            self._check_decoded("".join(self.header or ()), self.header_line)
        if len(matches) > 1:
            raise InputError(f"{self.name}: {len(matches)} columns are named {name!r}; keep one")
        return matches[0] if matches else None

    def describe_column(self, column: int) -> str:
        """Return the number and any heading of `column`, for a message."""
        heading = f" ({self.header[column]})" if self.header and self.header[column] else ""
        return f"column {column + 1}{heading}"

    def find_input_columns(self, names: Sequence[str]) -> list[int]:
        """Return the columns for the inputs `names`: by heading if they match, else in order."""
        matches = [self.find_column(name) for name in names]
        if None not in matches and len(set(matches)) == len(names):
            return [column for column in matches if column is not None]
        if any(column not in (None, index) for index, column in enumerate(matches)) or (
            any(column is not None for column in matches) and len(self.columns) != len(names)
        ):
            cause = "maps two inputs to one column"
            if None in matches:
                cause = f"has no column {names[matches.index(None)]!r}"
            raise InputError(
                f"{self.name}: the header names some inputs but {cause}. "
                f"Name all of {', '.join(names)}, or none."
            )
        if len(self.columns) != len(names):
            hint = "Keep only the inputs, or give them the network's input names as a header."
            if len(names) == 1 and len(self.columns) == 2:
                hint += " If the commas are decimal marks, pass --decimal comma."
            raise InputError(
                f"{self.name} has {len(self.columns)} columns, "
                f"but the network takes {len(names)} inputs. {hint}"
            )
        self._check_column_order(names)
        return list(range(len(names)))

    @cached_property
    def _heading_indexes(self) -> list[dict[str, list[int]]]:
        """The columns by exact heading, by normalized heading, and by heading without a unit."""
        indexes: list[dict[str, list[int]]] = [{}, {}, {}]
        for column, heading in enumerate(self.header or ()):
            keys = heading, normalize_heading(heading), strip_unit(heading)
            for index, key in zip(indexes, keys, strict=True):
                index.setdefault(key, []).append(column)
        return indexes

    def _check_column_order(self, names: Sequence[str]) -> None:
        headings = [(heading, extract_words(heading)) for heading in self.header or ()]
        for name, (_, column_words) in zip(names, headings, strict=False):
            name_words = extract_words(name)
            if name_words in column_words:
                continue
            for heading, words in headings:
                if name_words in words:
                    raise InputError(
                        f"{self.name}: the column {heading!r} seems to be the input {name!r}, but "
                        f"is at another index. Name the columns {', '.join(names)}, in any order."
                    )
