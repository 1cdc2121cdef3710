"""Edge shapes: colour and dashes encode the sign, width the magnitude, markers delay and gate."""

import math
from collections import Counter

from genomekit.render.canvas.shapes import Group, Line, Polygon, Shape, make_circular_box
from genomekit.render.network.colouring import ColourRamp
from genomekit.render.network.labels import LegendEntry, format_edge_tooltip
from genomekit.render.network.routing import Spline, evaluate_curve, normalize_vector
from genomekit.render.network.view import ChangeKind, NetworkView, ViewEdge
from genomekit.render.text import format_number
from genomekit.render.theme import Theme

GATE_LINE_WIDTH = 1.1
_BACKGROUND_OPACITY = 0.14


class EdgeStyle:
    """Draws the edges of `view`, with line widths scaled to their magnitudes and their number.

    `line_scale` multiplies the widest line and the arrowheads.
    """

    def __init__(self, view: NetworkView, theme: Theme, line_scale: float = 1.0) -> None:
        self._view = view
        self._line_scale = line_scale
        self._ramp = ColourRamp((edge.measure for edge in view.edges), theme)
        self._theme = theme
        edges = view.edges
        values = [edge.display_value for edge in edges if edge.enabled and edge.change != "same"]
        magnitudes = sorted(abs(value) for value in values if math.isfinite(value)) or [0.0]
        self._max_magnitude = magnitudes[-1]
        # Saturate near the 90th percentile, so that an outlier leaves the other widths distinct.
        limit = _round_down_to_one_digit(2.5 * magnitudes[int(len(magnitudes) * 0.9)])
        self._full_scale = min(self._max_magnitude, limit) or self._max_magnitude or 1.0
        self._is_uniform = magnitudes[0] == magnitudes[-1] and not self._ramp.is_used
        self._density = min(max(math.log10(len(edges) / 15 or 1) / 2, 0.0), 1.0)
        self._min_width = 0.9 - 0.45 * self._density
        self._max_width = (4.2 - 2.7 * self._density) * (0.5 if self._is_uniform else 1.0)
        self._max_width *= line_scale
        # One note replaces the delay markers if there would be many and they follow one rule.
        computed_ids = set(view.get_ids("hidden", "output"))
        self._has_delay_markers = sum(edge.delayed for edge in edges) <= 40 or any(
            edge.delayed != (edge.source in computed_ids) for edge in edges
        )
        in_degrees = Counter(edge.target for edge in edges)
        self.has_forward_arrows = len(edges) <= 60 and max(in_degrees.values(), default=0) <= 7

    def get_stroke(self, edge: ViewEdge) -> Line:
        """Return a `Line` with the colour, width, dashes and opacity of `edge`, and no points."""
        theme, value = self._theme, edge.display_value
        if not edge.enabled and not edge.is_changed:
            return Line((), theme.muted, 1.0, (1.2, 2.8), 0.75, True)
        if edge.change == "same":
            return Line((), theme.faint, 1.0, None, 1.0, True)
        strength = min(1.0, abs(value) / self._full_scale)  # In this order, NaN gives 1.
        if edge.measure is not None:
            strength = self._ramp.get_fraction(edge.measure)
        width = self._min_width + (self._max_width - self._min_width) * strength
        width = min(width, 2.8) if edge.source == edge.target else width
        is_dashed = edge.change == "removed" if edge.change else value < 0
        dash = (4.5 + 1.3 * width, 1.7 + 0.4 * width) if is_dashed else None
        if edge.change:
            colour = get_change_colour(edge.change, theme)
            return Line((), colour, max(width, 1.3), dash, 0.95, True)
        if edge.measure is not None:
            return Line((), self._ramp.get_colour(edge.measure), width, dash, 1.0, True)
        min_opacity, max_opacity = 0.7 - 0.32 * self._density, 0.98 - 0.25 * self._density
        opacity = min_opacity * (1 - strength) + max_opacity * strength
        colour = theme.get_sign_colour(value) if abs(value) > 0 else theme.muted
        return Line((), colour, width, dash, round(opacity, 2), True)

    def get_arrow_length(self, line: Line) -> float:
        """Return the length of the arrowhead on `line`."""
        return 5.5 * self._line_scale + 1.1 * line.width

    def draw_background_edge(self, edge: ViewEdge, spline: Spline) -> Group:
        """Return `edge` as a faint hairline along `spline`, without markers."""
        line = Line(spline, self._theme.muted, 0.45, None, _BACKGROUND_OPACITY, True)
        tooltip = format_edge_tooltip(edge, self._view)
        return Group([line], 0j, "link weight", tooltip, get_edge_data(edge), edge)

    def draw_edge(self, edge: ViewEdge, line: Line, arrow_length: float) -> Group:
        """Return `line`, the routed stroke of `edge`, with its arrowhead and delay marker."""
        items: list[Shape | Group] = [line]
        if arrow_length:
            end, control = line.points[-1], line.points[-2]
            items.append(make_arrowhead(end, end - control, arrow_length, line.colour))
        if edge.delayed and self._has_delay_markers:
            items += self._make_delay_marker(*locate_delay_marker(line.points), line)
        tooltip = format_edge_tooltip(edge, self._view)
        return Group(items, 0j, "link weight", tooltip, get_edge_data(edge), edge)

    def draw_gate(self, edge: ViewEdge, spline: Spline) -> Group:
        """Return the line along `spline` from the gate of `edge` to its marker."""
        line = Line(spline, self._theme.gate, GATE_LINE_WIDTH, None, 0.85, True)
        tooltip = format_edge_tooltip(edge, self._view)
        data = get_edge_data(edge) | {"source": edge.gate}
        return Group([line, *self._make_gate_marker(spline[-1])], 0j, "link", tooltip, data, edge)

    def build_legend(self) -> list[LegendEntry]:
        """Return an entry for each kind of line and marker in the view."""
        edges, theme, scale = self._view.edges, self._theme, self._full_scale
        entries = []
        if (label := self._view.measure_label) is not None:
            entries.append(LegendEntry([], f"{label}:", 0))
        input_ramp = ColourRamp((node.measure for node in self._view.nodes.values()), theme)
        if input_ramp.is_used:
            entries.append(input_ramp.make_legend_entry("inputs"))
        if self._ramp.is_used:
            entries.append(self._ramp.make_legend_entry("connections"))
            if any(edge.weight < 0 for edge in edges):
                line = Line([0j, 28 + 0j], theme.muted, 1.4, (6.3, 2.3))
                entries.append(LegendEntry([line], "negative weight"))
        elif any(node.change for node in self._view.nodes.values()):
            for change in ("added", "removed", "changed", "same"):
                label = "unchanged" if change == "same" else change
                entries.append(self._make_entry(ViewEdge(0, 1, 0.6 * scale, change=change), label))
        elif edges:
            quantity = "weight" if edges[0].term is None else "term"
            suffix = " or beyond" if self._max_magnitude > scale else ""
            sample = scale if self._is_uniform else _round_down_to_one_digit(scale)
            values = [edge.display_value for edge in edges if edge.enabled]
            signs = {math.copysign(1, value) for value in values if value and math.isfinite(value)}
            for sign in sorted(signs, reverse=True):
                label = f"{quantity} {format_number(sign * sample, signed=True)}{suffix}"
                entries.append(self._make_entry(ViewEdge(0, 1, sign * sample), label))
            if any(0 < abs(edge.display_value) < scale / 2 for edge in edges):
                label = format_number(sample / 10, signed=True)
                entries.append(self._make_entry(ViewEdge(0, 1, sample / 10), label))
        if any(edge.delayed for edge in edges) and self._has_delay_markers:
            line = Line([0j, 28 + 0j], theme.muted, 1.2)
            symbol = [line, *self._make_delay_marker(14, 1, line)]
            entries.append(LegendEntry(symbol, "delayed one step"))
        if any(edge.gate is not None for edge in edges):
            symbol = [Line([0j, 22 + 0j], theme.gate, GATE_LINE_WIDTH), *self._make_gate_marker(23)]
            entries.append(LegendEntry(symbol, "gate: multiplies a connection"))
        if not all(edge.enabled for edge in edges):
            entries.append(self._make_entry(ViewEdge(0, 1, 0, enabled=False), "disabled"))
        return entries

    def list_notes(self) -> list[str]:
        """Return the sentences that replace omitted arrowheads and delay markers."""
        notes = ["Lines without an arrow run from left to right."] * (not self.has_forward_arrows)
        if not self._has_delay_markers:
            notes.append("Every connection from a hidden node or an output is delayed one step.")
        return notes

    def _make_entry(self, edge: ViewEdge, label: str) -> LegendEntry:
        line = self.get_stroke(edge)._replace(points=[0j, 28 + 0j], is_curved=False)
        return LegendEntry([line], label)

    def _make_delay_marker(self, position: complex, tangent: complex, line: Line) -> list[Shape]:
        normal = tangent * 1j * (4.6 - 1.8 * self._density + line.width / 2)
        return [
            Line([centre - normal, centre + normal], line.colour, 1.4 - 0.5 * self._density)
            for centre in (position - 1.8 * tangent, position + 1.8 * tangent)
        ]

    def _make_gate_marker(self, centre: complex) -> list[Shape]:
        colour = self._theme.gate
        cross = [Line([centre - d, centre + d], colour, 1.1) for d in (2.2 + 2.2j, 2.2 - 2.2j)]
        return [make_circular_box(centre, 4.6, self._theme.background, colour), *cross]


def get_change_colour(change: ChangeKind, theme: Theme) -> str:
    """Return the colour in `theme` for `change`."""
    colours = {"added": theme.accent, "removed": theme.negative, "changed": theme.positive}
    return colours.get(change, theme.faint)


def locate_delay_marker(spline: Spline) -> tuple[complex, complex]:
    """Return the position and tangent of the delay marker on `spline`."""
    return evaluate_curve(spline[:4], 0.5)


def get_edge_data(edge: ViewEdge) -> dict[str, object]:
    """Return the SVG `data-` attributes that identify `edge` and give its magnitude."""
    size = edge.magnitude if math.isfinite(edge.magnitude) else 1e308
    data: dict[str, object] = {"source": edge.source, "target": edge.target, "size": f"{size:.6g}"}
    return data if edge.enabled else data | {"disabled": ""}


def make_arrowhead(base: complex, direction: complex, length: float, colour: str) -> Polygon:
    """Return a triangle of about `length` that points from `base` in `direction`."""
    axis = normalize_vector(direction) * length
    rear = base - 0.14 * axis
    return Polygon([base + 0.92 * axis, rear + 0.46j * axis, rear - 0.46j * axis], colour)


def _round_down_to_one_digit(value: float) -> float:
    mantissa, _, exponent = f"{min(value, 1e308):.12e}".partition("e")
    return float(f"{mantissa[0]}e{exponent}")
