"""The part of a recording beside the game: the title, the live network and the traces."""

import math
from collections.abc import Callable, Mapping
from itertools import cycle

import numpy as np
from PIL import Image

from genomekit.errors import UsageError
from genomekit.render.animation.animation import MAX_SIDE
from genomekit.render.animation.overlay import NetworkOverlay
from genomekit.render.animation.panels.style import draw_card, draw_label
from genomekit.render.animation.recorder.capture import paste_image
from genomekit.render.animation.recorder.layout import MIN_TRACE_WIDTH, TITLE_HEIGHT, Size
from genomekit.render.animation.recorder.trace import MIN_CHART_HEIGHT, TraceChart, TraceHistory
from genomekit.render.canvas.raster import RasterCanvas
from genomekit.render.canvas.rect import GAP, Rect
from genomekit.render.text import wrap_text
from genomekit.render.theme import Theme

_PADDING = 8
_TITLE_FONT_SIZE, _TITLE_LINE_HEIGHT = 15, 20
_MIN_CARD_SIZE = 70 + 15j
_MAX_TRACE_HEIGHT = 84
_MIN_OVERLAY_SIDE = 80

type OverlayFactory = Callable[[Size], NetworkOverlay]


class Dashboard:
    """Draws `title`, a network and `histories` into `pixels`, an RGBA array of `size`.

    Raises:
        UsageError: `size` is too small for `histories`.
    """

    def __init__(
        self,
        size: Size,
        scale: float,
        theme: Theme,
        title: str,
        create_overlay: OverlayFactory | None,
        histories: Mapping[str, TraceHistory],
    ) -> None:
        self._canvas = canvas = RasterCanvas(size, scale, theme.background)
        self.pixels, self._theme = canvas.pixels, theme
        self._overlay: NetworkOverlay | None = None
        self._next_overlay_time = 0.0
        area = canvas.bounds.inset(*[_PADDING] * 4)
        is_sidebar = area.width < 1.25 * area.height
        if title:
            area = self._draw_title(area, title, max(1, min(int(area.height / 150), 3)))
        if create_overlay is not None:
            network_rect = area
            if histories and is_sidebar:
                height = len(histories) * (_MAX_TRACE_HEIGHT + GAP) - GAP
                network_rect, area = area.split_bottom(min(height, area.height * 0.5))
            elif histories:
                network_rect, area = area.split_right(area.width * 0.42)
            self._attach_overlay(network_rect, create_overlay)
        cells = _arrange_cells(area, list(histories))
        colours = cycle((theme.accent, theme.negative, theme.positive, theme.gate))
        self._charts = [
            TraceChart(canvas, theme, cell, name, history, colour)
            for (name, history), cell, colour in zip(
                histories.items(), cells, colours, strict=False
            )
        ]

    def paint(self, time: float) -> None:
        """Draw the network's last call and the latest values, for playback at `time` seconds."""
        if self._overlay is not None and time >= self._next_overlay_time - 1e-9:
            paste_image(Image.fromarray(self._overlay.render_frame()), self._network_pixels)
            self._next_overlay_time = time + self._overlay.update_seconds
        for chart in self._charts:
            chart.paint()

    def _draw_title(self, area: Rect, title: str, max_line_count: int) -> Rect:
        """Draw `title` at the top of `area`, and return the remainder."""
        canvas, colour, max_width = self._canvas, self._theme.foreground, area.width - 4
        lines = wrap_text(title, _TITLE_FONT_SIZE, max_width * 0.95, bold=True)
        lines[max_line_count - 1 :] = [" ".join(lines[max_line_count - 1 :])]
        lines = [line for line in lines if line]
        for index, line in enumerate(lines):
            position = complex(area.left + 2, area.top + 9 + index * _TITLE_LINE_HEIGHT)
            draw_label(
                canvas, position, line, colour, _TITLE_FONT_SIZE, bold=True, max_width=max_width
            )
        return area.inset(0, TITLE_HEIGHT - _PADDING + (len(lines) - 1) * _TITLE_LINE_HEIGHT, 0, 0)

    def _attach_overlay(self, rect: Rect, create_overlay: OverlayFactory) -> None:
        draw_card(self._canvas, rect, self._theme.panel)
        left, top, right, bottom = (round(e * self._canvas.scale) for e in rect.inset(3, 3, 3, 3))
        self._network_pixels = self.pixels[top:bottom, left:right]
        # In a small picture, a larger overlay is reduced to fit.
        size = np.array(self._network_pixels.shape[1::-1])
        width, height = np.ceil(size * max(1, _MIN_OVERLAY_SIDE / size.min())).clip(max=MAX_SIDE)
        self._overlay = create_overlay((int(width), int(height)))


def _arrange_cells(area: Rect, names: list[str]) -> list[Rect]:
    """Return a grid of `area` with a cell for each of `names`, preferably one that fits a chart."""
    if not names:
        return []

    def compute_size_ratio(cells: list[Rect]) -> float:
        return min(cells[0].width / MIN_TRACE_WIDTH, cells[0].height / MIN_CHART_HEIGHT)

    counts = range(1, len(names) + 1)
    grids = [area.split_grid(count, math.ceil(len(names) / count)) for count in counts]
    grids = [
        cells
        for cells in grids
        if cells[0].width >= _MIN_CARD_SIZE.real and cells[0].height >= _MIN_CARD_SIZE.imag
    ]
    if not grids:
        raise UsageError(
            f"the picture has no space for the values {', '.join(names)}: pass each value with "
            "the first frame (None is allowed), pass fewer values, or increase size"
        )
    return max(grids, key=compute_size_ratio)
