"""The episode loop of every compiled control task."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from genomekit.graph.table import GenomeTable
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.runtime.scalar_math import where
from genomekit.runtime.simd.compiler import compile_kernel, register_inline
from genomekit.runtime.simd.evaluation import evaluate_block, load_output, reset_values
from genomekit.runtime.simd.lanes import (
    WIDTH,
    allocate_aligned,
    broadcast_scalar,
    load_lanes,
    store_lanes,
)
from genomekit.runtime.simd.layout import LANE_COUNT
from genomekit.runtime.simd.packing import PackedTables
from genomekit.runtime.simd.population import run_population_kernel
from genomekit.tasks.episodes.dynamics import EpisodeSpec
from genomekit.tasks.episodes.workspace import (
    FIRST_INPUT,
    IS_RUNNING,
    RESET_STEP,
    SCORE,
    StepFunction,
    call_step_function,
)

_MAX_EVICTION_PASSES = 2
_MIN_EVICTION_STEP = 96


def score_episodes(
    step_function: StepFunction,
    batch: GenomeTable,
    episodes: Sequence[EpisodeSpec],
    threads: int | None,
) -> FloatArray:
    """Return each genome's weighted sum of returns, which is NaN where a step failed.

    A block runs until its last lane ends. It therefore evicts lanes that far outlast the others,
    and the next pass packs those genomes together and runs them from the start.
    """
    starts, step_counts, weights, parameters = zip(*episodes, strict=True)
    arguments = (
        step_function.callback.address,
        np.array(starts, np.float64),
        np.array(step_counts, np.int64),
        np.array(weights, np.float64),
        np.array(parameters, np.float64),
    )

    def run_block(*block_arguments: Any) -> None:
        _run_episodes(allocate_aligned(step_function.layout.row_count), *block_arguments)

    scores, indexes = np.empty(len(batch)), np.arange(len(batch))
    for pass_index in range(_MAX_EVICTION_PASSES + 1):
        can_evict = pass_index < _MAX_EVICTION_PASSES and len(indexes) > WIDTH
        table = batch.select_genomes(indexes) if pass_index else batch
        scores[indexes] = run_population_kernel(
            run_block, table, *arguments, can_evict, threads=threads
        )
        indexes = np.flatnonzero(np.isnan(scores))
        if not (can_evict and len(indexes)):
            break
    return scores


@compile_kernel
def _run_episodes(
    workspace: FloatArray,
    packed: PackedTables,
    block: int,
    values: FloatArray,
    terms: FloatArray,
    scores: FloatArray,
    step_address: int,
    starts: FloatArray,
    step_counts: IntArray,
    weights: FloatArray,
    parameters: FloatArray,
    can_evict: bool,
) -> None:
    """Store in `scores[block]` the weighted sum of the returns, or NaN for an evicted lane."""
    networks, lane_count = (packed, block, values, terms), packed.blocks[block, LANE_COUNT]
    first_state = len(workspace) - starts.shape[1]
    evictable_count = lane_count // 2 if can_evict else 0
    store_lanes(scores, block, broadcast_scalar(0.0))
    for episode in range(len(starts)):
        reset_values(values)
        store_lanes(workspace, SCORE, broadcast_scalar(0.0))
        for lane in range(WIDTH):
            workspace[IS_RUNNING, lane] = lane < lane_count and not np.isnan(scores[block, lane])
        for row in range(first_state, len(workspace)):
            store_lanes(workspace, row, broadcast_scalar(starts[episode, row - first_state]))
        physics = step_address, workspace, first_state, parameters[episode]
        evictable_count -= _run_episode(networks, physics, step_counts[episode], evictable_count)
        total = load_lanes(scores, block) + weights[episode] * load_lanes(workspace, SCORE)
        store_lanes(scores, block, total)


@register_inline
def _run_episode(
    networks: tuple[PackedTables, int, FloatArray, FloatArray],
    physics: tuple[int, FloatArray, int, FloatArray],
    step_count: int,
    evictable_count: int,
) -> int:
    """Run the episode in the workspace of `physics`. Return the number of lanes evicted."""
    packed, block, values, terms = networks
    step_address, workspace, first_state, parameters = physics
    lane_count, first_output = packed.blocks[block, LANE_COUNT], FIRST_INPUT + packed.input_count
    call_step_function(step_address, workspace, parameters, RESET_STEP)
    clock = useful_step_count = 0
    for step in range(step_count):
        running_count = _count_running_lanes(workspace)
        is_mostly_idle = 2 * useful_step_count < step * lane_count
        is_early = _MIN_EVICTION_STEP <= step <= step_count // 2
        if running_count == 0 or (running_count <= evictable_count and is_mostly_idle and is_early):
            is_running = load_lanes(workspace, IS_RUNNING) > 0.0
            store_lanes(workspace, SCORE, where(is_running, np.nan, load_lanes(workspace, SCORE)))
            return running_count
        useful_step_count += running_count

        for index in range(packed.input_count):
            store_lanes(values, index, load_lanes(workspace, FIRST_INPUT + index))
        clock = evaluate_block(packed, block, lane_count, values, terms, clock)
        for row in range(first_output, first_state):
            store_lanes(workspace, row, load_output(packed, block, values, row - first_output))
        call_step_function(step_address, workspace, parameters, step)
    return 0


@register_inline
def _count_running_lanes(workspace: FloatArray) -> int:
    count = 0
    for lane in range(WIDTH):
        count += workspace[IS_RUNNING, lane] > 0.0
    return count
