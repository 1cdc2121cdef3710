"""The difference between the outputs of two networks."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from genomekit.errors import InputError
from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.runtime.network import Network

_DEFAULT_ROW_COUNT = 200


@dataclass(frozen=True)
class OutputDifference:
    """Absolute differences over consecutive calls from a reset state.

    A difference is infinite where only one of the two outputs is NaN.
    """

    row_count: int
    largest: float
    mean: float
    largest_by_output: tuple[float, ...]


def compute_output_difference(first: Model, second: Model, inputs: Any = None) -> OutputDifference:
    """Compare `first` and `second` on `inputs`, by default seeded random rows in [-1, 1].

    Raises `InputError` if `inputs` is empty or does not fit the networks.
    """
    if inputs is None:
        inputs = np.random.default_rng(0).uniform(-1, 1, (_DEFAULT_ROW_COUNT, first.input_count))
    outputs = [np.atleast_2d(Network(model)(inputs)) for model in (first, second)]
    if not len(outputs[0]):
        raise InputError("inputs must have at least 1 row to compare on, got no rows")
    distances = compute_distances(*outputs)
    maxima = tuple(distances.max(axis=0).tolist())
    with np.errstate(over="ignore"):
        return OutputDifference(len(distances), max(maxima), float(distances.mean()), maxima)


@np.errstate(all="ignore")
def compute_distances(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return `abs(first - second)`: 0 where both are NaN or equal, and inf where one is NaN."""
    is_equal = (first == second) | (np.isnan(first) & np.isnan(second))
    distances = np.where(is_equal, 0.0, np.abs(first - second))
    distances[np.isnan(distances)] = np.inf
    return distances
