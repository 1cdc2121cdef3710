"""Measuring how much each input and connection of a network matters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from genomekit.analysis.ablation import ConnectionAblator, build_input_ablations, find_live_nodes
from genomekit.analysis.output_change import OutputChangeTask
from genomekit.analysis.permutation import iterate_shuffled_scores
from genomekit.analysis.tables import format_table
from genomekit.analysis.trials import (
    RELATIVE_ROUNDING_ERROR,
    InputRows,
    TrialSampler,
    TrialSet,
    compute_losses,
    resolve_data,
)
from genomekit.errors import FitnessError, InputError, UsageError
from genomekit.graph.conversion import to_genome
from genomekit.model import LayeredModel, Model
from genomekit.model.arrays import FloatArray
from genomekit.model.input_columns import InputGroup, get_input_groups
from genomekit.model.labels import apply_labels, get_input_names
from genomekit.tasks.data.supervised import SupervisedTask
from genomekit.tasks.data.tables.frames import is_data_frame
from genomekit.tasks.registry import TaskLike
from genomekit.tasks.task import Task

MAX_CONNECTIONS = 20_000
"""Each connection needs a variant of the whole network, so the time is quadratic in their count."""

_MIN_SHUFFLE_COUNT, _MAX_SHUFFLE_COUNT, _SHUFFLED_ROW_COUNT = 5, 100, 10_000
_INPUT_BATCH_SIZE = 31


class InputImportance(NamedTuple):
    """The result for one input, or for the one-hot inputs of one column, at `indices`."""

    name: str
    indices: range
    importance: float
    standard_error: float | None
    """None with `trials=1`, which gives no estimate."""


@dataclass(frozen=True, eq=False, repr=False)
class ImportanceReport:
    """The result of `compute_importance`. Printing it gives a table.

    Attributes:
        model: The network, with the names from the task or table if it has no labels.
        columns: One result for each input, or for each one-hot group, in input order.
        connections: The importance of each of `to_genome(model).connections`, if requested. It is
            NaN for one that is disabled or part of a softmax.
        measure: What the importance of an input is, such as "loss of score".
        connection_measure: The same for a connection. It differs if the score is an accuracy.
        method: What was done to an input, such as "shuffled".
        data: What it was measured on, such as "30 held-out rows".
        score: The score of the intact network on that data, or None for given rows.
    """

    model: Model
    columns: Sequence[InputImportance]
    connections: FloatArray | None
    measure: str
    connection_measure: str
    method: str
    data: str
    score: float | None

    @property
    def inputs(self) -> FloatArray:
        """The importance of each input, in order. One-hot inputs have that of their column."""
        return np.array([column.importance for column in self.columns for _ in column.indices])

    @property
    def caption(self) -> str:
        """One line with `measure`, `method`, `data` and `score`."""
        score = "" if self.score is None else f"; the score is {self.score:.4g}"
        return f"{self.measure} when an input is {self.method}, on {self.data}{score}"

    def rank_columns(self) -> list[InputImportance]:
        """Return `columns` in descending order of importance."""
        return sorted(self.columns, key=lambda column: -column.importance)

    def to_dict(self) -> dict[str, Any]:
        """Return the report as JSON data, with an entry for each input in order."""
        names = get_input_names(self.model)
        data: dict[str, Any] = {
            "inputs": [
                {"name": names[index], "importance": importance, "standard_error": error}
                | ({} if names[index] == name else {"column": name})
                for name, indices, importance, error in self.columns
                for index in indices
            ]
        }
        if self.connections is not None:
            data["connection_measure"] = self.connection_measure
            pairs = zip(to_genome(self.model).connections, self.connections.tolist(), strict=True)
            data["connections"] = [
                {"source": c.source, "target": c.target, "delayed": c.delayed, "importance": value}
                for c, value in pairs
                if not np.isnan(value)
            ]
        return data | {name: getattr(self, name) for name in ("measure", "method", "data", "score")}

    def __repr__(self) -> str:
        rows = [
            (name, f"{importance:.4g}", "unknown" if error is None else f"{error:.2g}")
            for name, _, importance, error in self.rank_columns()
        ]
        return f"{self.caption}\n{format_table([('input', 'importance', 'standard error'), *rows])}"


def compute_importance(
    model: Model,
    task: TaskLike | None = None,
    *,
    inputs: InputRows | None = None,
    connections: bool = False,
    trials: int | None = None,
    seed: int = 0,
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> ImportanceReport:
    """Measure what is lost without each input of a network, and optionally each connection.

    On rows, an input is shuffled. In episodes it is fixed at its mean, as a connection always is.
    Neither depends on an input's units or offset, and an ignored input has the importance 0.

    Args:
        model: The network.
        task: The task whose loss of score is measured. Defaults to the one that `model` records.
        inputs: In place of `task`, the consecutive rows on which the root mean square change of
            the outputs is measured: an array, a DataFrame or the path of a CSV file.
        connections: Whether to measure the connections too.
        trials: The number of shuffles or episodes. The default depends on their cost.
        seed: Determines the shuffles or episodes.
        progress: Called with the completed and the total count of inputs and connections.
        **options: Options of the task.

    Returns:
        The importance and the standard error of each input, and with `connections` the importance
        of each connection.

    Raises:
        UsageError: An argument is invalid, or `connections` is set for more than 20,000.
        InputError: The task or the rows do not fit `model`, or fewer than 2 rows are distinct.
        FitnessError: The task failed, or a score is not finite.
    """
    data = resolve_data(model, task, inputs, trials, seed, options)
    if isinstance(data, Task):
        model = _apply_task_labels(model, data)
    elif is_data_frame(inputs):
        model = apply_headings(model, list(map(str, inputs.columns)))
    groups, connection_count = get_input_groups(model), count_connections(model) * connections
    if connection_count > MAX_CONNECTIONS:
        raise UsageError(
            f"the importance of connections is limited to {MAX_CONNECTIONS:,} of them, but the "
            f"network has {connection_count:,}"
        )
    task = data if isinstance(data, Task) else OutputChangeTask(model, data)
    experiment = (
        _ShuffleExperiment(model, task, trials, seed)
        if isinstance(task, SupervisedTask)
        else _AblationExperiment(model, task, trials, seed)
    )
    total = len(groups) + connection_count
    report_progress = progress or (lambda *_: None)
    columns = []
    for group, (loss, error) in zip(groups, experiment.iterate_losses(groups), strict=True):
        if not np.isfinite(loss):
            raise FitnessError(
                f"{task.name} has no finite score when the input {group.name!r} is "
                f"{experiment.method}"
            )
        columns.append(InputImportance(*group, loss, None if trials == 1 else error))
        report_progress(len(columns), total)
    measure = connection_measure = _describe_measure(task)
    values = None
    if connections:
        trial_set = experiment.trial_set
        if task.fitness == "accuracy":  # One connection seldom decides the class of a row.
            trial_set = TrialSet(trial_set.description, [OutputChangeTask(model, experiment.rows)])
            connection_measure = _describe_measure(trial_set.tasks[0])
        ablator = ConnectionAblator(model, experiment.rows)
        values = _measure_connections(
            ablator, trial_set, lambda remaining: report_progress(total - remaining, total)
        )
    return ImportanceReport(
        model,
        columns,
        values,
        measure,
        connection_measure,
        experiment.method,
        experiment.trial_set.description,
        experiment.score if isinstance(data, Task) else None,
    )


def _describe_measure(task: Task) -> str:
    if isinstance(task, OutputChangeTask):
        return "RMS change of the outputs"
    return f"loss of {(isinstance(task, SupervisedTask) and task.fitness) or 'score'}"


def _get_rounding_error(task: Task) -> float:
    """Return the largest loss that counts as 0. On rows, a score near 0 does not indicate it."""
    if isinstance(task, OutputChangeTask):
        return RELATIVE_ROUNDING_ERROR * float(np.abs(task.targets).max())
    return RELATIVE_ROUNDING_ERROR if isinstance(task, SupervisedTask) else 0.0


def apply_headings(model: Model, headings: Sequence[str]) -> Model:
    """Return `model` with `headings` as input labels, if it has none and reads them in order."""
    is_in_order = set(get_input_names(model)).isdisjoint(map(str.lower, headings))
    if any(model.input_labels) or len(headings) != model.input_count or not is_in_order:
        return model
    return apply_labels(model, headings)


def _apply_task_labels(model: Model, task: Task) -> Model:
    """Return `model` with the input and output names of `task` where it has no labels."""
    needs_outputs = not any(model.output_labels) and len(task.output_names) == model.output_count
    inputs = None if any(model.input_labels) else list(task.input_names)
    return apply_labels(model, inputs, list(task.output_names) if needs_outputs else None)


def count_connections(model: Model) -> int:
    """Return the count that `MAX_CONNECTIONS` limits."""
    if isinstance(model, LayeredModel):
        return model.weight_count
    return len(model.connections)


class _ShuffleExperiment:
    """Shuffles inputs among the scored rows of `task`."""

    method = "shuffled"

    def __init__(self, model: Model, task: SupervisedTask, trials: int | None, seed: int) -> None:
        self._model, self._task, self._seed = model, task, seed
        self.rows = task.rows[task.scored_indices]
        if not (self.rows != self.rows[0]).any():
            raise InputError(f"shuffling needs at least 2 distinct rows, but {task.name} scores 1")
        default = min(
            max(_SHUFFLED_ROW_COUNT // len(self.rows), _MIN_SHUFFLE_COUNT), _MAX_SHUFFLE_COUNT
        )
        self._shuffle_count, self.score = trials or default, task.compute_checked_score(model)
        description = task.describe_scored_rows() if task.has_holdout else None
        self.trial_set = TrialSet(description or f"{len(self.rows)} rows", [task])

    def iterate_losses(self, groups: Sequence[InputGroup]) -> Iterator[tuple[float, float]]:
        """Yield the mean loss and its standard error for each of `groups`."""
        arguments = [group.indices for group in groups], self._shuffle_count, self._seed
        rounding_error = _get_rounding_error(self._task)
        for scores in iterate_shuffled_scores(self._model, self._task, *arguments):
            (loss,), (error,) = compute_losses(scores)
            yield (0.0, 0.0) if abs(loss) + error <= rounding_error else (float(loss), float(error))


class _AblationExperiment:
    """Fixes inputs at their means in trials of `task`."""

    method = "fixed at its mean"

    def __init__(self, model: Model, task: Task, trials: int | None, seed: int) -> None:
        self._genome, sampler = to_genome(model), TrialSampler(model, task, trials, seed)
        self.rows, self.trial_set = sampler.rows, sampler.sample_trials(sampler.count)
        self.score = sampler.score

    def iterate_losses(self, groups: Sequence[InputGroup]) -> Iterator[tuple[float, float]]:
        """Yield the mean loss and its standard error for each of `groups`, and update `score`."""
        # The noise of a random task must not give an ignored input a value.
        live_ids, means = find_live_nodes(self._genome), self.rows.mean(axis=0)
        is_live = np.array([node_id in live_ids for node_id in self._genome.inputs])
        for start in range(0, len(groups), _INPUT_BATCH_SIZE):
            batch = [group.indices for group in groups[start : start + _INPUT_BATCH_SIZE]]
            live_groups = [indices for indices in batch if is_live[indices].any()]
            table = build_input_ablations(self._genome, [(), *live_groups], means)
            scores = self.trial_set.score_models(table)
            self.score = float(scores[0].mean())
            losses, errors = (values.tolist() for values in compute_losses(scores))
            results = dict(zip(live_groups, zip(losses, errors, strict=True), strict=True))
            yield from (results.get(indices, (0.0, 0.0)) for indices in batch)


def _measure_connections(
    ablator: ConnectionAblator, trial_set: TrialSet, progress: Callable[[int], object]
) -> FloatArray:
    """Return `ImportanceReport.connections`. `progress` takes the count that remains."""
    has_weight = np.array([connection.weight != 0 for connection in ablator.connections], bool)
    indices, losses = np.flatnonzero(ablator.is_live & has_weight), list[float]()
    removals = list(indices[:, None])
    for scores in trial_set.iterate_scores(ablator, removals, keeps_terms=True):
        losses += compute_losses(scores)[0].tolist()
        progress(len(indices) - len(losses))
    for index in indices[~np.isfinite(losses)][:1].tolist():
        connection = ablator.connections[index]
        raise FitnessError(
            f"{trial_set.tasks[0].name} has no finite score when the connection "
            f"{connection.source} -> {connection.target} is fixed at its mean"
        )
    values = np.full(len(ablator.genome.connections), np.nan)
    values[ablator.genome_indices] = 0.0
    is_rounding = np.abs(losses) <= _get_rounding_error(trial_set.tasks[0])
    values[ablator.genome_indices[indices]] = np.where(is_rounding, 0.0, losses)
    return values
