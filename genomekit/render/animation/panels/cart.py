"""The cart panel: a rail, a cart and its rods. Simulation points are in metres, with y upwards."""

import cmath
import math
from itertools import cycle
from typing import Any

import numpy as np

from genomekit.model.arrays import FloatArray
from genomekit.render.animation.animation import Painter
from genomekit.render.animation.interpolation import count_steps, interpolate_series
from genomekit.render.animation.panels import style
from genomekit.render.animation.panels.style import draw_label, make_stroke
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.shapes import Circle, Polygon
from genomekit.render.theme import Theme, mix_colours
from genomekit.tasks.geometry import CartGeometry, ComplexArray
from genomekit.tasks.rollout import Rollout

Interval = tuple[float, float]

TRAIL_SECONDS = 0.7
ARROW_SECONDS = 0.8
_TRAIL_LAYER_COUNT = 7
_CART_OUTLINE = np.array(style.make_rounded_polygon(Rect(-27, -10, 27, 10), 5, "").points)


class CartPanel:
    """A fixed view that just covers `x_range`, in metres."""

    def __init__(
        self, canvas: Canvas, theme: Theme, rect: Rect, geometry: CartGeometry, x_range: Interval
    ) -> None:
        self._canvas, self._theme, self.rect, self._geometry = canvas, theme, rect, geometry
        left, right = x_range
        top, bottom = geometry.reach, geometry.reach * (-1 if geometry.is_chain else -0.25)
        margin = min(34.0, 0.12 * rect.height)
        self._scale = min(
            (rect.width - 28) / (right - left), (rect.height - 2 * margin) / (top - bottom)
        )
        # The view is centred on the rail as far as `x_range` allows.
        half_width = (rect.width / 2 - 14) / self._scale
        centre_x = min(max(0.0, right - half_width), left + half_width)
        self._origin = rect.centre + complex(-centre_x, (top + bottom) / 2) * self._scale
        # Parts shrink less than distances do, so that a small panel stays legible.
        self._part_scale = min(1.8 if geometry.is_chain else 1.2, (self._scale / 100) ** 0.7)
        # Independent poles are hinged apart, so that a long one does not hide a short one.
        pole_count = len(geometry.rod_lengths)
        hinge_xs = np.linspace(13, -13, pole_count) * (pole_count > 1)
        self._hinge_offsets = 0 if geometry.is_chain else (hinge_xs - 9j) * self._part_scale
        style.draw_card(canvas, rect, theme.panel)
        with canvas.clip(rect):
            self._draw_goal()
            self._draw_grid()
            self._draw_rail()

    def convert_to_layout(self, points: Any) -> Any:
        """Convert `points`, a complex number or array, from metres to layout units."""
        return self._origin + points.conjugate() * self._scale

    def convert_to_metres(self, point: complex) -> complex:
        """Convert `point` from layout units to metres."""
        return ((point - self._origin) / self._scale).conjugate()

    def paint(self, state: FloatArray, trail: ComplexArray | None = None) -> None:
        """Draw the cart and rods in `state`, over the `trail` of recent tip positions."""
        canvas, theme, scale, geometry = self._canvas, self._theme, self._part_scale, self._geometry
        starts, ends = geometry.compute_rod_endpoints(state)
        is_in_goal = geometry.goal_height is None or ends[-1].imag > geometry.goal_height
        tip_colour = theme.accent if is_in_goal else theme.negative
        starts, ends = self.convert_to_layout(starts), self.convert_to_layout(ends)
        with canvas.clip(self.rect):
            if trail is not None and geometry.is_chain:
                self._draw_trail(self.convert_to_layout(trail))
            self._draw_cart(starts[0])
            if geometry.is_chain:
                canvas.draw(Circle(ends[-1], 19 * scale, tip_colour, opacity=0.16))
                canvas.draw(make_stroke([starts[0], *ends], theme.foreground, 4 * scale))
                for joint in ends[:-1]:
                    self._draw_joint(joint, 9.5, 3.5)
                canvas.draw(Circle(ends[-1], 12 * scale, tip_colour))
                self._draw_joint(starts[0])
            else:
                poles = (np.stack([starts, ends]) + self._hinge_offsets).T
                for pole, colour in zip(poles, cycle([theme.foreground, theme.negative])):
                    canvas.draw(make_stroke(pole, colour, 5 * scale))
                    self._draw_joint(pole[0])

    def paint_population(self, states: FloatArray) -> None:
        """Draw the rods of all `states` translucently, so that brightness shows their density."""
        canvas, theme, scale = self._canvas, self._theme, self._part_scale
        starts, ends = self._geometry.compute_rod_endpoints(states)
        is_in_goal = ends[:, -1].imag > (self._geometry.goal_height or -math.inf)
        rods = self.convert_to_layout(np.stack([starts, ends])) + self._hinge_offsets
        opacity = min(0.5, 2.4 / math.sqrt(len(states) + 1))
        rod_starts, rod_ends = rods.reshape(2, -1)
        with canvas.clip(self.rect):
            canvas.draw_capsules(rod_starts, rod_ends, 0.8 * scale, theme.positive, opacity * 1.3)
            for colour, mask in ((theme.positive, ~is_in_goal), (theme.accent, is_in_goal)):
                tips = rods[1, mask, -1]
                canvas.draw_capsules(tips, tips, 4.5 * scale, colour, min(0.7, opacity * 3))

    def paint_pulse(self, tip: complex, impulse: float, age: float) -> None:
        """Draw an arrow for the `impulse`, in m/s, that hit `tip` `age` seconds ago."""
        canvas, theme, scale = self._canvas, self._theme, self._part_scale
        position, sign = self.convert_to_layout(tip), math.copysign(1, impulse)
        opacity = min(1.0, 2.5 * (1 - age / ARROW_SECONDS))
        length = 30 + 16 * math.sqrt(abs(impulse))
        half = np.array([0, -15 + 10j, -15 + 3.5j, -length + 3.5j])
        arrow = (np.concatenate([half, half[:0:-1].conjugate()]) - 17) * sign * scale
        with canvas.clip(self.rect):
            if age < 0.3:
                colour = mix_colours(theme.gate, theme.panel, age / 0.3)
                radius = (14 + 45 * math.sqrt(age)) * scale
                canvas.draw(Circle(position, radius, None, colour, 2 * scale))
            canvas.draw(Polygon(position + arrow, theme.gate, opacity))
            if opacity == 1 and scale > 0.6:
                position = position - sign * (22 + length / 2) * scale + 20j * scale
                draw_label(canvas, position, f"{abs(impulse):.1f} m/s", theme.gate, 11, "middle")

    def create_painter(self, rollout: Rollout, *, has_trail: bool) -> Painter:
        """Return the painter that replays `rollout`, with its pulses."""
        step_seconds, compute_tips = rollout.task.step_seconds, self._geometry.compute_tip_positions
        tips, pulse_times = compute_tips(rollout.states), rollout.times[rollout.pulses != 0]

        def paint_rollout(time: float) -> None:
            state = interpolate_series(rollout.states, step_seconds, time)
            first = max(0, count_steps(time - TRAIL_SECONDS, step_seconds))
            last = count_steps(time, step_seconds)
            trail = np.append(tips[first : last + 1], compute_tips(state)) if has_trail else None
            self.paint(state, trail)
            recent = slice(*pulse_times.searchsorted([time - ARROW_SECONDS, time + 1e-9], "right"))
            for pulse_time in pulse_times[recent].tolist():
                step = round(pulse_time / step_seconds)
                self.paint_pulse(tips[step], rollout.pulses[step], max(0.0, time - pulse_time))

        return paint_rollout

    def _draw_goal(self) -> None:
        canvas, theme, rect = self._canvas, self._theme, self.rect
        if self._geometry.goal_height is None:
            return
        y = self.convert_to_layout(1j * self._geometry.goal_height).imag
        with canvas.clip(rect._replace(bottom=y)):
            style.draw_card(canvas, rect, mix_colours(theme.panel, theme.accent, 0.07))
        line_colour = mix_colours(theme.panel, theme.accent, 0.55)
        style.draw_rule(canvas, rect, y, line_colour, is_dashed=True)
        if y - rect.top > 24 and rect.width > 300:
            draw_label(canvas, rect.get_point(0, 0) + 11 + 14j, "scoring zone", theme.accent, 11)

    def _draw_grid(self) -> None:
        """Draw a dot every 0.25 m, or every 0.5 m in a small panel."""
        rect, pitch = self.rect.inset(8, 8, 8, 8), self._scale / (4 if self._scale > 80 else 2)
        colour = mix_colours(self._theme.panel, self._theme.faint, 0.55)
        xs, ys = (
            zero + pitch * np.arange(math.ceil((low - zero) / pitch), (high - zero) // pitch + 1)
            for zero, low, high in (
                (self._origin.real, rect.left, rect.right),
                (self._origin.imag, rect.top, rect.bottom),
            )
        )
        for point in np.add.outer(xs, 1j * ys).ravel().tolist():
            self._canvas.draw(Circle(point, 1, colour))

    def _draw_rail(self) -> None:
        canvas, theme, scale = self._canvas, self._theme, self._part_scale
        centre = self._origin + 19.5j * scale
        half_length = self._geometry.rail_half_length * self._scale + 29 * scale
        ends = centre - half_length, centre + half_length
        canvas.draw(make_stroke(ends, theme.faint, 3 * scale))
        for end in ends:
            canvas.draw(make_stroke([end, end - 20j * scale], theme.faint, 4 * scale))
        max_tick = int(2 * self._geometry.rail_half_length)
        for tick in range(-max_tick, max_tick + 1):  # In half metres.
            start, length = centre + tick / 2 * self._scale, 4j if tick % 2 else 8j
            canvas.draw(make_stroke([start, start + length * scale], theme.faint, 1.5 * scale))
            is_visible = self.rect.left + 18 < start.real < self.rect.right - 18
            if tick % 2 == 0 and scale > 0.65 and is_visible:
                label = f"{tick // 2} m".replace("-", "−") if tick else "0"
                draw_label(canvas, start + 8j * scale + 9j, label, theme.muted, 10, "middle")

    def _draw_cart(self, pivot: complex) -> None:
        canvas, theme, scale = self._canvas, self._theme, self._part_scale
        canvas.draw(Polygon(pivot + _CART_OUTLINE * scale, theme.positive))
        spoke = cmath.rect(2.8 * scale, (pivot.real - self._origin.real) / (7 * scale))
        for wheel in (pivot + (-16 + 11j) * scale, pivot + (16 + 11j) * scale):
            canvas.draw(Circle(wheel, 7 * scale, theme.muted))
            canvas.draw(make_stroke([wheel - spoke, wheel + spoke], theme.panel, 2 * scale))

    def _draw_joint(self, centre: complex, radius: float = 5.5, inner_radius: float = 2.2) -> None:
        self._canvas.draw(Circle(centre, radius * self._part_scale, self._theme.foreground))
        self._canvas.draw(Circle(centre, inner_radius * self._part_scale, self._theme.panel))

    def _draw_trail(self, points: ComplexArray) -> None:
        """Overlay translucent strokes of decreasing length and increasing width."""
        for layer in range(_TRAIL_LAYER_COUNT):
            recent = points[len(points) * layer // _TRAIL_LAYER_COUNT :]
            if np.abs(recent - points[-1]).max() < 10 * self._part_scale:
                return
            width = (1.2 + 1.1 * layer) * self._part_scale
            self._canvas.draw(make_stroke(recent, self._theme.negative, width, 0.19))


def compute_x_range(rollouts: list[Rollout], start: float) -> Interval:
    """Return the x range, in metres, that shows 0 and the carts of `rollouts` from `start` on."""
    xs = [np.zeros(1)]
    for rollout in rollouts:
        if geometry := rollout.task.cart_geometry:
            first_step = min(int(start / rollout.task.step_seconds), len(rollout.states) - 1)
            states = rollout.states[first_step:]
            rod_ends = geometry.compute_rod_endpoints(states)[1]
            xs += [rod_ends.real.ravel(), states[:, 0] - 0.2, states[:, 0] + 0.2]
    values = np.concatenate(xs)
    return float(values.min()) - 0.1, float(values.max()) + 0.1
