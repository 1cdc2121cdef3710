from dataclasses import replace

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import genomekit as gk
from genomekit import graph
from genomekit.graph.columns import ID
from genomekit.graph.table import GenomeTable
from genomekit.runtime.simd import layout, population
from genomekit.runtime.simd.evaluation import evaluate_block, load_output
from genomekit.runtime.simd.lanes import WIDTH, broadcast_scalar, store_lanes
from genomekit.runtime.simd.layout import LANE_COUNT
from genomekit.runtime.simd.packing import pack_table
from tests.networks import make_random_genome


@given(st.integers(0, 10_000))
def test_packed_order_is_a_topological_order_of_the_live_nodes(seed):
    genome = make_random_genome(seed, hidden_count=seed % 12, recurrent=True)
    table = GenomeTable.from_genome(genome)
    batch = pack_table(table, broadcast=True)
    row_by_id = dict(zip(table.nodes[:, ID].tolist(), batch.value_rows.tolist(), strict=True))
    live_ids = graph.upstream(genome, genome.outputs)
    pass_through_ids = {i for i in genome.inputs if genome.node_by_id[i] == gk.Node(i)}
    slot_rows = sorted(row_by_id[node_id] for node_id in live_ids - pass_through_ids)
    assert slot_rows == list(range(genome.input_count, batch.count_rows(0)))
    edges = graph.dependency_graph(genome, delayed=False).subgraph(live_ids).edges
    assert all(row_by_id[source] < row_by_id[target] for source, target in edges)


def test_scores_do_not_depend_on_the_chunk_size(monkeypatch):
    genomes = [make_random_genome(seed, 2, 1, hidden_count=seed) for seed in range(12)]
    expected = gk.score(genomes, "xor")
    monkeypatch.setattr(population, "_MAX_CHUNK_CONNECTIONS", 20)
    assert len(list(population._split_into_chunks(GenomeTable.from_models(genomes)))) > 5
    np.testing.assert_array_equal(gk.score(genomes, "xor"), expected)


def run_population(genomes, rows):
    """Return the kernel's outputs shaped (genome, row, output), and whether any slot is sparse."""
    batch = pack_table(GenomeTable.from_models(genomes))
    outputs = np.empty((batch.block_count, len(rows), genomes[0].output_count, WIDTH))
    for block in range(batch.block_count):
        evaluate_rows(batch.tables, block, *batch.allocate_buffers(block), rows, outputs[block])
    blocks, lanes = np.divmod(batch.result_indexes, WIDTH)
    return outputs[blocks, :, :, lanes], len(batch.tables.sparse_weights) > 0


@numba.njit(error_model="numpy")
def evaluate_rows(packed, block, values, terms, rows, outputs):
    clock = 0
    for index in range(len(rows)):
        for column in range(rows.shape[1]):
            store_lanes(values, column, broadcast_scalar(rows[index, column]))
        lane_count = packed.blocks[block, LANE_COUNT]
        clock = evaluate_block(packed, block, lane_count, values, terms, clock)
        for column in range(outputs.shape[1]):
            store_lanes(outputs[index], column, load_output(packed, block, values, column))


@pytest.fixture(params=["dense", "sparse"])
def layout_name(request, monkeypatch):
    monkeypatch.setattr(layout, "_SPARSE_TERM_COST", 1e9 if request.param == "dense" else -1e9)
    return request.param


def make_summing_genome(seed):
    """Return a genome that the sparse layout accepts, with every activation and scaled inputs."""
    genome = make_random_genome(seed, 3, 2, hidden_count=seed % 20)
    formula = gk.Activation("formula", formula="x / (1 + x * x)")
    nodes = [replace(node, aggregation="sum", start=0) for node in genome.nodes]
    nodes = [replace(node, activation=formula) if node.id == seed % 9 else node for node in nodes]
    return genome.replace(
        nodes=nodes, connections=[replace(c, gate=None) for c in genome.connections]
    )


def test_outputs_equal_those_of_network_and_do_not_depend_on_the_block(layout_name):
    genomes = [make_summing_genome(seed) for seed in range(70)]
    genomes += [
        make_random_genome(seed, 3, 2, hidden_count=5, recurrent=True).replace(steps=7)
        for seed in range(9)
    ]
    rows = np.random.default_rng(0).normal(size=(4, 3))
    outputs, has_sparse_slot = run_population(genomes, rows)
    assert has_sparse_slot == (layout_name == "sparse")
    for genome, actual in zip(genomes, outputs, strict=True):
        network = gk.Network(genome)
        np.testing.assert_allclose(actual, [network(row) for row in rows.tolist()], 1e-9, 1e-9)
        np.testing.assert_array_equal(run_population([genome], rows)[0][0], actual)


def test_both_layouts_give_identical_outputs(monkeypatch):
    genomes = [make_summing_genome(seed) for seed in range(100, 200)]
    rows, results = np.random.default_rng(0).normal(size=(4, 3)), []
    for cost in 1e9, -1e9:
        monkeypatch.setattr(layout, "_SPARSE_TERM_COST", cost)
        results.append(run_population(genomes, rows)[0])
    np.testing.assert_array_equal(*results)


def test_only_dissimilar_genomes_get_the_sparse_layout():
    genomes = [make_summing_genome(seed) for seed in range(19, 659, 20)]
    assert run_population(genomes, np.ones((1, 3)))[1]
    assert not run_population(genomes[:1] * WIDTH, np.ones((1, 3)))[1]


@pytest.mark.parametrize("gate", [None, 1])
def test_an_infinite_source_gives_the_result_of_network(layout_name, gate):
    def make_genome(*weights):
        connections = [gk.Connection(2, 3, weight, gate=gate) for weight in weights]
        return gk.Genome(
            inputs=[0, 1],
            outputs=[3],
            nodes=list(map(gk.Node, range(4))),
            connections=[gk.Connection(0, 2, 1e300), gk.Connection(1, 3, 2.0), *connections],
        )

    genomes = [make_genome(0.0), make_genome(-0.0), make_genome(2.0, -1.0), make_genome(1.0)]
    genomes.append(make_genome())
    expected = [gk.Network(genome)([1e300, 1.0])[0] for genome in genomes]
    np.testing.assert_array_equal(expected, [np.nan, np.nan, np.nan, np.inf, 2.0])
    outputs, _ = run_population(genomes, np.array([[1e300, 1.0]]))
    np.testing.assert_array_equal(outputs.ravel(), expected)


def test_genomes_share_edges_in_any_order_of_their_connections():
    rng, input_count = np.random.default_rng(0), 50
    genomes = [
        gk.Genome(
            inputs=range(input_count),
            outputs=[input_count],
            nodes=list(map(gk.Node, range(input_count + 1))),
            connections=[
                gk.Connection(source, input_count, 1.0)
                for source in rng.permutation(input_count).tolist()
            ],
        )
        for _ in range(WIDTH)
    ]
    assert len(pack_table(GenomeTable.from_models(genomes)).tables.weights) == input_count
