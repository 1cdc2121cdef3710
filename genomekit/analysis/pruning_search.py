"""The greedy search for connections to remove, a batch of variants at a time."""

import math
from collections.abc import Callable

import numpy as np

from genomekit.analysis.ablation import ConnectionAblator
from genomekit.analysis.output_change import OutputChangeTask, measure_output_ranges
from genomekit.analysis.pruning_criteria import PruningCriterion
from genomekit.analysis.trials import RELATIVE_ROUNDING_ERROR, TrialSet
from genomekit.model.arrays import FloatArray, IntArray

_TOLERANCE_FRACTION = 0.8  # A greedy search overfits, so it leaves a margin for the confirmation.
_MAX_ROUND_COUNT = 16
_SINGLE_COUNT, _PREFIX_COUNT = 31, 15
_MAX_SINGLE_RANKED_COUNT = 1000
_RANKING_ROW_COUNT = 512
_RESTORED_FRACTIONS = (0, 0.002, 0.01, 0.02, 0.04, 0.08, 0.15, 0.25, 0.35, 0.5, 0.65, 0.8, 0.9, 1)


def search_removals(
    ablator: ConnectionAblator,
    criterion: PruningCriterion,
    tolerance: float,
    progress: Callable[[int, int], object],
) -> list[IntArray]:
    """Return the largest removal that was found, then ever smaller parts of it, down to none.

    Connections are queued by their effect on the outputs, and not on the score, which would overfit
    its noise. Each round discards those at the front that exceed the tolerance alone, and then
    removes the longest prefix that does not.
    """
    queue, effects = _rank_connections(ablator)
    # A unit that is inactive in the search data ranks first, but may be needed on other data.
    inactive = queue[effects <= RELATIVE_ROUNDING_ERROR]
    removal = _remove_greedily(ablator, criterion, tolerance, queue, progress)
    sequences = [removal]
    if np.isin(removal, inactive).any():
        sequences.append(removal[~np.isin(removal, inactive)])
    prefixes = {
        prefix.tobytes(): prefix
        for sequence in sequences
        for fraction in _RESTORED_FRACTIONS
        for prefix in [sequence[: len(sequence) - math.ceil(fraction * len(sequence))]]
    }
    return sorted(prefixes.values(), key=len, reverse=True)


def _remove_greedily(
    ablator: ConnectionAblator,
    criterion: PruningCriterion,
    tolerance: float,
    queue: IntArray,
    progress: Callable[[int, int], object],
) -> IntArray:
    """Return the items of `queue` that can be removed together, in the order of removal."""
    removal = np.empty(0, np.int64)
    total = len(queue)

    def find_acceptable(additions: list[IntArray]) -> IntArray:
        losses = criterion.measure_losses(ablator, [np.append(removal, x) for x in additions])
        return np.flatnonzero(losses <= _TOLERANCE_FRACTION * tolerance)

    for _ in range(_MAX_ROUND_COUNT):
        if not len(queue):
            break
        front = queue[:_SINGLE_COUNT]
        accepted = front[find_acceptable(list(front[:, None]))]
        queue = np.append(accepted, queue[_SINGLE_COUNT:])
        if not len(accepted):
            break
        length, end = 1, len(queue) + 1
        while end - length > 1:  # A k-ary search. The prefix of `end` fails or does not exist.
            lengths = np.unique(np.linspace(length + 1, end - 1, _PREFIX_COUNT).astype(np.int64))
            passed = find_acceptable([queue[:count] for count in lengths.tolist()])
            length = int(lengths[passed[-1]]) if len(passed) else length
            end = int(lengths[lengths > length].min(initial=end))
        removal, queue = np.append(removal, queue[:length]), queue[length:]
        if len(queue):
            progress(total - len(queue), total)
    progress(total, total)
    return removal


def _rank_connections(ablator: ConnectionAblator) -> tuple[IntArray, FloatArray]:
    """Return the connections with a weight and their effects on the outputs, in ascending order.

    In a large network, the effect of all connections into a node is measured at once, and is
    divided among them by the deviations of their terms.
    """
    indices = np.flatnonzero([connection.weight for connection in ablator.connections])
    if not len(indices):
        return indices, np.empty(0)
    keys = indices if len(indices) <= _MAX_SINGLE_RANKED_COUNT else ablator.target_rows[indices]
    _, groups, counts = np.unique(keys, return_inverse=True, return_counts=True)
    removals = np.split(indices[groups.argsort(kind="stable")], counts.cumsum()[:-1])
    deviations = ablator.term_deviations[indices]
    norms = np.sqrt(np.bincount(groups, np.square(deviations)))[groups]
    with np.errstate(invalid="ignore"):
        effects = _measure_effects(ablator, removals)[groups]
        effects *= np.where(norms > 0, deviations / norms, 1.0)
    order = effects.argsort(kind="stable")
    return indices[order], effects[order]


def _measure_effects(ablator: ConnectionAblator, removals: list[IntArray]) -> FloatArray:
    """Return the largest change of the outputs, relative to their ranges, for each removal."""
    model, rows = ablator.model, ablator.rows
    rows = rows if model.is_recurrent else rows[:: 1 + (len(rows) - 1) // _RANKING_ROW_COUNT]
    task = OutputChangeTask(model, rows, measure_output_ranges(model, rows))
    batches = TrialSet("", [task]).iterate_scores(ablator, removals)
    return np.concatenate([-scores[1:, 0] for scores in batches])
