"""The flat sequences of numbers that a user's functions exchange."""

import reprlib
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from genomekit.errors import UsageError


def convert_scalar(value: Any) -> Any:
    """Return a NumPy scalar or 0-D array as a Python value, and anything else unchanged."""
    return value.item() if isinstance(value, np.generic | np.ndarray) and not value.ndim else value


def convert_numbers(values: Any, subject: str) -> tuple[float, ...]:
    """Return the sequence `values` as a tuple of Python numbers. A named tuple keeps its class.

    Raises:
        UsageError: `values`, which `subject` names, is not a flat sequence of real numbers.
    """
    is_sequence = isinstance(values, Sequence) or np.ndim(values) == 1
    numbers: list[Any] = list(map(convert_scalar, values)) if is_sequence else [None]
    if not all(isinstance(number, Real) for number in numbers):
        raise UsageError(
            f"expected {subject} to be a flat tuple of numbers, got {reprlib.repr(values)}"
        )
    return getattr(values, "_make", tuple)(numbers)
