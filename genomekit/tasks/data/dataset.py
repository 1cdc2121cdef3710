"""A user's arrays as a task, with a holdout set."""

import warnings
from collections.abc import Collection, Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from genomekit.errors import GenomekitWarning, InputError
from genomekit.model import TaskRecord
from genomekit.tasks.data.splits import HoldoutSplit, SplitOptions, hash_rows, is_lookup_table
from genomekit.tasks.data.supervised import SupervisedTask
from genomekit.tasks.options import FitnessOptions
from genomekit.tasks.task import Purpose

SPLIT_KEY = "split"
"""The recorded option that holds the fields of a `HoldoutSplit`."""


class Dataset(SupervisedTask):
    """Classification if there are `class_names`, and otherwise regression.

    Args:
        rows: The inputs, shaped (row count, input count).
        targets: The expected outputs, shaped (row count, output count) or (row count,). A
            classifier has one output per class, or for two classes one output thresholded at 0.5.
        fitness: "accuracy" for classification or "r2" for regression, or else "closeness".
        holdout: The fraction of rows that is excluded from training and gives the score.
        split_seed: Determines which rows are held out.

    Raises:
        InputError: The arrays are not finite, differ in length, or are too short for `holdout`.
        UsageError: `fitness`, `holdout` or `split_seed` is invalid.
    """

    def __init__(
        self,
        rows: ArrayLike,
        targets: ArrayLike,
        *,
        name: str = "dataset",
        input_names: Sequence[str] | None = None,
        output_names: Sequence[str] | None = None,
        class_names: Sequence[str] = (),
        fitness: str | None = None,
        holdout: float = 0.0,
        split_seed: int = 0,
    ) -> None:
        self.name, owner = name, f"the task {name}"
        fitness_options = FitnessOptions.parse({"fitness": fitness}, owner)
        super().__init__(rows, targets, input_names, output_names, class_names, fitness_options)
        options = SplitOptions.parse({"holdout": holdout, "split_seed": split_seed}, owner)
        holdout = options.holdout
        split = HoldoutSplit.from_rows(self.row_keys, self.strata, holdout, options.split_seed)
        # A case that is held out of a lookup table cannot be learnt, and its duplicates would leak.
        is_exhaustive = holdout and self._has_duplicates() and is_lookup_table(self.row_keys)
        self._apply_split(split.replace(cutoffs=(0.0,)) if is_exhaustive else split)
        if holdout and not (is_exhaustive or self.has_holdout):
            raise InputError(
                f"{name} has too few rows ({len(self.rows)}) for holdout={holdout}; set holdout=0"
            )

    def create_record(self, score: float) -> TaskRecord:
        options = self.get_options()
        if self.split.cutoffs is not None:
            options[SPLIT_KEY] = self.split.model_dump(mode="json", exclude_defaults=True)
        return super().create_record(score).replace(options=options, data=self.compute_digest())

    def exclude_recorded_data(
        self, record: TaskRecord | None, purpose: Purpose, option_names: Collection[str]
    ) -> Self:
        if record and purpose == "resume" and self.split.holdout:
            # Training compares the digests later, and rejects other rows.
            return self.inherit_split(record, is_requested=True, is_same_data=True)
        if not self.has_holdout:
            return self
        # Version 1 recorded only the name of an array dataset, and no digest.
        is_same_data = record is not None and record.data == self.compute_digest()
        if purpose == "score":
            if record and (is_same_data if record.data else record.name == self.name):
                return self.inherit_split(record, is_requested=True, is_same_data=True)
            return self
        if record and (record.data is not None or record.name == Path(self.name).name):
            is_requested = self._is_split_requested(option_names)
            return self.inherit_split(record, is_requested=is_requested, is_same_data=is_same_data)
        task = copy(self)
        task.split = self.split.replace(is_verified=False)
        return task

    def inherit_split(self, record: TaskRecord, *, is_requested: bool, is_same_data: bool) -> Self:
        """Return a copy that holds out only rows on which the network of `record` never trained.

        The recorded split is used unchanged, unless this task's split `is_requested` and differs.
        `is_same_data` means that the network was trained on exactly these rows.
        """
        current, recorded = self.split, self._read_split(record)
        classes = record.options.get("classes", list(self.class_names))
        if recorded.cutoffs and classes != list(self.class_names):
            recorded = recorded.replace(cutoffs=(min(recorded.cutoffs),))
        is_same_split = (current.holdout, current.seed) == (recorded.holdout, recorded.seed)
        if (is_same_split or not is_requested) and (recorded.cutoffs or is_same_data):
            split = recorded
        elif recorded.cutoffs and current.cutoffs and current.seed == recorded.seed:
            limits = np.take(recorded.cutoffs, range(len(current.cutoffs)), mode="clip")
            split = current.replace(cutoffs=np.minimum(current.cutoffs, limits).tolist())
        else:
            split = current.replace(cutoffs=(0.0,))
        task = copy(self)
        is_verified = recorded.is_verified and (
            is_same_data or recorded.matches_rows(self.row_keys)
        )
        task._apply_split(split.replace(is_verified=is_verified))
        if self.has_holdout and not task.has_holdout:
            message = f"the network may have trained on any row of {self.name}, so none is held out"
            warnings.warn(message, GenomekitWarning, stacklevel=2)
        return task

    def describe_scored_rows(self) -> str:
        kind = "held-out rows" if self.split.is_verified else "rows that the start may have seen"
        return f"{len(self.scored_indices)} {kind if self.has_holdout else 'training rows'}"

    def describe_scoring(self, record: TaskRecord | None) -> str | None:
        if record and record.data and (self.has_holdout or record.data == self.compute_digest()):
            return f"on the {self.describe_scored_rows()}, of {len(self.rows)} in all"
        if self.has_holdout:
            return f"on a sample of {len(self.scored_indices)} rows of {len(self.rows)}"
        return None

    def _is_split_requested(self, option_names: Collection[str]) -> bool:
        """Return whether the user chose the split. An array dataset has none by default."""
        return True

    def _read_split(self, record: TaskRecord) -> HoldoutSplit:
        """Return the split of `record`. Version 1 recorded none for arrays, so they keep theirs."""
        fields: Any = record.options.get(SPLIT_KEY)
        if isinstance(fields, dict):
            return HoldoutSplit(**fields)
        return self.split.replace(cutoffs=None)

    def _apply_split(self, split: HoldoutSplit) -> None:
        self.split = split
        self.training_indices = self.scored_indices = np.arange(len(self.rows))
        if split.holdout:
            training, held_out = split.select_rows(self.row_keys, self.targets, self.strata)
            if len(training):
                self.training_indices = training
            if len(training) and len(held_out):
                self.scored_indices = held_out

    def _has_duplicates(self) -> bool:
        return len(np.unique(hash_rows(self.row_keys, 0))) < len(self.rows)
