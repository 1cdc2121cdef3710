"""Reading a pandas or Polars DataFrame as a table, without importing either library."""

from collections import Counter
from typing import Any, Protocol, TypeIs

from genomekit.errors import InputError, UsageError
from genomekit.tasks.data.tables.table import CsvTable

FRAME_NAME = "DataFrame"
_MISSING_SCALARS = {"None", "nan", "NaN", "<NA>", "NaT"}


class DataFrame(Protocol):
    """The members that pandas and Polars share."""

    @property
    def columns(self) -> Any:
        """The column names."""

    def __getitem__(self, name: Any, /) -> Any:
        """Return the column `name`, which has a `dtype` and a method `to_list`."""


def is_data_frame(value: object) -> TypeIs[DataFrame]:
    """Return whether `value` is a DataFrame. Raises `UsageError` for a LazyFrame."""
    class_names = {cls.__name__ for cls in type(value).__mro__}
    if "LazyFrame" in class_names:
        raise UsageError("expected a DataFrame, got a LazyFrame; call its method collect")
    return FRAME_NAME in class_names


def read_frame(frame: DataFrame) -> CsvTable:
    """Return the cells of `frame`, without its index. Raises `InputError` if it is empty."""
    names = list(frame.columns)
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{FRAME_NAME}: {count} columns are named {name!r}; keep one")
    series = [frame[name] for name in names]
    columns = [list(map(_format_cell, column.to_list())) for column in series]
    if not (columns and columns[0]):
        raise InputError(f"the {FRAME_NAME} is empty")
    dtypes = [str(column.dtype).lower() for column in series]
    categorical = {i for i, dtype in enumerate(dtypes) if dtype.startswith(("categor", "enum"))}
    return CsvTable(
        FRAME_NAME,
        tuple(str(name).strip() for name in names),
        columns,
        range(len(columns[0])),
        decimal=".",
        header_line=0,
        line_noun="row",
        categorical_columns=frozenset(categorical),
    )


def _format_cell(value: object) -> str:
    """Return `value` as a CSV file would have it. A float keeps its exact value."""
    text = str(value)
    return "" if text in _MISSING_SCALARS and not isinstance(value, str) else text
