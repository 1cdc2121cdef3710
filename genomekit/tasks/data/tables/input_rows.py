"""Turning the rows of a table into the inputs of a saved network."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from genomekit.model.arrays import FloatArray
from genomekit.model.input_columns import InputColumn, build_one_hot_mask
from genomekit.tasks.data.tables import numerals
from genomekit.tasks.data.tables.cells import (
    count_unknown_cells,
    encode_columns,
    parse_recorded_cells,
)
from genomekit.tasks.data.tables.table import CsvTable

_BOOLEAN_DIGITS = {"false": "0", "true": "1"}


class RowEncoder:
    """Converts tables with the columns of `head` to rows for the inputs `names`.

    `columns` is the network's recorded encoding. It is not applied if `head` has the encoded
    inputs instead. Raises `InputError` if `head` has neither.

    Attributes:
        columns: The encoding that is applied, or none if each input is a column of numbers.
        indices: The columns of `head` that are read.
        is_matched_by_name: Whether the header names all of them.
        has_named_input: Whether it names any.
        unknown_counts: The total of `count_unknown_cells` over all tables so far.
    """

    def __init__(
        self, head: CsvTable, names: Sequence[str], columns: Sequence[InputColumn] = ()
    ) -> None:
        numbers = _find_recorded_numbers(head, columns)
        self.columns = columns if numbers or not _is_encoded(head, names, columns) else ()
        names = [column.name for column in self.columns] or names
        self.indices = [number - 1 for number in numbers] or head.find_input_columns(names)
        self.is_matched_by_name = None not in map(head.find_column, names)
        self.has_named_input = any(head.find_column(name) is not None for name in names)
        self.unknown_counts: Counter[InputColumn] = Counter()

    @property
    def is_identity(self) -> bool:
        """Whether rows of finite numbers at `indices` are the inputs as they are."""
        return not any(column.categories for column in self.columns)

    def encode_table(self, table: CsvTable) -> FloatArray:
        """Return the inputs, shaped (row count, input count). Raises `InputError` at a bad cell."""
        if not self.columns:
            return _convert_booleans(table).parse_numbers(self.indices)
        table.check_last_row()
        pairs = zip(self.indices, self.columns, strict=True)
        cells = [parse_recorded_cells(table, index, column) for index, column in pairs]
        self.unknown_counts += count_unknown_cells(cells, self.columns)
        return encode_columns(cells, self.columns)


def _convert_booleans(table: CsvTable) -> CsvTable:
    """Return `table` with 1 and 0 in each column that has only True and False."""
    columns = list(table.columns)
    for index, cells in enumerate(columns):
        if all(cell.strip().lower() in _BOOLEAN_DIGITS for cell in cells):
            columns[index] = [_BOOLEAN_DIGITS[cell.strip().lower()] for cell in cells]
    return replace(table, columns=columns)


def _find_recorded_numbers(head: CsvTable, columns: Sequence[InputColumn]) -> list[int]:
    """Return the column numbers of a training file without a header, if `head` is like it."""
    numbers = [column.number for column in columns if column.number is not None]
    if head.header or not columns or len(numbers) < len(columns):
        return []
    return numbers if len(columns) < len(head.columns) >= max(numbers) else []


def _is_encoded(head: CsvTable, names: Sequence[str], columns: Sequence[InputColumn]) -> bool:
    """Return whether `head` has a column for each input of `names`, instead of `columns`."""
    if len(head.columns) < len(names) or not columns:
        return False
    has_columns = all(head.find_column(column.name) is not None for column in columns)
    if all(head.find_column(name) is not None for name in names):
        return len(names) > len(columns) or not has_columns
    is_numeric = all(map(head.is_numeric, range(len(head.columns))))
    if head.header or not is_numeric or not len(head.columns) == len(names) > len(columns):
        return False
    # Raw rows with their target can have the same width.
    return all(
        value in (0, 1)
        for cells in compress(head.columns, build_one_hot_mask(columns))
        for value in numerals.parse_cells([c.replace(",", ".") for c in cells], ".")
    )
