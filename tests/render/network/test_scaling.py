"""Standardised weights."""

from dataclasses import replace

import numpy as np
import pytest

import genomekit as gk
from genomekit import Activation, Connection, Genome, Node
from genomekit.model.input_scale import make_scale_metadata
from genomekit.model.records import Provenance, TaskRecord
from genomekit.render.network.scaling import find_input_scale, inherit_input_scale
from genomekit.render.network.viewport import VisibleSubgraph
from tests.networks import make_random_layered_model
from tests.render.diagram.helpers import ParsedSvg, get_tooltip_lines

SCALE = make_scale_metadata([5000, 0], [1000, 0.001])


def make_folded_genome(metadata=SCALE):
    """Return tanh(2 z0 + 0.25 z1 + 1) of the standardised inputs z, for raw inputs."""
    return Genome(
        inputs=[0, 1],
        outputs=[2],
        nodes=[Node(0), Node(1), Node(2, "y", "tanh", bias=-9.0)],
        connections=[Connection(0, 2, 0.002), Connection(1, 2, 250.0)],
        metadata=metadata,
    )


def list_magnitudes(model):
    return [edge.magnitude for edge in VisibleSubgraph(model).view.edges]


def test_diagram_shows_standardised_weights_and_says_so():
    svg = ParsedSvg(gk.draw(make_folded_genome()))
    assert {"+2", "+0.25", "tanh, bias +1"} <= set(svg.texts)
    widths = [float(svg.get_line_attributes(source, 2)["stroke-width"]) for source in (0, 1)]
    assert widths[0] > 2 * widths[1]
    assert "standardised: per standard deviation" in svg.full_text
    assert get_tooltip_lines(svg.get_edge(0, 2))[1:] == ["weight 0.002", "standardised 2"]
    assert ParsedSvg(gk.draw(make_folded_genome(), strongest=1)).endpoints == [(0, 2)]


@pytest.mark.parametrize("options", [{"raw_weights": True}, {"values": [1, 1]}])
def test_raw_weights_and_values_are_not_standardised(options):
    svg = ParsedSvg(gk.draw(make_folded_genome(), **options))
    assert "+250" in svg.texts
    assert "standardised" not in svg.full_text


def test_animations_agree_with_diagrams():
    assert list_magnitudes(make_folded_genome()) == pytest.approx([2, 0.25])
    assert VisibleSubgraph(make_folded_genome()).note == "standardised weights"
    inherited = inherit_input_scale(make_folded_genome({}), make_folded_genome())
    assert list_magnitudes(inherited) == pytest.approx([2, 0.25])


def test_a_scaler_in_an_input_node_is_not_applied_twice():
    genome = make_folded_genome()
    scaler = Node(0, activation=Activation("identity", in_scale=0.001, in_shift=-5.0))
    connections = [Connection(0, 2, 2.0), genome.connections[1]]
    genome = genome.replace(nodes=[scaler, *genome.nodes[1:]], connections=connections)
    assert list_magnitudes(genome) == pytest.approx([2, 0.25])


def test_a_range_is_used_only_if_it_is_far_from_one():
    wide, narrow = ({"input_range": [[0, high], [-1, 1]]} for high in (2000, 4))
    assert list_magnitudes(make_folded_genome(wide)) == pytest.approx([2, 250])
    assert "per half range" in gk.draw(make_folded_genome(wide)).notes[-1]
    assert find_input_scale(make_folded_genome(narrow)) is None


def test_a_controller_from_train_is_not_standardised():
    genome = make_folded_genome().replace(provenance=Provenance(tool="genomekit"))
    assert find_input_scale(genome.replace(task=TaskRecord(name="pendulum"))) is None
    assert find_input_scale(genome.replace(task=TaskRecord(name="rows.csv", data="digest")))


def test_weights_into_a_large_linear_output_have_a_unit():
    genome = make_folded_genome().replace(
        nodes=[Node(0), Node(1), Node(2, "price")],
        connections=[Connection(0, 2, 20.0), Connection(1, 2, 2.5e6)],
    )
    svg = ParsedSvg(gk.draw(genome))
    assert {"+2", "+0.25", "Weights into price are in units of 10,000."} <= set(svg.texts)


def test_heat_maps_show_the_same_function_of_standardised_inputs():
    rng = np.random.default_rng(0)
    means, deviations, row = rng.normal(size=40), 10 ** rng.normal(size=40), rng.normal(size=40)
    model = make_random_layered_model(0, (40, 40, 2))
    diagram = gk.draw(model.replace(metadata=make_scale_metadata(means, deviations)))
    expected = gk.Network(model)(means + deviations * row)
    assert gk.Network(diagram.subject)(row) == pytest.approx(expected)
    assert "standardised" in diagram.notes[-1]


def test_a_diff_standardises_both_networks_alike():
    before = make_folded_genome()
    first, second = before.connections
    after = make_folded_genome({}).replace(connections=[replace(first, weight=0.003), second])
    assert "+2 → +3" in ParsedSvg(gk.diff(before, after).draw()).texts


def test_min_max_scale_is_not_described_as_a_standard_deviation():
    metadata = {"input_range": [[0, 4], [-1, 1]]} | make_scale_metadata([2, 0], [2, 1])
    assert "per half range" in gk.draw(make_folded_genome(metadata)).notes[-1]


def test_coloured_heat_maps_have_standardised_biases():
    metadata = make_scale_metadata(np.full(40, 2000.0), np.ones(40))
    model = make_random_layered_model(0, (40, 3, 2)).replace(metadata=metadata)
    colouring = gk.Colouring("loss", connections=np.ones(model.weight_count).tolist())
    expected, actual = (gk.draw(model, colouring=c).subject.layers[0] for c in (None, colouring))
    assert actual.biases == pytest.approx(expected.biases)
    assert (actual.weights == 1).all()
