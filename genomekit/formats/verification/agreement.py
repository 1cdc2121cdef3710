"""Comparison of an export's outputs with those of its source model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from genomekit.errors import ExportError, InputError
from genomekit.formats.verification.probes import make_probe_rows
from genomekit.formats.verification.rounding import estimate_rounding_error
from genomekit.model import Examples, Genome, Model
from genomekit.model.arrays import FloatArray
from genomekit.model.labels import get_output_names
from genomekit.runtime.comparison import compute_distances
from genomekit.runtime.network import Network

FLOAT64_TOLERANCE = 1e-9
FLOAT32_TOLERANCE = 1e-5
"""An export that declares this tolerance or more is assumed to compute in float32."""
TOLERANCES = {"float64": FLOAT64_TOLERANCE, "float32": FLOAT32_TOLERANCE}

_FLOAT32_USAGE_TOLERANCE = 1e-4

# Real rounding errors can be correlated, while the random ones of the estimate partly cancel.
_ROUNDING_MARGIN = 16


@dataclass(frozen=True)
class Agreement:
    """The result of a successful verification."""

    row_count: int
    largest_difference: float
    """The maximum over the compared outputs; relative for an output larger than 1."""
    inconclusive_row_count: int = 0
    """The rows with a differing output that rounding or overflow decides in the source too."""

    def __str__(self) -> str:
        inconclusive_count = self.inconclusive_row_count
        compared_count = self.row_count - inconclusive_count
        if not compared_count:
            return "not verified: rounding or overflow decides an output in every probe row"
        text = f"largest difference {self.largest_difference:.2g} on {compared_count} probe rows"
        if inconclusive_count:
            text += f"; in {inconclusive_count} more, rounding or overflow decides an output"
        return text


def verify_outputs(
    model: Model,
    run: Callable[[FloatArray], FloatArray],
    subject: str,
    tolerance: float = FLOAT64_TOLERANCE,
) -> Agreement:
    """Compare `run` with `model` on probe rows. Raises `ExportError` naming `subject` and a node.

    At a discontinuity, in a chaotic loop or after an overflow, correct runtimes can disagree. A
    difference above `tolerance` is accepted only if rounding noise moves `model`'s output as far.
    """
    rows, usage_row_count = make_probe_rows(model)
    expected, actual = Network(model)(rows), np.asarray(run(rows), dtype=float)
    if actual.shape != expected.shape:
        raise ExportError(f"{subject} returns the shape {actual.shape}, expected {expected.shape}")
    distances = compute_distances(actual, expected)
    with np.errstate(all="ignore"):
        differences = distances / np.fmax(1, np.abs(expected))
    is_different = ~(differences <= tolerance)
    is_float32 = tolerance >= FLOAT32_TOLERANCE
    if is_float32 and usage_row_count:
        usage = slice(usage_row_count)
        differences[usage] = _check_float32_usage(model, subject, expected[usage], actual[usage])
        is_different[usage] = False
    if is_different.any():
        dtype = np.float32 if is_float32 else np.float64
        noise = estimate_rounding_error(model, rows, expected, dtype)
        is_mismatch = is_different & (distances / _ROUNDING_MARGIN > noise)
        if is_mismatch.any():
            row, column = np.argwhere(is_mismatch)[0].tolist()
            raise ExportError(
                f"{subject} returns {actual[row, column]} at {_describe_output(model, column)}, "
                f"but the source returns {expected[row, column]} (probe row {row + 1})"
            )
        if is_float32 and is_different.any(axis=1).all():
            column = int(is_different.sum(axis=0).argmax())
            raise ExportError(
                f"{subject} matches the source on no probe row: float32 is too coarse for "
                f"{_describe_output(model, column)}"
            )
    maximum = float(differences[~is_different].max(initial=0.0))
    return Agreement(len(rows), maximum, int(is_different.any(axis=1).sum()))


def attach_examples(model: Model, rows: FloatArray) -> Model:
    """Return a copy of `model` that stores `rows` and its outputs for them, from a reset state.

    Raises `InputError` if an output is not finite.
    """
    outputs = Network(model)(rows)
    for row, column in np.argwhere(~np.isfinite(outputs)).tolist():
        raise InputError(f"example row {row + 1} gives {outputs[row, column]}, which is not finite")
    return model.replace(examples=Examples(inputs=rows.tolist(), outputs=outputs.tolist()))


def _check_float32_usage(
    model: Model, subject: str, expected: FloatArray, actual: FloatArray
) -> FloatArray:
    """Return the distances relative to each output's largest magnitude, or raise `ExportError`.

    The rows are within the network's input range. Rounding error counts as a mismatch there,
    because float64 would avoid it.
    """
    magnitudes = np.abs(expected).max(axis=0, initial=1.0, where=np.isfinite(expected))
    differences: FloatArray = compute_distances(actual, expected) / magnitudes
    row, column = map(int, np.unravel_index(differences.argmax(), differences.shape))
    if differences[row, column] > _FLOAT32_USAGE_TOLERANCE:
        raise ExportError(
            f"float32 is too coarse for {_describe_output(model, column)}: within the network's "
            f"input range, {subject} returns {actual[row, column]} but the source returns "
            f"{expected[row, column]}. Export with precision=float64."
        )
    return differences


def _describe_output(model: Model, index: int) -> str:
    name = get_output_names(model)[index]
    return f"node {model.outputs[index]} ({name})" if isinstance(model, Genome) else name
