"""Removing connections and nodes within a tolerance, confirmed on unused data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from genomekit.analysis.ablation import ConnectionAblator
from genomekit.analysis.pruning_criteria import PruningCheck, create_criterion
from genomekit.analysis.pruning_search import search_removals
from genomekit.analysis.tables import format_table
from genomekit.analysis.trials import InputRows, resolve_data
from genomekit.errors import UsageError, check_positive_number
from genomekit.graph.simplify import simplify
from genomekit.model import LayeredModel, Model
from genomekit.tasks.registry import TaskLike
from genomekit.tasks.task import Task

DEFAULT_TOLERANCE = 0.01


class NetworkSize(NamedTuple):
    """The counts of enabled connections, or of weights other than 0, and of hidden nodes."""

    connections: int
    hidden_nodes: int


@dataclass(frozen=True, eq=False, repr=False)
class PruningReport:
    """The result of `prune_network`. Printing it gives a table.

    Attributes:
        model: The pruned network, which is the original if no smaller one was confirmed.
        tolerance: The argument of `prune_network`.
        before: The size of the original.
        after: The size of `model`.
        checks: The comparisons that `model` passed. The search never used the first one's data.
        restored_count: The number of removals that were undone because a confirmation failed.
    """

    model: Model
    tolerance: float
    before: NetworkSize
    after: NetworkSize
    checks: Sequence[PruningCheck]
    restored_count: int

    def to_dict(self) -> dict[str, Any]:
        """Return everything but `model` as JSON data."""
        return {
            "tolerance": self.tolerance,
            "before": self.before._asdict(),
            "after": self.after._asdict(),
            "checks": [check._asdict() for check in self.checks],
            "restored_count": self.restored_count,
        }

    def __repr__(self) -> str:
        rows = [("", "before", "after")]
        for name, before, after in zip(NetworkSize._fields, self.before, self.after, strict=True):
            rows.append((name.replace("_", " "), f"{before:,}", f"{after:,}"))
        for measure, data, before_value, after_value in self.checks:
            rows.append((f"{measure} on {data}", f"{before_value:.5g}", f"{after_value:.5g}"))
        lines = [format_table(rows)]
        if self.restored_count:
            lines.append(f"removals undone to pass the confirmation: {self.restored_count:,}")
        return "\n".join(lines)


def prune_network(
    model: Model,
    task: TaskLike | None = None,
    *,
    inputs: InputRows | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    trials: int | None = None,
    seed: int = 0,
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> PruningReport:
    """Remove the connections and nodes that a network does not need.

    A removed connection leaves its mean in the bias of its target. The result is confirmed on
    episodes, perturbed starts or rows that the search did not use, and removals are undone until
    it passes. It has the kind, inputs, outputs and labels of `model`.

    Args:
        model: The network.
        task: The task whose score must be kept. Defaults to the one that `model` records.
        inputs: In place of `task`, the consecutive rows on which the outputs must be kept: an
            array, a DataFrame or the path of a CSV file.
        tolerance: The permitted loss, as a fraction of the absolute score. With `inputs`, the
            permitted change of each output in any row, as a fraction of its range.
        trials: The number of episodes in the search. The confirmation has four times as many.
        seed: Determines the episodes, or the rows that are set aside.
        progress: Called with the count of decided connections and the total.
        **options: Options of the task.

    Returns:
        A report with the pruned network as its `model`, both sizes and the checks that it passed.

    Raises:
        UsageError: An argument is invalid.
        InputError: The task or the rows do not fit `model`, or fewer than 2 rows are distinct.
        FitnessError: The task failed for `model` itself.
    """
    check_positive_number("tolerance", tolerance, allow_zero=True)
    if tolerance > 1:
        raise UsageError(f"tolerance must be a fraction from 0 to 1 (5% is 0.05), got {tolerance}")
    data = resolve_data(model, task, inputs, trials, seed, options)
    criterion = create_criterion(model, data, trials, seed)
    ablator = ConnectionAblator(simplify(model), criterion.rows)
    candidates = search_removals(ablator, criterion, tolerance, progress or (lambda *_: None))
    before = _measure_size(model)
    for removal in candidates:
        pruned = simplify(ablator.build_model(removal))
        after, restored_count = _measure_size(pruned), len(candidates[0]) - len(removal)
        if after != before and (checks := criterion.confirm_model(pruned, tolerance)):
            pruned = _update_records(pruned, data)
            return PruningReport(pruned, float(tolerance), before, after, checks, restored_count)
    checks = criterion.list_original_checks()
    return PruningReport(model, float(tolerance), before, before, checks, len(candidates[0]))


def _update_records(model: Model, data: object) -> Model:
    """Drop what described the original's outputs. Measure the score again if on the same task."""
    record = model.task and model.task.replace(score=None)
    if record and isinstance(data, Task) and data.create_record(0).replace(score=None) == record:
        record = record.replace(score=data.compute_checked_score(model))
    return model.replace(task=record, fitness=None, examples=None)


def _measure_size(model: Model) -> NetworkSize:
    if isinstance(model, LayeredModel):
        weight_count = sum(np.count_nonzero(layer.weights) for layer in model.layers)
        return NetworkSize(int(weight_count), sum(model.sizes[1:-1]))
    return NetworkSize(sum(c.enabled for c in model.connections), len(model.hidden))
