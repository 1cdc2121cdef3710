import copy

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import InputError
from tests.networks import make_random_genome, make_random_layered_model, make_random_rows

MODELS = {
    "feed-forward": make_random_genome(3),
    "layered": make_random_layered_model(0, softmax=True),
    **{f"recurrent-{seed}": make_random_genome(seed, recurrent=True) for seed in range(4)},
}
CALLS = {
    "list": lambda network, rows: [network(row) for row in rows.tolist()],
    "tuple": lambda network, rows: [network(tuple(row)) for row in rows.tolist()],
    "array": lambda network, rows: [network(row) for row in rows],
    "batch": lambda network, rows: network(rows),
    "trace": lambda network, rows: [network.trace(row) for row in rows],
}


def make_recording_network(model):
    network = gk.Network(model)
    network.record_calls()
    return network


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_trace_matches_last_row_and_leaves_outputs_unchanged(model, call):
    network, plain, reference = make_recording_network(model), gk.Network(model), gk.Network(model)
    for seed, row_count in enumerate([1, 5, 60]):
        rows = make_random_rows(seed, row_count, 3)
        np.testing.assert_equal(call(network, rows), call(plain, rows))
        expected = [reference.trace(row) for row in rows][-1]
        for _ in range(2):
            inputs, node_values = network.trace_last_call()
            np.testing.assert_equal(inputs, rows[-1])
            np.testing.assert_equal(node_values, expected)


@pytest.mark.parametrize("make_inputs", [list, np.array, lambda row: np.array([row])])
def test_trace_is_unaffected_when_caller_reuses_its_inputs(make_inputs):
    network, inputs = make_recording_network(MODELS["layered"]), make_inputs([1.0, 2.0, 3.0])
    network(inputs)
    inputs[0] = 9.0
    assert network.trace_last_call().inputs.tolist() == [1, 2, 3]


@pytest.mark.parametrize("model", [MODELS["feed-forward"], MODELS["layered"]])
def test_invalid_call_and_empty_batch_are_not_recorded(model):
    network = make_recording_network(model)
    network([1.0, 2.0, 3.0])
    with pytest.raises(InputError):
        network([4.0, 5.0])
    network(np.empty((0, 3)))
    assert network.trace_last_call().inputs.tolist() == [1, 2, 3]


def test_trace_is_none_before_first_call_and_after_reset():
    network = make_recording_network(MODELS["recurrent-0"])
    assert network.trace_last_call() is None
    network([1.0, 2.0, 3.0])
    network.reset()
    assert network.trace_last_call() is None
    network([1.0, 2.0, 3.0])
    assert network.trace_last_call() is not None


def test_other_networks_and_copies_do_not_record():
    network = make_recording_network(MODELS["feed-forward"])
    for other in gk.Network(network.model), copy.deepcopy(network):
        for call in CALLS.values():
            call(other, make_random_rows(0, 2, 3))
        assert other.trace_last_call() is None
    assert network.trace_last_call() is None
