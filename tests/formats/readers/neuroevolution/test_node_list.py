"""Hand-written JSON of nodes and connections."""

import json
import math
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UnsupportedError
from tests.corpus import FIXTURE_INPUTS_DIRECTORY
from tests.formats.readers.assertions import assert_same_outputs, collect_errors
from tests.formats.readers.samples import NODE_LIST_OPTIONS, compute_sigmoid, make_node_list

# Each document computes sigmoid(3 sigmoid(2 a - b) + 0.5).
EDGES = [(0, 3, 2), (1, 3, -1), (3, 2, 3)]
DOCUMENTS = {
    "role-words": {
        "nodeGenes": [
            {"nodeId": index, "nodeType": f"NodeType.{role}", "x": 1}
            for index, role in enumerate(["SENSOR", "SENSOR", "OUTPUT", "HIDDEN", "BIAS"])
        ],
        "connectionGenes": [
            {"inNode": a, "outNode": b, "weight": w, "expressed": w != 9, "innovation": 1}
            for a, b, w in [*EDGES, (4, 2, 0.5), (0, 2, 9)]
        ],
    },
    "role-codes": {
        "neurons": [{"type": code} for code in (1, 1, 2, 0, 3)],
        "synapses": [
            {"from": {"id": a, "type": 0}, "to": {"id": b}, "w": w, "disabled": int(w == 9)}
            for a, b, w in [*EDGES, (4, 2, 0.5), (0, 2, 9)]
        ],
    },
    "id-lists": {
        "genome": {
            "input_ids": ["a", "b"],
            "outputs": ["y"],
            "nodes": {"y": {"bias": 0.5, "fn": "Logistic"}, "h": {"fn": "sigmoid"}},
            "edges": [["a", "h", 2], ["b", "h", -1], ["h", "y", 3]],
        }
    },
    "counts": {
        "n_inputs": 2,
        "n_outputs": 1,
        "nodes": [{"b": bias, "activation": 0.25} for bias in (0, 0, 0.5, 0, 0)],
        "genes": [{"in": a, "out": b, "weight": w} for a, b, w in [*EDGES, (0, 4, 1)]],
    },
    "neat-python-dump": {
        "nodes": {"0": {"bias": 0.5, "response": 3}, "7": {"bias": 0, "response": 1}},
        "connections": {
            "(-2, 7)": {"weight": -1},
            "(-1, 7)": {"weight": 2},
            "(7, 0)": {"weight": 1},
        },
    },
}


def get_proposal(path, **options):
    with pytest.raises(UnsettledError) as error:
        gk.load(path, **options)
    return dict(argument.split("=") for argument in error.value.arguments[1::2])


def test_refusal_is_a_command_to_paste(cli, write_file):
    path = FIXTURE_INPUTS_DIRECTORY / "node-list.json"
    refusal = cli("eval", path, "--inputs", write_file("1\n", "rows.csv"))
    assert refusal.exit_code == 1
    result = cli(*shlex.split(refusal.stderr.splitlines()[-1])[1:])
    assert float(result.stdout.split()[-1]) == pytest.approx(0.9241418199787566, abs=1e-12)
    assert cli("info", path).exit_code == 0


@pytest.mark.parametrize("name", DOCUMENTS)
def test_proposed_mapping_gives_the_network(name, write_file):
    path = write_file(json.dumps(DOCUMENTS[name]))
    assert_same_outputs(
        gk.load(path, **get_proposal(path)),
        lambda row: [compute_sigmoid(3 * compute_sigmoid(2 * row[0] - row[1]) + 0.5)],
    )


def test_options_select_the_format_for_any_names(write_file):
    document = {"knoten": [{}, {}], "kanten": [{"von": 0, "nach": 1, "gewicht": 2}]}
    path = write_file(json.dumps(document))
    options = {"nodes_field": "knoten", "connections_field": "kanten"}
    with pytest.raises(InvalidError, match="--option source_field=NAME"):
        gk.load(path, **options)
    options |= {"source_field": "von", "target_field": "nach", "weight_field": "gewicht"}
    genome = gk.load(path, inputs=0, outputs=1, activation="tanh", **options)
    assert gk.Network(genome)([1.0])[0] == pytest.approx(math.tanh(2))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"update": "synchronous"}, [0, 1, 1]),
        ({"update": "synchronous", "steps": 2}, [1, 2, 3]),
        ({"update": "sequential"}, [1, 2, 3]),
    ],
)
def test_cycle_requires_an_update_rule(options, expected, write_file):
    document = make_node_list([(0, 2, 1), (2, 3, 1), (3, 2, 1)])
    path, mapping = write_file(json.dumps(document)), NODE_LIST_OPTIONS | {"update": None}
    assert get_proposal(path, **mapping) == {"update": "synchronous"}
    assert collect_errors(path, **NODE_LIST_OPTIONS) == {("cycle", "$.links[2]")}
    genome = gk.load(path, **mapping | options)
    assert gk.Network(genome)([[1, 0]] * 3)[:, 0].tolist() == expected


def test_unmapped_field_and_input_order_must_be_confirmed(write_file):
    document = make_node_list([(0, 3, 2)])
    document["nodes"][:2] = document["nodes"][1::-1]
    document["nodes"][3] |= {"gain": 2, "bias": 1}
    path = write_file(json.dumps(document))
    assert get_proposal(path, **NODE_LIST_OPTIONS) == {"ignore": "gain", "inputs": "1,0"}
    genome = gk.load(
        path, inputs="0,1", response_field="gain", bias_field="none", **NODE_LIST_OPTIONS
    )
    assert gk.Network(genome)([1, 0])[0] == 4


def test_names_become_labels(write_file):
    document = make_node_list([(0, 3, 1)])
    document["nodes"][0]["name"], document["nodes"][1]["id"] = "speed", "angle"
    genome = gk.load(write_file(json.dumps(document)), **NODE_LIST_OPTIONS)
    assert [genome.node_by_id[node].label for node in genome.inputs] == ["speed", "angle"]


def test_fittest_network_of_a_population_is_selected(write_file):
    genomes = [make_node_list([(0, 3, weight)]) | {"fitness": weight} for weight in (1, 5, 2)]
    genome = gk.load(write_file(json.dumps({"population": genomes})), **NODE_LIST_OPTIONS)
    assert gk.Network(genome)([1, 0])[0] == genome.fitness == 5


def test_defects_are_located(write_file):
    path = write_file(json.dumps(make_node_list([(0, 9, 1), (0, 3, "x")])))
    assert collect_errors(path, **NODE_LIST_OPTIONS) == {
        ("unknown-node", "$.links[0]"),
        ("not-a-number", "$.links[1].weight"),
    }
    with pytest.raises(InvalidError, match="Did you mean 'weight'"):
        gk.load(path, weight_field="wieght", **NODE_LIST_OPTIONS)


def test_unknown_activation_takes_a_formula(write_file):
    document = make_node_list([(0, 3, 1)])
    document["nodes"][3]["activation"] = 4
    path = write_file(json.dumps(document))
    with pytest.raises(UnsupportedError, match="'4' is not built in"):
        gk.load(path, **NODE_LIST_OPTIONS)
    assert gk.Network(gk.load(path, functions={"4": "-x"}, **NODE_LIST_OPTIONS))([2, 0])[0] == -2


FIELD_NAMES = st.sampled_from(["id", "type", "bias", "activation", "from", "to", "weight", "key"])
VALUES = st.recursive(
    st.sampled_from([0, 1, 2, -1, 0.5, 10**30, None, True, "", "input", "output", "bias", "a"]),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(FIELD_NAMES, values),
    max_leaves=6,
)
EDGE_ITEMS = st.lists(st.sampled_from([0, 1, 2, -1, "a"]), min_size=3, max_size=3) | VALUES


@settings(max_examples=30)
@given(st.lists(VALUES, min_size=1, max_size=4), st.lists(EDGE_ITEMS, max_size=3), VALUES)
def test_any_document_loads_or_raises_genomekit_error(tmp_path, nodes, edges, inputs):
    path = tmp_path / "network.json"
    path.write_text(json.dumps({"nodes": nodes, "edges": edges, "inputs": inputs}))
    try:
        genome = gk.load(path, structure_only=True)
    except InvalidError:
        return
    assert len(genome.connections) == len(edges)
    assert "needs a mapping" in str(genome.provenance.unresolved)
