"""The Python backend, behind both `Network` and the exported `.py` file."""

import math
import re
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar

from genomekit.codegen.imperative import INDENT, ArrayVariable
from genomekit.codegen.source import PRODUCT, Expression, join_expressions
from genomekit.codegen.statements import StatementGenerator
from genomekit.model import Model
from genomekit.model.functions import PRIMITIVES
from genomekit.model.labels import get_input_names, get_output_names

_MATH_NAMES = {"inf", "nan", *PRIMITIVES} - {"abs", "floor"}

_FILE = '''\
"""A neural network, written by genomekit. It needs only the standard library.

net = Network()
net(row)     # one call: a list of outputs, in the order of OUTPUT_NAMES
net(rows)    # consecutive calls, one for each row
net.reset()  # clear the state of earlier calls
"""
{imports}
INPUT_NAMES = {input_names!r}
OUTPUT_NAMES = {output_names!r}


class Network:
    def __init__(self):
        self.reset()

    def reset(self):
        self.state = [0.0] * {state_size}

    def __call__(self, inputs):
        if len(inputs) and hasattr(inputs[0], "__len__"):
            return [self(row) for row in inputs]
        if len(inputs) != len(INPUT_NAMES):
            raise ValueError(f"expected {{len(INPUT_NAMES)}} inputs, got {{len(inputs)}}")
        return call(inputs, self.state)


def call(inputs, state):
{code}
'''

_GATHER = """\
def sum_connections(weight_offset, source_offset, count, values):
    total = 0.0
    for i in range(count):
        total += network_weights[weight_offset + i] * values[network_sources[source_offset + i]]
    return total"""

_POWER = """\
def compute_power(base, exponent):
    try:
        return pow(base, exponent)
    except (OverflowError, ValueError):  # Return what IEEE 754 specifies.
        if base < 0 and exponent % 1:
            return nan
        return -inf if base < 0 and exponent % 2 else inf"""


class PythonBackend(StatementGenerator):
    """Writes the body of `call(inputs, state)`, which returns a list of outputs."""

    DECLARATION = "{name} = {value}"
    LOOP, LOOP_END = "for {index} in range({count}):", ""
    STATE_ELEMENT = "state[{index}]"
    BRACKETS = "[]"
    ARRAY = TABLE = INDEX_TABLE = "{name} = {literal}"
    EMPTY_ARRAY = "{name} = [0.0] * {size}"
    DOT = "sum(weight * value for weight, value in zip({weights}[i], {name}))"
    GATHER = "sum_connections({weight_offset}, {source_offset}, {count}, values)"
    SORT = "{name}.sort()"
    HELPERS: ClassVar = {
        "sum_connections": _GATHER,
        "compute_power": _POWER,
    }
    SPELLINGS: ClassVar = {"pow": "compute_power"}
    MAX_UNROLLED_CONNECTIONS = 2000  # The interpreter runs separate terms faster than a loop.

    def make_call(self, function: str, *arguments: Expression) -> Expression:
        if function == "floor":  # math.floor raises on NaN.
            return Expression(f"{arguments[0].format_operand(PRODUCT)} // 1.0", PRODUCT)
        return super().make_call(function, *arguments)

    def read_inputs(self, count: int) -> list[Expression]:
        names = [f"x{index}" for index in range(count)]
        self.lines.append(f"[{', '.join(names)}] = inputs")  # Unpacking also checks the length.
        return [Expression(f"float({name})") for name in names]

    def read_input_array(self, count: int) -> ArrayVariable:
        self.lines.append("inputs = [float(value) for value in inputs]")
        return super().read_input_array(count)

    def write_outputs(self, values: list[Expression]) -> None:
        self.lines.append(f"return [{join_expressions(values)}]")


def compile_function(signature: str, lines: Sequence[str], **names: object) -> Any:
    """Return the function with `signature` and the body `lines`, which may use `names`."""
    scope = _build_scope() | names
    source = f"\n{INDENT}".join([f"def {signature}:", *lines])
    exec(compile(source, "<genomekit>", "exec"), scope)
    return scope[signature.partition("(")[0]]


@cache
def _build_scope() -> dict[str, Any]:
    scope = {name: getattr(math, name) for name in _MATH_NAMES}
    exec(compile(_POWER, "<genomekit>", "exec"), scope)
    return scope


def generate_python_file(model: Model) -> str:
    """Return the source of a module that defines `model` as the class `Network`."""
    backend = PythonBackend()
    state_size = backend.write_model(model)
    body = textwrap.indent("\n".join(backend.lines), INDENT)
    code = "\n\n\n".join([body, *backend.list_definitions()])
    math_names = ", ".join(sorted(_MATH_NAMES.intersection(re.findall("[a-z]+", code))))
    # Labels are the only text from the user, and `repr` keeps them string literals.
    return _FILE.format(
        imports=f"\nfrom math import {math_names}\n" if math_names else "",
        input_names=get_input_names(model),
        output_names=get_output_names(model),
        state_size=state_size,
        code=code,
    )
