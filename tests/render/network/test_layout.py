"""The stages of the layered layout, and its viewport."""

from dataclasses import replace
from itertools import pairwise

import pytest

from genomekit import Connection
from genomekit.render.canvas.rect import Rect
from genomekit.render.network.columns import assign_columns, get_column_indexes
from genomekit.render.network.coordinates import fit_isotonic_positions
from genomekit.render.network.layout import LayoutEdge, NodeExtent, compute_layout
from genomekit.render.network.ordering import minimize_crossings
from genomekit.render.network.routing import route_edges
from genomekit.render.network.view import build_view
from genomekit.render.network.viewport import ViewportLayout, VisibleSubgraph
from tests.render.diagram.helpers import make_chain_genome, make_dense_genome


def measure_text(text, font_size):
    return 0.6 * font_size * len(text)


@pytest.mark.parametrize("seed", range(5))
def test_feed_forward_edges_point_right(seed):
    view = build_view(make_dense_genome(60, 12, seed=seed))
    indexes = get_column_indexes(assign_columns(view, max_columns=99, max_rows=99))
    assert all(indexes[edge.source] < indexes[edge.target] for edge in view.edges)


def test_cycle_is_broken_at_delayed_edge():
    chain = make_chain_genome(4)
    connections = [Connection(3, 1, 1.0, delayed=True), *chain.connections]
    view = build_view(chain.replace(nodes=chain.nodes[::-1], connections=connections))
    assert assign_columns(view, 9, 9) == [[0], [1], [2], [3], [4]]


@pytest.mark.parametrize(("depth", "max_columns"), [(8, 5), (100, 5)])
def test_max_columns_merges_adjacent_columns(depth, max_columns):
    columns = assign_columns(build_view(make_chain_genome(depth)), max_columns, 9)
    assert len(columns) == max_columns + 2
    assert [node_id for column in columns for node_id in column] == list(range(depth + 1))


def test_minimize_crossings_reorders_only_hidden_columns():
    edge_counts = dict.fromkeys([(0, 3), (1, 2), (3, 4), (2, 5)], 1)
    assert minimize_crossings([[0, 1], [2, 3], [4, 5]], edge_counts) == [[0, 1], [3, 2], [4, 5]]


@pytest.mark.parametrize(
    ("targets", "weights", "expected"),
    [
        ([-5, 5], None, [-5, 5]),
        ([0, 0], None, [-1, 1]),
        ([0, 0], [3, 1], [-0.5, 1.5]),
        ([-50, 50], None, [-10, 10]),
    ],
)
def test_isotonic_positions_respect_gaps_weights_and_bounds(targets, weights, expected):
    assert fit_isotonic_positions(targets, [2], -10, 10, weights) == pytest.approx(expected)


def test_long_edge_is_routed_around_node():
    edges = [LayoutEdge(0, 1, 1.0), LayoutEdge(1, 2, 1.0), LayoutEdge(0, 2, 1.0, arrow_length=4)]
    extents = dict.fromkeys(range(3), NodeExtent(10, 10, 10, 10))
    layout = compute_layout([[0], [1], [2]], edges, extents)
    start, _, _, waypoint, _, _, end = route_edges(layout, edges, extents)[2]
    assert waypoint.real == layout.positions[1].real
    assert abs(waypoint - layout.positions[1]) > 15
    assert abs(start - layout.positions[0]) == pytest.approx(10)
    assert abs(end - layout.positions[2]) == pytest.approx(14)


def test_viewport_contains_union_of_subgraphs():
    subgraphs = [VisibleSubgraph(make_chain_genome(3)), VisibleSubgraph(make_chain_genome(3))]
    subgraphs[1].view.edges.append(replace(subgraphs[1].view.edges[0], target=3))
    box = Rect(100, 50, 420, 290)
    layout = ViewportLayout(box, subgraphs[::-1], measure_text)
    assert set(layout.curves) == {(0, 1, False), (1, 2, False), (2, 3, False), (0, 3, False)}
    xs = [box.left, *(layout.positions[node_id].real for node_id in range(4)), box.right]
    assert all(right - left > 2 * layout.radius for left, right in pairwise(xs))
    assert all(box.top < position.imag < box.bottom for position in layout.positions.values())


def test_visible_subgraph_keeps_an_edge_of_every_input():
    genome = make_dense_genome(400, 30)
    connections = [
        replace(connection, weight=1e-9) if connection.source == 0 else connection
        for connection in genome.connections
    ]
    subgraph = VisibleSubgraph(genome.replace(connections=connections))
    assert (len(subgraph.view.edges), subgraph.note) == (150, "strongest 150 of 400")
    assert {edge.source for edge in subgraph.view.edges} >= set(genome.inputs)
