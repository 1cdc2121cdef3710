import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import genomekit as gk
from genomekit.errors import InputError
from genomekit.graph import edits
from genomekit.graph.columns import WEIGHT
from genomekit.graph.table import GenomeTable
from tests.networks import make_random_genome, make_xor_genome

GENOMES = [make_random_genome(seed, hidden_count=seed, recurrent=True) for seed in range(6)]
GENOMES[2] = GENOMES[2].replace(connections=[])
TABLES = [GenomeTable.from_genome(genome) for genome in GENOMES]


@pytest.fixture
def table():
    return GenomeTable.concatenate(TABLES)


@given(st.integers(0, 10_000))
def test_round_trip_keeps_everything_but_the_node_order(seed):
    genome = make_random_genome(seed, recurrent=True)
    actual = GenomeTable.from_genome(genome).to_genome(genome)
    assert actual.replace(nodes=[actual.node_by_id[node.id] for node in genome.nodes]) == genome


def test_a_table_is_a_sequence_of_genomes(table):
    assert len({(genome.steps, genome.warmup) for genome in GENOMES}) > 1
    assert list(table) == [single.to_genome() for single in TABLES]
    assert table[-2:] == [table[4], table[5]]
    assert table.steps.tolist() == [genome.steps for genome in GENOMES]
    assert table.warmup.tolist() == [genome.warmup for genome in GENOMES]
    assert np.diff(table.connection_starts).tolist() == [len(g.connections) for g in GENOMES]
    assert table.hidden_count == sum(range(6))


def test_split_slice_select_and_repeat_agree_with_concatenate(table):
    concatenate = GenomeTable.concatenate
    assert table.split_genomes() == TABLES
    assert table.slice_genomes(1, 4) == concatenate(TABLES[1:4])
    assert concatenate([table.slice_genomes(0, 2), table.slice_genomes(2, 99)]) == table
    assert table.select_genomes([5, 2, 0, 5]) == concatenate([TABLES[i] for i in (5, 2, 0, 5)])
    assert table.select_genomes([2]) == TABLES[2]
    assert table.repeat_genomes(3) == concatenate(TABLES * 3)
    assert pickle.loads(pickle.dumps(table)) == table


def test_slices_keep_their_keys_and_labels():
    genome = make_xor_genome()
    table = replace(GenomeTable.from_genome(genome).repeat_genomes(4, genome), first_key=10)
    assert list(table.slice_genomes(2, 4)) == [genome.replace(key=12), genome.replace(key=13)]


def test_views_and_edits_share_memory_but_copies_do_not():
    table = GenomeTable.from_genome(make_xor_genome())
    copy = table.copy()
    table.connections[:, WEIGHT] = 7
    edits.remove_connection(table, 0)
    assert [connection.weight for connection in table[0].connections] == [7] * 4
    assert table.connection_starts.tolist() == [0, 4]
    assert copy == GenomeTable.from_genome(make_xor_genome()) != table


def test_concatenate_rejects_different_io_counts():
    with pytest.raises(InputError, match=r"got \(inputs, outputs\) = \[\(2, 1\), \(3, 2\)\]"):
        GenomeTable.from_models([make_xor_genome(), GENOMES[0]])


def test_the_cached_table_of_a_genome_is_private(tmp_path):
    genome, equal_genome = (make_random_genome(3, hidden_count=4) for _ in range(2))
    expected = GenomeTable.from_genome(equal_genome)
    table = GenomeTable.from_models([genome])
    assert table == expected
    table.connections[:] = table.nodes[:] = 0
    assert GenomeTable.from_models([genome]) == expected

    assert genome == equal_genome
    assert pickle.dumps(genome) == pickle.dumps(equal_genome)
    for duplicate in copy.copy(genome), copy.deepcopy(genome), genome.model_copy():
        assert not hasattr(duplicate, "_cached_table")
    gk.save(genome, tmp_path / "a.json")
    gk.save(equal_genome, tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    assert GenomeTable.from_models([genome.replace(connections=[])]).connection_count == 0
