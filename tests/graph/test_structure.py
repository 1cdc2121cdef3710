from graphlib import CycleError, TopologicalSorter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genomekit import Connection, Genome, Node, graph
from genomekit.errors import UsageError
from genomekit.graph.algorithms import find_cycle, find_reachable_nodes, sort_topologically
from genomekit.graph.structure import compute_reachability
from tests.networks import make_random_genome, make_xor_genome

NODES = st.integers(0, 7)


@pytest.fixture
def genome():
    """The chain 0 -> 2 -> 1, with a gate (3), a delayed source (4) and a disabled source (5)."""
    return Genome(
        inputs=[0],
        outputs=[1],
        nodes=[Node(node_id) for node_id in range(6)],
        connections=[
            Connection(0, 2, 1.0),
            Connection(2, 1, 1.0, gate=3),
            Connection(4, 2, 1.0, delayed=True),
            Connection(5, 2, 1.0, enabled=False),
        ],
    )


def test_reachability_follows_gates_and_delays_but_not_disabled_connections(genome):
    assert graph.upstream(genome, [1]) == {0, 1, 2, 3, 4}
    assert graph.downstream(genome, [4]) == {4, 2, 1}
    assert graph.downstream(genome, [5]) == graph.dead_nodes(genome) == {5}
    assert compute_reachability(genome) == ({0, 2, 1}, {0, 1, 2, 3, 4})


def test_dependency_graph_omits_delayed_connections_on_request(genome):
    assert set(graph.dependency_graph(genome).edges) == {(0, 2), (2, 1), (3, 1), (4, 2)}
    assert set(graph.dependency_graph(genome, delayed=False).edges) == {(0, 2), (2, 1), (3, 1)}


def test_topological_order_is_the_listed_order_or_else_breadth_first(genome):
    assert graph.topological_order(genome) == [0, 3, 4, 5, 2, 1]
    order = [5, 0, 2, 4, 3, 1]
    assert graph.topological_order(genome.replace(nodes=list(map(Node, order)))) == order


@given(st.integers(0, 10_000))
def test_topological_order_puts_each_node_after_its_dependencies(seed):
    genome = make_random_genome(seed, recurrent=True)
    order = graph.topological_order(genome)
    assert sorted(order) == sorted(genome.node_by_id)
    edges = graph.dependency_graph(genome, delayed=False).edges
    assert all(order.index(source) < order.index(target) for source, target in edges)


def test_would_close_cycle():
    assert graph.would_close_cycle(make_xor_genome(), 3, 2)
    assert not graph.would_close_cycle(make_xor_genome(), 2, 3)
    with pytest.raises(UsageError, match=r"source .* no node 9"):
        graph.would_close_cycle(make_xor_genome(), 9, 3)


def test_find_reachable_nodes_includes_start_nodes_without_edges():
    assert find_reachable_nodes([("a", "b"), ("b", "a"), ("c", "a")], ["a", "z"]) == set("abz")
    assert find_reachable_nodes([("a", "b")], []) == set()


@given(st.lists(NODES, unique=True), st.lists(st.tuples(NODES, NODES), max_size=14), st.booleans())
def test_order_and_cycle_equal_those_of_graphlib(nodes, edges, is_acyclic):
    """The order determines the bytes of imported files, so it must not change with networkx."""
    edges = [(a, b) for a, b in edges if a < b or not is_acyclic]
    sorter, order, cycle = TopologicalSorter(dict.fromkeys(nodes, ())), [], []
    for source, target in edges:
        sorter.add(target, source)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = error.args[1][1:]
        cycle = cycle[cycle.index(min(cycle)) :] + cycle[: cycle.index(min(cycle)) + 1]
    while ready := sorter.get_ready():
        order += ready
        sorter.done(*ready)
    assert sort_topologically(nodes, edges) == order
    all_nodes = [*nodes, *(node for source, target in edges for node in (target, source))]
    assert find_cycle(all_nodes, edges) == cycle
