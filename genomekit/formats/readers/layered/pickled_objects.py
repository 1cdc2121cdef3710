"""What the readers of pickled estimators and policies share: typed attributes and options."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from genomekit.errors import InvalidError
from genomekit.formats.fields import truncate_repr
from genomekit.formats.plugin import ImportContext
from genomekit.model import Provenance
from genomekit.model.arrays import FloatArray

NO_VALUE = "none"
"""The value of an option that declines a preprocessing step."""


def _normalize_reference(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, int):
        return NO_VALUE if value is False else str(value)
    is_declined = isinstance(value, str) and value.lower() in (NO_VALUE, "no", "false")
    return NO_VALUE if is_declined else value


Reference = Annotated[str, BeforeValidator(_normalize_reference)]
"""An option's value: a path, a key, an index, or `NO_VALUE`."""


def parse_array(value: object, path: str, shape: tuple[int | None, ...]) -> FloatArray:
    """Return `value` as finite floats. None in `shape` matches any size above 0.

    Raises `InvalidError` at `path` for anything else.
    """
    if type(value) in (int, float) and abs(value) < 1e308:  # type: ignore[arg-type]
        value = np.array([value], dtype=np.float64)
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "fiu":
        message = f"expected an array of numbers, got {truncate_repr(value)}"
        raise InvalidError.from_problem("wrong-type", path, message, "Save the fitted model.")
    sizes = zip(shape, value.shape, strict=False)
    if value.ndim != len(shape) or not value.size or any(a not in (None, b) for a, b in sizes):
        message = f"expected the shape {str(shape).replace('None', 'n')}, got {value.shape}"
        raise InvalidError.from_problem("shape-mismatch", path, message, "Save the model again.")
    if not np.isfinite(value).all():
        message, hint = "the array has a value that is not finite", "Training may have diverged."
        raise InvalidError.from_problem("not-finite", path, message, hint)
    return value.astype(np.float64)


def is_enabled(value: object) -> bool:
    """Return the truth value of a flag, which may have any type in a corrupt file."""
    return isinstance(value, int | float | str) and bool(value)


def build_portable_provenance(context: ImportContext, tool: str, release: object) -> Provenance:
    """Return the provenance of `context`, without the directories of the paths in its options."""
    options = {
        name: [Path(item).name for item in value] if isinstance(value, list) else Path(value).name
        for name, value in context.options.items()
    }
    version = release.strip()[:40] if isinstance(release, str) and release.isascii() else None
    return replace(context, options=options).build_provenance(tool, version or None)
