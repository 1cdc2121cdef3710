"""The topology panel: one version of a network at a time, with what is new in it highlighted."""

from copy import copy

import numpy as np

from genomekit.render.animation.animation import Painter
from genomekit.render.animation.panels.network import NetworkPanel, compute_panel_layout
from genomekit.render.animation.panels.style import draw_label, make_stroke
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.shapes import Circle, Line
from genomekit.render.network.direct_routing import route_direct_edges
from genomekit.render.network.sequence import SubgraphSequence
from genomekit.render.network.viewport import ViewportLayout, get_node_area
from genomekit.render.theme import Theme

_HIGHLIGHT_OPACITIES = 1.0, 1.0, 0.66, 0.33
"""One per sixth of the transition. More levels would only enlarge the file."""


class TopologyPanel:
    """Draws the subgraphs of `sequence`, with each node at one position in all of them."""

    def __init__(self, sequence: SubgraphSequence, theme: Theme) -> None:
        self._sequence, self._theme = sequence, theme
        self._layouts: dict[tuple[Rect, float], ViewportLayout] = {}

    def draw(self, canvas: Canvas, rect: Rect, index: int, transition_seconds: float) -> Painter:
        """Draw the subgraph at `index` in `rect`. Return the painter of its fading highlights."""
        sequence, theme = self._sequence, self._theme
        subgraph, layout = sequence.subgraphs[index], copy(self._get_layout(canvas, rect))
        # The shared routes avoid the nodes of every version, so they detour around empty space.
        radii = {n: layout.radius * (n not in layout.cell_ids) for n in subgraph.view.nodes}
        layout.curves = route_direct_edges(subgraph.view.edges, layout.positions, radii)
        NetworkPanel(canvas, theme, layout, subgraph).paint_weights()
        for node_id in subgraph.view.get_ids("hidden"):  # A solid node stands out among edges.
            canvas.draw(Circle(layout.positions[node_id], layout.radius, theme.foreground))
        if sequence.input_fractions:
            self._draw_input_axis(canvas, layout, subgraph.view.find_connected_ids())
        if any(sequence.new_edges):
            draw_label(canvas, rect.get_point(0, 1) + 10 - 11j, "● new", theme.accent, 10)

        shapes: list[Line | Circle] = []
        for edge in sequence.new_edges[index]:
            width = layout.get_edge_width(edge, len(subgraph.view.edges)) + 0.6
            shapes.append(Line(layout.curves[edge.key], theme.accent, width, is_curved=True))
        for node_id in sequence.new_node_ids[index]:
            shapes.append(Circle(layout.positions[node_id], layout.radius, theme.accent))

        def paint_highlights(time: float) -> None:
            if (step := int(6 * time / transition_seconds)) < len(_HIGHLIGHT_OPACITIES):
                canvas.draw(*(s._replace(opacity=_HIGHLIGHT_OPACITIES[step]) for s in shapes))

        return paint_highlights

    def _get_layout(self, canvas: Canvas, rect: Rect) -> ViewportLayout:
        if (key := (rect, canvas.scale)) not in self._layouts:
            fractions, axis = self._sequence.input_fractions, _get_input_axis(rect)
            ports = {node_id: axis.get_point(0, y) for node_id, y in fractions.items()}
            self._layouts[key] = compute_panel_layout(canvas, rect, self._sequence.subgraphs, ports)
        return self._layouts[key]

    def _draw_input_axis(self, canvas: Canvas, layout: ViewportLayout, used_ids: set[int]) -> None:
        """Draw the inputs as an axis of their indexes, with a dot for each of `used_ids`."""
        theme, axis, count = self._theme, _get_input_axis(layout.box), self._sequence.input_count
        canvas.draw(make_stroke([axis.get_point(0, 0), axis.get_point(0, 1)], theme.faint, 1.5))
        for index in np.linspace(0, count - 1, 5).round():
            position = axis.get_point(0, index / (count - 1)) - 7
            draw_label(canvas, position, f"in {index:.0f}", theme.muted, 10, "end")
        for node_id in sorted(layout.cell_ids & used_ids):
            canvas.draw(Circle(layout.positions[node_id], 2, theme.muted))


def _get_input_axis(rect: Rect) -> Rect:
    return get_node_area(rect).inset(58, 0, 0, 6)
