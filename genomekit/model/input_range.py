"""The range of each input on which a network is used, as recorded in its `metadata`."""

from typing import Any

import numpy as np

from genomekit.model.arrays import FloatArray
from genomekit.model.population import Model

INPUT_RANGE_KEY = "input_range"


def make_range_metadata(rows: FloatArray) -> dict[str, Any]:
    """Return the metadata for the finite `rows`, shaped (rows, inputs); empty if there are none."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    if not len(rows):
        return {}
    return {INPUT_RANGE_KEY: np.stack([rows.min(axis=0), rows.max(axis=0)], axis=1).tolist()}


def get_input_range(model: Model) -> FloatArray | None:
    """Return the minimum and maximum of each input, shaped (inputs, 2), if they are recorded."""
    return read_input_pairs(model, INPUT_RANGE_KEY)


def read_input_pairs(model: Model, key: str) -> FloatArray | None:
    """Return `model.metadata[key]` if it is two finite numbers for each input."""
    try:
        pairs = np.array(model.metadata.get(key), dtype=np.float64)
    except TypeError, ValueError, OverflowError:
        return None  # `metadata` is free data, so the key may hold anything.
    return pairs if pairs.shape == (model.input_count, 2) and np.isfinite(pairs).all() else None
