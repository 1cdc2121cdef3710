"""Angles, in radians."""

from math import tau


def wrap_angle(angle: float) -> float:
    """Return the equivalent of `angle` from -pi to pi."""
    return angle - tau * round(angle / tau)
