"""Evaluation of formulas on NumPy arrays."""

from collections.abc import Callable
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from genomekit.model.arrays import FloatArray

if TYPE_CHECKING:
    from genomekit.model.activation import Activation

_UFUNCS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "<": np.less,
    ">": np.greater,
    "==": np.equal,
    "neg": np.negative,
}


class NumpyBackend:
    """A `FormulaBackend` on arrays. It evaluates both branches, so callers set `np.errstate`."""

    def make_constant(self, value: float) -> Any:
        return value

    def apply_operation(self, operation: str, *operands: Any) -> Any:
        return (_UFUNCS.get(operation) or getattr(np, operation))(*operands)

    def share_value(self, value: Any) -> Any:
        return value

    def aggregate_terms(self, name: str, terms: list[Any]) -> Any:
        """Apply the aggregation `name` elementwise to the non-empty list `terms`."""
        if name in ("sum", "mean", "product"):
            total = reduce(partial(self.apply_operation, "*" if name == "product" else "+"), terms)
            return total / len(terms) if name == "mean" else total
        stack = np.stack(np.broadcast_arrays(*terms))
        if name == "maxabs":
            return np.take_along_axis(stack, np.abs(stack).argmax(axis=0)[None], axis=0)[0]
        return getattr(np, name)(stack, axis=0)


def apply_activation(activation: Activation, x: FloatArray | float) -> FloatArray:
    """Apply `activation` to each element of `x`, without floating-point warnings."""
    with np.errstate(all="ignore"):
        return np.asarray(activation.translate_formula(NumpyBackend(), x))
