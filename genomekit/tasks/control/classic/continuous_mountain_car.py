"""The mountain car with a continuous throttle, whose state is float32 after the first step."""

from collections.abc import Sequence
from math import cos

from genomekit.runtime.scalar_math import clamp, round_to_float32, where
from genomekit.tasks.control.classic import State, mountain_car
from genomekit.tasks.control.classic.mountain_car import GRAVITY, get_observation, stop_at_wall
from genomekit.tasks.episodes.dynamics import Dynamics
from genomekit.tasks.gym_actions import map_output

POWER = 0.0015
GOAL_POSITION = 0.45
_GOAL_REWARD = 100.0
_POWER_32, _GOAL_POSITION_32 = map(round_to_float32, (POWER, GOAL_POSITION))
_MAX_SPEED_32 = round_to_float32(mountain_car.MAX_SPEED)
_MIN_POSITION_32 = round_to_float32(mountain_car.MIN_POSITION)
_MAX_POSITION_32 = round_to_float32(mountain_car.MAX_POSITION)


def round_after_first_step(value: float, step: int) -> float:
    """Return `value` in the precision of the state at `step`."""
    return round_to_float32(value) if step else value


def compute_next_state(
    state: State, outputs: State, parameters: Sequence[float], step: int
) -> State:
    """Return `state` after one step with the throttle limited to -1 and 1."""
    x, v = state
    action = round_to_float32(map_output(outputs[0], parameters))
    slope = GRAVITY * cos(round_after_first_step(3.0 * x, step))
    # The action is a float32, but the limit that replaces it is a double.
    acceleration = where(
        abs(action) > 1.0,
        round_after_first_step(POWER * clamp(action, -1.0, 1.0) - slope, step),
        round_to_float32(round_to_float32(_POWER_32 * action) - round_to_float32(slope)),
    )
    v = clamp(round_after_first_step(v + acceleration, step), -_MAX_SPEED_32, _MAX_SPEED_32)
    x = clamp(round_to_float32(x + v), _MIN_POSITION_32, _MAX_POSITION_32)
    return stop_at_wall(x, round_to_float32(v), _MIN_POSITION_32)


def compute_reward(state: State, outputs: State, parameters: Sequence[float]) -> float:
    """Return the reward of the goal, less the cost of the action before it is limited."""
    action = round_to_float32(map_output(outputs[0], parameters))
    return where(is_terminal(state), _GOAL_REWARD, 0.0) - action * action * 0.1


def is_terminal(state: State) -> bool:
    """Return whether the car is at the goal, and is not rolling back."""
    return (state[0] >= _GOAL_POSITION_32) & (state[1] >= 0.0)


DYNAMICS = Dynamics(get_observation, compute_next_state, compute_reward, is_terminal)
