"""The header: a title, a subtitle and live readouts."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from genomekit.render.animation.animation import Painter
from genomekit.render.animation.panels.style import draw_label, draw_value, fit_font_size
from genomekit.render.canvas.base import Canvas
from genomekit.render.theme import Theme

MARGIN = 12.0
HEADER_HEIGHT = 58.0


class Readout(NamedTuple):
    """A labelled value that depends on the simulated time."""

    label: str
    format_value: Callable[[float], str]
    is_primary: bool = False
    width: float = 104.0


CLOCK = Readout("time", lambda time: f"{time:.1f} s")


def format_score(score: float, is_integer: bool = False) -> str:
    """Format `score` with two decimals, or with none if it is large or `is_integer`."""
    if abs(score) < 100 and not is_integer:
        return f"{score:.2f}"
    return format(score, ".0f" if abs(score) < 1e6 else ".2g")


def draw_header(
    canvas: Canvas,
    theme: Theme,
    title: str,
    subtitle: str,
    readouts: Sequence[Readout],
    right_edge: float | None = None,
) -> Painter:
    """Draw `title`, `subtitle` and the labels of `readouts`. Return the painter of their values."""
    left, right = MARGIN + 6, (right_edge or canvas.bounds.right - MARGIN) - 6
    is_narrow = right < canvas.bounds.width * 0.75
    positions = []
    for readout in reversed(readouts):
        draw_label(canvas, right + 44j, readout.label, theme.muted, 11, "end")
        positions.append((right + 23j, readout))
        right -= readout.width * (0.85 if is_narrow else 1)
    size = fit_font_size(canvas, [title], right - left, (14, 19), bold=True)
    draw_label(canvas, left + 23j, title, theme.foreground, size, bold=True, max_width=right - left)
    draw_label(canvas, left + 44j, subtitle, theme.muted, 11, max_width=right - left)

    def paint_readouts(time: float) -> None:
        time = math.floor(time * 10 + 1e-9) / 10  # Values that update faster are unreadable.
        for position, (_, format_value, is_primary, _) in positions:
            colour = theme.accent if is_primary else theme.foreground
            draw_value(canvas, position, format_value(time), colour, 19, bold=is_primary)

    return paint_readouts
