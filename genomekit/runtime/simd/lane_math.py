"""Sine, cosine, tanh and sigmoid on lanes, accurate to a few rounding errors.

Each reduces its argument to a short interval and evaluates a Taylor polynomial there.
"""

import math

from genomekit.runtime.scalar_math import clamp, where
from genomekit.runtime.simd.compiler import register_inline
from genomekit.runtime.simd.lanes import (
    Lanes,
    compute_power_of_two,
    multiply_add,
    register_overload,
    round_to_integer,
)

# Taylor coefficients, highest power first.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(9, -1, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(11, -1, -1))
_EXPM1 = tuple(1 / math.factorial(k) for k in range(12, 0, -1))

# Cody-Waite reduction: the high part has so few bits that its integer multiples are exact.
_PI_HIGH = math.floor(math.pi * 2**28) / 2**28
_PI_LOW = (math.pi - _PI_HIGH) + math.sin(math.pi)
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10


@register_inline
def _evaluate_polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """Evaluate an even number of `coefficients`, with odd and even powers in parallel chains."""
    square = x * x
    odd = multiply_add(square, coefficients[0], coefficients[2])
    even = multiply_add(square, coefficients[1], coefficients[3])
    for index in range(4, len(coefficients), 2):
        odd = multiply_add(odd, square, coefficients[index])
        even = multiply_add(even, square, coefficients[index + 1])
    return multiply_add(odd, x, even)


@register_inline
def _reduce_angle(angle: Lanes) -> tuple[Lanes, Lanes]:
    """Return `angle - k * pi` and `(-1) ** k`, for the nearest integer `k`."""
    k = round_to_integer(angle * (1 / math.pi))
    remainder = multiply_add(k, -_PI_LOW, multiply_add(k, -_PI_HIGH, angle))
    parity = abs(multiply_add(round_to_integer(k * 0.5), -2.0, k))
    return remainder, multiply_add(parity, -2.0, 1.0)


@register_inline
def _compute_sin(angle: Lanes) -> Lanes:
    remainder, sign = _reduce_angle(angle)
    return sign * remainder * _evaluate_polynomial(remainder * remainder, _SINE)


@register_inline
def _compute_cos(angle: Lanes) -> Lanes:
    remainder, sign = _reduce_angle(angle)
    return sign * _evaluate_polynomial(remainder * remainder, _COSINE)


@register_inline
def _decompose_exp(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return (scale, fraction) with `exp(x) = scale * (1 + fraction)`, for `x` within ±709."""
    exponent = round_to_integer(x * (1 / math.log(2)))
    remainder = multiply_add(exponent, -_LN2_LOW, multiply_add(exponent, -_LN2_HIGH, x))
    return compute_power_of_two(exponent), remainder * _evaluate_polynomial(remainder, _EXPM1)


@register_inline
def compute_tanh(x: Lanes) -> Lanes:
    """Return `tanh(x)` in each lane."""
    scale, fraction = _decompose_exp(2.0 * clamp(x, -20.0, 20.0))
    expm1 = multiply_add(scale, fraction, scale - 1.0)
    return expm1 / (expm1 + 2.0)


@register_inline
def compute_sigmoid(x: Lanes) -> Lanes:
    """Return `1 / (1 + exp(-x))` in each lane."""
    scale, fraction = _decompose_exp(-clamp(x, -709.0, 700.0))
    return where(x < -709.0, 0.0, 1.0 / (1.0 + multiply_add(scale, fraction, scale)))


register_overload(math.sin, _compute_sin)
register_overload(math.cos, _compute_cos)
register_overload(math.tanh, compute_tanh)
