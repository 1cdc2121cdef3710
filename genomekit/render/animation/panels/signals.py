"""The panel of a task without a picture: its state, or else its inputs, against time."""

import math
from collections.abc import Sequence

import numpy as np

from genomekit.model.arrays import FloatArray
from genomekit.render.animation.animation import Painter
from genomekit.render.animation.panels import charts
from genomekit.render.animation.panels.network import compute_peaks
from genomekit.render.animation.panels.style import (
    draw_card,
    draw_label,
    draw_value,
    make_stroke,
    measure_label,
)
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import GAP, Rect
from genomekit.render.canvas.shapes import Bitmap
from genomekit.render.theme import Theme, parse_rgb
from genomekit.tasks.rollout import Rollout

_MIN_CHART_WIDTH, _MIN_CHART_PITCH = 170.0, 64.0
_VALUE_WIDTH = 62.0
_LEVEL_COUNT = 8
"""The shades of each sign in a heat map. More would fill the palette of a GIF."""


def draw_signals(
    canvas: Canvas,
    theme: Theme,
    rect: Rect,
    rollout: Rollout,
    start: float,
    input_names: Sequence[str],
) -> Painter:
    """Draw a chart of each signal from `start` seconds on, or a heat map if they do not fit."""
    steps = charts.select_steps(rollout, start)
    times, has_state = rollout.times[steps], bool(rollout.state_names)
    names = list(rollout.state_names or input_names)
    values = (rollout.states if has_state else rollout.inputs)[steps]
    column_count = math.ceil(len(names) / max(1, (rect.height + GAP) // _MIN_CHART_PITCH))
    if rect.width / column_count < _MIN_CHART_WIDTH:
        title = "state" if has_state else "inputs"
        return _draw_heat_map(canvas, theme, rect, title, names, times, values)
    cells = rect.split_grid(column_count, math.ceil(len(names) / column_count))
    if len(cells) > len(names):  # The last chart takes the rest of its row.
        cells[len(names) - 1 :] = [cells[len(names) - 1]._replace(right=rect.right)]
    signal_charts = []
    for cell, name, column in zip(cells, names, values.T, strict=True):
        curves = [charts.Curve(column, theme.positive)]
        finite = column[np.isfinite(column)]
        y_range = (finite.min(), finite.max()) if finite.size and np.ptp(finite) else None
        signal_charts.append(charts.Chart(canvas, theme, cell, "", times, curves, y_range=y_range))
        position, max_width = cell.get_point(0, 0) + 11 + 14j, cell.width - _VALUE_WIDTH - 22
        draw_label(canvas, position, name, theme.muted, 11, max_width=max_width)

    def paint_charts(time: float) -> None:
        readout_time = math.floor(time * 10 + 1e-9) / 10  # As often as the header's readouts.
        row = values[max(int(times.searchsorted(readout_time + 1e-9)) - 1, 0)]
        for chart, cell, value in zip(signal_charts, cells, row, strict=True):
            chart.paint(time)
            position = cell.get_point(1, 0) - 11 + 14j
            draw_value(canvas, position, f"{value:.3g}", theme.foreground, 11, bold=False)

    return paint_charts


def _draw_heat_map(
    canvas: Canvas,
    theme: Theme,
    rect: Rect,
    title: str,
    names: list[str],
    times: FloatArray,
    values: FloatArray,
) -> Painter:
    """Draw one row for each column of `values`, relative to its peak. Return the cursor painter."""
    draw_card(canvas, rect, theme.panel)
    position = rect.get_point(0, 0) + 11 + 14j
    draw_label(canvas, position, f"{title} over time", theme.muted, 11, max_width=rect.width - 22)
    label_width = min(max(measure_label(canvas, name, 10) for name in names), rect.width * 0.3)
    plot = canvas.snap_rect(rect.inset(label_width + 19, 27, 12, 10))
    pitch = plot.height / len(names)
    for index in range(0, len(names), math.ceil(13 / pitch)):
        position = complex(plot.left - 8, plot.top + pitch * (index + 0.5))
        draw_label(canvas, position, names[index], theme.muted, 10, "end", max_width=label_width)
    width, height = canvas.get_pixel_size(plot)
    step_indices = np.arange(width) * max(1, len(times) - 1) // width
    signal_indices = np.arange(height) * len(names) // height
    fractions = np.nan_to_num(values[step_indices] / compute_peaks(values)).clip(-1, 1)
    levels = (fractions.T[signal_indices] * _LEVEL_COUNT).round().astype(int) + _LEVEL_COUNT
    colours = map(theme.get_value_colour, np.linspace(-1, 1, 2 * _LEVEL_COUNT + 1).tolist())
    pixels = np.array(list(map(parse_rgb, colours)), np.uint8)[levels]
    bitmaps = [Bitmap(plot.centre, plot.size, pixels)]
    highlight = canvas.draw_layer(bitmaps, plot, charts.FUTURE_OPACITY)

    def paint_cursor(time: float) -> None:
        x = float(np.interp(time, times[[0, -1]], (plot.left, plot.right)))
        highlight(x)
        canvas.draw(make_stroke([complex(x, plot.top), complex(x, plot.bottom)], theme.accent, 1.5))

    return paint_cursor
