"""The viewer runs its network, and agrees with `Network`."""

import numpy as np
import pytest

import genomekit as gk
from genomekit import Connection, Genome, Node
from genomekit.graph.conversion import to_genome
from genomekit.model.input_range import make_range_metadata
from genomekit.model.input_scale import make_scale_metadata
from genomekit.model.records import Provenance
from genomekit.render.diagram.viewer import execution
from genomekit.render.network.values import build_value_view
from tests.render.diagram.helpers import make_dense_genome
from tests.render.web.helpers import (
    BIAS,
    TWO_PATH_GENOME,
    WEIGHT,
    get_centre,
    get_detail_number,
    get_details,
    go_to_node,
    make_layered_model,
)

RECURRENT_GENOME = Genome(
    inputs=[0, 1],
    outputs=[4],
    nodes=[
        *(Node(0, None, "tanh", 0.2), Node(1), Node(2, None, "sigmoid", 0.1, start=3)),
        *(Node(3, None, "sin", aggregation="product"), Node(4, None, "tanh")),
    ],
    connections=[
        *(Connection(0, 2, 1.5), Connection(2, 2, -0.8, delayed=True), Connection(1, 3, 0.7)),
        *(Connection(0, 3, 2.0, gate=2), Connection(3, 4, 1.1), Connection(2, 4, 0.3)),
        Connection(4, 4, 0.9, delayed=True),
    ],
    steps=2,
    warmup=1,
)


def enter_row(page, row):
    page.fill("#input-row", ", ".join(map(repr, np.asarray(row, float).tolist())))


def get_outputs(page):
    return page.eval_on_selector_all("#outputs output", "all => all.map(e => +e.title)")


def check_all_values(page, genome, rows):
    view = build_value_view(genome, rows)
    values = page.evaluate("nodes.map((node) => [node.id, getShownValue(node)])")
    assert dict(values) == pytest.approx({n: node.value for n, node in view.nodes.items()})
    terms = page.evaluate("edges.map((e) => [e.sourceId, e.targetId, getShownValue(e)])")
    assert {(source, target): term for source, target, term in terms} == pytest.approx(
        {(edge.source, edge.target): edge.term for edge in view.edges}
    )


def get_line_style(page, source):
    script = "path => ['stroke', 'strokeWidth'].map((name) => getComputedStyle(path)[name])"
    return page.eval_on_selector(f'.weight[data-source="{source}"] > path', script)


def test_field_and_slider_update_nodes_and_connections(open_viewer):
    metadata = make_range_metadata(np.array([[0.0, -4.0], [2000.0, 4.0]]))
    page = open_viewer(TWO_PATH_GENOME.replace(metadata=metadata))
    label = page.locator('.link[data-source="1"] > text')
    weight_style, weight_text = get_line_style(page, 1), label.text_content()
    page.fill('[aria-label="speed, exact"]', "30")
    slider = page.locator('#inputs [aria-label="angle"]').bounding_box()
    page.mouse.click(slider["x"] + 1, slider["y"] + slider["height"] / 2)
    hidden_value = 30 * WEIGHT + BIAS
    assert get_outputs(page) == [-2 * hidden_value, -12]
    assert page.input_value('#inputs [aria-label="speed"]') == "30"
    assert page.locator(".node-value").all_text_contents() == ["30", "−4", "3", "−6.01", "−12"]
    assert get_line_style(page, 1)[0] == "rgb(238, 138, 29)" != weight_style[0]
    assert label.text_content() == "−12"
    page.mouse.click(*get_centre(page, 2))
    assert get_detail_number(page, "value") == hidden_value
    page.click("text=from speed")
    assert get_detail_number(page, "term") == 30 * WEIGHT

    page.uncheck("#show-values")
    assert get_line_style(page, 1) == weight_style
    assert label.text_content() == weight_text
    assert not page.is_visible("#step")


def test_slider_works_by_touch(open_viewer):
    page = open_viewer(TWO_PATH_GENOME, is_phone=True)
    page.touchscreen.tap(*get_centre(page, 1))
    slider = page.locator("#details [type=range]").bounding_box()
    page.touchscreen.tap(slider["x"] + slider["width"] - 2, slider["y"] + slider["height"] / 2)
    assert get_detail_number(page, "value") == 1
    assert get_outputs(page) == [0, 3]


def test_invalid_row_is_reported_and_changes_nothing(open_viewer):
    page = open_viewer(TWO_PATH_GENOME, values=[0, 2])
    for text, message in (
        ("1", "Expected 2 numbers, got 1."),
        ("1 x", 'Expected a number, got "x".'),
    ):
        page.fill("#input-row", text)
        assert (page.inner_text("#input-row-error"), get_outputs(page)) == (message, [0, 6])
    page.fill("#input-row", "[0, −1e0]")
    assert (page.inner_text("#input-row-error"), get_outputs(page)) == ("", [0, -3])


def test_step_and_reset_of_recurrent_network(open_viewer):
    rows = [[0.5, -1.0], [0.25, 0.75], [-2.0, 0.1]]
    page = open_viewer(RECURRENT_GENOME)
    for index, row in enumerate(rows):
        if index:
            page.click("#step")
        enter_row(page, [9, 9])  # Changing the inputs repeats the call from the same state.
        enter_row(page, row)
        check_all_values(page, RECURRENT_GENOME, rows[: index + 1])
    assert page.inner_text("#call-count") == "call 3"
    assert get_outputs(page) == pytest.approx(gk.Network(RECURRENT_GENOME)(rows)[-1])
    page.click("#reset-state")
    check_all_values(page, RECURRENT_GENOME, rows[-1:])
    check_all_values(open_viewer(RECURRENT_GENOME, values=rows), RECURRENT_GENOME, rows)


def test_filtered_diagram_runs_whole_network(open_viewer):
    genome, row = make_dense_genome(60, 10, input_count=6), np.linspace(-1, 1, 6)
    page = open_viewer(genome, strongest=5, feeding=1)
    enter_row(page, row)
    assert get_outputs(page) == pytest.approx(gk.Network(genome)(row))


def test_dead_node_has_a_value(open_viewer):
    genome = TWO_PATH_GENOME.replace(
        nodes=[*TWO_PATH_GENOME.nodes, Node(5)],
        connections=[*TWO_PATH_GENOME.connections, Connection(1, 5, 4.0)],
    )
    page = open_viewer(genome, show_dead=True, values=[0, 2])
    assert page.text_content('.node[data-id="5"] .node-value') == "8"


def test_small_layered_model_runs_as_nodes(open_viewer):
    model, row = make_layered_model(3, 4, 2), [0.3, -1.2, 0.8]
    check_all_values(open_viewer(model, values=row), to_genome(model), row)


@pytest.mark.parametrize("options", [{}, {"input_shape": (2, 3), "feeding": 2, "strongest": 1001}])
def test_layer_heat_maps_show_values(open_viewer, options):
    model, row = make_layered_model(6, 70, 40, 3), np.array([1, 0, 0, 0, 0, -0.5])
    page = open_viewer(model, **options)
    enter_row(page, row)
    expected = gk.Network(model).trace(row)
    assert get_outputs(page) == pytest.approx([expected[n] for n in (116, 117, 118)])
    go_to_node(page, 80)
    assert get_detail_number(page, "value") == pytest.approx(expected[80])
    page.click("text=from unit 7 of layer 1")
    weight = model.layers[1].weights[7, 4]
    assert get_detail_number(page, "term") == pytest.approx(weight * expected[13])
    if not options:
        script = "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]"
        pixels = np.reshape(page.locator("canvas").nth(1).evaluate(script), (6, 70, 4))
        is_orange = pixels[..., 0] > pixels[..., 2]
        terms = row[:, None] * model.layers[0].weights
        assert is_orange[terms < -0.1].all()
        assert not is_orange[terms >= 0].any()


def test_adjacency_matrix_runs(open_viewer):
    genome, row = make_dense_genome(1400, 610), np.linspace(-1, 1, 20)
    page = open_viewer(genome, values=row)
    check_all_values(page, genome, row)
    go_to_node(page, 300)
    page.locator(".item-button").first.click()
    name = get_details(page)[0]
    box = page.locator(".marker.selection").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert page.inner_text("#tooltip").splitlines()[0] == name


def test_structure_only_network_says_why_it_cannot_run(open_viewer):
    provenance = Provenance(tool="test", unresolved=("the <b>activation</b> is not stored",))
    for model in (TWO_PATH_GENOME, make_layered_model(6, 40, 3)):
        page = open_viewer(model.replace(provenance=provenance))
        assert "the <b>activation</b> is not stored" in page.inner_text("#run")
        assert page.locator("#run input:visible").count() == 0
        go_to_node(page, 1)
        assert get_details(page)[1] == "input node 1"


def test_oversized_model_states_the_limit(open_viewer, monkeypatch):
    monkeypatch.setattr(execution, "MAX_EMBEDDED_WEIGHTS", 359)
    page = open_viewer(make_layered_model(6, 40, 3))
    assert "It has 360 weights, and a page holds 359." in page.inner_text("#run")
    page.locator(".link > image").first.click(force=True)
    assert get_details(page)[0] == "6 × 40"


def test_terms_of_a_standardised_diagram_exclude_the_input_means(open_viewer):
    genome = Genome(
        inputs=[0, 1],
        outputs=[2],
        nodes=[Node(0, "year"), Node(1, "rate"), Node(2, None, "tanh", -201.0)],
        connections=[Connection(0, 2, 0.1), Connection(1, 2, 1000.0)],
        metadata=make_scale_metadata([2000, 0.001], [2, 0.001]),
    )
    page = open_viewer(genome)
    enter_row(page, [2001, 0.003])
    labels = [page.text_content(f'.link[data-source="{source}"] > text') for source in (0, 1)]
    assert labels == ["0.1", "2"]
    assert page.locator(".node-value").all_text_contents() == ["2001", "3e−3", "0.97"]


def test_heat_map_terms_exclude_the_input_means(open_viewer):
    model, means = make_layered_model(40, 3, 2), np.full(40, 2000.0)
    page = open_viewer(model.replace(metadata=make_scale_metadata(means, np.ones(40))))
    enter_row(page, means + 1)
    terms = page.evaluate("""() => {
        const terms = [];
        const matrix = heatMaps.find((map) => map.kind === "matrix");
        matrix.forEachValue((row, column, term) => terms.push(term));
        return terms;
    }""")
    assert sorted(terms) == pytest.approx(sorted(model.layers[0].weights.flat))
