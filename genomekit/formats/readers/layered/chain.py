"""Composition of matrices, scalings and activations into as few dense layers as possible."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from genomekit.model import Activation, Layer
from genomekit.model.activation import IDENTITY, get_default_activation
from genomekit.model.arrays import FloatArray
from genomekit.model.layered import SoftmaxKind

_MAX_DIAGONAL_WIDTH = 4096
_MAX_WEIGHTS = 2**26


class NotDenseError(Exception):
    """An operator is no dense layer. The message is a predicate, and the caller names the node."""


@dataclass(frozen=True)
class DenseChain:
    """`layers`, then `@ weights + biases`. `weights` is a 1-D diagonal until a matrix applies.

    Each method returns a new chain, and raises `NotDenseError` if its operand does not fit.
    """

    layers: tuple[Layer, ...]
    weights: FloatArray
    biases: FloatArray
    is_linear_layer: bool = True
    """Whether a 2-D `weights` remains a layer of its own if another matrix follows it."""

    @classmethod
    def from_layers(cls, layers: tuple[Layer, ...], width: int) -> Self:
        """Return the chain of just `layers`, which has `width` outputs."""
        return cls(layers, np.ones(width), np.zeros(width))

    @property
    def width(self) -> int:
        return len(self.biases)

    def apply_scale(self, scale: FloatArray | float, shift: FloatArray | float = 0.0) -> Self:
        """Return `self * scale + shift`, for scalars or rows."""
        scale, shift = self._convert_to_row(scale), self._convert_to_row(shift)
        return replace(self, weights=self.weights * scale, biases=self.biases * scale + shift)

    def apply_matrix(self, matrix: FloatArray) -> DenseChain:
        """Return `self @ matrix`."""
        if matrix.ndim != 2 or len(matrix) != self.width:
            raise NotDenseError(f"multiplies {self.width} values by the shape {matrix.shape}")
        if not self.is_linear_layer:
            return DenseChain(self.layers, self.weights @ matrix, self.biases @ matrix)
        chain = self.apply_activation(IDENTITY) if self.weights.ndim == 2 else self
        return DenseChain(chain.layers, chain.weights[:, None] * matrix, chain.biases @ matrix)

    def apply_activation(
        self, activation: Activation, *, softmax: SoftmaxKind = False
    ) -> DenseChain:
        """Return the chain whose last layer ends with `activation`, and then any `softmax`."""
        is_softmax_only = softmax and activation == IDENTITY
        if is_softmax_only and self._ends_with_layer() and not self.layers[-1].softmax:
            return self._replace_last_layer(self.layers[-1].replace(softmax=softmax))
        if self.weights.ndim == 1 and self.width > _MAX_DIAGONAL_WIDTH:
            raise NotDenseError(
                f"acts on {self.width} values with no matrix before it, "
                f"and the limit is {_MAX_DIAGONAL_WIDTH}"
            )
        weight_count = sum(layer.weights.size for layer in self.layers)
        if weight_count + len(self.weights) * self.width > _MAX_WEIGHTS:
            raise NotDenseError(f"makes a model of over {_MAX_WEIGHTS:,} weights")
        weights = np.diag(self.weights) if self.weights.ndim == 1 else self.weights
        layer = Layer(weights=weights, biases=self.biases, activation=activation, softmax=softmax)
        return DenseChain.from_layers((*self.layers, layer), self.width)

    def apply_prelu(self, slopes: FloatArray) -> DenseChain:
        """Return `x if x > 0 else slopes * x`, for one slope or one for each value.

        A layer has a single activation, so different slopes take two ReLU units for each value:
        `relu(x) - slopes * relu(-x)`. The next matrix absorbs that difference.
        """
        slopes = self._convert_to_row(slopes)
        if (slopes == slopes[0]).all():
            return self.apply_activation(Activation("leaky_relu", parameter=float(slopes[0])))
        if self.width > _MAX_DIAGONAL_WIDTH:
            raise NotDenseError(
                f"has {self.width} different slopes, and the limit is {_MAX_DIAGONAL_WIDTH}"
            )
        *layers, last = self.apply_activation(get_default_activation("relu")).layers
        weights, biases = (np.hstack([array, -array]) for array in (last.weights, last.biases))
        layers.append(last.replace(weights=weights, biases=biases))
        difference = np.vstack([np.eye(self.width), np.diag(-slopes)])
        return DenseChain(tuple(layers), difference, np.zeros(self.width), is_linear_layer=False)

    def prepend_complement(self, complement: DenseChain) -> DenseChain:
        """Return `[1 - p, p]` for a sigmoid `p`: scikit-learn's probabilities of two classes."""
        if not (
            self._ends_with_layer()
            and self.layers is complement.layers
            and self.layers[-1].activation == get_default_activation("sigmoid")
            and not self.layers[-1].softmax
            and complement.apply_scale(-1.0, 1.0)._ends_with_layer()
        ):
            raise NotDenseError("joins two branches")
        last = self.layers[-1]
        weights, biases = (np.hstack([-array, array]) for array in (last.weights, last.biases))
        return self._replace_last_layer(last.replace(weights=weights, biases=biases))

    def build_layers(self) -> tuple[Layer, ...]:
        """Return the whole chain as layers."""
        return (self if self._ends_with_layer() else self.apply_activation(IDENTITY)).layers

    def _ends_with_layer(self) -> bool:
        is_identity = self.weights.ndim == 1 and (self.weights == 1).all() and not self.biases.any()
        return bool(self.layers and is_identity)

    def _replace_last_layer(self, layer: Layer) -> DenseChain:
        return DenseChain.from_layers((*self.layers[:-1], layer), len(layer.biases))

    def _convert_to_row(self, value: FloatArray | float) -> FloatArray:
        row = np.asarray(value, dtype=float)
        if row.size not in (1, self.width) or row.size != np.atleast_1d(row).shape[-1]:
            raise NotDenseError(f"combines {self.width} values with the shape {row.shape}")
        return row.ravel()
