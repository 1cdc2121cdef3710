"""The physical width, font size and legend of a diagram or a plot. Imports no drawing library."""

import math
import numbers
import re
from dataclasses import dataclass

from genomekit.errors import UsageError

POINTS_PER_INCH = 72.0
DEFAULT_POINT_SIZE = 8.0
MAX_PNG_SIDE = 6000
_MIN_POINT_SIZE, _MAX_POINT_SIZE = 6.0, 72.0
_POINTS_PER_UNIT = {"mm": 72 / 25.4, "cm": 72 / 2.54, "in": 72.0, "pt": 1.0}
_LENGTH = re.compile(rf"\s*(\d+\.?\d*|\.\d+)\s*({'|'.join(_POINTS_PER_UNIT)})\s*", re.IGNORECASE)
_MIN_WIDTH_IN_EMS = 14
_NARROW_WIDTH_IN_EMS = 42
_MAX_WIDTH = 2000 * _POINTS_PER_UNIT["mm"]
_PRINT_DPI = 600


@dataclass(frozen=True)
class FigureOptions:
    """The result of `parse_figure_options`.

    Attributes:
        width: The width of the file in points, or None if the content determines it.
        font_size: The size of all text in points, or None for a figure that is sized for a screen.
        legend: Whether the legend is drawn.
    """

    width: float | None = None
    font_size: float | None = None
    legend: bool = True

    @property
    def is_narrow(self) -> bool:
        """Whether the width is too small for panels side by side."""
        font_size = self.font_size or DEFAULT_POINT_SIZE
        return self.width is not None and self.width < _NARROW_WIDTH_IN_EMS * font_size


def parse_figure_options(
    width: str | None = None, font_size: float | None = None, legend: bool = True
) -> FigureOptions:
    """Validate the keywords that `draw` and every plot take. Raise `UsageError` if one is invalid.

    Args:
        width: A number with the unit mm, cm, in or pt.
        font_size: In points. The default is 8 if there is a `width`.
        legend: Whether the legend is drawn.
    """
    if font_size is not None and not (
        isinstance(font_size, numbers.Real) and _MIN_POINT_SIZE <= font_size <= _MAX_POINT_SIZE
    ):
        raise UsageError(
            f"font_size must be a number of points from {_MIN_POINT_SIZE:g} to "
            f"{_MAX_POINT_SIZE:g}, got {font_size!r}"
        )
    if width is None:
        return FigureOptions(None, font_size and float(font_size), bool(legend))
    if not (match := _LENGTH.fullmatch(str(width))):
        raise UsageError(
            f"width must be a number with a unit ({', '.join(_POINTS_PER_UNIT)}), "
            f"such as 85mm or 3.5in, got {width!r}"
        )
    points = float(match[1]) * _POINTS_PER_UNIT[match[2].lower()]
    font_size = float(font_size or DEFAULT_POINT_SIZE)
    if not (min_width := _MIN_WIDTH_IN_EMS * font_size) <= points <= _MAX_WIDTH:
        raise UsageError(
            f"width must be from {format_width(min_width)} to {format_width(_MAX_WIDTH)} "
            f"at font_size={font_size:g}, got {width!r}"
        )
    return FigureOptions(points, font_size, bool(legend))


def format_width(points: float) -> str:
    """Return `points` in millimetres, rounded up, as `width` takes it."""
    return f"{math.ceil(round(points / _POINTS_PER_UNIT['mm'], 6))}mm"


def compute_print_dpi(width: float, height: float) -> float:
    """Return about 600 dpi, such that `width` is a whole number of pixels. Both are in points."""
    dpi = min(_PRINT_DPI, MAX_PNG_SIDE * POINTS_PER_INCH / max(width, height))
    inches = width / POINTS_PER_INCH
    return round(dpi * inches) / inches
