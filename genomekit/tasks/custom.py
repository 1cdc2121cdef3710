"""Tasks from a user's fitness function or class."""

import importlib
import math
import reprlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from genomekit.errors import FitnessError, GenomekitError, UsageError
from genomekit.graph.table import GenomeTable
from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.model.base import MAX_NODES
from genomekit.options import Options
from genomekit.runtime.batch import NetworkBatch, SingleNetworkBatch
from genomekit.runtime.network import Network
from genomekit.tasks.task import Task, describe_exception

_MAX_RECORDED_VALUE_COUNT = 500_000

type _CountOrNames = (
    Annotated[int, Field(ge=1, le=MAX_NODES)] | str | Annotated[list[Any], Field(min_length=1)]
)


class IoOptions(Options):
    """The inputs and outputs of a fitness function."""

    inputs: _CountOrNames = Field(description="The input count, or the input names.")
    outputs: _CountOrNames = Field(description="The output count, or the output names.")


class FunctionOptions(IoOptions):
    """The options of a fitness function."""

    vectorized: bool = Field(
        False, description="Whether it takes a NetworkBatch, and returns one score per network."
    )


class _InputRecorder(Network):
    """A network that keeps its first input rows, and the bounds of each input in the others."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._first_rows: list[FloatArray] = []
        self._bounds: FloatArray = np.empty((0, model.input_count))
        self._value_count = 0

    def __call__(self, inputs: Any) -> Any:
        outputs = super().__call__(inputs)
        rows = np.array(inputs, np.float64, ndmin=2)
        if self._value_count < _MAX_RECORDED_VALUE_COUNT:
            self._first_rows.append(rows)
            self._value_count += rows.size
        else:
            rows = np.vstack([self._bounds, rows])
            self._bounds = np.stack([np.fmin.reduce(rows), np.fmax.reduce(rows)])
        return outputs

    def get_rows(self) -> FloatArray:
        return np.vstack([*self._first_rows, self._bounds])


class FunctionTask(Task):
    """Scores a model by calling `function` on a new `Network`. Records the numeric `options`."""

    options_type = FunctionOptions
    has_fingerprinted_options = True

    def __init__(
        self, function: Callable[..., Any], name: str, io: IoOptions, options: dict[str, Any]
    ) -> None:
        self.function, self.name, self._options = function, name, select_numeric_options(options)
        self.input_names = expand_names(io.inputs, "in")
        self.output_names = expand_names(io.outputs, "out")

    def score(self, model: Model) -> float:
        return self._score_network(Network(model))

    def measure_inputs(self, model: Model) -> FloatArray:
        network = _InputRecorder(model)
        with suppress(Exception):  # The score is already known, and the range is optional.
            self._score_network(network)
        return network.get_rows()

    def get_options(self) -> dict[str, Any]:
        return dict(self._options)

    def _score_network(self, network: Network) -> float:
        score: float = self.function(network)
        return score


class VectorizedTask(FunctionTask):
    """Scores models by calling `function` on a new `NetworkBatch` of them."""

    is_vectorized = True

    def score_batch(self, batch: GenomeTable, threads: int | None = None) -> FloatArray:
        self.check_compatibility(batch)
        networks = NetworkBatch(batch)
        try:
            result = self.function(networks)
        except (Exception, SystemExit) as error:
            raise FitnessError(f"{self.name} {describe_exception(error)} for {networks}") from error
        scores = self._convert_scores(result, len(batch))
        for index in np.flatnonzero(~np.isfinite(scores))[:1].tolist():
            genome = batch[index]
            failure = FitnessError(
                f"{self.name} returned {scores[index]} instead of a finite number at index "
                f"{index}, for genome {genome.key} {genome}"
            )
            failure.genome = genome
            raise failure
        return scores

    def get_options(self) -> dict[str, Any]:
        return super().get_options() | {"vectorized": True}

    def _score_network(self, network: Network) -> float:
        return float(self._convert_scores(self.function(SingleNetworkBatch(network)), 1)[0])

    def _convert_scores(self, result: object, network_count: int) -> FloatArray:
        """Raise `FitnessError` unless `result` has one number for each network."""
        actual = None
        with suppress(TypeError, ValueError):
            scores = np.asarray(result)
            if scores.dtype.kind in "biuf":
                if scores.shape == (network_count,):
                    return scores.astype(np.float64)
                actual = f"the shape {scores.shape}"
        raise FitnessError(
            f"{self.name} must return one number per network, shaped (len(batch),) = "
            f"({network_count},), got {actual or reprlib.repr(result)}"
        )


def select_numeric_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `options` that a file may store and supply. Text could be a secret or a path."""
    return {
        name: value
        for name, value in options.items()
        if type(value) in (bool, int) or (type(value) is float and math.isfinite(value))
    }


def create_custom_task(
    target: Any, name: str, options: dict[str, Any], model: Model | None = None
) -> Task:
    """Return a task from `target`: a `Task`, a function, or a class or object with `score`.

    A class is instantiated with `options`. The inputs and outputs come from the options `inputs`
    and `outputs`, else from attributes of those names, else from `model`, and so does `vectorized`.
    Raises `UsageError`.
    """
    options = dict(options)
    is_task_class = isinstance(target, type) and issubclass(target, Task)
    io = {} if is_task_class else {key: options.pop(key, None) for key in IoOptions.model_fields}
    vectorized = None if is_task_class else options.pop("vectorized", None)
    if isinstance(target, type):
        target = call_constructor(target, name, options)
    else:
        Options.parse(options, f"the task {name}")
    if isinstance(target, Task):
        if not hasattr(target, "name"):
            target.name = name
        return target
    function = getattr(target, "score", target)
    if not callable(function):
        raise UsageError(
            f"the task {name} must be a gymnasium.Env, be callable or have a method `score`"
        )
    counts = {"inputs": model.input_count, "outputs": model.output_count} if model else {}
    io = {key: value or getattr(target, key, counts.get(key)) for key, value in io.items()}
    if any(value is None for value in io.values()):
        raise UsageError(f"the task {name} needs the options inputs and outputs: counts or names")
    if vectorized is None:
        vectorized = getattr(target, "vectorized", False) is True or _was_vectorized(model, name)
    parsed = FunctionOptions.parse(io | {"vectorized": vectorized}, f"the task {name}")
    return (VectorizedTask if parsed.vectorized else FunctionTask)(function, name, parsed, options)


def _was_vectorized(model: Model | None, name: str) -> bool:
    """Return whether `model` was trained on the function `name`, and that took a batch."""
    # All lambdas of a scope have one name, so it does not identify them.
    record = model.task if model and not name.endswith("<lambda>") else None
    return record is not None and record.name == name and record.options.get("vectorized") is True


def call_constructor[T](constructor: Callable[..., T], name: str, options: dict[str, Any]) -> T:
    """Return `constructor(**options)`. A foreign exception becomes a `UsageError` about `name`."""
    try:
        return constructor(**options)
    except GenomekitError:
        raise
    except Exception as error:
        raise UsageError(f"building the task {name} raised {error!r}") from error


def import_object(path: str) -> Any:
    """Return the object at `path`, "module:name". The path must come from the user, not a file."""
    module_name, _, attribute = path.partition(":")
    try:
        module = importlib.import_module(module_name.removesuffix(".py"))
        return reduce(getattr, attribute.split("."), module)
    except Exception as error:
        raise UsageError(f"cannot load the task {path}: {error!r}") from error


def get_qualified_name(target: Any) -> str:
    """Return "module:name" for the function or class `target`, or else for its type."""
    definition = target if hasattr(target, "__qualname__") else type(target)
    return f"{definition.__module__}:{definition.__qualname__}"


def expand_names(count_or_names: _CountOrNames, prefix: str) -> Sequence[str]:
    if isinstance(count_or_names, int):
        return [f"{prefix} {index}" for index in range(count_or_names)]
    if isinstance(count_or_names, str):
        return [name.strip() for name in count_or_names.split(",")]
    return [str(name) for name in count_or_names]
