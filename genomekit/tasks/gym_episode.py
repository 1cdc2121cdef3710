"""One episode of a real Gymnasium environment."""

import reprlib
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from genomekit.errors import GenomekitWarning, MissingDependencyError, UsageError, import_extra

if TYPE_CHECKING:
    from genomekit.tasks.gym import GymTask


class GymEpisode:
    """The episode of `task` that starts when `environment` is reset with `seed`."""

    state = ()

    def __init__(self, task: GymTask, environment: Any, seed: int) -> None:
        self.task, self.environment = task, environment
        result = environment.reset(seed=seed)
        is_pair = isinstance(result, tuple | list) and len(result) == 2
        if not is_pair or isinstance(result[1], float | np.floating):  # A bare observation.
            raise _make_result_error("reset", "observation, info", result)
        self.observation = np.asarray(result[0]).ravel()
        self._compute_action = task.compute_action
        self.step_count, self.score, self.done = 0, 0.0, False

    def observe(self) -> list[float]:
        inputs: list[float] = self.observation.tolist()
        return inputs

    def step(self, outputs: Sequence[float]) -> None:
        result = self.environment.step(self._compute_action(outputs))
        try:
            observation, reward, terminated, truncated, _ = result
        except TypeError, ValueError:
            fields = "observation, reward, terminated, truncated, info"
            raise _make_result_error("step", fields, result) from None
        try:
            self.score += float(reward)
        except TypeError, ValueError:
            raise UsageError(f"step() must return a number as the reward, got {reward!r}") from None
        self.observation = np.asarray(observation).ravel()
        self.step_count += 1
        self.done = bool(terminated or truncated)
        if not self.done and self.step_count >= self.task.max_step_count:
            self.done = True
            if self.task.options.steps is None:
                message = (
                    f"an episode of {self.task.name} was cut after {self.step_count:,} steps; "
                    "the task option steps sets this limit"
                )
                warnings.warn(message, GenomekitWarning, stacklevel=1)

    def render_frame(self) -> Any:
        try:
            frame = self.environment.render()
        except import_extra("gymnasium", "gym").error.DependencyNotInstalled as error:
            raise MissingDependencyError(f"{self.task.name}: {error}") from error
        if frame is None:
            raise UsageError(f"{self.task.name} renders no frames: render() returned None")
        is_array = isinstance(frame, np.ndarray | list)
        if is_array and (pixels := np.asarray(frame)).dtype.kind in "iu":
            return pixels.astype(np.uint8, copy=False)
        return frame

    def close(self) -> None:
        self.task.source.release_environment(self.environment)


def _make_result_error(method: str, fields: str, result: object) -> UsageError:
    return UsageError(f"{method}() must return ({fields}), got {reprlib.repr(result)}")
