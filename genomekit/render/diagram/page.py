"""The page around a diagram: the title above it, and the legend and notes below."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from genomekit.errors import UsageError
from genomekit.render.canvas.shapes import (
    MIN_FONT_SIZE,
    Drawing,
    Group,
    Line,
    Shape,
    Text,
    compute_bounds,
)
from genomekit.render.figure_options import FigureOptions, format_width
from genomekit.render.network.labels import LegendEntry
from genomekit.render.network.layout import PrintArea
from genomekit.render.text import measure_text_width, sanitize_text, wrap_text
from genomekit.render.theme import Theme

_MAX_ASPECT_RATIO = 2.9
_MIN_WIDTH = 500.0
_MAX_NOTES = 10


class PageContent(NamedTuple):
    """The shapes of a diagram, with the legend entries and notes that explain them."""

    shapes: Group
    legend: Sequence[LegendEntry]
    notes: Sequence[str]


class _PageSpacing(NamedTuple):
    margin: float
    padding: float
    """Above and below the body."""
    line_height: float
    legend_row_height: float
    legend_gap: float


_SCREEN_SPACING = _PageSpacing(28.0, 24.0, 17.0, 26.0, 22.0)
_PRINT_SPACING = _PageSpacing(3.0, 8.0, 14.0, 17.0, 12.0)


def get_print_area(options: FigureOptions) -> PrintArea | None:
    """Return the space for the body if `options` has a width.

    A layout unit is such that `MIN_FONT_SIZE` units are the font size.
    """
    if options.width is None or options.font_size is None:
        return None
    page_width = math.floor(options.width * MIN_FONT_SIZE / options.font_size)
    return PrintArea(page_width - 2 * _PRINT_SPACING.margin)


def compose_page(
    content: PageContent, title: str | None, summary: str, theme: Theme, options: FigureOptions
) -> Drawing:
    """Return `content` centred under `title`, with `summary` and the size that `options` sets.

    Raises `UsageError` if `content` is wider than that.
    """
    bounds = compute_bounds(content.shapes)
    size, area = bounds[1] - bounds[0], get_print_area(options)
    spacing = _PRINT_SPACING if area else _SCREEN_SPACING
    width = area.width if area else max(size.real, _MIN_WIDTH, size.imag / 2.2)
    margins = 2 * spacing.margin
    if area and area.measure_excess(content.shapes):
        assert options.width is not None
        required_width = format_width(options.width * (size.real + margins) / (width + margins))
        raise UsageError(
            f"this diagram needs a width of at least {required_width} at "
            f"font_size={options.font_size:g}, got {format_width(options.width)}"
        )

    header, y = _draw_header(title, "" if area else summary, width, theme, is_print=bool(area))
    footer, footer_height = Group([]), 0.0
    if options.legend:
        notes = [f"{summary.rstrip('.')}.", *content.notes] if area else content.notes
        footer, footer_height = _draw_footer(content.legend, notes, width, theme, spacing)
    height: float
    if area:
        top_padding = spacing.padding if y else spacing.margin
        bottom_padding = spacing.padding if options.legend else spacing.margin
        height = math.ceil(y + top_padding + size.imag + bottom_padding + footer_height + margins)
    else:
        min_height = (width + margins) / _MAX_ASPECT_RATIO - margins
        top_padding = max(spacing.padding, (min_height - y - size.imag - footer_height) / 2)
        bottom_padding = top_padding
        height = y + size.imag + 2 * top_padding + footer_height + margins - 6 * options.legend
    body = Group([content.shapes], complex((width - size.real) / 2, y + top_padding) - bounds[0])
    footer.offset = 1j * (y + top_padding + size.imag + bottom_padding)
    page = Group([*header, body, footer], complex(spacing.margin, spacing.margin))
    description = sanitize_text(f"{title}: {summary}" if title else summary)
    drawing = Drawing(complex(width + margins, height), theme.background, page, description)
    return _apply_physical_size(drawing, options)


def _apply_physical_size(drawing: Drawing, options: FigureOptions) -> Drawing:
    """Return `drawing` with a `print_width`, and all text at the font size, if there is one."""
    if options.font_size is None:
        return drawing
    size = complex(round(drawing.size.real), round(drawing.size.imag))
    print_width = options.width or size.real * options.font_size / MIN_FONT_SIZE
    content = _resize_text(drawing.content, options.font_size * size.real / print_width)
    return replace(drawing, size=size, content=content, print_width=print_width)


def _resize_text(group: Group, size: float) -> Group:
    def resize_item(item: Shape | Group) -> Shape | Group:
        if isinstance(item, Group):
            return _resize_text(item, size)
        return item._replace(size=size) if isinstance(item, Text) else item

    return replace(group, items=list(map(resize_item, group.items)))


def _draw_header(
    title: str | None, summary: str, width: float, theme: Theme, *, is_print: bool
) -> tuple[list[Text], float]:
    size, centre, line_height = (MIN_FONT_SIZE, 7, 14) if is_print else (19, 10, 27)
    texts, y = [], 0.0
    for line in wrap_text(title or "", size, width, bold=True, max_lines=3):
        texts.append(Text(complex(0, y + centre), line, theme.foreground, size, "start", bold=True))
        y += line_height
    for line in wrap_text(summary, 12.5, width):
        texts.append(Text(complex(0, y + 7), line, theme.muted, 12.5, "start"))
        y += 18
    return texts, y


def _draw_footer(
    legend: Sequence[LegendEntry],
    notes: Sequence[str],
    width: float,
    theme: Theme,
    spacing: _PageSpacing,
) -> tuple[Group, float]:
    items: list[Shape | Group] = [Line([0, width], theme.faint, 0.8)]
    x, y = 0.0, spacing.legend_row_height - 5
    for symbol, label, symbol_width in legend:
        indent = symbol_width + 7 * bool(symbol)
        lines = wrap_text(label, MIN_FONT_SIZE, width - indent, max_lines=3) or [""]
        entry_width = indent + measure_text_width(" ".join(lines), MIN_FONT_SIZE)
        if x and x + entry_width > width:
            x, y = 0.0, y + spacing.legend_row_height
        texts = [
            Text(complex(indent, spacing.line_height * row), line, theme.foreground, anchor="start")
            for row, line in enumerate(lines)
        ]
        items.append(Group([*symbol, *texts], complex(x, y)))
        x, y = x + entry_width + spacing.legend_gap, y + texts[-1].position.imag
    y += spacing.legend_row_height - spacing.line_height
    if len(notes) > _MAX_NOTES:
        notes = [
            *notes[:_MAX_NOTES],
            f"{len(notes) - _MAX_NOTES} more guesses: see genomekit info.",
        ]
    if spacing is _PRINT_SPACING:  # One paragraph takes fewer lines in a narrow column.
        notes = [" ".join(notes)]
    for note in notes:
        for line in wrap_text(note, MIN_FONT_SIZE, width, max_length=3000):
            y += spacing.line_height
            items.append(Text(complex(0, y), line, theme.muted, anchor="start"))
    return Group(items, css_class="legend"), y + 6
