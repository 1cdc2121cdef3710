"""Assigning rows to training, validation and holdout sets."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from genomekit.model.arrays import FloatArray, IntArray
from genomekit.model.base import Flag, FrozenModel, Integer, Number
from genomekit.options import Options
from genomekit.tasks.options import Seed

_MAX_LOOKUP_ROWS = 16
_MAX_LOOKUP_LEVELS = 4


class SplitOptions(Options):
    """The options from which a `HoldoutSplit` is computed."""

    holdout: float = Field(default=0.2, ge=0, lt=1, description="The fraction of rows held out.")
    split_seed: Seed = Field(default=0, description="Determines which rows are held out.")


class HoldoutSplit(FrozenModel):
    """Which rows of a table are held out.

    A row is held out if the hash of its inputs is below the cutoff of its class. Equal rows thus
    stay together, and a row stays in the same set in any other file, at any position.
    """

    holdout: Annotated[Number, Field(ge=0, lt=1)]
    """The requested fraction of rows."""
    seed: Annotated[Integer, Field(ge=0)]
    cutoffs: Annotated[tuple[Number, ...], Field(min_length=1)] | None
    """One for each class. None is the split by position that version 1 files were trained with."""
    is_verified: Flag = True
    """False if an earlier training may have used the held-out rows."""

    @classmethod
    def from_rows(
        cls, rows: FloatArray, labels: IntArray, holdout: float, seed: int
    ) -> HoldoutSplit:
        """Return the split that holds out the fraction `holdout` of each class's distinct rows."""
        cutoffs = [0.0] * (int(labels.max()) + 1)
        if holdout:
            hashes = hash_rows(rows, seed)
            for label in np.unique(labels).tolist():
                sorted_hashes = np.unique(hashes[labels == label])
                cutoffs[label] = float(
                    sorted_hashes[min(round(holdout * len(sorted_hashes)), len(sorted_hashes) - 1)]
                )
        return cls(holdout=float(holdout), seed=int(seed), cutoffs=tuple(cutoffs))

    def select_rows(
        self, rows: FloatArray, targets: FloatArray, labels: IntArray
    ) -> tuple[IntArray, IntArray]:
        """Return the indices of the training rows, and of the held-out rows that duplicate none."""
        if self.cutoffs is None:
            hashes = hash_rows(np.hstack([rows, targets]), self.seed)
            is_training = ~select_by_position(labels, self.holdout, self.seed)
        else:
            hashes = hash_rows(rows, self.seed)
            is_training = hashes >= np.take(self.cutoffs, labels, mode="clip")
        is_seen = np.isin(hashes, hashes[is_training])
        return np.flatnonzero(is_seen if self.cutoffs else is_training), np.flatnonzero(~is_seen)

    def matches_rows(self, rows: FloatArray) -> bool:
        """Return whether `rows` have the exact values that the cutoffs were fitted to.

        Each cutoff is the hash of one of those rows, which rounding or rescaling would change.
        """
        cutoffs = [cutoff for cutoff in self.cutoffs or () if cutoff]
        return bool(np.isin(cutoffs, hash_rows(rows, self.seed)).all())


def hash_rows(rows: FloatArray, seed: int) -> FloatArray:
    """Return a number in [0, 1) for each row, which depends only on its values and on `seed`.

    Saved files rely on these values. Each column passes through SplitMix64's finalizer.
    """
    state = np.full(len(rows), seed, np.uint64)
    for column in rows.T:
        state = (state + 0x9E3779B97F4A7C15) ^ (column + 0.0).view(np.uint64)  # -0.0 becomes 0.0.
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9
        state = (state ^ state >> 27) * 0x94D049BB133111EB
        state ^= state >> 31
    return np.asarray((state >> 11) / 2**53)


def select_by_position(labels: IntArray, fraction: float, seed: int) -> NDArray[np.bool_]:
    """Return a mask of the random `fraction` of each class that version 1 files set aside."""
    order = np.random.default_rng(seed).permutation(len(labels))
    is_selected = np.zeros(len(order), bool)
    for label in np.unique(labels):
        members = order[labels[order] == label]
        is_selected[members[: min(round(fraction * len(members)), len(members) - 1)]] = True
    return is_selected


def assign_folds(rows: FloatArray, labels: IntArray, fold_count: int) -> IntArray:
    """Return each row's fold. Equal rows share a fold, and folds are stratified."""
    _, first_rows, groups = np.unique(hash_rows(rows, 0), return_index=True, return_inverse=True)
    ranks = np.argsort(np.argsort(labels[first_rows], kind="stable"))
    return np.asarray(ranks[groups] % fold_count)


def is_lookup_table(rows: FloatArray) -> bool:
    """Return whether `rows` enumerate all cases, like a truth table, and are not a sample.

    They do if very few are distinct, or if they hold every combination of a few levels.
    """
    distinct_count = len(np.unique(hash_rows(rows, 0)))
    if distinct_count <= _MAX_LOOKUP_ROWS:
        return True
    combination_count = 1
    for column in rows.T:
        if (level_count := len(np.unique(column))) > _MAX_LOOKUP_LEVELS:
            return False
        combination_count *= level_count
    return combination_count == distinct_count
