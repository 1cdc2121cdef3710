"""The frames that a task renders of one episode: replayed on demand, or stored as it runs."""

import os
import threading
import weakref
import zlib
from bisect import bisect_right
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from tempfile import TemporaryFile
from typing import Any, NamedTuple, Protocol, cast

from PIL import Image

from genomekit.errors import MissingDependencyError, UsageError
from genomekit.render.animation.recorder.capture import capture_image
from genomekit.render.display import has_display
from genomekit.tasks.rollout import Rollout
from genomekit.tasks.task import ControlTask, Episode, RenderedEpisode, open_episode

_ENVIRON_LOCK = threading.Lock()
_OFF_SCREEN_VARIABLES = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "MUJOCO_GL": "egl"}


class EpisodeFrames(Protocol):
    """The frames of one episode."""

    def load_image(self, step: int) -> Image.Image:
        """Return the frame after `step` steps."""


class ReplayedFrames:
    """Replays the outputs of `rollout` into a new episode, so that no frame has to be stored."""

    def __init__(self, rollout: Rollout) -> None:
        self._rollout, self._open_episodes = rollout, ExitStack()
        weakref.finalize(self, self._open_episodes.close)
        self._restart_episode()

    def load_image(self, step: int) -> Image.Image:
        if step < self._step_count:
            self._restart_episode()
        while self._step_count < step and not self._episode.done:
            self._episode.step(self._rollout.outputs[self._step_count].tolist())
            self._step_count += 1
        return _render_image(self._episode)

    def _restart_episode(self) -> None:
        episode = open_episode(self._rollout.task.start_rendering())
        self._episode, self._step_count = self._open_episodes.enter_context(episode), 0


class _StoredFrame(NamedTuple):
    step: int
    offset: int
    byte_count: int
    size: tuple[int, int]


class StoredFrames:
    """Keeps every `stride`-th frame from `first_step` on, and the last, in a temporary file.

    A replay would differ from an episode that has randomness or state of its own.
    """

    def __init__(self, first_step: int, stride: int) -> None:
        self._first_step, self._stride = first_step, stride
        self._frames: list[_StoredFrame] = []
        self._file, self._lock = TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def capture_frame(self, episode: Episode, step: int) -> None:
        """Store the frame of `episode`, which has made `step` steps, if it is one to keep."""
        index, remainder = divmod(step - self._first_step, self._stride)
        if episode.done or (index >= 0 and not remainder):
            image = _render_image(episode)
            data = zlib.compress(image.tobytes(), 1)
            self._frames.append(_StoredFrame(step, self._file.tell(), len(data), image.size))
            self._file.write(data)

    def load_image(self, step: int) -> Image.Image:
        frame = self._frames[max(0, bisect_right(self._frames, step, key=lambda f: f.step) - 1)]
        with self._lock:
            self._file.seek(frame.offset)
            data = self._file.read(frame.byte_count)
        return Image.frombytes("RGB", frame.size, zlib.decompress(data))


def has_frames(task: ControlTask) -> bool:
    """Return whether the episodes of `task` render frames."""
    if task.renders_frames is not None:
        return task.renders_frames
    with open_episode(task.start_rendering()) as episode:
        return hasattr(episode, "render_frame")


def _render_image(episode: Episode) -> Image.Image:
    if not hasattr(episode, "render_frame"):
        raise UsageError(
            f"the task has renders_frames=True, but its {type(episode).__name__} has no method "
            "render_frame"
        )
    rendered = cast(RenderedEpisode, episode)
    frame = rendered.render_frame() if has_display() else _render_off_screen(rendered)
    try:
        return capture_image(frame)
    except UsageError as error:
        raise UsageError(f"the result of render_frame() is invalid: {error}") from None


def _render_off_screen(episode: RenderedEpisode) -> Any:
    """Render with the environment variables that SDL and MuJoCo need without a display."""
    with _ENVIRON_LOCK:
        unset_names = [name for name in _OFF_SCREEN_VARIABLES if name not in os.environ]
        os.environ.update({name: _OFF_SCREEN_VARIABLES[name] for name in unset_names})
        try:
            environment = getattr(getattr(episode, "environment", None), "unwrapped", None)
            if hasattr(environment, "mujoco_renderer"):
                _check_mujoco_backend(os.environ["MUJOCO_GL"])
            return episode.render_frame()
        finally:
            for name in unset_names:
                os.environ.pop(name, None)


@cache
def _check_mujoco_backend(backend: str) -> None:
    """Raise `MissingDependencyError` unless `backend` provides OpenGL without a display."""
    try:
        if backend not in ("egl", "osmesa"):
            raise ValueError("it needs a display")
        import_module(f"mujoco.{backend}").GLContext(1, 1).free()
    except Exception as error:  # PyOpenGL raises several types for a missing library.
        raise MissingDependencyError(
            f"MuJoCo cannot render off screen with MUJOCO_GL={backend} ({error}). Install libegl1 "
            "and set MUJOCO_GL=egl, or install libosmesa6 and set MUJOCO_GL=osmesa."
        ) from error
