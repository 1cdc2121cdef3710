"""The miniature plot of an activation function inside a node."""

import math
from functools import lru_cache

import numpy as np

from genomekit.model import Activation
from genomekit.model.activation import UnknownActivation
from genomekit.model.numpy_backend import apply_activation
from genomekit.render.canvas.shapes import MIN_FONT_SIZE, Line, Text

_X_LIMITS = {"sin": math.pi, "identity": 2.0, "gaussian": 2.4, "exp": 2.0}


def make_glyph(activation: Activation, centre: complex, radius: float, colour: str) -> Line | Text:
    """Return a plot of `activation` within `radius` of `centre`, or "?" if it is unknown."""
    if isinstance(activation, UnknownActivation):
        return Text(centre, "?", colour, max(MIN_FONT_SIZE, 1.2 * radius), bold=True)
    points = _sample_activation(activation, 25 if radius > 9 else 13)
    return Line([centre + radius * point for point in points], colour, 0.6 + radius / 20)


@lru_cache(maxsize=256)
def _sample_activation(activation: Activation, count: int) -> list[complex]:
    """Return `count` points on the nonlinear range of `activation`, within the unit circle."""
    shape = activation.shape
    x = np.array([-1, -1e-6, 1e-6, 1]) if shape in ("step", "sign") else np.linspace(-1, 1, count)
    x_limit = 6.0 if shape.endswith("sigmoid") else _X_LIMITS.get(shape, 3.0)
    with np.errstate(all="ignore"):
        y = apply_activation(activation, x * x_limit / (abs(activation.in_scale) or 1.0))
    if activation.formula and (is_finite := np.isfinite(y)).sum() > 3:
        x, y = x[is_finite], y[is_finite]  # Omit poles, and arguments outside the domain.
    y = np.nan_to_num(y).clip(-1e100, 1e100)
    if shape in ("reciprocal", "log"):
        y = y.clip(*np.sort(y)[[1, -2]])
    y = (y - (y.max() + y.min()) / 2) / (np.ptp(y) or 1.0)
    points: list[complex] = (0.58 * x - 0.78j * y).tolist()
    return points
