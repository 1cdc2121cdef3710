"""Comparison of a new run with a checkpoint that it would resume or replace."""

import json
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from genomekit.errors import UsageError
from genomekit.files import StrPath
from genomekit.formats.redaction import FINGERPRINT_PREFIX, fingerprint_option
from genomekit.model import TaskRecord
from genomekit.tasks.records import migrate_record
from genomekit.tasks.task import Task
from genomekit.training.run import Run, RunConfig, RunLimits

_OPAQUE_DIFFERENCES = {
    "start": "a different start network",
    "data": "different rows",
    "input_columns": "different categories or medians",
    "split": "a different holdout split",
}
_OVERWRITE_HINT = "pass --overwrite (overwrite=True in Python) to replace it."


def fingerprint_options(
    task: Task, options: Mapping[str, Any], resumed_run: Run | None
) -> dict[str, str]:
    """Return fingerprints of the JSON `options` of a custom `task`, comparable to `resumed_run`."""
    scalar_names = {name for name, value in options.items() if isinstance(value, str | int | float)}
    fingerprints = {}
    for name, value in options.items():
        with suppress(TypeError, ValueError):
            text = repr(value) if name in scalar_names else json.dumps(value, default=os.fspath)
            fingerprints[name] = fingerprint_option(name, text)
    if resumed_run is None:
        return fingerprints
    # Omitted numeric options come from the task record. Version 1 stored only scalar options.
    stored = resumed_run.config.option_fingerprints
    recorded_names = task.create_record(0.0).options.keys()
    compared_names = stored.keys() | (scalar_names if task.has_fingerprinted_options else set())
    inherited = {name: text for name, text in stored.items() if name in recorded_names}
    return inherited | {name: text for name, text in fingerprints.items() if name in compared_names}


def check_resumable(
    saved_run: Run, path: StrPath, record: TaskRecord, config: RunConfig, limits: RunLimits
) -> None:
    """Raise `UsageError` unless the new run continues `saved_run`, the checkpoint at `path`."""
    if differences := _list_differences(saved_run, record, config):
        raise UsageError(
            f"{path} was trained with {'; '.join(differences)}. Pass the same arguments to "
            "resume; to change them, start a new run from it with --start."
        )
    if limits.generations < len(saved_run.history):
        raise UsageError(
            f"generations={limits.generations} is less than the {len(saved_run.history)} "
            f"generations already in {path}; pass the total"
        )


def check_replaceable(
    saved_run: Run, path: Path, record: TaskRecord, config: RunConfig, limits: RunLimits
) -> None:
    """Raise `UsageError` unless the new run repeats all of `saved_run`, the file at `path`."""
    if saved_run.stopped_by not in ("generations", "target"):
        raise UsageError(
            f"{path} contains an unfinished run. Continue it with --resume {path}, or "
            + _OVERWRITE_HINT
        )
    differences = _list_differences(saved_run, record, config)
    if limits.generations < len(saved_run.history):
        differences.append(f"generations={len(saved_run.history)}, not {limits.generations}")
    targets = saved_run.limits.target, limits.target
    old_target, new_target = (math.inf if target is None else target for target in targets)
    if new_target < old_target:
        differences.append(f"target={old_target:g}, not {new_target:g}")
    if limits.time_limit not in (None, saved_run.limits.time_limit):
        differences.append(f"time_limit={saved_run.limits.time_limit}, not {limits.time_limit}")
    if differences:
        raise UsageError(
            f"{path} contains a different run, trained with {'; '.join(differences)}. Choose "
            f"another path, or {_OVERWRITE_HINT}"
        )


def _list_differences(saved_run: Run, record: TaskRecord, config: RunConfig) -> list[str]:
    old = collect_parameters(saved_run.task, saved_run.config)
    new = collect_parameters(record, config)
    if old["data"] and old["data"] == new["data"]:
        # The same rows may come from a file with another name or syntax.
        new |= {name: old.get(name) for name in ("task", "has_header", "decimal", "encoding")}
    names = [name for name in old | new if old.get(name) != new.get(name)]
    names = [name for name in ("task", "algorithm") if name in names] or names
    return [_describe_difference(name, old.get(name), new.get(name)) for name in names]


def _describe_difference(name: str, old_value: object, new_value: object) -> str:
    if FINGERPRINT_PREFIX in f"{old_value}{new_value}":
        return f"a different value of {name}"
    return _OPAQUE_DIFFERENCES.get(name, f"{name}={old_value}, not {new_value}")


def collect_parameters(record: TaskRecord, config: RunConfig) -> dict[str, Any]:
    """Return the task, its options and the trainer settings of a run, in one mapping."""
    task = {"task": record.name, "fitness": record.fitness} | migrate_record(record).options
    arguments = config.model_dump(
        exclude={"settings", "option_fingerprints", "validation", "tuned_names"}
    )
    return config.settings | config.option_fingerprints | task | arguments
