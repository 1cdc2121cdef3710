"""The `play` function."""

from pathlib import Path
from typing import Any

from genomekit.errors import UsageError
from genomekit.files import StrPath, write_bytes
from genomekit.model import Model
from genomekit.render.animation.animation import ProgressCallback
from genomekit.render.animation.encoders import get_encoder
from genomekit.render.animation.play.game import Game
from genomekit.render.animation.play.page.document import build_game_page
from genomekit.render.animation.play.window import PlayWindow, build_recording
from genomekit.render.theme import Theme, get_theme
from genomekit.tasks.registry import TaskLike, get_task, resolve_task


def play(
    model: Model | None = None,
    path: StrPath | None = None,
    *,
    task: TaskLike | None = None,
    record: StrPath | None = None,
    theme: str | Theme = "dark",
    progress: ProgressCallback | None = None,
    **options: Any,
) -> float | None:
    """Run a pendulum in real time in a window, or write a page that runs it in a browser.

    Args:
        model: The network that controls the cart. Without one, the user does.
        path: The `.html` file to write, instead of opening a window.
        task: Defaults to the task that `model` records, or else to "pendulum".
        record: A `.gif`, `.mp4` or `.webp` file, written after the window closes.
        theme: "dark" or "light".
        progress: Called after each recorded frame with the completed and the total frame count.
        **options: Task options.

    Returns:
        The score when the window is closed, or None if `path` is given.

    Raises:
        UsageError: The task is not a pendulum, or `path` is not `.html` or comes with `record`.
        FileError: `path` cannot be written.
        MissingDependencyError: The window has no display or no GUI toolkit.
    """
    theme = get_theme(theme)
    if path is not None and (extension := Path(path).suffix.lower()) != ".html":
        raise UsageError(
            f"the extension of {path} must be .html, got {extension!r}. "
            "To record a game in the window, use --record (record= in Python)."
        )
    if path is not None and record is not None:
        raise UsageError(f"record={record} requires the window, but path={path} writes a page")
    if model is None or (task is None and model.task is None):
        task = get_task(task or "pendulum", **options)
    else:
        task = resolve_task(model, task, **options)
    if path is not None:
        write_bytes(path, build_game_page(task, model, theme).encode())
        return None
    game = Game(task, model, is_recording=record is not None)
    if record is not None:
        get_encoder(record)
    PlayWindow(game, theme).run_event_loop()
    if record is not None:
        build_recording(game, theme).save(record, progress)
    return game.episode.score
