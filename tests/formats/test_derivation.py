import functools
import math
import random
from math import exp
from types import SimpleNamespace

import numpy as np
import pytest
from neat.activations import ActivationFunctionSet, sigmoid_activation

from genomekit.formats.custom_functions.derivation import (
    derive_activation,
    describe_activation_mismatch,
)
from genomekit.formats.custom_functions.symbols import DerivationError
from genomekit.model.activation import make_formula_activation
from genomekit.model.numpy_backend import apply_activation

SLOPE = 0.2
SETTINGS = SimpleNamespace(scale=np.float64(1.5), coefficients=[0.5, -1, 2], limits={"high": 3})
CALL_COUNT = 0
HISTORY = []


def compute_swish(z):
    z = max(-60.0, min(60.0, 5.0 * z))
    return z / (1.0 + math.exp(-z))


def compute_stable_sigmoid(z):
    if z >= 0:
        return 1 / (1 + exp(-z))
    power = exp(z)
    return power / (1 + power)


def compute_gelu(z):
    import math as m

    return 0.5 * z * (1 + m.tanh(m.sqrt(2 / m.pi) * (z + 0.044715 * z**3)))


def compute_guarded_exp(z):
    try:
        return math.exp(z)
    except OverflowError:
        return -1.0


def compute_guarded_pole(z):
    try:
        return 1 / (z - 0.3)
    except ZeroDivisionError:
        return 7


def compute_polynomial(z):
    total = 0
    for coefficient in SETTINGS.coefficients:
        total = total * z + coefficient
    return min(total, SETTINGS.limits["high"])


def compute_leaky(z, slope=0.1, *, offset=0.0):
    return offset + (z if z > 0 else slope * z)


def make_scaled(scale):
    return lambda z: scale * math.atan(z)


class Layer:
    slope = 0.3

    def apply(self, z):
        return compute_leaky(z, self.slope)


DERIVABLE = {
    "clamp_and_variable": compute_swish,
    "early_return": compute_stable_sigmoid,
    "local_import": compute_gelu,
    "overflow_handler": compute_guarded_exp,
    "division_handler": compute_guarded_pole,
    "loop_over_constants": compute_polynomial,
    "defaults": compute_leaky,
    "closure": make_scaled(-2.5),
    "partial": functools.partial(compute_leaky, offset=1),
    "method": Layer().apply,
    "builtin": math.tanh,
    "global": lambda z: max(SLOPE * z, z),
    "helper": lambda z: 2 * sigmoid_activation(z) - 1,
    "numpy": lambda z: float(np.clip(SETTINGS.scale * z, -1, None) * np.tanh(np.logaddexp(0, z))),
    "where": lambda z: np.where((z > 0) & (z < 1), z, np.sqrt(2) * np.maximum(z, -1)).item(),
    "chained_comparison": lambda z: 1.0 if -0.5 <= z < 0.5 or z == 3 else 0.0,
    "condition_as_number": lambda z: (z > 0) * z + float(z >= 1) - int(z < -1),
    "narrow_window": lambda z: 5 if abs(z - 0.123456) < 1e-9 else z,
    "constant": lambda z: -1,
    "negative_base": lambda z: (-2) ** 2 * z - -z,
    "cosine": lambda z: math.cos(z),
    "ill_conditioned": lambda z: math.sin(z**3),
    "sawtooth": lambda z: z % 1 + z // 2,
    "partial_domain": lambda z: math.sqrt(z) + math.log(z, 2),
    "signed_root": lambda z: math.copysign(abs(z) ** 0.5, z),
    "pole": lambda z: math.tan(z),
    "early_overflow": lambda z: math.sinh(z / 2),
    "modulo": lambda z: z % (2 * math.pi),
    "rounding": lambda z: round(z) + np.round(5 * z),
    "numpy_array": lambda z: np.sinc(np.asarray(z, dtype=float)) + np.clip(z, min=0, max=6),
    "numpy_reduction": lambda z: np.multiply(np.max([0, z]), math.atanh(0.5 * math.sin(z))),
    "generator": lambda z: sum(z**k / math.factorial(k) for k in range(4)),
    "isinstance": lambda z: z if isinstance(z, (int, float)) else 0,
    "no_source": eval("lambda z: z / (1 + abs(z))", {}),
    **ActivationFunctionSet().functions,
}


@pytest.mark.parametrize("name", DERIVABLE)
def test_derived_formula_matches_function(name):
    function = DERIVABLE[name]
    activation = derive_activation(function, name)
    arguments = [0.123456, 0.3, 0.5, 1.0, 3.0, 800.0, *np.random.default_rng(0).normal(0, 4, 50)]
    arguments = [float(x) for x in arguments if x > 0 or name != "partial_domain"]
    actual = [float(apply_activation(activation, x)) for x in arguments]
    assert actual == pytest.approx(list(map(function, arguments)), rel=1e-7, abs=1e-12)


def test_formula_is_readable():
    assert derive_activation(lambda z: z / (1 + exp(-z)), "f").formula == "x / (1 + exp(-x))"
    expected = "u = max(-60, min(60, 5 * x)); u / (1 + exp(-u))"
    assert derive_activation(compute_swish, "f").formula == expected


def count_calls(z):
    global CALL_COUNT
    CALL_COUNT += 1
    return z if CALL_COUNT < 10**9 else 0


def record_argument(z):
    HISTORY.append(z)
    return z


def halve_until_small(z):
    while abs(z) > 1:
        z /= 2
    return z


def hide_error(z):
    try:
        return math.gamma(z) if 3.001 < z < 3.002 else z
    except BaseException:
        return z


def guard_power(z):
    try:
        return 10.0**z
    except OverflowError:
        return 0.0


def square_repeatedly(z):
    for _ in range(300):
        z = z * z + 0.1
    return z


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda z: math.erf(z), "calls erf"),
        (lambda z: 0 if random.random() < 1e-12 else z, "calls random"),
        (lambda z: z + random.gauss(0, 1e-15), "modifies|calls"),
        (lambda z: [0, 1][z > 0], "as an index"),
        (lambda z: None, "NoneType"),
        (lambda z: 1 / 0, "every argument"),
        (lambda a, b: a, "TypeError"),
        (count_calls, "assigns the outer variable CALL_COUNT"),
        (record_argument, "calls append"),
        (halve_until_small, "loop"),
        (hide_error, "calls gamma"),
        (guard_power, "does not match"),
        (square_repeatedly, "characters"),
    ],
)
def test_other_functions_are_rejected_without_side_effects(function, cause):
    state = random.getstate()
    with pytest.raises(DerivationError, match=cause):
        derive_activation(function, "f")
    assert (random.getstate(), CALL_COUNT, HISTORY) == (state, 0, [])


def test_cache_follows_changed_constant():
    settings = {"slope": 2.0}

    def scale_argument(z):
        return settings["slope"] * z

    first = derive_activation(scale_argument, "f")
    assert derive_activation(scale_argument, "f") is first
    assert describe_activation_mismatch(scale_argument, first) is None
    settings["slope"] = 3.0
    assert derive_activation(scale_argument, "f").formula == "3 * x"
    assert describe_activation_mismatch(scale_argument, first)


@pytest.mark.parametrize(
    ("function", "formula"),
    [
        (lambda z: float(z >= 0), "x > 0"),
        (lambda z: float(3 * z > 1), "3 * x >= 1"),
        (lambda z: max(z, -1e9), "x"),
        (lambda z: z, "0 if abs(x - 7.654321) < 1e-7 else x"),
        (DERIVABLE["narrow_window"], "x"),
        (compute_guarded_pole, "1 / (x - 0.3)"),
        (compute_guarded_pole, "0 if x == 0.3 else 1 / (x - 0.3)"),
        (lambda z: math.erf(z), "tanh(1.2 * x)"),
        (lambda z: 0.0 if z == 0.777 else math.erf(0.0) + round(z, 20), "x"),
        (lambda z: z + random.Random().random(), "x + 0.5"),
    ],
)
def test_wrong_formula_is_detected(function, formula):
    assert "the function gives" in describe_activation_mismatch(
        function, make_formula_activation(formula)
    )


@pytest.mark.parametrize(
    ("function", "formula"),
    [
        (sigmoid_activation, "1 / (1 + exp(-5 * x))"),
        (lambda z: float(np.tanh(np.float32(z))), "tanh(x)"),
        (lambda z: math.sin(z**3), "sin(x * x * x)"),
    ],
)
def test_equivalent_formula_is_accepted(function, formula):
    assert describe_activation_mismatch(function, make_formula_activation(formula)) is None
