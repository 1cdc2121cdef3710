"""The physics of a pendulum as JavaScript, recorded from a run of its Python functions.

The functions branch on the state only through `where`, as the kernels require too. One run on
symbolic numbers therefore records every operation, in the order in which Python applies them.
"""

import math
import textwrap
from collections.abc import Callable, Mapping
from functools import partial
from types import BuiltinFunctionType, FunctionType
from typing import Any, NoReturn

from genomekit.codegen.imperative import INDENT
from genomekit.codegen.javascript import JavaScriptBackend
from genomekit.codegen.source import Expression
from genomekit.runtime.scalar_math import where
from genomekit.tasks.control.pendulum.task import Pendulum


def generate_physics_script(task: Pendulum) -> str:
    """Return the functions `observeState`, `advanceState` and `applyImpulse` of `task`.

    `advanceState` returns the next state, the reward, and whether that state is terminal.
    """
    _, observe_state, advance_state = task.get_dynamics().bound_functions
    # Only the scheduled pulses depend on the step, and the page applies those as impulses.
    constants = task.list_episodes()[0].parameters, 0
    state = {"state": len(task.state_names)}
    signals = {"outputs": len(task.output_names), "inputs": len(task.input_names)}
    return "\n".join(
        [
            translate_function("observeState", observe_state, state, *constants),
            translate_function("advanceState", advance_state, state | signals, *constants),
            translate_function(
                "applyImpulse", task.physics.apply_impulse, state | {"impulse": None}
            ),
        ]
    )


def translate_function(
    name: str, function: Callable[..., Any], sizes: Mapping[str, int | None], *constants: object
) -> str:
    """Return the JavaScript function `name` that computes `function(*parameters, *constants)`.

    `sizes` has the length of each parameter, by name, or None if it is a number.
    Raises `TypeError` if `function` branches on a parameter with `if`.
    """
    backend = JavaScriptBackend()
    arguments = [
        _TracedNumber(backend, Expression(parameter))
        if size is None
        else tuple(_TracedNumber(backend, Expression(f"{parameter}[{i}]")) for i in range(size))
        for parameter, size in sizes.items()
    ]
    result = _convert_value(backend, _bind_to_backend(function, backend)(*arguments, *constants))
    body = textwrap.indent("\n".join([*backend.lines, f"return {result.text};"]), INDENT)
    return f"function {name}({', '.join(sizes)}) {{\n{body}\n}}\n"


def _bind_to_backend(value: Any, backend: JavaScriptBackend) -> Any:
    """Return `value`, or if it is a function, a copy whose `math` calls are recorded."""
    if value is where:
        return partial(_record_operation, backend, "where")
    if isinstance(value, BuiltinFunctionType) and value.__self__ is math:
        return partial(_record_operation, backend, value.__name__)
    if not isinstance(value, FunctionType):
        return value
    names = set(value.__code__.co_names) & value.__globals__.keys()
    namespace = {name: _bind_to_backend(value.__globals__[name], backend) for name in names}
    return FunctionType(value.__code__, namespace, None, value.__defaults__, value.__closure__)


def _convert_value(backend: JavaScriptBackend, value: Any) -> Expression:
    match value:
        case _TracedNumber():
            return value.expression
        case tuple():
            return Expression(f"[{', '.join(_convert_value(backend, x).text for x in value)}]")
    return backend.make_constant(float(value))


def _record_operation(backend: JavaScriptBackend, operation: str, *values: Any) -> _TracedNumber:
    result = backend.apply_operation(operation, *(_convert_value(backend, x) for x in values))
    return _TracedNumber(backend, backend.share_value(result))


def _define_operator(operation: str, *, is_reflected: bool = False) -> Any:
    def apply_operator(self: _TracedNumber, *other: Any) -> _TracedNumber:
        operands = (*other, self) if is_reflected else (self, *other)
        return _record_operation(self.backend, operation, *operands)

    return apply_operator


class _TracedNumber:
    """The value of `expression`. Each operation on it appends a statement to `backend`."""

    def __init__(self, backend: JavaScriptBackend, expression: Expression) -> None:
        self.backend, self.expression = backend, expression

    def __bool__(self) -> NoReturn:
        raise TypeError(f"physics must use `where` to branch on {self.expression.text}, not `if`")

    __add__, __sub__, __mul__, __truediv__ = map(_define_operator, "+-*/")
    __radd__, __rsub__, __rmul__, __rtruediv__ = (
        _define_operator(operation, is_reflected=True) for operation in "+-*/"
    )
    __lt__, __le__, __gt__, __ge__, __eq__ = map(_define_operator, ("<", "<=", ">", ">=", "=="))
    __neg__, __abs__ = map(_define_operator, ("neg", "abs"))
