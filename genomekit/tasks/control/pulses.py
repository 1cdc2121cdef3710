"""Horizontal impulses that disturb an episode."""

import json
from collections.abc import Iterable, Mapping
from random import Random
from typing import Annotated, Any

from pydantic import NonNegativeInt, ValidatorFunctionWrapHandler, WrapValidator

MIN_INTERVAL_SECONDS, MAX_INTERVAL_SECONDS = 3.0, 7.0


def _parse_pulses(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        value = json.loads(value) if isinstance(value, str) else value
        return validate(list(value.items()) if isinstance(value, Mapping) else value)
    except ValueError:
        message = 'expected steps from 0 with finite impulses in m/s, as in {"120": 1.5}'
        raise ValueError(message) from None


Pulses = Annotated[tuple[tuple[NonNegativeInt, float], ...], WrapValidator(_parse_pulses)]
"""An option of (step, impulse) pairs, which also accepts a mapping or JSON text."""


def generate_pulses(
    strength: float, seed: int, step_count: int, step_seconds: float
) -> dict[int, float]:
    """Return impulses by step, 3 to 7 s apart, of either sign and 0.5 to 1 times `strength`."""
    rng, pulses, step = Random(seed), dict[int, float](), 0
    while True:
        step += round(rng.uniform(MIN_INTERVAL_SECONDS, MAX_INTERVAL_SECONDS) / step_seconds)
        if step >= step_count:
            return pulses
        pulses[step] = strength * rng.uniform(0.5, 1.0) * (1 if rng.random() < 0.5 else -1)


def sum_pulses(pulses: Iterable[tuple[int, float]]) -> dict[int, float]:
    """Return the total impulse by step of the (step, impulse) pairs `pulses`."""
    totals: dict[int, float] = {}
    for step, impulse in pulses:
        totals[step] = totals.get(step, 0.0) + impulse
    return totals
