"""Adapts a finished matplotlib plot to a physical width and a font size."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from genomekit.render.figure_options import POINTS_PER_INCH
from genomekit.render.text import measure_text_width, truncate_text, wrap_text

_SCREEN_FONT_SIZE = 12.0
"""Line widths and the heights of plots are scaled by the font size relative to this one."""
_LINE_SPACING = 1.3
_MARGIN = 3.0
_MAX_TICK_LABEL_FRACTION = 0.4
_HANDLE_LENGTH, _HANDLE_GAP, _COLUMN_GAP = 1.4, 0.3, 1.0
"""The parts of a legend entry, in multiples of the font size."""


def set_font_size(axes: Sequence[Axes], font_size: float) -> None:
    """Set all text of `axes` to `font_size` points, and scale their lines to match."""
    scale = font_size / _SCREEN_FONT_SIZE
    for ax in axes:
        ax.tick_params(which="both", labelsize=font_size)
        for axis in (ax.xaxis, ax.yaxis):
            if axis.get_scale() in ("log", "symlog"):  # An exponent would be in a smaller font.
                _format_ticks_without_exponents(axis)
        for text in ax.findobj(Text):
            text.set_fontsize(font_size)
        legend = ax.get_legend()
        for line in [*ax.get_lines(), *(legend.get_lines() if legend else ())]:
            line.set(linewidth=line.get_linewidth() * scale)
            line.set(markersize=line.get_markersize() * scale)


def fit_figure(figure: Figure, width: float | None, font_size: float) -> None:
    """Resize `figure` to `width` points, wrap its text, and move each legend above its axes.

    `set_font_size` must have been applied. With a `width` of None, the figure keeps its own.
    """
    old_width, old_height = figure.get_size_inches() * POINTS_PER_INCH
    width = width or old_width * max(1.0, font_size / _SCREEN_FONT_SIZE)
    height = old_height * max(0.9 * font_size / _SCREEN_FONT_SIZE, 0.8 * width / old_width)
    padding = _MARGIN / POINTS_PER_INCH
    figure.set_layout_engine(ConstrainedLayoutEngine(h_pad=padding, w_pad=padding))
    # The layout is computed without legends and titles, whose heights are added afterwards.
    legends = {ax: _detach_legend(ax) for ax in figure.axes}
    titles = {ax: _detach_titles(ax) for ax in figure.axes}
    for text in figure.texts:
        text.set_fontsize(font_size)
        height += _wrap_label(text, width - 4 * _MARGIN)
    for ax in figure.axes:
        _truncate_category_labels(ax.yaxis, font_size, _MAX_TICK_LABEL_FRACTION * width)
    _resize_figure(figure, width, height)
    for ax in figure.axes:
        _wrap_label(ax.yaxis.label, ax.get_position().height * height)
    _resize_figure(figure, width, height)

    extra_heights: dict[float, float] = {}
    for ax in figure.axes:
        box = ax.get_position()
        axes_width = box.width * width - _MARGIN
        # The multiplier of an axis, such as 1e6, takes a line above or below the axes.
        x_offset, y_offset = (
            _LINE_SPACING * font_size * bool(axis.get_major_formatter().get_offset())
            for axis in (ax.xaxis, ax.yaxis)
        )
        ax.xaxis.labelpad += x_offset
        legend_height = y_offset + _attach_legend(ax, legends[ax], axes_width, font_size, y_offset)
        extra_height = legend_height + _wrap_label(ax.xaxis.label, axes_width)
        if titles[ax]:
            label, colour = "\n".join(text for text, _ in titles[ax]), titles[ax][0][1]
            style: dict[str, Any] = {"fontsize": font_size, "color": colour, "y": 1.0}
            title = ax.set_title(label, loc="left", pad=font_size / 2 + legend_height, **style)
            extra_height += _wrap_label(title, axes_width) + _LINE_SPACING * font_size
        row = round(box.y1, 3)
        extra_heights[row] = max(extra_heights.get(row, 0.0), extra_height)
    height += sum(extra_heights.values())
    _resize_figure(figure, width, height)
    for ax in figure.axes:
        for axis in (ax.xaxis, ax.yaxis):
            _thin_ticks(axis, font_size * figure.dpi / POINTS_PER_INCH)
    for _ in range(2):  # A label that overhangs the axes moves with them, so the layout iterates.
        _resize_figure(figure, width, height)


def _resize_figure(figure: Figure, width: float, height: float) -> None:
    figure.set_size_inches(width / POINTS_PER_INCH, height / POINTS_PER_INCH)
    layout_engine = figure.get_layout_engine()
    assert layout_engine is not None
    layout_engine.execute(figure)


def _wrap_label(text: Text, max_width: float) -> float:
    """Wrap each line of `text` at `max_width`, and return the height that this adds, in points."""
    size, old_lines = float(text.get_fontsize()), text.get_text().splitlines()
    lines = [part for line in old_lines for part in wrap_text(line, size, max_width)]
    text.set_text("\n".join(lines))
    return max(len(lines) - len(old_lines), 0) * _LINE_SPACING * size


def _detach_titles(ax: Axes) -> list[tuple[str, Any]]:
    """Clear the titles of `ax`, and return the text and colour of each."""
    colours = {text.get_text(): text.get_color() for text in ax.findobj(Text)}
    titles = []
    for location in ("left", "center", "right"):
        if label := ax.get_title(location):
            titles.append((label, colours[label]))
            ax.set_title("", loc=location)
    return titles


def _detach_legend(ax: Axes) -> Legend | None:
    if legend := ax.get_legend():
        legend.remove()
    return legend


def _attach_legend(
    ax: Axes, legend: Legend | None, max_width: float, font_size: float, offset: float
) -> float:
    """Put the entries of `legend` `offset` points above `ax`, and return their height."""
    if legend is None or not legend.get_texts():
        return 0.0
    handle_width = (_HANDLE_LENGTH + _HANDLE_GAP) * font_size
    labels = [
        wrap_text(text.get_text(), font_size, max_width - handle_width - font_size) or [""]
        for text in legend.get_texts()
    ]
    widths = [max(measure_text_width(f" {line}", font_size) for line in lines) for lines in labels]
    for row_count in range(1, len(labels) + 1):
        column_count = math.ceil(len(labels) / row_count)
        columns = np.array_split(widths, column_count)
        gap_width = _COLUMN_GAP * font_size * (column_count - 1)
        if sum(column.max() + handle_width for column in columns) + gap_width <= max_width:
            break
    new_legend = ax.legend(
        [handle for handle in legend.legend_handles if handle],
        ["\n".join(f" {line}" for line in lines) for lines in labels],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=column_count,
        frameon=False,
        fontsize=font_size,
        labelcolor=[text.get_color() for text in legend.get_texts()],
        borderpad=0,
        borderaxespad=0,
        labelspacing=0.3,
        handlelength=_HANDLE_LENGTH,
        handletextpad=_HANDLE_GAP,
        columnspacing=_COLUMN_GAP,
    )
    gap = font_size / 2
    shift = ScaledTranslation(0, (offset + gap) / POINTS_PER_INCH, ax.figure.dpi_scale_trans)
    new_legend.set_bbox_to_anchor((0, 1), ax.transAxes + shift)
    return gap + new_legend.get_window_extent().height * POINTS_PER_INCH / ax.figure.dpi


def _truncate_category_labels(axis: Axis, font_size: float, max_width: float) -> None:
    labels = [text.get_text() for text in axis.get_ticklabels()]
    if any(measure_text_width(label, font_size) > max_width for label in labels):
        labels = [truncate_text(label, font_size, max_width) for label in labels]
        axis.set_ticks(axis.get_majorticklocs(), labels)


def _format_ticks_without_exponents(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}".replace("-", "−")))
    axis.set_minor_formatter(NullFormatter())
    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() == "log" and high < 100 * low:  # There may be no two powers of 10 in view.
        is_linear = high < 10 * low
        axis.set_major_locator(MaxNLocator(5) if is_linear else LogLocator(subs=(1, 2, 5)))


def _thin_ticks(axis: Axis, font_pixels: float) -> None:
    """Fix the ticks of `axis` at every n-th one, for the smallest n at which no labels overlap."""
    low, high = sorted(axis.get_view_interval())
    ticks = [
        (location, label.get_window_extent())
        for location, label in zip(axis.get_majorticklocs(), axis.get_ticklabels(), strict=False)
        if low <= location <= high and label.get_text()
    ]
    step = 1
    while any(
        a.padded(font_pixels / 2, 0).overlaps(b) for (_, a), (_, b) in pairwise(ticks[::step])
    ):
        step += 1
    if ticks:  # Automatic ticks would change again with the length of the axis.
        axis.set_major_locator(FixedLocator([location for location, _ in ticks[::step]]))
