"""Sampling per-step series at a simulated time."""

import math

import numpy as np

from genomekit.model.arrays import FloatArray


def count_steps(time: float, step_seconds: float) -> int:
    """Return the number of steps of `step_seconds` that are complete at `time`."""
    return int(time / step_seconds + 1e-9)


def interpolate_series(series: FloatArray, step_seconds: float, time: float) -> FloatArray:
    """Interpolate the rows of `series` at `time`, so that motion is smooth at any frame rate."""
    position = min(time / step_seconds, len(series) - 1)
    step = math.floor(position)
    row: FloatArray = series[step]
    return np.asarray(row + (series[math.ceil(position)] - row) * (position - step))
