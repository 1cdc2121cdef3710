"""The fit of a regression: the curve over its one input, or predicted against actual values."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from genomekit.model import Model
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.render.animation.panels.header import Readout
from genomekit.render.animation.panels.regions import Probe, evaluate_rows
from genomekit.render.animation.panels.style import (
    draw_card,
    draw_label,
    draw_rule,
    make_stroke,
    measure_label,
)
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.shapes import Circle, Line
from genomekit.render.theme import Theme, mix_colours
from genomekit.runtime.network import Network
from genomekit.tasks.data.supervised import SupervisedTask

_MAX_POINT_COUNT = 400
_MAX_PLOT_COUNT = 4
_CURVE_POINT_COUNT = 240

Limits = tuple[float, float]


class FitView:
    """How `models` fit the regression `task`, on axes that they share. Has a plot per output."""

    def __init__(self, task: SupervisedTask, models: Sequence[Model]) -> None:
        self._task = task
        # The output of a recurrent network is no function of its current input.
        self._has_curve = task.rows.shape[1] == 1 and not any(m.is_recurrent for m in models)
        self.row_order = np.argsort((task.rows if self._has_curve else task.targets)[:, 0])
        # A sample at even intervals would alias with periodic data.
        self._indices = np.random.default_rng(0).permutation(len(task.rows))[:_MAX_POINT_COUNT]

    def measure_score(self, model: Model) -> Readout:
        task = self._task
        r2 = task.select_subset(task.scored_indices, "r2").score(model)
        text = format(r2, ".3f" if r2 > -10 else ".2g")
        return Readout("held-out R²" if task.has_holdout else "R²", lambda _: text, True)

    def describe_prediction(self, model: Model, locate_probe: Callable[[float], Probe]) -> Readout:
        predict = self._create_predictor(model)
        return Readout("prediction", lambda t: f"{predict(locate_probe(t))[0]:.4g}", width=130)

    def draw_panel(
        self, canvas: Canvas, theme: Theme, rect: Rect, model: Model
    ) -> Callable[[Probe], None]:
        task, predictions = self._task, self._predict_rows(model, self._indices)
        predict = self._create_predictor(model)
        output_count = len(task.output_names)
        plot_count = min(output_count, _MAX_PLOT_COUNT)
        cells = rect.split_grid(min(plot_count, 2), 1 + (plot_count > 2))
        plots = []
        for index, cell in enumerate(cells[:plot_count]):
            name = task.output_names[index]
            name += f" ({index + 1} of {output_count})" if output_count > plot_count else ""
            plots.append(self._draw_plot(canvas, theme, cell, name, model, predictions, index))

        def paint_probe(probe: Probe) -> None:
            for index, (plot, y) in enumerate(zip(plots, predict(probe), strict=False)):
                centre = plot.map_data(probe.interpolate(self._get_xs(index)), y)
                canvas.draw(Circle(centre, 11, theme.foreground, theme.foreground, 2, opacity=0.2))

        return paint_probe

    def _draw_plot(
        self,
        canvas: Canvas,
        theme: Theme,
        rect: Rect,
        name: str,
        model: Model,
        predictions: FloatArray,
        output_index: int,
    ) -> _Plot:
        task, xs = self._task, self._get_xs(output_index)
        targets = task.targets[:, output_index]
        y_limits = _compute_limits(targets, 0.12)
        if self._has_curve:
            x_limits, ys = _compute_limits(xs, 0.04), targets[self._indices]
            labels = task.input_names[0], name
        else:
            x_limits, ys = y_limits, predictions[:, output_index]
            labels = f"actual {name}", f"predicted {name}"
        plot = _Plot(canvas, theme, rect, x_limits, y_limits, labels, task.has_holdout)
        if not self._has_curve:
            corners = [plot.area.get_point(0, 1), plot.area.get_point(1, 0)]
            canvas.draw(Line(corners, theme.accent, 1.4, (5, 4)))
        indices = self._indices
        is_held_out = np.isin(indices, task.scored_indices) & task.has_holdout
        radius = min(5.0, max(2.0, 0.1 * rect.width / len(indices) ** 0.5))
        for mask, colour in (~is_held_out, theme.positive), (is_held_out, theme.negative):
            plot.draw_points(xs[indices[mask]], ys[mask], radius, colour)
        if self._has_curve:
            grid = np.linspace(*x_limits, _CURVE_POINT_COUNT)
            plot.draw_curve(grid, evaluate_rows(model, grid[:, None])[:, output_index])
        return plot

    def _get_xs(self, output_index: int) -> FloatArray:
        return self._task.rows[:, 0] if self._has_curve else self._task.targets[:, output_index]

    def _predict_rows(self, model: Model, indices: IntArray) -> FloatArray:
        """Return the outputs for the rows at `indices`, as the task's score has them."""
        task = self._task
        if not model.is_recurrent:
            return Network(model)(task.rows[indices])
        predictions = Network(model)(task.rows)
        predictions[task.scored_indices] = Network(model)(task.rows[task.scored_indices])
        return predictions[indices]

    def _create_predictor(self, model: Model) -> Callable[[Probe], FloatArray]:
        """Return a function from a probe to the outputs of `model` there."""
        rows, network = self._task.rows, Network(model)
        if not model.is_recurrent:
            return lambda probe: network(probe.interpolate(rows))
        predictions = self._predict_rows(model, np.arange(len(rows)))
        return lambda probe: probe.interpolate(predictions)


class _Plot:
    """Axes with a grid and `labels` for x and y, and with a legend if the task `has_holdout`."""

    def __init__(
        self,
        canvas: Canvas,
        theme: Theme,
        rect: Rect,
        x_limits: Limits,
        y_limits: Limits,
        labels: tuple[str, str],
        has_holdout: bool,
    ) -> None:
        self._canvas, self._theme = canvas, theme
        self._x_limits, self._y_limits = x_limits, y_limits
        y_ticks = _compute_ticks(y_limits, (rect.height - 66) / 45)
        tick_width = max((measure_label(canvas, text, 10) for _, text in y_ticks), default=0)
        self.area = area = rect.inset(tick_width + 18, 28, 14, 38)
        draw_card(canvas, rect, theme.panel)
        grid_colour = mix_colours(theme.panel, theme.faint, 0.45)
        for value, text in y_ticks:
            y = self.map_data(0, value).imag
            draw_rule(canvas, area, y, grid_colour)
            draw_label(canvas, complex(area.left - 7, y), text, theme.muted, 10, "end")
        draw_rule(canvas, area, area.bottom, theme.faint)
        for value, text in _compute_ticks(x_limits, area.width / max(65, 1.8 * tick_width)):
            position = complex(self.map_data(value, 0).real, area.bottom)
            canvas.draw(make_stroke([position, position + 3j], theme.faint, 1))
            draw_label(canvas, position + 12j, text, theme.muted, 10, "middle")
        position = area.get_point(0.5, 1) + 26j
        draw_label(canvas, position, labels[0], theme.muted, 11, "middle", max_width=area.width)
        right, y = rect.right - 12, rect.top + 14
        legend = [("held out", theme.negative), ("training", theme.positive)]
        for text, colour in legend[: 2 if rect.width > 320 else 1] if has_holdout else ():
            draw_label(canvas, complex(right, y), text, theme.muted, 10, "end")
            right -= measure_label(canvas, text, 10) + 20
            canvas.draw(Circle(complex(right + 12, y), 3.5, colour))
        position, max_width = complex(rect.left + 11, y), right - rect.left - 11
        draw_label(canvas, position, labels[1], theme.foreground, 11, max_width=max_width)

    def map_data(self, xs: Any, ys: Any, margin: float = 0.0) -> Any:
        """Return positions, at most `margin` times the height outside the axes. NaN is lowest."""
        (x_min, x_max), (y_min, y_max), area = self._x_limits, self._y_limits, self.area
        span = y_max - y_min
        ys = np.fmin(np.fmax(ys, y_min - margin * span), y_max + margin * span)
        x_offsets = (xs - x_min) / (x_max - x_min) * area.width
        return area.left + x_offsets + 1j * (area.bottom - (ys - y_min) / span * area.height)

    def draw_points(self, xs: FloatArray, ys: FloatArray, radius: float, colour: str) -> None:
        """Draw a disc for each point, or a ring on the edge for one that is outside the axes."""
        is_inside = (self._y_limits[0] <= ys) & (ys <= self._y_limits[1])
        for position, is_filled in zip(self.map_data(xs, ys).tolist(), is_inside, strict=True):
            fill, outline = (colour, None) if is_filled else (None, colour)
            self._canvas.draw(Circle(position, radius, fill, outline))

    def draw_curve(self, xs: FloatArray, ys: FloatArray) -> None:
        """Draw the part of the curve that is inside the axes, with a gap at each NaN."""
        points = np.where(np.isnan(ys), complex(np.nan, np.nan), self.map_data(xs, ys, margin=10))
        with self._canvas.clip(self.area):
            self._canvas.draw(make_stroke(points, self._theme.accent, 2.4))


def _compute_limits(values: FloatArray, margin: float) -> Limits:
    """Return the range of `values`, extended by the fraction `margin` at each end."""
    low, high = float(values.min()), float(values.max())
    padding = max(margin * (high - low), 1e-12 * abs(high)) if high > low else abs(high) or 1.0
    return low - padding, high + padding


def _compute_ticks(limits: Limits, max_count: float) -> list[tuple[float, str]]:
    """Return round values within `limits`, with labels of just enough digits to differ."""
    values = MaxNLocator(max(3, int(max_count)), steps=[1, 2, 5, 10]).tick_values(*limits)
    step = values[1] - values[0]
    values = [round(v / step) * step for v in values if limits[0] <= v <= limits[1]]
    digit_count = max(6, int(np.log10(max(map(abs, limits)) / step)) + 2)
    return [(value, f"{value:.{digit_count}g}".replace("-", "−")) for value in values]
