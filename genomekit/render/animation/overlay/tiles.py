"""The inputs of a live network, drawn as a grid of tiles to the left of its network panel."""

import math

import numpy as np
from numpy.typing import NDArray

from genomekit.render.animation.panels.network import BRIGHTNESS_LEVELS
from genomekit.render.canvas.raster import RasterCanvas
from genomekit.render.canvas.shapes import Circle, Line
from genomekit.render.diagram.input_grid import GridCells
from genomekit.render.network.view import NetworkView
from genomekit.render.network.viewport import get_node_area
from genomekit.render.theme import Theme, mix_colours, parse_rgb

_MARGIN, _MAX_PITCH, _MAX_WIDTH_FRACTION = 10, 18, 0.46
_CONSTANT_HEIGHT = 22
_MIN_SEPARATED_PITCH = 4
"""Tiles of fewer pixels have no gap between them."""
_MAX_LEADER_COUNT = 40
"""More leader lines would hide the tiles."""


class TilePanel:
    """Draws the inputs as `cells` on `canvas`. `input_ids` has the node id of each input index.

    Attributes:
        ports: Where the edges of each input and constant in `view` start, right of the grid.
        leaders: Shapes to draw over the tiles, which join each connected tile to its port.
    """

    def __init__(
        self,
        canvas: RasterCanvas,
        theme: Theme,
        view: NetworkView,
        cells: GridCells,
        input_ids: tuple[int, ...],
    ) -> None:
        constant_ids, scale = view.get_ids("constant"), canvas.scale
        area = get_node_area(canvas.bounds).inset(_MARGIN, -8, 0, 0)
        area = area.inset(0, 0, 0, min(_CONSTANT_HEIGHT * len(constant_ids), area.height / 2))
        row_count, column_count = cells.shape
        max_width = area.width * _MAX_WIDTH_FRACTION
        pitch = scale * min(_MAX_PITCH, max_width / column_count, area.height / row_count)
        if pitch >= _MIN_SEPARATED_PITCH:
            pitch = math.floor(pitch)
        rows, columns = (_map_pixels_to_cells(count, pitch) for count in cells.shape)
        top, left = round(area.centre.imag * scale - len(rows) / 2), round(area.left * scale)
        self._region = canvas.pixels.view("<u4")[top:, left:, 0][: len(rows), : len(columns)]
        # The index -1, of a gap or an empty cell, selects the last colour in `paint`.
        self._input_indexes = np.pad(cells, (0, 1), constant_values=-1)[np.ix_(rows, columns)]
        self._palette, self._gap_colour = _build_palette(theme)

        self.ports: dict[int, complex] = {}
        self.leaders: list[Line | Circle] = []
        origin, right = complex(left, top) / scale, (left + len(columns)) / scale
        pitch /= scale
        visible_ids, connected_ids = set(view.get_ids("input")), view.find_connected_ids()
        for row, indexes in enumerate(cells.tolist()):
            used = [
                (column, input_ids[index])
                for column, index in enumerate(indexes)
                if index >= 0 and input_ids[index] in visible_ids
            ]
            for rank, (column, node_id) in enumerate(used):
                stagger = 0.6 * ((rank + 0.5) / len(used) - 0.5)
                start = origin + pitch * complex(column + 0.5, row + 0.5 + stagger)
                self.ports[node_id] = port = complex(right, start.imag)
                if node_id in connected_ids and len(visible_ids) <= _MAX_LEADER_COUNT:
                    self.leaders.append(Line([start, port], theme.foreground, 0.7, opacity=0.55))
                    self.leaders.append(Circle(start, 1.6, theme.foreground))
        bottom = (top + len(rows)) / scale
        for rank, node_id in enumerate(constant_ids):
            self.ports[node_id] = complex(right, bottom + _CONSTANT_HEIGHT * (rank + 0.7))

    def paint(self, levels: NDArray[np.intp]) -> None:
        """Draw each input at its brightness in `levels`, as `quantize_brightness` returns them."""
        colours = np.append(self._palette[levels], self._gap_colour)
        self._region[:] = colours[self._input_indexes]


def _map_pixels_to_cells(cell_count: int, pitch: float) -> NDArray[np.intp]:
    """Return the cell at each pixel along one axis, or -1 for a gap between cells."""
    if pitch < _MIN_SEPARATED_PITCH:
        pixel_count = max(1, int(cell_count * pitch))
        return ((np.arange(pixel_count) + 0.5) * cell_count / pixel_count).astype(np.intp)
    cells, offsets = np.divmod(np.arange(cell_count * int(pitch) + 1), int(pitch))
    return np.where(offsets > 0, cells, -1)


def _build_palette(theme: Theme) -> tuple[NDArray[np.uint32], np.uint32]:
    """Return the packed colour of each of `BRIGHTNESS_LEVELS`, and that of the gaps."""
    zero_fill = mix_colours(theme.panel, theme.faint, 0.35)
    fills = [mix_colours(zero_fill, theme.get_sign_colour(x), abs(x)) for x in BRIGHTNESS_LEVELS]
    channels = np.array([(*parse_rgb(fill), 255) for fill in (*fills, theme.panel)], np.uint8)
    packed = channels.view("<u4")[:, 0]
    return packed[:-1], packed[-1]
