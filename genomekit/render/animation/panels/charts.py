"""Charts that are highlighted from left to right: rollout traces and the learning curve."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from genomekit.model.arrays import FloatArray
from genomekit.render.animation.animation import Painter
from genomekit.render.animation.panels.style import (
    draw_card,
    draw_label,
    draw_rule,
    make_stroke,
    measure_label,
)
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.shapes import Bitmap, Circle, Points, RoundedBox
from genomekit.render.text import get_iteration_name
from genomekit.render.theme import Theme, mix_colours, parse_rgb
from genomekit.tasks.rollout import Rollout
from genomekit.training.history import History
from genomekit.training.run import Run

FUTURE_OPACITY = 0.2
"""The opacity of data to the right of the cursor."""
TRACES_HEIGHT = 84.0
STACKED_TRACES_HEIGHT = 150.0
_MIN_CHART_WIDTH = 220.0
_MIN_STACKED_SCORE_HEIGHT = 56.0
LEARNING_CURVE_HEIGHT = 100.0


class Curve(NamedTuple):
    values: FloatArray
    colour: str
    name: str = ""


class Chart:
    """Plots `curves` against the ascending `xs`.

    A step larger than `max_jump` leaves a gap. `event_xs` are marked by vertical lines, and
    `ticks` are (x, label) pairs.
    """

    def __init__(
        self,
        canvas: Canvas,
        theme: Theme,
        rect: Rect,
        title: str,
        xs: FloatArray,
        curves: Sequence[Curve],
        *,
        y_range: tuple[float, float] | None = None,
        max_jump: float = math.inf,
        event_xs: Sequence[float] = (),
        ticks: Sequence[tuple[float, str]] = (),
    ) -> None:
        self._canvas, self._xs, self._curves = canvas, xs, curves
        self._plot = plot = rect.inset(16, 27, 16, 22) if ticks else rect.inset(12, 27, 12, 10)
        finite = np.concatenate([curve.values[np.isfinite(curve.values)] for curve in curves])
        self._y_min, y_max = y_range or (float(finite.min(initial=0)), float(finite.max(initial=0)))
        self._y_span = (y_max - self._y_min) or 1.0

        draw_card(canvas, rect, theme.panel)
        left = rect.left + 11
        for text, colour in [(title, theme.muted), *((c.name, c.colour) for c in curves if c.name)]:
            position = complex(left, rect.top + 14)
            draw_label(canvas, position, text, colour, 11, max_width=rect.right - 10 - left)
            left += measure_label(canvas, text, 11) + 12
        if self._y_min <= 0 <= y_max:
            axis_colour = mix_colours(theme.panel, theme.faint, 0.6)
            draw_rule(canvas, plot, self._map_data(0, 0).imag, axis_colour)
        for x, text in ticks:
            position = complex(self._map_data(x, 0).real, plot.bottom)
            canvas.draw(make_stroke([position, position + 3j], theme.faint, 1))
            draw_label(canvas, position + 12j, text, theme.muted, 10, "middle")
        for x in event_xs:
            position = complex(self._map_data(x, 0).real, plot.top)
            canvas.draw(make_stroke([position, position + plot.height * 1j], theme.gate, 1, 0.55))
        lines = [
            make_stroke(self._compute_points(curve.values, max_jump), curve.colour, 1.6)
            for curve in reversed(curves)
        ]
        self._highlight = canvas.draw_layer(lines, plot.inset(-2, -2, -2, -2), FUTURE_OPACITY)

    def paint(self, x: float) -> None:
        """Highlight the curves up to `x`, and mark their values there."""
        x = min(max(x, self._xs[0]), self._xs[-1])
        self._highlight(self._map_data(x, 0).real)
        index = int(self._xs.searchsorted(x + 1e-9)) - 1
        for curve in reversed(self._curves):
            if math.isfinite(value := curve.values[index]):
                self._canvas.draw(Circle(self._map_data(x, value), 3, curve.colour))

    def _map_data(self, xs: FloatArray | float, values: FloatArray | float) -> Any:
        x_fraction = (xs - self._xs[0]) / ((self._xs[-1] - self._xs[0]) or 1.0)
        y_fraction = np.minimum(np.maximum((values - self._y_min) / self._y_span, 0.0), 1.0)
        plot = self._plot
        return plot.left + x_fraction * plot.width + 1j * (plot.bottom - y_fraction * plot.height)

    def _compute_points(self, values: FloatArray, max_jump: float) -> Points:
        is_finite = np.isfinite(values)
        xs, values = self._xs[is_finite], values[is_finite]
        bin_count = math.ceil(2 * self._plot.width * self._canvas.scale)
        if len(values) > 4 * bin_count:
            # Only the extremes within each half pixel are visible.
            starts = np.linspace(0, len(values), bin_count, endpoint=False).astype(int)
            extremes = [reducer.reduceat(values, starts) for reducer in (np.minimum, np.maximum)]
            xs, values, max_jump = xs[starts].repeat(2), np.column_stack(extremes).ravel(), math.inf
        # Each point is doubled, so that an isolated one is drawn as a dot.
        points = np.add.outer(self._map_data(xs, values), (0, 0.01)).ravel()
        gap_indices = 2 * (np.flatnonzero(np.abs(np.diff(values)) > max_jump) + 1)
        return np.insert(points, gap_indices, complex(math.nan, math.nan))


def select_steps(rollout: Rollout, start: float) -> slice:
    """Return the rows of `rollout` from `start` seconds on, or else its last."""
    return slice(min(int(start / rollout.task.step_seconds), len(rollout.scores) - 1), None)


def draw_traces(
    canvas: Canvas,
    theme: Theme,
    rect: Rect,
    rollout: Rollout,
    start: float,
    output_names: Sequence[str],
) -> list[Painter]:
    """Draw the charts of `rollout` from `start` seconds on, and return their painters."""
    task, geometry = rollout.task, rollout.task.cart_geometry
    steps = select_steps(rollout, start)
    times, outputs = rollout.times[steps], rollout.outputs[steps].T
    pulse_times = times[rollout.pulses[steps] != 0].tolist()
    create_chart = partial(Chart, canvas, theme, xs=times, event_xs=pulse_times)
    cells: list[Rect] = rect.split_grid(3 if geometry else 2)
    if not geometry and cells[0].width < _MIN_CHART_WIDTH:
        # The header has the score too, so its chart is the one to omit.
        can_stack = rect.height > 2 * _MIN_STACKED_SCORE_HEIGHT
        height = max(_MIN_STACKED_SCORE_HEIGHT, rect.height * 0.4)
        cells = list(rect.split_bottom(height)) if can_stack else [rect]
    scores = [Curve(rollout.scores[steps], theme.accent)]
    charts = [create_chart(cells[-1], "score", curves=scores)] if len(cells) > 1 else []
    if geometry:
        angles = geometry.compute_degrees(rollout.states[steps]).T
        limit = 180.0 if geometry.is_chain else float(np.abs(angles).max()) or 1.0
        curves = list(map(Curve, angles[::-1], (theme.negative, theme.foreground), strict=False))
        action = Curve(outputs[0].clip(-1, 1), theme.positive)
        charts += [
            create_chart(cells[0], "angle", curves=curves, y_range=(-limit, limit), max_jump=180),
            create_chart(cells[1], rollout.output_names[0], curves=[action], y_range=(-1, 1)),
        ]
    elif (indices := rollout.action_indices) is not None:
        names = output_names if len(outputs) == len(task.output_names) else task.output_names
        indices = indices[steps]
        paint_actions = _draw_actions(canvas, theme, cells[0], names, times, indices)
        return [*(chart.paint for chart in charts), paint_actions]
    else:
        colours = theme.positive, theme.negative, theme.gate, theme.foreground
        curves = list(map(Curve, outputs, colours, output_names, strict=False))
        while len(curves) > 1 and _measure_legend(canvas, curves) > cells[0].width - 100:
            curves.pop()
        title = (
            "outputs" if len(outputs) == len(curves) else f"{len(curves)} of {len(outputs)} outputs"
        )
        charts.append(create_chart(cells[0], title, curves=curves))
    return [chart.paint for chart in charts]


def _measure_legend(canvas: Canvas, curves: Sequence[Curve]) -> float:
    return sum(measure_label(canvas, curve.name, 11) + 12 for curve in curves)


def _draw_actions(
    canvas: Canvas,
    theme: Theme,
    rect: Rect,
    names: Sequence[str],
    times: FloatArray,
    action_indices: NDArray[np.int64],
) -> Painter:
    """Draw which of `names` is selected at each of `times`. Return the painter of the cursor."""
    draw_card(canvas, rect, theme.panel)
    draw_label(canvas, rect.get_point(0, 0) + 11 + 14j, "action", theme.muted, 11)
    label_width = min(max(measure_label(canvas, n, 10) for n in names), rect.width * 0.3)
    plot = rect.inset(label_width + 20, 24, 12, 7)
    pitch = plot.height / len(names)
    gap = min(pitch * 0.15, 4.0)
    rows = [
        plot._replace(top=plot.top + pitch * row + gap, bottom=plot.top + pitch * (row + 1) - gap)
        for row in range(len(names))
    ]
    applied = action_indices[: max(1, len(action_indices) - 1)]  # The last one is never applied.
    bin_edges = np.linspace(0, len(applied), canvas.get_pixel_size(plot)[0] + 1)
    empty_colour = mix_colours(theme.panel, theme.faint, 0.25)
    bitmaps = []
    for index, (name, row) in enumerate(zip(names, rows, strict=True)):
        if pitch >= 10 or index in (0, len(names) - 1):
            position = row.get_point(0, 0.5) - 8
            draw_label(canvas, position, name, theme.muted, 10, "end", max_width=label_width)
        # A pixel that covers several steps shows the action's frequency among them.
        counts = np.cumsum([0, *(applied == index)])
        totals = np.interp(bin_edges, np.arange(len(counts)), counts)
        frequency = (np.diff(totals) / np.diff(bin_edges))[None, :, None]
        pixels = parse_rgb(empty_colour) * (1 - frequency) + frequency * parse_rgb(theme.positive)
        if (bar := canvas.snap_rect(row)).height:
            canvas.draw(RoundedBox(bar.centre, bar.size, fill=empty_colour))
            bitmaps.append(Bitmap(bar.centre, bar.size, pixels.round().astype(np.uint8)))
    highlight = canvas.draw_layer(bitmaps, plot, FUTURE_OPACITY)

    def paint_cursor(time: float) -> None:
        x = float(np.interp(time, times[[0, -1]], (plot.left, plot.right)))
        highlight(x)
        row = rows[action_indices[max(int(times.searchsorted(time + 1e-9)) - 1, 0)]]
        canvas.draw(Circle(complex(x, row.centre.imag), 3, theme.accent))

    return paint_cursor


def has_early_convergence(history: History) -> bool:
    """Return whether 80% of the gain lies in the first fifth of `history`, as suits a log axis."""
    best = history.column("best_so_far")
    best = best[np.isfinite(best)]
    return len(best) > 20 and bool(np.ptp(best[: len(best) // 5 + 1]) > 0.8 * np.ptp(best))


def draw_learning_curve(
    canvas: Canvas, theme: Theme, rect: Rect, run: Run
) -> Callable[[float], None]:
    """Draw the scores of `run`. Return a function that highlights them up to a generation."""
    history, source = run.history, run.score_sources.history
    first, last = history[0].number, history[-1].number
    best, mean = history.column("best"), history.column("mean")
    curves = [Curve(best, theme.accent, "best"), Curve(mean, theme.positive, "mean")]
    if np.array_equal(best, mean) or np.isnan(mean).all():
        curves = [Curve(best, theme.accent)]
    scale = np.log if has_early_convergence(history) else np.positive
    if scale is np.log:
        numbers = [digit * 10**power for power in range(7) for digit in (1, 2, 5)]
    else:
        numbers = list(map(int, MaxNLocator(8, integer=True).tick_values(first, last + 1)))
    clearance = (scale(last) - scale(first)) * 0.05
    min_x, max_x = scale(first) + clearance, scale(last) - clearance
    numbers = [number for number in numbers if number > first and min_x < scale(number) < max_x]
    ticks = [(scale(number), str(number)) for number in {first, *numbers, last}]
    finite = np.ma.masked_invalid([best, mean]).compressed()  # An imported run may lack scores.
    y_range = (finite.min(initial=0), finite.max()) if finite.size else None
    title = f"score on {source}" if source else "score in training"
    if rect.width > 2 * _MIN_CHART_WIDTH:
        title += f", by {get_iteration_name(run.algorithm)}"
    elif _measure_legend(canvas, curves) + measure_label(canvas, title, 11) > rect.width - 20:
        curves, title = [curves[0]._replace(name="")], f"best {title}"
    xs = scale(history.column("number"))
    chart = Chart(canvas, theme, rect, title, xs, curves, y_range=y_range, ticks=ticks)
    return lambda generation: chart.paint(scale(generation))
