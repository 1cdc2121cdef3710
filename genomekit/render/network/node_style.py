"""Node shapes: the outline, the activation glyph and the labels."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Literal, NamedTuple

from genomekit.render.canvas.shapes import (
    MIN_FONT_SIZE,
    Group,
    Line,
    RoundedBox,
    Shape,
    Text,
    make_circular_box,
)
from genomekit.render.network import labels
from genomekit.render.network.colouring import ColourRamp
from genomekit.render.network.edge_style import get_change_colour
from genomekit.render.network.glyphs import make_glyph
from genomekit.render.network.labels import LegendEntry
from genomekit.render.network.layout import NodeExtent
from genomekit.render.network.routing import get_loop_height
from genomekit.render.network.view import NetworkView, ViewNode
from genomekit.render.text import (
    format_count,
    format_number,
    measure_text_width,
    sanitize_text,
    truncate_text,
    wrap_text,
)
from genomekit.render.theme import Theme, mix_colours, parse_rgb

_LINE_HEIGHT = 13.5
_NAME_FONT_SIZE = 13.5
_OUTPUT_ARC_WIDTH, _PRINT_OUTPUT_ARC_WIDTH = 80.0, 37.0
_MIN_GLYPH_RADIUS = 6.0
_MAX_PRINT_FORMULAS = 3
_MAX_LEGEND_FUNCTIONS = 20


class SideLabelLimits(NamedTuple):
    """How much of the labels of inputs and outputs a diagram with a physical width shows."""

    max_width: float
    max_lines: int
    has_subtitles: bool


class DetailLevel(NamedTuple):
    """The captions and radius of hidden nodes, and the columns and rows that fit with them."""

    captions: Literal["full", "brief", "none"]
    radius: float
    max_columns: int
    max_rows: int
    side_labels: SideLabelLimits | None = None
    """None on a screen."""


FULL_DETAIL = DetailLevel("full", 18.0, 10, 9)


class NodeStyle:
    """Measures and draws the nodes of `view` at the level `detail`.

    `node_fills` has `#rrggbb` colours, by node id, that replace the default fills.
    """

    def __init__(
        self, view: NetworkView, detail: DetailLevel, theme: Theme, node_fills: Mapping[int, str]
    ) -> None:
        self.node_fills = node_fills
        self._view = view
        self._captions = detail.captions
        self._side_labels = detail.side_labels
        self._label_gap = 5.0 if detail.side_labels else 9.0
        self._theme = theme
        self._ramp = ColourRamp((node.measure for node in view.nodes.values()), theme)
        computed = view.get_nodes("hidden", "output")
        counts = Counter(node.activation_name for node in computed if not node.is_always_zero)
        self._activation_fills = {
            name: theme.category_fills[rank % len(theme.category_fills)]
            for rank, (name, _) in enumerate(counts.most_common())
        }
        # An activation that nearly every hidden node has is named in the legend only.
        counts = Counter(node.activation_name for node in view.get_nodes("hidden"))
        self._dominant_activations = {n for n in counts if counts[n] >= 0.75 * counts.total()}
        self._self_loop_ids = view.find_self_loop_ids()
        self._connected_ids = view.find_connected_ids()
        values = [node.value for node in view.nodes.values() if node.value is not None]
        self._has_values = bool(values)
        self._max_value = max((abs(v) for v in values if v and math.isfinite(v)), default=1.0)
        row_count = len(view.get_ids("input", "collapsed", "constant"))
        self._input_radius = 11.0 if row_count <= 12 else 8.0 if row_count <= 32 else 5.5
        output_radius = max(detail.radius, 15.0) if count_output_rows(view) <= 32 else 8.0
        if detail.side_labels:
            self._input_radius = 6.5 if row_count <= 12 else 4.5
            output_radius = max(detail.radius, 8.0) if count_output_rows(view) <= 16 else 4.5
        self._radii = {"hidden": detail.radius, "output": output_radius}
        self._output_ids = set(view.get_ids("output"))
        self._has_output_arcs = any(
            len(self._output_ids & {source, edge.target}) == 2
            for edge in view.edges
            for source in (edge.source, edge.gate)
        )

    def measure_node(self, node: ViewNode) -> NodeExtent:
        """Return the extent of `node` with its labels and self-loop."""
        radius = self._get_radius(node)
        above = radius + (get_loop_height(radius) + 4) * (node.id in self._self_loop_ids)
        if node.role != "hidden":
            texts = self._make_side_labels(node, radius + self._label_gap)
            half_height = max(
                radius + 1, texts[-1].position.imag + (5.5 if self._side_labels else 7)
            )
            width = max(abs(text.position.real) + text.width for text in texts)
            if node.role == "output" and self._has_output_arcs:
                width += _PRINT_OUTPUT_ARC_WIDTH if self._side_labels else _OUTPUT_ARC_WIDTH
            return NodeExtent(radius, max(above, half_height), half_height, width)
        lines = self._format_caption(node)
        half_width = max([radius, *(measure_text_width(line, MIN_FONT_SIZE) / 2 for line in lines)])
        above += _LINE_HEIGHT * bool(self._format_heading(node))
        below = radius + _LINE_HEIGHT * len(lines) + 2 * bool(lines)
        return NodeExtent(radius, above, below, half_width)

    def draw_node(
        self, node: ViewNode, position: complex, extent: NodeExtent, label_offset: float
    ) -> Group:
        """Return the shapes of `node`. `label_offset` moves an output's name past adjacent arcs."""
        theme, radius = self._theme, extent.radius
        items: list[Shape | Group] = [*self._make_symbol(node, radius)]
        if node.role == "hidden":
            texts = [
                Text(1j * (radius + 9 + _LINE_HEIGHT * row), line, theme.foreground)
                for row, line in enumerate(self._format_caption(node))
            ]
            if heading := self._format_heading(node):
                texts.append(Text(1j * (5 - extent.above), heading, theme.muted))
            for text in texts:  # A backdrop keeps the text legible on top of an edge.
                size = complex(text.width + 4, _LINE_HEIGHT)
                items += [RoundedBox(text.position, size, 4, theme.background, opacity=0.82), text]
        else:
            items += self._make_side_labels(node, radius + self._label_gap + label_offset)
            if label_offset:
                items.append(Line([radius + 4, radius + 4 + label_offset], theme.faint, 1, (1, 3)))
        return make_node_group(node, items, position)

    def get_fill(self, node: ViewNode) -> str:
        """Return the fill colour of `node`, which encodes its value or else its activation."""
        theme = self._theme
        if node.id in self.node_fills:
            return self.node_fills[node.id]
        if node.measure is not None:
            return self._ramp.get_colour(node.measure)
        if node.value is not None:
            ratio = node.value / self._max_value
            return theme.get_value_colour(math.copysign(0.75 * min(abs(ratio), 1.0) ** 0.7, ratio))
        if self._is_inactive(node):
            return theme.background
        if node.role == "input":
            return mix_colours(theme.background, theme.muted, 0.3)
        if node.role == "constant" or node.is_always_zero:
            return theme.panel
        return self._get_activation_fill(node)

    def has_custom_fill(self, node: ViewNode) -> bool:
        """Return whether the caller's colours or numbers set the fill of `node`."""
        return node.id in self.node_fills or node.measure is not None

    def get_text_colour(self, node: ViewNode) -> str:
        """Return the theme's foreground, or its background if that contrasts more with the fill."""
        theme = self._theme
        if not self.has_custom_fill(node):
            return theme.foreground
        luma = _compute_luma(self.get_fill(node))
        return max(theme.foreground, theme.background, key=lambda c: abs(_compute_luma(c) - luma))

    def build_legend(self) -> list[LegendEntry]:
        """Return an entry for each activation and each kind of outline in the view."""
        theme, nodes = self._theme, self._view.get_nodes("hidden", "output")
        variants_by_name: dict[str, dict[str, ViewNode]] = defaultdict(dict)
        for node in nodes:
            if not node.is_always_zero:
                variants_by_name[node.activation_name][labels.describe_activation(node)] = node
        examples = {
            label if len(variants) <= 2 else f"{name}, in {len(variants)} scalings": node
            for name, variants in variants_by_name.items()
            for label, node in variants.items()
        }
        if self._side_labels and len(examples) > _MAX_PRINT_FORMULAS:
            examples = {node.activation_name: node for node in examples.values()}
        entries, radius = [], 7.0 if self._side_labels else 10.0
        for label, node in sorted(examples.items())[:_MAX_LEGEND_FUNCTIONS]:
            circle = make_circular_box(radius, radius, self._get_activation_fill(node), theme.muted)
            glyph = make_glyph(node.node.activation, complex(radius), radius, theme.foreground)
            entries.append(LegendEntry([circle, glyph], sanitize_text(label, 70), 2 * radius))
        if omitted_count := len(examples) - len(entries):
            entries.append(LegendEntry([], f"and {omitted_count:,} more functions", 0))
        side = 1.8 * radius
        if aggregations := sorted({node.node.aggregation for node in nodes} - {"sum"}):
            square = RoundedBox(side / 2, side * (1 + 1j), 3.8, theme.panel, theme.muted)
            entries.append(LegendEntry([square], f"not a sum: {', '.join(aggregations)}", side))
        if any(node.is_dead for node in nodes):
            circle = RoundedBox(side / 2, side * (1 + 1j), side / 2, None, theme.muted, dash=(3, 2))
            entries.append(LegendEntry([circle], "dead node", side))
        return entries

    def list_notes(self) -> list[str]:
        """Return the sentences that explain the captions and state what they omit."""
        nodes, omitted = self._view.get_nodes("hidden"), "Values" if self._has_values else "Biases"
        if self._side_labels and not self._side_labels.has_subtitles:
            return [f"{omitted}{', and names of hidden nodes,' * bool(nodes)} are not written out."]
        if self._captions == "none" and nodes:
            return [f"{omitted} and names of the {len(nodes):,} hidden nodes are not written out."]
        if self._has_values:
            return ["Each node shows its value, and each line the term that it carries."]
        if self._captions == "full" or any(node.change for node in nodes):
            return []
        notes = ["The number under a node is its bias."] * any(node.display_bias for node in nodes)
        if count := sum(node.node.response != 1 or node.node.start > 0 for node in nodes):
            subject = format_count(count, "node")
            notes.append(f"The response or late start of {subject} is not written out.")
        return notes

    def _get_radius(self, node: ViewNode) -> float:
        return self._radii.get(node.role, self._input_radius)

    def _get_activation_fill(self, node: ViewNode) -> str:
        if self._has_values or node.change or self._view.measure_label is not None:
            return self._theme.panel
        return self._activation_fills[node.activation_name]

    def _is_inactive(self, node: ViewNode) -> bool:
        is_input = node.role in ("input", "collapsed")
        return node.is_dead or (is_input and node.id not in self._connected_ids)

    def _make_symbol(self, node: ViewNode, radius: float) -> list[Shape]:
        theme, is_inactive = self._theme, self._is_inactive(node)
        if node.is_collapsed:
            return [make_circular_box(row * 4.5j, 1.2, theme.muted) for row in (-1, 0, 1)]
        outline = theme.faint if is_inactive else theme.foreground
        width = 2.2 if node.role == "output" else 1.2 if radius > 9 else 0.9
        if node.change and node.is_changed:
            outline, width = get_change_colour(node.change, theme), 2.6
        if self._side_labels:
            width *= 0.75
        corner_radius = radius if node.node.aggregation == "sum" else radius * 0.42
        is_dashed = node.change == "removed" or (node.is_dead and node.role == "hidden")
        size, dash = complex(2 * radius, 2 * radius), (3, 2) if is_dashed else None
        body = RoundedBox(0j, size, corner_radius, self.get_fill(node), outline, width, dash)
        if node.role == "constant" or node.is_always_zero:
            if len(value := format_number(node.node.bias)) == 1 and radius >= 8:
                return [body, Text(0j, value, theme.muted)]
            return [body, make_circular_box(0j, 1.8, theme.muted)]
        if node.role == "input" or radius < _MIN_GLYPH_RADIUS:
            return [body]
        colour = theme.muted if is_inactive else self.get_text_colour(node)
        return [body, make_glyph(node.node.activation, 0j, radius, colour)]

    def _format_heading(self, node: ViewNode) -> str:
        if self._captions == "full":
            return truncate_text(node.name, MIN_FONT_SIZE, 110)
        if self._captions == "brief" and (node.node.label or node.is_changed):
            return truncate_text(node.name, MIN_FONT_SIZE, 58)
        return ""

    def _format_caption(self, node: ViewNode) -> list[str]:
        if self._captions == "none":
            return []
        if node.is_always_zero and node.value is None:
            return ["always 0"]
        if self._captions == "full":
            lines = [labels.format_function(node), *labels.format_parameters(node)]
            return [truncate_text(line, MIN_FONT_SIZE, 150) for line in lines]
        lines = [node.node.aggregation] * (node.node.aggregation != "sum")
        if node.activation_name not in self._dominant_activations:
            lines.append(node.activation_name)
        if node.value is not None:
            lines.append(format_number(node.value))
        elif node.display_bias and not node.change:
            lines.append(format_number(node.display_bias, signed=True))
        return [truncate_text(line, MIN_FONT_SIZE, 70) for line in lines]

    def _format_subtitle(self, node: ViewNode) -> list[str]:
        """Return the lines under the name of an input, a constant or an output."""
        if node.role == "constant" or node.is_always_zero:
            return [f"always {format_number(node.node.bias)}"]
        activation = node.node.activation
        is_affine = (activation.shape, activation.low, activation.high) == ("identity", None, None)
        if node.is_collapsed or (node.is_standardized and is_affine and not node.is_changed):
            return []
        parts = labels.format_parameters(node)
        if node.role == "output":
            parts.insert(0, labels.format_function(node))
            if self._side_labels or (len(self._output_ids) <= 8 and len(", ".join(parts)) > 22):
                return parts
        elif str(node.node.activation) != "identity":
            parts.insert(0, node.activation_name)
        return [", ".join(parts).replace(", =", " =")] if parts else []

    def _make_side_labels(self, node: ViewNode, distance: float) -> list[Text]:
        """Return the name and subtitle, `distance` to the right of an output or else left."""
        theme, is_output = self._theme, node.role == "output"
        side = 1 if is_output else -1
        position = side * distance + 0j
        anchor: Literal["start", "end"] = "start" if is_output else "end"
        colour = theme.foreground if is_output or node.id in self._connected_ids else theme.muted
        if limits := self._side_labels:
            names = wrap_text(
                node.name, MIN_FONT_SIZE, limits.max_width, is_output, limits.max_lines
            ) or [""]
            texts = [Text(0j, line, colour, anchor=anchor, bold=is_output) for line in names]
            for line in self._format_subtitle(node) * limits.has_subtitles:
                line = truncate_text(line, MIN_FONT_SIZE, max(limits.max_width, 125))
                texts.append(Text(0j, line, theme.muted, anchor=anchor))
            return _stack_texts(texts, position, _LINE_HEIGHT)
        size = _NAME_FONT_SIZE if is_output or self._input_radius > 6 else MIN_FONT_SIZE
        label = truncate_text(node.name, size, 260, is_output)
        name = Text(position, label, colour, size, anchor, is_output)
        subtitle = [
            Text(position, truncate_text(line, MIN_FONT_SIZE, 320), theme.muted, anchor=anchor)
            for line in self._format_subtitle(node)
        ]
        if subtitle and self._get_radius(node) < 10:
            return [name, subtitle[0]._replace(position=position + side * (name.width + 7))]
        return _stack_texts([name, *subtitle], position, 15.0)


def _stack_texts(texts: list[Text], centre: complex, line_height: float) -> list[Text]:
    return [
        text._replace(position=centre + 1j * line_height * (row - (len(texts) - 1) / 2))
        for row, text in enumerate(texts)
    ]


def _compute_luma(colour: str) -> float:
    """Return the brightness of `colour`, from 0 to 255, with the weights of ITU-R BT.601."""
    return math.sumprod(parse_rgb(colour), (0.299, 0.587, 0.114))


def count_output_rows(view: NetworkView) -> int:
    """Return the number of outputs in `view`, counting those with a self-loop twice."""
    output_ids = view.get_ids("output")
    return len(output_ids) + len(view.find_self_loop_ids().intersection(output_ids))


def make_node_group(node: ViewNode, items: list[Shape | Group], position: complex) -> Group:
    """Return `items` at `position`, with the tooltip and id of `node` for the viewer."""
    return Group(items, position, "node", labels.format_node_tooltip(node), {"id": node.id}, node)
