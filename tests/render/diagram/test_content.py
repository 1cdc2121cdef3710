"""The nodes, edges, labels and notes in a diagram."""

import json
from itertools import combinations

import numpy as np
import pytest

import genomekit as gk
from genomekit import Connection, Genome, Node
from genomekit.errors import InputError, UnsettledError, UsageError
from genomekit.graph.conversion import to_genome
from genomekit.model import Provenance
from genomekit.render.theme import THEMES, parse_rgb
from tests.corpus import list_cases
from tests.networks import make_random_genome, make_random_layered_model, make_xor_genome
from tests.render.diagram.helpers import (
    SVG_NAMESPACE,
    ParsedSvg,
    get_tooltip_lines,
    make_chain_genome,
    make_dense_genome,
)


def draw_svg(model, **options):
    return ParsedSvg(gk.draw(model, **options))


def make_all_features_genome():
    return Genome(
        inputs=[0, 1],
        outputs=[3, 4],
        steps=2,
        nodes=[
            *(Node(0, "x"), Node(1, "y")),
            Node(2, activation="tanh", bias=0.5, aggregation="max"),
            *(Node(3, "left"), Node(4, "right"), Node(5)),
        ],
        connections=[
            Connection(0, 2, 1.0),
            Connection(2, 2, 0.25, delayed=True),
            Connection(2, 3, -2.0, gate=1),
            Connection(1, 4, 3.0),
            Connection(0, 4, 0.5, enabled=False),
            Connection(0, 5, 0.1),
        ],
    )


def test_svg_has_names_activations_biases_and_weights():
    svg = draw_svg(make_xor_genome(), title="XOR")
    assert {"XOR", "a", "b", "a xor b", "relu", "bias −1", "−2", "+1"} <= set(svg.texts)
    assert svg.get_position(0).real == svg.get_position(1).real < svg.get_position(2).real
    assert svg.get_position(2).real < svg.get_position(3).real
    assert svg.get_position(0).imag < svg.get_position(1).imag


@pytest.mark.parametrize("theme", THEMES.values(), ids=THEMES)
def test_stroke_encodes_sign_in_greyscale_and_magnitude_as_width(theme):
    svg = draw_svg(make_xor_genome(), theme=theme.name)
    positive, negative = svg.get_line_attributes(0, 2), svg.get_line_attributes(2, 3)
    assert (positive["stroke"], negative["stroke"]) == (theme.positive, theme.negative)
    assert "stroke-dasharray" in negative
    assert "stroke-dasharray" not in positive
    assert float(negative["stroke-width"]) > float(positive["stroke-width"])
    greys = [np.dot(parse_rgb(c), (0.3, 0.59, 0.11)) for c in (theme.positive, theme.negative)]
    assert abs(greys[0] - greys[1]) > 50
    assert svg.root.find(f"{SVG_NAMESPACE}rect").get("fill") == theme.background


def test_delays_gates_aggregations_and_steps_are_drawn():
    svg = draw_svg(make_all_features_genome())
    assert svg.endpoints == [(0, 2), (1, 4), (2, 2), (2, 3)]
    for text in ("delayed one step", "gate: multiplies", "max → tanh", "2 steps a call"):
        assert text in svg.full_text
    assert "gated by y" in get_tooltip_lines(svg.get_edge(2, 3))
    assert "Not shown: 1 disabled connection; 1 dead node with 1 connection." in svg.texts


@pytest.mark.parametrize(
    "options", [{"everything": True}, {"show_dead": True, "show_disabled": True}]
)
def test_options_include_disabled_connections_and_dead_nodes(options):
    svg = draw_svg(make_all_features_genome(), **options)
    assert (len(svg.nodes), len(svg.edges)) == (6, 6)
    assert {"disabled", "dead node"} <= set(svg.texts)
    assert "Not shown" not in svg.full_text


def test_part_of_nodes_merge_into_owner():
    svg = draw_svg(
        Genome(
            inputs=[0],
            outputs=[1],
            nodes=[Node(0), Node(1, activation="tanh"), Node(2, bias=0.75, part_of=1)],
            connections=[
                Connection(0, 2, 2.0),
                Connection(2, 2, 0.5, delayed=True),
                Connection(2, 1, 1.0),
            ],
        )
    )
    assert svg.endpoints == [(0, 1), (1, 1)]
    assert "tanh, bias +0.75" in svg.texts


def test_part_of_cycle_merges_into_one_node():
    nodes = [Node(0), Node(1, part_of=2), Node(2, part_of=1), Node(3, part_of=0)]
    connections = [Connection(node, node + 1, 1.0) for node in range(3)]
    svg = draw_svg(Genome(inputs=[0], outputs=[3], nodes=nodes, connections=connections))
    assert len(svg.nodes) == 3
    assert {0, 3} < set(svg.nodes)


def test_softmax_is_drawn_as_activation():
    svg = draw_svg(to_genome(make_random_layered_model(0, (3, 4, 2), softmax=True)))
    assert (len(svg.nodes), len(svg.edges)) == (9, 20)
    assert "tanh, softmax" in get_tooltip_lines(svg.nodes[8])


def test_values_match_evaluator():
    svg = draw_svg(make_xor_genome(), values=[1, 1])
    assert "value 1" in get_tooltip_lines(svg.nodes[2])
    assert "value 0" in get_tooltip_lines(svg.nodes[3])
    assert "carries -2" in get_tooltip_lines(svg.get_edge(2, 3))


def test_delayed_term_uses_previous_step():
    model, rows = make_all_features_genome(), [[0.3, 1.0], [-0.9, 2.0]]
    svg = draw_svg(model, values=rows)
    assert f"value {gk.Network(model)(rows)[-1, 0]:.6g}" in get_tooltip_lines(svg.nodes[3])
    state = 0.0
    for x in (0.3, 0.3, -0.9):
        state = np.tanh(0.5 + max(x, 0.25 * state))
    assert f"carries {0.25 * state:.6g}" in get_tooltip_lines(svg.get_edge(2, 2))


def test_overflowing_values_are_drawn():
    model = make_xor_genome().replace(
        connections=[Connection(0, 3, 1e308), Connection(1, 3, -1e308)]
    )
    assert "value nan" in get_tooltip_lines(draw_svg(model, values=[9, 9]).nodes[3])


@pytest.mark.parametrize("output", ["left", 0, "0"])
def test_feeding_keeps_upstream_nodes(output):
    svg = draw_svg(make_all_features_genome(), feeding=output)
    assert svg.endpoints == [(0, 2), (2, 2), (2, 3)]
    assert "Only what feeds left: 1 other node and 1 connection are not shown." in svg.texts


def test_feeding_rejects_ambiguous_name():
    with pytest.raises(UsageError, match="feeding='y' matches 2 outputs"):
        gk.draw(make_all_features_genome(), output_names=["y", "y"], feeding="y")


def test_strongest_keeps_largest_weights():
    svg = draw_svg(make_all_features_genome(), strongest=2)
    assert svg.endpoints == [(1, 4), (2, 3)]
    assert "strongest 2 of 4 connections" in svg.full_text


def test_guesses_appear_in_notes():
    model = make_xor_genome().replace(
        provenance=Provenance(tool="t", unresolved=["no step size. Give one."])
    )
    assert "Guessed: no step size." in draw_svg(model).texts
    with pytest.raises(UnsettledError):
        gk.draw(model, values=[0, 1])


def test_unused_inputs_are_collapsed():
    model = Genome(
        inputs=range(200),
        outputs=[200],
        nodes=list(map(Node, range(201))),
        connections=[Connection(7, 200, 1.0)],
    )
    assert {"7 more", "in 7", "192 more"} <= set(draw_svg(model).texts)
    assert len(draw_svg(model, everything=True).nodes) == 201


@pytest.mark.parametrize(
    ("shape", "right_id", "below_id"), [((6, 8), 1, 8), ((4, 4, 3), 3, 12), ((3, 4, 4), 1, 4)]
)
def test_input_shape_arranges_inputs_as_grid(shape, right_id, below_id):
    svg = draw_svg(make_random_layered_model(0, (48, 2)), input_shape=shape)
    step = svg.get_position(right_id) - svg.get_position(0)
    assert step.real > 0 == step.imag
    assert svg.get_position(below_id) - svg.get_position(0) == pytest.approx(step * 1j, abs=0.2)


def test_layer_size_selects_blocks_or_node_link():
    wide = make_random_layered_model(0, (784, 128, 10), softmax=True)
    svg = draw_svg(wide)
    assert {"784 inputs", "128 units", "784 × 128", "out 9"} <= set(svg.texts)
    assert "it shows the strongest" in svg.full_text
    filtered = draw_svg(wide, feeding=3, values=np.ones(784), strongest=5000)
    assert {"1 output", "out 3", "Only the strongest 5,000 of 100,480 weights."} <= {
        *filtered.texts
    }
    assert "64 units" in draw_svg(to_genome(make_random_layered_model(0, (24, 64, 4)))).texts
    small = draw_svg(make_random_layered_model(0, (4, 32, 2)))
    assert len(small.edges) == 192
    assert len({small.get_position(node).real for node in range(4, 36)}) == 1


@pytest.mark.parametrize(
    ("make_model", "note"),
    [
        (lambda: make_chain_genome(30), "29 hidden"),
        (lambda: make_chain_genome(500), "not written out"),
        (lambda: make_chain_genome(20_000), "20,000 connections are shown as a map"),
        (lambda: make_dense_genome(5_000, 500), "strongest 1,000 of 5,000"),
        (lambda: make_dense_genome(20_000, 300), "20,000 connections are shown as a map"),
        (lambda: make_dense_genome(6_000, 10, input_count=5_000), "Inputs are in rows of"),
        (lambda: make_dense_genome(30, 5, input_count=5_000), "are folded"),
        (lambda: make_dense_genome(300, 10, output_count=64), "Lines without an arrow"),
        (lambda: make_dense_genome(900, 10, output_count=900), "shown as a map"),
        (lambda: make_random_layered_model(0, [5] * 200), "183 of 199 layers are not shown"),
        (lambda: make_random_layered_model(0, (1, 5_000, 1)), "it shows the strongest"),
        (lambda: make_xor_genome().replace(connections=[]), "1 dead node"),
        (lambda: make_xor_genome().replace(name="long " * 9_000), "long long"),
    ],
)
def test_large_network_fits_page_and_notes_omissions(make_model, note):
    svg = draw_svg(make_model())
    svg.assert_fits_page()
    assert note in svg.full_text


@pytest.mark.parametrize("seed", range(40))
def test_nodes_of_random_genomes_do_not_overlap(seed):
    model = make_random_genome(seed, 1 + seed % 7, 1 + seed % 4, seed, recurrent=seed % 2 == 1)
    svg = draw_svg(model, show_dead=True, show_disabled=True)
    svg.assert_fits_page()
    assert svg.endpoints == sorted((c.source, c.target) for c in model.connections)
    assert min(abs(a - b) for a, b in combinations(map(svg.get_position, svg.nodes), 2)) > 16


@pytest.mark.filterwarnings("ignore::genomekit.GenomekitWarning")
@pytest.mark.parametrize("case", list_cases())
def test_corpus_network_fits_page(case):
    svg = draw_svg(case.load())
    svg.assert_fits_page()
    assert svg.edges


@pytest.mark.filterwarnings("ignore::genomekit.GenomekitWarning")
@pytest.mark.parametrize("case", list_cases("neataptic/[ld]*"))
def test_neataptic_diagram_matches_source_file(case):
    source_data = json.loads(case.file.read_text())
    svg = draw_svg(case.load(), everything=True)
    assert len(svg.nodes) == len(source_data["nodes"])
    assert svg.endpoints == sorted((c["from"], c["to"]) for c in source_data["connections"])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"theme": "drak"}, UsageError, "Did you mean 'dark'"),
        ({"feeding": "nothing"}, UsageError, "feeding='nothing' matches no output"),
        ({"strongest": 0}, UsageError, "strongest must be an integer of at least 1, got 0"),
        ({"input_shape": (3, 3)}, UsageError, r"product is 2, got \(3, 3\)"),
        ({"input_shape": 2}, UsageError, "input_shape must be rows, columns"),
        ({"input_names": ["a"]}, UsageError, "expected 2 input names, got 1"),
        ({"values": [1, 2, 3]}, InputError, "takes 2 inputs, but values has 3"),
        ({"values": ["a", "b"]}, InputError, "row of numbers"),
        ({"values": np.zeros((1, 1, 2))}, InputError, r"got shape \(1, 1, 2\)"),
        ({"output_names": ["a"], "feeding": 1}, UsageError, "index from 0 to 0"),
        ({"titel": "x"}, UsageError, "unexpected keyword 'titel'"),
    ],
)
def test_draw_rejects_invalid_arguments(options, error, message):
    with pytest.raises(error, match=message):
        gk.draw(make_xor_genome(), **options)


@pytest.mark.filterwarnings("ignore::genomekit.GenomekitWarning")
@pytest.mark.parametrize("case", list_cases("neat-python/ctrnn-export*"))
def test_ctrnn_integrators_are_hidden(case):
    source_data = json.loads(case.file.read_text())["connections"]
    assert draw_svg(case.load(), everything=True).endpoints == sorted(
        (c["from"], c["to"]) for c in source_data
    )


def test_unrolled_copies_merge_without_duplicate_edges():
    nodes = [Node(0), Node(1, bias=0.5), Node(2, bias=0.5, part_of=1)]
    connections = [Connection(0, 1, 2.0), Connection(0, 2, 2.0), Connection(2, 1, 3.0)]
    svg = draw_svg(Genome(inputs=[0], outputs=[1], nodes=nodes, connections=connections))
    assert svg.endpoints == [(0, 1), (1, 1)]


def test_gating_parts_do_not_change_owner_bias():
    nodes = [Node(0), Node(1), Node(2, part_of=0), Node(3, bias=1.0, part_of=0)]
    connections = [
        Connection(0, 2, 1.0, True),
        Connection(3, 2, 1.0),
        Connection(0, 1, 2.0, gate=2),
    ]
    svg = draw_svg(Genome(inputs=[0], outputs=[1], nodes=nodes, connections=connections))
    assert svg.endpoints == [(0, 1)]
    assert "bias" not in svg.full_text


def test_zero_weights_of_a_layered_model_are_omitted():
    model = gk.LayeredModel(layers=[gk.Layer(weights=[[0.0], [2.0]], biases=[0.0])])
    svg = ParsedSvg(gk.draw(model))
    assert svg.endpoints == [(1, 2)]
    assert "Not shown: 1 weight of 0." in svg.texts
    assert "1 connection" in svg.full_text
    assert len(ParsedSvg(gk.draw(model, everything=True)).endpoints) == 2


def test_dot_legend_explains_gates():
    nodes, connections = [gk.Node(0), gk.Node(1), gk.Node(2)], [gk.Connection(0, 2, 1.0, gate=1)]
    genome = gk.Genome(inputs=[0, 1], outputs=[2], nodes=nodes, connections=connections)
    assert "multiplies a connection by its gate" in gk.draw(genome).to_graphviz().source
