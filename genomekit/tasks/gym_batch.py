"""Choosing how a `GymTask` scores a batch. A NaN score leaves that genome to the exact evaluator.

The choice never depends on the size of the batch or on timing. The methods round differently, so
a run would otherwise change with the number of workers.
"""

from typing import TYPE_CHECKING

import numpy as np

from genomekit.graph import columns
from genomekit.graph.table import GenomeTable
from genomekit.model.arrays import FloatArray
from genomekit.tasks.gym_actions import CANDIDATE_THRESHOLDS, has_unit_output
from genomekit.tasks.gym_compiled import has_compiled_dynamics, score_compiled
from genomekit.tasks.gym_inspection import is_unmodified
from genomekit.tasks.gym_vector import score_in_lockstep

if TYPE_CHECKING:
    from genomekit.tasks.gym import GymTask


def score_known_environment(task: GymTask, batch: GenomeTable, threads: int | None) -> FloatArray:
    """Return the scores from compiled dynamics, else from a vector of environments, else NaN."""
    if task.is_unmodified:
        with task.open_environment() as environment:
            if is_unmodified(environment):  # A curriculum may patch it during a run.
                if task.is_compiled and has_compiled_dynamics(task, environment):
                    return score_compiled(task, environment, batch, threads)
                return score_in_lockstep(task, environment, batch)
    return np.full(len(batch), np.nan)


def score_without_threshold(task: GymTask, batch: GenomeTable, threads: int | None) -> FloatArray:
    """Like `score_known_environment`, with NaN also where `task.resolve_options` would raise."""
    low, high = (task.replace_options(threshold=value) for value in CANDIDATE_THRESHOLDS)
    scores = score_known_environment(high, batch, threads)
    activations = batch.nodes[batch.node_starts[:-1] + batch.input_count, columns.SHAPE :]
    _, examples, groups = np.unique(activations, return_index=True, return_inverse=True, axis=0)
    is_unit = np.array([has_unit_output(batch[index]) for index in examples.tolist()])
    if len(indexes := np.flatnonzero(~is_unit[groups])):
        low_scores = score_known_environment(low, batch.select_genomes(indexes), threads)
        scores[indexes[low_scores != scores[indexes]]] = np.nan
    return scores
