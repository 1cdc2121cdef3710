"""The task `double-pole`."""

from copy import copy
from typing import Any, Self

import numpy as np
from pydantic import Field

from genomekit.options import Options
from genomekit.tasks.control.double_pole import physics
from genomekit.tasks.episodes.dynamics import Dynamics, EpisodeSpec
from genomekit.tasks.episodes.task import DynamicsTask
from genomekit.tasks.geometry import CartGeometry
from genomekit.tasks.options import StepCount

_MAX_PERTURBATION = 0.005  # Of each value of the initial state, in a trial.


class DoublePoleOptions(Options):
    """The options of `DoublePole`."""

    velocities: bool = Field(True, description="Whether the inputs include the velocities.")
    steps: StepCount = Field(physics.EPISODE_STEPS, description="The maximum steps per episode.")


class DoublePole(DynamicsTask):
    """Scores the number of steps for which both poles stay up. See `DoublePoleOptions`."""

    name, title = "double-pole", "Double pole"
    options_type = DoublePoleOptions
    trial_name = "perturbed starts"
    output_names = ("force",)
    state_names = physics.STATE_NAMES
    initial_state: physics.State = physics.INITIAL_STATE
    step_seconds = physics.STEP_SECONDS
    cart_geometry = CartGeometry(
        physics.RAIL_HALF_LENGTH,
        angle_indices=(4, 2),
        rod_lengths=(2 * physics.HALF_LENGTHS[1], 2 * physics.HALF_LENGTHS[0]),
        is_chain=False,
    )

    def __init__(self, /, **options: Any) -> None:
        self.options = DoublePoleOptions.parse(options, f"the task {self.name}")
        self.input_names = physics.INPUT_NAMES[:: 1 if self.options.velocities else 2]

    def get_options(self) -> dict[str, Any]:
        return self.options.model_dump(exclude_defaults=True)

    def create_trial(self, seed: int) -> Self:
        offsets = np.random.default_rng(seed).uniform(-1, 1, len(self.initial_state))
        trial = copy(self)
        trial.initial_state = tuple((offsets * _MAX_PERTURBATION + self.initial_state).tolist())
        return trial

    def get_trial_count(self) -> int:
        return 8  # An episode has up to 100,000 steps.

    def get_dynamics(self) -> Dynamics:
        return physics.DYNAMICS if self.options.velocities else physics.POSITION_DYNAMICS

    def list_episodes(self) -> list[EpisodeSpec]:
        return [EpisodeSpec(self.initial_state, self.options.steps)]
