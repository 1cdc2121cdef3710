"""Successive versions of a network, prepared for one layout in which no node moves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import networkx as nx

from genomekit.graph.algorithms import build_digraph
from genomekit.model import Model
from genomekit.render.network import selection
from genomekit.render.network.paths import PathLimits, keep_strongest_paths
from genomekit.render.network.view import NetworkView, ViewEdge
from genomekit.render.network.viewport import MAX_EDGES, VisibleSubgraph

_MAX_INPUT_ROWS = 36
_PATH_LIMITS = PathLimits(edges=MAX_EDGES, inputs=60, hidden_nodes=60, hidden_nodes_per_depth=20)


class SubgraphSequence:
    """The visible subgraphs of `models`, which have the same inputs and outputs.

    Attributes:
        subgraphs: One per model. A hidden node's id is that of its slot in the layout.
        edge_counts: The number of live connections of each model, drawn or not.
        hidden_counts: Likewise, of live hidden nodes.
        input_fractions: If the inputs are too many for a column of nodes, the position of each
            used one on an axis of `input_count` inputs, from 0 to 1. Otherwise empty.
        new_node_ids: For each subgraph, the nodes that its predecessor lacks.
        new_edges: Likewise, the edges.
    """

    def __init__(self, models: Sequence[Model]) -> None:
        live_views = [VisibleSubgraph(model, select=lambda view: view).view for model in models]
        self.edge_counts = [len(view.edges) for view in live_views]
        self.hidden_counts = [len(view.get_ids("hidden")) for view in live_views]
        views = [NetworkView(dict(view.nodes), view.edges) for view in live_views]
        for view in views:
            if len(view.edges) > MAX_EDGES:
                keep_strongest_paths(view, _PATH_LIMITS)
        # An input is collapsed only if no version uses it, so that the first column is constant.
        inputs = {node.id: node for view in views for node in view.get_nodes("input")}
        all_edges = [edge for view in views for edge in view.edges]
        input_nodes = selection.collapse_unused_inputs(NetworkView(inputs, all_edges)).nodes
        self.input_count = len(inputs)
        self.input_fractions: dict[int, float] = {}
        if len(input_nodes) > _MAX_INPUT_ROWS:
            used_ids = NetworkView(inputs, all_edges).find_connected_ids()
            input_nodes = {n: node for n, node in inputs.items() if n in used_ids}
            fractions = {n: index / (len(inputs) - 1) for index, n in enumerate(inputs)}
            self.input_fractions = {n: fractions[n] for n in input_nodes}
            for view in views:  # Only inputs have a position on the axis.
                for node in view.get_nodes("constant"):
                    node.role = "hidden"
        slot_ids = _assign_slots(views)

        self.subgraphs: list[VisibleSubgraph] = []
        self.new_node_ids: list[list[int]] = []
        self.new_edges: list[list[ViewEdge]] = []
        for index, (model, view) in enumerate(zip(models, views, strict=True)):
            nodes = {
                slot_ids[node.id]: replace(node, node=replace(node.node, id=slot_ids[node.id]))
                for node in view.get_nodes("constant", "hidden", "output")
            }
            edges = {
                edge.key: replace(
                    edge, source=slot_ids[edge.source], target=slot_ids[edge.target], gate=None
                )
                for edge in view.edges
            }
            slot_view = NetworkView(input_nodes | nodes, list(edges.values()))
            self.subgraphs.append(VisibleSubgraph(model, select=lambda _: slot_view))  # noqa: B023
            # A part that only became strong enough to be drawn is not new.
            previous = live_views[max(index - 1, 0)]
            previous_keys = {edge.key for edge in previous.edges}
            new_ids = [n for n in view.get_ids("hidden") if n not in previous.nodes]
            self.new_node_ids.append([slot_ids[node_id] for node_id in new_ids])
            self.new_edges.append([edges[key] for key in edges if key not in previous_keys])


def _assign_slots(views: Sequence[NetworkView]) -> dict[int, int]:
    """Map each node id to a slot id. Hidden nodes that never coexist may share a slot.

    The champions of a long run have many more nodes in total than any one of them has. A node
    takes a free slot only if no path joins the two, so that sharing creates no back edge.
    """
    lifetimes: dict[int, set[int]] = defaultdict(set)
    fixed_ids = {node_id for view in views for node_id in view.get_ids("constant", "output")}
    for index, view in enumerate(views):
        for node_id in view.get_ids("hidden"):
            if node_id not in fixed_ids:
                # The slot stays empty for one version, or a new node would look like the old one.
                lifetimes[node_id] |= {index, index + 1}
    slot_ids = {node_id: node_id for view in views for node_id in view.nodes}
    graph = build_digraph(slot_ids, {edge.key[:2] for view in views for edge in view.edges})
    occupancy: dict[int, set[int]] = {}
    for node_id, lifetime in lifetimes.items():
        free_ids = [slot for slot, used in occupancy.items() if used.isdisjoint(lifetime)]
        if free_ids:
            related_ids = nx.ancestors(graph, node_id) | nx.descendants(graph, node_id)
            free_ids = [slot for slot in free_ids if slot not in related_ids]
        if not free_ids:
            occupancy[node_id] = set(lifetime)
            continue
        neighbour_ids = set(nx.all_neighbors(graph, node_id))
        slot = max(
            free_ids, key=lambda s: len(neighbour_ids.intersection(nx.all_neighbors(graph, s)))
        )
        nx.contracted_nodes(graph, slot, node_id, copy=False, store_contraction_as=None)
        occupancy[slot] |= lifetime
        slot_ids[node_id] = slot
    return slot_ids
