"""Importing this module registers `genomekit/Pendulum-v0` and `genomekit/DoublePendulum-v0`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from genomekit.errors import import_extra
from genomekit.model.arrays import FloatArray
from genomekit.tasks.control.pendulum.cart import MAX_ANGULAR_VELOCITY, STEP_SECONDS
from genomekit.tasks.control.pendulum.task import DoublePendulum, Pendulum

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = import_extra("gymnasium", "gym")


class PendulumEnv(gymnasium.Env[FloatArray, FloatArray]):
    """A pendulum task as an environment, whose reward is the increase in score per step.

    `options` are those of the task, which fix the initial state. With `pulse_strength`, the seed
    of `reset` determines the pulses.
    """

    metadata = {"render_modes": [], "render_fps": round(1 / STEP_SECONDS)}  # noqa: RUF012

    def __init__(self, double: bool = False, render_mode: None = None, **options: Any) -> None:
        self._task_type, self._options = DoublePendulum if double else Pendulum, options
        self._episode = self._task_type(**options).start()
        # The margin is for rounding, which can take the speed slightly past its maximum.
        names = self._episode.task.input_names
        limits = [MAX_ANGULAR_VELOCITY / 10 if "spin" in name else 1.0 for name in names]
        bound = np.array(limits) + 1e-9
        self.observation_space = gymnasium.spaces.Box(-bound, bound, dtype=np.float64)
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (1,), dtype=np.float64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[FloatArray, dict[str, Any]]:
        super().reset(seed=seed)
        seed_option: dict[str, Any] = {"pulse_seed": int(self.np_random.integers(2**31))}
        self._episode = self._task_type(**(seed_option | self._options)).start()
        return self._get_observation(), {}

    def step(self, action: FloatArray) -> tuple[FloatArray, float, bool, bool, dict[str, Any]]:
        episode, previous_score = self._episode, self._episode.score
        episode.step([float(action[0])])
        is_truncated = episode.step_count >= episode.task.max_step_count
        reward, is_terminated = episode.score - previous_score, episode.done and not is_truncated
        return self._get_observation(), reward, is_terminated, is_truncated, {}

    def _get_observation(self) -> FloatArray:
        return np.array(self._episode.observe())


gymnasium.register("genomekit/Pendulum-v0", f"{__name__}:PendulumEnv")
gymnasium.register(
    "genomekit/DoublePendulum-v0", f"{__name__}:PendulumEnv", kwargs={"double": True}
)
