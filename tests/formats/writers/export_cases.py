"""Networks that together use every feature of the statement generator, with rows to run."""

from functools import cache
from typing import NamedTuple

import numpy as np

import genomekit as gk
from genomekit import Connection, Genome, Node
from genomekit.graph.conversion import to_genome
from genomekit.model import ACTIVATION_FUNCTIONS, AGGREGATIONS
from genomekit.model.labels import apply_labels
from tests.formulas import ARGUMENTS, REFERENCES, RIPPLE, make_formula_genome, make_mixed_genome
from tests.networks import (
    make_random_genome,
    make_random_layered_model,
    make_random_rows,
    make_xor_genome,
)

LABELS = ['*/ "; </script> ${1} $body `', '"""\n\\\r{x}\0 é\u2028\U0001f600\'\\']
MAGNITUDES = np.array([0, 1e-9, 3e-4, 3e-3, 0.09, 0.5, 1, 7, 40, 100, 700, 720, 1e5, 1e200])


class ExportCase(NamedTuple):
    model: Genome | gk.LayeredModel
    rows: np.ndarray

    def assert_matches(self, actual, name, tolerance=1e-9):
        expected = gk.Network(self.model)(self.rows)
        actual = np.reshape(actual, expected.shape)
        np.testing.assert_allclose(actual, expected, tolerance, tolerance, err_msg=name)


def make_activation_genome(shapes=ACTIVATION_FUNCTIONS):
    """Return a genome with one input, and an output for each of `shapes`."""
    outputs = [Node(node_id, None, shape) for node_id, shape in enumerate(shapes, start=1)]
    return Genome(
        inputs=[0],
        outputs=[node.id for node in outputs],
        nodes=[Node(0), *outputs],
        connections=[Connection(0, node.id, 1.0) for node in outputs],
    )


def make_aggregation_genome():
    """Return a genome with an output for each aggregation, with a gate and a delay."""
    outputs = [Node(i, aggregation=name) for i, name in enumerate(AGGREGATIONS, start=3)]
    connections = [
        connection
        for node in outputs
        for connection in (
            Connection(0, node.id, 0.5),
            Connection(1, node.id, -1.5, gate=2),
            Connection(2, node.id, 1.0),
            Connection(0, node.id, 0.75, delayed=True),
        )
    ]
    return Genome(
        inputs=[0, 1, 2],
        outputs=[node.id for node in outputs],
        nodes=[*map(Node, range(3)), *outputs],
        connections=connections,
    )


def make_dense_recurrent_genome(size):
    """Return a genome in which each of `size` nodes reads 3 inputs and all of their last values."""
    rng, node_ids = np.random.default_rng(0), range(3, 3 + size)
    return Genome(
        inputs=[0, 1, 2],
        outputs=node_ids[:2],
        nodes=[*map(Node, range(3)), *(Node(i, None, "tanh", 0.1) for i in node_ids)],
        connections=[
            Connection(source, target, rng.uniform(-0.2, 0.2), delayed=source >= 3)
            for target in node_ids
            for source in range(3 + size)
        ],
        steps=2,
        warmup=1,
    )


@cache
def get_structure_cases():
    """Return the cases whose values are moderate, by name."""
    models = {
        "feed_forward": make_random_genome(0, 3, 4, 14),
        "recurrent": make_random_genome(1, 3, 4, 14, recurrent=True).replace(steps=3, warmup=2),
        "aggregations": make_aggregation_genome(),
        "recurrent_formulas": make_mixed_genome(3, recurrent=True),
        "softmax": make_random_layered_model(0, (3, 5, 4, 2), "sigmoid", softmax=True),
        "log_softmax": make_random_layered_model(1, (3, 4, 3), RIPPLE, softmax="log"),
        "softmax_genome": to_genome(make_random_layered_model(2, (3, 4, 5), softmax=True)),
        "dense_genome": to_genome(make_random_layered_model(3, (3, 24, 24, 2))),
        "dense_recurrent": make_dense_recurrent_genome(24),
        "constant": Genome(
            inputs=[0],
            outputs=[1, 2],
            nodes=[Node(0), Node(1, None, "sigmoid", 0.5), Node(2, bias=1.0, start=2)],
        ),
        "labels": apply_labels(make_xor_genome(), LABELS),
    }
    return {
        name: ExportCase(model, make_random_rows(0, 6, model.input_count))
        for name, model in models.items()
    }


@cache
def get_cases():
    """Return those cases, and every activation and formula at extreme arguments."""
    arguments = np.concatenate([MAGNITUDES, -MAGNITUDES])[:, None]
    return get_structure_cases() | {
        "activations": ExportCase(make_activation_genome(), arguments),
        "formulas": ExportCase(make_formula_genome(REFERENCES), ARGUMENTS[:, None]),
    }
