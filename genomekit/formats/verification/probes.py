"""The input rows on which an export is compared with its source."""

import math

import numpy as np

from genomekit.model import Genome, LayeredModel, Model
from genomekit.model.arrays import FloatArray
from genomekit.model.input_range import get_input_range

_MAX_EXAMPLE_ROWS = 100
_RANGE_ROW_COUNT = 64
_MIN_STANDARDIZING_BIAS = 100.0
"""A bias of this size is only plausible if it cancels inputs that are far from 0."""


def make_probe_rows(model: Model) -> tuple[FloatArray, int]:
    """Return rows shaped (row_count, input_count), and the number of leading usage rows.

    Usage rows are `model`'s examples and samples of its input range. Small, integer and large
    inputs follow. The result is deterministic.
    """
    rng, width = np.random.default_rng(0), model.input_count
    startup_call_count = (
        max(node.start for node in model.nodes) // model.steps if isinstance(model, Genome) else 0
    )
    general_rows = [
        rng.uniform(-1, 1, (47 + startup_call_count, width)),
        np.zeros((1, width)),
        rng.integers(0, 2, (16, width)),
        rng.normal(size=(36, width)) * np.geomspace(0.01, 500, 36)[:, None],
    ]
    examples = np.reshape(model.examples.inputs if model.examples else (), (-1, width))
    usage_rows = [examples[:: max(1, math.ceil(len(examples) / _MAX_EXAMPLE_ROWS))]]
    bounds = get_input_range(model)
    if bounds is None and not len(examples):
        bounds = _estimate_input_range(model)
    if bounds is not None:
        fractions = rng.uniform(size=(_RANGE_ROW_COUNT, width))
        usage_rows.append(bounds[:, 0] * (1 - fractions) + bounds[:, 1] * fractions)
    return np.vstack([*usage_rows, *general_rows]), sum(map(len, usage_rows))


@np.errstate(all="ignore")
def _estimate_input_range(model: Model) -> FloatArray | None:
    """Return the range that a standardization folded into `model` implies, if it is far from 0."""
    if isinstance(model, LayeredModel):
        weights, biases = model.layers[0].weights, model.layers[0].biases
        max_bias, radius = np.abs(biases).max(), 1 / np.abs(weights).max(axis=1)
        radius[~np.isfinite(radius)] = 0
        if max_bias < _MIN_STANDARDIZING_BIAS:
            return None
        centre = radius * np.linalg.lstsq((radius[:, None] * weights).T, -biases)[0]
    else:
        activations = [model.node_by_id[node_id].activation for node_id in model.inputs]
        scales, shifts = np.transpose([(item.in_scale, item.in_shift) for item in activations])
        max_bias, radius, centre = np.abs(shifts).max(), 1 / np.abs(scales), -shifts / scales
    bounds = np.stack([centre - radius, centre + radius], axis=1)
    return bounds if max_bias >= _MIN_STANDARDIZING_BIAS and np.isfinite(bounds).all() else None
