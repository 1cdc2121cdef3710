"""Layer assignment: inputs in the first column, outputs in the last, and few back edges."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import median_low

from genomekit.render.network.view import NetworkView


def assign_columns(view: NetworkView, max_columns: int, max_rows: int) -> list[list[int]]:
    """Return the node ids in each column of `view`.

    `max_columns` and `max_rows` limit the hidden nodes, and `max_columns` takes precedence.
    """
    ranks = _compute_ranks(view)
    hidden_ids = sorted(ranks, key=ranks.__getitem__)
    columns = []
    for _, group in groupby(hidden_ids, ranks.__getitem__):
        level = list(group)
        columns += _split_evenly(level, math.ceil(len(level) / max_rows))
    if len(columns) > 3 * max_columns:
        columns = _split_evenly(hidden_ids, max_columns)
    while len(columns) > max_columns:
        index = min(range(len(columns) - 1), key=lambda i: len(columns[i]) + len(columns[i + 1]))
        columns[index : index + 2] = [columns[index] + columns[index + 1]]
    input_column = view.get_ids("input", "collapsed") + view.get_ids("constant")
    return [input_column, *columns, view.get_ids("output")]


def get_column_indexes[T](columns: Iterable[Sequence[T]]) -> dict[T, int]:
    """Map each member of `columns` to the index of its column."""
    return {member: index for index, column in enumerate(columns) for member in column}


def _split_evenly(ids: list[int], count: int) -> list[list[int]]:
    return [ids[len(ids) * i // count : len(ids) * (i + 1) // count] for i in range(count)]


def _compute_ranks(view: NetworkView) -> dict[int, int]:
    """Rank the hidden nodes so that adjacent nodes differ in rank and edges are short."""
    edges = view.edges
    dependencies = [(e.source, e.target, e.enabled and not e.delayed) for e in edges]
    dependencies += [(e.gate, e.target, e.enabled) for e in edges if e.gate is not None]
    hidden_ids = _sort_by_dependency(view.get_ids("hidden"), dependencies)
    order = {node_id: index for index, node_id in enumerate(hidden_ids)}
    order |= dict.fromkeys(view.get_ids("input", "collapsed", "constant"), -1)
    order |= dict.fromkeys(view.get_ids("output"), len(hidden_ids))
    predecessors: dict[int, list[int]] = defaultdict(list)
    successors: dict[int, list[int]] = defaultdict(list)
    for source, target, _ in dependencies:
        if order[source] != order[target]:
            left, right = (source, target) if order[source] < order[target] else (target, source)
            predecessors[right].append(left)
            successors[left].append(right)

    ranks = dict.fromkeys(order, 0)
    for node_id in hidden_ids:
        ranks[node_id] = 1 + max((ranks[other] for other in predecessors[node_id]), default=0)
    output_rank = max(ranks.values()) + 1
    ranks |= dict.fromkeys(view.get_ids("output"), output_rank)
    for node_id in (*reversed(hidden_ids), *hidden_ids, *reversed(hidden_ids)):
        lower_ranks = [ranks[other] for other in predecessors[node_id]]
        upper_ranks = [ranks[other] for other in successors[node_id]]
        low, high = max(lower_ranks, default=0) + 1, min(upper_ranks, default=output_rank) - 1
        if len(lower_ranks) == len(upper_ranks):  # All ranks in range give the same edge length.
            ranks[node_id] = (low + high) // 2
        else:
            ranks[node_id] = min(max(median_low(lower_ranks + upper_ranks), low), high)
    return {node_id: ranks[node_id] for node_id in hidden_ids}


def _sort_by_dependency(ids: list[int], dependencies: list[tuple[int, int, bool]]) -> list[int]:
    """Order `ids` with a greedy feedback arc set heuristic that breaks cycles at delayed edges.

    `dependencies` are `(source, target, is_immediate)`. The graph may be cyclic and priorities
    change as nodes are emitted, so this is not a topological sort that networkx could do.
    """
    pending = {node_id: _PendingNode(index) for index, node_id in enumerate(ids)}
    successors: dict[int, list[tuple[int, bool]]] = defaultdict(list)
    for source, target, is_immediate in dependencies:
        if target in pending and source != target:
            if source in pending:
                pending[target].immediate_count += is_immediate
                pending[target].delayed_count += not is_immediate
                successors[source].append((target, is_immediate))
            else:
                pending[target].met_count += 1
    queue = [node.priority for node in pending.values()]
    heapq.heapify(queue)
    sorted_ids = []
    while queue:
        node_id = ids[heapq.heappop(queue)[-1]]
        if node := pending.pop(node_id, None):
            sorted_ids.append(node_id)
            for target, is_immediate in successors[node_id]:
                if successor := pending.get(target):
                    successor.immediate_count -= is_immediate
                    successor.delayed_count -= not is_immediate
                    successor.met_count += 1
                    successor.depth = max(successor.depth, (node.depth + 1) * is_immediate)
                    heapq.heappush(queue, successor.priority)
    return sorted_ids


@dataclass(slots=True)
class _PendingNode:
    """A node's counts of unmet and met dependencies, and its depth within one step."""

    index: int
    immediate_count: int = 0
    delayed_count: int = 0
    met_count: int = 0
    depth: int = 0

    @property
    def priority(self) -> tuple[int, ...]:
        return self.immediate_count, self.depth, self.delayed_count, -self.met_count, self.index
