"""The search of a pickle for models, and for transformers that were saved beside them."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from genomekit.errors import InvalidError
from genomekit.formats.containers.pickles import read_pickles
from genomekit.formats.containers.source import Source
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.custom_functions import sanitize_name
from genomekit.formats.readers.scikit_learn.estimators import Estimator, list_steps

_CONTAINER_TYPES = (dict, list, tuple, np.ndarray, PickleStub)
_MAX_ESTIMATORS = 1000
_MAX_VISITS = 2_000_000
_TRANSFORMER_MODULES = tuple(
    f"sklearn.{name}"
    for name in (
        *("compose", "decomposition", "feature_extraction", "feature_selection", "impute"),
        *("kernel_approximation", "pipeline", "preprocessing", "random_projection"),
    )
)
_STATISTIC = "(?:mean|mu|std|sigma|scale|min|max)s?"
_STATISTICS_KEY = re.compile(f"(?i)(?<![a-z]){_STATISTIC}(?![a-z])")
_VARIABLE = "(?:x|y|input|output|target|feature)s?"
_SCALAR_KEY = re.compile(f"(?i){_VARIABLE}_?{_STATISTIC}|{_STATISTIC}_?{_VARIABLE}")
_DESCRIBE_ROW_COUNT = 8
"""The rows of `DataFrame.describe()`, which may cover other columns besides the inputs."""
_TARGET_CLASSES = ("LabelEncoder", "LabelBinarizer", "MultiLabelBinarizer")


@dataclass
class SavedEstimators:
    """The outermost estimators of a file, by their dotted keys or indexes."""

    models: dict[str, Estimator] = field(default_factory=dict)
    """Those that end with a fitted MLP. An MLP is listed only once."""
    transformers: dict[str, Estimator] = field(default_factory=dict)
    others: list[Estimator] = field(default_factory=list)
    statistics: dict[str, int | None] = field(default_factory=dict)
    """The length of each value that, by its key or lack of one, may be a script's own scaling.

    It is None for a scalar, which applies to any number of columns.
    """


def discover_estimators(source: Source, opened_files: set[Path]) -> SavedEstimators:
    """Classify the estimators in the pickle `source`. Raises `InvalidError` over a limit."""
    saved = SavedEstimators()
    longest_models: dict[int, tuple[int, str, Estimator]] = {}
    estimator_count = 0
    for key, value in _walk_containers(read_pickles(source)):
        if not (isinstance(value, PickleStub) and _is_estimator(value)):
            saved.statistics |= _find_statistics(key, value)
            continue
        estimator_count += 1
        if estimator_count > _MAX_ESTIMATORS:
            raise _make_limit_error()
        estimator = Estimator(value, f"$.{key}".rstrip("."), source.path or Path("-"), opened_files)
        steps = []
        with suppress(InvalidError):  # It is reported if the file has no other model.
            steps = list_steps(estimator)
        if steps and _is_fitted_model(steps[-1]):
            # A pipeline, and the MLP inside it, may both have been saved.
            if len(steps) > longest_models.get(id(steps[-1].stub), (0,))[0]:
                longest_models[id(steps[-1].stub)] = len(steps), key, estimator
        elif steps and _is_transformer(steps[-1]):
            saved.transformers[key] = estimator
        elif estimator.name not in _TARGET_CLASSES:
            saved.others.append(estimator)
    saved.models = {key: estimator for _, key, estimator in longest_models.values()}
    return saved


def _is_fitted_model(step: Estimator) -> bool:
    for _ in range(10):
        if step.name != "TransformedTargetRegressor":
            return step.is_mlp and "coefs_" in step.stub.attributes
        try:
            step = (list_steps(step.read_child("regressor_")) or [step])[-1]
        except InvalidError:
            break
    return False


def _is_transformer(step: Estimator) -> bool:
    is_excluded = step.name in (*_TARGET_CLASSES, "TransformedTargetRegressor")
    return step.stub.module.startswith(_TRANSFORMER_MODULES) and not is_excluded


def _find_statistics(key: str, value: Any) -> dict[str, int | None]:
    """Return the entries of `SavedEstimators.statistics` for the container `value` at `key`."""
    match value:
        case PickleStub(name="Series", state={"_mgr": PickleStub(state=(_, [array], *_))}):
            value = array
        case PickleStub(name="DataFrame", state={"_mgr": PickleStub(args=([block, *_], _))}):
            match block:
                case PickleStub(args=(np.ndarray(shape=(_, row_count)), *_)):
                    return {key: None} if row_count == _DESCRIBE_ROW_COUNT else {}
        case [float(), *_] if key.isdigit() and all(isinstance(item, float) for item in value):
            return {key: len(value)}
        case np.ndarray(shape=(2, length) | (length, 2)) if value.dtype.kind == "f":
            return {key: length}  # Two stacked vectors, such as the mean and the deviation.
    is_named = _STATISTICS_KEY.search(key.rpartition(".")[2]) is not None
    if isinstance(value, np.ndarray):
        return {key: value.size} if is_named or (key.isdigit() and value.dtype.kind == "f") else {}
    fields = value.attributes if isinstance(value, PickleStub) else value
    statistics: dict[str, int | None] = {
        f"{key}.{name}".lstrip("."): None
        for name, item in (fields.items() if isinstance(fields, dict) else ())
        if isinstance(item, int | float) and isinstance(name, str) and _SCALAR_KEY.fullmatch(name)
    }
    return statistics | ({key: len(fields)} if is_named else {})


def _walk_containers(values: list[Any]) -> Iterator[tuple[str, Any]]:
    """Yield each estimator, and each container outside of them, with its key."""
    root = values[0] if len(values) == 1 else values
    queue = deque([("", root)] if type(root) in _CONTAINER_TYPES else [])
    visited_ids, visit_count = set(), 0
    while queue:
        key, value = queue.popleft()
        if id(value) in visited_ids:
            continue
        visited_ids.add(id(value))
        yield key, value
        if isinstance(value, PickleStub) and _is_estimator(value):
            continue
        for name, child in _iterate_children(value):
            visit_count += 1
            if visit_count > _MAX_VISITS:
                raise _make_limit_error()
            child_key = f"{key}.{sanitize_name(str(name))}".lstrip(".")
            queue.append((child_key[-200:], child))


def _is_estimator(stub: PickleStub) -> bool:
    """Return whether `stub` derives from `BaseEstimator`, which records a version since 0.18."""
    is_own = stub.module.startswith(("sklearn.", "imblearn.")) and stub.name != "Bunch"
    is_derived = "_sklearn_version" in stub.attributes or "best_estimator_" in stub.attributes
    return stub.args is not None and (is_own or is_derived)


def _iterate_children(value: Any) -> Iterator[tuple[Any, Any]]:
    parts = (value.entries, value.items, value.attributes) if type(value) is PickleStub else [value]
    for part in parts:
        items = part if isinstance(part, list | tuple) else ()
        pairs = part.items() if isinstance(part, dict) else enumerate(items)
        yield from (pair for pair in pairs if type(pair[1]) in _CONTAINER_TYPES)


def _make_limit_error() -> InvalidError:
    message = f"the pickle has over {_MAX_ESTIMATORS:,} estimators or {_MAX_VISITS:,} containers"
    return InvalidError.from_problem("too-large", "$", message, "Save the model by itself.")
