"""Reduction of a large network to its strongest paths, so that what is drawn stays connected."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import networkx as nx

from genomekit.graph.algorithms import build_digraph
from genomekit.render.network.view import NetworkView


class PathLimits(NamedTuple):
    """The maximum counts in a selection of paths."""

    edges: int
    inputs: int
    hidden_nodes: int
    hidden_nodes_per_depth: int
    """The depth of a node is its index in the first path that has it: in layers, its layer."""


def keep_strongest_paths(view: NetworkView, limits: PathLimits) -> None:
    """Reduce `view` to its strongest paths within `limits`. All inputs and outputs remain.

    The strength of a path is the product of its weights' magnitudes, each relative to the largest
    one into the same node. The strongest path is kept even if it exceeds `limits`.
    """
    selection, paths = _PathSelection(view, limits), list(_iterate_paths(view))
    for path in paths:  # One path to each output takes precedence.
        if path[-1] not in selection.node_ids:
            selection.add_path(path)
    # So does one from each input if they are few, since an input of large values has small weights.
    if len(view.get_ids("input")) <= min(limits.inputs, limits.edges / 2):
        for path in paths:
            if path[0] not in selection.node_ids:
                selection.add_path(path)
    for path in paths:
        if selection.edge_count >= limits.edges:
            break
        selection.add_path(path)
    view.edges = [
        edge if edge.gate in selection.node_ids else replace(edge, gate=None)
        for edge in view.edges
        if (edge.source, edge.target) in selection.pairs
    ]
    for node_id in set(view.get_ids("hidden", "constant")) - selection.node_ids:
        del view.nodes[node_id]


class _PathSelection:
    """A growing union of paths through `view`. `pairs` has each edge's source and target."""

    def __init__(self, view: NetworkView, limits: PathLimits) -> None:
        self._nodes, self._limits = view.nodes, limits
        self._multiplicities = Counter((edge.source, edge.target) for edge in view.edges)
        self._hidden_depths: list[int] = []
        self._input_count = self.edge_count = 0
        self.node_ids: set[int] = set()
        self.pairs: set[tuple[int, int]] = set()

    def add_path(self, path: list[int]) -> None:
        """Add the node ids in `path` and the edges between them, unless that exceeds a limit."""
        limits, new_pairs = self._limits, set(pairwise(path)) - self.pairs
        new_depths = {n: depth for depth, n in enumerate(path) if n not in self.node_ids}
        depths = [depth for n, depth in new_depths.items() if self._nodes[n].role == "hidden"]
        input_count = self._input_count + sum(self._nodes[n].role == "input" for n in new_depths)
        edge_count = self.edge_count + sum(self._multiplicities[pair] for pair in new_pairs)
        if self.pairs and (
            edge_count > limits.edges
            or input_count > limits.inputs
            or (depths and len(self._hidden_depths) + len(depths) > limits.hidden_nodes)
            or any(self._hidden_depths.count(d) >= limits.hidden_nodes_per_depth for d in depths)
        ):
            return
        self._hidden_depths += depths
        self._input_count, self.edge_count = input_count, edge_count
        self.node_ids.update(path)
        self.pairs |= new_pairs


def _iterate_paths(view: NetworkView) -> Iterator[list[int]]:
    """Yield the node ids of the strongest path through each edge, by descending strength."""
    max_magnitudes: dict[int, float] = defaultdict(float)
    for edge in view.edges:
        max_magnitudes[edge.target] = max(max_magnitudes[edge.target], edge.magnitude)
    costs = {
        (edge.source, edge.target): math.log(max_magnitudes[edge.target]) - math.log(edge.magnitude)
        for edge in sorted(view.edges, key=lambda edge: edge.magnitude)
        if 0 < edge.magnitude < math.inf
    }
    graph = build_digraph(view.nodes, ())
    graph.add_weighted_edges_from((*pair, cost) for pair, cost in costs.items())
    head_costs, heads = nx.multi_source_dijkstra(graph, view.get_ids("input", "constant"))
    tail_costs, tails = nx.multi_source_dijkstra(graph.reverse(copy=False), view.get_ids("output"))

    def compute_path_cost(pair: tuple[int, int]) -> float:
        # No input reaches an oscillator, and a node that only gates reaches no output.
        return head_costs.get(pair[0], 0.0) + costs[pair] + tail_costs.get(pair[1], math.inf)

    for source, target in sorted(costs, key=compute_path_cost):
        yield heads.get(source, [source]) + tails.get(target, [target])[::-1]
