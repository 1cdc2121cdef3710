"""Branch-free primitives for physics code. Kernels overload them for SIMD lanes."""

import numpy as np


def where[T](condition: bool, then: T, otherwise: T) -> T:
    """Return `then` if `condition` holds, and else `otherwise`, like `numpy.where`."""
    return then if condition else otherwise


def clamp(value: float, low: float, high: float) -> float:
    """Return `value` limited to the range from `low` to `high`. NaN stays NaN."""
    return where(value < low, low, where(value > high, high, value))


def round_to_float32(x: float) -> float:
    """Return the single-precision number that is nearest to `x`."""
    return float(np.float32(x))
