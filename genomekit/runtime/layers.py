"""Evaluation of a layered model with BLAS."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from genomekit.codegen.layers import apply_layers, bind_layers
from genomekit.codegen.python import compile_function
from genomekit.codegen.source import UNARY, Expression, InfixBackend
from genomekit.model import Activation, LayeredModel
from genomekit.model.arrays import FloatArray

_CACHED_VALUE_COUNT = 16_000  # A chunk's widest layer stays within the CPU cache.
_MIN_CHUNK_SIZE = 512  # BLAS is inefficient on fewer rows.


class NumpyLayerBackend:
    """Computes layers on an array of one row or many."""

    def apply_affine(
        self, values: FloatArray, weights: FloatArray, biases: FloatArray
    ) -> FloatArray:
        result: FloatArray = values.dot(weights)
        result += biases
        return result

    def apply_softmax(self, values: FloatArray) -> FloatArray:
        values = np.exp(values - values.max(axis=-1, keepdims=True))
        values /= values.sum(axis=-1, keepdims=True)
        return values

    def apply_log_softmax(self, values: FloatArray) -> FloatArray:
        values = values - values.max(axis=-1, keepdims=True)
        values -= np.log(np.exp(values).sum(axis=-1, keepdims=True))
        return values


class LayerEvaluator:
    """Runs a layered model for `Network`. It has no state, so `state` is ignored."""

    state_size = 0

    def __init__(self, model: LayeredModel) -> None:
        self._backend = NumpyLayerBackend()
        self._layers = bind_layers(model, compile_activation)
        self._chunk_size = max(_MIN_CHUNK_SIZE, _CACHED_VALUE_COUNT // max(model.sizes[1:]))

    @np.errstate(all="ignore")
    def evaluate_row(self, inputs: Sequence[Any], state: list[float]) -> list[float]:
        row = np.fromiter(map(float, inputs), float, len(inputs))
        outputs: list[float] = apply_layers(self._backend, self._layers, row).tolist()
        return outputs

    @np.errstate(all="ignore")
    def trace_row(self, inputs: list[float], state: list[float]) -> dict[int, float]:
        values = [np.array(inputs)]
        apply_layers(self._backend, self._layers, values[0], values)
        return dict(enumerate(np.concatenate(values).tolist()))

    @np.errstate(all="ignore")
    def evaluate_rows(self, rows: FloatArray, state: list[float]) -> FloatArray:
        size = self._chunk_size
        if len(rows) <= size:
            return apply_layers(self._backend, self._layers, rows)
        chunks = (rows[start : start + size] for start in range(0, len(rows), size))
        return np.concatenate([apply_layers(self._backend, self._layers, x) for x in chunks])


class _NumpySourceBackend(InfixBackend):
    """Writes NumPy source. A clamp becomes `maximum` or `minimum`, which beat `where`."""

    def make_conditional(
        self, condition: Expression, then: Expression, otherwise: Expression
    ) -> Expression:
        # A bound that is computed may be NaN, which `where` ignores and `maximum` returns.
        is_number = then.precedence >= UNARY and then.text.removeprefix("-")[0].isdigit()
        for operator, function in (("<", "maximum"), (">", "minimum")):
            if is_number and condition.text == f"{otherwise.text} {operator} {then.text}":
                return self.make_call(function, otherwise, then)
        return self.make_call("where", condition, then, otherwise)

    def make_call(self, function: str, *arguments: Expression) -> Expression:
        return super().make_call(f"np.{function}", *arguments)


@lru_cache(maxsize=256)
def compile_activation(activation: Activation) -> Callable[[FloatArray], FloatArray]:
    """Return `activation` as a function of arrays."""
    backend = _NumpySourceBackend()
    result = activation.translate_formula(backend, Expression("x"))
    function: Callable[[FloatArray], FloatArray] = compile_function(
        "activate(x)", [*backend.lines, f"return {result.text}"], np=np
    )
    return function
