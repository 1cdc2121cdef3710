"""Deciding whether an input column holds numbers, categories, or nothing to learn from."""

import re
from collections import Counter

import numpy as np

from genomekit.errors import InputError
from genomekit.model.input_columns import MISSING_CATEGORY
from genomekit.tasks.data.tables import CsvTable, normalize_label, numerals
from genomekit.tasks.data.tables.cells import (
    MAX_CATEGORY_COUNT,
    MAX_CATEGORY_LENGTH,
    ColumnCells,
    NumberCells,
    TextCells,
    check_text_decoding,
)

_SMALL_CATEGORY_COUNT = 20
_MIN_MEAN_ROW_COUNT = 10  # For each category, where there are over `_SMALL_CATEGORY_COUNT`.
_MAX_MIXED_CATEGORY_COUNT = 10
_MIN_CODE_FRACTION = 0.1
_QUANTITY = re.compile(r"[-+−]?([$€£¥₹]?) ?[-+−]?[0-9][0-9.,]*\s?([^\s0-9][^0-9]{0,9}[23]?)?")
_PERSONAL_HEADING = re.compile(
    r"(?:(?:first|last|full|given|family|middle|sur|fore|nick|user|customer|client|patient"
    r"|passenger|employee|student|person|contact|owner) ?)?name"
    r"|(?:.* )?(?:e ?mail|address|ssn|iban|password|(?:tele)?phone (?:no|number))"
)
_IDENTIFIER_HEADING = re.compile(r"(?:.* )?(?:name|id|uuid|guid)")


class UnusableColumnError(InputError):
    """A column cannot be an input. The message is a phrase that follows its description."""


def parse_input_cells(
    table: CsvTable, index: int, *, is_requested: bool, is_categorical: bool
) -> ColumnCells:
    """Return the column `index` as numbers, or as text if it has categories or `is_categorical`.

    Args:
        table: The rows.
        index: The column.
        is_requested: Whether the user named the column, which permits more categories.
        is_categorical: Whether to read even numbers as categories.

    Raises:
        UnusableColumnError: The column is empty, or holds names, ids or free text.
        InputError: The column holds numbers, and a cell is malformed or has a unit.
    """
    values, is_missing = numerals.parse_optional_cells(table.columns[index], table.decimal)
    if is_missing.all():
        raise UnusableColumnError("is empty")
    if not is_categorical and (np.isnan(values) == is_missing).all():
        return NumberCells(values)
    cells = TextCells(table.columns[index])
    row_counts = cells.count_texts()
    del row_counts[MISSING_CATEGORY]
    if not is_categorical and _has_malformed_numbers(row_counts, table.decimal):
        try:
            return NumberCells(table.parse_numbers([index], allow_missing=True)[:, 0])
        except InputError as error:
            hint = "If it is not a column of numbers, name it in the option categorical or exclude."
            raise InputError(f"{error}. {hint}") from None
    words = _split_heading(table.header[index] if table.header else "")
    if not is_requested and _PERSONAL_HEADING.fullmatch(words):
        raise UnusableColumnError("is headed like personal data")
    row_count, value_count = row_counts.total(), len(set(map(normalize_label, row_counts)))
    max_count = row_count // 2
    if not is_requested:
        supported_count = 0 if _IDENTIFIER_HEADING.fullmatch(words) else row_count
        supported_count = max(_SMALL_CATEGORY_COUNT, supported_count // _MIN_MEAN_ROW_COUNT)
        max_count = min(max_count, supported_count, MAX_CATEGORY_COUNT)
    if value_count > max_count:
        _check_units(table, index, row_counts)
        raise UnusableColumnError(f"has {value_count:,} distinct values in {row_count:,} cells")
    if 2 * sum(len(text) > MAX_CATEGORY_LENGTH for text in row_counts) > len(row_counts):
        raise UnusableColumnError("holds free text")
    check_text_decoding(table, index, cells)
    return cells


def _has_malformed_numbers(row_counts: Counter[str], mark: str) -> bool:
    """Return whether the texts are numbers with defects, and not levels such as 3+ or codes."""
    marks = {text: numerals.find_decimal_marks(text) for text in row_counts}
    other_counts = {text: count for text, count in row_counts.items() if not marks[text]}
    if 2 * sum(other_counts.values()) > row_counts.total():
        return False
    if len(row_counts) <= _MAX_MIXED_CATEGORY_COUNT:
        has_other_mark = any(valid and mark not in valid for valid in marks.values())
        has_infinity = any(text.lower().lstrip("+-") in ("inf", "infinity") for text in marks)
        return has_other_mark or has_infinity or min(other_counts.values(), default=1) == 1
    code_count = sum(text[0].isalpha() for text in other_counts)
    return code_count <= max(_MAX_MIXED_CATEGORY_COUNT, _MIN_CODE_FRACTION * len(row_counts))


def _check_units(table: CsvTable, index: int, row_counts: Counter[str]) -> None:
    """Raise `InputError` if most texts are numbers with one unit, such as 5 kg or $5."""
    matches = filter(None, map(_QUANTITY.fullmatch, row_counts))
    units = Counter("".join(match.groups("")) for match in matches)
    for unit, count in units.most_common(1):
        if unit and 2 * count > len(row_counts):
            raise InputError(
                f"{table.name}, {table.describe_column(index)} holds numbers with the unit "
                f"{unit!r}. Remove the unit, or name the column in the option exclude."
            )


def _split_heading(heading: str) -> str:
    """Return the words of `heading`, in snake case or camel case, between single spaces."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", heading))).lower()
