"""The data from which a renderer draws a cart with rods."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from genomekit.model.arrays import FloatArray

ComplexArray = NDArray[np.complex128]
"""Points as x + iy, in metres, with y upwards."""


@dataclass(frozen=True)
class CartGeometry:
    """A cart on a rail, at the position `state[0]`. Methods take `states` shaped (..., state size).

    Attributes:
        rail_half_length: The distance from the centre of the rail to either end, in metres.
        angle_indices: The index in the state of each rod's angle, in radians from upright.
        rod_lengths: The length of each rod, in metres.
        is_chain: Whether each rod is attached to the previous one. Otherwise all are on the cart.
        goal_height: The height of the tip above which the score increases, if there is one.
        max_speed: The cart's speed in m/s at an output of 1, if the output sets the speed.
    """

    rail_half_length: float
    angle_indices: tuple[int, ...]
    rod_lengths: tuple[float, ...]
    is_chain: bool = True
    goal_height: float | None = None
    max_speed: float = 1.0

    @property
    def reach(self) -> float:
        """The maximum distance from the cart to the end of a rod."""
        return sum(self.rod_lengths) if self.is_chain else max(self.rod_lengths)

    def compute_degrees(self, states: FloatArray) -> FloatArray:
        """Return each rod's angle in degrees, wrapped to [-180, 180)."""
        return np.asarray((np.degrees(states[..., self.angle_indices]) + 180) % 360 - 180)

    def compute_rod_endpoints(self, states: FloatArray) -> tuple[ComplexArray, ComplexArray]:
        """Return the start points and the end points of the rods, each shaped (..., rod count)."""
        vectors = np.multiply(self.rod_lengths, 1j) * np.exp(-1j * states[..., self.angle_indices])
        ends = states[..., :1] + (vectors.cumsum(axis=-1) if self.is_chain else vectors)
        return ends - vectors, ends

    def compute_tip_positions(self, states: FloatArray) -> ComplexArray:
        """Return the end point of the last rod."""
        return self.compute_rod_endpoints(states)[1][..., -1]
