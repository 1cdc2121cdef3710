"""Navigation, selection and search in the viewer."""

from dataclasses import replace

import numpy as np
import pytest

import genomekit as gk
from genomekit import Connection, Genome, Node
from genomekit.graph.conversion import to_genome
from genomekit.model.input_scale import make_scale_metadata
from genomekit.render.network.colouring import Colouring
from tests.render.diagram.helpers import SPECIAL_NAMES, make_dense_genome, make_labelled_genome
from tests.render.web.helpers import (
    BIAS,
    TWO_PATH_GENOME,
    WEIGHT,
    get_centre,
    get_detail_number,
    get_details,
    get_edge_endpoints,
    get_node_ids,
    go_to_node,
    locate_node,
    make_layered_model,
    sample_lines,
)

DENSE_GENOME = make_dense_genome(230, 100)


def test_pan_zoom_and_reset(open_viewer):
    page = open_viewer(TWO_PATH_GENOME)
    start, width = get_centre(page, 2), locate_node(page, 2).bounding_box()["width"]
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(start[0] + 60, start[1] + 40, steps=4)
    page.mouse.up()
    end = get_centre(page, 2)
    assert end == pytest.approx((start[0] + 60, start[1] + 40), abs=1)
    assert get_node_ids(page, ".selected") == []
    box = page.get_attribute("svg", "viewBox")
    page.mouse.wheel(0, -400)
    page.wait_for_selector(f'svg:not([viewBox="{box}"])')
    assert locate_node(page, 2).bounding_box()["width"] > 1.5 * width
    assert get_centre(page, 2) == pytest.approx(end, abs=2)
    page.click("#reset")
    assert get_centre(page, 2) == pytest.approx(start, abs=1)


def test_hover_shows_tooltip_and_click_selects_node(open_viewer):
    page = open_viewer(TWO_PATH_GENOME)
    page.mouse.move(*get_centre(page, 2))
    assert page.inner_text("#tooltip").splitlines()[2:] == ["relu", f"bias {BIAS}"]
    page.mouse.click(*get_centre(page, 2))
    assert get_node_ids(page, ".node:not(.dimmed)") == [0, 2, 3]
    assert get_edge_endpoints(page, ".weight:not(.dimmed)") == [(0, 2), (2, 3)]
    page.mouse.click(5, 400)
    assert page.locator(".dimmed").count() == 0


def test_tap_shows_details_and_pinch_zooms(open_viewer):
    page = open_viewer(TWO_PATH_GENOME, is_phone=True)
    x, y = get_centre(page, 2)
    page.touchscreen.tap(x, y)
    assert get_details(page) == ["#2", "hidden node 2", "relu", f"bias {BIAS}"]
    # A finger misses a thin line by several pixels.
    page.touchscreen.tap(*sample_lines(page, '.weight[data-source="0"]', 5)[0, 1] + [0, 8])
    assert get_details(page) == ["speed → #2", f"weight {WEIGHT}"]
    box = page.locator("#details code").first.bounding_box()
    assert 0 < box["y"] < 760 - box["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    width, session = (
        locate_node(page, 2).bounding_box()["width"],
        page.context.new_cdp_session(page),
    )
    for event, offsets in ("Start", (0, 40)), ("Move", (0, 80)), ("End", ()):
        points = [{"x": x + offset, "y": y, "id": i} for i, offset in enumerate(offsets)]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{event}", "touchPoints": points})
    assert locate_node(page, 2).bounding_box()["width"] == pytest.approx(2 * width, rel=0.05)
    assert get_details(page)[0] == "speed → #2"


def test_search_for_id_ignores_other_numbers(open_viewer):
    nodes = [Node(-1, "sensor 21"), Node(121, None, "relu", 0.21), Node(21), Node(1, "out 121")]
    connections = [Connection(-1, 121, 1), Connection(121, 21, 1), Connection(21, 1, 1)]
    page = open_viewer(Genome(inputs=[-1], outputs=[1], nodes=nodes, connections=connections))
    for query, node_id in ("21", 21), ("#21", 21), ("121", 121), ("1", 1), ("-1", -1), ("SENS", -1):
        go_to_node(page, query)
        assert get_node_ids(page, ".matched") == get_node_ids(page, ".selected") == [node_id]
    go_to_node(page, 2)
    assert (page.inner_text("#match-count"), get_node_ids(page, ".selected")) == ("0 found", [])


def test_enter_steps_through_matches_and_zooms_until_readable(open_viewer):
    relu_ids = [25, 60, 110]
    nodes = [replace(n, activation="relu") if n.id in relu_ids else n for n in DENSE_GENOME.nodes]
    page = open_viewer(DENSE_GENOME.replace(nodes=nodes), is_phone=True)
    assert locate_node(page, 25).bounding_box()["width"] < 10
    page.fill("#search", "relu")
    assert page.inner_text("#match-count") == "3 found"
    area, visited_ids = page.locator("#diagram").bounding_box(), []
    for key, number in ("Enter", 1), ("Enter", 2), ("Enter", 3), ("Enter", 1), ("Shift+Enter", 3):
        page.keyboard.press(key)
        assert page.inner_text("#match-count") == f"{number} of 3"
        visited_ids += get_node_ids(page, ".selected")
        assert get_centre(page, visited_ids[-1]) == pytest.approx(
            (area["x"] + area["width"] / 2, area["y"] + area["height"] / 2), abs=1
        )
        assert page.locator(".selected text").first.bounding_box()["height"] >= 13
    assert sorted(visited_ids[:3]) == relu_ids
    assert visited_ids[3:] == [visited_ids[0], visited_ids[2]]


def test_pointer_indicates_nearest_of_close_lines(open_viewer):
    page = open_viewer(make_dense_genome(40, 4, input_count=6, output_count=3))
    lines = sample_lines(page, ".weight", 50) @ [1, 1j]
    centres = np.array([complex(*get_centre(page, node_id)) for node_id in range(13)])
    endpoints = page.eval_on_selector_all(".weight", "all => all.map(e => e.dataset.edge)")
    checked_count = 0
    for index, line in enumerate(lines):
        others = np.delete(lines, index, axis=0)
        others = np.linspace(others[:, :-1], others[:, 1:], 24).ravel()
        for point in line[10:40:2]:
            if 1.5 < np.abs(others - point).min() < 4 and np.abs(centres - point).min() > 25:
                page.mouse.move(point.real, point.imag)
                assert page.get_attribute(".hovered", "data-edge") == endpoints[index]
                checked_count += 1
                break
        if checked_count == 10:
            break
    assert checked_count == 10


def test_pointer_indicates_grid_cell_under_leader_lines(open_viewer):
    # The lines from the first cells of a row cross its last two, of which one has no connection.
    connections = [Connection(source, 24, 1.0 + source) for source in (6, 7, 8, 9, 11)]
    nodes = list(map(Node, range(25)))
    genome = Genome(inputs=range(24), outputs=[24], nodes=nodes, connections=connections)
    page = open_viewer(genome, input_shape=(4, 6))
    (x, y), (next_x, _) = get_centre(page, 6), get_centre(page, 7)
    for column in range(6):
        for offset in (-0.28, 0, 0.28):
            page.mouse.move(x + column * (next_x - x), y + offset * (next_x - x))
            assert (
                page.inner_text("#tooltip").splitlines()[1].startswith(f"input node {6 + column}")
            )


def test_gated_connections_are_downstream_of_their_gate(open_viewer):
    connections = [Connection(0, 2, 1), Connection(1, 3, 2, gate=2), Connection(3, 4, 3)]
    connections.append(Connection(1, 5, 4))
    nodes = list(map(Node, range(6)))
    page = open_viewer(Genome(inputs=[0, 1], outputs=[4, 5], nodes=nodes, connections=connections))
    page.mouse.click(*get_centre(page, 2))
    assert get_edge_endpoints(page, ".weight:not(.dimmed)") == [(0, 2), (1, 3), (3, 4)]
    assert get_node_ids(page, ".node:not(.dimmed)") == [0, 2, 3, 4]
    assert "Gated connections (1)" in page.inner_text("#details")
    page.mouse.click(*get_centre(page, 4))
    assert get_node_ids(page, ".node:not(.dimmed)") == [0, 1, 2, 3, 4]


def test_slider_shows_threshold_and_hides_weaker_edges(open_viewer):
    page = open_viewer(TWO_PATH_GENOME)
    position = sample_lines(page, '.weight[data-source="0"]', 5)[0, 1]
    page.fill("#threshold", "50")
    assert page.inner_text("#threshold-value") == "|weight| ≥ 2"
    assert page.inner_text("#visible-count") == "2 of 3"
    assert get_edge_endpoints(page, ".weight.below-threshold") == [(0, 2)]
    page.mouse.move(*position)
    assert not page.is_visible("#tooltip")


def test_stored_weight_and_bias_are_copied_exactly(open_viewer):
    page = open_viewer(TWO_PATH_GENOME.replace(metadata=make_scale_metadata([5, 0], [1000, 1])))
    page.fill("#threshold", "100")
    assert page.inner_text("#threshold-value") == "|standardised weight| ≥ 123"
    page.mouse.click(*get_centre(page, 2))
    assert get_detail_number(page, "standardised") == pytest.approx(BIAS + 5 * WEIGHT, rel=1e-5)
    page.click('[aria-label="Copy the bias"]')
    assert float(page.evaluate("navigator.clipboard.readText()")) == BIAS
    page.click("text=from speed")
    page.click('[aria-label="Copy the weight"]')
    assert float(page.evaluate("navigator.clipboard.readText()")) == WEIGHT


def test_every_job_works_by_keyboard(open_viewer):
    page = open_viewer(TWO_PATH_GENOME)

    def press_keys(*keys):
        for key in keys:
            page.keyboard.press(key)

    press_keys("Tab", "r", "e", "Enter")
    assert get_node_ids(page, ".selected") == [2]
    press_keys("Escape", "Tab", "End")
    assert page.inner_text("#visible-count") == "1 of 3"
    press_keys("Home", "Tab", "Tab", "Tab", "Tab", "ArrowRight")
    assert get_details(page)[0] == "speed"
    visited_ids = []
    for _ in range(5):
        press_keys("PageDown")
        visited_ids += get_node_ids(page, ".selected")
    assert sorted(visited_ids) == [0, 1, 2, 3, 4]

    press_keys("ArrowRight")
    (x, y), width = get_centre(page, 2), locate_node(page, 2).bounding_box()["width"]
    press_keys("+", "Shift+ArrowRight")
    assert get_centre(page, 2) == pytest.approx((x - 60, y), abs=1)
    assert locate_node(page, 2).bounding_box()["width"] == pytest.approx(1.5 * width, rel=0.02)

    press_keys(
        "Enter", "Tab", "Tab", "Tab", "Enter"
    )  # Past Close and Copy to the first connection.
    assert get_details(page) == ["speed → #2", f"weight {WEIGHT}"]
    press_keys("Tab", "Tab", "Enter")
    assert float(page.evaluate("navigator.clipboard.readText()")) == WEIGHT
    press_keys("Escape", "Tab", "Tab", "Tab", "Tab", "End")  # The slider of the second input.
    assert page.locator("#outputs output").all_inner_texts() == ["0", "3"]


def test_heat_map_cells_have_exact_weights(open_viewer):
    model = make_layered_model(6, 40, 3)
    page = open_viewer(model.replace(metadata=make_scale_metadata([0] * 6, [1000] * 6)))
    box = page.locator(".link > image").first.bounding_box()
    page.mouse.click(box["x"] + box["width"] * 17.5 / 40, box["y"] + box["height"] * 4.5 / 6)
    assert get_details(page)[0] == "in 4 → unit 17 of layer 1"
    assert get_detail_number(page, "weight") == model.layers[0].weights[4, 17]
    standardized = 1000 * model.layers[0].weights[4, 17]
    assert get_detail_number(page, "drawn as") == pytest.approx(standardized, rel=1e-5)
    go_to_node(page, 6 + 17)
    assert get_detail_number(page, "bias") == model.layers[0].biases[17]
    assert "Outgoing connections (3)" in page.inner_text("#details")


@pytest.mark.parametrize("hidden_count", [4, 40])
def test_coloured_diagram_keeps_weight_beside_measure(open_viewer, hidden_count):
    model = make_layered_model(6, hidden_count, 3)
    measures = np.full(len(to_genome(model).connections), 0.25)
    page = open_viewer(model, colouring=Colouring("importance", connections=measures))
    go_to_node(page, 6)
    page.click("text=from in 2")
    assert get_detail_number(page, "weight") == model.layers[0].weights[2, 0]
    assert get_detail_number(page, "importance") == 0.25


def test_selection_lifts_faded_connections(open_viewer):
    page = open_viewer(make_layered_model(13, 16, 16, 3))
    line = page.locator('[data-faded=negative][data-target="20"] > path').first
    script = "path => getComputedStyle(path).stroke"
    faded_colour = line.evaluate(script)
    go_to_node(page, 20)
    assert line.evaluate(script) == "rgb(238, 138, 29)" != faded_colour


def test_diff_has_both_weights_and_does_not_run(open_page):
    connections = [Connection(0, 2, 0.25), *TWO_PATH_GENOME.connections[1:]]
    after = TWO_PATH_GENOME.replace(connections=connections)
    page = open_page(gk.diff(TWO_PATH_GENOME, after).draw)
    page.mouse.click(*sample_lines(page, '.weight[data-source="0"]', 5)[0, 1])
    assert get_details(page) == ["speed → #2", f"weight 0.25, was {WEIGHT}", "changed"]
    assert "compares two networks" in page.inner_text("#run")


def test_viewer_exceeds_static_connection_limit(open_viewer):
    page = open_viewer(make_dense_genome(1_100, 120))
    assert page.inner_text("#visible-count") == "1100 of 1100"


def test_names_stay_text(open_viewer):
    names = [*SPECIAL_NAMES, "<!--<script>", "${body} $script"]
    page = open_viewer(make_labelled_genome(names), title="</title><script>alert(1)</script>")
    assert page.title().startswith("</title><script>")
    assert page.locator("script").count() == 2
    assert page.locator("#inputs .row > span").all_text_contents() == names
    for node_id, name in enumerate(names):
        page.mouse.click(*get_centre(page, node_id))
        assert page.inner_text("#tooltip").splitlines()[0] == get_details(page)[0] == name
    assert page.locator("b").count() == 0
