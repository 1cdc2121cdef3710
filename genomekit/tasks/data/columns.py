"""Choosing the input and target columns of a CSV file."""

import re
import warnings

import numpy as np

from genomekit.errors import GenomekitWarning, InputError, UsageError, suggest_name
from genomekit.tasks.data.classes import has_classes
from genomekit.tasks.data.tables import CsvTable, numerals

Columns = str | int | list[str | int | float]
"""Headings or numbers from 1, as a list or as comma-separated text."""

_INTEGER = re.compile(r"\d+(?:[.,]0*)?")
_ID_HEADING = re.compile(
    r"(?i:id|uu?id|index|idx|key|row|no\.?|nr\.?|#|s\.? ?no\.?|unnamed: ?0|sample|case|record"
    r"|.*[\W_]id|id[\W_].*|(?:row|sample|case|serial|record)[\W_]?(?:id|no\.?|number))"
    r"|.*[a-z]I[dD]"
)
_TIME_HEADING = re.compile(r"(?i)[txn]$|time|step|frame|second|minute|hour|day|week|month|year")
_TARGET_HEADING = re.compile(
    r"(?i)targets?|labels?|class|outcome|output|response|species|diagnosis|y"
)


def find_columns(table: CsvTable, columns: Columns) -> list[int]:
    """Return the indices of `columns`, given by heading or by number from 1.

    Raises `UsageError` for one that `table` lacks.
    """
    if isinstance(columns, str) and table.find_column(columns) is None:
        columns = [name.strip() for name in columns.split(",")]
    indices = []
    for name in [columns] if isinstance(columns, str | int) else columns:
        column = table.find_column(str(name))
        if column is None and str(name).isdecimal() and 1 <= int(name) <= len(table.columns):
            column = int(name) - 1
        if column is None:
            numbers = f"Use a number from 1 to {len(table.columns)}."
            hint = suggest_name(name, table.header) if table.header else numbers
            raise UsageError(f"{table.name} has no column {name!r}. {hint}")
        indices.append(column)
    return indices


def get_column_key(table: CsvTable, column: int) -> str | int:
    """Return the heading of `column` if it is unique, or else its number from 1."""
    heading = table.get_heading(column)
    return heading if heading and (table.header or ()).count(heading) == 1 else column + 1


def check_default_target(table: CsvTable) -> None:
    """Raise `InputError` if another column is a likelier target than the last one."""
    last_column = len(table.columns) - 1
    headings = [heading.strip().lower() for heading in table.header or [""] * (last_column + 1)]
    if last_column == 0 or _TARGET_HEADING.fullmatch(headings[last_column]):
        return
    # Beside a column x, y is a coordinate.
    candidates = [
        column
        for column, heading in enumerate(headings[:last_column])
        if _TARGET_HEADING.fullmatch(heading) and (heading != "y" or "x" not in headings)
    ]
    if _is_id_column(table, last_column):
        candidates.append(last_column - 1)
    elif not table.is_numeric(last_column):
        candidates = [column for column in candidates if headings[column] != "y"]
    elif not candidates and last_column > 1 and table.is_numeric(0) and has_classes(table, [0]):
        is_only_discrete = not any(has_classes(table, [c]) for c in range(last_column, 0, -1))
        candidates = [0] if is_only_discrete else []
    if candidates:
        pair = candidates[0], last_column
        descriptions = " or the last one, ".join(map(table.describe_column, pair))
        choices = " or ".join(f"outputs={get_column_key(table, column)}" for column in pair)
        message = f"{table.name}: the target may be {descriptions}. Give --task-option {choices}."
        raise InputError(message)


def check_input_columns(table: CsvTable, inputs: list[int], targets: list[int]) -> None:
    """Raise `InputError` unless there are `inputs`, and none is among `targets`."""
    if not inputs or set(inputs) & set(targets):
        raise InputError(f"{table.name} needs input columns that differ from the target columns")


def drop_id_columns(table: CsvTable, columns: list[int]) -> list[int]:
    """Return `columns` without those that only identify a row, with a warning for each.

    Raises `InputError` for a first column that numbers the rows, unless its heading explains that.
    """
    if len(columns) > 2 and columns[0] == 0 and _is_ambiguous_counter(table):
        numbers = ",".join(str(column + 1) for column in columns[1:])
        raise InputError(
            f"{table.name}: column 1 numbers the rows, so it may be an id or an input. "
            f"Give --task-option inputs={numbers} or inputs=1,{numbers}; or exclude=1, which "
            "also leaves out names and free text."
        )
    input_columns = [column for column in columns if not _is_id_column(table, column)] or columns
    for column in sorted(set(columns).difference(input_columns)):
        message = f"{table.describe_column(column)} of {table.name} is an id, so it is not an input"
        warnings.warn(message, GenomekitWarning, stacklevel=2)
    return input_columns


def _is_id_column(table: CsvTable, column: int) -> bool:
    if not table.header or not _ID_HEADING.fullmatch(table.header[column][:100]):
        return False
    cells = [cell.strip() for cell in table.columns[column]]
    if table.is_numeric(column) and not all(map(_INTEGER.fullmatch, cells)):
        return False
    # A file may repeat whole rows, ids included.
    return len(set(cells)) == len(set(zip(*table.columns, strict=True)))


def _is_ambiguous_counter(table: CsvTable) -> bool:
    heading = table.header[0] if table.header else ""
    if not table.is_numeric(0) or _is_id_column(table, 0) or _TIME_HEADING.match(heading):
        return False
    values = numerals.parse_cells(table.columns[0], table.decimal)
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())
