"""A parser for diagram SVG, and genomes of extreme shapes."""

import random
from xml.etree import ElementTree

from genomekit import Connection, Genome, Node

SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"

SPECIAL_NAMES = [
    "a:b",
    "back\\slash \\N\\",
    'say "hi"',
    "<b>bold</b>",
    "</script><script>alert(1)",
    "R&D &amp; $x$",
    "same",
    "same",
    "vitesse é Ω ж 速度",
]


class ParsedSvg:
    def __init__(self, diagram):
        self.root = ElementTree.fromstring(diagram.to_svg())
        self.width, self.height = (int(self.root.get(side)) for side in ("width", "height"))
        self.texts = [text.text for text in self.root.iter(f"{SVG_NAMESPACE}text")]
        self.full_text = " ".join(self.texts)
        groups = list(self.root.iter(f"{SVG_NAMESPACE}g"))
        self.nodes = {int(g.get("data-id")): g for g in groups if g.get("class") == "node"}
        self.edges = [group for group in groups if group.get("class") == "link weight"]
        self.endpoints = sorted(map(get_endpoints, self.edges))

    def get_edge(self, source, target):
        (edge,) = (group for group in self.edges if get_endpoints(group) == (source, target))
        return edge

    def get_line_attributes(self, source, target):
        return self.get_edge(source, target).find(f"{SVG_NAMESPACE}path").attrib

    def get_position(self, node_id):
        transform = self.nodes[node_id].get("transform", "translate(0 0)")
        return complex(*map(float, transform.removeprefix("translate(").rstrip(")").split()))

    def assert_fits_page(self):
        long_side, short_side = max(self.width, self.height), min(self.width, self.height)
        assert long_side <= 3 * short_side
        texts = self.root.iter(f"{SVG_NAMESPACE}text")
        assert min(float(text.get("font-size")) for text in texts) * 1600 / long_side >= 9.5


def get_endpoints(group):
    return int(group.get("data-source")), int(group.get("data-target"))


def get_tooltip_lines(group):
    return group.find(f"{SVG_NAMESPACE}title").text.splitlines()


def make_labelled_genome(names):
    output_id = len(names)
    return Genome(
        inputs=range(output_id),
        outputs=[output_id],
        nodes=[Node(node_id, name) for node_id, name in enumerate([*names, names[0]])],
        connections=[Connection(source, output_id, 1.0 + source) for source in range(output_id)],
    )


def make_chain_genome(depth):
    return Genome(
        inputs=[0],
        outputs=[depth],
        nodes=[Node(node_id, activation="tanh") for node_id in range(depth + 1)],
        connections=[Connection(source, source + 1, 1.0 + source % 3) for source in range(depth)],
    )


def make_dense_genome(connection_count, hidden_count, input_count=20, output_count=5, seed=0):
    """Return a feed-forward genome with many skip connections and no dead nodes."""
    rng = random.Random(seed)
    first_output = input_count + hidden_count
    node_count = first_output + output_count
    pairs = set()
    for node in range(input_count, first_output):
        pairs |= {(rng.randrange(node), node), (node, rng.randrange(node + 1, node_count))}
    while len(pairs) < connection_count:
        target = rng.randrange(input_count, node_count)
        pairs.add((rng.randrange(min(target, first_output)), target))
    tanh_nodes = [
        Node(node, None, "tanh", rng.gauss(0, 1)) for node in range(input_count, node_count)
    ]
    return Genome(
        inputs=range(input_count),
        outputs=range(first_output, node_count),
        nodes=[*map(Node, range(input_count)), *tanh_nodes],
        connections=[Connection(*pair, rng.gauss(0, 1)) for pair in sorted(pairs)],
    )
