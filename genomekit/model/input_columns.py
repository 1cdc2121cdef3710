"""Which column of a table each input of a network comes from, as its task record says."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from genomekit.errors import InvalidError
from genomekit.model.base import FrozenModel, Integer, Number, Text
from genomekit.model.labels import get_input_names
from genomekit.model.population import Model
from genomekit.model.records import TaskRecord

COLUMNS_KEY = "input_columns"
"""The recorded option that holds the fields of each `InputColumn`, in input order."""
MISSING_CATEGORY = ""


class InputColumn(FrozenModel):
    """How one column of a table becomes inputs: its number if it has a `fill`, then one-hot."""

    name: Text
    fill: Number | None = None
    """The value of a missing cell in a numeric column. None for a text column."""
    categories: tuple[Text, ...] = ()
    """The text for which each one-hot input is 1. A numeric column has at most the missing one."""
    number: Annotated[Integer, Field(ge=1)] | None = None
    """The column's number, from 1, in a training file that has no header."""

    @property
    def input_count(self) -> int:
        return (self.fill is not None) + len(self.categories)

    @property
    def input_names(self) -> list[str]:
        names = [f"{self.name}={category or '(missing)'}" for category in self.categories]
        return names if self.fill is None else [self.name, *names]


class InputGroup(NamedTuple):
    """The consecutive inputs that one column called `name` supplies."""

    name: str
    indices: range


def build_one_hot_mask(columns: Iterable[InputColumn]) -> list[bool]:
    """Return, for each input that `columns` supply, whether it is one-hot rather than a number."""
    return [
        index > 0 or column.fill is None
        for column in columns
        for index in range(column.input_count)
    ]


def read_input_columns(record: TaskRecord | None) -> tuple[InputColumn, ...]:
    """Return the columns in `record`, or none if every input is a column of numbers as it is."""
    entries: Any = record.options.get(COLUMNS_KEY, ()) if record else ()
    with suppress(InvalidError, TypeError):  # `options` is free data.
        columns = tuple(InputColumn(**fields) for fields in entries)
        return columns if all(column.input_count for column in columns) else ()
    return ()


def get_input_columns(model: Model) -> tuple[InputColumn, ...]:
    """Return the recorded columns of `model`, or none unless they supply exactly its inputs."""
    columns = read_input_columns(model.task)
    return columns if sum(column.input_count for column in columns) == model.input_count else ()


def get_input_groups(model: Model) -> list[InputGroup]:
    """Return a group for each column, in input order. The inputs of a text column are one group."""
    if not (columns := get_input_columns(model)):
        return [InputGroup(name, range(i, i + 1)) for i, name in enumerate(get_input_names(model))]
    stops = accumulate(column.input_count for column in columns)
    return [
        InputGroup(column.name, range(stop - column.input_count, stop))
        for column, stop in zip(columns, stops, strict=True)
    ]
