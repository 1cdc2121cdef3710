import networkx as nx
import pytest

from genomekit import Connection, Genome, Node
from genomekit.graph.conversion import get_layer_node_ids, to_genome
from genomekit.render.network.paths import PathLimits, keep_strongest_paths
from genomekit.render.network.view import build_view
from genomekit.render.network.viewport import VisibleSubgraph
from tests.networks import make_random_layered_model


def select_paths(genome, limits):
    view = build_view(genome)
    keep_strongest_paths(view, limits)
    return view, nx.DiGraph((edge.source, edge.target) for edge in view.edges)


@pytest.mark.parametrize("seed", range(3))
def test_selection_is_within_limits_and_connects_inputs_to_every_output(seed):
    model = make_random_layered_model(seed, (30, 12, 12, 8))
    view, graph = select_paths(to_genome(model), PathLimits(40, 10, 7, 4))
    inputs, *layers, outputs = (set(ids) & set(graph) for ids in get_layer_node_ids(model))
    assert len(view.edges) == 40
    assert len(inputs) <= 10
    assert len(view.get_ids("hidden")) == sum(map(len, layers)) <= 7
    assert max(map(len, layers)) <= 4
    assert {node for node, degree in graph.in_degree if not degree} == inputs
    assert {node for node, degree in graph.out_degree if not degree} == outputs
    assert len(outputs) == 8


def test_large_weight_on_weak_path_is_dropped():
    weights = {(0, 2): 100.0, (2, 4): 0.01, (1, 3): 0.1, (3, 4): -1.0}
    genome = Genome(
        inputs=[0, 1],
        outputs=[4],
        nodes=[*map(Node, range(5))],
        connections=[Connection(*pair, weight) for pair, weight in weights.items()],
    )
    assert set(select_paths(genome, PathLimits(3, 1, 9, 9))[1].edges) == {(1, 3), (3, 4)}


def test_network_deeper_than_hidden_node_limit_keeps_a_path_to_each_output():
    genome = to_genome(make_random_layered_model(0, (2, *[2] * 12, 2)))
    _, graph = select_paths(genome, PathLimits(30, 2, 5, 2))
    assert all(nx.ancestors(graph, output) & set(genome.inputs) for output in genome.outputs)


def test_animation_subgraph_connects_output_whose_weights_are_all_small():
    model = make_random_layered_model(0, (200, 64, 1))
    hidden_layer, output_layer = model.layers
    output_layer = output_layer.replace(weights=output_layer.weights / 100)
    subgraph = VisibleSubgraph(model.replace(layers=(hidden_layer, output_layer)))
    assert subgraph.output_ids[0] in subgraph.view.find_connected_ids()
    assert subgraph.note == "strongest 150 of 12,864"
