"""networkx algorithms on (source, target) pairs, for graphs that are not yet a `Genome`.

networkx takes about 100 ms to import, so every function imports it on first use.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import networkx as nx


def build_digraph[N: Hashable](nodes: Iterable[N], edges: Iterable[tuple[N, N]]) -> nx.DiGraph[N]:
    """Return a graph of `nodes` and `edges`, in that order. Edges add their missing endpoints."""
    import networkx as nx

    graph: nx.DiGraph[N] = nx.DiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    return graph


def find_reachable_nodes[N: Hashable](
    edges: Iterable[tuple[N, N]], start_nodes: Iterable[N]
) -> set[N]:
    """Return `start_nodes` and every node that a path along `edges` leads to from one of them."""
    import networkx as nx

    root: Any = object()
    successors: dict[Any, list[N]] = defaultdict(list, {root: list(start_nodes)})
    for source, target in edges:
        successors[source].append(target)
    # The edges stay in lists, because adding them to the graph costs more than the search.
    graph = build_digraph({root, *chain.from_iterable(successors.values())}, ())
    tree_edges = nx.generic_bfs_edges(graph, root, lambda node: iter(successors[node]))
    return {node for _, node in tree_edges}


def find_ancestors[N: Hashable](edges: Iterable[tuple[N, N]], end_nodes: Iterable[N]) -> set[N]:
    """Return `end_nodes` and every node with a path along `edges` to one of them."""
    return find_reachable_nodes(((target, source) for source, target in edges), end_nodes)


def sort_topologically[N: Hashable](nodes: Iterable[N], edges: Iterable[tuple[N, N]]) -> list[N]:
    """Return each node after its predecessors, omitting those on a cycle or downstream of one.

    The order is breadth-first, and starts with the nodes without predecessors in their order in
    `nodes`. Readers list a genome's nodes in this order, so it determines saved files.
    """
    import networkx as nx

    edges = list(edges)
    graph = build_digraph(chain(nodes, (source for source, _ in edges)), ())
    # Of parallel edges, the last one determines when its target becomes ready.
    graph.add_edges_from(reversed(dict.fromkeys(reversed(edges))))
    order: list[N] = []
    with suppress(nx.NetworkXUnfeasible):
        for generation in nx.topological_generations(graph):
            order += generation
    return order


def find_cycle(nodes: Iterable[int], edges: Collection[tuple[int, int]]) -> list[int]:
    """Return the first cycle that a depth-first search in the order of `nodes` finds, or `[]`.

    The list starts and ends with the cycle's lowest node.
    """
    import networkx as nx

    graph = build_digraph(nodes, edges)
    if nx.is_directed_acyclic_graph(graph):
        return []
    # Without a start node that reaches a cycle, `nx.find_cycle` takes quadratic time.
    acyclic_nodes = set(sort_topologically(graph, [(target, source) for source, target in edges]))
    start_node = next(node for node in graph if node not in acyclic_nodes)
    subgraph = nx.restricted_view(graph, acyclic_nodes, ())
    cycle = [edge[0] for edge in nx.find_cycle(subgraph, start_node)]
    first_index = cycle.index(min(cycle))
    return cycle[first_index:] + cycle[: first_index + 1]
