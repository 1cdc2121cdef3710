"""Scoring networks on rows of inputs with targets."""

import hashlib
from collections.abc import Sequence
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from genomekit.errors import InputError
from genomekit.graph.table import GenomeTable
from genomekit.model import Model
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.options import Options
from genomekit.runtime.network import Network
from genomekit.tasks.options import FitnessOptions
from genomekit.tasks.task import Task

_MAX_ERROR = 1e12  # Also the error of an output that is not finite.


class SupervisedTask(Task):
    """Classification if there are `class_names`, and otherwise regression. See `Dataset`.

    Attributes:
        row_keys: What identifies each of the `rows`, for splits and the digest: by default the row
            itself, and for a table its cells before they are encoded.
        training_indices: The indices of the `rows` that training may use.
        scored_indices: The indices of the `rows` that give the score.
        class_colours: The colour of each class in an animation. Defaults to the theme's.
    """

    options_type: ClassVar[type[Options]] = FitnessOptions
    class_colours: Sequence[str] | None = None

    def __init__(
        self,
        rows: ArrayLike,
        targets: ArrayLike,
        input_names: Sequence[str] | None,
        output_names: Sequence[str] | None,
        class_names: Sequence[str],
        options: FitnessOptions,
    ) -> None:
        self.rows, self.targets = _convert_matrix(rows, "rows"), _convert_matrix(targets, "targets")
        self.row_keys = self.rows
        self.class_names, (target_count, output_count) = tuple(class_names), self.targets.shape
        if len(self.rows) != target_count:
            raise InputError(f"rows has {len(self.rows)} rows, but targets has {target_count}")
        if class_names and len(class_names) != max(2, output_count):
            raise InputError(
                f"targets has {output_count} columns; expected one for each of the "
                f"{len(class_names)} class_names"
            )
        if output_names is None and len(class_names) == output_count:
            output_names = class_names
        self.input_names = input_names or [f"in {i}" for i in range(self.rows.shape[1])]
        self.output_names = output_names or [f"out {i}" for i in range(output_count)]
        default = "accuracy" if class_names else "r2"
        self.fitness = options.select_fitness((default, "closeness"), default, self.name)
        self.training_indices = self.scored_indices = np.arange(len(self.rows))
        variance = self.targets.var(axis=0)
        self._fallback_variance: FloatArray = np.where(variance > 0, variance, 1.0)

    @property
    def labels(self) -> IntArray:
        """The index of each row's class."""
        return self.predict_classes(self.targets)

    @property
    def strata(self) -> IntArray:
        """The group by which a split stratifies each row: its class, or 0 in regression."""
        return self.labels if self.class_names else np.zeros(len(self.rows), np.int64)

    @property
    def one_hot_indices(self) -> list[int]:
        """The inputs that stand for a category, which training does not rescale."""
        return []

    @property
    def has_holdout(self) -> bool:
        return len(self.scored_indices) < len(self.rows)

    @staticmethod
    def predict_classes(outputs: FloatArray) -> IntArray:
        """Return the argmax of each row of `outputs`, or for one column whether it exceeds 0.5."""
        if outputs.shape[-1] == 1:
            return (outputs[..., 0] > 0.5).astype(np.int64)
        return np.asarray(outputs.argmax(axis=-1))

    def select_subset(self, indices: IntArray, fitness: str | None = None) -> Self:
        """Return a task of the rows at `indices`, with no holdout and an optional `fitness`."""
        subset = copy(self)
        subset.rows, subset.targets = self.rows[indices], self.targets[indices]
        subset.row_keys = subset.rows if self.row_keys is self.rows else self.row_keys[indices]
        subset.training_indices = subset.scored_indices = np.arange(len(indices))
        subset.fitness = fitness or self.fitness
        return subset

    def measure_inputs(self, model: Model) -> FloatArray:
        return self.rows[self.training_indices]

    def describe_data(self, role: str) -> str:
        return f"{len(self.scored_indices):,} {role} row{'s' * (len(self.scored_indices) > 1)}"

    def compute_digest(self) -> str:
        return hashlib.sha256(self.row_keys.tobytes() + self.targets.tobytes()).hexdigest()[:16]

    def score_outputs(self, outputs: FloatArray, targets: FloatArray) -> FloatArray:
        """Return the fitness of `outputs`, shaped (..., row count, output count), on `targets`."""
        if self.fitness == "accuracy":
            is_correct = self.predict_classes(outputs) == self.predict_classes(targets)
            return np.asarray((is_correct & ~np.isnan(outputs).any(axis=-1)).mean(axis=-1))
        variance = targets.var(axis=0)
        variance = np.where(variance > 0, variance, self._fallback_variance)
        errors = (np.square(outputs - targets).mean(axis=-2) / variance).mean(axis=-1)
        errors = np.fmin(errors, _MAX_ERROR)
        return np.asarray(1 - errors if self.fitness == "r2" else 1 / (1 + errors))

    def score(self, model: Model) -> float:
        self.check_compatibility(model)
        outputs = Network(model)(self.rows[self.scored_indices])
        with np.errstate(all="ignore"):
            return float(self.score_outputs(outputs, self.targets[self.scored_indices]))

    def score_batch(self, batch: GenomeTable, threads: int | None = None) -> FloatArray:
        from genomekit.runtime.simd.population import run_population_kernel
        from genomekit.tasks.data.kernel import evaluate_rows

        self.check_compatibility(batch)
        rows, targets = self.rows[self.scored_indices], self.targets[self.scored_indices]

        def score_block(packed: Any, block: int, values: Any, terms: Any, scores: Any) -> None:
            outputs = np.empty((batch.output_count * len(rows), scores.shape[1]))
            evaluate_rows(packed, block, values, terms, outputs, rows)
            with np.errstate(all="ignore"):
                lane_outputs = outputs.reshape(batch.output_count, len(rows), -1).T
                scores[block] = self.score_outputs(lane_outputs, targets)

        return run_population_kernel(score_block, batch, threads=threads)


def _convert_matrix(values: ArrayLike, name: str) -> FloatArray:
    try:
        matrix = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    if matrix.ndim not in (1, 2) or not matrix.size:
        raise InputError(f"{name} must be a non-empty 1-D or 2-D array, not shape {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise InputError(f"{name} must be finite, but contains {matrix[~np.isfinite(matrix)][0]}")
    return matrix.reshape(len(matrix), -1)
