"""Detecting the decimal mark of a CSV file."""

from collections.abc import Callable, Sequence

from genomekit.errors import InputError, UsageError
from genomekit.tasks.data.tables import numerals
from genomekit.tasks.data.tables.headers import (
    SAMPLE_ROW_COUNT,
    is_mostly_numeric,
    sample_filled_cells,
)
from genomekit.tasks.data.tables.splitting import CsvBlock

_MARKS = {None: None, "point": ".", ".": ".", "comma": ",", ",": ","}


def parse_decimal_option(decimal: str | None) -> str | None:
    """Return the mark that `decimal` names, if any. Raises `UsageError`."""
    if decimal not in _MARKS:
        raise UsageError(f"decimal={decimal!r} is invalid: expected point or comma")
    return _MARKS[decimal]


class DecimalMarkDetector:
    """Finds the decimal mark in the consecutive blocks of the file `name`, unless `mark` is given.

    The first number that is valid with only one mark decides. Until then, a number such as 1,234
    is read with the default mark of `separator` if it contains that mark, and is ambiguous if not.
    """

    def __init__(self, name: str, separator: str, mark: str | None) -> None:
        self._name, self._certain_mark = name, mark
        self._default_mark, self._other_mark = ",." if separator == ";" else ".,"
        self._ambiguous_cell = ""
        self._has_used_default = False

    @property
    def is_ambiguous(self) -> bool:
        """Whether the blocks so far cannot be read until a later one decides the mark."""
        cell = self._ambiguous_cell
        return not self._certain_mark and bool(cell) and self._default_mark not in cell

    def get_mark(self) -> str:
        """Return the mark of the blocks so far. Raises `InputError` if it is ambiguous."""
        if self.is_ambiguous:
            raise InputError(
                f"{self._name}: {self._ambiguous_cell.strip()!r} may have a decimal mark or a "
                "thousands separator. Pass --decimal point or --decimal comma."
            )
        return self._certain_mark or self._default_mark

    def inspect_block(
        self,
        block: CsvBlock,
        split_columns: Callable[[], tuple[Sequence[Sequence[str]], Sequence[int]]],
    ) -> None:
        """Take the evidence of `block`, whose columns and line numbers `split_columns` returns.

        Raises `InputError` if it contradicts the mark that an earlier block was read with.
        """
        if self._certain_mark:
            return
        if block.separator == "," and '"' not in block.text:
            self._has_used_default |= "." in block.text
            return
        can_skip_default = self._has_used_default and not self.is_ambiguous
        if self._other_mark in block.text or (
            self._default_mark in block.text and not can_skip_default
        ):
            self._inspect_cells(*split_columns())

    def _inspect_cells(self, columns: Sequence[Sequence[str]], lines: Sequence[int]) -> None:
        for column in columns:
            if not is_mostly_numeric(sample_filled_cells(column, SAMPLE_ROW_COUNT)):
                continue
            for line, cell in zip(lines, column, strict=True):
                marks = numerals.find_decimal_marks(cell) if "," in cell or "." in cell else []
                if marks == [self._other_mark] and self._has_used_default:
                    raise self._create_contradiction_error(line, cell)
                if len(marks) == 1:
                    self._certain_mark = marks[0]
                    return
                if marks and "," not in self._ambiguous_cell:
                    self._ambiguous_cell = cell
        self._has_used_default |= self._default_mark in self._ambiguous_cell

    def _create_contradiction_error(self, line: int, cell: str) -> InputError:
        option = "comma" if self._other_mark == "," else "point"
        return InputError(
            f"{self._name}, line {line}: {cell.strip()!r} has the decimal mark "
            f"{self._other_mark!r}, but earlier rows were read with {self._default_mark!r}. "
            f"Use one mark throughout, or pass --decimal {option}."
        )
