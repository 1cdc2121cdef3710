"""The SVG backend. Text stays selectable, and matplotlib is not imported."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape

from PIL import Image

from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.shapes import (
    Bitmap,
    Circle,
    Dash,
    Drawing,
    Group,
    Line,
    Points,
    Polygon,
    RoundedBox,
    Shape,
    Text,
)
from genomekit.render.theme import FONT_FAMILY


def encode_svg(drawing: Drawing) -> str:
    """Return `drawing` as an SVG document."""
    canvas = SvgCanvas(drawing.size, drawing.background, drawing.description, drawing.print_width)
    canvas.draw_group(drawing.content)
    return canvas.encode()


class SvgCanvas(Canvas):
    """Builds a document without ids or a style sheet, so that several can share an HTML page."""

    def __init__(
        self,
        size: complex,
        background: str,
        description: str = "",
        print_width: float | None = None,
    ) -> None:
        super().__init__(size, 1.0)
        width, height = round(size.real), round(size.imag)
        extent = f'width="{width}" height="{height}"'
        if print_width is not None:
            extent = f'width="{print_width:.3f}pt" height="{print_width * height / width:.3f}pt"'
        # Verdana has nearly the same metrics as the font in which text is measured.
        self._lines = [
            f'<svg xmlns="http://www.w3.org/2000/svg" {extent} '
            f'viewBox="0 0 {width} {height}" font-family="{FONT_FAMILY}, Verdana, sans-serif" '
            'fill="none" stroke-linejoin="round" role="img" '
            f'aria-label="{escape(description)}">',
            f'<rect width="{width}" height="{height}" fill="{background}"/>',
        ]

    def encode(self) -> str:
        """Return the document."""
        return "\n".join([*self._lines, "</svg>\n"])

    def draw(self, *shapes: Shape) -> None:
        self._lines += map(_format_shape, shapes)

    @contextmanager
    def clip(self, rect: Rect) -> Iterator[None]:
        # A nested viewport clips like a clipPath, but needs no id.
        geometry = _format_geometry(rect.centre, rect.size)
        view_box = _format_points([rect.get_point(0, 0), rect.size])
        self._lines.append(f'<svg {geometry} viewBox="{view_box}">')
        yield
        self._lines.append("</svg>")

    def draw_group(self, group: Group) -> None:
        tag = f'<g class="{group.css_class}"' if group.css_class else "<g"
        if group.offset:
            tag += f' transform="translate({_format_points([group.offset])})"'
        tag += "".join([f' data-{key}="{escape(str(value))}"' for key, value in group.data.items()])
        title = f"<title>{escape(group.tooltip, quote=False)}</title>" if group.tooltip else ""
        self._lines.append(f"{tag}>{title}")
        for item in group.items:
            if isinstance(item, Group):
                self.draw_group(item)
            else:
                self._lines.append(_format_shape(item))
        self._lines.append("</g>")


def _format_shape(shape: Shape) -> str:
    match shape:
        case Line(points, colour, width, dash, opacity, is_curved, cap):
            path = f"M{_format_points(points[:1])}{'C' if is_curved else 'L'}"
            path += _format_points(points[1:]).replace(" nan nan ", "M")
            style = _format_stroke(colour, width, dash) + _format_opacity("stroke-opacity", opacity)
            style += "" if cap == "butt" else f' stroke-linecap="{cap}"'
            return f'<path d="{path}"{style}/>'
        case Polygon(points, fill, opacity):
            return f'<path d="M{_format_points(points)}Z"{_format_fill(fill, opacity)}/>'
        case RoundedBox(centre, size, radius, fill, outline, line_width, dash, opacity):
            style = _format_fill(fill, opacity) + _format_stroke(outline, line_width, dash)
            return f'<rect {_format_geometry(centre, size)} rx="{radius:.1f}"{style}/>'
        case Circle(centre, radius, fill, outline, line_width, opacity):
            style = _format_fill(fill, opacity) + _format_stroke(outline, line_width)
            return (
                f'<circle cx="{centre.real:.1f}" cy="{centre.imag:.1f}" r="{radius:.1f}"{style}/>'
            )
        case Text(position, text, colour, font_size, anchor, bold):
            weight = ' font-weight="bold"' if bold else ""
            return (
                f'<text x="{position.real:.1f}" y="{shape.origin.imag:.1f}" '
                f'font-size="{font_size:g}" text-anchor="{anchor}" fill="{colour}"{weight}>'
                f"{escape(text, quote=False)}</text>"
            )
        case Bitmap(centre, size, _, opacity):
            return (
                f"<image {_format_geometry(centre, size)}{_format_opacity('opacity', opacity)} "
                'preserveAspectRatio="none" style="image-rendering:pixelated" '
                f'href="data:image/png;base64,{_encode_bitmap(shape)}"/>'
            )


def _format_points(points: Points) -> str:
    return " ".join([f"{point.real:.1f} {point.imag:.1f}" for point in points])


def _format_geometry(centre: complex, size: complex) -> str:
    corner = centre - size / 2
    return (
        f'x="{corner.real:.1f}" y="{corner.imag:.1f}" '
        f'width="{size.real:.1f}" height="{size.imag:.1f}"'
    )


def _format_fill(colour: str | None, opacity: float) -> str:
    return f' fill="{colour}"{_format_opacity("fill-opacity", opacity)}' if colour else ""


def _format_stroke(colour: str | None, width: float, dash: Dash = None) -> str:
    dash_array = f' stroke-dasharray="{dash[0]:.1f} {dash[1]:.1f}"' if dash else ""
    return f' stroke="{colour}" stroke-width="{width:.2f}"{dash_array}' if colour else ""


def _format_opacity(attribute: str, opacity: float) -> str:
    return f' {attribute}="{opacity:.2f}"' if opacity < 1 else ""


def _encode_bitmap(bitmap: Bitmap) -> str:
    # Some viewers ignore image-rendering and blur a small image, so it is upscaled here.
    row_count, column_count = bitmap.pixels.shape[:2]
    pixels = bitmap.pixels.repeat(max(1, int(bitmap.size.imag / row_count)), axis=0)
    pixels = pixels.repeat(max(1, int(bitmap.size.real / column_count)), axis=1)
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()
