"""Every evaluator and export computes the same aggregations, and propagates NaN."""

import math
from itertools import product

import numpy as np
import pytest

import genomekit as gk
from genomekit.codegen.plan import build_plan
from genomekit.model import AGGREGATIONS
from genomekit.runtime.simd.rows import SimdRowEvaluator
from genomekit.training.algorithms.gradients import build_forward_pass
from genomekit.training.weight_spaces import make_weight_space
from tests.corpus import FIXTURE_INPUTS_DIRECTORY
from tests.formats.writers import runtimes
from tests.networks import make_random_rows
from tests.runtime import reference


def run_evaluator(evaluator, genome, rows, directory):
    match evaluator:
        case "row":
            return np.array([gk.Network(genome)(row) for row in rows.tolist()])
        case "rows":
            return gk.Network(genome)(rows)
        case "kernel":
            return SimdRowEvaluator(build_plan(genome))(rows, [])
        case "backprop":
            space = make_weight_space(genome)
            return build_forward_pass(space)(space.encode_model(genome), rows)[0]
    gk.save(genome, directory / f"network{evaluator}")
    return runtimes.run_export(directory / f"network{evaluator}", rows, genome.output_count)


EVALUATORS = ["row", "rows", "kernel", "backprop", ".py", ".onnx"]
EVALUATORS.append(pytest.param(".c", marks=runtimes.needs_compiler))


@pytest.mark.parametrize("evaluator", EVALUATORS)
@pytest.mark.parametrize("term_count", [2, 3, 4])
def test_aggregations_match_reference_and_propagate_nan(evaluator, term_count, tmp_path):
    outputs = [gk.Node(10 + i, aggregation=name) for i, name in enumerate(AGGREGATIONS)]
    genome = gk.Genome(
        inputs=range(term_count),
        outputs=[node.id for node in outputs],
        nodes=[*map(gk.Node, range(term_count)), *outputs],
        connections=[gk.Connection(i, node.id, 0.5) for node in outputs for i in range(term_count)],
    )
    rows = np.array(list(product([-3.0, -2.0, 1.0, 3.0, math.nan], repeat=term_count)))
    actual = run_evaluator(evaluator, genome, rows, tmp_path)
    has_nan = np.isnan(rows).any(axis=1)
    assert np.isnan(actual[has_nan]).all()
    expected = [
        [reference.AGGREGATIONS[name](terms) for name in AGGREGATIONS]
        for terms in (0.5 * rows[~has_nan]).tolist()
    ]
    np.testing.assert_allclose(actual[~has_nan], expected, rtol=1e-15)


@pytest.mark.parametrize("evaluator", EVALUATORS)
def test_nan_from_constant_node_reaches_output(evaluator, tmp_path):
    genome = gk.load(FIXTURE_INPUTS_DIRECTORY / "nan-into-max.json")
    with np.errstate(all="ignore"):
        assert np.isnan(
            run_evaluator(evaluator, genome, make_random_rows(0, 80, 2), tmp_path)
        ).all()
