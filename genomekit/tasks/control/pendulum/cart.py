"""The cart and constants that both pendulums share. Units are metres, seconds and radians."""

from array import array
from collections.abc import Mapping, Sequence

from genomekit.runtime.scalar_math import clamp

GRAVITY = 9.81
STEP_SECONDS = 1 / 60
EPISODE_STEPS = 6000
RAIL_HALF_LENGTH = 2.5
MAX_SPEED = 8.0
DAMPING = 0.05
MAX_ANGULAR_VELOCITY = 30.0

State = tuple[float, ...]


def move_cart(x: float, action: float) -> tuple[float, float]:
    """Return the next position and velocity, where `action` is a fraction of `MAX_SPEED`."""
    displacement = MAX_SPEED * clamp(action, -1.0, 1.0) * STEP_SECONDS
    next_x = clamp(x + displacement, -RAIL_HALF_LENGTH, RAIL_HALF_LENGTH)
    return next_x, (next_x - x) / STEP_SECONDS


def encode_parameters(
    fitness_index: int, pulses: Mapping[int, float], step_count: int
) -> Sequence[float]:
    """Return `fitness_index`, followed by the impulse of each of the first `step_count` steps."""
    parameters = array("d", [0.0]) * (1 + step_count)
    parameters[0] = fitness_index
    for step, impulse in pulses.items():
        if step < step_count:
            parameters[1 + step] = impulse
    return parameters


def get_impulse(parameters: Sequence[float], step: int) -> float:
    """Return the impulse at the start of `step`, from the result of `encode_parameters`."""
    return parameters[1 + step] if 1 + step < len(parameters) else 0.0
