"""Reading a column of a CSV file as classes."""

import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np

from genomekit.errors import GenomekitWarning, InputError, UsageError
from genomekit.tasks.data.tables import CsvTable, normalize_spelling, numerals
from genomekit.tasks.data.tables.spellings import (
    are_spellings_equivalent,
    group_case_variants,
    match_spellings,
)

_MAX_NUMBERED_CLASSES = 20
_MAX_CLASSES = 1000
_CLASSIFICATION_HINT = "give the option kind=classification"


def has_classes(table: CsvTable, columns: list[int]) -> bool:
    """Return whether `columns` is one column of text, of two integers, or of a few from 0 or 1."""
    if (
        len(columns) > 1
        or columns[0] in table.categorical_columns
        or not table.is_numeric(columns[0])
    ):
        return len(columns) == 1
    values = numerals.parse_cells(table.columns[columns[0]], table.decimal)
    values = np.unique(values[~np.isnan(values)])
    if not 0 < len(values) <= min(_MAX_NUMBERED_CLASSES, max(2, len(table.lines) // 3)):
        return False
    is_consecutive = values[0] in (0, 1) and (np.diff(values) == 1).all()
    return bool(is_consecutive or (len(values) == 2 and (values % 1 == 0).all()))


def drop_unlabelled_rows(
    table: CsvTable, columns: list[int], declared_classes: Sequence[str] | None
) -> CsvTable:
    """Return `table` without the rows that lack a target in `columns`, with a warning.

    In a text column, a marker such as NA is missing only if `declared_classes` omit it.
    """
    is_missing = np.zeros(len(table.lines), bool)
    for column in columns:
        cells = table.columns[column]
        if table.is_numeric(column):
            is_missing |= numerals.parse_optional_cells(cells, table.decimal)[1]
            continue
        markers = set(filter(numerals.is_missing_text, set(cells)))
        classes = match_spellings(markers, _list_classes(declared_classes or ()))
        markers = {c for c in markers if not c.strip() or (declared_classes and c not in classes)}
        is_missing |= [cell in markers for cell in cells]
    if not is_missing.any():
        return table
    location = f"{table.name}, {' and '.join(map(table.describe_column, columns))}"
    if is_missing.all():
        raise InputError(f"{location}: the target is missing in every row")
    first_row = table.describe_row(int(is_missing.argmax()))
    message = (
        f"{location}: the target is missing in {is_missing.sum():,} of {len(is_missing):,} rows, "
        f"first in {first_row}, so those are left out"
    )
    warnings.warn(message, GenomekitWarning, stacklevel=2)
    return table.select_rows((~is_missing).tolist())


def read_classes(
    table: CsvTable, columns: list[int], declared_classes: Sequence[str] | None, *, is_certain: bool
) -> tuple[list[str], list[int]]:
    """Return the class names, by default sorted, and the class index of each row.

    Raises `InputError` for a cell outside `declared_classes`. Without those, and unless the column
    `is_certain` to hold classes, it also does for missing values and for mostly unique text.
    """
    if len(columns) > 1:
        raise UsageError(f"classification needs one column in outputs, not {len(columns)}")
    location = f"{table.name}, {table.describe_column(columns[0])}"
    texts = table.get_texts(columns[0])
    numbers = table.parse_numbers(columns)[:, 0].tolist() if table.is_numeric(columns[0]) else []
    texts = [f"{number:.15g}" for number in numbers] or texts
    spellings = {text: normalize_spelling(text) for text in dict.fromkeys(texts)}
    if declared_classes:
        names = _list_classes(declared_classes)
    else:
        _check_case_variants(Counter(texts), location)
        sort_keys: Sequence[float | str] = numbers or [spellings[text].casefold() for text in texts]
        first_spelling = dict(zip(reversed(sort_keys), reversed(texts), strict=True))
        names = [first_spelling[key] for key in sorted(first_spelling)]
    if not 2 <= len(names) <= _MAX_CLASSES:
        raise InputError(
            f"{location} has {len(names)} distinct values, and classification needs from 2 "
            f"to {_MAX_CLASSES}. Name the column to predict with the option outputs."
        )
    is_inferred = not (declared_classes or is_certain)
    if is_inferred and len(names) > max(_MAX_NUMBERED_CLASSES, len(texts) / 2):
        raise InputError(
            f"{location} holds text that differs in most rows, such as {texts[0][:40]!r}. If these "
            f"are quantities, remove the units; if they are classes, {_CLASSIFICATION_HINT}."
        )
    indices = match_spellings(spellings, names)
    for text in spellings:
        if text not in indices:
            raise InputError(
                f"{location}, {table.describe_row(texts.index(text))}: {text[:40]!r} is not in "
                f"the classes {', '.join(names)}"
            )
        if is_inferred and numerals.is_missing_text(spellings[text]):
            others = ",".join(name for name in names if not numerals.is_missing_text(name))
            raise InputError(
                f"{location}, {table.describe_row(texts.index(text))}: {text!r} looks like a "
                f"missing value. To leave those rows out, give the option classes={others}; or if "
                f"it is a class, {_CLASSIFICATION_HINT}."
            )
    return names, [indices[text] for text in texts]


def _list_classes(classes: Sequence[str]) -> list[str]:
    return [
        str(name).strip() for name in (classes.split(",") if isinstance(classes, str) else classes)
    ]


def _check_case_variants(row_counts: Counter[str], location: str) -> None:
    """Raise `InputError` unless spellings that differ only in case are clearly one class."""
    variants = group_case_variants(row_counts)
    for word, spellings in variants.items():
        if not are_spellings_equivalent(word, spellings, row_counts):
            separate = ",".join(sorted(row_counts, key=lambda name: (name.casefold(), name)))
            merged = ",".join(variants[key][0] for key in sorted(variants))
            raise InputError(
                f"{location}: {spellings[0]!r} and {spellings[1]!r} differ only in letter case. "
                f"Give --task-option classes={separate} to keep them separate, or classes={merged} "
                "to merge them."
            )
