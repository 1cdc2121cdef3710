"""Shapes in the style that all panels share."""

from collections.abc import Iterable

import numpy as np

from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.shapes import Anchor, Line, Points, Polygon, Text
from genomekit.render.text import sanitize_text

_MAX_LABEL_LENGTH = 200
_QUARTER_ARC = np.exp(1j * np.linspace(0, np.pi / 2, 7))


def make_stroke(points: Points, colour: str, width: float, opacity: float = 1.0) -> Line:
    """Return a polyline through `points` with round caps."""
    return Line(points, colour, width, None, opacity, cap="round")


def make_rounded_polygon(rect: Rect, radius: float, fill: str) -> Polygon:
    """Return `rect` as a polygon whose corners have `radius`."""
    inner = rect.inset(radius, radius, radius, radius)
    centres = [inner.get_point(*corner) for corner in ((1, 1), (0, 1), (0, 0), (1, 0))]
    arcs = [centre + radius * _QUARTER_ARC * 1j**index for index, centre in enumerate(centres)]
    return Polygon(np.concatenate(arcs), fill)


def draw_card(canvas: Canvas, rect: Rect, fill: str) -> None:
    """Draw the rounded background of the panel in `rect`."""
    canvas.draw(make_rounded_polygon(canvas.snap_rect(rect), 9, fill))


def draw_rule(canvas: Canvas, rect: Rect, y: float, colour: str, is_dashed: bool = False) -> None:
    """Draw a pixel-aligned hairline across `rect` at height `y`."""
    left, top, right, _ = canvas.snap_rect(rect._replace(top=y))
    width = max(1, round(canvas.scale)) / canvas.scale
    points = np.array([left, right]) + 1j * (top + width / 2)
    canvas.draw(Line(points, colour, width, (4 * width, 4 * width) if is_dashed else None))


def measure_label(canvas: Canvas, text: str, size: float) -> float:
    """Return the width of `text` as `draw_label` draws it at font `size`."""
    return canvas.measure_text(sanitize_text(text, _MAX_LABEL_LENGTH), size)


def fit_font_size(
    canvas: Canvas,
    texts: Iterable[str],
    max_width: float,
    size_range: tuple[float, float],
    *,
    bold: bool = False,
) -> float:
    """Return the largest size in `size_range` at which all `texts` fit, or else the smallest."""
    min_size, size = size_range
    for text in texts:
        text = sanitize_text(text, _MAX_LABEL_LENGTH)
        while size > min_size and canvas.measure_text(text, size, bold) > max_width:
            size = max(min_size, size - 0.5)
    return size


def draw_label(
    canvas: Canvas,
    position: complex,
    text: str,
    colour: str,
    size: float,
    anchor: Anchor = "start",
    *,
    bold: bool = False,
    max_width: float | None = None,
) -> None:
    """Draw the sanitized `text`, with its end elided if it exceeds `max_width`."""
    text = sanitize_text(text, _MAX_LABEL_LENGTH)
    if max_width is not None and canvas.measure_text(text, size, bold) > max_width:
        while text and canvas.measure_text(f"{text}…", size, bold) > max_width:
            text = text[:-1]
        text = text and f"{text}…"
    canvas.draw(Text(position, text, colour, size, anchor, bold))


def draw_value(
    canvas: Canvas, position: complex, text: str, colour: str, size: float, *, bold: bool
) -> None:
    """Draw `text`, which changes between frames, right-aligned at `position`."""
    text = sanitize_text(text).replace("-", "−")
    canvas.draw(Text(position, text, colour, size, "end", bold, is_dynamic=True))
