"""The input columns of a table that is trained on or scored."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from genomekit.errors import GenomekitWarning, InputError
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.model.input_columns import InputColumn
from genomekit.tasks.data.column_kinds import UnusableColumnError, parse_input_cells
from genomekit.tasks.data.tables import CsvTable
from genomekit.tasks.data.tables.cells import ColumnCells, NumberCells, parse_recorded_cells

MissingRule = Literal["indicator", "median", "error"]
"""For a missing number: the median and an input that marks it, the median alone, or an error."""


@dataclass(frozen=True)
class TableInputs:
    """The `cells` of the columns at `indices`, called `names`, and how they are to be encoded."""

    indices: list[int]
    names: list[str]
    cells: list[ColumnCells]
    cell_indices: Sequence[int]
    """Those of the table if it has no header, so that columns are identified by number."""
    missing_rule: MissingRule = "indicator"
    recorded_columns: Sequence[InputColumn] = ()
    """The encoding of a saved network, which is never fitted again."""

    def compute_keys(self) -> FloatArray:
        """Return numbers that identify each row, shaped (row count, column count)."""
        return np.column_stack([cells.compute_keys() for cells in self.cells])

    def fit_columns(self, row_indices: IntArray) -> tuple[InputColumn, ...]:
        """Return the encoding from the rows at `row_indices`, or none if none is needed."""
        is_complete = (isinstance(c, NumberCells) and not c.is_missing.any() for c in self.cells)
        if not self.recorded_columns and all(is_complete):
            return ()
        columns = []
        for i, (index, name) in enumerate(zip(self.indices, self.names, strict=True)):
            if self.recorded_columns:
                column = self.recorded_columns[i]
            else:
                column = self.cells[i].fit_column(name, row_indices)
                if column.fill is not None and self.missing_rule != "indicator":
                    column = column.replace(categories=())
            number = self.cell_indices[index] + 1 if self.cell_indices else None
            columns.append(column.replace(name=name, number=number))
        return tuple(columns)


def read_new_inputs(
    table: CsvTable,
    indices: list[int],
    categorical_indices: Collection[int],
    missing_rule: MissingRule,
    *,
    is_requested: bool,
) -> TableInputs:
    """Return the columns at `indices` that can be inputs, with a warning for each other one.

    If the user named them, so that they are `is_requested`, this raises `InputError` instead.
    """
    cells_by_index = {}
    for index in indices:
        is_named = is_requested or index in categorical_indices
        is_categorical = index in categorical_indices or index in table.categorical_columns
        try:
            cells = parse_input_cells(
                table, index, is_requested=is_named, is_categorical=is_categorical
            )
        except UnusableColumnError as error:
            message = f"{table.describe_column(index)} of {table.name} {error}, so it"
            if is_named:
                raise InputError(f"{message} cannot be an input") from None
            warnings.warn(f"{message} is not an input", GenomekitWarning, stacklevel=2)
            continue
        if missing_rule == "error" and isinstance(cells, NumberCells) and cells.is_missing.any():
            table.parse_numbers([index])
        cells_by_index[index] = cells
    if not cells_by_index:
        raise InputError(f"{table.name} has no column of numbers or categories to use as an input")
    indices, all_cells = list(cells_by_index), list(cells_by_index.values())
    names = table.get_names(indices, "in")
    return TableInputs(
        indices, names, all_cells, () if table.header else table.cell_indices, missing_rule
    )


def read_recorded_inputs(
    table: CsvTable, indices: list[int], columns: Sequence[InputColumn]
) -> TableInputs:
    """Return the columns at `indices` for a network that was trained with `columns`."""
    if len(indices) != len(columns):
        raise InputError(
            f"the network takes the {len(columns)} columns {', '.join(c.name for c in columns)}, "
            f"but {len(indices)} columns of {table.name} are inputs"
        )
    names = table.get_names(indices, "in")
    recorded_names = [column.name for column in columns]
    for name, recorded_name in zip(names, recorded_names, strict=True):
        if name != recorded_name and name in recorded_names:
            raise InputError(
                f"the network takes the columns {', '.join(recorded_names)} in that order, but the "
                f"inputs of {table.name} are {', '.join(names)}"
            )
    cells = [parse_recorded_cells(table, *pair) for pair in zip(indices, columns, strict=True)]
    return TableInputs(
        indices, names, cells, () if table.header else table.cell_indices, recorded_columns=columns
    )
