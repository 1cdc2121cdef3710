"""Building a task from its name and options, and from the record in a saved file."""

import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

from genomekit.errors import GenomekitError, GenomekitWarning, InputError, UsageError, suggest_name
from genomekit.model import Model, Population, TaskRecord
from genomekit.model.input_columns import read_input_columns
from genomekit.tasks import custom, gym_sources
from genomekit.tasks.compiled.task import CompiledTask
from genomekit.tasks.control.double_pole.task import DoublePole
from genomekit.tasks.control.pendulum.task import DoublePendulum, Pendulum
from genomekit.tasks.data.csv_task import CsvTask, TableSource, get_table_name
from genomekit.tasks.data.splits import SplitOptions
from genomekit.tasks.data.tables.frames import DataFrame, is_data_frame
from genomekit.tasks.data.toy_datasets import Colours, Xor
from genomekit.tasks.gym import ACTION_OPTIONS, GymOptions, GymTask, is_plain_gym_name
from genomekit.tasks.gym_sources import GYM_PREFIX
from genomekit.tasks.records import get_recorded_options, read_recorded_csv
from genomekit.tasks.task import Purpose, Task

if TYPE_CHECKING:
    import gymnasium

type TaskLike = str | Task | DataFrame | gymnasium.Env[Any, Any] | Callable[..., Any]
"""A name, a task, a DataFrame, an environment or its factory, a fitness function or a class."""

BUILT_IN_TASKS: dict[str, type[Task]] = {
    "pendulum": Pendulum,
    "double-pendulum": DoublePendulum,
    "double-pole": DoublePole,
    "colours": Colours,
    "xor": Xor,
}
_NAME_PATTERNS: dict[str, type[Task]] = {
    "FILE.csv": CsvTask,
    "gym:ID": GymTask,
    "module:name": custom.FunctionTask,
}


def get_task(task: TaskLike, /, **options: Any) -> Task:
    """Build `task` with the `options` that are not None. Raises `UsageError` if one is invalid."""
    return _build_task(task, _drop_none(options))


def get_task_help() -> dict[str, dict[str, str]]:
    """Return the help text of each option, by task name and then by option name."""
    task_types = BUILT_IN_TASKS | _NAME_PATTERNS
    return {name: task_type.options_type.get_help() for name, task_type in task_types.items()}


def resolve_task(
    document: Model | Population, task: TaskLike | None = None, **options: Any
) -> Task:
    """Return the task on which to score `document`: `task`, or else the recorded one.

    `options` override the recorded options. Raises `UsageError` if there is no task, or if the
    recorded one would import or open something.
    """
    record, options = document.task, _drop_none(options)
    if task is None:
        if record is None:
            raise UsageError("the network records no task: name one with --task")
        return _restore_task(None, options, record, "resume")  # Keeps every recorded option.
    if is_table_source(task):
        return _resolve_csv_task(task, options, record)
    model = document.members[0] if isinstance(document, Population) else document
    if record and is_custom_task(task):
        target = custom.import_object(task) if isinstance(task, str) else task
        name = task if isinstance(task, str) else custom.get_qualified_name(task)
        if name == record.name and isinstance(target, type):
            options = custom.select_numeric_options(record.options) | options
    return _restore_task(task, options, record, "score", model)


def resolve_training_task(
    task: TaskLike | None,
    options: dict[str, Any],
    *,
    start: Model | None,
    resumed: TaskRecord | None,
) -> Task:
    """Return `task`, with `options` overriding those of the `resumed` checkpoint or of `start`.

    The result scores no data that either was trained on. Raises `UsageError` for a bad argument.
    """
    if resumed:
        return _restore_task(task, options, resumed, "resume")
    if task is None:
        raise UsageError("a task is required, such as pendulum")
    if start is None:
        return get_task(task, **options)
    if is_table_source(task):
        options = {"missing": "median"} | options  # `start` has a fixed input count.
    started_task = _restore_task(task, options, start.task, "start")
    started_task.check_compatibility(start)
    return started_task.resolve_options(start)


def is_safe_to_run(name: str) -> bool:
    """Return whether building the task `name` imports and opens nothing that the name selects."""
    return name in BUILT_IN_TASKS or is_plain_gym_name(name)


def is_csv_name(task: TaskLike) -> bool:
    """Return whether `task` is the path of a CSV file. An existing file may have any suffix."""
    if not isinstance(task, str) or task.lower() in BUILT_IN_TASKS or task.startswith(GYM_PREFIX):
        return False
    return task.lower().endswith(".csv") or os.path.isfile(task)  # noqa: PTH113 (never raises)


def is_table_source(task: TaskLike) -> TypeGuard[TableSource]:
    """Return whether `task` is the path of a CSV file or a DataFrame."""
    return is_csv_name(task) or is_data_frame(task)


def is_custom_task(task: TaskLike) -> bool:
    """Return whether `task` is a user's function, class or object, or its "module:name"."""
    if isinstance(task, str):
        return ":" in task and not task.startswith(GYM_PREFIX) and not is_csv_name(task)
    return not (isinstance(task, Task) or is_data_frame(task))


def _build_task(task: TaskLike, options: dict[str, Any], model: Model | None = None) -> Task:
    if isinstance(task, CompiledTask) and options:
        task, options = task.replace_options(**options), {}
    if isinstance(task, Task):
        if options:
            raise UsageError(f"task is already built; pass {', '.join(options)} to its constructor")
        if not hasattr(task, "name"):
            task.name = custom.get_qualified_name(task)
        return task
    if is_data_frame(task):
        return CsvTask(task, None, **options)
    if not isinstance(task, str):
        return _build_user_task(task, custom.get_qualified_name(task), options, model)
    if task.lower() in BUILT_IN_TASKS:
        return BUILT_IN_TASKS[task.lower()](**options)
    if task.startswith(GYM_PREFIX):
        constructor = partial(gym_sources.RegisteredSource, task.removeprefix(GYM_PREFIX))
        source = custom.call_constructor(constructor, task, {})
        return custom.call_constructor(partial(GymTask, source), task, options)
    if task.lower().endswith(".py"):
        raise UsageError(f"name the function or class in {task}, as in {Path(task).stem}:NAME")
    if is_csv_name(task):
        return custom.call_constructor(partial(CsvTask, task, None), task, options)
    if is_custom_task(task):
        return _build_user_task(custom.import_object(task), task, options, model)
    hint = suggest_name(task, [*BUILT_IN_TASKS, *_NAME_PATTERNS])
    raise UsageError(f"there is no task {task!r}. {hint}")


def _build_user_task(target: Any, name: str, options: dict[str, Any], model: Model | None) -> Task:
    """Build the user's `target`. A factory gets the `options` that are not `GymOptions`."""
    if isinstance(target, CompiledTask):
        target, options = target.replace_options(**options), {}
    elif isinstance(target, type) and issubclass(target, CompiledTask):
        target, options = custom.call_constructor(target.create_instance, name, options), {}
    other_options = {k: v for k, v in options.items() if k not in GymOptions.model_fields}
    factory = gym_sources.find_environment_factory(target, other_options)
    if factory is None:
        return custom.create_custom_task(target, name, options, model)
    factory_options = gym_sources.select_factory_options(factory, other_options)
    source = gym_sources.FactorySource(factory, name, factory_options)
    task_options = {k: v for k, v in options.items() if k not in factory_options}
    return custom.call_constructor(partial(GymTask, source), name, task_options)


def _restore_task(
    task: TaskLike | None,
    options: dict[str, Any],
    record: TaskRecord | None,
    purpose: Purpose,
    model: Model | None = None,
) -> Task:
    """Build `task` with `options` overriding those that it inherits from `record`."""
    if task is None:
        assert record is not None
        if not is_safe_to_run(record.name):
            reason = (
                f"the table {record.name!r}, which is not opened automatically. To use it"
                if record.data
                else f"the task {record.name!r}, which is not built in. If you trust it"
            )
            raise UsageError(
                f"the file names {reason}, give it again as the task "
                "(--task with score, importance or prune)."
            )
        task = record.name
    restored: Task | None = None
    if record and record.data and is_table_source(task):
        if purpose == "resume":
            names = "fitness", *SplitOptions.model_fields
            inherited = _select_recorded_options(record, names)
            restored = read_recorded_csv(record, task, inherited | options)
        elif read_input_columns(record):
            restored = read_recorded_csv(record, task, options)
        else:
            with suppress(GenomekitError):  # The file may be an unrelated table.
                restored = read_recorded_csv(record, task, options)
    if restored is None:
        is_same_name = record and isinstance(task, str) and task == record.name
        inherited = _inherit_options(record, purpose) if record and is_same_name else {}
        restored = _build_task(task, _drop_none(inherited | options), model)
        if record and not is_same_name and restored is not task:
            inherited = _inherit_environment_options(restored, record, purpose)
            if not (inherited | options).items() <= (restored.get_options() | options).items():
                restored = _build_task(task, inherited | options, model)
    return restored.exclude_recorded_data(record, purpose, options)


def _inherit_options(record: TaskRecord, purpose: Purpose) -> dict[str, Any]:
    """Return the options that a task keeps from a `record` of the same name."""
    if purpose == "resume" and is_safe_to_run(record.name):
        return get_recorded_options(record)
    if purpose == "resume":
        return custom.select_numeric_options(record.options)
    names: tuple[str, ...] = ()
    if gym_sources.parse_environment_id(record.name):
        names = (*ACTION_OPTIONS, "episode_seed") if purpose == "start" else ACTION_OPTIONS
    elif purpose == "score" and record.name in BUILT_IN_TASKS:
        names = ("fitness",)
    return _select_recorded_options(record, names)


def _inherit_environment_options(
    task: Task, record: TaskRecord, purpose: Purpose
) -> dict[str, Any]:
    """Return the options that `task` keeps from a `record` of its innermost environment.

    The name of a user's environment is known only once it is built.
    """
    if not (isinstance(task, GymTask) and task.has_environment_of(record)):
        return {}
    recorded = custom.select_numeric_options(get_recorded_options(record))
    inherited = _inherit_options(record, purpose)
    factory_names = task.source.select_options(recorded).keys() - GymOptions.model_fields.keys()
    return {
        name: value
        for name, value in recorded.items()
        if name in factory_names or (name in inherited and name in GymOptions.model_fields)
    }


def _resolve_csv_task(
    source: TableSource, options: dict[str, Any], record: TaskRecord | None
) -> Task:
    """Keep the recorded split for the training data, and score every row of any other table."""
    options, name = {"missing": "error"} | options, get_table_name(source)
    if record is None or record.data is None:
        constructor = partial(CsvTask, source, None)
        task = custom.call_constructor(constructor, name, {"holdout": 0} | options)
        _check_recorded_categories(task, record)
        return task
    split_names = tuple(SplitOptions.model_fields)
    is_requested = not options.keys().isdisjoint(split_names)
    split = _select_recorded_options(record, split_names) if is_requested else {"holdout": 0}
    task = read_recorded_csv(record, source, {"fitness": record.fitness} | split | options)
    _check_recorded_categories(task, record)
    is_same_data = task.compute_digest() == record.data
    if not is_same_data:
        task.warn_of_unknown_cells()
    is_holdout_disabled = "holdout" in options and not task.split.holdout
    if not is_holdout_disabled and (is_same_data or is_requested):
        return task.inherit_split(record, is_requested=is_requested, is_same_data=is_same_data)
    if not is_same_data and isinstance(source, str) and Path(name).name == Path(record.name).name:
        message = f"{name} changed after training, so every row is scored, training rows included"
        warnings.warn(message, GenomekitWarning, stacklevel=4)
    return task


def _check_recorded_categories(task: CsvTask, record: TaskRecord | None) -> None:
    """Raise `InputError` if `task` has text inputs whose order in the network is unknown."""
    for column in () if read_input_columns(record) else task.input_columns:
        if column.fill is None:
            raise InputError(
                f"the column {column.name} of {task.name} holds text, but the network records no "
                "categories. Name its numeric columns with the task option inputs."
            )


def _select_recorded_options(record: TaskRecord, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in get_recorded_options(record).items() if name in names}


def _drop_none(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
