"""The network panel, in which brightness shows the value of each node and connection."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from genomekit.model.arrays import FloatArray
from genomekit.render.animation.animation import Painter
from genomekit.render.animation.interpolation import count_steps
from genomekit.render.animation.panels.style import (
    draw_card,
    draw_label,
    fit_font_size,
    measure_label,
)
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.shapes import Circle, Line, Polygon
from genomekit.render.network.routing import evaluate_curve
from genomekit.render.network.viewport import (
    MIN_LABEL_SIZE,
    ViewportLayout,
    VisibleSubgraph,
    split_label,
)
from genomekit.render.theme import Theme, mix_colours
from genomekit.tasks.rollout import Rollout

_NODE_LEVEL_COUNT, _EDGE_LEVEL_COUNT = 10, 4
"""Brightness is quantized: finer steps are imperceptible, and would make every frame differ."""
BRIGHTNESS_LEVELS = np.arange(-_NODE_LEVEL_COUNT, _NODE_LEVEL_COUNT + 1) / _NODE_LEVEL_COUNT
_MIN_FITTED_LABEL_SIZE = 8.0
_MAX_SPARSE_EDGE_COUNT = 40
_DENSE_UPDATE_SECONDS = 0.08
"""At a shorter interval, a dense network flickers and doubles the file size."""
_ARROWHEAD = np.array([5, -4 + 4j, -4 - 4j])


def compute_panel_layout(
    canvas: Canvas,
    rect: Rect,
    subgraphs: Sequence[VisibleSubgraph],
    ports: Mapping[int, complex] | None = None,
) -> ViewportLayout:
    """Return one layout within `rect` for all `subgraphs`, with labels measured on `canvas`."""
    return ViewportLayout(rect, subgraphs, partial(measure_label, canvas), ports)


class NetworkPanel:
    """Draws `subgraph`. A connection's width and colour show its weight's magnitude and sign.

    Attributes:
        update_seconds: The shortest interval at which an animation should change the brightness.
    """

    def __init__(
        self,
        canvas: Canvas,
        theme: Theme,
        layout: ViewportLayout,
        subgraph: VisibleSubgraph,
        new_node_ids: Sequence[int] = (),
        *,
        has_card: bool = True,
    ) -> None:
        self._canvas, self._theme, self._layout, self._subgraph = canvas, theme, layout, subgraph
        self._positions = {
            index: layout.positions[node_id]
            for index, node_id in enumerate(subgraph.node_ids)
            if node_id not in layout.cell_ids
        }
        self._cached_layer: tuple[list[float], Callable[[float], None]] | None = None
        self._edges: list[tuple[list[Line], int]] = []  # A line per level, and the source index.
        if has_card:
            draw_card(canvas, layout.box, theme.panel)
        node_indices = {node_id: index for index, node_id in enumerate(subgraph.node_ids)}
        edges = sorted(subgraph.view.edges, key=lambda edge: edge.magnitude)
        self.update_seconds = _DENSE_UPDATE_SECONDS if len(edges) > _MAX_SPARSE_EDGE_COUNT else 0.0
        for edge in edges:
            curve, colour = tuple(layout.curves[edge.key]), theme.get_sign_colour(edge.weight)
            width = layout.get_edge_width(edge, len(edges))
            line = Line(curve, colour, width, is_curved=True, cap="round")
            opacities = [level / _EDGE_LEVEL_COUNT for level in range(_EDGE_LEVEL_COUNT + 1)]
            self._edges.append(
                ([line._replace(opacity=o) for o in opacities], node_indices[edge.source])
            )
            canvas.draw(line._replace(colour=mix_colours(theme.panel, colour, 0.24)))
            if edge.delayed or curve[-1].real <= curve[0].real:
                midpoint, tangent = evaluate_curve(curve, 0.5)
                canvas.draw(Polygon(midpoint + tangent * _ARROWHEAD, colour, 0.8))
        self._font_sizes = self._fit_names(is_output=False), self._fit_names(is_output=True)
        for node in subgraph.view.nodes.values():
            position = layout.positions[node.id]
            if node.id in new_node_ids:
                canvas.draw(Circle(position, layout.radius + 5, theme.accent, opacity=0.45))
            if node.is_collapsed:
                draw_label(canvas, position, "⋮", theme.muted, 11, "middle")
            if (
                node.role != "hidden"
                and node.id not in layout.cell_ids
                and layout.font_size >= MIN_LABEL_SIZE
            ):
                self._draw_name(position, node.name, node.role == "output")
        corner = layout.box.get_point(1, 1)
        draw_label(canvas, corner - 10 - 11j, subgraph.note, theme.muted, 10, "end")

    def paint(self, levels: list[float]) -> None:
        """Draw each of the subgraph's `node_ids` at its brightness in `levels`, from -1 to 1."""
        rect = self._layout.box.inset(4, 4, 4, 4)
        if self._cached_layer and self._cached_layer[0] == levels:
            self._cached_layer[1](rect.right)
            return
        shapes = [shape for shape, _ in self.list_shapes(levels) if shape.opacity]
        self._cached_layer = levels, self._canvas.draw_layer(shapes, rect)

    def list_shapes(self, levels: Sequence[float]) -> list[tuple[Line | Circle, int]]:
        """Return the shapes for `levels` in drawing order, each with the index of its level.

        Only their colours and opacities depend on `levels`.
        """
        theme, radius = self._theme, self._layout.radius
        shapes: list[tuple[Line | Circle, int]] = [
            (lines[round(abs(levels[index]) * _EDGE_LEVEL_COUNT)], index)
            for lines, index in self._edges
        ]
        for index, position in self._positions.items():
            fill = theme.get_value_colour(levels[index])
            shapes.append((Circle(position, radius, theme.muted), index))
            shapes.append((Circle(position, radius * 0.86, fill), index))
        return shapes

    def paint_weights(self) -> None:
        """Draw every connection bright and every node at 0, for a network without inputs."""
        self._canvas.draw(*(lines[0]._replace(opacity=0.85) for lines, _ in self._edges))
        self.paint([0.0] * len(self._subgraph.node_ids))

    def highlight_output(self, index: int) -> None:
        """Draw a ring around the output at `index`."""
        self._canvas.draw(self.make_output_ring(index))

    def make_output_ring(self, index: int) -> Circle:
        """Return the ring that marks the output at `index`."""
        position = self._layout.positions[self._subgraph.output_ids[index]]
        return Circle(position, self._layout.radius + 2.5, None, self._theme.accent, 2.5)

    def create_painter(self, rollout: Rollout) -> Painter:
        """Return the painter of the node values that `rollout` recorded."""
        values = np.column_stack(list(rollout.node_values.values()))
        peaks, action_indices = compute_peaks(values), rollout.action_indices

        def paint_values(time: float) -> None:
            if self.update_seconds:
                time = (time + 1e-9) // self.update_seconds * self.update_seconds
            step = min(count_steps(time, rollout.task.step_seconds), len(values) - 1)
            self.paint(compute_brightness(values[step], peaks))
            if action_indices is not None and rollout.outputs.shape[1] > 1:
                self.highlight_output(action_indices[step])

        return paint_values

    def _fit_names(self, *, is_output: bool) -> float:
        """Return the font size of one side's names, reduced where that avoids eliding them."""
        layout = self._layout
        nodes = self._subgraph.view.get_nodes("output" if is_output else "input")
        names = [node.name for node in nodes if node.id not in layout.cell_ids]
        if is_output and layout.has_single_output:
            names = [line for name in names for line in split_label(name)]
        size_range = _MIN_FITTED_LABEL_SIZE, layout.font_size
        return fit_font_size(self._canvas, names, layout.label_widths[is_output], size_range)

    def _draw_name(self, position: complex, name: str, is_output: bool) -> None:
        layout, theme, distance = self._layout, self._theme, self._layout.radius + 6
        max_width = layout.label_widths[is_output]
        draw = partial(
            draw_label, self._canvas, size=self._font_sizes[is_output], max_width=max_width
        )
        if not is_output:
            draw(position - distance, name, theme.muted, anchor="end")
        elif layout.has_single_output:
            # Below the node, the label avoids the incoming connections.
            for index, line in enumerate(split_label(name)):
                draw(position - 6 + (distance + 5 + 13 * index) * 1j, line, theme.foreground)
        else:
            draw(position + distance, name, theme.foreground)


def compute_brightness(values: FloatArray, peaks: FloatArray) -> list[float]:
    """Map `values / peaks` to quantized levels, on a square-root scale that shows small values."""
    levels: list[float] = BRIGHTNESS_LEVELS[quantize_brightness(values, peaks)].tolist()
    return levels


def quantize_brightness(values: FloatArray, peaks: FloatArray) -> NDArray[np.intp]:
    """Return the index in `BRIGHTNESS_LEVELS` of each level that `compute_brightness` returns."""
    fractions = np.nan_to_num(values / peaks).clip(-1, 1)
    steps = np.floor(np.abs(fractions) ** 0.5 * _NODE_LEVEL_COUNT)
    indexes: NDArray[np.intp] = np.copysign(steps, fractions).astype(np.intp) + _NODE_LEVEL_COUNT
    return indexes


def compute_peaks(values: FloatArray) -> FloatArray:
    """Return the largest finite magnitude in each column of `values`, and at least 0.001."""
    peaks: FloatArray = np.abs(values).max(axis=0, where=np.isfinite(values), initial=1e-3)
    return peaks
