"""How outputs become actions. Kernels also run `select_largest_output` and `map_output`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from genomekit.model import Genome, Model
from genomekit.model.numpy_backend import apply_activation
from genomekit.runtime.scalar_math import clamp, where

CANDIDATE_THRESHOLDS = (0.0, 0.5)
"""What scripts compare a single output with, to choose between two actions."""


def select_largest_output(outputs: Sequence[float]) -> float:
    """Return `outputs.index(max(outputs))`, without branches."""
    largest = outputs[0]
    index = where(largest > largest, 0.0, 0.0)  # In a kernel, this gives 0 the type of an output.
    for candidate in range(1, len(outputs)):
        is_larger = outputs[candidate] > largest
        index = where(is_larger, candidate, index)
        largest = where(is_larger, outputs[candidate], largest)
    return index


def map_output(output: float, mapping: Sequence[float]) -> float:
    """Return a continuous action. `mapping` is an offset, a factor and both limits; NaN is 0."""
    value = mapping[0] + mapping[1] * where(output == output, output, 0.0)
    return clamp(value, mapping[2], mapping[3])


class DiscreteActions:
    """Selects from the Discrete `space` by the largest output, or a single one by `threshold`."""

    def __init__(self, space: Any, threshold: float | None) -> None:
        self._first_action, self._is_binary = int(space.start), bool(space.n == 2)
        self._threshold = threshold
        self.parameters: Sequence[float] = (threshold or 0.0,)

    def compute_action(self, outputs: Sequence[float]) -> Any:
        """Return the action that `outputs` select."""
        if self._is_binary and len(outputs) == 1:
            assert self._threshold is not None, "`resolve_options` sets it"
            return self._first_action + (outputs[0] > self._threshold)
        return self._first_action + outputs.index(max(outputs))


class ContinuousActions:
    """Maps outputs to the Box `space`.

    Outputs from -1 to 1 span `ranges`, if given. The limits are those of `space` if `clip`, and
    never exceed those of its number type. `parameters` is the mapping of the first output.
    """

    def __init__(
        self, space: Any, ranges: Sequence[tuple[float, float]] | None, clip: bool
    ) -> None:
        self._dtype, self._shape = space.dtype, space.shape
        limits = np.finfo(space.dtype) if space.dtype.kind == "f" else np.iinfo(space.dtype)
        bounds = np.array([space.low.ravel(), space.high.ravel()]).clip(limits.min, limits.max)
        if not clip:
            bounds[0], bounds[1] = limits.min, limits.max
        pairs = zip(ranges or [(-1.0, 1.0)] * space.low.size, bounds.T.tolist(), strict=True)
        self._mappings = [((b + a) / 2, (b - a) / 2, *bound) for (a, b), bound in pairs]
        self.parameters: Sequence[float] = self._mappings[0]
        # The mappings change no outputs whose norm is at most this.
        self._identity_radius = min(
            min(-low, high) if (offset, factor) == (0, 1) else -1
            for offset, factor, low, high in self._mappings
        )

    def compute_action(self, outputs: Sequence[float]) -> Any:
        """Return `outputs` as an array of the space's shape and type."""
        if not math.hypot(*outputs) <= self._identity_radius:
            outputs = [*map(map_output, outputs, self._mappings, strict=True)]
        action = np.array(outputs, self._dtype)
        return action if len(self._shape) == 1 else action.reshape(self._shape)


def has_unit_output(model: Model) -> bool:
    """Return whether the only output of `model` spans 0 to 1, as a sigmoid does."""
    last = model.node_by_id[model.outputs[0]] if isinstance(model, Genome) else model.layers[-1]
    magnitudes = np.geomspace(1e-6, 1e6, 121)
    values = apply_activation(last.activation, np.concatenate([-magnitudes, [0.0], magnitudes]))
    return bool(np.allclose([values.min(), values.max()], [0, 1], atol=1e-3))
