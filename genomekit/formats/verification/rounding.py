"""An estimate of the rounding error in a network's outputs.

The method is Monte Carlo arithmetic (Parker, 1997): many samples run in parallel, and the result
of each operation is perturbed at random by a few units in the last place.
"""

from functools import partial
from typing import Any

import numpy as np

from genomekit.codegen.layers import apply_layers, bind_layers
from genomekit.codegen.plan import build_plan
from genomekit.codegen.steps import translate_unrolled_call
from genomekit.model import Activation, Genome, LayeredModel, Model
from genomekit.model.arrays import FloatArray
from genomekit.model.numpy_backend import NumpyBackend

_SAMPLE_COUNT = 32
_EXACT_OPERATIONS = {"<", ">", "==", "where", "neg", "abs", "floor"}

type _FloatType = type[np.floating[Any]]


def estimate_rounding_error(
    model: Model, rows: FloatArray, expected: FloatArray, dtype: _FloatType
) -> FloatArray:
    """Return the largest distance of any sample, computed in `dtype`, from each of `expected`.

    `expected` has `model`'s outputs for `rows`. The distance is infinite after an overflow.
    """
    with np.errstate(all="ignore"):
        if isinstance(model, Genome):
            outputs, has_overflow = _sample_genome(model, rows, dtype)
        else:
            outputs, has_overflow = _sample_layers(model, rows, dtype)
        errors: FloatArray = np.abs(outputs - expected).max(axis=0)
    errors[has_overflow[:, None] | np.isnan(errors)] = np.inf
    return errors


class _NoisyBackend(NumpyBackend):
    """Computes on arrays shaped (samples, rows, values), and perturbs every inexact result."""

    def __init__(self, dtype: _FloatType, row_count: int) -> None:
        self.shape = _SAMPLE_COUNT, row_count, 1
        self.has_overflow = np.zeros(row_count, bool)
        self._dtype = dtype
        self._rng = np.random.default_rng(0)

    def make_constant(self, value: float) -> Any:
        return self._dtype(value)

    def apply_operation(self, operation: str, *operands: Any) -> Any:
        result = super().apply_operation(operation, *operands)
        return result if operation in _EXACT_OPERATIONS else self.add_noise(result)

    def aggregate_terms(self, name: str, terms: list[Any]) -> Any:
        terms = list(map(self.record_overflow, terms))
        return self.record_overflow(super().aggregate_terms(name, terms))

    def apply_affine(self, values: Any, weights: FloatArray, biases: FloatArray) -> Any:
        # The error of a sum grows with the magnitude of its terms, even if they cancel.
        magnitude = (np.abs(values) @ np.abs(weights) + np.abs(biases)).astype(self._dtype)
        noise = self.add_noise(magnitude) - magnitude
        return (values @ weights + biases + noise).astype(self._dtype)

    def apply_activation(self, activation: Activation, values: Any) -> Any:
        return self.record_overflow(activation.translate_formula(self, values))

    def apply_softmax(self, values: Any) -> Any:
        powers = self.apply_operation("exp", values - values.max(axis=-1, keepdims=True))
        return powers / powers.sum(axis=-1, keepdims=True)

    def apply_log_softmax(self, values: Any) -> Any:
        shifted = values - values.max(axis=-1, keepdims=True)
        total = self.apply_operation("exp", shifted).sum(axis=-1, keepdims=True)
        return shifted - self.apply_operation("log", total)

    def add_noise(self, value: Any) -> Any:
        shape = np.broadcast_shapes(np.shape(value), self.shape)
        noise = self._rng.uniform(-2, 2, shape) * float(np.finfo(self._dtype).eps)
        return (value * (1 + noise)).astype(self._dtype)

    def record_overflow(self, value: Any) -> Any:
        """Flag the rows in which `value` is not finite, since runtimes differ from there on."""
        is_finite = np.isfinite(value * np.ones(self.shape, self._dtype))
        self.has_overflow |= ~is_finite.all(axis=(0, 2))
        return value


def _sample_genome(genome: Genome, rows: FloatArray, dtype: _FloatType) -> tuple[Any, Any]:
    plan = build_plan(genome)
    batches = np.split(rows, len(rows)) if plan.has_state else [rows]
    backend = _NoisyBackend(dtype, len(batches[0]))
    state = [backend.make_constant(0.0)] * plan.state_size
    outputs, has_overflow = [], []
    for batch in batches:
        inputs = [backend.add_noise(column[:, None]) for column in batch.T]
        values, state = translate_unrolled_call(backend, plan, inputs, state)
        for value in (*values, *state):
            backend.record_overflow(value)
        outputs.append(np.dstack([np.broadcast_to(value, backend.shape) for value in values]))
        has_overflow.append(backend.has_overflow.copy())
    return np.hstack(outputs), np.concatenate(has_overflow)


def _sample_layers(model: LayeredModel, rows: FloatArray, dtype: _FloatType) -> tuple[Any, Any]:
    backend = _NoisyBackend(dtype, len(rows))
    layers = bind_layers(model, lambda activation: partial(backend.apply_activation, activation))
    return apply_layers(backend, layers, backend.add_noise(rows)), backend.has_overflow
