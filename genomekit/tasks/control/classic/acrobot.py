"""Two chained links with a motor between them, as in Sutton and Barto's book.

Each has a length, a mass and a moment of inertia of 1, and its centre of mass in the middle. The
first angle is 0 hanging, and the second is relative to the first link.
"""

from math import cos, pi, sin

from genomekit.runtime.scalar_math import clamp, round_to_float32, where
from genomekit.tasks.control.classic import State
from genomekit.tasks.control.classic.angles import wrap_angle
from genomekit.tasks.control.pendulum.double import apply_euler_step
from genomekit.tasks.episodes.dynamics import Dynamics
from genomekit.tasks.gym_actions import select_largest_output

GRAVITY = 9.8
STEP_SECONDS = 0.2
MAX_ANGULAR_VELOCITY_1, MAX_ANGULAR_VELOCITY_2 = 4 * pi, 9 * pi
_GOAL_HEIGHT = 1.0


def get_observation(state: State) -> State:
    """Return the cosine and sine of each angle, and both angular velocities."""
    angle1, angle2, omega1, omega2 = state
    return (
        round_to_float32(cos(angle1)),
        round_to_float32(sin(angle1)),
        round_to_float32(cos(angle2)),
        round_to_float32(sin(angle2)),
        round_to_float32(omega1),
        round_to_float32(omega2),
    )


def compute_derivatives(state: State, torque: float) -> State:
    """Return the time derivatives of `state`, by solving the 2x2 mass matrix."""
    angle1, angle2, omega1, omega2 = state
    sin2, cos2 = sin(angle2), cos(angle2)
    mass11, mass12, mass22 = 3.5 + cos2, 1.25 + 0.5 * cos2, 1.25
    weight2 = 0.5 * GRAVITY * sin(angle1 + angle2)
    force1 = sin2 * omega2 * (0.5 * omega2 + omega1) - 1.5 * GRAVITY * sin(angle1) - weight2
    force2 = torque - 0.5 * sin2 * omega1 * omega1 - weight2
    inverse = 1.0 / (mass11 * mass22 - mass12 * mass12)
    alpha1 = (mass22 * force1 - mass12 * force2) * inverse
    return omega1, omega2, alpha1, (mass11 * force2 - mass12 * force1) * inverse


def compute_next_state(state: State, outputs: State) -> State:
    """Return `state` after one fourth-order Runge-Kutta step with a torque of -1, 0 or 1."""
    torque = select_largest_output(outputs) - 1.0
    stage = end = state
    for weight, next_offset in ((1 / 6, 0.5), (1 / 3, 0.5), (1 / 3, 1.0), (1 / 6, 0.0)):
        derivatives = compute_derivatives(stage, torque)
        end = apply_euler_step(end, derivatives, weight * STEP_SECONDS)
        stage = apply_euler_step(state, derivatives, next_offset * STEP_SECONDS)
    return (
        wrap_angle(end[0]),
        wrap_angle(end[1]),
        clamp(end[2], -MAX_ANGULAR_VELOCITY_1, MAX_ANGULAR_VELOCITY_1),
        clamp(end[3], -MAX_ANGULAR_VELOCITY_2, MAX_ANGULAR_VELOCITY_2),
    )


def compute_reward(state: State, outputs: State) -> float:
    """Return -1 for a step that does not reach the goal."""
    return where(is_terminal(state), 0.0, -1.0)


def is_terminal(state: State) -> bool:
    """Return whether the tip is more than one link above the pivot."""
    return -cos(state[0]) - cos(state[0] + state[1]) > _GOAL_HEIGHT


DYNAMICS = Dynamics(get_observation, compute_next_state, compute_reward, is_terminal)
