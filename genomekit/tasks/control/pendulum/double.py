"""Two equal point masses on chained rods of length 1. Both angles are from the vertical."""

from collections.abc import Sequence
from dataclasses import replace
from math import cos, pi, sin

from genomekit.runtime.scalar_math import clamp, where
from genomekit.tasks.control.pendulum.cart import (
    DAMPING,
    GRAVITY,
    MAX_ANGULAR_VELOCITY,
    MAX_SPEED,
    RAIL_HALF_LENGTH,
    STEP_SECONDS,
    State,
    get_impulse,
    move_cart,
)
from genomekit.tasks.episodes.dynamics import Dynamics

STATE_NAMES = ("x", "v", "angle1", "angle2", "spin1", "spin2")
INITIAL_STATE = (0.0, 0.0, pi, pi, 0.0, 0.0)
_ROD_INPUT_NAMES = ("sin angle 1", "cos angle 1", "spin 1", "sin angle 2", "cos angle 2", "spin 2")
INPUT_NAMES = ("position", *_ROD_INPUT_NAMES, "speed")
FITNESSES = ("upright",)
GOAL_HEIGHT = 1.9


def compute_observation(state: State) -> State:
    """Return the network's inputs in `state`."""
    x, v, angle1, angle2, omega1, omega2 = state
    sin1, cos1, sin2, cos2 = sin(angle1), cos(angle1), sin(angle2), cos(angle2)
    return x / RAIL_HALF_LENGTH, sin1, cos1, omega1 / 10.0, sin2, cos2, omega2 / 10.0, v / MAX_SPEED


def solve_mass_matrix(torque1: float, torque2: float, coupling: float) -> tuple[float, float]:
    """Return both angular accelerations. `coupling` is the cosine of the angle between the rods."""
    inverse = 1.0 / (2.0 - coupling * coupling)
    return (torque1 - coupling * torque2) * inverse, (2.0 * torque2 - coupling * torque1) * inverse


def compute_derivatives(rods: State, directions: State, acceleration: float) -> State:
    """Return the time derivatives of `rods`, the last four values of a state.

    `directions` has the sine and the cosine of each angle.
    """
    _, _, omega1, omega2 = rods
    sin1, cos1, sin2, cos2 = directions
    sin12 = sin1 * cos2 - cos1 * sin2
    alpha1, alpha2 = solve_mass_matrix(
        2.0 * (GRAVITY * sin1 - acceleration * cos1) - omega2 * omega2 * sin12 - DAMPING * omega1,
        GRAVITY * sin2 - acceleration * cos2 + omega1 * omega1 * sin12 - DAMPING * omega2,
        cos1 * cos2 + sin1 * sin2,
    )
    return omega1, omega2, alpha1, alpha2


def apply_euler_step(rods: State, derivatives: State, seconds: float) -> State:
    """Return `rods + seconds * derivatives`."""
    return (
        rods[0] + seconds * derivatives[0],
        rods[1] + seconds * derivatives[1],
        rods[2] + seconds * derivatives[2],
        rods[3] + seconds * derivatives[3],
    )


def compute_next_state(state: State, outputs: State, inputs: State) -> State:
    """Return `state` after one fourth-order Runge-Kutta step at constant cart acceleration."""
    x, v = move_cart(state[0], outputs[0])
    acceleration = (v - state[1]) / STEP_SECONDS
    start, directions = state[2:], (inputs[1], inputs[2], inputs[4], inputs[5])
    derivatives = compute_derivatives(start, directions, acceleration)
    end = apply_euler_step(start, derivatives, 1 / 6 * STEP_SECONDS)
    for offset, weight in ((0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
        stage = apply_euler_step(start, derivatives, offset * STEP_SECONDS)
        directions = sin(stage[0]), cos(stage[0]), sin(stage[1]), cos(stage[1])
        derivatives = compute_derivatives(stage, directions, acceleration)
        end = apply_euler_step(end, derivatives, weight * STEP_SECONDS)
    limit = MAX_ANGULAR_VELOCITY
    return x, v, end[0], end[1], clamp(end[2], -limit, limit), clamp(end[3], -limit, limit)


def apply_impulse(state: State, impulse: float) -> State:
    """Return `state` after a horizontal `impulse` on the tip."""
    x, v, angle1, angle2, omega1, omega2 = state
    coupling = cos(angle1 - angle2)
    delta1, delta2 = solve_mass_matrix(impulse * cos(angle1), impulse * cos(angle2), coupling)
    return x, v, angle1, angle2, omega1 + delta1, omega2 + delta2


def apply_pulse(state: State, parameters: Sequence[float], step: int) -> State:
    """Return `state` after the impulse of `step`, if it has one."""
    impulse = get_impulse(parameters, step)
    return apply_impulse(state, impulse) if impulse else state


def compute_reward(state: State, outputs: State) -> float:
    """Return the reward of a step that ends in `state`."""
    return where(cos(state[2]) + cos(state[3]) > GOAL_HEIGHT, STEP_SECONDS, 0.0)


def compute_shaped_reward(state: State, outputs: State) -> float:
    """Return a dense reward for a high tip, low angular velocities and a centred cart."""
    x, _, angle1, angle2, omega1, omega2 = state
    height = (cos(angle1) + cos(angle2) + 2.0) / 4.0
    square = height * height
    balance = square * square * square * square / (1.0 + 0.1 * (omega1 * omega1 + omega2 * omega2))
    return (0.2 * square + balance) * (1.0 - 0.4 / RAIL_HALF_LENGTH**2 * x * x) * STEP_SECONDS


DYNAMICS = Dynamics(
    compute_observation,
    compute_next_state,
    compute_reward,
    apply_disturbance=apply_pulse,
    requires_finite_outputs=True,
)
SHAPED_DYNAMICS = replace(DYNAMICS, compute_reward=compute_shaped_reward)
