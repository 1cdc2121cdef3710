"""A genome as a graph: order, cycles, reachability and mutation."""

from genomekit.graph.conversion import to_genome, to_layered
from genomekit.graph.mutation import add_connection, change_value, split_connection
from genomekit.graph.structure import (
    dead_nodes,
    dependency_graph,
    downstream,
    topological_order,
    upstream,
    would_close_cycle,
)

__all__ = [
    "add_connection",
    "change_value",
    "dead_nodes",
    "dependency_graph",
    "downstream",
    "split_connection",
    "to_genome",
    "to_layered",
    "topological_order",
    "upstream",
    "would_close_cycle",
]
