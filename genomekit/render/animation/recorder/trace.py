"""The trace of a value whose future is unknown: its bounded history, and its live chart."""

import math
from functools import partial
from typing import Any

import numpy as np

from genomekit.render.animation.panels.style import (
    draw_card,
    draw_label,
    draw_value,
    make_stroke,
    measure_label,
)
from genomekit.render.canvas.raster import RasterCanvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.shapes import Circle
from genomekit.render.text import format_number, measure_text_width, truncate_text
from genomekit.render.theme import Theme, mix_colours

MIN_CHART_HEIGHT = 50
"""A lower card has no axis, and shows a faint curve behind its text."""
_BIN_COUNT = 512
_MAX_MAGNITUDE = 1e300
"""Leaves the span of an axis finite."""
_VALUE_FONT_SIZE = 14

type TraceValue = float | str | None


class TraceHistory:
    """The extremes of a value in `_BIN_COUNT` bins of frames, which merge in pairs when full.

    Attributes:
        extremes: The minimum and maximum of each bin, or NaN if it has no finite value.
        frame_capacity: The number of frames that the bins span.
        bin_index: The bin of the latest frame.
        latest: The latest value that was not None.
        value_range: The minimum and maximum of all finite values, or None if there are none.
    """

    def __init__(self) -> None:
        self.extremes = np.full((_BIN_COUNT // 4, 2), math.nan)
        self.frame_capacity, self.bin_index = len(self.extremes), 0
        self.latest: TraceValue = None
        self.value_range: tuple[float, float] | None = None

    def add_value(self, frame_index: int, value: TraceValue) -> None:
        """Record `value` for `frame_index`. None holds the previous value."""
        while frame_index >= self.frame_capacity:
            self.frame_capacity *= 2
            extremes = np.concatenate([self.extremes, np.full_like(self.extremes, math.nan)])
            if len(extremes) > _BIN_COUNT:
                minima, maxima = extremes.reshape(-1, 2, 2).T
                extremes = np.column_stack([np.fmin(*minima), np.fmax(*maxima)])
            self.extremes = extremes
        self.bin_index = frame_index * len(self.extremes) // self.frame_capacity
        self.latest = value = self.latest if value is None else value
        if isinstance(value, float) and abs(value) < _MAX_MAGNITUDE:
            low, high = self.extremes[self.bin_index].tolist()
            # With `value` first, `min` and `max` ignore the NaN of an empty bin.
            self.extremes[self.bin_index] = min(value, low), max(value, high)
            low, high = self.value_range or (value, value)
            self.value_range = min(value, low), max(value, high)


class TraceChart:
    """A card with the latest value of `history` and its curve.

    The axes grow in steps, and between those only the newest segment is drawn. That is fast, and
    leaves the encoder few changed pixels.
    """

    def __init__(
        self,
        canvas: RasterCanvas,
        theme: Theme,
        rect: Rect,
        name: str,
        history: TraceHistory,
        colour: str,
    ) -> None:
        self._canvas, self._theme, self._history, self._colour = canvas, theme, history, colour
        self._has_axis = rect.height >= MIN_CHART_HEIGHT
        self._plot = rect.inset(42, 29, 12, 9) if self._has_axis else rect.inset(8, 4, 8, 4)
        self._curve_colour = colour if self._has_axis else mix_colours(theme.panel, colour, 0.35)
        y = rect.top + min(15, rect.height / 2)
        self._value_position = complex(rect.right - 10, y)
        draw_card(canvas, rect, theme.panel)
        name_width = min(measure_label(canvas, name, 11), rect.width * 0.5)
        self._draw_name = partial(
            draw_label,
            canvas,
            complex(rect.left + 10, y),
            name,
            theme.muted,
            11,
            max_width=name_width,
        )
        if self._has_axis:
            self._draw_name()
        self._max_value_width = rect.width - name_width - 26
        left, top, right, bottom = (round(edge * canvas.scale) for edge in rect)
        self._pixels = canvas.pixels[top:bottom, left:right]
        self._blank, self._backdrop = self._pixels.copy(), self._pixels.copy()
        self._y_range, self._frame_capacity, self._drawn_bin_count = (math.inf, -math.inf), 0, 0

    def paint(self) -> None:
        """Draw the current state of the history."""
        self._pixels[:] = self._backdrop
        history = self._history
        if history.value_range:
            self._update_axes(*history.value_range)
            self._extend_curve()
            if isinstance(history.latest, float) and abs(history.latest) < _MAX_MAGNITUDE:
                position = self._map_data(history.bin_index, history.latest)
                self._canvas.draw(Circle(position, 3, self._curve_colour))
        if not self._has_axis:
            self._draw_name()
        text, position = _format_value(history.latest, self._max_value_width), self._value_position
        if text:
            draw_value(self._canvas, position, text, self._colour, _VALUE_FONT_SIZE, bold=True)

    def _update_axes(self, low: float, high: float) -> None:
        is_in_range = self._y_range[0] <= low and high <= self._y_range[1]
        if is_in_range and self._frame_capacity == self._history.frame_capacity:
            return
        self._y_range = _round_range(low, high)
        self._frame_capacity, self._drawn_bin_count = self._history.frame_capacity, 0
        self._pixels[:] = self._blank
        for value in self._y_range if self._has_axis else ():
            position = self._map_data(0, value) - 6
            draw_label(
                self._canvas, position, format_compact_number(value), self._theme.muted, 9, "end"
            )
        self._backdrop[:] = self._pixels

    def _extend_curve(self) -> None:
        """Add the bins that are complete to the backdrop."""
        start, stop = max(self._drawn_bin_count - 1, 0), self._history.bin_index
        if stop > self._drawn_bin_count:
            extremes = self._history.extremes[start:stop]
            points = self._map_data(np.arange(start, stop)[:, None] + (0, 0.01), extremes)
            self._canvas.draw(make_stroke(points.ravel(), self._curve_colour, 1.5))
            self._backdrop[:], self._drawn_bin_count = self._pixels, stop

    def _map_data(self, bin_indices: Any, values: Any) -> Any:
        plot, (low, high) = self._plot, self._y_range
        xs = plot.left + bin_indices * (plot.width / len(self._history.extremes))
        return xs + 1j * (plot.bottom - (values - low) / (high - low) * plot.height)


def _round_range(low: float, high: float) -> tuple[float, float]:
    """Return a range that contains 0, `low` and `high`, with ends that are round numbers."""
    if low == high == 0:
        return 0.0, 1.0
    return -_round_limit(-low), _round_limit(high)


def _round_limit(value: float) -> float:
    """Return the smallest of 1, 2 or 5 times a power of ten that reaches `value`, or else 0."""
    if value <= 0:
        return 0.0
    power = 10.0 ** math.floor(math.log10(max(value, 1 / _MAX_MAGNITUDE)))
    return next(digit * power for digit in (1, 2, 5, 10, 20) if digit * power >= value)


def format_compact_number(value: float) -> str:
    """Format `value` to at most three digits, with the suffix k, M or G if it is large."""
    for suffix, unit in (("", 1), ("k", 1e3), ("M", 1e6), ("G", 1e9)):
        if abs(value / unit) < 999.5:
            return format_number(value / unit) + suffix
    return format_number(value)


def _format_value(value: TraceValue, max_width: float) -> str:
    """Return `value` as text. To fit `max_width`, a string is elided and a number is rounded."""
    if not isinstance(value, float):
        return truncate_text(value or "", _VALUE_FONT_SIZE, max_width, bold=True)
    text = format(value + 0.0, ",.0f" if value.is_integer() or abs(value) >= 1000 else ".2f")
    is_too_wide = measure_text_width(text, _VALUE_FONT_SIZE, bold=True) > max_width
    return format_compact_number(value) if is_too_wide or 0 < abs(value) < 0.005 else text
