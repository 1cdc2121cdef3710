"""Differentiation of a network by its parameter vector, and of activations by dual numbers."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from genomekit.codegen.layers import DenseLayer, apply_layers
from genomekit.codegen.plan import build_plan
from genomekit.errors import UsageError
from genomekit.model import Activation, Node
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.model.numpy_backend import NumpyBackend
from genomekit.runtime.layers import NumpyLayerBackend
from genomekit.training.weight_spaces import GenomeWeightSpace, LayerWeightSpace

BackwardPass = Callable[[FloatArray], FloatArray]
"""Maps the gradient by the outputs, shaped (rows, outputs), to the gradient by the vector."""
ForwardPass = Callable[[FloatArray, FloatArray], tuple[FloatArray, BackwardPass]]
"""Maps a vector and inputs shaped (rows, inputs) to the outputs and their backward pass."""


def build_forward_pass(space: GenomeWeightSpace | LayerWeightSpace) -> ForwardPass:
    """Return the forward pass for vectors of `space`. Raises `UsageError` if it is recurrent."""
    if isinstance(space, LayerWeightSpace):
        return partial(_run_layers, space)
    if space.start.is_recurrent:
        raise UsageError("backprop requires a feed-forward start; use cmaes for a recurrent one")
    return _GenomeForwardPass(space)


def _run_layers(
    space: LayerWeightSpace, vector: FloatArray, rows: FloatArray
) -> tuple[FloatArray, BackwardPass]:
    scaling, derivatives = space.scaling, []

    def apply_activation(activation: Activation, x: FloatArray) -> FloatArray:
        value, derivative = differentiate_activation(activation, x)
        derivatives.append(derivative)
        return value

    layers = [
        DenseLayer(*arrays, partial(apply_activation, layer.activation), layer.softmax)
        for layer, arrays in zip(space.start.layers, space.split_layers(vector), strict=True)
    ]
    values = [(rows - scaling.input_mean) / scaling.input_scale]
    outputs = apply_layers(NumpyLayerBackend(), layers, values[0], values)

    def run_backward(output_gradient: FloatArray) -> FloatArray:
        gradient, segments = output_gradient * scaling.output_scale, []
        for index, layer in reversed(list(enumerate(layers))):
            if layer.softmax == "log":
                total = gradient.sum(axis=1, keepdims=True)
                gradient = gradient - np.exp(values[index + 1]) * total
            elif layer.softmax:
                probabilities = values[index + 1]
                expectation = (gradient * probabilities).sum(axis=1, keepdims=True)
                gradient = probabilities * (gradient - expectation)
            gradient = gradient * derivatives[index]
            segments += [gradient.sum(axis=0), (values[index].T @ gradient).ravel()]
            if index:
                gradient = gradient @ layer.weights.T
        return np.concatenate(segments[::-1])

    return outputs * scaling.output_scale + scaling.output_mean, run_backward


class _NodeIndices(NamedTuple):
    """`row`, `sources` and `gates` index the value table; `weights` and `bias` the vector."""

    node: Node
    row: int
    sources: IntArray
    gates: IntArray | None
    weights: IntArray
    bias: int | None


class _GenomeForwardPass:
    """Its value table has a row for each input value, then for each node, then a row of ones."""

    def __init__(self, space: GenomeWeightSpace) -> None:
        genome, computations = space.start, build_plan(space.start).computations
        rows = {step.node.id: row for row, step in enumerate(computations, genome.input_count)}
        first_bias = len(space.connection_indices)
        bias_indices = {node_id: index for index, node_id in enumerate(space.node_ids, first_bias)}
        weight_indices = defaultdict(list)
        for index, connection_index in enumerate(space.connection_indices):
            weight_indices[genome.connections[connection_index].target].append(index)
        self._steps = []
        for node, incoming, input_index in computations:
            sources = [rows[c.source] for c in incoming] if input_index is None else [input_index]
            gates = [-1 if c.gate is None else rows[c.gate] for c in incoming]
            step = _NodeIndices(
                node,
                rows[node.id],
                np.array(sources, np.int64),
                np.array(gates) if max(gates, default=-1) >= 0 else None,
                np.array(weight_indices[node.id], np.int64),
                bias_indices.get(node.id),
            )
            self._steps.append(step)
        self._output_rows = [rows[node_id] for node_id in genome.outputs]

    def __call__(self, vector: FloatArray, rows: FloatArray) -> tuple[FloatArray, BackwardPass]:
        values = np.ones((rows.shape[1] + len(self._steps) + 1, len(rows)))
        values[: rows.shape[1]] = rows.T
        tape = []
        for step in self._steps:
            node, row, sources, gates, weights, bias = step
            terms = values[sources] if bias is None else vector[weights, None] * values[sources]
            terms = terms if gates is None else terms * values[gates]
            aggregate, partials = _differentiate_aggregation(node.aggregation, terms)
            x = (node.bias if bias is None else vector[bias]) + node.response * aggregate
            values[row], derivative = differentiate_activation(node.activation, x)
            tape.append((step, derivative, node.response * partials))

        def run_backward(output_gradient: FloatArray) -> FloatArray:
            vector_gradient, value_gradients = np.zeros(len(vector)), np.zeros_like(values)
            value_gradients[self._output_rows] = output_gradient.T
            for step, derivative, partials in reversed(tape):
                if step.bias is None:
                    continue
                gradient = value_gradients[step.row] * derivative
                vector_gradient[step.bias] = gradient.sum()
                gradient, weights = gradient * partials, vector[step.weights, None]
                source_values = values[step.sources]
                if step.gates is not None:
                    np.add.at(value_gradients, step.gates, gradient * weights * source_values)
                    gradient = gradient * values[step.gates]
                vector_gradient[step.weights] = (gradient * source_values).sum(axis=1)
                np.add.at(value_gradients, step.sources, gradient * weights)
            return vector_gradient

        return values[self._output_rows].T, run_backward


def _differentiate_aggregation(
    name: str, terms: FloatArray
) -> tuple[FloatArray, FloatArray | float]:
    """Return the aggregation `name` of each column of `terms`, and its derivative by each term."""
    count = len(terms)
    if name == "sum" or count < 2:
        return terms.sum(axis=0), 1.0
    if name == "mean":
        return terms.mean(axis=0), 1 / count
    if name == "product":
        cofactors = [np.delete(terms, index, axis=0).prod(axis=0) for index in range(count)]
        return terms.prod(axis=0), np.array(cofactors)
    keys = {"min": terms, "median": terms, "max": -terms, "maxabs": -np.abs(terms)}[name]
    order = np.argsort(keys, axis=0, kind="stable")
    indices = order[(count - 1) // 2 : count // 2 + 1] if name == "median" else order[:1]
    partials = np.zeros_like(terms)
    np.put_along_axis(partials, indices, 1 / len(indices), axis=0)
    values = np.take_along_axis(terms, indices, axis=0).mean(axis=0)
    return np.where(np.isnan(terms).any(axis=0), np.nan, values), partials


class DualNumber(NamedTuple):
    value: Any
    derivative: Any = None
    """None for a constant."""


# The partial derivative by each operand, as a function of the result `y` and the operands.
_PARTIALS: dict[str, tuple[Callable[..., Any], ...]] = {
    "+": (lambda y, a, b: 1.0, lambda y, a, b: 1.0),
    "-": (lambda y, a, b: 1.0, lambda y, a, b: -1.0),
    "*": (lambda y, a, b: b, lambda y, a, b: a),
    "/": (lambda y, a, b: np.divide(1.0, b), lambda y, a, b: -y / b),
    "neg": (lambda y, x: -1.0,),
    "abs": (lambda y, x: np.sign(x),),
    "asinh": (lambda y, x: 1 / np.hypot(1.0, x),),
    "atan": (lambda y, x: 1 / (1 + x * x),),
    "exp": (lambda y, x: y,),
    "log": (lambda y, x: 1 / x,),
    "pow": (lambda y, a, b: b * np.power(a, b - 1), lambda y, a, b: y * np.log(a)),
    "sin": (lambda y, x: np.cos(x),),
    "sqrt": (lambda y, x: 0.5 / y,),
    "tanh": (lambda y, x: 1 - y * y,),
}
_PIECEWISE_CONSTANT_OPERATIONS = ("<", ">", "==", "floor")


class DualBackend:
    """A `FormulaBackend` for forward-mode automatic differentiation."""

    _numpy_backend = NumpyBackend()

    def make_constant(self, value: float) -> DualNumber:
        return DualNumber(value)

    def apply_operation(self, operation: str, *operands: DualNumber) -> DualNumber:
        values = [operand.value for operand in operands]
        result = self._numpy_backend.apply_operation(operation, *values)
        if operation in _PIECEWISE_CONSTANT_OPERATIONS:
            return DualNumber(result)
        if operation == "where":
            branches = [0.0 if x.derivative is None else x.derivative for x in operands[1:]]
            return DualNumber(result, np.where(values[0], *branches))
        terms = [
            _apply_chain_rule(operation, compute_partial(result, *values), operand.derivative)
            for compute_partial, operand in zip(_PARTIALS[operation], operands, strict=True)
            if operand.derivative is not None
        ]
        return DualNumber(result, sum(terms[1:], terms[0]) if terms else None)

    def share_value(self, value: DualNumber) -> DualNumber:
        return value


def _apply_chain_rule(operation: str, outer: Any, inner: Any) -> Any:
    if operation in ("pow", "sqrt"):  # In sqrt(max(x, 0)), an infinite `outer` meets a constant.
        return np.where(inner == 0, 0.0, outer * inner)
    return outer * inner


def differentiate_activation(
    activation: Activation, x: FloatArray
) -> tuple[FloatArray, FloatArray | float]:
    """Return `activation` of each element of `x`, and its derivative, or 0 where not finite."""
    with np.errstate(all="ignore"):
        value, derivative = activation.translate_formula(DualBackend(), DualNumber(x, 1.0))
    if derivative is None:
        return value, 0.0
    is_finite = np.isfinite(derivative)
    return value, derivative if is_finite.all() else np.where(is_finite, derivative, 0.0)
