"""Copies of Python functions that run on symbols.

A copy reads the constants of the original, has symbolic versions of the mathematical functions,
and can reach nothing else. A function that is random or has state therefore has no formula, however
rarely that shows in its results. This is not a security boundary: the code is the caller's own.
"""

import builtins
import dis
import math
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from functools import lru_cache, partial, reduce
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, NoReturn

import numpy as np

from genomekit.formats.custom_functions.symbols import ExpressionGraph, Symbol

_FORMULA_FUNCTIONS = {
    name: name
    for name in [
        "abs",
        "asinh",
        "atan",
        "ceil",
        "cos",
        "cosh",
        "exp",
        "expm1",
        "floor",
        "log",
        "log10",
        "log1p",
        "log2",
        "pow",
        "sign",
        "sin",
        "sinh",
        "sqrt",
        "square",
        "tan",
        "tanh",
    ]
} | {"absolute": "abs", "arcsinh": "asinh", "arctan": "atan", "fabs": "abs", "power": "pow"}
_FORMULA_FUNCTIONS |= {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "negative": "neg",
}
"""The operation in formulas for each function of `math` or NumPy."""

_LOG_MAX_FLOAT = math.log(sys.float_info.max)
_MATH_EXCEPTIONS: dict[object, tuple[Callable[[Any], Any], type[Exception]]] = {
    math.exp: (lambda x: x > _LOG_MAX_FLOAT, OverflowError),
    math.log: (lambda x: x <= 0, ValueError),
    math.sqrt: (lambda x: x < 0, ValueError),
}
_PASSTHROUGH_FUNCTIONS = (
    abs, all, any, bool, dict, enumerate, len, list, pow, range, reversed, sum, tuple, zip,
)  # fmt: skip
"""The pure built-in functions that need only the operators of their arguments."""
_OTHER_PURE_FUNCTIONS = (
    float, int, max, min, round,
    np.array, np.asarray, np.clip, np.float64, np.max, np.min, np.round, np.sinc, np.where,
)  # fmt: skip


def _select_value(graph: ExpressionGraph, condition: Any, if_true: Any, if_false: Any) -> Symbol:
    condition = graph.convert_value(condition).to_condition()
    return graph.apply_operation("where", condition, if_true, if_false)


def _clip_value(
    graph: ExpressionGraph, value: Any, a_min: Any = None, a_max: Any = None, **bounds: Any
) -> Any:
    a_min, a_max = bounds.get("min", a_min), bounds.get("max", a_max)
    value = value if a_min is None else graph.apply_operation("max", value, a_min)
    return value if a_max is None else graph.apply_operation("min", value, a_max)


def _reduce_values(operation: str) -> Callable[..., Any]:
    return lambda graph, *values: reduce(partial(graph.apply_operation, operation), values)


def _add_exponentials(graph: ExpressionGraph, a: Any, b: Any) -> Any:
    apply = graph.apply_operation
    return apply("max", a, b) + apply("log1p", apply("exp", -abs(a - b)))


def _truncate_value(graph: ExpressionGraph, x: Any) -> Symbol:
    apply = graph.apply_operation
    return _select_value(graph, x < 0, apply("ceil", x), apply("floor", x))


def _round_value(graph: ExpressionGraph, x: Any) -> Any:
    """Round half to even."""
    floor: Any = graph.apply_operation("floor", x)
    return floor + _select_value(graph, x - floor == 0.5, floor % 2, x - floor > 0.5)


def _compute_sinc(graph: ExpressionGraph, x: Any) -> Symbol:
    angle = math.pi * x
    quotient = graph.apply_operation("/", graph.apply_operation("sin", angle), angle)
    return _select_value(graph, x == 0, 1, quotient)


_COMPOSITE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("max", "maximum", "fmax"), _reduce_values("max")),
    **dict.fromkeys(("min", "minimum", "fmin"), _reduce_values("min")),
    **dict.fromkeys(("float", "float64", "array", "asarray"), lambda _, x, dtype=None: x),
    **dict.fromkeys(("int", "trunc"), _truncate_value),
    **dict.fromkeys(("round", "rint"), _round_value),
    **dict.fromkeys(
        ("atanh", "arctanh"), lambda graph, x: graph.apply_operation("log", (1 + x) / (1 - x)) / 2
    ),
    "sinc": _compute_sinc,
    "where": _select_value,
    "clip": _clip_value,
    "logaddexp": _add_exponentials,
    "copysign": lambda graph, a, b: _select_value(graph, b < 0, -abs(a), abs(a)),
    "heaviside": lambda graph, x, at_zero: _select_value(graph, x == 0, at_zero, x > 0),
    "expit": lambda graph, x: 1 / (1 + graph.apply_operation("exp", -x)),
    "hypot": lambda graph, a, b: graph.apply_operation("sqrt", a * a + b * b),
    "log": lambda graph, x, base: graph.apply_operation("log", x) / math.log(base),
    "isnan": lambda _, x: x != x,
    "isinf": lambda _, x: abs(x) == math.inf,
    "isfinite": lambda _, x: abs(x) < math.inf,
}
"""The functions that formulas lack or spell differently. Each takes the graph first."""


def wrap_value(graph: ExpressionGraph, value: Any) -> Any:
    """Return `value` if it is immutable, or else a read-only proxy whose calls are symbolic."""
    if isinstance(value, np.generic):
        return value.item()
    is_exception_type = isinstance(value, type) and issubclass(value, BaseException)
    if is_exception_type or isinstance(value, int | float | str | Enum | Symbol | _Proxy | None):
        return value
    return _Proxy(graph, value)


class _Proxy:
    """A module, function, container or other object that the traced function can read."""

    __slots__ = ("_graph", "_target")
    _graph: ExpressionGraph
    _target: Any

    def __init__(self, graph: ExpressionGraph, target: object) -> None:
        object.__setattr__(self, "_graph", graph)
        object.__setattr__(self, "_target", target)

    def __getattr__(self, name: str) -> Any:
        return wrap_value(self._graph, getattr(self._target, name))

    def __getitem__(self, key: object) -> Any:
        return wrap_value(self._graph, self._target[key])

    def __len__(self) -> int:
        return len(self._target)

    def __iter__(self) -> Iterator[Any]:
        if isinstance(self._target, Iterator):
            self._reject_use()
        return (wrap_value(self._graph, item) for item in self._target)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return _call_function(self._graph, self._target, *arguments, **keywords)

    def _reject_use(self, *_: object) -> NoReturn:
        self._graph.raise_error(f"it modifies or compares a {type(self._target).__name__}")

    __setattr__ = __setitem__ = __eq__ = _reject_use


def _call_function(graph: ExpressionGraph, function: Any, /, *values: Any, **keywords: Any) -> Any:
    wrap = partial(wrap_value, graph)
    if isinstance(function, FunctionType):
        return _copy_function(graph, function)(*values, **keywords)
    if isinstance(function, MethodType):
        return wrap(function.__func__)(wrap(function.__self__), *values, **keywords)
    if isinstance(function, partial):
        keywords = {name: wrap(value) for name, value in function.keywords.items()} | keywords
        return wrap(function.func)(*map(wrap, function.args), *values, **keywords)
    if function in _PASSTHROUGH_FUNCTIONS:
        return function(*values, **keywords)
    if function is isinstance:
        value, types = values
        types = tuple(map(_unwrap_value, types if isinstance(types, tuple) else [types]))
        return isinstance(0.0 if isinstance(value, Symbol) else _unwrap_value(value), types)
    return _call_math_function(graph, function, values, keywords)


def _call_math_function(
    graph: ExpressionGraph, function: Any, values: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    name = getattr(function, "__name__", type(function).__name__)
    is_math = isinstance(function, np.ufunc) or function is getattr(math, name, None)
    is_pure = is_math or function in _OTHER_PURE_FUNCTIONS
    if is_pure and name in ("min", "max") and len(values) == 1:
        values = tuple(values[0])
        function = getattr(builtins, name)
    if is_pure and not any(isinstance(value, Symbol) for value in values):
        return wrap_value(graph, function(*map(_unwrap_value, values), **keywords))
    if not is_pure or not (name in _FORMULA_FUNCTIONS or name in _COMPOSITE_FUNCTIONS):
        graph.raise_error(f"it calls {name}, which formulas do not have")
    is_undefined, exception_type = _MATH_EXCEPTIONS.get(function, (None, Exception))
    if is_undefined and is_undefined(values[0]):
        raise exception_type
    if name in _FORMULA_FUNCTIONS and (name, len(values)) != ("log", 2):
        return graph.apply_operation(_FORMULA_FUNCTIONS[name], *values, **keywords)
    return _COMPOSITE_FUNCTIONS[name](graph, *values, **keywords)


def _unwrap_value(value: Any) -> Any:
    return value._target if isinstance(value, _Proxy) else value


def _copy_function(graph: ExpressionGraph, function: FunctionType) -> FunctionType:
    """Return `function` with its globals, closure and defaults passed through `wrap_value`."""
    code, wrap = function.__code__, partial(wrap_value, graph)
    read_names, assigned_names = _scan_variables(code)
    if assigned_names:
        graph.raise_error(f"it assigns the outer variable {min(assigned_names)}")
    namespace: dict[str, Any] = {
        "__builtins__": {"__import__": lambda *arguments: wrap(builtins.__import__(*arguments))}
    }
    for scope in vars(builtins), function.__globals__:
        namespace |= {name: wrap(scope[name]) for name in read_names if name in scope}
    return FunctionType(
        code,
        namespace,
        argdefs=tuple(map(wrap, function.__defaults__ or ())),
        closure=tuple(CellType(wrap(cell.cell_contents)) for cell in function.__closure__ or ()),
        kwdefaults={name: wrap(value) for name, value in (function.__kwdefaults__ or {}).items()},
    )


@lru_cache(maxsize=256)
def _scan_variables(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """Return the globals that `code` reads, and the globals and nonlocals that it assigns."""
    read_names, assigned_names = set[str](), set[str]()
    for instruction in dis.get_instructions(code):
        opname, argument = instruction.opname, instruction.argval
        if opname == "LOAD_GLOBAL":
            read_names.add(argument)
        elif opname == "STORE_GLOBAL" or (opname == "STORE_DEREF" and argument in code.co_freevars):
            assigned_names.add(argument)
        elif isinstance(argument, CodeType):
            nested_read_names, nested_assigned_names = _scan_variables(argument)
            read_names |= nested_read_names
            assigned_names |= nested_assigned_names.difference(code.co_cellvars)
    return frozenset(read_names), frozenset(assigned_names)
