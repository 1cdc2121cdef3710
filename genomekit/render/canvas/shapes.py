"""The shapes that a `Canvas` draws. They are plain data, so layout can measure and move them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genomekit.render.text import measure_text_width

MIN_FONT_SIZE = 11.5
"""The size of the smallest text in a diagram."""
ANCHOR_FRACTIONS = {"start": 0.0, "middle": 0.5, "end": 1.0}
"""The fraction of a text's width that lies to the left of its position."""

Anchor = Literal["start", "middle", "end"]
Dash = tuple[float, float] | None
Points = Sequence[complex] | NDArray[np.complex128]
Pixels = NDArray[np.uint8]
"""Shaped (height, width, channels), with the top row first."""


class Line(NamedTuple):
    """A polyline, in which a NaN point leaves a gap, or a chain of cubic Bézier segments."""

    points: Points
    colour: str
    width: float = 1.0
    dash: Dash = None
    opacity: float = 1.0
    is_curved: bool = False
    cap: Literal["butt", "round"] = "butt"


class Polygon(NamedTuple):
    points: Points
    fill: str
    opacity: float = 1.0


class RoundedBox(NamedTuple):
    """A rectangle with rounded corners. `opacity` applies to the fill."""

    centre: complex
    size: complex
    corner_radius: float = 0.0
    fill: str | None = None
    outline: str | None = None
    line_width: float = 1.0
    dash: Dash = None
    opacity: float = 1.0


class Circle(NamedTuple):
    """Faster to draw than a circular `RoundedBox`. `opacity` applies to the fill."""

    centre: complex
    radius: float
    fill: str | None = None
    outline: str | None = None
    line_width: float = 1.0
    opacity: float = 1.0

    @property
    def size(self) -> complex:
        return complex(2 * self.radius, 2 * self.radius)


class Bitmap(NamedTuple):
    """RGB or opaque RGBA `pixels`, scaled to `size` without interpolation."""

    centre: complex
    size: complex
    pixels: Pixels
    opacity: float = 1.0


class Text(NamedTuple):
    """One line of sanitized text, centred vertically on `position`."""

    position: complex
    text: str
    colour: str
    size: float = MIN_FONT_SIZE
    anchor: Anchor = "middle"
    bold: bool = False
    is_dynamic: bool = False
    """Whether the text changes between frames, so that only its glyphs are worth caching."""

    @property
    def width(self) -> float:
        return measure_text_width(self.text, self.size, self.bold)

    @property
    def origin(self) -> complex:
        """The left end of the baseline."""
        left = -ANCHOR_FRACTIONS[self.anchor] * self.width
        return self.position + complex(left, 0.36 * self.size)


Graphic = Line | Polygon | RoundedBox | Circle | Bitmap
Shape = Graphic | Text


@dataclass(slots=True)
class Group:
    """Shapes with a common `offset`. Only SVG keeps `css_class`, `tooltip` and `data`."""

    items: list[Shape | Group]
    offset: complex = 0j
    css_class: str | None = None
    tooltip: str | None = None
    data: Mapping[str, object] = field(default_factory=dict)
    subject: object = None
    """What the shapes represent, for the viewer. See `render.diagram.subjects`."""


@dataclass
class Drawing:
    """A complete still image. `description` is its alternative text."""

    size: complex
    background: str
    content: Group
    description: str
    print_width: float | None = None
    """The physical width in points, or None for a size that suits a screen."""


def make_circular_box(
    centre: complex, radius: float, fill: str | None, outline: str | None = None
) -> RoundedBox:
    """Return the `RoundedBox` that is a circle of `radius` around `centre`."""
    return RoundedBox(centre, complex(2 * radius, 2 * radius), radius, fill, outline)


def translate_shape(shape: Shape, offset: complex) -> Shape:
    """Return `shape` moved by `offset`."""
    if isinstance(shape, Line | Polygon):
        return shape._replace(points=np.add(shape.points, offset))
    if isinstance(shape, Text):
        return shape._replace(position=shape.position + offset)
    return shape._replace(centre=shape.centre + offset)


def iterate_shapes(group: Group, offset: complex = 0j) -> Iterator[tuple[Shape, complex]]:
    """Yield each shape of `group` in drawing order, with its accumulated `offset`."""
    offset += group.offset
    for item in group.items:
        if isinstance(item, Group):
            yield from iterate_shapes(item, offset)
        else:
            yield item, offset


def compute_bounds(group: Group) -> tuple[complex, complex]:
    """Return the top-left and bottom-right corners of the bounding box of `group`."""
    shapes = iterate_shapes(group)
    points = np.array([p + offset for shape, offset in shapes for p in _list_extremes(shape)])
    x, y = points.real, points.imag
    return complex(x.min(), y.min()), complex(x.max(), y.max())


def _list_extremes(shape: Shape) -> Iterable[complex]:
    if isinstance(shape, Line) and shape.is_curved:
        a, b, c, d = shape.points[:4]
        return *shape.points[::3], (a + 3 * (b + c) + d) / 8
    if isinstance(shape, Line | Polygon):
        return shape.points
    if isinstance(shape, Text):
        origin = shape.origin
        return origin - 0.9j * shape.size, origin + complex(shape.width, 0.25 * shape.size)
    return shape.centre - shape.size / 2, shape.centre + shape.size / 2
