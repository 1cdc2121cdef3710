"""The backend that translates formulas and layers to ONNX operators."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from genomekit.codegen.aggregations import translate_aggregation
from genomekit.model import Activation
from genomekit.model.activation import get_default_activation
from genomekit.model.arrays import FloatArray
from genomekit.model.numpy_backend import NumpyBackend

_OPERATORS = {
    "+": "Add",
    "-": "Sub",
    "*": "Mul",
    "/": "Div",
    "<": "Less",
    ">": "Greater",
    "==": "Equal",
}
_ACTIVATION_OPERATORS = {
    get_default_activation("relu"): "Relu",
    get_default_activation("sigmoid"): "Sigmoid",
}


class ScaledTensor(NamedTuple):
    """A product that is not yet in the graph, so that a sum of them can become one Gemm."""

    weight: float
    tensor: str


type Operand = float | str | ScaledTensor
"""A string is the name of a tensor, which has a row for each member of the batch."""


class OnnxBackend:
    """Collects the `nodes` and `constants` of a graph whose tensors have the dtype `precision`."""

    def __init__(self, precision: str) -> None:
        self.dtype = np.dtype(precision)
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._scalar_names: dict[str, str] = {}

    def make_constant(self, value: float) -> Operand:
        return value

    def share_value(self, value: Operand) -> Operand:
        return self.convert_to_tensor(value) if isinstance(value, ScaledTensor) else value

    def apply_operation(self, operation: str, *operands: Operand) -> Operand:
        match operation, operands:
            case _ if all(map(_is_constant, operands)):
                with np.errstate(all="ignore"):
                    return float(NumpyBackend().apply_operation(operation, *operands))
            case "where", (float() as condition, then, otherwise):
                return then if condition else otherwise
            case "*", (float() as weight, str() as tensor):
                return ScaledTensor(weight, tensor)
            # onnxruntime has these two only in float32.
            case "atan", (x,) if self.dtype == np.float64:
                return self._emulate_atan(self.convert_to_tensor(x))
            case "asinh", (x,) if self.dtype == np.float64:
                return self._emulate_asinh(self.convert_to_tensor(x))
        return self._add_operator(_OPERATORS.get(operation, operation.capitalize()), *operands)

    def aggregate_terms(self, name: str, terms: list[Operand]) -> Operand:
        products = [term for term in terms if isinstance(term, ScaledTensor)]
        if name == "sum" and len(products) > 2:
            # onnxruntime would fold a later factor into a MatMul as a float32; not into a Gemm.
            sources = self.concatenate_columns([product.tensor for product in products])
            weights = self._add_constant([[product.weight] for product in products])
            other_terms = [term for term in terms if not isinstance(term, ScaledTensor)]
            terms = [self._add_operator("Gemm", sources, weights), *other_terms]
        return translate_aggregation(self, name, terms)

    def sort_values(self, values: list[Operand]) -> list[Operand]:
        inputs = self.concatenate_columns(values), self._add_constant([len(values)], np.int64)
        ordered, _ = self._add_node("TopK", inputs, 2, axis=1, largest=0)
        return self.split_columns(ordered, len(values))

    def apply_affine(self, values: Operand, weights: FloatArray, biases: FloatArray) -> Operand:
        return self._add_operator("Gemm", values, *map(self._add_constant, (weights, biases)))

    def apply_activation(self, activation: Activation, values: Operand) -> Operand:
        if operator := _ACTIVATION_OPERATORS.get(replace(activation, name=None)):
            return self._add_operator(operator, values)
        return activation.translate_formula(self, values)

    def apply_softmax(self, values: Operand) -> Operand:
        return self._add_operator("Softmax", values, axis=1)

    def apply_log_softmax(self, values: Operand) -> Operand:
        return self._add_operator("LogSoftmax", values, axis=1)

    def convert_to_tensor(self, value: Operand) -> str:
        """Return the name of a tensor that holds `value`, adding it to the graph if necessary."""
        if isinstance(value, str):
            return value
        if isinstance(value, ScaledTensor):
            return self._add_operator("Mul", value.tensor, value.weight)
        key = repr(value)  # Unlike the float, this matches for NaN and distinguishes -0.0.
        if key not in self._scalar_names:
            self._scalar_names[key] = self._add_constant(value)
        return self._scalar_names[key]

    def split_columns(self, tensor: str, count: int) -> list[Operand]:
        """Return the `count` columns of the matrix `tensor`."""
        return [*self._add_node("Split", (tensor,), count, axis=1)]

    def concatenate_columns(self, values: list[Operand]) -> str:
        """Return the matrix of the columns `values`. A constant is broadcast over the batch."""
        columns = [self._broadcast_scalar(x) if _is_constant(x) else x for x in values]
        return self._add_operator("Concat", *columns, axis=1)

    def _add_operator(self, op_type: str, *inputs: Operand, **attributes: Any) -> str:
        return self._add_node(op_type, inputs, 1, **attributes)[0]

    def _add_node(
        self, op_type: str, inputs: tuple[Operand, ...], output_count: int, **attributes: Any
    ) -> list[str]:
        tensors = list(map(self.convert_to_tensor, inputs))
        name = f"{op_type.lower()}{len(self.nodes)}"
        outputs = [name] if output_count == 1 else [f"{name}_{i}" for i in range(output_count)]
        self.nodes.append(helper.make_node(op_type, tensors, outputs, name, **attributes))
        return outputs

    def _add_constant(self, values: Any, dtype: Any = None) -> str:
        with np.errstate(over="ignore"):
            array = np.asarray(values, dtype or self.dtype)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def _broadcast_scalar(self, value: Operand) -> str:
        batch_size = self._add_operator("Shape", "inputs", end=1)
        shape = self._add_operator("Concat", batch_size, self._add_constant([1], np.int64), axis=0)
        return self._add_operator("Expand", value, shape)

    def _emulate_atan(self, x: str) -> str:
        """Return the float32 angle, corrected by the tangent of its error."""
        op = self._add_operator
        x = op("Clip", x, -1e30, 1e30)
        angle = op("Cast", op("Atan", op("Cast", x, to=TensorProto.FLOAT)), to=TensorProto.DOUBLE)
        # Not every onnxruntime has Cos in float64 either.
        sin, cos = op("Sin", angle), op("Sin", op("Sub", math.pi / 2, op("Abs", angle)))
        error = op("Div", op("Sub", op("Mul", x, cos), sin), op("Add", cos, op("Mul", x, sin)))
        return op("Add", angle, error)

    def _emulate_asinh(self, x: str) -> str:
        """Return a Taylor series near 0, the logarithm, or its asymptote where x * x overflows."""
        op = self._add_operator
        magnitude, square = op("Abs", x), op("Mul", x, x)
        series = op("Mul", magnitude, op("Sub", 1.0, op("Div", square, 6.0)))
        logarithm = op("Log", op("Add", magnitude, op("Sqrt", op("Add", square, 1.0))))
        asymptote = op("Add", op("Log", magnitude), math.log(2))
        tail = op("Where", op("Less", magnitude, 1e100), logarithm, asymptote)
        return op("Mul", op("Sign", x), op("Where", op("Less", magnitude, 2e-4), series, tail))


class OperatorCounter(OnnxBackend):
    """Counts the operators that `OnnxBackend` would add, without building any."""

    operator_count = 0

    def _add_node(
        self, op_type: str, inputs: tuple[Operand, ...], output_count: int, **attributes: Any
    ) -> list[str]:
        self.operator_count += 1 + sum(isinstance(value, ScaledTensor) for value in inputs)
        return [op_type] * output_count

    def _add_constant(self, values: Any, dtype: Any = None) -> str:
        return "constant"


def _is_constant(value: Operand) -> bool:
    return not isinstance(value, str | ScaledTensor)
