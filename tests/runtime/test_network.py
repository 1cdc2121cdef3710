import json
import math
import pickle
import struct
from itertools import pairwise

import numpy as np
import pytest

import genomekit as gk
from genomekit.codegen.plan import build_plan
from genomekit.errors import InputError, UnsettledError
from genomekit.model import ACTIVATION_FUNCTIONS, Provenance
from genomekit.runtime.simd.rows import SimdRowEvaluator
from tests.networks import (
    make_random_genome,
    make_random_layered_model,
    make_random_rows,
    make_xor_genome,
)
from tests.runtime import reference

EXTREME_VALUES = [0.0, 1e-300, 1e-9, 0.3, 1.0, 19.0, 37.0, 708.0, 710.0, 1e300, math.inf]


def make_single_node_genome(activation):
    return gk.Genome(
        inputs=[0],
        outputs=[1],
        nodes=[gk.Node(0), gk.Node(1, activation=activation)],
        connections=[gk.Connection(0, 1, 1.0)],
    )


def run_kernel(genome, rows):
    plan = build_plan(genome)
    return SimdRowEvaluator(plan)(np.array(rows, float), [0.0] * plan.state_size)


def run_row_by_row(model, rows):
    network = gk.Network(model)
    return [network(row) for row in np.asarray(rows).tolist()]


@pytest.mark.parametrize(
    ("shape", "x", "expected"),
    [
        ("sigmoid", math.log(3), 0.75),
        ("tanh", math.log(2), 0.6),
        ("relu", -2, 0),
        ("step", 0, 0),
        ("sign", -0.1, -1),
        ("softsign", -3, -0.75),
        ("softplus", 0, math.log(2)),
        ("softplus", 1000, 1000),
        ("gaussian", 2, math.exp(-4)),
        ("leaky_relu", -2, -0.02),
        ("elu", -math.log(2), -0.5),
        ("reciprocal", 0, 0),
        ("bent_identity", 0.75, 0.875),
        ("sqrt_abs", -9, 3),
        ("quad", 0.5, 0.875),
    ],
)
def test_default_activations_match_known_values(shape, x, expected):
    assert gk.Network(make_single_node_genome(shape))([x]) == [pytest.approx(expected, abs=1e-15)]


@pytest.mark.parametrize("x", [-30.0, -1.234, 0.0, 0.001, 7.5])
def test_schraudolph_sigmoid_matches_bit_manipulation(x):
    (power,) = struct.unpack("<d", struct.pack("<q", int(1072632447 - 1512775 * x) << 32))
    assert gk.Network(make_single_node_genome("schraudolph_sigmoid"))([x]) == [1 / (1 + power)]


@pytest.mark.parametrize("shape", ACTIVATION_FUNCTIONS)
def test_evaluators_agree_on_extreme_inputs(shape):
    xs = np.array(
        [*EXTREME_VALUES, *(-x for x in EXTREME_VALUES), math.nan, *np.linspace(-25, 25, 301)]
    )[:, None]
    layered = gk.LayeredModel(layers=[gk.Layer(weights=[[1]], biases=[0], activation=shape)])
    expected = run_row_by_row(make_single_node_genome(shape), xs)
    np.testing.assert_allclose(run_kernel(make_single_node_genome(shape), xs), expected, rtol=4e-15)
    for model in (make_single_node_genome(shape), layered):
        np.testing.assert_allclose(gk.Network(model)(xs), expected, rtol=4e-15, atol=4e-16)


@pytest.mark.parametrize("recurrent", [False, True])
def test_evaluators_match_reference_implementation(recurrent, tmp_path):
    assert reference.FORMULAS.keys() == ACTIVATION_FUNCTIONS.keys()
    for seed in range(60):
        genome, rows = make_random_genome(seed, recurrent=recurrent), make_random_rows(seed, 70, 3)
        gk.save(genome, tmp_path / "genome.json")
        expected = reference.run_document(
            json.loads((tmp_path / "genome.json").read_text()), rows[:8]
        )
        for outputs in (
            run_row_by_row(genome, rows),
            gk.Network(genome)(rows),
            run_kernel(genome, rows),
        ):
            np.testing.assert_allclose(outputs[:8], expected, rtol=1e-9, atol=1e-9)
            np.testing.assert_allclose(outputs, run_row_by_row(genome, rows), rtol=1e-9, atol=1e-9)


def test_state_carries_between_single_calls_and_large_batches():
    genome = make_random_genome(3, hidden_count=10, recurrent=True, shapes=["tanh"]).replace(
        warmup=2
    )
    rows, network = make_random_rows(0, 50_003, 3), gk.Network(genome)
    outputs = [network(rows[0]), *network(rows[1:-2]), network(rows[-2]), network(rows[-1])]
    np.testing.assert_allclose(outputs, run_row_by_row(genome, rows), atol=1e-9)
    network.reset()
    assert network(rows[0]).tolist() == outputs[0].tolist()
    assert pickle.loads(pickle.dumps(network))([1, 2, 3]) == network([1, 2, 3])


def test_threaded_batch_preserves_row_order():
    genome, rows = make_random_genome(5, hidden_count=30), make_random_rows(1, 100_001, 3)
    outputs = gk.Network(genome)(np.asfortranarray(rows))
    np.testing.assert_allclose(outputs[::500], run_row_by_row(genome, rows[::500]), atol=1e-9)


def test_layered_model_matches_matrix_arithmetic():
    model, rows = (
        make_random_layered_model(0, (3, 40, 2), softmax=True),
        make_random_rows(0, 2000, 3),
    )
    first, last = model.layers
    powers = np.exp(
        np.tanh(np.tanh(rows @ first.weights + first.biases) @ last.weights + last.biases)
    )
    expected = powers / powers.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(gk.Network(model)(rows), expected)
    np.testing.assert_allclose(run_row_by_row(model, rows[:3]), expected[:3])
    assert gk.Network(model).trace(rows[0])[44] == pytest.approx(expected[0, 1])


@pytest.mark.parametrize(
    "model", [make_xor_genome(), make_random_layered_model(0, (2, 3, 1))], ids=str
)
def test_call_accepts_numeric_inputs_and_rejects_others(model):
    network = gk.Network(model)
    expected = network([1.0, 0.0])
    assert isinstance(expected, list)
    for row in ((1, 0), [True, False], list(np.float32([1, 0])), np.array([1, 0])):
        assert list(network(row)) == expected
    assert network([[1, 0]] * 2).shape == (2, 1)
    assert network(np.empty((0, 2))).shape == (0, 1)
    for row in (
        [],
        [1.0],
        [1.0, 2.0, 3.0],
        [1.0, None],
        ["a", "b"],
        [[1, 2], [3]],
        np.ones((2, 2, 2)),
    ):
        with pytest.raises(InputError):
            network(row)


def test_invalid_row_leaves_state_unchanged():
    connections = [gk.Connection(0, 2, 1.0), gk.Connection(1, 2, 1.0)]
    connections.append(gk.Connection(2, 2, 1.0, delayed=True))
    nodes = list(map(gk.Node, range(3)))
    network = gk.Network(
        gk.Genome(inputs=[0, 1], outputs=[2], nodes=nodes, connections=connections)
    )
    assert network([1.0, 2.0]) == [3.0]
    with pytest.raises(InputError, match="real numbers, got the dtype object"):
        network([1.0, None])
    assert network([0.0, 0.0]) == [3.0]


def test_trace_returns_hidden_values():
    assert gk.Network(make_xor_genome()).trace([1, 1]) == {0: 1, 1: 1, 2: 1, 3: 0}


def test_network_rejects_structure_only_model():
    unresolved = make_xor_genome().replace(
        provenance=Provenance(tool="t", unresolved=["own function"])
    )
    with pytest.raises(UnsettledError, match="own function"):
        gk.Network(unresolved)


def test_deep_and_wide_genomes_load_and_run(tmp_path):
    depth = 100_000
    chain = gk.Genome(
        inputs=[0],
        outputs=[depth],
        nodes=[gk.Node(node, bias=1.0) for node in range(depth, -1, -1)],
        connections=[gk.Connection(a, b, 1.0) for a, b in pairwise(range(depth + 1))],
    )
    gk.save(chain, tmp_path / "chain.json")
    network = gk.Network(gk.load(tmp_path / "chain.json"))
    assert network([0.5]) == [depth + 1.5]
    assert network(np.zeros((300, 1))).tolist() == [[depth + 1]] * 300
    wide = make_single_node_genome("identity").replace(
        connections=[gk.Connection(0, 1, 2.0)] * 20_000
    )
    assert gk.Network(wide)([1.0]) == [40_000]
