"""MultiNEAT's activation functions, each with a neuron's slope `a` and shift `b`."""

import math
from collections.abc import Callable
from dataclasses import replace

from genomekit.model import Activation

UNSIGNED_SIGMOID = "UNSIGNED_SIGMOID"


def _make_gauss(a: float, b: float) -> Activation:
    """Return exp(-a x² + b). Raises `OverflowError` if exp(b) overflows."""
    if a < 0:
        return Activation("formula", math.sqrt(-a), out_scale=math.exp(b), formula="exp(x * x)")
    return Activation("gaussian", math.sqrt(a), out_scale=math.exp(b))


def _make_signed(unsigned: Activation) -> Activation:
    return replace(unsigned, out_scale=2 * unsigned.out_scale, out_shift=-1.0)


ACTIVATION_FACTORIES: dict[str, Callable[[float, float], Activation]] = {
    "SIGNED_SIGMOID": lambda a, b: _make_signed(Activation("sigmoid", a, b)),
    UNSIGNED_SIGMOID: lambda a, b: Activation("sigmoid", a, b),
    "TANH": lambda a, b: Activation("tanh", a),
    "TANH_CUBIC": lambda a, b: Activation("formula", math.cbrt(a), formula="tanh(x * x * x)"),
    "SIGNED_STEP": lambda a, b: _make_signed(Activation("step", in_shift=-b)),
    "UNSIGNED_STEP": lambda a, b: Activation("step", in_shift=-(0.5 + b)),
    "SIGNED_GAUSS": lambda a, b: _make_signed(_make_gauss(a, b)),
    "UNSIGNED_GAUSS": _make_gauss,
    "ABS": lambda a, b: Activation("abs", in_shift=b),
    "SIGNED_SINE": lambda a, b: Activation("sin", a, b),
    "UNSIGNED_SINE": lambda a, b: Activation("sin", a, b, out_scale=0.5, out_shift=0.5),
    "LINEAR": lambda a, b: Activation("identity", in_shift=b),
    "RELU": lambda a, b: Activation("relu"),
    "SOFTPLUS": lambda a, b: Activation("softplus"),
}
ACTIVATION_NAMES = dict(enumerate(ACTIVATION_FACTORIES))
"""The name of each code that a file stores."""
