from dataclasses import replace
from random import Random
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import genomekit as gk
from genomekit import graph
from genomekit.errors import UsageError
from genomekit.graph import edits
from genomekit.graph.table import GenomeTable
from tests.networks import make_random_genome, make_random_rows, make_xor_genome

OPERATORS = [graph.add_connection, graph.split_connection, graph.change_value]
SEEDS = st.integers(0, 10_000)


@given(SEEDS, st.booleans(), st.lists(st.sampled_from(OPERATORS), max_size=25))
def test_mutation_sequences_keep_the_genome_valid(seed, recurrent, operators):
    genome = parent = make_random_genome(seed, hidden_count=seed % 5, recurrent=recurrent)
    rng = Random(seed)
    for operator in operators:
        genome = operator(genome, rng)
    assert gk.validate(genome).ok
    assert nx.is_directed_acyclic_graph(graph.dependency_graph(genome, delayed=False))
    assert (genome.inputs, genome.outputs) == (parent.inputs, parent.outputs)
    assert parent == make_random_genome(seed, hidden_count=seed % 5, recurrent=recurrent)


@given(SEEDS, st.booleans(), st.sampled_from([0, 1000]))
def test_add_connection_on_a_table_equals_the_networkx_operator(seed, recurrent, numpy_threshold):
    genome = parent = make_random_genome(seed, hidden_count=seed % 5, recurrent=recurrent)
    table, table_rng, graph_rng = GenomeTable.from_genome(parent), Random(seed), Random(seed)
    is_changed = True
    while is_changed:
        with patch.object(edits, "_MIN_NUMPY_CONNECTIONS", numpy_threshold):
            is_changed = edits.add_connection(table, table_rng, 0.5)
        child = graph.add_connection(genome, graph_rng, weight=0.5)
        assert (child is not genome) == is_changed
        assert child.connections == table.to_genome().connections
        assert graph_rng.getstate() == table_rng.getstate()
        genome = child


def test_add_connection_stops_at_a_complete_acyclic_graph():
    genome = make_xor_genome().replace(connections=[])
    for seed in range(8):
        genome = graph.add_connection(genome, seed)
    pairs = [(c.source, c.target) for c in genome.connections]
    assert len(set(pairs)) == len(pairs) == 5


def test_add_connection_counts_disabled_connections():
    genome = make_xor_genome()
    genome = genome.replace(connections=[replace(c, enabled=False) for c in genome.connections])
    assert graph.add_connection(genome, 0) is genome


@given(SEEDS)
def test_split_connection_with_identity_keeps_the_outputs(seed):
    genome, rows = make_random_genome(seed, recurrent=True), make_random_rows(seed, 4, 3)
    child = graph.split_connection(genome, seed, activation="identity")
    assert len(child.nodes) == len(genome.nodes) + 1
    np.testing.assert_allclose(gk.Network(child)(rows), gk.Network(genome)(rows), atol=1e-9)


def test_change_value_changes_one_number_and_removes_the_fitness():
    parent = make_xor_genome().replace(fitness=4.0)
    child = graph.change_value(parent, 1)
    before, after = {*parent.nodes, *parent.connections}, {*child.nodes, *child.connections}
    assert (len(after - before), child.fitness, child.input_labels) == (1, None, ("a", "b"))


def test_invalid_arguments_raise_usage_error():
    with pytest.raises(UsageError, match="index 9"):
        graph.split_connection(make_xor_genome(), 0, index=9)
    with pytest.raises(UsageError, match=r"rng must be .*, got str"):
        graph.change_value(make_xor_genome(), "seed")
