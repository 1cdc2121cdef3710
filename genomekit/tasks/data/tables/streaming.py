"""Reading the input rows of a network from a CSV file of any length, in constant memory."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from genomekit.errors import InputError
from genomekit.files import MAX_BYTES
from genomekit.model.arrays import FloatArray
from genomekit.model.input_columns import InputColumn
from genomekit.tasks.data.tables import numerals
from genomekit.tasks.data.tables.cells import warn_of_unknown_cells
from genomekit.tasks.data.tables.decimal_marks import DecimalMarkDetector, parse_decimal_option
from genomekit.tasks.data.tables.decoding import decode_lines
from genomekit.tasks.data.tables.input_rows import RowEncoder
from genomekit.tasks.data.tables.parsing import detect_layout, detect_separator
from genomekit.tasks.data.tables.spellings import match_spellings
from genomekit.tasks.data.tables.splitting import CsvBlock
from genomekit.tasks.data.tables.table import CsvTable

_MIN_HEAD_ROW_COUNT = 1100  # More than any heuristic samples, after a title.


class InputRowReader:
    """Parses the CSV file `name`, whose bytes are `chunks`, as rows for the inputs `names`.

    `columns` is the network's recorded encoding, and the options are those of `parse_table`. The
    first rows decide the separator, the header and the columns, and a later row that contradicts
    them raises `InputError` with its line number.

    Attributes:
        head: The first rows, as a table.
        encoder: Converts the cells to inputs.
    """

    def __init__(
        self,
        chunks: Iterable[bytes],
        name: str,
        names: Sequence[str],
        columns: Sequence[InputColumn] = (),
        *,
        has_header: bool | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
    ) -> None:
        mark, texts = parse_decimal_option(decimal), decode_lines(chunks, name, encoding)
        block = detect_separator(_read_head(texts, name), name, mark)
        rest = block._replace(text="")
        if next_text := next(texts, ""):
            block, rest = block.split_incomplete_row()
        headings = [column.name for column in columns] or names
        input_width = max([len(columns), *(column.number or 0 for column in columns)])
        self.head, self._layout = detect_layout(block, headings, has_header, input_width)
        if has_header is None and _has_categories_as_header(self.head, columns):
            self.head, self._layout = detect_layout(block, headings, False, input_width)
        _, body = block.split_at_line(self.head.lines[0])
        self._blocks = chain([body], _iterate_blocks(rest, chain([next_text], texts)))
        self._detector = DecimalMarkDetector(name, block.separator, mark)
        self.encoder = RowEncoder(self.head, names, columns)

    def iterate_rows(self) -> Iterator[FloatArray]:
        """Yield the file's rows once, in arrays shaped (row_count, input_count)."""
        pending_blocks = []
        for block in self._blocks:
            self._detector.inspect_block(block, partial(self._split_columns, block))
            pending_blocks.append(block)
            if self._detector.is_ambiguous and sum(len(b.text) for b in pending_blocks) < MAX_BYTES:
                continue
            mark = self._detector.get_mark()
            yield from (self._parse_block(pending, mark) for pending in pending_blocks)
            pending_blocks.clear()
        self._detector.get_mark()  # Raises if no row has decided the mark of the pending blocks.
        warn_of_unknown_cells(self.head.name, self.encoder.unknown_counts)

    def _parse_block(self, block: CsvBlock, mark: str) -> FloatArray:
        if self.encoder.is_identity and (rows := self._parse_plain_block(block, mark)) is not None:
            return rows
        columns, lines = self._split_columns(block)
        is_continuation = block.first_line != self.head.lines[0]
        table = replace(
            self.head, columns=columns, lines=lines, decimal=mark, is_continuation=is_continuation
        )
        return self.encoder.encode_table(table)

    def _parse_plain_block(self, block: CsvBlock, mark: str) -> FloatArray | None:
        """Return the rows of `block`, or None if it needs the general parser or has a defect."""
        width, indices, index_column = self._layout
        columns = [indices[column] for column in self.encoder.indices]
        parse_rows = partial(numerals.parse_plain_rows, block.text, block.separator, mark, width)
        if self.encoder.is_matched_by_name or len(columns) == width:
            return parse_rows(columns)
        if index_column is None or len(columns) + 1 < width:
            return None  # The skipped columns must be checked to be empty.
        rows = parse_rows([index_column, *columns])
        if rows is None or (rows[:, 0] != np.floor(np.abs(rows[:, 0]))).any():
            return None
        return rows[:, 1:]

    def _split_columns(self, block: CsvBlock) -> tuple[list[Sequence[str]], Sequence[int]]:
        """Return the cells of `block` in the columns of `head`, and each row's line number."""
        width, indices, index_column = self._layout
        columns, lines = block.split_columns(range(indices[-1] + 1, width + 1))
        # Where columns are taken in order, one that was skipped wrongly shifts the others.
        for index in (
            () if self.encoder.is_matched_by_name else sorted({*range(width)} - {*indices})
        ):
            for line, cell in zip(lines, map(str.strip, columns[index]), strict=True):
                if not cell.isdigit() if index == index_column else cell:
                    role = "a row index" if index == index_column else "empty"
                    raise InputError(
                        f"{block.name}, line {line}: cell {index + 1} is {cell[:40]!r}, but its "
                        f"column was skipped because it is {role} in the first rows"
                    )
        return [columns[index] for index in indices], lines


def _has_categories_as_header(head: CsvTable, columns: Sequence[InputColumn]) -> bool:
    """Return whether the header of `head` names none of `columns`, and is a row of their values."""
    pairs = zip(head.header or (), columns, strict=False)
    has_category = any(cell and match_spellings([cell], c.categories) for cell, c in pairs)
    return has_category and all(head.find_column(column.name) is None for column in columns)


def _read_head(texts: Iterator[str], name: str) -> str:
    """Consume and join `texts` until they have enough non-empty rows to decide the layout."""
    head_texts, row_count, size = [], 0, 0
    for text in texts:
        head_texts.append(text)
        row_count += sum(1 for _ in re.finditer(r"\w.*", text))
        if row_count >= _MIN_HEAD_ROW_COUNT:
            break
        if (size := size + len(text)) > MAX_BYTES:
            raise InputError(f"{name}: its first {row_count} rows are over {MAX_BYTES >> 20} MiB")
    return "".join(head_texts)


def _iterate_blocks(rest: CsvBlock, texts: Iterable[str]) -> Iterator[CsvBlock]:
    """Yield `rest` and the `texts` that follow it as blocks of whole rows."""
    for text in texts:
        block = rest._replace(text=rest.text + text).remove_redundant_quotes()
        block, rest = block.split_incomplete_row()
        if block.text:
            yield block
    if rest.text:
        yield rest
