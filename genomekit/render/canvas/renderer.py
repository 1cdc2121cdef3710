"""Drawing through a matplotlib renderer, as PNG or on the caller's axes."""

# matplotlib has no type annotations for its Agg renderer.
# mypy: allow-untyped-calls

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox, Transform
from PIL import Image

from genomekit.errors import GenomekitWarning
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.fonts import FONT_LOCK, resolve_font, warn_missing_glyphs
from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.shapes import (
    ANCHOR_FRACTIONS,
    MIN_FONT_SIZE,
    Bitmap,
    Circle,
    Dash,
    Drawing,
    Line,
    Points,
    Polygon,
    RoundedBox,
    Shape,
    Text,
    iterate_shapes,
)
from genomekit.render.figure_options import MAX_PNG_SIDE, POINTS_PER_INCH, compute_print_dpi
from genomekit.render.theme import parse_rgba

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MIN_PNG_SIDE = 1600
"""The limits on the longer side of a PNG, in pixels."""

_MIN_LEGIBLE_PIXELS = 5
_UNIT_CIRCLE = Path.unit_circle()
_QUARTER_ARC = np.array([1, 1 + 0.5523j, 0.5523 + 1j, 1j])
_ARC_CODES = [Path.CURVE4] * 3
_BOX_CODES = [Path.MOVETO, *_ARC_CODES, *[Path.LINETO, *_ARC_CODES] * 3, Path.CLOSEPOLY]


def encode_png(drawing: Drawing) -> bytes:
    """Return `drawing` as a PNG file. Warn if its text is illegible at `MAX_PNG_SIDE`."""
    check_glyphs(drawing)
    if drawing.print_width is None:
        longer_side = max(drawing.size.real, drawing.size.imag)
        scale = min(max(1.5 * longer_side, MIN_PNG_SIDE), MAX_PNG_SIDE) / longer_side
        dpi = 96 * scale
    else:
        print_size = drawing.size * drawing.print_width / drawing.size.real
        dpi = compute_print_dpi(print_size.real, print_size.imag)
        scale = dpi * drawing.print_width / POINTS_PER_INCH / drawing.size.real
    width, height = round(drawing.size.real * scale), round(drawing.size.imag * scale)
    if MIN_FONT_SIZE * scale < _MIN_LEGIBLE_PIXELS:
        warnings.warn(
            f"the text is too small to read in a PNG of {MAX_PNG_SIDE:,} pixels; "
            "write .svg, .pdf or .html to zoom in",
            GenomekitWarning,
            stacklevel=2,
        )
    renderer = RendererAgg(width, height, 72)
    transform = Affine2D().scale(scale, -scale).translate(0, height)
    canvas = RendererCanvas(renderer, transform, drawing.size, min_detail_size=2 / scale)
    with FONT_LOCK:
        canvas.draw_background(drawing.background)
        canvas.draw_group(drawing.content)
    buffer = io.BytesIO()
    image = Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB")
    image.save(buffer, "PNG", compress_level=2, dpi=(dpi, dpi))
    return buffer.getvalue()


def add_to_axes(drawing: Drawing, axes: Axes) -> None:
    """Fill `axes` with `drawing`. Font sizes and line widths scale with the axes."""
    check_glyphs(drawing)
    axes.add_artist(_DrawingArtist(drawing))
    axes.set(xlim=(0, drawing.size.real), ylim=(drawing.size.imag, 0), aspect="equal")
    axes.set_axis_off()


def check_glyphs(drawing: Drawing) -> None:
    """Emit a `GenomekitWarning` if no installed font has a character of `drawing`."""
    texts = [shape.text for shape, _ in iterate_shapes(drawing.content) if isinstance(shape, Text)]
    hint = "Install one that does, or write .svg or .html, which keep them as text."
    warn_missing_glyphs("".join(texts), hint)


class _DrawingArtist(Artist):
    def __init__(self, drawing: Drawing) -> None:
        super().__init__()
        self._drawing = drawing

    def get_window_extent(self, renderer: RendererBase | None = None) -> Bbox:
        corners = [(0, 0), (self._drawing.size.real, self._drawing.size.imag)]
        return Bbox(np.sort(self.get_transform().transform(corners), axis=0))

    def draw(self, renderer: RendererBase) -> None:
        if self.get_visible():
            canvas = RendererCanvas(renderer, self.get_transform(), self._drawing.size)
            canvas.context.set_clip_rectangle(self.axes.bbox if self.axes else None)
            canvas.draw_background(self._drawing.background)
            canvas.draw_group(self._drawing.content)
            canvas.context.restore()


class RendererCanvas(Canvas):
    """Calls `renderer` directly, which is ten times as fast as one artist per shape.

    `transform` scales and translates layout units to device coordinates. Dash patterns and text
    smaller than `min_detail_size` are drawn as the faint line that they would blur to.
    """

    def __init__(
        self,
        renderer: RendererBase,
        transform: Transform,
        size: complex,
        min_detail_size: float = 0,
    ) -> None:
        matrix = np.asarray(transform.get_affine().get_matrix())
        self._renderer, self._min_detail_size = renderer, min_detail_size
        self._transform = Affine2D(matrix)
        (self._x_scale, _, self._x_shift), (_, self._y_scale, self._y_shift), _ = matrix.tolist()
        self._device_scale: float = abs(self._x_scale)
        self._point_scale = self._device_scale / np.asarray(renderer.points_to_pixels(1.0)).item()
        super().__init__(size, self._device_scale * renderer.get_image_magnification())
        self.context = renderer.new_gc()
        self.context.set_snap(False)
        self._stroke: object = None
        # Both are updated in place, since creating them takes as long as drawing a small shape.
        self._circle_transform, self._polyline = Affine2D(), Path(np.zeros((1, 2)))

    def draw(self, *shapes: Shape) -> None:
        for shape in shapes:
            match shape:
                case Circle():
                    self._draw_circle(shape)
                case Line():
                    self._draw_line(shape)
                case Polygon(points, fill, opacity):
                    self._set_stroke(fill, 0)
                    self._draw_path(self._load_polyline(points), self._transform, fill, opacity)
                case RoundedBox():
                    self._draw_box(shape)
                case Text():
                    self._draw_text(shape)
                case Bitmap():
                    self._draw_bitmap(shape)

    def draw_background(self, colour: str) -> None:
        """Fill the canvas with `colour`, past its bounds so that no edge is antialiased."""
        self.draw(RoundedBox(self.bounds.centre, self.bounds.size + 2 + 2j, fill=colour))

    @contextmanager
    def clip(self, rect: Rect) -> Iterator[None]:
        left, top, right, bottom = self.snap_rect(rect)
        corners = self._map_point(complex(left, bottom)), self._map_point(complex(right, top))
        outer_clip = self.context.get_clip_rectangle()
        self.context.set_clip_rectangle(Bbox(corners))
        try:
            yield
        finally:
            self.context.set_clip_rectangle(outer_clip)

    def _map_point(self, point: complex) -> tuple[float, float]:
        x = point.real * self._x_scale + self._x_shift
        return x, point.imag * self._y_scale + self._y_shift

    def _set_stroke(
        self,
        colour: str | None,
        width: float,
        dash: Dash = None,
        alpha: float = 1,
        cap: Any = "butt",
    ) -> None:
        if (stroke := (colour, width, dash, alpha, cap)) != self._stroke:
            self._stroke = stroke
            self.context.set_foreground(parse_rgba(colour or "#000000", alpha), isRGBA=True)
            self.context.set_linewidth(width * self._point_scale if colour else 0)
            self.context.set_capstyle(cap)
            self.context.set_dashes(0, dash and [length * self._point_scale for length in dash])

    def _load_polyline(self, points: Points) -> Path:
        self._polyline.vertices = _to_vertices(points)
        self._polyline.should_simplify = False
        return self._polyline

    def _draw_path(
        self, path: Path, transform: Affine2D, fill: str | None = None, opacity: float = 1.0
    ) -> None:
        face = parse_rgba(fill, opacity) if fill else None
        self._renderer.draw_path(self.context, path, transform, face)

    def _draw_line(self, line: Line) -> None:
        points, colour, width, dash, opacity, is_curved, cap = line
        if dash and sum(dash) < self._min_detail_size:
            opacity *= dash[0] / sum(dash)
            dash = None
        self._set_stroke(colour, width, dash, opacity, cap)
        path = _make_curve(tuple(points)) if is_curved else self._load_polyline(points)
        self._draw_path(path, self._transform)

    def _draw_circle(self, circle: Circle) -> None:
        matrix = self._circle_transform.get_matrix()
        matrix[0, 0] = matrix[1, 1] = circle.radius * self._device_scale
        matrix[0, 2], matrix[1, 2] = self._map_point(circle.centre)
        self._set_stroke(circle.outline, circle.line_width)
        self._draw_path(_UNIT_CIRCLE, self._circle_transform, circle.fill, circle.opacity)

    def _draw_box(self, box: RoundedBox) -> None:
        inner = box.size / 2 - complex(box.corner_radius, box.corner_radius)
        arc = _QUARTER_ARC * box.corner_radius
        centres = inner, -inner.conjugate(), -inner, inner.conjugate()
        arcs = [centre + arc * 1j**quadrant for quadrant, centre in enumerate(centres)]
        path = Path(_to_vertices(np.concatenate([*arcs, [0]]) + box.centre), _BOX_CODES)
        self._set_stroke(box.outline, box.line_width, box.dash)
        self._draw_path(path, self._transform, box.fill, box.opacity)

    def _draw_text(self, text: Text) -> None:
        if text.size < self._min_detail_size:
            start = complex(text.origin.real, text.position.imag)
            self._draw_line(Line([start, start + text.width], text.colour, text.size / 4))
            return
        characters, font = resolve_font(text.text, text.bold)
        font.set_size(text.size * self._point_scale)
        x, y = self._map_point(text.origin)
        if not characters.isascii():  # Shaping and fallback fonts change the measured width.
            width = self._renderer.get_text_width_height_descent(characters, font, False)[0]
            x += ANCHOR_FRACTIONS[text.anchor] * (text.width * self._device_scale - width)
        if self._renderer.flipy():
            y = self._renderer.get_canvas_width_height()[1] - y
        self._set_stroke(text.colour, 0)
        self._renderer.draw_text(self.context, x, y, characters, font, 0)

    def _draw_bitmap(self, bitmap: Bitmap) -> None:
        x, y = self._map_point(bitmap.centre - bitmap.size.conjugate() / 2)
        size = bitmap.size * self.scale
        width, height = (min(max(1, round(side)), MAX_PNG_SIDE) for side in (size.real, size.imag))
        image = Image.fromarray(bitmap.pixels[::-1])
        image.putalpha(round(255 * bitmap.opacity))
        pixels = np.array(image.resize((width, height), Image.Resampling.NEAREST))
        self._set_stroke(None, 0)
        self._renderer.draw_image(self.context, x, y, pixels)
        self.context.set_alpha(None)  # type: ignore[arg-type]  # The PDF renderer forces it to 1.


def _to_vertices(points: Points) -> Any:
    return np.ascontiguousarray(points, complex).view(float).reshape(-1, 2)


@lru_cache(maxsize=1024)  # An animation draws the same connections in every frame.
def _make_curve(points: tuple[complex, ...]) -> Path:
    return Path(_to_vertices(points), [Path.MOVETO] + [Path.CURVE4] * (len(points) - 1))
