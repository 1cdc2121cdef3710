from dataclasses import replace

import numpy as np
import pytest

import genomekit as gk
from genomekit import graph
from genomekit.errors import ExportError
from tests.networks import make_random_layered_model, make_random_rows, make_xor_genome


@pytest.mark.parametrize("softmax", [False, True])
def test_to_genome_keeps_the_outputs(softmax):
    model = make_random_layered_model(0, (3, 5, 4, 3), "relu", softmax)
    rows = 500 * make_random_rows(0, 9, 3)
    actual = gk.Network(graph.to_genome(model))(rows)
    np.testing.assert_allclose(actual, gk.Network(model)(rows), atol=1e-9)


def test_to_layered_inverts_to_genome():
    model = make_random_layered_model(0, (3, 5, 4, 3))
    model = model.replace(input_labels=["a", "b", "c"], fitness=1.0)
    assert graph.to_layered(graph.to_genome(model)) == model


def test_to_layered_rejects_a_skip_connection():
    with pytest.raises(ExportError, match="node 3 reads node 0 across a layer"):
        graph.to_layered(make_xor_genome())


@pytest.mark.parametrize(
    ("node_id", "changes", "reason"),
    [
        (0, {"bias": 1.0}, "is an input that changes its value"),
        (4, {"activation": "relu"}, "has another activation"),
        (4, {"aggregation": "max"}, "aggregates by max"),
        (4, {"start": 1}, "has a delay or a gate"),
    ],
)
def test_to_layered_rejects_nodes_that_a_layer_cannot_represent(node_id, changes, reason):
    genome = graph.to_genome(make_random_layered_model(0))
    nodes = [replace(node, **changes) if node.id == node_id else node for node in genome.nodes]
    with pytest.raises(ExportError, match=f"node {node_id} {reason}"):
        graph.to_layered(genome.replace(nodes=nodes))
