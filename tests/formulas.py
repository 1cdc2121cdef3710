"""Formulas for tests, each with an independent NumPy implementation."""

from dataclasses import replace

import numpy as np

from genomekit import Activation, Connection, Genome, Node
from tests.networks import make_random_genome

REFERENCES = {
    "x / (1 + exp(-x))": lambda x: x / (1 + np.exp(-x)),
    "x * np.tanh(np.log1p(np.exp(x)))": lambda x: x * np.tanh(np.log1p(np.exp(x))),
    "x * sigmoid(1.702 * x)": lambda x: x * (1 / (1 + np.exp(-1.702 * x))),
    "z = 5 * x; z = z / 2; z / (1 + abs(z))": lambda x: 5 * x / 2 / (1 + abs(5 * x / 2)),
    "x if x >= 0 else 0.1 * x": lambda x: np.where(x >= 0, x, 0.1 * x),
    "1 if -1 <= x < 2 else -1": lambda x: np.where((x >= -1) & (x < 2), 1.0, -1.0),
    "2 if x != 1 and not x > 2 or x == 3 else 5": lambda x: np.where(
        (x != 1) & ~(x > 2) | (x == 3), 2.0, 5.0
    ),
    "np.where((x < -1) | (x > 1), 0, x)": lambda x: np.where((x < -1) | (x > 1), 0, x),
    "(x > 0) - (x <= -2)": lambda x: 1.0 * (x > 0) - (x <= -2),
    "(x and 2) + (x or 7)": lambda x: np.where(x == 0, 7, 2 + x),
    "max(-1, min(x, 2, 3))": lambda x: np.clip(x, -1, 2),
    "np.clip(x, -1, 1) + np.maximum(x, log(x))": lambda x: (
        np.clip(x, -1, 1) + np.maximum(x, np.log(x))
    ),
    "u = log(x); u if x < u else x": lambda x: x,
    "math.cos(x) * math.pi": lambda x: np.cos(x) * np.pi,
    "tan(x)": np.tan,
    "sinh(x)": np.sinh,
    "cosh(x)": np.cosh,
    "expm1(x)": np.expm1,
    "log1p(x)": np.log1p,
    "log2(x) + log10(x)": lambda x: np.log2(x) + np.log10(x),
    "sqrt(x)": np.sqrt,
    "atan(x) + np.arcsinh(x)": lambda x: np.arctan(x) + np.arcsinh(x),
    "floor(x) + ceil(x)": lambda x: np.floor(x) + np.ceil(x),
    "x // 2": lambda x: np.floor(x / 2),
    "x % 2": lambda x: x % 2,
    "-x ** 2 + 1": lambda x: 1 - x**2,
    "x ** 7": lambda x: x**7,
    "x ** -1": lambda x: (x + 0.0) ** -1,
    "x ** 1.5": lambda x: x**1.5,
    "(-2) ** x": lambda x: (-2.0) ** x,
    "x ** x": lambda x: x**x,
    "1 / x": lambda x: 1 / (x + 0.0),
    "-1 / -x": lambda x: -1 / (0.0 - x),
    "x / x": lambda x: x / x,
    "x / 0": lambda x: x / 0.0,
    "x + 1 / 0 + exp(1000)": lambda x: x + np.inf,
    "1 / exp(x)": lambda x: 1 / np.exp(x),
    "e = 2; math.e * e": lambda x: np.full_like(x, 2 * np.e),
}
ARGUMENTS = np.array(
    [0.0, -0.0, 1e-12, 0.3, -0.4, 0.75, 1, -1, 2, -2, 3, 2.5, -7.25, 40, -40, 800, -800, 1025,
     1e300, -1e300, np.inf, -np.inf, np.nan]
)  # fmt: skip
SWISH = Activation("formula", formula="x / (1 + exp(-x))", name="swish")
RIPPLE = Activation("formula", 0.5, 0.1, -2.0, None, 1.5, formula="cos(x) if x >= 0 else 1 + x")


def compute_expected(formula):
    with np.errstate(all="ignore"):
        return REFERENCES[formula](ARGUMENTS)


def make_formula_genome(formulas):
    """Return a genome with one input, and an output for each of `formulas`."""
    outputs = [Node(i, None, Activation("formula", formula=f)) for i, f in enumerate(formulas, 1)]
    return Genome(
        inputs=[0],
        outputs=[node.id for node in outputs],
        nodes=[Node(0), *outputs],
        connections=[Connection(0, node.id, 1.0) for node in outputs],
    )


def make_mixed_genome(seed, *sizes, **options):
    """Return a random genome in which two thirds of the nodes have one of two formulas."""
    genome = make_random_genome(seed, *sizes, shapes=["tanh", "softsign"], **options)
    nodes = [
        replace(node, activation=[SWISH, RIPPLE, node.activation][node.id % 3])
        for node in genome.nodes
    ]
    return genome.replace(nodes=nodes)


def assert_columns_match(actual, formulas=REFERENCES):
    """Assert that `actual` has a column for each of `formulas`, with its values at `ARGUMENTS`."""
    for column, formula in zip(np.transpose(actual), formulas, strict=True):
        expected = compute_expected(formula)
        np.testing.assert_allclose(column, expected, rtol=1e-12, atol=1e-15, err_msg=formula)
