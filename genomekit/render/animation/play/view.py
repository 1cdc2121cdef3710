"""Draws a game, both in the window and in its recording."""

from collections.abc import Sequence

import numpy as np

from genomekit.render.animation.panels import header, network
from genomekit.render.animation.panels.cart import TRAIL_SECONDS, CartPanel
from genomekit.render.animation.panels.style import draw_label, make_stroke
from genomekit.render.animation.play.game import Game, GameSnapshot
from genomekit.render.animation.scenes.common import describe_fitness, get_task_title
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.shapes import Circle
from genomekit.render.theme import Theme

_MANUAL_HINT = "You drive: move the mouse, or hold ← →"
_NETWORK_HINT = "The network drives: click or press ← → to poke, or drag the tip"
_DONE_HINT = "The episode is over: press R to go again"


class GameView:
    """Draws the backdrop of `game` when created."""

    def __init__(self, canvas: Canvas, theme: Theme, game: Game) -> None:
        self._canvas, self._theme, self._game = canvas, theme, game
        self._seconds = self._score = 0.0
        readouts = [
            header.Readout("time", lambda _: header.CLOCK.format_value(self._seconds)),
            header.Readout("score", lambda _: header.format_score(self._score), is_primary=True),
        ]
        keys = f"{'Space: swap driver · ' * bool(game.subgraph)}R: restart · Q: quit"
        title, subtitle = get_task_title(game.task), f"{describe_fitness(game.task)} · {keys}"
        self._paint_header = header.draw_header(canvas, theme, title, subtitle, readouts)
        area = canvas.bounds.inset(*[header.MARGIN] * 4)._replace(top=header.HEADER_HEIGHT)
        self._network_panel = None
        if game.subgraph:
            area, rect = area.split_right(area.width * 0.33)
            layout = network.compute_panel_layout(canvas, rect, [game.subgraph])
            self._network_panel = network.NetworkPanel(canvas, theme, layout, game.subgraph)
        max_x = game.geometry.rail_half_length + 0.2
        self.cart_panel = CartPanel(canvas, theme, area, game.geometry, (-max_x, max_x))

    def paint(self, snapshots: Sequence[GameSnapshot], index: int) -> None:
        """Draw the entry at `index` of `snapshots`, with its trail and recent pulses."""
        canvas, theme, panel = self._canvas, self._theme, self.cart_panel
        current, step_seconds = snapshots[index], self._game.task.step_seconds
        count = min(self._game.history_length, current.step_count + 1)
        recent = [snapshots[index - age] for age in reversed(range(count))]
        states = np.array([snapshot.state for snapshot in recent])
        tips = self._game.geometry.compute_tip_positions(states)
        self._seconds, self._score = current.step_count * step_seconds, current.score
        self._paint_header(self._seconds)
        if self._network_panel:
            values = np.array(current.node_values)
            self._network_panel.paint(network.compute_brightness(values, np.ones(len(values))))
        if current.drag_position is not None:
            tip, pointer = map(panel.convert_to_layout, (tips[-1], current.drag_position))
            with canvas.clip(panel.rect):
                canvas.draw(make_stroke([tip, pointer], theme.gate, 2))
                canvas.draw(Circle(pointer, 5, theme.gate))
        panel.paint(states[-1], tips[-round(TRAIL_SECONDS / step_seconds) :])
        for age, (snapshot, tip) in enumerate(zip(recent[::-1], tips[::-1], strict=True)):
            if snapshot.impulse:
                panel.paint_pulse(tip, snapshot.impulse, age * step_seconds)
        hint = _DONE_HINT if current.done else _MANUAL_HINT if current.is_manual else _NETWORK_HINT
        draw_label(canvas, panel.rect.get_point(0.5, 1) - 18j, hint, theme.foreground, 12, "middle")
