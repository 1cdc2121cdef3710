"""The interface that every drawing backend implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.shapes import (
    Circle,
    Graphic,
    Group,
    Line,
    Points,
    Shape,
    iterate_shapes,
    translate_shape,
)
from genomekit.render.text import measure_text_width


class Canvas(ABC):
    """A surface on which shapes are drawn.

    Attributes:
        bounds: The extent of the surface, in layout units.
        scale: Pixels per layout unit. For a vector backend, the resolution of its bitmaps.
    """

    def __init__(self, size: complex, scale: float) -> None:
        self.bounds, self.scale = Rect(0, 0, size.real, size.imag), scale

    @abstractmethod
    def draw(self, *shapes: Shape) -> None:
        """Draw `shapes` in order."""

    @abstractmethod
    def clip(self, rect: Rect) -> AbstractContextManager[None]:
        """Limit drawing to `rect`, which must lie within any enclosing clip."""

    def draw_group(self, group: Group) -> None:
        """Draw the shapes of `group` at their offsets."""
        for shape, offset in iterate_shapes(group):
            self.draw(translate_shape(shape, offset))

    def draw_capsules(
        self, starts: Points, ends: Points, radius: float, colour: str, opacity: float
    ) -> None:
        """Draw what lies within `radius` of each segment: a line with round caps, or a circle."""
        for start, end in zip(map(complex, starts), map(complex, ends), strict=True):
            if start == end:
                self.draw(Circle(start, radius, colour, opacity=opacity))
            else:
                self.draw(Line([start, end], colour, 2 * radius, opacity=opacity, cap="round"))

    def draw_layer(
        self, shapes: Sequence[Graphic], rect: Rect, opacity: float = 1.0
    ) -> Callable[[float], None]:
        """Draw `shapes`, which lie within `rect`, at `opacity`.

        Returns:
            A function that draws them again at full opacity, to the left of an x coordinate.
            A backend may copy cached pixels, so what lies under the layer must not change.
        """

        def redraw_layer(right: float) -> None:
            with self.clip(rect._replace(right=right)):
                self.draw(*shapes)

        self.draw(*(shape._replace(opacity=shape.opacity * opacity) for shape in shapes))
        return redraw_layer

    def measure_text(self, text: str, size: float, bold: bool = False) -> float:
        """Return the width of `text` at font `size`, in layout units."""
        return measure_text_width(text, size, bold)

    def snap_rect(self, rect: Rect) -> Rect:
        """Return `rect` with each edge on the nearest pixel boundary."""
        return Rect(*(edge / self.scale for edge in self._round_edges(rect)))

    def get_pixel_size(self, rect: Rect) -> tuple[int, int]:
        """Return the width and height of the snapped `rect`, in pixels."""
        left, top, right, bottom = self._round_edges(rect)
        return right - left, bottom - top

    def _round_edges(self, rect: Rect) -> list[int]:
        return [max(0, round(edge * self.scale)) for edge in rect]
