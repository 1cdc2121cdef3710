"""Splitting CSV text into rows and columns."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import islice, tee, zip_longest
from typing import NamedTuple

from genomekit.errors import InputError
from genomekit.tasks.data.tables.headers import get_filled_width


class CsvBlock(NamedTuple):
    """Consecutive lines of the CSV file `name`, from the line number `first_line` on."""

    name: str
    text: str
    separator: str
    first_line: int = 1

    def iterate_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number and the cells of each non-empty row. Raises `InputError`."""
        for line, row, record_lines in self._read_records():
            # An unclosed quote would merge the rows up to the next quote into one cell.
            if len(record_lines) > 1 and not self._has_closed_quotes("".join(record_lines)):
                raise self._create_syntax_error(f"the quote on line {line} is never closed")
            if row and (row[0].strip() or any(map(str.strip, row))):
                yield line, row

    def split_at_line(self, line: int) -> tuple[CsvBlock, CsvBlock]:
        """Return the block of the lines before the line number `line`, and that of the rest."""
        rest = self.text.split("\n", line - self.first_line)[-1]
        before = self._replace(text=self.text.removesuffix(rest))
        return before, self._replace(text=rest, first_line=line)

    def split_incomplete_row(self) -> tuple[CsvBlock, CsvBlock]:
        """Return the rows that are certainly complete, and the rest, which may end in a quote."""
        if '"' not in self.text:
            return self, self._replace(text="", first_line=self.first_line + self.text.count("\n"))
        if rows := self._read_single_line_rows():
            return self.split_at_line(self.first_line + len(rows) - 1)
        line, _, _ = deque(self._read_records(), maxlen=1).pop()
        return self.split_at_line(line)

    def remove_redundant_quotes(self) -> CsvBlock:
        """Return the block without quotes, if no cell needs them. Otherwise return it unchanged."""
        text, separator = self.text, self.separator
        if '"' not in text or separator == " ":
            return self
        parts = text.split('"')
        quoted_text = "".join(parts[1::2])
        opening_count = text.count(f'{separator}"') + text.count('\n"') + text.startswith('"')
        if len(parts) != 2 * opening_count + 1 or separator in quoted_text or "\n" in quoted_text:
            return self
        return self._replace(text="".join(parts))

    def split_columns(
        self, widths: range | None = None
    ) -> tuple[Sequence[Sequence[str]], Sequence[int]]:
        """Return the columns, and the line number of each row.

        Raises `InputError` at a row whose length, without any trailing empty cells, cannot be in
        `widths`. By default, all rows must have the most common length.
        """
        if (columns := self._split_regular_rows()) and (not widths or len(columns) == widths[-1]):
            return columns, range(self.first_line, self.first_line + len(columns[0]))
        numbered_rows = list(self.iterate_rows())
        widths = widths or _find_common_width([row for _, row in numbered_rows])
        self._check_widths(numbered_rows, widths)
        rows = [row for _, row in numbered_rows]
        columns = list(islice(zip_longest(*rows, fillvalue=""), widths[-1]))
        columns += [[""] * len(rows)] * (widths[-1] - len(columns))
        return columns, [line for line, _ in numbered_rows]

    def _split_regular_rows(self) -> list[Sequence[str]] | None:
        """Return the columns, or None unless each line is a row of one length with a first cell."""
        separator = self.separator
        if separator == " ":
            return None
        if '"' in self.text:
            records = self._read_single_line_rows()
            columns = list(zip(*records, strict=True)) if len(set(map(len, records))) == 1 else []
            return [*columns] if columns and all(map(str.strip, columns[0])) else None
        rows = self.text.rstrip("\n").split("\n")
        if len({row.count(separator) for row in rows}) > 1:
            return None
        cells = separator.join(rows).split(separator)
        width = len(cells) // len(rows)
        if not all(map(str.strip, cells[::width])):
            return None
        return [cells[index::width] for index in range(width)]

    def _read_single_line_rows(self) -> list[list[str]]:
        """Return the cells of each line, or no rows if a record spans lines or is malformed."""
        if self.separator == " ":
            return []
        lines = self.text.removesuffix("\n").split("\n")
        try:
            rows = list(csv.reader(lines, delimiter=self.separator, skipinitialspace=True))
        except csv.Error:
            return []
        return rows if len(rows) == len(lines) else []

    def _check_widths(self, numbered_rows: Sequence[tuple[int, list[str]]], widths: range) -> None:
        for line, row in numbered_rows:
            if len(row) not in widths and (
                len(row) < widths[0] or get_filled_width(row) > widths[-1]
            ):
                max_width = max(widths[-1], *(len(cells) for _, cells in numbered_rows))
                hint = " If commas are decimal marks, pass --decimal comma." * (max_width == 2)
                raise InputError(
                    f"{self.name}, line {line}: {get_filled_width(row)} cells, "
                    f"where other rows have {widths[0]}.{hint}"
                )

    def _has_closed_quotes(self, record: str) -> bool:
        """Return whether each quoted cell of `record` ends with its closing quote."""
        separator = re.escape(self.separator)
        cell = rf'(?: *"(?:[^"]|"")*+"[ \t]*?|(?! *")[^{separator}\n]*+)(?={separator}|\s*$)'
        return bool(re.fullmatch(rf"(?>{cell})(?:{separator}(?>{cell}))*+\s*", record))

    def _read_records(self) -> Iterator[tuple[int, list[str], list[str]]]:
        """Yield the first line number, the cells and the lines of each record."""
        lines, consumed_lines = tee(match[0] for match in re.finditer(".*\n|.+", self.text))
        reader = csv.reader(
            map(str.strip, lines) if self.separator == " " else lines,
            delimiter=self.separator,
            skipinitialspace=True,
        )
        offset = 0
        try:
            for row in reader:
                record_lines = list(islice(consumed_lines, reader.line_num - offset))
                yield self.first_line + offset, row, record_lines
                offset = reader.line_num
        except csv.Error as error:
            raise self._create_syntax_error(f"{error} on line {self.first_line + offset}") from None

    def _create_syntax_error(self, cause: str) -> InputError:
        return InputError(f"{self.name} is not CSV: {cause}. Check its quotation marks.")


def _find_common_width(rows: Sequence[Sequence[str]]) -> range:
    """Return the range of one width: that of all `rows`, or else the most common filled one."""
    is_uniform = len(set(map(len, rows))) == 1
    width = len(rows[0]) if is_uniform else Counter(map(get_filled_width, rows)).most_common()[0][0]
    return range(width, width + 1)
