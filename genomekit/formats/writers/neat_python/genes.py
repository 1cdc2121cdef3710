"""Formulas as neat-python node genes, which have 18 fixed functions and no clamp attribute."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genomekit.formats.readers.neat_python.functions import ACTIVATIONS
from genomekit.model import Activation
from genomekit.model.activation import get_default_activation
from genomekit.model.formula_parser import parse_formula
from genomekit.model.numpy_backend import apply_activation

type _Interval = tuple[float, float]
_UNBOUNDED = -math.inf, math.inf

# Beyond neat-python's clamps, these functions are within 1e-25 of their limits.
_SATURATED_BELOW = {"sigmoid", "gaussian", "softplus", "exp"}
_SATURATED_ABOVE = {"sigmoid", "gaussian"}
_ROUNDING_OFFSET = 1.5 * 2**52  # Doubles of this size are 1 apart.


class InexpressibleError(Exception):
    """No genes can compute a node. The message is a predicate, and the caller names the node."""


class GeneInput(NamedTuple):
    """`bias + response * aggregation(weight * gene, ...)`, with `weights` by source key."""

    weights: dict[int, float]
    bias: float = 0.0
    response: float = 1.0
    aggregation: str = "sum"

    def apply_scale(self, scale: float, shift: float = 0.0) -> GeneInput:
        """Return `scale * self + shift`."""
        return self._replace(bias=scale * self.bias + shift, response=scale * self.response)


class FunctionMatch(NamedTuple):
    """An activation as `out_scale * function(in_scale * x + in_shift) + out_shift`."""

    function: str
    in_scale: float
    in_shift: float
    out_scale: float
    out_shift: float

    @property
    def is_output_scaled(self) -> bool:
        return (self.out_scale, self.out_shift) != (1, 0)


def match_function(activation: Activation, domain: _Interval = _UNBOUNDED) -> FunctionMatch | None:
    """Return a neat-python function that, rescaled, equals `activation` on `domain`, if any."""
    target = _normalize_clamped_identity(activation)
    low, high = _scale_interval(domain, target.in_scale, target.in_shift)
    matches = []
    for name, builtin in ACTIVATIONS.items():
        if (builtin.shape, builtin.parameter_value) != (target.shape, target.parameter_value):
            continue
        covers_low = builtin.low is None or builtin.low <= low or target.shape in _SATURATED_BELOW
        covers_high = (
            builtin.high is None or high <= builtin.high or target.shape in _SATURATED_ABOVE
        )
        if (target.low == builtin.low or (target.low is None and covers_low)) and (
            target.high == builtin.high or (target.high is None and covers_high)
        ):
            in_scale = target.in_scale / builtin.in_scale
            in_shift = target.in_shift / builtin.in_scale
            out_scale = target.out_scale / builtin.out_scale
            out_shift = target.out_shift - out_scale * builtin.out_shift
            matches.append(FunctionMatch(name, in_scale, in_shift, out_scale, out_shift))
    return min(matches, key=lambda match: match.is_output_scaled, default=None)


class GeneBackend:
    """A formula backend that adds to `genes`, which has each gene's function and input by key."""

    def __init__(self, unused_keys: Iterator[int], *, is_recurrent: bool) -> None:
        self.genes: dict[int, tuple[str, GeneInput]] = {}
        self._unused_keys = unused_keys
        self._is_recurrent = is_recurrent
        self._output_intervals: dict[int, _Interval] = {}

    def add_gene(self, function: str, x: GeneInput, key: int | None = None) -> GeneInput:
        """Add the gene `function(x)` under `key`, or under a new key, and return its output."""
        if key is None:
            if self._is_recurrent:
                raise InexpressibleError(
                    "needs a second node within one step, and in a recurrent network "
                    "neat-python takes a step for each"
                )
            key = next(self._unused_keys)
        if not all(map(math.isfinite, (x.bias, x.response, *x.weights.values()))):
            raise InexpressibleError("needs a weight, bias or response that is not finite")
        if not x.weights:
            # A recurrent network skips a node that has no connection.
            x = GeneInput({-1: 0.0} if self._is_recurrent else {}, x.bias, x.response)
        self.genes[key] = function, x
        if not self._is_recurrent:
            self._output_intervals[key] = _compute_image(function, self.compute_interval(x))
        return GeneInput({key: 1.0})

    def compute_interval(self, x: GeneInput) -> _Interval:
        """Return bounds on the value of `x`, by interval arithmetic."""
        terms = [
            _scale_interval(self._output_intervals.get(key, _UNBOUNDED), weight)
            for key, weight in x.weights.items()
        ]
        lows, highs = zip(*terms or [(0.0, 0.0)], strict=True)
        if x.aggregation == "sum":
            interval = sum(lows), sum(highs)
        elif x.aggregation == "product":
            magnitude = math.prod(max(-low, high) or 1.0 for low, high in terms)
            interval = -magnitude, magnitude
        else:
            interval = min(lows), max(highs)
        return _scale_interval(interval, x.response, x.bias)

    def add_activation(
        self, activation: Activation, x: GeneInput, key: int | None = None
    ) -> GeneInput:
        """Return `activation` of `x`, by one gene if possible. The last gene added has `key`."""
        if match := match_function(activation, self.compute_interval(x)):
            y = self.add_gene(match.function, x.apply_scale(match.in_scale, match.in_shift), key)
            return y.apply_scale(match.out_scale, match.out_shift)
        x = x.apply_scale(activation.in_scale, activation.in_shift)
        if (activation.low, activation.high) == (None, None):
            y = self._emulate_function(activation, self.share_value(x))
        else:
            clamp = Activation("identity", low=activation.low, high=activation.high)
            function = Activation(
                activation.shape, parameter=activation.parameter, formula=activation.formula
            )
            y = self.add_activation(function, self.add_activation(clamp, x))
        y = y.apply_scale(activation.out_scale, activation.out_shift)
        return self.add_gene("identity", y, key)

    def aggregate_terms(self, name: str, terms: list[GeneInput]) -> GeneInput:
        weights: dict[int, float] = {}
        if name == "sum" or len(terms) < 2:
            terms = list(map(self.share_value, terms))
            for term in terms:
                for key, weight in term.weights.items():
                    weights[key] = weights.get(key, 0.0) + term.response * weight
            return GeneInput(weights, math.fsum(term.bias for term in terms))
        for term in terms:
            # Each term must be one connection, and two genes have at most one between them.
            if term.bias or len(term.weights) != 1 or term.weights.keys() <= weights.keys():
                term = self.add_gene("identity", term)
            weights |= {key: term.response * weight for key, weight in term.weights.items()}
        return GeneInput(weights, aggregation=name)

    def make_constant(self, value: float) -> GeneInput:
        return GeneInput({}, value)

    def share_value(self, value: GeneInput) -> GeneInput:
        return value if value.aggregation == "sum" else self.add_gene("identity", value)

    def apply_operation(self, operation: str, *operands: GeneInput) -> GeneInput:
        apply = self.apply_operation
        match operation, operands:
            case "neg", (x,):
                return x.apply_scale(-1.0)
            case "+" | "-", (a, b):
                sign = 1.0 if operation == "+" else -1.0
                return self.aggregate_terms("sum", [a, b.apply_scale(sign)])
            case "*", (a, b) if a.weights and a == b:
                return self.add_gene("square", a)
            case "*", (a, b) if a.weights and b.weights:
                return self.share_value(self.aggregate_terms("product", [a, b]))
            case "*", (a, b):
                factor, x = (b.bias, a) if a.weights else (a.bias, b)
                return x.apply_scale(factor) if factor else self.make_constant(0.0)
            case "/", (a, b) if b.weights:
                return apply("*", a, self.add_gene("inv", b))
            case "/", (a, b):
                return a.apply_scale(1 / b.bias)
            case ">", (a, b):
                return self._emulate_step(apply("-", a, b))
            case "<", (a, b):
                return apply(">", b, a)
            case "==", (a, b):
                distance = self.add_gene("abs", apply("-", a, b))
                return self._emulate_step(distance).apply_scale(-1.0, 1.0)
            case "where", (condition, then, otherwise):
                negation = condition.apply_scale(-1, 1)
                return apply("+", apply("*", condition, then), apply("*", negation, otherwise))
            case "sqrt", (x,) if self.compute_interval(x)[0] > 0:
                return apply("exp", apply("log", x).apply_scale(0.5))
            case "abs" | "exp" | "log" | "tanh", (x,):
                return self.add_activation(get_default_activation(operation), x)
        raise InexpressibleError(f"needs {operation}, which neat-python lacks")

    def _emulate_step(self, x: GeneInput) -> GeneInput:
        """Return exactly 0 or 1: the clamp removes the rounding error of x / x."""
        positive_part = self.add_gene("relu", x)
        inverse = self.add_gene("inv", positive_part)
        ratio = self.aggregate_terms("product", [positive_part, inverse])
        return self.add_gene("clamped", ratio.apply_scale(2.0))

    def _emulate_function(self, activation: Activation, x: GeneInput) -> GeneInput:
        """Return the unscaled function of `activation`, which no single gene computes on `x`."""
        name, parameter = activation.shape, activation.parameter_value
        match name:
            case "leaky_relu" | "elu":
                negative_part = self.add_gene("relu", x.apply_scale(-1.0)).apply_scale(-1.0)
                y = self.add_gene("elu", negative_part) if name == "elu" else negative_part
                return self.apply_operation("+", self.add_gene("relu", x), y.apply_scale(parameter))
            case "exp":  # Four squarings move the clamp at 60 beyond the range of doubles.
                y = self.add_gene("exp", x.apply_scale(1 / 16))
                for _ in range(4):
                    y = self.add_gene("square", y)
                return y
            case "sin":  # Range reduction keeps the angle within the clamp.
                rounded = self.add_gene("identity", x.apply_scale(1 / math.tau, _ROUNDING_OFFSET))
                periods = self.add_gene("identity", rounded.apply_scale(1.0, -_ROUNDING_OFFSET))
                angle = self.apply_operation("-", x, periods.apply_scale(math.tau))
                return self.add_gene("sin", angle.apply_scale(1 / ACTIVATIONS["sin"].in_scale))
            case "log":
                raise InexpressibleError("takes the log of values that neat-python's log clamps")
        if activation.formula:
            for operation in parse_formula(activation.formula).guarded_operations.values():
                raise InexpressibleError(
                    f"has a formula with {operation!r}, which no built-in function of neat-python "
                    "computes for every argument. Export to .py, .c or .onnx instead"
                )
        return activation.function.translate_formula(self, x, lambda: self.make_constant(parameter))


def _normalize_clamped_identity(activation: Activation) -> Activation:
    """Return a clamped identity as a rescaled relu, or with the bounds -1 and 1."""
    low, high = activation.low, activation.high
    if activation.shape != "identity":
        return activation
    if low is not None and high is not None:
        builtin, origin, scale = ACTIVATIONS["clamped"], (low + high) / 2, (high - low) / 2
    elif (bound := high if low is None else low) is not None:
        builtin, origin, scale = ACTIVATIONS["relu"], bound, -1.0 if low is None else 1.0
    else:
        return activation
    out_shift = activation.out_scale * origin + activation.out_shift
    if not scale:
        return Activation("identity", in_scale=0.0, in_shift=out_shift)
    return replace(
        builtin,
        in_scale=activation.in_scale / scale,
        in_shift=(activation.in_shift - origin) / scale,
        out_scale=activation.out_scale * scale,
        out_shift=out_shift,
    )


def _scale_interval(interval: _Interval, scale: float, shift: float = 0.0) -> _Interval:
    bounds = [scale * bound + shift if scale else shift for bound in interval]
    return _UNBOUNDED if any(map(math.isnan, bounds)) else (min(bounds), max(bounds))


def _compute_image(function: str, domain: _Interval) -> _Interval:
    low, high = domain
    if function == "sin":
        return -1.0, 1.0
    if function == "inv" and low <= 0 <= high:
        return _UNBOUNDED
    # Every other function is monotonic on each side of 0.
    critical_points = np.array([low, high, min(max(low, 0.0), high)])
    values = apply_activation(ACTIVATIONS[function], critical_points)
    return float(values.min()), float(values.max())
