"""The formula table: the only definition of each activation function and aggregation.

A formula is written in a small subset of Python. Every evaluator, every exporter and the
specification translate these strings. No formula raises or overflows in the branch that it takes.
`formula_parser` reduces a user's formula to the same operations.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol


class FormulaBackend[T](Protocol):
    """A target of formula translation. `T` is its value type: numbers, source text, graph nodes."""

    def make_constant(self, value: float) -> T:
        """Return the constant `value`, which may be infinite or NaN."""

    def apply_operation(self, operation: str, *operands: T) -> T:
        """Apply one of `+ - * / < > ==`, `neg`, `where` (condition, then, else) or `PRIMITIVES`."""

    def share_value(self, value: T) -> T:
        """Return a form of `value` that can be used repeatedly without being recomputed."""


PRIMITIVES = ("abs", "asinh", "atan", "exp", "floor", "log", "pow", "sin", "sqrt", "tanh")

_OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Lt: "<",
    ast.Gt: ">",
    ast.Eq: "==",
}


@dataclass(frozen=True)
class ActivationFunction:
    """A `formula` in `x`. If it uses `p`, then `parameter` is the default value of `p`."""

    formula: str
    parameter: float | None = None

    @property
    def cost(self) -> int:
        """An estimate of the time to evaluate it, in which a connection counts as 1."""
        return 1

    @cached_property
    def _syntax_tree(self) -> ast.Module:
        return ast.parse(self.formula)

    @cached_property
    def _x_use_count(self) -> int:
        return sum(isinstance(n, ast.Name) and n.id == "x" for n in ast.walk(self._syntax_tree))

    def translate_formula[T](
        self, backend: FormulaBackend[T], x: T, get_parameter: Callable[[], T]
    ) -> T:
        """Return the formula applied to `x`, in the operations of `backend`.

        `get_parameter` supplies `p`, and is called only if the formula uses it.
        """
        variables = {"x": backend.share_value(x) if self._x_use_count > 1 else x}
        if self.parameter is not None:
            variables["p"] = get_parameter()

        def visit_node(node: ast.AST) -> T:
            match node:
                case ast.Constant(value=int() | float() as value):
                    return backend.make_constant(float(value))
                case ast.UnaryOp(ast.USub(), ast.Constant(value=int() | float() as value)):
                    return backend.make_constant(-float(value))
                case ast.Name(id="inf" | "nan" as name):
                    return backend.make_constant(float(name))
                case ast.Name(id=name):
                    return variables[name]
                case ast.UnaryOp(ast.USub(), operand):
                    return backend.apply_operation("neg", visit_node(operand))
                case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                    symbol = _OPERATORS[type(operator)]
                    return backend.apply_operation(symbol, visit_node(left), visit_node(right))
                case ast.IfExp(test, body, orelse):
                    return backend.apply_operation("where", *map(visit_node, (test, body, orelse)))
                case ast.Call(ast.Name(id=name), arguments) if name in PRIMITIVES:
                    return backend.apply_operation(name, *map(visit_node, arguments))
                case ast.Expr(value):
                    return visit_node(value)
                case ast.Assign([ast.Name(id=name)], value):
                    variables[name] = backend.share_value(visit_node(value))
                    return variables[name]
            raise SyntaxError(f"{ast.unparse(node)} is not allowed in a formula")

        *_, result = map(visit_node, self._syntax_tree.body)
        return result


ACTIVATION_FUNCTIONS: dict[str, ActivationFunction] = {
    "identity": ActivationFunction("x"),
    "relu": ActivationFunction("0 if x < 0 else x"),
    "sigmoid": ActivationFunction("0 if x < -709 else 1 / (1 + exp(-x))"),
    "tanh": ActivationFunction("tanh(x)"),
    "step": ActivationFunction("1 if x > 0 else 0"),
    "sign": ActivationFunction("1 if x > 0 else -1 if x < 0 else 0"),
    "softsign": ActivationFunction("x / (1 + abs(x))"),
    "softplus": ActivationFunction("(x if x > 0 else 0) + log(1 + exp(-abs(x)))"),
    "sin": ActivationFunction("sin(x) if abs(x) < inf else nan"),
    "gaussian": ActivationFunction("exp(-(x * x))"),
    "abs": ActivationFunction("abs(x)"),
    "square": ActivationFunction("x * x"),
    "cube": ActivationFunction("x * x * x"),
    "exp": ActivationFunction("inf if x > 709.782712893384 else exp(x)"),
    "log": ActivationFunction("log(x) if x > 0 else -inf if x == 0 else nan"),
    "leaky_relu": ActivationFunction("x if x > 0 else p * x", parameter=0.01),
    "elu": ActivationFunction("x if x > 0 else p * (exp(x) - 1)", parameter=1.0),
    "reciprocal": ActivationFunction(
        "u = (p if x > 0 else -p) if abs(x) < p else x; 0 if u == 0 else 1 / u", parameter=0.0
    ),
    "bent_identity": ActivationFunction("(sqrt(x * x + 1) - 1) / 2 + x"),
    "atan": ActivationFunction("atan(x)"),
    "asinh": ActivationFunction("asinh(x)"),
    "sqrt_abs": ActivationFunction("sqrt(abs(x))"),
    "quad": ActivationFunction(
        "0 if x < -1 else 1 if x > 1 else "
        "(x + 1) * (x + 1) / 2 if x < 0 else 1 - (x - 1) * (x - 1) / 2"
    ),
    "srelu": ActivationFunction(
        "u = 0.001 if x < 0.001 else 0.999 if x > 0.999 else x; u + 0.00001 * (x - u)"
    ),
    "quadratic_sigmoid": ActivationFunction(
        "u = abs(x) - 0.999; y = 0.999 - u * u if u < 0 else 0.999 + 0.00001 * u; "
        "0.5 + (p if x == 0 else 1 if x > 0 else -1) * y / 2",
        parameter=1.0,
    ),
    "polynomial_sigmoid": ActivationFunction(
        "e = 1 + abs(x) + 0.555 * x * x + 0.143 * x * x * x * x; "
        "1 - 1 / (1 + e) if x > 0 else 1 / (1 + e)"
    ),
    # Schraudolph (1999) builds exp from the bits of a double; this is that value in arithmetic.
    "schraudolph_sigmoid": ActivationFunction(
        "u = -700 if x < -700 else 700 if x > 700 else x; "
        "n = floor(1072632447 - 1512775 * u) / 1048576; k = floor(n); "
        "1 / (1 + (1 + n - k) * pow(2, k - 1023))"
    ),
}

AGGREGATIONS: dict[str, str] = {
    "sum": "The terms added up.",
    "product": "The terms multiplied together.",
    "max": "The largest term.",
    "min": "The smallest term.",
    "mean": "The sum divided by the number of terms.",
    "median": "The middle term in order of value, or the mean of the middle two.",
    "maxabs": "The term of largest magnitude, with its sign; the first listed on a tie.",
}
