"""Networks for tests: XOR, and seeded random ones."""

import random
from itertools import pairwise

import numpy as np

from genomekit import Activation, Connection, Genome, Layer, LayeredModel, Node
from genomekit.model import ACTIVATION_FUNCTIONS, AGGREGATIONS


def make_xor_genome():
    return Genome(
        inputs=[0, 1],
        outputs=[3],
        nodes=[Node(0, "a"), Node(1, "b"), Node(2, None, "relu", -1.0), Node(3, "a xor b")],
        connections=[
            Connection(0, 2, 1.0),
            Connection(1, 2, 1.0),
            Connection(0, 3, 1.0),
            Connection(1, 3, 1.0),
            Connection(2, 3, -2.0),
        ],
    )


def _make_random_activation(rng, shapes):
    shape = rng.choice(list(shapes))
    # These would overflow or leave their domain, where runtimes need not agree.
    bounds = {"log": (0.01, None), "exp": (None, 2.0), "square": (-2.0, 2.0), "cube": (-2.0, 2.0)}
    low, high = bounds.get(shape, (None, None))
    parameter = None if ACTIVATION_FUNCTIONS[shape].parameter is None else rng.uniform(0.2, 0.9)
    if rng.random() < 0.5:
        return Activation(shape, low=low, high=high, parameter=parameter)
    return Activation(
        shape,
        in_scale=rng.uniform(-2, 2),
        in_shift=rng.uniform(-0.5, 0.5),
        low=low or rng.choice([None, -1.5]),
        high=high or rng.choice([None, 1.5]),
        out_scale=rng.uniform(-1.2, 1.2),
        out_shift=rng.uniform(-0.5, 0.5),
        parameter=parameter,
    )


def make_random_genome(
    seed,
    input_count=3,
    output_count=2,
    hidden_count=6,
    *,
    recurrent=False,
    gates=True,
    shapes=ACTIVATION_FUNCTIONS,
    aggregations=AGGREGATIONS,
):
    """Return a genome that may use every feature, with its nodes listed in random order."""
    rng = random.Random(seed)
    ids = rng.sample(
        range(-50, 50 + 3 * (input_count + output_count + hidden_count)),
        input_count + output_count + hidden_count,
    )
    nodes = [
        Node(node)
        if index < input_count and rng.random() < 0.7
        else _make_random_node(rng, node, recurrent, shapes, aggregations)
        for index, node in enumerate(ids)
    ]
    connections = []
    for index in range(input_count, len(ids)):
        for _ in range(rng.choice([0, 1, 2, 2, 3, 3, 4, 5])):
            delayed = recurrent and rng.random() < 0.3
            connections.append(
                Connection(
                    rng.choice(ids if delayed else ids[:index]),
                    ids[index],
                    rng.uniform(-1, 1),
                    delayed=delayed,
                    gate=rng.choice(ids[:index]) if gates and rng.random() < 0.15 else None,
                    enabled=rng.random() < 0.9,
                )
            )
    rng.shuffle(nodes)
    rng.shuffle(connections)
    return Genome(
        inputs=ids[:input_count],
        outputs=[*rng.sample(ids[input_count:-1], output_count - 1), ids[-1]],
        nodes=nodes,
        connections=connections,
        steps=rng.choice([1, 1, 2, 3]) if recurrent else 1,
        warmup=rng.choice([0, 0, 2]) if recurrent else 0,
    )


def _make_random_node(rng, node, recurrent, shapes, aggregations):
    return Node(
        node,
        activation=_make_random_activation(rng, shapes),
        bias=rng.uniform(-1, 1),
        response=rng.choice([1.0, rng.uniform(-1.2, 1.2)]),
        aggregation=rng.choice(list(aggregations)) if rng.random() < 0.5 else "sum",
        start=rng.choice([0, 0, 0, 0, 1, 3]) if recurrent else 0,
    )


def make_random_layered_model(seed, sizes=(3, 4, 2), activation="tanh", softmax=False):
    rng = np.random.default_rng(seed)
    layers = [
        Layer(
            weights=rng.normal(size=shape), biases=rng.normal(size=shape[1]), activation=activation
        )
        for shape in pairwise(sizes)
    ]
    return LayeredModel(layers=[*layers[:-1], layers[-1].replace(softmax=softmax)])


def make_random_rows(seed, row_count, column_count):
    return np.random.default_rng(seed).uniform(-1.5, 1.5, (row_count, column_count))
