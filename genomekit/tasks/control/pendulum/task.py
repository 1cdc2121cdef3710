"""The tasks `pendulum` and `double-pendulum`."""

import math
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from genomekit.errors import UsageError
from genomekit.options import CommaSeparated
from genomekit.tasks.control.pendulum import cart, double, single
from genomekit.tasks.control.pulses import Pulses, generate_pulses, sum_pulses
from genomekit.tasks.episodes.dynamics import Dynamics, DynamicsEpisode, EpisodeSpec
from genomekit.tasks.episodes.task import DynamicsTask
from genomekit.tasks.geometry import CartGeometry
from genomekit.tasks.options import FitnessOptions, Seed, StepCount
from genomekit.tasks.task import PulsedTask


class PendulumOptions(FitnessOptions):
    """The options of both pendulums."""

    steps: StepCount = Field(cart.EPISODE_STEPS, description="The steps per episode.")
    start: Annotated[tuple[float, ...], CommaSeparated] | None = Field(
        None, description="The initial x, v, angles and angular velocities."
    )
    # An integer is recorded as an integer.
    pulse_strength: int | float = Field(
        0.0, ge=0, le=sys.float_info.max, description="The maximum random impulse, in m/s."
    )
    pulse_seed: Seed = Field(0, description="The seed of the random pulses.")
    pulses: Pulses = Field((), description='Impulses in m/s by step, as in {"120": 1.5}.')


class Pendulum(DynamicsTask, PulsedTask):
    """Swing up and balance a pendulum by setting its cart's velocity. See `PendulumOptions`."""

    name, title = "pendulum", "Pendulum"
    options_type = PendulumOptions
    physics: ClassVar[ModuleType] = single
    max_perturbation: ClassVar[float] = 0.05
    """The most that a trial changes each value of the initial state."""
    trial_name = "perturbed starts"
    output_names = ("cart speed",)
    step_seconds = cart.STEP_SECONDS
    cart_geometry: CartGeometry = CartGeometry(
        cart.RAIL_HALF_LENGTH, (2,), (1.0,), True, single.GOAL_HEIGHT, cart.MAX_SPEED
    )

    def __init__(self, /, **options: Any) -> None:
        self.options = PendulumOptions.parse(options, f"the task {self.name}")
        physics, start, strength = self.physics, self.options.start, self.options.pulse_strength
        self.input_names, self.state_names = physics.INPUT_NAMES, physics.STATE_NAMES
        self.fitness = self.options.select_fitness(
            physics.FITNESSES, physics.FITNESSES[-1], self.name
        )
        self.fitness_index: int = physics.FITNESSES.index(self.fitness)
        self.initial_state: cart.State = physics.INITIAL_STATE if start is None else start
        if len(self.initial_state) != len(self.state_names):
            raise UsageError(
                f"start={start} is invalid for the task {self.name}: "
                f"expected {len(self.state_names)} numbers ({', '.join(self.state_names)})"
            )
        self.max_step_count, seed = self.options.steps, self.options.pulse_seed
        self._explicit_pulses = self.pulses = sum_pulses(self.options.pulses)
        if strength:
            pulses = generate_pulses(strength, seed, self.max_step_count, cart.STEP_SECONDS)
            self.pulses = sum_pulses([*pulses.items(), *self._explicit_pulses.items()])

    def get_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {}
        if self.max_step_count != cart.EPISODE_STEPS:
            options["steps"] = self.max_step_count
        if self.initial_state != self.physics.INITIAL_STATE:
            options["start"] = list(self.initial_state)
        if self.options.pulse_strength:
            options |= self.options.model_dump(include={"pulse_strength", "pulse_seed"})
        if self._explicit_pulses:
            options["pulses"] = [list(pulse) for pulse in self._explicit_pulses.items()]
        return options

    def replace_options(self, **changes: Any) -> Self:
        """Return a copy with `changes` to its options. Raises `UsageError` if one is invalid."""
        return type(self)(**(dict(self.options) | changes))

    def replace_pulses(self, strength: float, seed: int) -> Self:
        return self.replace_options(pulse_strength=strength, pulse_seed=seed)

    def create_trial(self, seed: int) -> Self:
        offsets = np.random.default_rng(seed).uniform(-1, 1, len(self.initial_state))
        start = offsets * self.max_perturbation + self.initial_state
        return self.replace_options(start=start.tolist(), pulse_seed=seed)

    def is_in_goal(self, state: Sequence[float]) -> bool:
        angle_indices = self.cart_geometry.angle_indices
        return bool(sum(math.cos(state[i]) for i in angle_indices) > self.physics.GOAL_HEIGHT)

    def start(self) -> PendulumEpisode:
        return PendulumEpisode(self)

    def get_dynamics(self) -> Dynamics:
        dynamics: Dynamics = self.physics.DYNAMICS
        return dynamics

    def list_episodes(self) -> list[EpisodeSpec]:
        pulsed_step_count = min(max(self.pulses, default=-1) + 1, self.max_step_count)
        parameters = cart.encode_parameters(self.fitness_index, self.pulses, pulsed_step_count)
        return [EpisodeSpec(self.initial_state, self.max_step_count, parameters=parameters)]


class DoublePendulum(Pendulum):
    """Swing up and balance two chained rods."""

    name, title = "double-pendulum", "Double pendulum"
    physics: ClassVar[ModuleType] = double
    max_perturbation = 0.001  # The swing-up is chaotic.
    cart_geometry = CartGeometry(
        cart.RAIL_HALF_LENGTH, (2, 3), (1.0, 1.0), True, double.GOAL_HEIGHT, cart.MAX_SPEED
    )


class PendulumEpisode(DynamicsEpisode):
    """The exact simulation of `task`, which also accepts unscheduled impulses."""

    def __init__(self, task: Pendulum) -> None:
        super().__init__(task.get_dynamics(), task.list_episodes()[0])
        self.task = task

    def apply_impulse(self, impulse: float) -> None:
        self.state = self.task.physics.apply_impulse(self.state, impulse)
