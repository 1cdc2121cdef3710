import pickle

import numpy as np
import pytest

import genomekit as gk
from genomekit import graph
from genomekit.codegen.plan import build_plan
from genomekit.graph.table import GenomeTable
from genomekit.runtime.simd.lanes import WIDTH
from genomekit.runtime.simd.packing import pack_table
from genomekit.runtime.simd.rows import SimdRowEvaluator
from genomekit.tasks.data.kernel import evaluate_rows
from tests.formulas import (
    ARGUMENTS,
    REFERENCES,
    SWISH,
    assert_columns_match,
    make_formula_genome,
    make_mixed_genome,
)
from tests.networks import make_random_rows, make_xor_genome

GENOME = make_formula_genome(REFERENCES)
ROWS = ARGUMENTS[:, None]


def test_generated_python_matches_numpy():
    network = gk.Network(GENOME)
    assert_columns_match([network(row) for row in ROWS.tolist()])


def test_batch_evaluator_matches_numpy():
    assert_columns_match(gk.Network(GENOME)(np.tile(ROWS, (3, 1)))[: len(ROWS)])


def test_kernel_matches_numpy():
    assert_columns_match(SimdRowEvaluator(build_plan(GENOME))(ROWS, []))


@pytest.mark.parametrize("formula", REFERENCES)
def test_layered_model_matches_numpy(formula):
    activation = gk.Activation("formula", formula=formula)
    layer = gk.Layer(weights=[[1.0]], biases=[0.0], activation=activation)
    assert_columns_match(gk.Network(gk.LayeredModel(layers=[layer]))(ROWS), [formula])


def test_population_kernel_applies_each_lanes_formula():
    genomes = [make_mixed_genome(seed, 2, 1, seed % 9) for seed in range(40)] + [make_xor_genome()]
    rows = make_random_rows(0, 20, 2)
    batch = pack_table(GenomeTable.from_models(genomes))
    outputs = np.empty((batch.block_count, len(rows), WIDTH))
    for block in range(batch.block_count):
        evaluate_rows(batch.tables, block, *batch.allocate_buffers(block), outputs[block], rows)
    actual = outputs.transpose(0, 2, 1).reshape(-1, len(rows))[batch.result_indexes]
    expected = [gk.Network(genome)(rows)[:, 0] for genome in genomes]
    np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-14)


def test_table_operations_keep_formulas():
    genomes = [make_xor_genome(), make_mixed_genome(1, 2, 1), make_mixed_genome(2, 2, 1)]
    table = pickle.loads(pickle.dumps(GenomeTable.from_models(genomes)))
    table = table.copy().repeat_genomes(2).select_genomes([0, 4, 2]).slice_genomes(0, 3)
    rows = make_random_rows(0, 5, 2)
    for part, genome in zip(table.split_genomes(), genomes, strict=True):
        np.testing.assert_array_equal(gk.Network(part[0])(rows), gk.Network(genome)(rows))


def test_split_connection_inserts_a_formula():
    child = graph.split_connection(make_xor_genome(), 0, activation=SWISH)
    assert [node.activation.formula for node in child.nodes].count(SWISH.formula) == 1


def test_simplify_folds_a_constant_formula_node():
    genome = make_formula_genome(["x + 2", "1 / x"]).replace(connections=[])
    simplified = gk.simplify(genome)
    assert [simplified.node_by_id[key].activation.formula for key in (1, 2)] == [None, "1 / x"]
    assert gk.Network(simplified)([0.5]) == [2.0, np.inf]


def test_networkx_round_trip_keeps_formulas():
    genome = make_mixed_genome(3)
    assert gk.from_networkx(gk.to_networkx(genome)) == genome
