"""One point mass on a massless rod of length 1. The angle is 0 upright, and grows towards +x."""

from collections.abc import Sequence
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

STATE_NAMES = ("x", "v", "angle", "spin")
INITIAL_STATE = (0.0, 0.0, pi, 0.0)
INPUT_NAMES = ("position", "sin angle", "cos angle", "spin", "speed")
FITNESSES = ("upright", "steady", "centred")
GOAL_HEIGHT = 0.9


def compute_observation(state: State) -> State:
    """Return the network's inputs in `state`."""
    x, v, angle, omega = state
    return x / RAIL_HALF_LENGTH, sin(angle), cos(angle), omega / 10.0, v / MAX_SPEED


def compute_next_state(state: State, outputs: State, inputs: State) -> State:
    """Return `state` after one semi-implicit Euler step with the cart speed in `outputs`."""
    x, v, angle, omega = state
    next_x, next_v = move_cart(x, outputs[0])
    sine, cosine = inputs[1], inputs[2]
    torque = GRAVITY * sine - DAMPING * omega
    omega = omega + torque * STEP_SECONDS - (next_v - v) * cosine
    omega = clamp(omega, -MAX_ANGULAR_VELOCITY, MAX_ANGULAR_VELOCITY)
    return next_x, next_v, angle + omega * STEP_SECONDS, omega


def apply_impulse(state: State, impulse: float) -> State:
    """Return `state` after a horizontal `impulse` on the tip."""
    x, v, angle, omega = state
    return x, v, angle, omega + impulse * cos(angle)


def apply_pulse(state: State, parameters: Sequence[float], step: int) -> State:
    """Return `state` after the impulse of `step`, if it has one."""
    impulse = get_impulse(parameters, step)
    return apply_impulse(state, impulse) if impulse else state


def compute_reward(state: State, outputs: State, parameters: Sequence[float]) -> float:
    """Return the reward of a step that ends in `state`, under `FITNESSES[parameters[0]]`."""
    x, _, angle, omega = state
    fitness_index = parameters[0]
    reward = where(cos(angle) > GOAL_HEIGHT, STEP_SECONDS, 0.0)
    if fitness_index >= 1:
        reward = reward / (1.0 + abs(omega))
    if fitness_index == 2:
        reward = reward * (1.0 - abs(x) / RAIL_HALF_LENGTH)
    return reward


DYNAMICS = Dynamics(
    compute_observation,
    compute_next_state,
    compute_reward,
    apply_disturbance=apply_pulse,
    requires_finite_outputs=True,
)
