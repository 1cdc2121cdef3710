"""The play window, its events and its timer. No other module uses pyplot."""

import time
from contextlib import suppress
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from genomekit.errors import MissingDependencyError
from genomekit.render.animation.animation import (
    LAYOUT_WIDTH,
    Animation,
    Painter,
    Scene,
    Segment,
    create_canvas,
)
from genomekit.render.animation.interpolation import count_steps
from genomekit.render.animation.play.game import Game
from genomekit.render.animation.play.view import GameView
from genomekit.render.canvas.base import Canvas
from genomekit.render.display import has_display
from genomekit.render.theme import Theme

_LAYOUT_HEIGHT = 400
_KEY_DIRECTIONS = {"left": -1, "a": -1, "right": 1, "d": 1}
_MAX_CATCH_UP_STEPS = 15


def build_recording(game: Game, theme: Theme) -> Animation:
    """Return the animation of the snapshots of `game`."""
    snapshots, step_seconds = list(game.snapshots), game.task.step_seconds

    def draw_backdrop(canvas: Canvas) -> list[Painter]:
        view = GameView(canvas, theme, game)
        return [lambda time: view.paint(snapshots, count_steps(time, step_seconds))]

    scene = Scene([Segment(0, len(snapshots) * step_seconds, draw_backdrop)], _LAYOUT_HEIGHT)
    return Animation(scene, (LAYOUT_WIDTH, _LAYOUT_HEIGHT), fps=30, speed=1, theme=theme)


class PlayWindow(Artist):
    """The only artist of its figure, which it covers."""

    def __init__(self, game: Game, theme: Theme) -> None:
        super().__init__()
        self._game, self._theme = game, theme
        self._figure = _open_figure()
        self._figure.add_artist(self)
        self._simulated_time: float | None = None
        self._resize_view(LAYOUT_WIDTH, _LAYOUT_HEIGHT)

    def run_event_loop(self) -> None:
        """Show the window, and block until it is closed."""
        from matplotlib import pyplot

        canvas = self._figure.canvas
        timer = canvas.new_timer(interval=5)
        timer.add_callback(self._handle_timer)
        canvas.mpl_connect("key_press_event", self._handle_key)
        canvas.mpl_connect("key_release_event", self._handle_key)
        canvas.mpl_connect("button_press_event", self._handle_mouse)
        canvas.mpl_connect("button_release_event", self._handle_mouse)
        canvas.mpl_connect("motion_notify_event", self._handle_mouse)
        canvas.mpl_connect("close_event", lambda _: canvas.stop_event_loop())
        try:
            self._figure.show()
            timer.start()
            with suppress(KeyboardInterrupt):
                canvas.start_event_loop()
        finally:
            timer.stop()
            pyplot.close(self._figure)

    def draw(self, renderer: Any) -> None:
        width, height = map(int, renderer.get_canvas_width_height())
        if min(width, height) < 100:
            return
        if (height, width) != self._backdrop.shape[:2]:
            self._resize_view(width, height)
        self._canvas.pixels[:] = self._backdrop
        self._view.paint(self._game.snapshots, len(self._game.snapshots) - 1)
        renderer.draw_image(renderer.new_gc(), 0, 0, self._canvas.pixels[::-1])

    def _resize_view(self, width: int, height: int) -> None:
        self._canvas = create_canvas((width, height), _LAYOUT_HEIGHT, self._theme)
        self._view = GameView(self._canvas, self._theme, self._game)
        self._backdrop = self._canvas.pixels.copy()

    def _handle_timer(self) -> None:
        now, step_seconds = time.monotonic(), self._game.task.step_seconds
        # After a stall, the game resumes instead of simulating every missed step.
        earliest_time = now - _MAX_CATCH_UP_STEPS * step_seconds
        self._simulated_time = max(self._simulated_time or now, earliest_time)
        while self._simulated_time + step_seconds <= now:
            self._simulated_time += step_seconds
            self._game.advance_step()
            self._figure.canvas.draw_idle()

    def _handle_key(self, event: Any) -> None:
        key, game = (event.key or "").lower().removeprefix("shift+"), self._game
        if event.name == "key_release_event":
            game.release_key(_KEY_DIRECTIONS.get(key, 0))
        elif key in _KEY_DIRECTIONS:
            game.press_key(_KEY_DIRECTIONS[key])
        elif key == " ":
            game.toggle_control()
        elif key == "r":
            game.restart_episode()
        elif key in ("q", "escape"):
            self._figure.canvas.stop_event_loop()

    def _handle_mouse(self, event: Any) -> None:
        point = complex(event.x, len(self._backdrop) - event.y) / self._canvas.scale
        position = self._view.cart_panel.convert_to_metres(point)
        if event.name == "button_press_event":
            self._game.press_button(position)
        elif event.name == "button_release_event":
            self._game.release_button()
        else:
            self._game.move_pointer(position)


def _open_figure() -> Figure:
    from matplotlib import pyplot

    if not has_display():
        raise MissingDependencyError(
            "play needs a window, and there is no display. `genomekit animate` needs none."
        )
    message = (
        "play cannot open a window: either the display does not respond, or matplotlib has no "
        "GUI toolkit (install Tk, which on Debian is python3-tk, or PyQt6)"
    )
    try:
        with pyplot.rc_context({"toolbar": "None"}):
            figure = pyplot.figure(figsize=(LAYOUT_WIDTH / 80, _LAYOUT_HEIGHT / 80), dpi=100)
    except ImportError as error:
        raise MissingDependencyError(f"{message}: {error}") from error
    manager = figure.canvas.manager
    if manager is None or figure.canvas.required_interactive_framework is None:
        pyplot.close(figure)
        raise MissingDependencyError(message)
    manager.set_window_title("genomekit play")
    if manager.key_press_handler_id is not None:
        figure.canvas.mpl_disconnect(manager.key_press_handler_id)
    return figure
