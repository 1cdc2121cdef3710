"""The PyTorch backend. A node's value is a tensor with an element for each row of the batch."""

import re
import textwrap
from collections.abc import Sequence
from string import Template
from typing import ClassVar

import numpy as np

from genomekit.codegen.imperative import INDENT, ArrayVariable
from genomekit.codegen.plan import ExecutionPlan
from genomekit.codegen.python import PythonBackend
from genomekit.codegen.source import PRODUCT, Expression, join_expressions
from genomekit.codegen.statements import StatementGenerator
from genomekit.graph.softmax import find_all_softmax_ids
from genomekit.model import Activation, Model, Node
from genomekit.model.activation import IDENTITY
from genomekit.model.arrays import FloatArray
from genomekit.model.functions import PRIMITIVES
from genomekit.model.labels import get_input_names, get_output_names
from genomekit.model.numpy_backend import NumpyBackend

_FILE = Template('''\
"""A neural network as a PyTorch module, written by genomekit.

net = Network()  # its weights and biases are float64 parameters; net.float() converts them
net(inputs)      # from (batch, input_count) to (batch, output_count), in the dtype of inputs
net.reset()      # clear the state of earlier calls; each row of the batch is a sequence of its own
"""

from math import inf, nan

import torch

INPUT_NAMES = $input_names
OUTPUT_NAMES = $output_names


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
$parameters
        self.reset()

    def reset(self):
        """Clear the state of earlier calls."""
        self.state, self.batch_shape = [], None

    def detach_state(self):
        """Keep the state, but end backpropagation through time here."""
        self.state = [value.detach() for value in self.state]

    def forward(self, inputs):
        if inputs.shape[-1:] != ($input_count,):
            raise ValueError(f"expected the shape (batch, $input_count), got {tuple(inputs.shape)}")
        dtype = next(self.parameters()).dtype
        output_dtype = inputs.dtype if inputs.is_floating_point() else dtype
        inputs = inputs.to(dtype, copy=True)
$body
        return outputs.to(output_dtype)


def mask_gradient(value):
    """Return `value`, with 0 for any element of its gradient that is infinite or NaN.

    Backpropagation also visits the branch that `where` rejected, where 0 * inf would give NaN.
    """
    if torch.is_tensor(value) and (value := value.clone()).requires_grad:
        value.register_hook(lambda grad: grad if grad is None else grad.nan_to_num(0.0, 0.0, 0.0))
    return value


def mask_gradients(function):
    return lambda *operands: function(*map(mask_gradient, operands))


$definitions
''')

_READ_STATE = """\
if self.batch_shape not in (None, inputs.shape[:-1]):
    raise ValueError(
        f"the state is that of a batch shaped {{tuple(self.batch_shape)}}, "
        f"got {{tuple(inputs.shape[:-1])}}; call reset() first"
    )
state = list(self.state) or [inputs.new_zeros(())] * {size}"""

_STACK = """\
def stack_columns(inputs, values):
    return torch.stack([value.expand(inputs.shape[:-1]) for value in values], dim=-1)"""

_WEIGHT = re.compile(r"weights\[\d+\]")
_MASKED_FUNCTIONS = {name: name for name in PRIMITIVES if name not in ("abs", "floor")} | {
    "multiply": "mul",
    "divide": "div",
}


class TorchBackend(StatementGenerator):
    """Writes the body of `forward`, from the tensor `inputs` to the tensor `outputs`.

    Constants stay Python numbers, which PyTorch's functions reject, so their operations are folded.
    """

    DECLARATION, STATE_ELEMENT = PythonBackend.DECLARATION, PythonBackend.STATE_ELEMENT
    LOOP, LOOP_END, BRACKETS = PythonBackend.LOOP, PythonBackend.LOOP_END, PythonBackend.BRACKETS
    TABLE = PythonBackend.TABLE
    SPELLINGS: ClassVar = {"floor": "torch.floor"}
    HELPERS: ClassVar = {"stack_columns": _STACK} | {
        name: f"{name} = mask_gradients(torch.{function})"
        for name, function in _MASKED_FUNCTIONS.items()
    }

    def __init__(self) -> None:
        super().__init__()
        self.parameter_names: list[str] = []
        self._parameter_values: dict[str, list[float]] = {"weights": [], "biases": []}
        self._matrices: dict[Expression, Expression] = {}
        self._constant_node_ids: set[int] = set()

    def write_plan(self, plan: ExecutionPlan, output_ids: Sequence[int], *, is_large: bool) -> None:
        if plan.has_state:
            self.lines += _READ_STATE.format(size=plan.state_size).splitlines()
        start, self._constant_node_ids = len(self.lines), _find_constant_node_ids(plan)
        self.write_genome(plan, output_ids, self._translate_sum, self._make_parameter)
        self.lines[start:start] = [
            f"{name} = {self._define_parameter(name, np.array(values))}"
            for name, values in self._parameter_values.items()
            if values or name == "biases"  # `forward` takes its dtype from a parameter.
        ]
        if plan.has_state:
            self.lines.append("self.state, self.batch_shape = state, inputs.shape[:-1]")

    def read_inputs(self, count: int) -> list[Expression]:
        self.lines.append("columns = inputs.unbind(-1)")
        return ArrayVariable("columns", count).list_elements()

    def write_outputs(self, values: list[Expression]) -> None:
        self.assign_variable("outputs", _stack_columns(values))

    def write_output_array(self, values: ArrayVariable) -> None:
        self.assign_variable("outputs", Expression(values.name))

    def share_value(self, value: Expression) -> Expression:
        return super().share_value(value) if _parse_constant(value) is None else value

    def apply_operation(self, operation: str, *operands: Expression) -> Expression:
        constants = list(map(_parse_constant, operands))
        if None not in constants:
            with np.errstate(all="ignore"):
                result = NumpyBackend().apply_operation(operation, *constants)
            return self.make_constant(float(result))
        is_scale = [value is not None and 0 < abs(value) < np.inf for value in constants]
        match operation:
            case "where" if constants[0] is not None:
                return operands[1 if constants[0] else 2]
            case "where":
                condition, then, otherwise = operands
                if None not in constants[1:]:  # Two numbers would give the default dtype.
                    then = self.make_call("inputs.new_tensor", then)
                return self.make_call("torch.where", condition, then, otherwise)
            case "*" if not any(is_scale) and not _WEIGHT.fullmatch(operands[0].text):
                return self.make_call("multiply", *operands)
            case "/" if not is_scale[1]:
                return self.make_call("divide", *operands)
        return super().apply_operation(operation, *operands)

    def sort_values(self, values: list[Expression]) -> list[Expression]:
        columns = self.share_value(Expression(f"{_stack_columns(values).text}.sort().values"))
        return [Expression(f"{columns.text}[..., {index}]") for index in range(len(values))]

    def apply_affine(
        self, values: ArrayVariable, weights: FloatArray, biases: FloatArray
    ) -> ArrayVariable:
        number = len(self.parameter_names) // 2 + 1
        weight = self._define_parameter(f"weights{number}", weights.T)
        bias = self._define_parameter(f"biases{number}", biases)
        self.lines.append(f"layer{number} = {values.name} @ {weight}.T + {bias}")
        return ArrayVariable(f"layer{number}", len(biases))

    def apply_activation(self, activation: Activation, values: ArrayVariable) -> ArrayVariable:
        if activation != IDENTITY:
            result = activation.translate_formula(self, Expression(values.name))
            self.assign_variable(values.name, result)
        return values

    def apply_softmax(self, values: ArrayVariable) -> ArrayVariable:
        self.lines.append(f"{values.name} = {values.name}.softmax(-1)")
        return values

    def apply_log_softmax(self, values: ArrayVariable) -> ArrayVariable:
        self.lines.append(f"{values.name} = {values.name}.log_softmax(-1)")
        return values

    def _define_parameter(self, name: str, values: FloatArray) -> str:
        """Define the parameter `name` with `values`, and return the expression that reads it."""
        self.parameter_names.append(name)
        self.define_table(name.upper(), values)
        return f"mask_gradient(self.{name})"

    def _make_parameter(self, node: Node, name: str, value: float) -> Expression | None:
        if node.id in self._constant_node_ids:
            return None
        self._parameter_values[name].append(value)
        return Expression(f"{name}[{len(self._parameter_values[name]) - 1}]")

    def _translate_sum(
        self, node: Node, weights: list[float], values: list[Expression]
    ) -> Expression:
        columns = _stack_columns(values)
        if columns not in self._matrices:  # The nodes of a dense layer share one.
            name = f"sources{len(self._matrices) + 1}"
            self._matrices[columns] = self.assign_variable(name, columns)
        if node.id in self._constant_node_ids:
            vector = f"inputs.new_tensor({weights})"
        else:
            table = self._parameter_values["weights"]
            vector = f"weights[{len(table)}:{len(table) + len(weights)}]"
            table += weights
        return Expression(f"{self._matrices[columns].text} @ {vector}", PRODUCT)


def _stack_columns(values: list[Expression]) -> Expression:
    return Expression(f"stack_columns(inputs, [{join_expressions(values)}])")


def _parse_constant(value: Expression) -> float | None:
    try:
        return float(value.text)
    except ValueError:
        return None


def _find_constant_node_ids(plan: ExecutionPlan) -> set[int]:
    """Return the inputs and the nodes that compute a softmax, which training must not change."""
    return {*plan.genome.inputs, *find_all_softmax_ids(plan.genome)}


def generate_torch_file(model: Model) -> str:
    """Return the source of a module that defines `model` as the `torch.nn.Module` `Network`."""
    backend = TorchBackend()
    backend.write_model(model)
    parameters = [
        f"self.{name} = torch.nn.Parameter(torch.tensor({name.upper()}, dtype=torch.float64))"
        for name in backend.parameter_names
    ]
    # Labels are the only text from the user, and `repr` keeps them string literals.
    return _FILE.substitute(
        input_names=repr(get_input_names(model)),
        output_names=repr(get_output_names(model)),
        input_count=model.input_count,
        parameters=textwrap.indent("\n".join(parameters), 2 * INDENT),
        body=textwrap.indent("\n".join(backend.lines), 2 * INDENT),
        definitions="\n\n\n".join(backend.list_definitions()),
    )
