"""An axis-aligned rectangle, and the operations that divide it among panels."""

from typing import NamedTuple

GAP = 10.0
"""The distance between the parts of a divided rectangle."""


class Rect(NamedTuple):
    """The edges of a rectangle, in layout units."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def size(self) -> complex:
        return complex(self.width, self.height)

    @property
    def centre(self) -> complex:
        return self.get_point(0.5, 0.5)

    def get_point(self, x_fraction: float, y_fraction: float) -> complex:
        """Return the point at `x_fraction` of the width and `y_fraction` of the height."""
        return complex(self.left + x_fraction * self.width, self.top + y_fraction * self.height)

    def inset(self, left: float, top: float, right: float, bottom: float) -> Rect:
        """Return this rectangle with each edge moved inwards by the distance of the same name."""
        return Rect(self.left + left, self.top + top, self.right - right, self.bottom - bottom)

    def split_right(self, width: float) -> tuple[Rect, Rect]:
        """Return the remainder, and a strip of `width` along the right edge."""
        edge = self.right - width
        return self._replace(right=edge - GAP), self._replace(left=edge)

    def split_bottom(self, height: float) -> tuple[Rect, Rect]:
        """Return the remainder, and a strip of `height` along the bottom edge."""
        edge = self.bottom - height
        return self._replace(bottom=edge - GAP), self._replace(top=edge)

    def split_grid(self, column_count: int, row_count: int = 1) -> list[Rect]:
        """Return `column_count` by `row_count` equal cells, in row-major order."""
        x_pitch, y_pitch = (self.width + GAP) / column_count, (self.height + GAP) / row_count
        return [
            Rect(left, top, left + x_pitch - GAP, top + y_pitch - GAP)
            for top in (self.top + row * y_pitch for row in range(row_count))
            for left in (self.left + column * x_pitch for column in range(column_count))
        ]
