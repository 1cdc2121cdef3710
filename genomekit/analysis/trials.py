"""The episodes, perturbed starts or rows on which variants of a network are compared."""

import math
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from genomekit.analysis.ablation import ConnectionAblator
from genomekit.errors import (
    FitnessError,
    GenomekitWarning,
    InputError,
    UsageError,
    check_integer_range,
)
from genomekit.files import StrPath
from genomekit.graph import columns
from genomekit.graph.table import GenomeTable
from genomekit.model import LayeredModel, Model
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.model.base import MAX_INTEGER
from genomekit.model.input_scale import get_input_scale
from genomekit.model.population import check_model_type
from genomekit.runtime.simd.lanes import WIDTH
from genomekit.tasks.data.encoding import encode_inputs
from genomekit.tasks.data.supervised import SupervisedTask
from genomekit.tasks.data.tables.frames import is_data_frame
from genomekit.tasks.registry import TaskLike, resolve_task
from genomekit.tasks.task import Task

if TYPE_CHECKING:
    from genomekit.tasks.data.tables.frames import DataFrame

type InputRows = ArrayLike | DataFrame | StrPath

RELATIVE_ROUNDING_ERROR = 1e-12
"""A difference of scores below this fraction of their magnitude counts as 0."""
RELATIVE_PERTURBATION = 0.01
"""The standard deviation of the noise in a perturbed input, as a fraction of the input's own."""

_FIRST_SEED, _END_SEED = 2**30, 2**31  # Above the seeds of scores, and below those of training.
_MEASURED_TRIAL_COUNT = 8
_MAX_BATCH_CONNECTIONS = 500_000
_SYNTHETIC_ROW_COUNT = 128


@dataclass(frozen=True)
class TrialSet:
    """`tasks` whose scores are averaged. `description` names them, as in "30 held-out rows"."""

    description: str
    tasks: Sequence[Task]

    def score_models(self, models: Sequence[Model]) -> FloatArray:
        """Return the scores, shaped (model count, trial count), with NaN where a task failed."""
        if not isinstance(models, GenomeTable):
            if self._uses_blas(models[0]):
                return np.array([[task.score(model) for task in self.tasks] for model in models])
            models = GenomeTable.from_models(models)
        return np.column_stack([_score_table(task, models) for task in self.tasks])

    def iterate_scores(
        self, ablator: ConnectionAblator, removals: Sequence[IntArray], *, keeps_terms: bool = False
    ) -> Iterator[FloatArray]:
        """Yield `score_models` for batches of `removals`. Row 0 of each is the intact network."""
        block_count = _MAX_BATCH_CONNECTIONS // (WIDTH * max(1, len(ablator.connections)))
        size = WIDTH * min(max(block_count, 1), 8) - 1
        for start in range(0, len(removals), size):
            batch = [np.empty(0, np.int64), *removals[start : start + size]]
            if self._uses_blas(ablator.model):
                yield self.score_models(list(map(ablator.build_model, batch)))
            else:
                yield self.score_models(ablator.build_table(batch, keeps_terms=keeps_terms))

    def _uses_blas(self, model: Model) -> bool:
        return isinstance(model, LayeredModel) and isinstance(self.tasks[0], SupervisedTask)


def _score_table(task: Task, table: GenomeTable) -> FloatArray:
    try:
        return task.score_batch(table)
    except FitnessError:
        if len(table) == 1:
            return np.array([np.nan])
    return np.concatenate([_score_table(task, genome) for genome in table.split_genomes()])


def compute_losses(scores: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return how far each later row of `scores` is below row 0: the mean and its standard error."""
    with np.errstate(invalid="ignore"):
        losses = scores[0] - scores[1:]
        losses[np.abs(losses) <= RELATIVE_ROUNDING_ERROR * np.abs(scores[0])] = 0.0
        trial_count = scores.shape[1]
        return losses.mean(axis=1), losses.std(axis=1) / np.sqrt(max(1, trial_count - 1))


class TrialSampler:
    """Draws trials of `task` that no earlier draw used.

    Attributes:
        count: The default number of trials in a set.
        rows: The inputs that `model` receives in the first trials.
        is_repeatable: Whether `task` gives `model` the same score every time.
        has_varied_inputs: Whether trials differ in their inputs, as new episodes do.
    """

    def __init__(self, model: Model, task: Task, count: int | None, seed: int) -> None:
        self._model, self._task, self._rng = model, task, np.random.default_rng(seed)
        self._next_seed = int(self._rng.integers(_FIRST_SEED, (_FIRST_SEED + _END_SEED) // 2))
        self.count = count or task.get_trial_count()
        self.score = task.compute_checked_score(model)
        self.is_repeatable = task.compute_checked_score(model) == self.score
        recordings = [trial.measure_inputs(model) for trial in self._create_trials(2)]
        self.has_varied_inputs = not np.array_equal(recordings[0], recordings[1], equal_nan=True)
        if self.has_varied_inputs:
            trials = self._create_trials(_MEASURED_TRIAL_COUNT - len(recordings))
            recordings += [trial.measure_inputs(model) for trial in trials]
        rows = np.concatenate(recordings)
        rows = rows[np.isfinite(rows).all(axis=1)]
        self.rows = rows if len(rows) else self._synthesize_rows(model)

    def sample_trials(self, count: int) -> TrialSet:
        """Return `count` new trials, or the task itself if they would all be equal."""
        trials = self._create_trials(count)
        if self.is_repeatable and not self.has_varied_inputs:
            score = trials[0].compute_checked_score(self._model)
            if math.isclose(score, self.score, rel_tol=RELATIVE_ROUNDING_ERROR):
                return TrialSet("the task itself", [self._task])
        return TrialSet(f"{count} new {self._task.trial_name}", trials)

    def sample_distinct_trials(self, count: int) -> TrialSet:
        """Return `count` new trials. If they would have equal inputs, each has an input offset."""
        if self.has_varied_inputs:
            return self.sample_trials(count)
        deviations = RELATIVE_PERTURBATION * self.rows.std(axis=0)
        offsets = self._rng.normal(0, deviations, (count, len(deviations)))
        trials = list(map(_InputOffsetTask, self._create_trials(count), offsets, strict=True))
        return TrialSet(f"{count} new perturbations of the inputs", trials)

    def _create_trials(self, count: int) -> list[Task]:
        first_seed, self._next_seed = self._next_seed, self._next_seed + count
        return [self._task.create_trial(seed) for seed in range(first_seed, self._next_seed)]

    def _synthesize_rows(self, model: Model) -> FloatArray:
        """Return normal rows with the input scale that `model` records, or else with mean 0."""
        if (scale := get_input_scale(model)) is None:
            message = (
                f"the task {self._task.name} does not implement measure_inputs, so the mean of "
                "each input is taken to be 0"
            )
            warnings.warn(message, GenomekitWarning, stacklevel=5)
            scale = np.tile([0.0, 1.0], (model.input_count, 1))
        noise = self._rng.normal(size=(_SYNTHETIC_ROW_COUNT // 2, model.input_count))
        return np.asarray(scale[:, 0] + scale[:, 1] * np.concatenate([noise, -noise]))


class _InputOffsetTask(Task):
    """`task` with the constant `offsets` added to the inputs."""

    def __init__(self, task: Task, offsets: FloatArray) -> None:
        self.name, self._task, self._offsets = task.name, task, offsets
        self.input_names, self.output_names = task.input_names, task.output_names

    def score(self, model: Model) -> float:
        return float(self.score_batch(GenomeTable.from_models([model]))[0])

    def score_batch(self, batch: GenomeTable, threads: int | None = None) -> FloatArray:
        table = batch.copy()
        rows = table.node_starts[:-1, None] + np.arange(table.input_count)
        table.nodes[rows, columns.BIAS] += table.nodes[rows, columns.RESPONSE] * self._offsets
        return self._task.score_batch(table, threads)


def resolve_data(
    model: Model,
    task: TaskLike | None,
    inputs: InputRows | None,
    trials: int | None,
    seed: int,
    options: dict[str, Any],
) -> Task | FloatArray:
    """Check the arguments that every analysis takes, and return its task or its input rows."""
    check_model_type(model)
    model.check_runnable()
    check_integer_range("trials", 1 if trials is None else trials, 1, 100_000)
    check_integer_range("seed", seed, 0, MAX_INTEGER)
    if inputs is None:
        if task is None and model.task is None:
            raise UsageError("the network records no task: give --task, or rows with --inputs")
        task = resolve_task(model, task, **options)
        task.check_compatibility(model)
        return task.resolve_options(model)
    if task is not None:
        raise UsageError("task and inputs are mutually exclusive; pass only one")
    if options:
        raise UsageError(f"task options do not apply to inputs, got {', '.join(options)}")
    return _convert_rows(model, inputs)


def _convert_rows(model: Model, inputs: InputRows) -> FloatArray:
    if is_data_frame(inputs) or isinstance(inputs, str | os.PathLike):
        inputs = encode_inputs(model, inputs)
    try:
        rows = np.array(inputs, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"inputs must be rows of numbers: {error}") from None
    if rows.ndim != 2 or rows.shape[1] != model.input_count:
        expected = f"(row_count, {model.input_count})"
        raise InputError(f"inputs must have the shape {expected}, got {rows.shape}")
    for row, column in np.argwhere(~np.isfinite(rows))[:1].tolist():
        raise InputError(f"inputs must be finite, but row {row + 1} has {rows[row, column]}")
    if not (rows != rows[:1]).any():
        raise InputError(f"inputs must have at least 2 distinct rows, got {min(len(rows), 1)}")
    return rows
