"""Test the reader of TensorNEAT against a reference implementation."""

import math
import random

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import UnsettledError
from tests.formats.readers import samples
from tests.formats.readers.assertions import assert_same_outputs, collect_errors
from tests.formats.readers.samples import compute_sigmoid


def test_random_genomes_match_reference(write_file):
    aggregations = {"sum": sum, "product": math.prod, "max": max, "mean": np.mean}
    options = {"num_inputs": 2, "num_outputs": 2, "aggregations": list(aggregations)}
    options |= {"activations": "tanh,sin", "input_transform": "abs", "output_transform": "sigmoid"}
    keys = [0, 1, 2, 3, 11, 40, 41]
    for seed in range(40):
        rng = random.Random(seed)
        nodes = [
            (key, rng.random(), rng.random(), rng.randrange(4), rng.randint(-1, 1)) for key in keys
        ]
        connections = samples.make_random_connections(rng, keys, keys[2:], 14, acyclic=seed % 2)
        steps = len(keys) if seed % 2 else rng.randint(1, 5)

        transform = abs if seed % 2 else float  # A recurrent genome ignores input_transform.

        def compute_outputs(
            row, nodes=nodes, connections=connections, steps=steps, transform=transform
        ):
            values = {}
            for _ in range(steps):
                previous, values = values | dict(enumerate(map(transform, row))), {}
                for key, bias, response, aggregation, activation in nodes:
                    if terms := [
                        w * previous[a] for a, b, w in connections if b == key and a in previous
                    ]:
                        x = bias + response * [*aggregations.values()][aggregation](terms)
                        values[key] = (
                            x if key in (2, 3) else (math.tanh, math.sin, float)[activation](x)
                        )
            return [compute_sigmoid(values[key]) if key in values else 0 for key in (2, 3)]

        step_options = {} if seed % 2 else {"activate_time": steps}
        genome = gk.load(
            write_file(samples.make_tensorneat_file(nodes, connections)), **options, **step_options
        )
        assert_same_outputs(genome, compute_outputs, tolerance=1e-5)


def test_error_names_missing_options(write_file):
    nodes = [(0, 9, 0, 0), (1, 0.5, 0, 1), (2, 0.25, 0, 0)]
    path = write_file(samples.make_tensorneat_file(nodes, [(0, 1, 70, 2.0), (1, 2, 71, 1.0)]))
    with pytest.raises(UnsettledError, match="num_inputs, num_outputs"):
        gk.load(path)
    sizes = {"num_inputs": 1, "num_outputs": 1, "first_output": 2}
    with pytest.raises(UnsettledError, match="activations"):
        gk.load(path, **sizes)
    genome = gk.load(path, activations="relu,tanh", **sizes)
    assert_same_outputs(genome, lambda x: [0.25 + math.tanh(0.5 + 2 * x[0])])
    assert [connection.innovation for connection in genome.connections] == [70, 71]


NODES = [(key, 0, 1, 0, 0) for key in range(2)]
IO_COUNTS = {"num_inputs": 1, "num_outputs": 1}


def test_stacked_genomes_have_their_own_fitness(write_file):
    arrays = {"nodes": [NODES] * 2, "conns": [[(0, 1, 1)], [(0, 1, 2)]], "fitness": [1, 5]}
    members = {f"{name}.npy": samples.make_npy(np.array(rows)) for name, rows in arrays.items()}
    genome = gk.load(write_file(samples.make_zip(members)), **IO_COUNTS)
    assert (genome.fitness, genome.connections[0].weight) == (5, 2)


def test_recurrent_genome_runs_ten_steps_and_records_defaults(write_file, get_notices):
    path = write_file(samples.make_tensorneat_file(NODES, [(0, 1, 1), (1, 1, 1)]))
    assert_same_outputs(gk.load(path, **IO_COUNTS), lambda x: [10 * x[0]])
    assert "aggregations=sum, recurrent=true, activate_time=10" in get_notices()


def test_unrolling_is_limited(monkeypatch, write_file):
    monkeypatch.setattr("genomekit.formats.readers.tensorneat.MAX_NODES", 19)
    path = write_file(samples.make_tensorneat_file(NODES, [(0, 1, 1), (1, 1, 1)]))
    assert len(gk.load(path, **IO_COUNTS).connections) == 19
    assert collect_errors(path, activate_time=11, **IO_COUNTS) == {("too-large", "$")}


def test_outputs_cannot_overlap_inputs(write_file):
    path = write_file(samples.make_tensorneat_file([*NODES, (2, 0, 1, 0, 0)], [(0, 2, 1)]))
    options = {"num_inputs": 2, "num_outputs": 1, "first_output": 1}
    assert collect_errors(path, **options) == {("count-mismatch", "nodes")}
