"""Reading the task record of a saved file, including one of version 1."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from genomekit.errors import InputError
from genomekit.model import Model, TaskRecord
from genomekit.model.input_columns import COLUMNS_KEY, read_input_columns
from genomekit.model.labels import apply_labels
from genomekit.tasks.custom import call_constructor
from genomekit.tasks.data.csv_task import SYNTAX_OPTIONS, CsvTask, TableSource, get_table_name
from genomekit.tasks.data.dataset import SPLIT_KEY
from genomekit.tasks.data.tables.headers import decode_escapes
from genomekit.tasks.gym import get_recorded_gym_options
from genomekit.tasks.gym_sources import GYM_PREFIX


def migrate_record(record: TaskRecord) -> TaskRecord:
    """Return `record` with the options that were implicit in version 1."""
    options: dict[str, Any] = dict(record.options)
    if record.name.startswith(GYM_PREFIX):
        options = get_recorded_gym_options(record)
    elif record.data and SPLIT_KEY not in options:
        # Version 1 stored each byte that is not UTF-8 as an escape.
        for name in options.keys() & {"classes", "inputs", "outputs"}:
            options[name] = decode_escapes(options[name])
        options |= {"encoding": "cp1252"} if options != record.options else {}
    return record.replace(options=options)


def get_recorded_options(record: TaskRecord) -> dict[str, Any]:
    """Return the keywords that rebuild the task of `record`."""
    options = {"fitness": record.fitness, **migrate_record(record).options}
    return {name: value for name, value in options.items() if name not in (SPLIT_KEY, COLUMNS_KEY)}


def read_recorded_csv(record: TaskRecord, source: TableSource, options: dict[str, Any]) -> CsvTask:
    """Read `source` with the columns and classes of `record`, which `options` override."""
    recorded = get_recorded_options(record)
    columns = {name: recorded.get(name) for name in ("inputs", "outputs", "kind")}
    if "outputs" not in options:
        columns["classes"] = recorded.get("classes")

    def read_task(syntax: dict[str, Any]) -> CsvTask:
        keywords = {k: v for k, v in (columns | syntax | options).items() if v is not None}
        constructor = partial(CsvTask, source, read_input_columns(record))
        return call_constructor(constructor, get_table_name(source), keywords)

    if not isinstance(source, str):
        return read_task({})
    # The recorded syntax is that of the training file, which its digest identifies. Version 1
    # read a header of numbers as a row, and kept a heading that is not UTF-8.
    recorded_syntax = {name: recorded.get(name) for name in SYNTAX_OPTIONS}
    candidates = [recorded_syntax]
    if SPLIT_KEY not in record.options:
        candidates += [recorded_syntax | x for x in ({"has_header": False}, {"encoding": "cp1252"})]
    is_same_name = Path(source).name == Path(record.name).name
    fallback_syntax = recorded_syntax if is_same_name else dict.fromkeys(SYNTAX_OPTIONS)
    fallback_task = None
    for syntax in candidates:
        with suppress(InputError):
            if (task := read_task(syntax)).compute_digest() == record.data:
                return task
            if syntax == fallback_syntax:
                fallback_task = task
    return fallback_task or read_task(fallback_syntax)


def decode_labels(model: Model) -> Model:
    """Return `model` with the escapes decoded that version 1 left in labels from a CSV file."""
    label_lists = [list(model.input_labels), list(model.output_labels)]
    decoded_lists = decode_escapes(label_lists)
    if not (model.task and model.task.data) or decoded_lists == label_lists:
        return model
    return apply_labels(model, *(labels or None for labels in decoded_lists))
