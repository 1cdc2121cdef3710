"""One call of many layered models, each on its own inputs."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genomekit.codegen.layers import apply_layers, bind_layers
from genomekit.model import LayeredModel
from genomekit.model.arrays import FloatArray
from genomekit.runtime.layers import NumpyLayerBackend, compile_activation

# Above this size, a separate call costs little, and stacking would only copy the weights.
_MAX_STACKED_WEIGHTS = 50_000


class _StackedLayerBackend(NumpyLayerBackend):
    """Computes layers with one weight matrix and one bias vector for each row."""

    def apply_affine(
        self, values: FloatArray, weights: FloatArray, biases: FloatArray
    ) -> FloatArray:
        result: FloatArray = np.vecmat(values, weights)
        result += biases
        return result


class LayeredStepper:
    """Runs `models`, which differ only in weights and biases, on the rows that are their keys."""

    def __init__(self, models: Mapping[int, LayeredModel]) -> None:
        self._models = models
        self._members = np.array(list(models))
        first, *others = models.values()
        self._layers = bind_layers(first, compile_activation)
        self._backend = NumpyLayerBackend()
        if any(model is not first for model in others):
            self._backend = _StackedLayerBackend()
            self._layers = [
                layer._replace(
                    weights=np.array([model.layers[index].weights for model in models.values()]),
                    biases=np.array([model.layers[index].biases for model in models.values()]),
                )
                for index, layer in enumerate(self._layers)
            ]

    @np.errstate(all="ignore")
    def compute_outputs(
        self, observations: FloatArray, mask: NDArray[np.bool_], outputs: FloatArray
    ) -> None:
        """Write the rows of `outputs` of the models where `mask` is true."""
        is_active = mask[self._members]
        if is_active.any():
            rows = observations.take(self._members, axis=0)
            results = apply_layers(self._backend, self._layers, rows)
            outputs[self._members] = np.where(is_active[:, None], results, 0.0)

    def reset_state(self, mask: NDArray[np.bool_]) -> None:
        """Do nothing, since a layered model has no state."""

    def __reduce__(self) -> tuple[Any, ...]:
        return LayeredStepper, (self._models,)


def create_layered_steppers(models: Mapping[int, LayeredModel]) -> list[LayeredStepper]:
    """Group `models`, which are keyed by row: small ones by architecture, large ones by object."""
    groups: dict[Hashable, dict[int, LayeredModel]] = defaultdict(dict)
    for row, model in models.items():
        is_large = model.weight_count > _MAX_STACKED_WEIGHTS
        architecture = tuple((x.weights.shape, x.activation, x.softmax) for x in model.layers)
        groups[id(model) if is_large else architecture][row] = model
    return list(map(LayeredStepper, groups.values()))
