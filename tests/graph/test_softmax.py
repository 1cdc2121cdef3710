from dataclasses import replace
from pathlib import Path

import pytest

import genomekit as gk
from genomekit import Connection, graph
from genomekit.graph.diff import align_genomes
from genomekit.graph.softmax import find_softmax_nodes
from tests.networks import make_random_layered_model, make_xor_genome

MODEL = make_random_layered_model(0, (2, 2, 3), softmax=True).replace(metadata={"note": 1})
GENOME = graph.to_genome(MODEL)
RECORD = {
    "logits": [7, 8, 9],
    "maximum": 10,
    "exponentials": [12, 13, 14],
    "reciprocal": 11,
    "outputs": [4, 5, 6],
}
SOFTMAX_NODES, NO_NODES = ({4, 5, 6}, {10, 11}), (set(), set())


def edit_node(node_id, **changes):
    nodes = [replace(node, **changes) if node.id == node_id else node for node in GENOME.nodes]
    return GENOME.replace(nodes=nodes)


def edit_last_connection(**changes):
    *connections, last = GENOME.connections
    return GENOME.replace(connections=[*connections, replace(last, **changes)])


def append_connection(source, target):
    return GENOME.replace(connections=[*GENOME.connections, Connection(source, target, 1.0)])


def test_to_genome_records_the_softmax_in_a_version_1_file(tmp_path):
    gk.save(GENOME, tmp_path / "genome.json")
    genome = gk.load(tmp_path / "genome.json")
    assert (genome.version, genome.metadata) == (1, {"note": 1, "softmax_nodes": [RECORD]})
    assert find_softmax_nodes(genome) == SOFTMAX_NODES


def test_genomes_without_a_softmax_have_no_record():
    for genome in make_xor_genome(), graph.to_genome(make_random_layered_model(0)):
        assert (genome.metadata, find_softmax_nodes(genome)) == ({}, NO_NODES)


def test_each_softmax_layer_has_a_record():
    genome = graph.to_genome(MODEL.replace(layers=[x.replace(softmax=True) for x in MODEL.layers]))
    assert find_softmax_nodes(genome) == ({2, 3, 4, 5, 6}, {9, 10, 16, 17})


def test_a_file_without_the_record_is_migrated_and_draws_the_same():
    genome = gk.load(Path(__file__).parents[1] / "fixtures" / "softmax-genome-v1.json")
    assert (genome.metadata, find_softmax_nodes(genome)) == ({}, SOFTMAX_NODES)
    svg = gk.draw(genome).to_svg()
    assert "softmax" in svg
    assert svg == gk.draw(genome.replace(metadata={"softmax_nodes": [RECORD]})).to_svg()


@pytest.mark.parametrize(
    "genome",
    [
        edit_node(4, label="cat"),
        edit_node(7, bias=5.0, activation="relu"),
        append_connection(0, 7),
        gk.simplify(GENOME),
        graph.split_connection(GENOME, 0, index=0),
        gk.from_networkx(gk.to_networkx(GENOME)),
    ],
)
def test_the_record_survives_edits_outside_the_softmax(genome):
    assert genome.metadata["softmax_nodes"] == [RECORD]
    assert find_softmax_nodes(genome) == SOFTMAX_NODES


@pytest.mark.parametrize(
    "genome",
    [
        edit_node(4, bias=1.0),
        edit_node(12, activation="tanh"),
        edit_last_connection(weight=2.0),
        edit_last_connection(enabled=False),
        append_connection(0, 5),
        GENOME.replace(outputs=[4, 5, 6, 10]),
        GENOME.replace(
            nodes=[*GENOME.nodes, gk.Node(99)],
            connections=[*GENOME.connections, Connection(11, 99, 1.0)],
        ),
        graph.split_connection(GENOME, 0, index=len(GENOME.connections) - 1),
        make_xor_genome().replace(metadata=GENOME.metadata),
    ],
)
def test_a_stale_record_is_ignored(genome):
    assert genome.metadata["softmax_nodes"] == [RECORD]
    assert find_softmax_nodes(genome) == NO_NODES
    assert "softmax" not in gk.draw(genome).to_svg()


@pytest.mark.parametrize(
    "value", [None, 3, "text", [[]], [{}], [RECORD | {"logits": [7]}], [RECORD | {"outputs": []}]]
)
def test_a_malformed_record_is_ignored(value):
    assert find_softmax_nodes(GENOME.replace(metadata={"softmax_nodes": value})) == NO_NODES


def test_align_genomes_renumbers_the_record():
    before, after = align_genomes(MODEL, make_random_layered_model(0, (2, 5, 3), softmax=True))
    assert find_softmax_nodes(before) == find_softmax_nodes(after) == ({7, 8, 9}, {13, 14})
