"""Networks for the viewer's tests, and positions and texts in its page."""

from itertools import pairwise

import numpy as np

from genomekit import Connection, Genome, Node
from genomekit.model import Layer, LayeredModel

WEIGHT, BIAS = 0.12345678901234566, -0.7000000000000001

TWO_PATH_GENOME = Genome(
    inputs=[0, 1],
    outputs=[3, 4],
    nodes=[Node(0, "speed"), Node(1, "angle"), Node(2, None, "relu", BIAS), Node(3), Node(4)],
    connections=[Connection(0, 2, WEIGHT), Connection(2, 3, -2.0), Connection(1, 4, 3.0)],
)


def make_layered_model(*sizes):
    rng = np.random.default_rng(0)
    layers = [
        Layer(
            weights=rng.normal(size=shape) / shape[0] ** 0.5,
            biases=rng.normal(size=shape[1]),
            activation="tanh",
            softmax=index == len(sizes) - 2,
        )
        for index, shape in enumerate(pairwise(sizes))
    ]
    return LayeredModel(layers=tuple(layers))


def locate_node(page, node_id):
    return page.locator(f'.node[data-id="{node_id}"] > rect').first


def get_centre(page, node_id):
    box = locate_node(page, node_id).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def get_node_ids(page, selector):
    return sorted(page.eval_on_selector_all(selector, "all => all.map(e => +e.dataset.id)"))


def get_edge_endpoints(page, selector):
    script = "all => all.map(e => [+e.dataset.source, +e.dataset.target])"
    return sorted(map(tuple, page.eval_on_selector_all(selector, script)))


def sample_lines(page, selector, sample_count):
    """Return evenly spaced screen positions on each line, as the browser measures it."""
    script = """(paths, count) => paths.map((path) => Array.from({ length: count }, (_, i) => {
        const point = path.getPointAtLength(path.getTotalLength() * i / (count - 1));
        const { x, y } = DOMPoint.fromPoint(point).matrixTransform(path.getScreenCTM());
        return [x, y];
    }))"""
    return np.array(
        page.eval_on_selector_all(f"{selector} > path:first-child", script, sample_count)
    )


def get_details(page):
    """Return the name and the other lines of the selected item."""
    script = "all => all.filter(e => e.checkVisibility()).map(e => e.textContent)"
    return page.eval_on_selector_all("#details :is(h2, p, .number > span)", script)


def get_detail_number(page, name):
    (line,) = (line for line in get_details(page) if line.startswith(f"{name} "))
    return float(line.removeprefix(name))


def go_to_node(page, query):
    page.fill("#search", str(query))
    page.press("#search", "Enter")
