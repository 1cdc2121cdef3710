"""Inputs drawn as the cells of an image."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from genomekit.errors import UsageError
from genomekit.render.canvas.shapes import (
    MIN_FONT_SIZE,
    Group,
    Line,
    RoundedBox,
    Shape,
    Text,
    make_circular_box,
)
from genomekit.render.diagram.subjects import GridSubject
from genomekit.render.network.layout import NodeExtent, PrintArea
from genomekit.render.network.node_style import NodeStyle, make_node_group
from genomekit.render.network.view import NetworkView
from genomekit.render.text import measure_text_width
from genomekit.render.theme import Theme, mix_colours

type GridCells = NDArray[np.intp]
"""The input index in each cell, by row and column; -1 for an empty cell."""

_MAX_SEPARATE_CELLS = 4096


def arrange_image_cells(input_shape: Sequence[int], input_count: int) -> GridCells:
    """Return the cells for `input_shape`, with its channels stacked vertically.

    Raises `UsageError` unless it has two or three dimensions whose product is `input_count`.
    """
    try:
        indexes = np.arange(input_count).reshape(input_shape)
    except TypeError, ValueError:
        indexes = np.arange(0)
    if indexes.ndim not in (2, 3) or min(input_shape) < 1:
        raise UsageError(
            "input_shape must be rows, columns and optionally channels "
            f"whose product is {input_count}, got {input_shape}"
        )
    if indexes.ndim == 2:
        return indexes
    channels = np.moveaxis(indexes, -1, 0) if input_shape[-1] < input_shape[0] else indexes
    padded = np.pad(channels, ((0, 0), (0, 1), (0, 0)), constant_values=-1)
    return padded.reshape(-1, channels.shape[-1])[:-1]


def arrange_row_cells(count: int) -> GridCells:
    """Return a tall grid for `count` inputs of unknown shape, with a multiple of 5 per row."""
    width = max(5, 5 * round(math.sqrt(count / 2.5) / 5))
    return np.pad(np.arange(count), (0, -count % width), constant_values=-1).reshape(-1, width)


class InputGrid:
    """A grid left of x = 0, centred on y = 0. A leader line joins each used cell to x = 0."""

    def __init__(self, view: NetworkView, cells: GridCells, area: PrintArea | None) -> None:
        row_count, column_count = cells.shape
        self._view = view
        self._cells = cells
        self._heading = f"{len(view.get_ids('input')):,} inputs"
        self._heading_size = MIN_FONT_SIZE if area else 13.5
        if area:
            width, height = min(0.36 * area.width, 0.5 * (area.width - 100)), area.preferred_height
            pitch = min(20.0, width / column_count, height / row_count)
        else:
            pitch = min(30.0, 400 / column_count, 1000 / row_count)
        self._pitch = pitch
        self._origin = pitch * complex(0.3 - column_count, (1 - row_count) / 2)
        self._centres: dict[int, complex] = {}
        self.ports: dict[int, complex] = {}
        """The start of each used cell's leader line, staggered in height within a row."""
        width = pitch * column_count + 40
        if area:
            index_width = measure_text_width(str(cells[:, 0].max()), MIN_FONT_SIZE) + 6
            heading_width = measure_text_width(self._heading, MIN_FONT_SIZE)
            width = pitch * (column_count + 0.2)
            width += max(index_width, (heading_width - pitch * column_count) / 2)
        self.extent = NodeExtent(0.0, 0.0, 0.0, width)
        input_ids, connected_ids = view.get_ids("input"), view.find_connected_ids()
        for row, indexes in enumerate(cells.tolist()):
            columns = {input_ids[i]: column for column, i in enumerate(indexes) if i >= 0}
            self._centres |= {n: self._origin + pitch * complex(c, row) for n, c in columns.items()}
            used_ids = [node_id for node_id in columns if node_id in connected_ids]
            for rank, node_id in enumerate(used_ids):
                stagger = 0.7j * pitch * ((rank + 0.5) / len(used_ids) - 0.5)
                self.ports[node_id] = self._centres[node_id] + stagger

    def get_fixed_ys(self, ids: list[int], extents: Mapping[int, NodeExtent]) -> dict[int, float]:
        """Return the y coordinate of each port, and positions below the grid for other `ids`."""
        ys = {node_id: port.imag for node_id, port in self.ports.items()}
        bottom = self._pitch * len(self._cells) / 2
        for node_id in ids:
            if node_id not in ys:
                ys[node_id] = bottom + extents[node_id].above + 8
                bottom = ys[node_id] + extents[node_id].below
        return ys

    def draw_cells(self, style: NodeStyle, theme: Theme) -> Group:
        """Return the cells, the heading, and the index of the first input in some rows."""
        (row_count, column_count), pitch = self._cells.shape, self._pitch
        inputs = self._view.get_nodes("input")
        edges = sorted(self._view.edges, key=lambda edge: abs(edge.display_value))
        strongest_weights = {edge.source: edge.display_value for edge in edges}
        max_weight = max(map(abs, strongest_weights.values()), default=0.0) or 1.0
        unused_fill = mix_colours(theme.panel, theme.faint, 0.15)
        size = pitch * complex(column_count, row_count)
        items: list[Shape | Group] = []
        if is_merged := len(inputs) > _MAX_SEPARATE_CELLS:
            centre = self._origin + (size - pitch * (1 + 1j)) / 2
            items.append(RoundedBox(centre, size, 2, unused_fill))
        for node in reversed(inputs):  # In this order, no cell covers another's leader line.
            centre, fill = self._centres[node.id], unused_fill
            if node.value is not None or style.has_custom_fill(node):
                fill = style.get_fill(node)
            elif weight := strongest_weights.get(node.id):
                fraction = 0.28 + 0.5 * min(1.0, abs(weight) / max_weight)
                fill = mix_colours(theme.background, theme.get_sign_colour(weight), fraction)
            cell = RoundedBox(0j, pitch * (0.88 + 0.88j), pitch * 0.16, fill)
            if node.id in self.ports:
                port = self.ports[node.id] - centre
                leader = Line([port, complex(-centre.real, port.imag)], theme.muted, 0.5, None, 0.5)
                dot = make_circular_box(port, min(1.6, pitch / 8), theme.foreground)
                items.append(make_node_group(node, [cell, leader, dot], centre))
            elif not is_merged or style.has_custom_fill(node):
                items.append(cell._replace(centre=centre))
        for row in range(0, row_count, math.ceil(22 / pitch)):
            if (first_index := self._cells[row, 0]) >= 0:
                position = self._origin + complex(-pitch / 2 - 6, row * pitch)
                items.append(Text(position, str(first_index), theme.muted, anchor="end"))
        position = self._origin + complex((size.real - pitch) / 2, -pitch / 2 - 14)
        items.append(Text(position, self._heading, theme.foreground, self._heading_size))
        return Group(items, subject=GridSubject(inputs, self._cells, self._origin, pitch))
