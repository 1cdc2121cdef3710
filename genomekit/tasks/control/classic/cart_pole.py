"""A pole on a frictionless cart that is pushed left or right, integrated by Euler's method."""

from collections.abc import Sequence
from math import cos, pi, sin

from genomekit.runtime.scalar_math import round_to_float32, where
from genomekit.tasks.control.classic import State
from genomekit.tasks.episodes.dynamics import Dynamics
from genomekit.tasks.gym_actions import select_largest_output

GRAVITY = 9.8
POLE_MASS = 0.1
TOTAL_MASS = 1.1
HALF_LENGTH = 0.5
FORCE = 10.0
STEP_SECONDS = 0.02
MAX_POSITION = 2.4
MAX_ANGLE = 12 * pi / 180
POLE_MOMENT = POLE_MASS * HALF_LENGTH


def get_observation(state: State) -> State:
    """Return the position, the velocity, the angle and the angular velocity."""
    x, v, angle, omega = state
    return (
        round_to_float32(x),
        round_to_float32(v),
        round_to_float32(angle),
        round_to_float32(omega),
    )


def compute_next_state(state: State, outputs: State, parameters: Sequence[float]) -> State:
    """Return `state` after one push. A single output is compared with `parameters[0]`."""
    x, v, angle, omega = state
    if len(outputs) == 1:
        force = where(outputs[0] > parameters[0], FORCE, -FORCE)
    else:
        force = where(select_largest_output(outputs) > 0.0, FORCE, -FORCE)
    sine, cosine = sin(angle), cos(angle)
    base_acceleration = (force + POLE_MOMENT * omega * omega * sine) / TOTAL_MASS
    effective_length = 4 / 3 * HALF_LENGTH - POLE_MOMENT / TOTAL_MASS * cosine * cosine
    alpha = (GRAVITY * sine - base_acceleration * cosine) / effective_length
    acceleration = base_acceleration - POLE_MOMENT / TOTAL_MASS * alpha * cosine
    return (
        x + STEP_SECONDS * v,
        v + STEP_SECONDS * acceleration,
        angle + STEP_SECONDS * omega,
        omega + STEP_SECONDS * alpha,
    )


def compute_reward(state: State, outputs: State) -> float:
    """Return 1, which the last step also earns."""
    return 1.0


def is_terminal(state: State) -> bool:
    """Return whether the cart has left the track or the pole has fallen."""
    return (abs(state[0]) > MAX_POSITION) | (abs(state[2]) > MAX_ANGLE)


DYNAMICS = Dynamics(get_observation, compute_next_state, compute_reward, is_terminal)
