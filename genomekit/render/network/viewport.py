"""A network reduced and scaled to a fixed rectangle, for drawing in every frame."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from genomekit.graph.conversion import to_genome
from genomekit.model import Model
from genomekit.render.canvas.rect import Rect
from genomekit.render.network import selection
from genomekit.render.network.columns import assign_columns
from genomekit.render.network.layout import LayoutEdge, NodeExtent, compute_layout
from genomekit.render.network.paths import PathLimits, keep_strongest_paths
from genomekit.render.network.routing import route_edges
from genomekit.render.network.scaling import find_input_scale, standardize_view
from genomekit.render.network.view import NetworkView, ViewEdge, build_view
from genomekit.render.text import format_count

MAX_EDGES = 150
MIN_LABEL_SIZE = 7.0
"""Names are omitted below this font size."""
_FONT_SIZE_PER_ROW_HEIGHT = 0.95
_PATH_LIMITS = PathLimits(
    MAX_EDGES, inputs=MAX_EDGES // 2, hidden_nodes=36, hidden_nodes_per_depth=12
)


def _select_strongest_edges(view: NetworkView) -> NetworkView:
    """Keep the strongest edges, or the strongest paths if those edges would isolate an output."""
    reduced = replace(view, nodes=dict(view.nodes), edges=list(view.edges), notes=[])
    selection.keep_strongest_edges(reduced, MAX_EDGES, cover_inputs=True)
    if (view.find_connected_ids() - reduced.find_connected_ids()) & set(view.get_ids("output")):
        keep_strongest_paths(view, _PATH_LIMITS)
        reduced = view
    return selection.collapse_unused_inputs(reduced)


class VisibleSubgraph:
    """The live part of `model`, reduced by `select`: by default to 150 connections."""

    def __init__(
        self, model: Model, select: Callable[[NetworkView], NetworkView] = _select_strongest_edges
    ) -> None:
        genome = to_genome(model)
        view = build_view(genome)
        if scale := find_input_scale(model):
            standardize_view(view, scale)
        selection.remove_inactive_parts(view, genome, keep_disabled=False, keep_dead=False)
        self.edge_count = len(view.edges)
        self.summary = format_count(self.edge_count, "connection")
        if hidden_count := len(view.get_ids("hidden")):
            self.summary = f"{format_count(hidden_count, 'hidden node')}, {self.summary}"
        self.view = select(view)
        self.node_ids = self.view.get_ids("input", "constant", "hidden", "output")
        self.output_ids = genome.outputs

    @property
    def note(self) -> str:
        """How many of the `edge_count` connections are visible, unless all are, and their unit."""
        count = len(self.view.edges)
        if count < self.edge_count:
            suffix = ", standardised" * self.view.is_standardized
            return f"strongest {count} of {self.edge_count:,}{suffix}"
        return "standardised weights" * self.view.is_standardized


class ViewportLayout:
    """One layout within `box` for the union of `subgraphs`, so that nodes keep their positions.

    `measure_text(text, font_size)` returns a width. `curves` is indexed by `ViewEdge.key`, and
    `label_widths` has the widths for input and output names: 0 if they would be illegible.

    If the inputs are drawn as a grid, `ports` has the position of each node of the first column, on
    the right edge of the grid. `cell_ids` are then the inputs, which get no circle and no name.
    """

    def __init__(
        self,
        box: Rect,
        subgraphs: Sequence[VisibleSubgraph],
        measure_text: Callable[[str, float], float],
        ports: Mapping[int, complex] | None = None,
    ) -> None:
        self.box = box
        ports = ports or {}
        nodes = {node.id: node for subgraph in subgraphs for node in subgraph.view.nodes.values()}
        edges = {edge.key: edge for subgraph in subgraphs for edge in subgraph.view.edges}
        magnitudes = [edge.magnitude for edge in subgraphs[-1].view.edges]
        self.reference_weight = float(np.quantile(magnitudes or [0], 0.9)) or 1.0
        self.cell_ids = {node_id for node_id in ports if nodes[node_id].role == "input"}
        area = get_node_area(box)
        area = area._replace(left=max((port.real for port in ports.values()), default=area.left))
        max_columns, max_rows = max(1, int(area.width / 40)), max(3, int(area.height / 17))
        columns = assign_columns(NetworkView(nodes, list(edges.values())), max_columns, max_rows)
        row_count = max(map(len, columns[bool(ports) :]))

        label_count = max(0 if ports else len(columns[0]), len(columns[-1]))
        self.font_size = min(11.0, area.height / label_count * _FONT_SIZE_PER_ROW_HEIGHT)
        self.has_single_output = len(columns[-1]) == 1
        labels = [[nodes[node_id].name for node_id in columns[index]] for index in (0, -1)]
        if self.has_single_output:
            labels[1] = split_label(labels[1][0])
        self.label_widths = [
            min(max(measure_text(label, self.font_size) for label in side), box.width * 0.24)
            * (self.font_size >= MIN_LABEL_SIZE)
            for side in labels
        ]
        right_margin = self.label_widths[1] + (2 if self.has_single_output else 26)
        area = area.inset(0 if ports else self.label_widths[0] + 26, 0, max(right_margin, 22), 0)
        # Edges fan out of the first column and into the last, so those gaps are wider.
        offsets = [0.0, *(index + 0.6 for index in range(1, len(columns) - 1)), len(columns) + 0.2]
        pitch = area.width / offsets[-1]
        self.radius = max(1.5, min(9.5, area.height / row_count * 0.4, pitch * 0.38))

        layout_edges = [LayoutEdge(edge.source, edge.target, 2.0) for edge in edges.values()]
        fixed_ys = {n: (port - area.centre).imag * 1.75 for n, port in ports.items()}
        extents = dict.fromkeys(nodes, NodeExtent(*[14] * 4))
        layout = compute_layout(columns, layout_edges, extents, fixed_ys)
        xs = [layout.positions[column[0]].real for column in columns]
        free_points = [point for n, point in layout.positions.items() if n not in ports]
        ys = [point.imag for point in chain(free_points, *layout.waypoints)]
        top, bottom = min(ys), max(ys)
        max_height = max(
            1.3 * area.width, 22 * row_count, area.height * (box.height > 1.2 * box.width)
        )
        height = min(area.height, 1.75 * (bottom - top), max_height)

        def transform_point(point: complex) -> complex:
            x = float(np.interp(point.real, xs, offsets)) * pitch
            y = (point.imag - (top + bottom) / 2) / ((bottom - top) or 1) * height
            return complex(area.left + x, area.centre.imag + y)

        self.positions = {n: transform_point(point) for n, point in layout.positions.items()}
        self.positions.update(ports)
        # Waypoints take space in a column, which can leave its nodes closer than their diameter.
        for column in columns[1:]:
            for upper, lower in pairwise(sorted(self.positions[n].imag for n in column)):
                self.radius = max(1.5, min(self.radius, (lower - upper) / 2))
        waypoints = [list(map(transform_point, points)) for points in layout.waypoints]
        layout = replace(layout, positions=self.positions, waypoints=waypoints)
        extents = dict.fromkeys(nodes, NodeExtent(*[self.radius] * 4))
        extents |= dict.fromkeys(self.cell_ids, NodeExtent(0, 0, 0, 0))
        self.curves = dict(zip(edges, route_edges(layout, layout_edges, extents), strict=True))

    def get_edge_width(self, edge: ViewEdge, edge_count: int) -> float:
        """Return the line width of `edge` in a subgraph with `edge_count` edges."""
        max_width = min(3.4, self.radius * 0.5, 22 / (edge_count + 1) ** 0.5)
        return 0.7 + (max_width - 0.7) * min(edge.magnitude / self.reference_weight, 1.0)


def get_node_area(box: Rect) -> Rect:
    """Return the part of `box` that contains the centres of all nodes."""
    return box.inset(0, 20, 0, 24)


def count_label_rows(box: Rect, font_size: float) -> int:
    """Return how many nodes fit in one column of `box`, with names of `font_size`."""
    return int(get_node_area(box).height * _FONT_SIZE_PER_ROW_HEIGHT / font_size)


def split_label(name: str) -> list[str]:
    """Return `name` as one line, or as two if it is long and contains a space."""
    return name.split(" ", 1) if len(name) > 8 else [name]
