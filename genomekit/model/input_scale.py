"""The mean and standard deviation of each input of a network, as recorded in its `metadata`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from genomekit.model.arrays import FloatArray
from genomekit.model.input_range import read_input_pairs
from genomekit.model.population import Model

INPUT_SCALE_KEY = "input_scale"


def make_scale_metadata(means: ArrayLike, deviations: ArrayLike) -> dict[str, Any]:
    """Return the metadata for `means` and standard `deviations`, each shaped (inputs,).

    The result is empty if a value is not finite.
    """
    pairs = np.column_stack([np.ravel(means), np.abs(np.ravel(deviations))]).astype(np.float64)
    return {INPUT_SCALE_KEY: pairs.tolist()} if np.isfinite(pairs).all() else {}


def measure_scale_metadata(rows: FloatArray) -> dict[str, Any]:
    """Return the metadata for the finite `rows`, shaped (rows, inputs); empty for under two."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) < 2:
        return {}
    with np.errstate(all="ignore"):
        # Subtracting a row makes the deviation of a constant input exactly 0.
        return make_scale_metadata(rows.mean(axis=0), (rows - rows[0]).std(axis=0))


def get_input_scale(model: Model) -> FloatArray | None:
    """Return the mean and standard deviation of each input, shaped (inputs, 2), if recorded.

    The deviation of a constant input is 0.
    """
    pairs = read_input_pairs(model, INPUT_SCALE_KEY)
    return pairs if pairs is not None and (pairs[:, 1] >= 0).all() else None
