"""Common calls on scalars and tuples that Python accepts and numba lacks.

Importing this module registers them. Each applies only to argument types that numba rejects.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from genomekit.tasks.episodes.dynamics import Function

_REDUCTIONS = np.argmax, np.argmin, np.max, np.min, np.sum, np.mean, np.linalg.norm


def _is_scalar(numba_type: Any) -> bool:
    return isinstance(numba_type, types.Number | types.Boolean)


def _is_boolean(numba_type: Any) -> bool:
    return isinstance(numba_type, types.Boolean)


def _is_scalar_array(numba_type: Any) -> bool:
    return isinstance(numba_type, types.Array) and numba_type.ndim == 0


def _is_tuple(numba_type: Any) -> bool:
    return isinstance(numba_type, types.BaseTuple) and all(map(_is_scalar, numba_type))


def _is_mixed_tuple(numba_type: Any) -> bool:
    return _is_tuple(numba_type) and len(set(numba_type)) > 1


def _is_variable_index(numba_type: Any) -> bool:
    return isinstance(numba_type, types.Integer) and not isinstance(numba_type, types.Literal)


def _register_call(function: Any, implementation: Function, *tests: Callable[[Any], bool]) -> None:
    """Compile `function` as `implementation` if each argument's type passes its one of `tests`."""

    def select_implementation(*argument_types: Any) -> Function | None:
        results = map(operator.call, tests, argument_types, strict=True)
        return implementation if len(argument_types) == len(tests) and all(results) else None

    overload(function, strict=False)(select_implementation)


def _register_reduction(function: Function) -> None:
    _register_call(function, lambda values: function(np.array(values)), _is_tuple)


def _select_clip(a: Any, a_min: Any, a_max: Any) -> Function | None:
    if _is_tuple(a):
        return lambda a, a_min, a_max: np.clip(np.array(a), a_min, a_max)
    if not _is_scalar(a):
        return None
    if a_min == types.none:
        return lambda a, a_min, a_max: np.minimum(a, a_max)
    if a_max == types.none:
        return lambda a, a_min, a_max: np.maximum(a, a_min)
    return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)


def _select_isclose(a, b, rel_tol=1e-9, abs_tol=0.0):  # type: ignore[no-untyped-def]
    return lambda a, b, rel_tol=1e-9, abs_tol=0.0: (
        a == b or abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol) < math.inf
    )


def _get_mixed_item(values: Sequence[float], index: int) -> float:
    if index in (0, -len(values)):
        return values[0] * 1.0
    return values[1:][index - 1 if index > 0 else index] * 1.0


def _compute_distance(first: Sequence[float], second: Sequence[float]) -> float:
    if len(first) != len(second):
        raise ValueError("both points must have the same number of dimensions")
    distance = 0.0
    for index in range(len(first)):
        distance = math.hypot(distance, first[index] - second[index])
    return distance


def _compute_remainder(x: float, y: float) -> float:
    """Return `x - n * y` for the integer `n` nearest to `x / y`, and the even one on a tie."""
    period = abs(float(y))
    remainder: float = np.fmod(abs(x), 2.0 * period)
    if remainder > 0.5 * period:
        remainder -= period
        if remainder >= 0.5 * period:
            remainder -= period
    return math.copysign(1.0, x) * remainder


for _function in _REDUCTIONS:
    _register_reduction(_function)
overload(np.clip, strict=False)(_select_clip)
overload(math.isclose)(_select_isclose)
_register_call(operator.getitem, _get_mixed_item, _is_mixed_tuple, _is_variable_index)
_register_call(float, lambda value: 1.0 if value else 0.0, _is_boolean)
_register_call(float, lambda value: value.item() * 1.0, _is_scalar_array)
_register_call(math.cbrt, lambda x: np.cbrt(x), _is_scalar)
_register_call(math.dist, _compute_distance, _is_tuple, _is_tuple)
_register_call(math.fmod, lambda x, y: np.fmod(x * 1.0, y), _is_scalar, _is_scalar)
_register_call(math.hypot, lambda x, y, z: math.hypot(math.hypot(x, y), z), *[_is_scalar] * 3)
_register_call(math.log, lambda x, base: math.log(x) / math.log(base), _is_scalar, _is_scalar)
_register_call(math.remainder, _compute_remainder, _is_scalar, _is_scalar)
