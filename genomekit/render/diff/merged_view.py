"""Two networks merged into one diagram subject that shows their differences."""

from collections.abc import Hashable
from dataclasses import replace

from genomekit.graph.diff import LayerChange, enumerate_occurrences, list_changed_fields
from genomekit.model import Genome, LayeredModel
from genomekit.render.network.selection import remove_inactive_parts
from genomekit.render.network.view import NetworkView, ViewEdge, build_view


def build_merged_view(before: Genome, after: Genome) -> NetworkView:
    """Return the union of the aligned genomes `before` and `after`, with every `change` set."""
    old, new = build_view(before), build_view(after)
    for view, genome in (old, before), (new, after):
        remove_inactive_parts(view, genome, keep_disabled=False, keep_dead=True)
    for node_id, node in new.nodes.items():
        if node_id not in old.nodes:
            node.change = "added"
        elif list_changed_fields(old.nodes[node_id].node, node.node):
            node.change, node.previous_node = "changed", old.nodes[node_id].node
        else:
            node.change = "same"
    for node_id, node in old.nodes.items():
        new.nodes.setdefault(node_id, replace(node, change="removed"))

    old_edges, new_edges = _index_edges(old), _index_edges(new)
    for key, edge in new_edges.items():
        if (old_edge := old_edges.pop(key, None)) is None:
            edge.change = "added"
        elif old_edge.weight != edge.weight:
            edge.change, edge.previous_weight = "changed", old_edge.weight
        else:
            edge.change = "same"
    removed_edges = [replace(edge, change="removed") for edge in old_edges.values()]
    note = "A changed line is as wide as its change. Disabled connections count as absent."
    return NetworkView(new.nodes, [*removed_edges, *new_edges.values()], [note])


def subtract_layers(pairs: list[LayerChange]) -> LayeredModel:
    """Return a model whose weights and biases are the differences within `pairs`."""
    layers = [p.after.replace(weights=p.weight_delta, biases=p.bias_delta) for p in pairs]
    return LayeredModel(layers=tuple(layers))


def _index_edges(view: NetworkView) -> dict[Hashable, ViewEdge]:
    edges = sorted(view.edges, key=lambda edge: edge.weight)
    keys = enumerate_occurrences((*edge.key, edge.gate) for edge in edges)
    return dict(zip(keys, edges, strict=True))
