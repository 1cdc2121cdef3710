"""The settings of Gomez, Schmidhuber and Miikkulainen (2008), with Florian's (2007) equations.

Units are metres, seconds, kilograms and radians. An angle is 0 upright, and grows towards +x.
"""

from dataclasses import replace
from math import cos, radians, sin

from genomekit.runtime.scalar_math import clamp, where
from genomekit.tasks.episodes.dynamics import Dynamics

State = tuple[float, ...]

GRAVITY = 9.8
STEP_SECONDS = 0.02
EPISODE_STEPS = 100_000
RAIL_HALF_LENGTH = 2.4
MAX_ANGLE = radians(36)
MAX_FORCE = 10.0
MIN_FORCE = 10.0 / 256
"""The force is never 0, so a controller cannot succeed by leaving the cart at rest."""
CART_MASS = 1.0
MASSES = (0.1, 0.01)
HALF_LENGTHS = (0.5, 0.05)
RAIL_FRICTION = 5e-4
HINGE_FRICTION = 2e-6

STATE_NAMES = ("x", "v", "angle1", "spin1", "angle2", "spin2")
INITIAL_ANGLE = radians(4)
INITIAL_STATE = (0.0, 0.0, INITIAL_ANGLE, 0.0, 0.0, 0.0)
INPUT_NAMES = ("position", "speed", "angle 1", "spin 1", "angle 2", "spin 2")
"""Without velocities, a network receives those at even indices."""

_TOTAL_MASS = CART_MASS + sum(MASSES)
_RUNGE_KUTTA_SECONDS = STEP_SECONDS / 2


def compute_observation(state: State) -> State:
    """Return the network's inputs in `state`, velocities included."""
    x, v, angle1, omega1, angle2, omega2 = state
    position, tilt1, tilt2 = x / RAIL_HALF_LENGTH, angle1 / MAX_ANGLE, angle2 / MAX_ANGLE
    return position, v / 2.0, tilt1, omega1 / 2.0, tilt2, omega2 / 2.0


def compute_position_observation(state: State) -> State:
    """Return the network's inputs in `state`, without the velocities."""
    position, _, tilt1, _, tilt2, _ = compute_observation(state)
    return position, tilt1, tilt2


def compute_pole_terms(angle: float, omega: float, mass: float, half_length: float) -> State:
    """Return a pole's angular acceleration, and its horizontal and vertical force on the cart.

    Each is a pair: the value at zero cart acceleration, and its gain per unit of cart acceleration.
    """
    sine, cosine, moment = sin(angle), cos(angle), mass * half_length
    alpha = 0.75 / half_length * (GRAVITY * sine - HINGE_FRICTION / moment * omega)
    alpha_gain = -0.75 / half_length * cosine
    return (
        alpha,
        alpha_gain,
        moment * (omega * omega * sine - alpha * cosine),
        -moment * alpha_gain * cosine,
        moment * (omega * omega * cosine + alpha * sine),
        moment * alpha_gain * sine,
    )


def compute_derivatives(state: State, force: float) -> State:
    """Return the time derivatives of `state` under `force`."""
    _, v, angle1, omega1, angle2, omega2 = state
    long = compute_pole_terms(angle1, omega1, MASSES[0], HALF_LENGTHS[0])
    short = compute_pole_terms(angle2, omega2, MASSES[1], HALF_LENGTHS[1])
    friction = where(v > 0.0, RAIL_FRICTION, where(v < 0.0, -RAIL_FRICTION, 0.0))
    normal_force = _TOTAL_MASS * GRAVITY - long[4] - short[4]
    inertia = _TOTAL_MASS - long[3] - short[3] - friction * (long[5] + short[5])
    acceleration = (force + long[2] + short[2] - friction * normal_force) / inertia
    alpha1, alpha2 = long[0] + long[1] * acceleration, short[0] + short[1] * acceleration
    return v, acceleration, omega1, alpha1, omega2, alpha2


def apply_euler_step(state: State, derivatives: State, seconds: float) -> State:
    """Return `state + seconds * derivatives`."""
    return (
        state[0] + seconds * derivatives[0],
        state[1] + seconds * derivatives[1],
        state[2] + seconds * derivatives[2],
        state[3] + seconds * derivatives[3],
        state[4] + seconds * derivatives[4],
        state[5] + seconds * derivatives[5],
    )


def compute_next_state(state: State, outputs: State) -> State:
    """Return `state` after two Runge-Kutta steps. The output is a fraction of `MAX_FORCE`."""
    action = outputs[0]
    magnitude = clamp(MAX_FORCE * abs(action), MIN_FORCE, MAX_FORCE)
    force = where(action < 0.0, -magnitude, magnitude)
    for _ in range(2):
        start = stage = state
        for weight, next_offset in ((1 / 6, 0.5), (1 / 3, 0.5), (1 / 3, 1.0), (1 / 6, 0.0)):
            derivatives = compute_derivatives(stage, force)
            state = apply_euler_step(state, derivatives, weight * _RUNGE_KUTTA_SECONDS)
            stage = apply_euler_step(start, derivatives, next_offset * _RUNGE_KUTTA_SECONDS)
    return state


def compute_reward(state: State, outputs: State) -> float:
    """Return 1 if the cart position and both angles of `state` are within limits, else 0."""
    reward = where(abs(state[0]) < RAIL_HALF_LENGTH, 1.0, 0.0)
    reward = where(abs(state[2]) < MAX_ANGLE, reward, 0.0)
    return where(abs(state[4]) < MAX_ANGLE, reward, 0.0)


def is_terminal(state: State, outputs: State) -> bool:
    """Return whether the cart position or an angle of `state` is past its limit."""
    return compute_reward(state, outputs) == 0.0


DYNAMICS = Dynamics(
    compute_observation,
    compute_next_state,
    compute_reward,
    is_terminal,
    requires_finite_outputs=True,
)
POSITION_DYNAMICS = replace(DYNAMICS, get_observation=compute_position_observation)
