from dataclasses import replace

import numpy as np
import pytest

import genomekit as gk
from genomekit import Connection, Genome, Node
from genomekit.graph.structure import dead_nodes
from tests import corpus
from tests.networks import make_random_genome, make_random_layered_model, make_random_rows


def assert_same_outputs(a, b):
    rows = make_random_rows(0, 8, a.input_count)
    np.testing.assert_allclose(gk.Network(a)(rows), gk.Network(b)(rows), rtol=1e-9, atol=1e-9)


def test_random_genomes_keep_their_outputs():
    for seed in range(300):
        genome = make_random_genome(
            seed, input_count=1 + seed % 2, hidden_count=10, recurrent=seed % 3 > 0
        )
        connections = [
            c if i % 5 else replace(c, weight=0.0) for i, c in enumerate(genome.connections)
        ]
        genome = genome.replace(connections=connections)
        simplified = gk.simplify(genome)
        assert_same_outputs(genome, simplified)
        assert (simplified.inputs, simplified.outputs) == (genome.inputs, genome.outputs)
        assert not dead_nodes(simplified)
        assert all(connection.enabled for connection in simplified.connections)
        assert gk.simplify(simplified) == simplified


@pytest.mark.filterwarnings("ignore::genomekit.GenomekitWarning")
@pytest.mark.parametrize("case", corpus.list_cases())
def test_corpus_networks_keep_their_outputs(case):
    case.assert_outputs_match(gk.simplify(case.load()))


def test_constants_are_folded_into_biases_and_weights():
    genome = Genome(
        inputs=[0],
        outputs=[1],
        nodes=[Node(0), Node(1, "y", response=2.0), Node(2, bias=3.0), Node(3, None, "square")],
        connections=[
            Connection(2, 3, 1.0),
            Connection(3, 1, 0.5),
            Connection(0, 1, 2.0, gate=2),
            Connection(1, 1, 0.0, delayed=True),
        ],
        steps=4,
    )
    assert gk.simplify(genome) == Genome(
        inputs=[0],
        outputs=[1],
        nodes=[Node(0), Node(1, "y", bias=9.0, response=2.0)],
        connections=[Connection(0, 1, 6.0)],
    )


def test_a_delayed_constant_is_not_folded():
    genome = Genome(
        inputs=[0],
        outputs=[1],
        nodes=[Node(0), Node(1), Node(2, bias=1.0)],
        connections=[Connection(2, 1, 1.0, delayed=True)],
    )
    assert gk.simplify(genome) == genome


def test_dead_and_constant_neurons_are_removed_from_layers():
    model = make_random_layered_model(0, (3, 5, 2))
    first, second = (layer.weights.copy() for layer in model.layers)
    first[:, 1] = second[3] = 0
    layers = [x.replace(weights=w) for x, w in zip(model.layers, (first, second), strict=True)]
    model = model.replace(layers=layers)
    assert gk.simplify(model).sizes == (3, 3, 2)
    assert_same_outputs(model, gk.simplify(model))
