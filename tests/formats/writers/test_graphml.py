from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UsageError
from genomekit.model.labels import apply_labels
from tests.networks import make_random_genome, make_random_rows, make_xor_genome


@pytest.mark.parametrize("seed", range(6))
def test_networkx_and_graphml_round_trip(seed, tmp_path):
    genome = make_random_genome(seed, recurrent=True).replace(name="<&>", fitness=1.5)
    genome = apply_labels(genome, ["<a>&amp;", "é\n]]>", '"'])
    assert gk.from_networkx(gk.to_networkx(genome)) == genome
    gk.save(genome, tmp_path / "net.graphml")
    assert gk.from_networkx(nx.read_graphml(tmp_path / "net.graphml", node_type=int)) == genome
    rows = make_random_rows(0, 4, 3)
    string_id_genome = gk.from_networkx(nx.read_graphml(tmp_path / "net.graphml"))
    assert np.array_equal(gk.Network(string_id_genome)(rows), gk.Network(genome)(rows))


def test_graphml_has_the_attributes_of_to_networkx(tmp_path):
    genome = make_random_genome(1, recurrent=True)
    first, *others = genome.connections
    genome = genome.replace(connections=[replace(first, innovation=7), *others])
    gk.save(genome, tmp_path / "net.graphml")
    actual = nx.read_graphml(tmp_path / "net.graphml", int, force_multigraph=True)
    expected = gk.to_networkx(genome)
    assert dict(actual.nodes) == dict(expected.nodes)
    assert dict(actual.edges) == dict(expected.edges)


def test_graphml_escapes_invalid_xml_characters(tmp_path):
    gk.save(apply_labels(make_xor_genome(), ["a\0\x1b", "b"]), tmp_path / "net.graphml")
    assert nx.read_graphml(tmp_path / "net.graphml").nodes["0"]["label"] == r"a\x00\x1b"


def test_from_networkx_reads_user_graph():
    graph = nx.DiGraph([("x", "h", {"weight": np.float32(2)}), ("h", "y")])
    graph.nodes["h"].update(activation="relu", bias=-1)
    genome = gk.from_networkx(graph, inputs=["x"], outputs=["y"])
    assert (gk.Network(genome)([3.0]), genome.output_labels) == ([5.0], ("y",))
    with pytest.raises(UsageError, match="inputs="):
        gk.from_networkx(graph)
    graph.add_edge("y", "h")
    with pytest.raises(InvalidError, match="cycle"):
        gk.from_networkx(graph, inputs=["x"], outputs=["y"])
