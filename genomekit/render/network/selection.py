"""Filters on a `NetworkView`. Each appends a note that states what it removed."""

from dataclasses import replace
from itertools import groupby

from genomekit.graph.structure import upstream
from genomekit.model import Genome
from genomekit.render.network.view import NetworkView, ViewEdge, ViewNode
from genomekit.render.text import format_count

_MAX_UNCOLLAPSED_INPUTS = 24


def remove_inactive_parts(
    view: NetworkView, genome: Genome, *, keep_disabled: bool, keep_dead: bool
) -> None:
    """Set `is_dead` in the `view` of `genome`, and remove disabled edges and dead nodes."""
    live_ids = _find_upstream_ids(view, genome, genome.outputs)
    for node in view.nodes.values():
        node.is_dead = node.id not in live_ids
    omissions = []
    if not keep_disabled and (disabled_count := sum(not edge.enabled for edge in view.edges)):
        view.edges = [edge for edge in view.edges if edge.enabled]
        omissions.append(format_count(disabled_count, "disabled connection"))
    if not keep_dead:
        node_count, edge_count = _keep_nodes(view, live_ids | set(genome.inputs))
        if node_count:
            suffix = f" with {format_count(edge_count, 'connection')}" if edge_count else ""
            omissions.append(format_count(node_count, "dead node") + suffix)
    if omissions:
        view.notes.append(f"Not shown: {'; '.join(omissions)}.")


def remove_zero_weights(view: NetworkView) -> None:
    """Remove the edges of weight 0, which is how a layered model stores a pruned connection."""
    if zero_count := sum(edge.weight == 0 for edge in view.edges):
        view.edges = [edge for edge in view.edges if edge.weight != 0]
        view.notes.append(f"Not shown: {format_count(zero_count, 'weight')} of 0.")


def keep_upstream_nodes(view: NetworkView, genome: Genome, output_index: int) -> None:
    """Reduce `view` to the inputs and the nodes upstream of `genome.outputs[output_index]`."""
    output_id = genome.outputs[output_index]
    upstream_ids = _find_upstream_ids(view, genome, (output_id,))
    for node in view.get_nodes("input"):
        node.is_dead = node.id not in upstream_ids
    node_count, edge_count = _keep_nodes(view, upstream_ids | set(genome.inputs))
    view.notes.append(
        f"Only what feeds {view.nodes[output_id].name}: {format_count(node_count, 'other node')} "
        f"and {format_count(edge_count, 'connection')} are not shown."
    )


def keep_strongest_edges(view: NetworkView, count: int, *, cover_inputs: bool = False) -> None:
    """Reduce `view` to its `count` strongest edges, and remove the hidden nodes left isolated.

    `cover_inputs` keeps each input's strongest edge if those take at most half of `count`,
    because an input with large values has small weights.
    """
    total = len(view.edges)
    if total <= count:
        return
    edges = _rank_edges(view)
    input_ids = set(view.get_ids("input"))
    if cover_inputs and len(input_ids) <= count / 2:
        strongest = {edge.source: edge for edge in reversed(edges) if edge.source in input_ids}
        edges.sort(key=lambda edge: strongest.get(edge.source) is not edge)
    view.edges = edges[:count]
    io_ids = set(view.get_ids("input", "output"))
    node_count, _ = _keep_nodes(view, view.find_connected_ids() | io_ids)
    clause = f", and {format_count(node_count, 'node')} that only they touch," if node_count else ""
    view.notes.append(
        f"Only the strongest {count:,} of {total:,} connections: "
        f"the other {total - count:,}{clause} are not shown."
    )


def split_background_edges(view: NetworkView, count: int) -> tuple[NetworkView, list[ViewEdge]]:
    """Return `view` with only its `count` strongest edges, and the other edges.

    The strongest edge into and out of each node comes first if those fit, so none seems isolated.
    """
    total = len(view.edges)
    if total <= count:
        return view, []
    edges = _rank_edges(view)
    candidates = [e for e in reversed(edges) if e.change != "same" and e.source != e.target]
    by_source, by_target = {e.source: e for e in candidates}, {e.target: e for e in candidates}
    covering_ids = set(map(id, (*by_source.values(), *by_target.values())))
    if is_covered := len(covering_ids) <= count and edges[0].measure is None:
        edges.sort(key=lambda edge: id(edge) not in covering_ids)
    count = min(count, sum(edge.change != "same" for edge in edges))
    noun = "changes" if edges[0].change else "connections"
    note = f"The {count:,} strongest {noun} stand out"
    if is_covered:
        note = f"{count:,} {noun} stand out (each node's strongest in and out, then the strongest)"
    note += f"; the other {total - count:,} lines are faint."
    return replace(view, edges=edges[:count], notes=[note, *view.notes]), edges[count:]


def collapse_unused_inputs(view: NetworkView) -> NetworkView:
    """Return `view` with each run of unconnected inputs as one node, if it has over 24 inputs."""
    inputs, connected_ids = view.get_nodes("input"), view.find_connected_ids()
    if len(inputs) <= _MAX_UNCOLLAPSED_INPUTS:
        return view
    nodes: list[ViewNode] = []
    collapsed_count = 0
    for is_used, group in groupby(inputs, lambda node: node.id in connected_ids or node.is_changed):
        run = list(group)
        if is_used or len(run) == 1:
            nodes += run
        else:
            collapsed_count += len(run)
            nodes.append(
                replace(
                    run[0], role="collapsed", name=f"{len(run):,} more", value=None, measure=None
                )
            )
    nodes += view.get_nodes("constant", "hidden", "output")
    notes = list(view.notes)
    if collapsed_count:
        notes.append(f"{collapsed_count:,} inputs without a drawn connection are folded.")
    return replace(view, nodes={node.id: node for node in nodes}, notes=notes)


def _rank_edges(view: NetworkView) -> list[ViewEdge]:
    return sorted(view.edges, key=lambda e: (not e.enabled, e.change == "same", -e.magnitude))


def _find_upstream_ids(view: NetworkView, genome: Genome, output_ids: tuple[int, ...]) -> set[int]:
    genome_ids = upstream(genome, output_ids)
    return {n for n, node in view.nodes.items() if not genome_ids.isdisjoint(node.member_ids)}


def _keep_nodes(view: NetworkView, kept_ids: set[int]) -> tuple[int, int]:
    """Reduce `view` to `kept_ids`, and return the numbers of removed nodes and edges."""
    node_count, edge_count = len(view.nodes), len(view.edges)
    view.nodes = {node_id: node for node_id, node in view.nodes.items() if node_id in kept_ids}
    view.edges = [
        edge if edge.gate is None or edge.gate in kept_ids else replace(edge, gate=None)
        for edge in view.edges
        if edge.source in kept_ids and edge.target in kept_ids
    ]
    return node_count - len(view.nodes), edge_count - len(view.edges)
