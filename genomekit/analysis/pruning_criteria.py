"""What a pruned network must keep, and the division of the data into search and confirmation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genomekit.analysis.ablation import ConnectionAblator
from genomekit.analysis.output_change import OutputChangeTask, measure_output_ranges
from genomekit.analysis.trials import RELATIVE_PERTURBATION, TrialSampler, TrialSet, compute_losses
from genomekit.errors import FitnessError
from genomekit.model import Model
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.tasks.data.splits import hash_rows, is_lookup_table
from genomekit.tasks.data.supervised import SupervisedTask
from genomekit.tasks.task import Task

_CONFIRMATION_TRIAL_FACTOR = 4
_CONFIRMATION_ROW_FRACTION = 0.25
_PERTURBED_ROW_COUNT = 2000
_MARGIN_PERTURBATION = 0.3
_ROUNDING_LOSS = 1e-9  # With tolerance 0, folding a constant into a bias must still pass.


class PruningCheck(NamedTuple):
    """A `measure` such as "score" on some `data`, for the original and the pruned network."""

    measure: str
    data: str
    before: float
    after: float


@dataclass(frozen=True)
class PruningCriterion:
    """Compares variants with `model`. A loss is relative, and so comparable with a tolerance.

    Attributes:
        rows: The inputs that the search may use.
        search_sets: The data on which the search must stay within the tolerance.
        confirmation_set: Data that the search never uses.
        whole_set: One task that the result must also pass, under the exact evaluator.
        is_output_change: Whether the tasks are `OutputChangeTask`s, whose scores are relative.
    """

    model: Model
    rows: FloatArray
    search_sets: Sequence[TrialSet]
    confirmation_set: TrialSet
    whole_set: TrialSet | None
    measure: str = "score"
    is_output_change: bool = False

    def measure_losses(
        self, ablator: ConnectionAblator, removals: Sequence[IntArray]
    ) -> FloatArray:
        """Return the largest loss over `search_sets` for each of `removals`."""
        losses = [
            np.concatenate([self._compute_losses(x) for x in s.iterate_scores(ablator, removals)])
            for s in self.search_sets
        ]
        return np.asarray(np.max(losses, axis=0))

    def confirm_model(self, candidate: Model, tolerance: float) -> list[PruningCheck]:
        """Return the checks of `candidate` if it passes all of them, and otherwise none."""
        scores = self.confirmation_set.score_models([self.model, candidate])
        if self._compute_losses(scores)[0] > tolerance:
            return []
        checks = [self._create_check(self.confirmation_set, scores)]
        if self.whole_set:
            scores = np.array([[self._whole_score], [self._score_exactly(candidate)]])
            if self._compute_losses(scores)[0] > tolerance:
                return []
            checks.append(self._create_check(self.whole_set, scores))
        return checks

    def list_original_checks(self) -> list[PruningCheck]:
        """Return the checks of `model` against itself."""
        scores = self.confirmation_set.score_models([self.model])
        checks = [self._create_check(self.confirmation_set, scores)]
        if self.whole_set:
            checks.append(self._create_check(self.whole_set, np.array([[self._whole_score]])))
        return checks

    @cached_property
    def _whole_score(self) -> float:
        return self._score_exactly(self.model)

    def _score_exactly(self, model: Model) -> float:
        assert self.whole_set
        try:
            return self.whole_set.tasks[0].compute_checked_score(model)
        except FitnessError:
            return np.nan

    def _compute_losses(self, scores: FloatArray) -> FloatArray:
        """Return the mean loss plus its standard error for each row but the first of `scores`."""
        if not np.isfinite(scores[0]).all():
            name = self.confirmation_set.tasks[0].name
            raise FitnessError(f"{name} has no finite score for the original network in a trial")
        losses = np.add(*compute_losses(scores))
        scale = 1.0 if self.is_output_change else abs(scores[0].mean())
        with np.errstate(all="ignore"):
            losses = np.where(losses <= 0, 0.0, losses / scale - _ROUNDING_LOSS)
        return np.where(np.isnan(losses), np.inf, losses)

    def _create_check(self, trial_set: TrialSet, scores: FloatArray) -> PruningCheck:
        before, after = scores.mean(axis=1)[[0, -1]].tolist()
        if self.is_output_change:
            before, after = 0.0, abs(after) if len(scores) > 1 else 0.0
        return PruningCheck(self.measure, trial_set.description, before, after)


def create_criterion(
    model: Model, data: Task | FloatArray, trials: int | None, seed: int
) -> PruningCriterion:
    """Return the criterion for the task or the input rows `data`."""
    if not isinstance(data, Task):
        return _create_output_criterion(model, data, seed)
    if isinstance(data, SupervisedTask) and (data.has_holdout or not is_lookup_table(data.rows)):
        return _create_supervised_criterion(model, data, seed)
    return _create_episode_criterion(model, data, trials, seed)


def _create_output_criterion(model: Model, rows: FloatArray, seed: int) -> PruningCriterion:
    ranges = measure_output_ranges(model, rows)

    def create_set(description: str, rows: FloatArray) -> TrialSet:
        return TrialSet(description.format(len(rows)), [OutputChangeTask(model, rows, ranges)])

    if is_lookup_table(rows):  # No row can be held out, as none follows from the others.
        used_rows = rows
        copies = rows[_repeat_indices(np.arange(len(rows)))]
        perturbed_rows = _perturb_rows(copies, RELATIVE_PERTURBATION, seed)
        confirmation_set = create_set("{} perturbed rows", perturbed_rows)
    else:
        used_rows, unused_rows = (rows[x] for x in _split_rows(rows, model.is_recurrent, seed))
        confirmation_set = create_set("{} unused rows", unused_rows)
    return PruningCriterion(
        model,
        used_rows,
        [create_set("{} rows", used_rows)],
        confirmation_set,
        create_set("all {} rows", rows),
        "largest change / output range",
        is_output_change=True,
    )


def _create_episode_criterion(
    model: Model, task: Task, trials: int | None, seed: int
) -> PruningCriterion:
    sampler = TrialSampler(model, task, trials, seed)
    search_sets = [sampler.sample_distinct_trials(sampler.count)]
    confirmation_set = sampler.sample_distinct_trials(_CONFIRMATION_TRIAL_FACTOR * sampler.count)
    # One comparison of random scores has no statistical significance.
    whole_set = TrialSet("the task itself", [task]) if sampler.is_repeatable else None
    search_sets += filter(None, [whole_set])
    return PruningCriterion(model, sampler.rows, search_sets, confirmation_set, whole_set)


def _create_supervised_criterion(model: Model, task: SupervisedTask, seed: int) -> PruningCriterion:
    task.compute_checked_score(model)
    if task.has_holdout:
        used = task.training_indices
        confirmation_set = TrialSet(task.describe_scored_rows() or "held-out rows", [task])
    else:
        used, unused = _split_rows(task.rows, model.is_recurrent, seed)
        confirmation_set = TrialSet(f"{len(unused)} unused rows", [task.select_subset(unused)])
    search_set = TrialSet(f"{len(used)} training rows", [task.select_subset(used)])
    whole_set = search_set if task.has_holdout else TrialSet(f"all {len(task.rows)} rows", [task])
    search_sets, measure = [search_set], task.fitness or "score"
    if measure == "accuracy" and len(used) < _PERTURBED_ROW_COUNT and not model.is_recurrent:
        # The accuracy on few rows stays the same while the margins between the classes vanish.
        copies = task.select_subset(_repeat_indices(used))
        copies.rows = _perturb_rows(copies.rows, _MARGIN_PERTURBATION, seed)
        search_sets.append(TrialSet("perturbed training rows", [copies]))
    return PruningCriterion(
        model, task.rows[used], search_sets, confirmation_set, whole_set, measure
    )


def _repeat_indices(indices: IntArray) -> IntArray:
    return np.tile(indices, math.ceil(_PERTURBED_ROW_COUNT / len(indices)))


def _perturb_rows(rows: FloatArray, fraction: float, seed: int) -> FloatArray:
    """Add noise of `fraction` times each column's deviation, within that column's bounds."""
    noisy_rows = np.random.default_rng(seed).normal(rows, fraction * rows.std(axis=0))
    return np.asarray(noisy_rows.clip(rows.min(axis=0), rows.max(axis=0)))


def _split_rows(rows: FloatArray, is_sequence: bool, seed: int) -> tuple[IntArray, IntArray]:
    """Return the indices for the search, and those for the confirmation.

    A sequence is cut in two. Otherwise equal rows stay together, and an input that varies at all
    varies in the search, where it would otherwise look constant and be removed first.
    """
    keys = np.arange(len(rows), 0, -1.0) if is_sequence else hash_rows(rows, seed)
    distinct_keys = np.unique(keys)
    is_unused = keys < distinct_keys[int(_CONFIRMATION_ROW_FRACTION * len(distinct_keys))]
    for column in () if is_sequence else rows.T:
        is_different = column != column[~is_unused][0]
        if is_different.any() and not is_different[~is_unused].any():
            remaining = is_unused & (keys != keys[is_different][0])
            is_unused = remaining if remaining.any() else is_unused
    return np.flatnonzero(~is_unused), np.flatnonzero(is_unused)
