"""The constraints that the constructors enforce."""

from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from pydantic import ValidationError

from genomekit import Activation, Connection, Layer, LayeredModel, Node, Population
from genomekit.errors import InvalidError
from genomekit.model import Examples
from genomekit.model.field_problems import format_json_path
from tests.networks import make_random_layered_model, make_xor_genome

GENOME, LAYERED = make_xor_genome(), make_random_layered_model(0)


def append_connection(*arguments, **fields):
    return GENOME.replace(connections=[*GENOME.connections, Connection(*arguments, **fields)])


def make_layer(weights):
    return Layer(weights=weights, biases=[0, 0])


@pytest.mark.parametrize(
    ("build", "code", "path"),
    [
        (lambda: Node(2**53), "bad-value", "$[0]"),
        (lambda: Node(0, start=-1), "bad-value", "$.start"),
        (lambda: Node(0, start=10_001), "bad-value", "$.start"),
        (lambda: Node(0, label="x" * 100_001), "bad-value", "$.label"),
        (lambda: Node(0, activation="tahn"), "unknown-function", "$.activation"),
        (lambda: Connection(0, 1, weight=np.nan), "not-finite", "$.weight"),
        (lambda: Connection(0, 1, 1.0, enabled=1), "wrong-type", "$.enabled"),
        (lambda: Activation("tanh", low=1, high=0), "bad-value", "$.low"),
        (lambda: Activation("tanh", parameter=1), "bad-value", "$.parameter"),
        (lambda: Layer(weights=[[1, 2]], biases=[0]), "shape-mismatch", "$.biases"),
        (lambda: make_layer(np.array([[1, np.inf]])), "not-finite", "$.weights[0][1]"),
        (lambda: make_layer(np.empty((0, 2))), "bad-value", "$.weights"),
        (lambda: make_layer(np.ones(1)), "wrong-type", "$.weights[0]"),
        (lambda: make_layer(np.ones((1, 1), bool)), "not-a-number", "$.weights[0][0]"),
        (lambda: LayeredModel(layers=[3]), "wrong-type", "$.layers[0]"),
        (lambda: LAYERED.replace(input_labels=["a"]), "count-mismatch", "$.input_labels"),
        (lambda: GENOME.replace(steps=0), "bad-value", "$.steps"),
        (lambda: GENOME.replace(version=0), "bad-value", "$.version"),
        (lambda: GENOME.replace(outputs=[9]), "unknown-node", "$.outputs[0]"),
        (lambda: GENOME.model_copy(update={"outputs": (9,)}), "unknown-node", "$.outputs[0]"),
        (lambda: GENOME.replace(outputs=[0]), "duplicate-id", "$.outputs[0]"),
        (lambda: GENOME.replace(metadata={"best": np.inf}), "not-finite", "$.metadata"),
        (
            lambda: GENOME.replace(nodes=[*GENOME.nodes, Node(4, part_of=9)]),
            "unknown-node",
            "$.nodes[4].part_of",
        ),
        (lambda: append_connection(0, 3, 1.0, gate=9), "unknown-node", "$.connections[5].gate"),
        (lambda: append_connection(2, 2, 1.0), "cycle", "$.connections[5]"),
        (lambda: append_connection(0, 3, 1.0, True, gate=3), "cycle", "$.connections[5]"),
        (
            lambda: GENOME.replace(examples=Examples(inputs=[[0, 0]], outputs=[])),
            "count-mismatch",
            "$.examples",
        ),
        (lambda: Examples(inputs=[], outputs=[], tolerance=-1), "bad-value", "$.tolerance"),
        (lambda: Population(members=[GENOME], generation=-1), "bad-value", "$.generation"),
        (lambda: Population(members=[{"kind": []}]), "bad-value", "$.members[0].kind"),
    ],
)
def test_constructors_report_exactly_one_problem(build, code, path):
    with pytest.raises(InvalidError) as error:
        build()
    assert [(problem.code, problem.path) for problem in error.value.problems] == [(code, path)]


def test_boundary_values_are_valid():
    node = Node(2**53 - 1, "x" * 100_000, Activation("tanh", low=1, high=1), start=10_000)
    assert GENOME.replace(nodes=[*GENOME.nodes, node]).hidden == (2, node.id)


def test_disabled_and_delayed_connections_may_form_a_cycle():
    assert not append_connection(3, 2, 1.0, enabled=False).is_recurrent
    assert not append_connection(3, 2, 1.0, delayed=True, enabled=False).is_recurrent
    assert append_connection(3, 2, 1.0, delayed=True).is_recurrent


def test_a_start_step_makes_a_genome_recurrent():
    assert GENOME.replace(nodes=[*GENOME.nodes, Node(4, start=1)]).is_recurrent


def test_models_are_immutable():
    weights = np.ones((1, 2))
    layer = make_layer(weights)
    weights[:] = 2
    assert layer.weights.tolist() == [[1, 1]]
    with pytest.raises(ValueError, match="read-only"):
        layer.weights[:] = 2
    with pytest.raises(ValidationError, match="frozen"):
        make_xor_genome().steps = 2
    with pytest.raises(FrozenInstanceError):
        Node(0).bias = 1


@pytest.mark.parametrize(
    "changes", [{"weights": [[1, 3]]}, {"biases": [0, 1]}, {"softmax": True}, {"activation": "abs"}]
)
def test_layer_equality_compares_every_field(changes):
    layer = make_layer([[1, 2]])
    assert layer == make_layer(np.array([[1.0, 2.0]])) != layer.replace(**changes)


def test_json_paths_quote_keys_that_are_not_identifiers():
    assert format_json_path(["nodes", 2, "a.b"]) == "$.nodes[2]['a.b']"
