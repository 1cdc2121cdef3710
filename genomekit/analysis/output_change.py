"""The change of a network's outputs on given rows, as a score."""

import numpy as np

from genomekit.errors import InputError
from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.runtime.network import Network
from genomekit.tasks.data.supervised import SupervisedTask
from genomekit.tasks.options import FitnessOptions

_MIN_RELATIVE_RANGE = 1e-6  # Rounding must not count as a change of a constant output.


class OutputChangeTask(SupervisedTask):
    """Scores the negated change from the outputs of `model` on the consecutive `rows`.

    The change is the root mean square, or with `ranges` the maximum as a fraction of each output's
    range. It is infinite if an output is not finite.
    """

    name = "the given rows"

    def __init__(self, model: Model, rows: FloatArray, ranges: FloatArray | None = None) -> None:
        super().__init__(
            rows, compute_outputs(model, rows), None, None, (), FitnessOptions(fitness=None)
        )
        self._ranges = ranges

    def score_outputs(self, outputs: FloatArray, targets: FloatArray) -> FloatArray:
        if self._ranges is None:
            changes = np.sqrt(np.square(outputs - targets).mean(axis=(-2, -1)))
        else:
            changes = (np.abs(outputs - targets).max(axis=-2) / self._ranges).max(axis=-1)
        return np.where(np.isnan(changes), -np.inf, -changes)


def compute_outputs(model: Model, rows: FloatArray) -> FloatArray:
    """Return the outputs for `rows` after a reset. Raises `InputError` if one is not finite."""
    outputs = Network(model)(rows)
    for row, column in np.argwhere(~np.isfinite(outputs))[:1].tolist():
        raise InputError(
            f"expected finite outputs, but output {column} is {outputs[row, column]} "
            f"for the inputs {np.array2string(rows[row], threshold=12)}"
        )
    return outputs


def measure_output_ranges(model: Model, rows: FloatArray) -> FloatArray:
    """Return the positive difference between the maximum and minimum of each output on `rows`."""
    outputs = compute_outputs(model, rows)
    ranges, magnitudes = np.ptp(outputs, axis=0), np.abs(outputs).max(axis=0)
    constant_ranges = np.maximum(_MIN_RELATIVE_RANGE * magnitudes, np.finfo(np.float64).tiny)
    return np.where(ranges > 0, ranges, constant_ranges)
