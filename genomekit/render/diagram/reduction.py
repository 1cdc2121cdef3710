"""How much of a network a diagram shows, if it is dense or must fit a physical width."""

from collections.abc import Iterator
from dataclasses import replace

from genomekit.render.network.layout import PrintArea
from genomekit.render.network.paths import PathLimits, keep_strongest_paths
from genomekit.render.network.selection import keep_strongest_edges
from genomekit.render.network.view import NetworkView

_PRINT_AREA_PER_EDGE = 1100.0
_MAX_SPARSE_EDGES, _MAX_SPARSE_EDGES_PER_NODE = 150, 5
"""Above both, a feed-forward network is dense."""
_AREA_PER_HIDDEN_NODE = 1700.0
_MIN_HIDDEN_NODES = 3
_EDGES_PER_HIDDEN_NODE = 4


def count_foreground_edges(view: NetworkView, area: PrintArea | None) -> int:
    """Return how many edges of `view` can be told apart, on a screen or within `area`."""
    total, node_count = len(view.edges), len(view.find_connected_ids())
    if len({(edge.magnitude, edge.change) for edge in view.edges}) == 1:
        return total  # None is stronger than another.
    is_dense = total > max(_MAX_SPARSE_EDGES, _MAX_SPARSE_EDGES_PER_NODE * node_count)
    has_markers = any(edge.delayed or edge.gate is not None for edge in view.edges)
    count = 2 * node_count if is_dense and not has_markers else total
    if area is None:
        return count
    limit = max(int(area.width * area.preferred_height / _PRINT_AREA_PER_EDGE), 30)
    return count if total < 1.5 * limit else min(count, limit)


def iterate_reduced_views(
    view: NetworkView, area: PrintArea, max_edges: int
) -> Iterator[NetworkView]:
    """Yield `view` with at most `max_edges` and the hidden nodes that `area` holds, then fewer."""
    max_hidden = max(int(area.width * area.preferred_height / _AREA_PER_HIDDEN_NODE), 12)
    hidden_count = len(view.get_ids("hidden"))
    if hidden_count <= max_hidden:
        reduced = _copy_view(view)
        keep_strongest_edges(reduced, max_edges, cover_inputs=True)
        yield reduced
    hidden_count = min(hidden_count, max_hidden)
    while True:
        hidden_count = max(hidden_count // 2, _MIN_HIDDEN_NODES)
        edge_count = min(max_edges, _EDGES_PER_HIDDEN_NODE * hidden_count)
        yield _select_strongest_part(view, edge_count, hidden_count)
        if hidden_count == _MIN_HIDDEN_NODES:
            return


def _select_strongest_part(view: NetworkView, edge_count: int, hidden_count: int) -> NetworkView:
    reduced = _copy_view(view)
    if any(edge.change for edge in view.edges):  # Changes do not form paths.
        keep_strongest_edges(reduced, hidden_count)
        return reduced
    keep_strongest_paths(reduced, PathLimits(edge_count, edge_count, hidden_count, hidden_count))
    counts = [len(part.get_ids("hidden")) for part in (reduced, view)]
    reduced.notes.append(
        f"Only the strongest paths: {len(reduced.edges):,} of {len(view.edges):,} connections"
        + f" and {counts[0]:,} of {counts[1]:,} hidden nodes" * (counts[0] < counts[1])
        + "."
    )
    return reduced


def _copy_view(view: NetworkView) -> NetworkView:
    return replace(view, nodes=dict(view.nodes), notes=list(view.notes))
