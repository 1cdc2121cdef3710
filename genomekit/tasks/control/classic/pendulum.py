"""A uniform rod of 1 kg and 1 m with a motor at its pivot. The angle is 0 upright."""

from collections.abc import Sequence
from math import cos, sin

from genomekit.runtime.scalar_math import clamp, round_to_float32
from genomekit.tasks.control.classic import State
from genomekit.tasks.control.classic.angles import wrap_angle
from genomekit.tasks.episodes.dynamics import Dynamics
from genomekit.tasks.gym_actions import map_output

GRAVITY = 10.0
STEP_SECONDS = 0.05
MAX_TORQUE = 2.0
MAX_ANGULAR_VELOCITY = 8.0
_INVERSE_INERTIA = 3.0
_TORQUE_COST = round_to_float32(0.001)


def get_observation(state: State) -> State:
    """Return the cosine and sine of the angle, and the angular velocity."""
    angle, omega = state
    return round_to_float32(cos(angle)), round_to_float32(sin(angle)), round_to_float32(omega)


def compute_torque(outputs: State, parameters: Sequence[float]) -> float:
    """Return the motor's torque. It is a float32, and so is each product with it."""
    return clamp(round_to_float32(map_output(outputs[0], parameters)), -MAX_TORQUE, MAX_TORQUE)


def compute_next_state(state: State, outputs: State, parameters: Sequence[float]) -> State:
    """Return `state` after one semi-implicit Euler step."""
    angle, omega = state
    drive = round_to_float32(_INVERSE_INERTIA * compute_torque(outputs, parameters))
    alpha = _INVERSE_INERTIA * GRAVITY / 2 * sin(angle) + drive
    omega = clamp(omega + alpha * STEP_SECONDS, -MAX_ANGULAR_VELOCITY, MAX_ANGULAR_VELOCITY)
    return angle + omega * STEP_SECONDS, omega


def compute_reward(
    state: State, outputs: State, previous_state: State, parameters: Sequence[float]
) -> float:
    """Return the negated quadratic cost of the torque and of the state before the step."""
    angle, omega = wrap_angle(previous_state[0]), previous_state[1]
    torque = compute_torque(outputs, parameters)
    torque_cost = round_to_float32(_TORQUE_COST * round_to_float32(torque * torque))
    return -(angle * angle + 0.1 * omega * omega + torque_cost)


DYNAMICS = Dynamics(get_observation, compute_next_state, compute_reward)
