"""The inputs of a saved network, from a CSV file or a DataFrame."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from genomekit.errors import UsageError
from genomekit.files import StrPath, read_chunks
from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.model.input_columns import get_input_columns
from genomekit.model.labels import get_input_names
from genomekit.tasks.data.tables import InputRowReader
from genomekit.tasks.data.tables.cells import warn_of_unknown_cells
from genomekit.tasks.data.tables.frames import DataFrame, is_data_frame, read_frame
from genomekit.tasks.data.tables.headers import decode_escapes
from genomekit.tasks.data.tables.input_rows import RowEncoder

CHUNK_SIZE = 2**18


def encode_inputs(
    model: Model,
    table: DataFrame | StrPath,
    *,
    has_header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> FloatArray:
    """Return the rows of `table` as inputs of `model`, as `genomekit eval` reads them.

    Columns are matched by name. Text and missing cells are encoded as they were in training.

    Args:
        model: The network.
        table: A pandas or Polars DataFrame, or the path of a CSV file.
        has_header: Whether the file has a header. Detected by default.
        decimal: The file's decimal mark, "point" or "comma". Detected by default.
        encoding: The file's encoding, if it is not UTF-8 or UTF-16.

    Returns:
        An array shaped (row count, input count), to pass to a `Network`.

    Raises:
        UsageError: `table` is neither a DataFrame nor a path.
        InputError: `table` lacks a column, or has a cell that `model` cannot take.
    """
    if is_data_frame(table):
        cells = read_frame(table)
        encoder = RowEncoder(cells, _get_names(model), get_input_columns(model))
        rows = encoder.encode_table(cells)
        warn_of_unknown_cells(cells.name, encoder.unknown_counts)
        return rows
    if not isinstance(table, str | os.PathLike):
        raise UsageError(f"table must be a DataFrame or a path, got {type(table).__name__}")
    syntax = {"has_header": has_header, "decimal": decimal, "encoding": encoding}
    reader = create_row_reader(model, read_chunks(table, CHUNK_SIZE), os.fspath(table), **syntax)
    return np.concatenate(list(reader.iterate_rows()))


def create_row_reader(
    model: Model, chunks: Iterable[bytes], name: str, **syntax: Any
) -> InputRowReader:
    """Return the reader of the CSV file `name`, whose bytes are `chunks`, for `model`."""
    return InputRowReader(chunks, name, _get_names(model), get_input_columns(model), **syntax)


def _get_names(model: Model) -> list[str]:
    return list(map(decode_escapes, get_input_names(model)))
