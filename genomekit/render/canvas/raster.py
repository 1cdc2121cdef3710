"""The raster backend for live frames: an RGBA buffer, with text and layers cached as pixels."""

# matplotlib has no type annotations for its Agg renderer.
# mypy: allow-untyped-calls

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.transforms import Affine2D, Bbox
from PIL import Image, ImageDraw, ImageFont

from genomekit.render.canvas.fonts import resolve_font, warn_missing_glyphs
from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.renderer import RendererCanvas
from genomekit.render.canvas.shapes import ANCHOR_FRACTIONS, Bitmap, Graphic, Pixels, Points, Text
from genomekit.render.theme import get_font_path, parse_rgb

_MAX_AGG_CAPSULE_COUNT = 100  # Agg's coverage is exact, but it needs one call for each shape.


class RasterCanvas(RendererCanvas):
    """Draws into `pixels`, an RGBA array of `size` (width, height), at `scale` pixels per unit.

    Text is hinted and aligned to whole pixels, so that it can be cached. A `background` of None is
    transparent, and the alpha of `pixels` is straight.
    """

    def __init__(self, size: tuple[int, int], scale: float, background: str | None) -> None:
        width, height = size
        renderer = RendererAgg(width, height, 72)
        transform = Affine2D().scale(scale, -scale).translate(0, height)
        super().__init__(renderer, transform, complex(width / scale, height / scale))
        self.pixels: Pixels = np.asarray(renderer.buffer_rgba())
        self.pixels[:] = (*parse_rgb(background), 255) if background else 0
        # The caches are per canvas, because threads must not share a FreeType font.
        self._load_font = lru_cache(maxsize=None)(ImageFont.truetype)
        self._get_sprite = lru_cache(maxsize=1024)(self._render_sprite)

    def draw_capsules(
        self, starts: Points, ends: Points, radius: float, colour: str, opacity: float
    ) -> None:
        if len(starts) <= _MAX_AGG_CAPSULE_COUNT:
            super().draw_capsules(starts, ends, radius, colour, opacity)
            return
        from genomekit.render.canvas.capsules import blend_capsules

        height, width, _ = self.pixels.shape
        box = self.context.get_clip_rectangle() or Bbox([(0, 0), (width, height)])
        edges = np.rint([box.xmin, height - box.ymax, box.xmax, height - box.ymin])
        left, top, right, bottom = edges.clip(0, [width, height] * 2).astype(int).tolist()
        starts, ends = (np.asarray(points, complex) * self.scale for points in (starts, ends))
        clip, rgb = (left, top, right, bottom), parse_rgb(colour)
        blend_capsules(self.pixels, clip, starts, ends, radius * self.scale, rgb, opacity)

    def draw_layer(
        self, shapes: Sequence[Graphic], rect: Rect, opacity: float = 1.0
    ) -> Callable[[float], None]:
        region, left = self._get_region(rect), self._round_edges(rect)[0]
        backdrop = region.astype(float) if opacity < 1 else None
        self.draw(*shapes)
        layer = region.copy()
        if backdrop is not None:
            region[:] = backdrop + (layer - backdrop) * opacity

        def redraw_layer(x: float) -> None:
            width = round(x * self.scale) - left
            region[:, :width] = layer[:, :width]

        return redraw_layer

    def measure_text(self, text: str, size: float, bold: bool = False) -> float:
        return self._select_font(text, size, bold).getlength(text) / self.scale

    def _get_region(self, rect: Rect) -> Pixels:
        left, top, right, bottom = self._round_edges(rect)
        return self.pixels[top:bottom, left:right]

    def _draw_bitmap(self, bitmap: Bitmap) -> None:
        start, end = bitmap.centre - bitmap.size / 2, bitmap.centre + bitmap.size / 2
        region = self._get_region(Rect(start.real, start.imag, end.real, end.imag))
        is_plain = bitmap.opacity == 1 and self.context.get_clip_rectangle() is None
        if is_plain and region.shape == bitmap.pixels.shape:
            region[:] = bitmap.pixels  # Much faster than blending a whole video frame.
        else:
            super()._draw_bitmap(bitmap)

    def _draw_text(self, text: Text) -> None:
        parts = text.text if text.is_dynamic else [text.text]
        sprites = [self._get_sprite(part, text.size, text.colour, text.bold) for part in parts]
        sprite = np.concatenate(sprites, axis=1)
        x, y = self._map_point(text.position)
        left = round(x - sprite.shape[1] * ANCHOR_FRACTIONS[text.anchor])
        self._renderer.draw_image(self.context, left, round(y - len(sprite) / 2), sprite)

    def _select_font(self, text: str, size: float, bold: bool) -> ImageFont.FreeTypeFont:
        font = None if text.isascii() else resolve_font(text, bold)[1]
        path = str(get_font_path(bold))
        if font is not None and font.get_file() is None:
            path = str(findfont(FontProperties(font.get_family()[-1:])))
        return self._load_font(path, max(1, round(size * self.scale)))

    def _render_sprite(self, text: str, size: float, colour: str, bold: bool) -> Pixels:
        warn_missing_glyphs(text)
        font = self._select_font(text, size, bold)
        width = max(1, round(font.getlength(text)) + (len(text) > 1))
        mask = Image.new("L", (width, sum(font.getmetrics())))
        ImageDraw.Draw(mask).text((0, 0), text, 255, font)
        sprite = Image.new("RGBA", mask.size, colour)
        sprite.putalpha(mask)
        return np.asarray(sprite)[::-1]
