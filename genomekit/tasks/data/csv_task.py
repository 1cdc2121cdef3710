"""A user's CSV file or DataFrame as a task."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from genomekit.errors import InputError, UsageError
from genomekit.files import read_bytes
from genomekit.graph.table import GenomeTable
from genomekit.model import Model, TaskRecord
from genomekit.model.input_columns import (
    COLUMNS_KEY,
    InputColumn,
    build_one_hot_mask,
    get_input_columns,
)
from genomekit.tasks.data import columns
from genomekit.tasks.data.classes import drop_unlabelled_rows, has_classes, read_classes
from genomekit.tasks.data.columns import Columns, find_columns
from genomekit.tasks.data.dataset import SPLIT_KEY, Dataset
from genomekit.tasks.data.splits import HoldoutSplit, SplitOptions
from genomekit.tasks.data.table_inputs import (
    MissingRule,
    TableInputs,
    read_new_inputs,
    read_recorded_inputs,
)
from genomekit.tasks.data.tables import CsvTable, cells, normalize_label, parse_table
from genomekit.tasks.data.tables.frames import FRAME_NAME, DataFrame, read_frame
from genomekit.tasks.options import FitnessOptions

SYNTAX_OPTIONS = ("has_header", "decimal", "encoding")
_UNRECORDED_OPTIONS = ("exclude", "categorical", "missing")  # The recorded columns reflect them.

type TableSource = str | DataFrame
"""The path of a CSV file, or a DataFrame."""


class CsvOptions(FitnessOptions, SplitOptions):
    """The options of `CsvTask`."""

    inputs: Columns | None = Field(None, description="The input columns, by heading or number.")
    outputs: Columns | None = Field(None, description="The target columns. Defaults to the last.")
    exclude: Columns | None = Field(None, description="Columns that are not inputs.")
    categorical: Columns | None = Field(None, description="Numeric columns to read as categories.")
    missing: MissingRule = Field(
        "indicator", description="For a missing number: indicator, median or error."
    )
    kind: Literal["classification", "regression"] | None = Field(
        None, description="classification or regression. Inferred by default."
    )
    has_header: bool | None = Field(None, description="Whether the file has a header.")
    decimal: str | None = Field(None, description="The decimal mark: point or comma.")
    encoding: str | None = Field(None, description="The encoding, if not UTF-8 or UTF-16.")
    classes: str | list[Any] | None = Field(None, description="The classes, in output order.")


class CsvTask(Dataset):
    """Predict columns of the table `source` from others. `values` are those of `CsvOptions`.

    `recorded_columns` is not None if the options come from a saved network, so that default
    columns are not checked. It is that network's encoding, if it has one.

    Attributes:
        input_columns: The encoding, or none if each input is a complete column of numbers.
    """

    options_type = CsvOptions

    def __init__(
        self,
        source: TableSource,
        recorded_columns: Sequence[InputColumn] | None = None,
        /,
        **values: Any,
    ) -> None:
        options = CsvOptions.parse(values, f"the task {get_table_name(source)}")
        table = _read_table(source, options)
        if options.outputs is None and options.inputs is None and recorded_columns is None:
            columns.check_default_target(table)
        last_column, classes, kind = len(table.columns) - 1, options.classes, options.kind
        outputs = options.outputs
        target_columns = [last_column] if outputs is None else find_columns(table, outputs)
        table = drop_unlabelled_rows(table, target_columns, classes)
        self._inputs = _read_inputs(table, target_columns, options, recorded_columns)
        self._header = table.header or ()
        self._target_names = [table.get_heading(c) or f"column {c + 1}" for c in target_columns]
        is_inferred_classification = not kind and (classes or has_classes(table, target_columns))
        if kind == "classification" or is_inferred_classification:
            classes, labels = read_classes(table, target_columns, classes, is_certain=bool(kind))
            targets = np.eye(len(classes))[labels]
        else:
            classes, targets = [], table.parse_numbers(target_columns)
        super().__init__(
            self._inputs.compute_keys(),  # `_apply_split` encodes them.
            targets,
            name=table.name,
            input_names=self._inputs.names,
            output_names=classes or table.get_names(target_columns, "out"),
            class_names=classes,
            fitness=options.fitness,
            holdout=options.holdout,
            split_seed=options.split_seed,
        )
        changes: dict[str, Any] = {"classes": classes or None}
        input_keys = [columns.get_column_key(table, index) for index in self._inputs.indices]
        has_unused_columns = len(input_keys) + len(target_columns) < len(table.columns)
        if self.input_columns:
            table.check_last_row()
            output_keys = [columns.get_column_key(table, index) for index in target_columns]
            changes |= {"inputs": input_keys, "outputs": output_keys}
        elif has_unused_columns and (options.inputs is None or options.exclude):
            changes["inputs"] = input_keys
        self._options = options.model_copy(update=changes)

    @property
    def one_hot_indices(self) -> list[int]:
        return np.flatnonzero(build_one_hot_mask(self.input_columns)).tolist()

    def describe_setup(self) -> str:
        names = list(map(_describe_column, self.input_columns)) or self.input_names
        inputs = ", ".join(names[:20]) + ", ..." * (len(names) > 20)
        kind = f"{len(self.class_names)} classes" if self.class_names else "regression"
        return f"predicting {', '.join(self._target_names)} ({kind}) from {inputs}"

    def warn_of_unknown_cells(self) -> None:
        """Warn of the cells that `input_columns` have no input for."""
        if self.input_columns:
            counts = cells.count_unknown_cells(self._inputs.cells, self.input_columns)
            cells.warn_of_unknown_cells(self.name, counts)

    def get_options(self) -> dict[str, Any]:
        split = SplitOptions(holdout=self.split.holdout, split_seed=self.split.seed)
        excluded_names = {"fitness", *_UNRECORDED_OPTIONS, *SplitOptions.model_fields}
        options = self._options.model_dump(exclude=excluded_names, exclude_none=True)
        return options | split.model_dump(exclude_defaults=True)

    def create_record(self, score: float) -> TaskRecord:
        """Record the file name without its directory, which is private to this machine."""
        record = super().create_record(score)
        entries = [c.model_dump(mode="json", exclude_defaults=True) for c in self.input_columns]
        options = record.options | ({COLUMNS_KEY: entries} if entries else {})
        return record.replace(name=Path(self.name).name, options=options)

    def check_compatibility(self, networks: Model | GenomeTable) -> None:
        """Also reject a network whose labels show that it expects other columns or categories."""
        super().check_compatibility(networks)
        if isinstance(networks, GenomeTable):
            return
        expected, actual = (
            [(column.fill, column.categories) for column in input_columns]
            for input_columns in (get_input_columns(networks), self.input_columns)
        )
        if expected and actual and expected != actual:
            raise InputError(
                f"the network has other categories or medians than this task of {self.name}. "
                "Pass the path or the DataFrame as the task, which then takes the network's."
            )
        file_labels = set(map(normalize_label, (*self._header, *self.class_names)))
        for option, labels, names in (
            ("inputs", networks.input_labels, self.input_names),
            ("outputs", networks.output_labels, self.output_names),
        ):
            for label, name in zip(labels, names, strict=False):
                if label and normalize_label(label) in file_labels - {normalize_label(name)}:
                    raise InputError(
                        f"the network's {option} are {', '.join(map(str, labels))}, but {self.name}"
                        f" has {', '.join(names)}. Name its columns with the task option {option}."
                    )

    def _apply_split(self, split: HoldoutSplit) -> None:
        """Also fit the encoding to the training rows, so that held-out rows never affect it."""
        super()._apply_split(split)
        self.input_columns = self._inputs.fit_columns(self.training_indices)
        if self.input_columns:
            self.rows = cells.encode_columns(self._inputs.cells, self.input_columns)
            self.input_names = [name for c in self.input_columns for name in c.input_names]

    def _is_split_requested(self, option_names: Collection[str]) -> bool:
        return not SplitOptions.model_fields.keys().isdisjoint(option_names)

    def _read_split(self, record: TaskRecord) -> HoldoutSplit:
        if SPLIT_KEY in record.options:
            return super()._read_split(record)
        options: dict[str, Any] = {**SplitOptions().model_dump(), **record.options}
        return HoldoutSplit(holdout=options["holdout"], seed=options["split_seed"], cutoffs=None)


def get_table_name(source: TableSource) -> str:
    """Return the name of the task for `source`."""
    return source if isinstance(source, str) else FRAME_NAME


def _read_table(source: TableSource, options: CsvOptions) -> CsvTable:
    syntax = options.model_dump(include={*SYNTAX_OPTIONS}, exclude_none=True)
    if isinstance(source, str):
        return parse_table(read_bytes(source), source, **syntax)
    if syntax:
        raise UsageError(f"{', '.join(syntax)} is an option of a CSV file, not of a DataFrame")
    return read_frame(source)


def _read_inputs(
    table: CsvTable,
    target_columns: list[int],
    options: CsvOptions,
    recorded_columns: Sequence[InputColumn] | None,
) -> TableInputs:
    """Return the input columns that `options` name, or else all other usable ones."""
    indices = [index for index in range(len(table.columns)) if index not in target_columns]
    if options.inputs is not None:
        indices = find_columns(table, options.inputs)
    if options.exclude:
        excluded_indices = find_columns(table, options.exclude)
        indices = [index for index in indices if index not in excluded_indices]
    is_default = options.inputs is None and recorded_columns is None
    if is_default:
        indices = columns.drop_id_columns(table, indices)
    columns.check_input_columns(table, indices, target_columns)
    if recorded_columns:
        return read_recorded_inputs(table, indices, recorded_columns)
    categorical = find_columns(table, options.categorical or [])
    return read_new_inputs(
        table, indices, categorical, options.missing, is_requested=not is_default
    )


def _describe_column(column: InputColumn) -> str:
    if column.fill is None:
        return f"{column.name} ({len(column.categories)} categories)"
    return f"{column.name} ({column.fill:g} where missing)" if column.categories else column.name
