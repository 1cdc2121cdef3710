"""`LayeredModel`: a network as a sequence of dense layers."""

import reprlib
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from genomekit.errors import InvalidError, Problem
from genomekit.model.activation import IDENTITY, ActivationField
from genomekit.model.arrays import Matrix, Vector
from genomekit.model.base import FrozenModel, Text
from genomekit.model.records import NetworkDocument, find_example_problems

type SoftmaxKind = bool | Literal["log"]


def _validate_softmax(value: object) -> object:
    if not (isinstance(value, bool) or (isinstance(value, str) and value == "log")):
        message = f'expected true, false or "log", got {reprlib.repr(value)}'
        raise InvalidError.from_problem("wrong-type", "$", message, "Use one of them.")
    return value


class Layer(FrozenModel):
    """A dense layer that computes activation(row @ weights + biases), then an optional softmax.

    Attributes:
        activation: An `Activation`, or the name of a function.
        softmax: True for a softmax after the activation, and `"log"` for a log-softmax.
        biases: A read-only array shaped (output_count,).
        weights: A read-only array shaped (input_count, output_count).
    """

    activation: ActivationField = IDENTITY
    softmax: Annotated[SoftmaxKind, BeforeValidator(_validate_softmax)] = False
    biases: Vector
    weights: Matrix

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if len(self.biases) != self.weights.shape[1]:
            raise InvalidError.from_problem(
                "shape-mismatch",
                "$.biases",
                f"{len(self.biases)} biases for weights with {self.weights.shape[1]} columns",
                "Weights have a row for each input, and a column and a bias for each output.",
            )
        return self

    @property
    def softmax_name(self) -> str:
        """`softmax`, `log_softmax`, or an empty string if the layer has neither."""
        return {False: "", True: "softmax", "log": "log_softmax"}[self.softmax]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Layer)
            and (self.activation, self.softmax) == (other.activation, other.softmax)
            and np.array_equal(self.weights, other.weights)
            and np.array_equal(self.biases, other.biases)
        )


class LayeredModel(NetworkDocument):
    """An immutable network of dense layers, applied in order.

    Attributes:
        input_labels: Empty, or a label or None for each input. `output_labels` is analogous.
        layers: Each has as many inputs as the previous layer has outputs.

    Raises:
        InvalidError: A field is invalid, or the shapes do not match.
    """

    kind: Literal["layered"] = "layered"
    input_labels: tuple[Text | None, ...] = ()
    output_labels: tuple[Text | None, ...] = ()
    layers: Annotated[tuple[Layer, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _check_structure(self) -> Self:
        counts = self.input_count, self.output_count
        problems = find_layer_shape_problems([layer.weights.shape for layer in self.layers])
        problems += find_label_problems(self.input_labels, self.output_labels, counts)
        if self.examples:
            problems += find_example_problems(self.examples.inputs, self.examples.outputs, counts)
        if problems:
            raise InvalidError(problems)
        return self

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of inputs, then the width of each layer."""
        return (len(self.layers[0].weights), *(len(layer.biases) for layer in self.layers))

    @property
    def input_count(self) -> int:
        return self.sizes[0]

    @property
    def output_count(self) -> int:
        return self.sizes[-1]

    @property
    def weight_count(self) -> int:
        """The number of weights in all layers, including zeros and excluding the biases."""
        return sum(layer.weights.size for layer in self.layers)

    @property
    def is_recurrent(self) -> bool:
        return False

    def _requires_version_2(self) -> bool:
        return any(layer.activation.formula or layer.softmax == "log" for layer in self.layers)

    def _get_computation(self) -> object:
        return self.layers

    def __repr__(self) -> str:
        return f"<LayeredModel: {'-'.join(map(str, self.sizes))}>"

    __str__ = __repr__


def find_layer_shape_problems(shapes: Sequence[tuple[int, ...] | None]) -> list[Problem]:
    """Return the mismatches between consecutive weight `shapes`. None is an unparsable shape."""
    return [
        Problem(
            "shape-mismatch",
            f"$.layers[{index}].weights",
            f"this layer has {shape[0]} rows, but the previous layer has {previous[1]} outputs",
            "Weights have a row for each input and a column for each output; transpose if needed.",
        )
        for index, (previous, shape) in enumerate(pairwise(shapes), start=1)
        if previous and shape and previous[1] != shape[0]
    ]


def find_label_problems(
    inputs: Sequence[object], outputs: Sequence[object], io_counts: tuple[int, int]
) -> list[Problem]:
    """Return a problem for each non-empty label list whose length is not its `io_counts` item."""
    sides = zip(("input", "output"), (inputs, outputs), io_counts, strict=True)
    return [
        Problem(
            "count-mismatch",
            f"$.{side}_labels",
            f"{len(labels)} labels for {count} {side}s",
            f"Give {count} labels, or none.",
        )
        for side, labels, count in sides
        if len(labels) not in (0, count)
    ]
