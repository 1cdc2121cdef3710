"""Test the reader of Neataptic and Carrot against a reference implementation."""

import json
import math
from collections import defaultdict

import pytest

import genomekit as gk
from genomekit.errors import UnsupportedError
from tests.formats.readers import samples
from tests.formats.readers.assertions import assert_same_outputs, collect_errors
from tests.formats.readers.samples import compute_sigmoid


def make_reference_network(data, cleared=False, masks=True):
    nodes = data["nodes"]
    inputs, outputs = (
        sorted(data.get(f"{role}_nodes") or (i for i, n in enumerate(nodes) if n["type"] == role))
        for role in ("input", "output")
    )
    connections = {
        (connection["from"], connection["to"]): connection for connection in data["connections"]
    }
    gain = {
        pair: float(not cleared or connection["gater"] is None)
        for pair, connection in connections.items()
    }
    state, values = defaultdict(float), defaultdict(float)
    squashes = {"TANH": math.tanh, "LOGISTIC": compute_sigmoid, "IDENTITY": float}

    def compute_outputs(row):
        values.update(zip(inputs, row, strict=True))
        for node in [i for i in range(len(nodes)) if i not in inputs + outputs] + outputs:
            state[node] = nodes[node]["bias"] + sum(
                gain[a, b] * connection["weight"] * (state if a == b else values)[a]
                for (a, b), connection in connections.items()
                if b == node
            )
            mask = nodes[node]["mask"] if masks else 1
            values[node] = mask * squashes[nodes[node]["squash"]](state[node])
            gain.update(
                {pair: values[node] for pair in connections if connections[pair]["gater"] == node}
            )
        return [values[node] for node in outputs]

    return compute_outputs


@pytest.mark.parametrize(
    "make_network", [samples.make_neataptic_network, samples.make_carrot_network]
)
@pytest.mark.parametrize("options", [{}, {"cleared": True, "masks": False}])
def test_gates_and_self_loops_match_reference(make_network, options, write_file):
    for seed in range(40):
        data = make_network(seed)
        genome = gk.load(write_file(json.dumps(data)), **options)
        assert_same_outputs(genome, make_reference_network(data, **options))
        assert sum(node.part_of is None for node in genome.nodes) == len(data["nodes"])


def test_errors_report_json_paths(write_file):
    data = samples.make_neataptic_network(1) | {"input": 3}
    data["nodes"][2] |= {"squash": "SWISH", "bias": None}
    data["connections"] = [{"from": 99, "to": 2, "weight": 1, "gater": 98}]
    assert collect_errors(write_file(json.dumps([data]))) == {
        ("count-mismatch", "$[0].input"),
        ("unknown-function", "$[0].nodes[2].squash"),
        ("not-a-number", "$[0].nodes[2].bias"),
        ("unknown-node", "$[0].connections[0]"),
        ("unknown-node", "$[0].connections[0].gater"),
    }


def test_load_rejects_unknown_activation(write_file):
    path = write_file(json.dumps(samples.make_neataptic_network(1, ["SWISH"])))
    with pytest.raises(UnsupportedError, match="SWISH"):
        gk.load(path)
    assert gk.load(path, structure_only=True).output_count == 2


def test_duplicate_connections_are_valid_only_without_masks(write_file):
    nodes = [{"type": role, "squash": "IDENTITY", "bias": 0} for role in ("input", "output")]
    connections = [{"from": 0, "to": 1, "weight": 1.5}] * 2
    data = {"nodes": nodes, "connections": connections, "input": 1, "output": 1}
    assert_same_outputs(gk.load(write_file(json.dumps(data))), lambda x: [3 * x[0]])
    nodes[1]["mask"] = 1
    assert collect_errors(write_file(json.dumps(data))) == {("duplicate-id", "$.connections[1]")}


def test_repeated_self_loop_keeps_its_gate(write_file):
    data = samples.make_neataptic_network(1)
    data["connections"] = [{"from": 2, "to": 2, "weight": 1, "gater": gate} for gate in (3, None)]
    assert any(item.gate is not None for item in gk.load(write_file(json.dumps(data))).connections)


def test_inputs_must_be_listed_first(write_file):
    data = samples.make_neataptic_network(1) | {"input": 1}
    data["nodes"][0]["type"] = "hidden"
    assert collect_errors(write_file(json.dumps(data))) == {("bad-value", "$.nodes[1].type")}


def test_carrot_rejects_invalid_io_indexes(write_file):
    data = samples.make_carrot_network(1) | {"input_nodes": [0, 99], "output_nodes": [0, 1]}
    assert collect_errors(write_file(json.dumps(data))) == {
        ("unknown-node", "$.input_nodes"),
        ("duplicate-id", "$.output_nodes"),
    }
