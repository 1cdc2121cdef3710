"""Compare an activation with a Python function, on a wide grid and at their breakpoints."""

import math
import sys
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np

from genomekit.model import Activation
from genomekit.model.arrays import FloatArray
from genomekit.model.numpy_backend import NumpyBackend, apply_activation

_MAX_BREAKPOINTS = 500
_BISECTION_STEPS = 64
_NEIGHBOUR_ULPS = 2.0 ** np.arange(8)
_OVERFLOW_THRESHOLD = 1e300  # Equivalent expressions overflow at slightly different arguments.
_MAX_PRECISE_ARGUMENT = 1e12
_MIN_POLE_MAGNITUDE = 1e6


def find_mismatch(
    function: Callable[[float], float],
    activation: Activation,
    tolerance: float,
    reference: Activation | None = None,
) -> str | None:
    """Describe an argument at which `activation` differs from `function`, or return None.

    Arguments for which `function` raises or returns NaN are skipped. `tolerance` is absolute up to
    1, and relative above. `reference` is a formula of `function`, which adds its breakpoints.
    """
    constants = getattr(getattr(function, "__code__", None), "co_consts", ())
    numbers = np.array([value for value in constants if isinstance(value, int | float)], float)
    points = [_make_grid(), _add_neighbours(np.concatenate([numbers, -numbers]))]
    points += map(_find_breakpoints, filter(None, (activation, reference)))
    x = np.unique(np.concatenate(points))
    # Underflow makes equivalent expressions differ for subnormal arguments.
    x = x[np.isfinite(x) & ((x == 0) | (np.abs(x) >= sys.float_info.min))]
    expected = evaluate_function(function, x.tolist())
    if np.isnan(expected).all():
        return "the function returns no number for any argument"
    actual = np.broadcast_to(apply_activation(activation, x), x.shape)
    clipped = np.clip([actual, expected], -_OVERFLOW_THRESHOLD, _OVERFLOW_THRESHOLD)
    is_equal = np.isclose(clipped[0], clipped[1], tolerance, tolerance) | np.isnan(expected)
    # The message is most readable for an argument near 1.
    for index in sorted(np.flatnonzero(~is_equal), key=lambda index: abs(abs(x[index]) - 1)):
        argument, values = float(x[index]), (float(expected[index]), float(actual[index]))
        if not _is_rounding_error(function, argument, *values):
            return f"at x={argument!r} the function gives {values[0]!r}, the formula {values[1]!r}"
    return None


def evaluate_function(function: Callable[[float], float], arguments: Iterable[float]) -> FloatArray:
    """Return `function` of each of `arguments`, with NaN where it raises or returns no number."""

    def evaluate_point(x: float) -> float:
        try:
            return float(function(x))
        except Exception:
            return math.nan

    with np.errstate(all="ignore"):
        return np.array([evaluate_point(x) for x in arguments])


def _is_rounding_error(
    function: Callable[[float], float], x: float, expected: float, actual: float
) -> bool:
    """Return whether the last digits of `x` change `function` as much, as in sin(x**3) at 1e6.

    The neighbours are on one side and exclude `x`, so a jump at `x` does not count. Nor does noise.
    At a pole, both values only have to be very large.
    """
    offsets = np.sign(x) * math.ulp(x) * _NEIGHBOUR_ULPS
    values = evaluate_function(function, [x, *(x + offsets).tolist()])
    is_deterministic, neighbours = values[0] == expected, values[1:]
    if not (is_deterministic and np.isfinite(neighbours).all()):
        return False
    nearest, farthest = np.abs(neighbours[[0, -1]])
    if farthest > _MIN_POLE_MAGNITUDE and nearest > 2 * farthest:
        return bool(min(abs(expected), abs(actual)) > farthest)
    neighbour_range = float(np.ptp(neighbours))
    if abs(x) > _MAX_PRECISE_ARGUMENT and neighbour_range > 0.01 * np.abs(neighbours).max():
        return math.isfinite(actual)  # A periodic function has no significant digits left.
    is_step = len(np.unique(neighbours)) <= 2
    return not is_step and abs(actual - expected) <= 4 * neighbour_range


@cache
def _make_grid() -> FloatArray:
    """Return round and irregular numbers of both signs, from 1e-30 to 1e30 and densest below 10."""
    magnitudes = np.concatenate(
        [np.arange(0, 10, 1 / 64), np.arange(10, 100), np.geomspace(1e-30, 1e30, 601)]
    )
    magnitudes = np.concatenate([magnitudes, magnitudes / math.e])
    return np.unique(np.concatenate([magnitudes, 0 - magnitudes]))


def _add_neighbours(points: FloatArray) -> FloatArray:
    return np.concatenate([points, np.nextafter(points, -np.inf), np.nextafter(points, np.inf)])


class _BranchRecorder(NumpyBackend):
    """Records the signs that change where a formula has a jump, a kink or a pole."""

    def __init__(self) -> None:
        self.signs: list[Any] = []

    def apply_operation(self, operation: str, *operands: Any) -> Any:
        if operation in ("<", ">", "=="):
            self.signs.append(np.greater(*operands) * 1 - np.less(*operands))
        elif operation in ("abs", "/"):
            self.signs.append(np.sign(np.nan_to_num(operands[-1])))
        return super().apply_operation(operation, *operands)


def _find_breakpoints(activation: Activation) -> FloatArray:
    """Return the floats on both sides of each breakpoint, and a point between each two."""

    def compute_signs(x: FloatArray) -> FloatArray:
        """Return an array of shape (sign_count, len(x))."""
        recorder = _BranchRecorder()
        with np.errstate(all="ignore"):
            activation.translate_formula(recorder, x)
        return np.array([np.broadcast_to(sign, x.shape) for sign in (0, *recorder.signs)])

    grid = _make_grid()
    signs = compute_signs(grid)
    rows, columns = np.nonzero(signs[:, :-1] != signs[:, 1:])
    nearest = np.argsort(np.abs(grid[columns]))[:_MAX_BREAKPOINTS]
    rows, columns = rows[nearest], columns[nearest]
    low, high, low_signs = grid[columns], grid[columns + 1], signs[rows, columns]
    for _ in range(_BISECTION_STEPS if len(rows) else 0):
        middle = (low + high) / 2
        is_low = compute_signs(middle)[rows, np.arange(len(rows))] == low_signs
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    points = np.unique(_add_neighbours(high))
    return np.concatenate([points, (points[:-1] + points[1:]) / 2])
