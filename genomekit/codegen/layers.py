"""The forward pass of a layered model, for every evaluator, export and trainer."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from genomekit.model import Activation, LayeredModel
from genomekit.model.arrays import FloatArray
from genomekit.model.layered import SoftmaxKind


class DenseLayer[T](NamedTuple):
    """A layer whose activation is a function of the vectors `T` of some backend."""

    weights: FloatArray
    biases: FloatArray
    activate: Callable[[T], T]
    softmax: SoftmaxKind


class LayerBackend[T](Protocol):
    """The operations on vectors `T`, such as arrays, ONNX tensors or variables in source code."""

    def apply_affine(self, values: T, weights: FloatArray, biases: FloatArray) -> T:
        """Return `values @ weights + biases` as a new vector."""

    def apply_softmax(self, values: T) -> T:
        """Return the softmax of `values`."""

    def apply_log_softmax(self, values: T) -> T:
        """Return the logarithm of the softmax of `values`, which stays finite where that is 0."""


def bind_layers[T](
    model: LayeredModel, bind_activation: Callable[[Activation], Callable[[T], T]]
) -> list[DenseLayer[T]]:
    """Return the layers of `model`, each with the function that `bind_activation` returns."""
    return [
        DenseLayer(layer.weights, layer.biases, bind_activation(layer.activation), layer.softmax)
        for layer in model.layers
    ]


def apply_layers[T](
    backend: LayerBackend[T],
    layers: Iterable[DenseLayer[T]],
    inputs: T,
    layer_outputs: list[T] | None = None,
) -> T:
    """Return the outputs of `layers` for `inputs`, and append each layer's to `layer_outputs`."""
    values = inputs
    for weights, biases, activate, softmax in layers:
        values = backend.apply_affine(values, weights, biases)
        values = activate(values)
        if softmax == "log":
            values = backend.apply_log_softmax(values)
        elif softmax:
            values = backend.apply_softmax(values)
        if layer_outputs is not None:
            layer_outputs.append(values)
    return values
