"""An underpowered car between two hills of height sin(3x), with three actions."""

from math import cos

from genomekit.runtime.scalar_math import clamp, round_to_float32, where
from genomekit.tasks.control.classic import State
from genomekit.tasks.episodes.dynamics import Dynamics
from genomekit.tasks.gym_actions import select_largest_output

GRAVITY = 0.0025
FORCE = 0.001
MAX_SPEED = 0.07
MIN_POSITION, MAX_POSITION = -1.2, 0.6
GOAL_POSITION = 0.5


def get_observation(state: State) -> State:
    """Return the position and the velocity."""
    return round_to_float32(state[0]), round_to_float32(state[1])


def stop_at_wall(x: float, v: float, wall_position: float) -> State:
    """Return the state after an inelastic collision with the left wall, if there is one."""
    return x, where((x == wall_position) & (v < 0.0), 0.0, v)


def compute_next_state(state: State, outputs: State) -> State:
    """Return `state` after one step of driving left, coasting or driving right."""
    x, v = state
    acceleration = FORCE * (select_largest_output(outputs) - 1.0) - GRAVITY * cos(3.0 * x)
    v = clamp(v + acceleration, -MAX_SPEED, MAX_SPEED)
    return stop_at_wall(clamp(x + v, MIN_POSITION, MAX_POSITION), v, MIN_POSITION)


def compute_reward(state: State, outputs: State) -> float:
    """Return -1, which the last step also costs."""
    return -1.0


def is_terminal(state: State) -> bool:
    """Return whether the car is at the goal, and is not rolling back."""
    return (state[0] >= GOAL_POSITION) & (state[1] >= 0.0)


DYNAMICS = Dynamics(get_observation, compute_next_state, compute_reward, is_terminal)
