"""The pickled observation and action spaces, of Gym or Gymnasium."""

import math
from typing import NamedTuple

import numpy as np

from genomekit.errors import InvalidError, UnsupportedError
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.custom_functions import sanitize_name
from genomekit.formats.fields import parse_integer
from genomekit.formats.plugin import MAX_IO_COUNT
from genomekit.formats.readers.stable_baselines.archive import get_mapping
from genomekit.model.arrays import FloatArray


class FlatSpace(NamedTuple):
    """A space as `gymnasium.spaces.flatten` lays it out, which is also how the policy does."""

    labels: list[str | None]
    """One for each value."""
    bounds: FloatArray | None = None
    """For a `Box`, its lower and upper bounds, shaped (2, values)."""


def read_observation_parts(space: object) -> dict[str | None, FlatSpace]:
    """Return the parts of a `Dict` space in the order of concatenation, or `{None: space}`."""
    path = "data, observation_space"
    if not (isinstance(space, PickleStub) and space.name == "Dict"):
        return {None: read_space(space, None, path)}
    parts: dict[str | None, FlatSpace] = {}
    remaining_count = MAX_IO_COUNT
    for key, part in get_mapping(space.attributes.get("spaces")).items():
        name = sanitize_name(str(key))
        parts[str(key)] = flat_space = read_space(part, name, f"{path}, {name}")
        remaining_count -= len(flat_space.labels)
        if remaining_count < 0:
            raise _make_size_error(path)
    if not parts:
        raise _make_size_error(path)
    return parts


def read_space(space: object, name: str | None, path: str) -> FlatSpace:
    """Flatten `space`. Its values are labelled if it has a `name`, or if they are one-hot.

    Raises `InvalidError` at `path` if it is invalid, and `UnsupportedError` for another class.
    """
    if not isinstance(space, PickleStub):
        message = f"expected a pickled space, got a {type(space).__name__}"
        raise InvalidError.from_problem("wrong-type", path, message, "Save the model again.")
    fields = space.attributes
    is_action = path.endswith("action_space")
    prefix = name or ("action" if is_action else "observation")
    match space.name:
        case "Box":
            bounds = _read_bounds(fields.get("low"), fields.get("high"), is_action, path)
            return FlatSpace(_label_values(name, bounds.shape[1]), bounds)
        case "MultiBinary":
            return FlatSpace(_label_values(name, math.prod(_read_sizes(fields.get("n"), path))))
        case "Discrete":
            values = range(sum(_read_sizes(fields.get("n"), path)))
            return FlatSpace([None if is_action else f"{prefix}={value}" for value in values])
        case "MultiDiscrete":
            sizes = enumerate(_read_sizes(fields.get("nvec"), path))
            return FlatSpace(
                [f"{prefix} {i}={value}" for i, size in sizes for value in range(size)]
            )
    message = f"the space {sanitize_name(space.name)} is not supported"
    hint = "Train with Box, Discrete, MultiDiscrete or MultiBinary spaces."
    raise UnsupportedError.from_problem("unsupported", path, message, hint)


def _label_values(name: str | None, count: int) -> list[str | None]:
    if count > MAX_IO_COUNT:
        raise _make_size_error("data")
    return [name if name is None or count == 1 else f"{name} {index}" for index in range(count)]


def _read_sizes(value: object, path: str) -> list[int]:
    items = value.ravel().tolist() if isinstance(value, np.ndarray) else value
    items = items if isinstance(items, list | tuple) else [items]
    sizes = [parse_integer(item) or 0 for item in items]
    if min(sizes, default=0) < 1 or sum(sizes) > MAX_IO_COUNT:
        raise _make_size_error(path)
    return sizes


def _read_bounds(low: object, high: object, is_action: bool, path: str) -> FloatArray:
    if (
        not (isinstance(low, np.ndarray) and isinstance(high, np.ndarray))
        or low.shape != high.shape
    ):
        message = "expected low and high to be arrays of one shape"
        raise InvalidError.from_problem("shape-mismatch", path, message, "Save the model again.")
    if not 0 < low.size <= MAX_IO_COUNT:
        raise _make_size_error(path)
    is_image = low.ndim == 3 and low.dtype == np.uint8 and not low.any() and (high == 255).all()
    if is_image and not is_action:
        # The saved shape does not show whether `predict` transposes the environment's images.
        message = f"the observation is an image of the shape {low.shape}"
        hint = "Train on vectors, as with gymnasium.wrappers.FlattenObservation."
        raise UnsupportedError.from_problem("unsupported", path, message, hint)
    return np.array([low.ravel(), high.ravel()], dtype=np.float64)


def _make_size_error(path: str) -> InvalidError:
    message = f"expected a space of 1 to {MAX_IO_COUNT:,} values"
    return InvalidError.from_problem("bad-value", path, message, "Save the model again.")
