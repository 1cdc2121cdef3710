"""Order, cycles and reachability of a genome's nodes. Disabled connections are ignored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from genomekit.errors import UsageError
from genomekit.graph.algorithms import build_digraph, find_ancestors, find_reachable_nodes
from genomekit.model import Connection, Genome

if TYPE_CHECKING:
    import networkx as nx


def dependency_graph(genome: Genome, *, delayed: bool = True) -> nx.DiGraph[int]:
    """Build the graph with an edge from each node to those that read it as a source or a gate.

    Args:
        genome: The network.
        delayed: Whether to include delayed connections. Without them the graph is acyclic.

    Returns:
        A networkx graph whose nodes are the node ids.
    """
    return build_digraph(genome.node_by_id, _iterate_edges(genome, delayed=delayed))


def topological_order(genome: Genome) -> list[int]:
    """Return the node ids of `genome`, each after every node that it reads in the same step.

    This is the evaluation order. It is the order of `genome.nodes` if that qualifies.
    """
    return list(genome.evaluation_order)


def would_close_cycle(genome: Genome, source: int, target: int) -> bool:
    """Return whether a non-delayed connection from `source` to `target` would create a cycle.

    Raises:
        UsageError: `source` or `target` is not a node id of `genome`.
    """
    import networkx as nx

    for name, node_id in ("source", source), ("target", target):
        if node_id not in genome.node_by_id:
            raise UsageError(f"{name} must be a node id, but there is no node {node_id}")
    return nx.has_path(dependency_graph(genome, delayed=False), target, source)


def downstream(genome: Genome, nodes: Iterable[int]) -> set[int]:
    """Return the ids in `nodes` and of all nodes that they influence, in this step or later."""
    return find_reachable_nodes(_iterate_edges(genome), nodes)


def upstream(genome: Genome, nodes: Iterable[int]) -> set[int]:
    """Return the ids in `nodes` and of all nodes that influence them, in this step or later."""
    return find_ancestors(_iterate_edges(genome), nodes)


def dead_nodes(genome: Genome) -> set[int]:
    """Return the ids of the hidden nodes of `genome` that influence no output."""
    return set(genome.hidden) - upstream(genome, genome.outputs)


def compute_reachability(genome: Genome) -> tuple[set[int], set[int]]:
    """Return the ids downstream of the inputs of `genome`, and those upstream of its outputs."""
    return downstream(genome, genome.inputs), upstream(genome, genome.outputs)


def group_incoming_connections(genome: Genome) -> defaultdict[int, list[Connection]]:
    """Return the enabled connections of `genome` by target id, in listed order."""
    incoming = defaultdict(list)
    for connection in genome.connections:
        if connection.enabled:
            incoming[connection.target].append(connection)
    return incoming


def iterate_dependencies(
    connections: Iterable[Connection], *, delayed: bool = True
) -> Iterator[tuple[int, int]]:
    """Yield (source, target) and (gate, target) for `connections`, enabled or not.

    With `delayed=False`, the sources of delayed connections are omitted.
    """
    for connection in connections:
        if delayed or not connection.delayed:
            yield connection.source, connection.target
        if connection.gate is not None:
            yield connection.gate, connection.target


def _iterate_edges(genome: Genome, *, delayed: bool = True) -> Iterator[tuple[int, int]]:
    return iterate_dependencies([c for c in genome.connections if c.enabled], delayed=delayed)
