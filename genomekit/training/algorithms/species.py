"""Speciation by compatibility distance (Stanley and Miikkulainen, 2002)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from genomekit.graph.columns import INNOVATION, WEIGHT
from genomekit.graph.table import GenomeTable
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.training.trainer import TrainerState, make_state, read_count

_WEIGHT_COEFFICIENT = 0.4


@dataclass(frozen=True)
class Speciation:
    """The species of one generation, whose members are in descending order of score."""

    assignments: IntArray
    """The species index of each member. The other arrays have one element for each species."""
    ids: IntArray
    best_scores: FloatArray
    stagnation_counts: IntArray
    """The generations since each of `best_scores` was reached."""
    next_id: int = 0

    @classmethod
    def make_empty(cls) -> Self:
        empty = np.empty(0, np.int64)
        return cls(empty, empty, np.empty(0), empty)

    @property
    def sizes(self) -> IntArray:
        return np.bincount(self.assignments)

    @cached_property
    def best_ranks(self) -> IntArray:
        return np.unique(self.assignments, return_index=True)[1]

    def compute_active_mask(self, max_stagnation: int) -> NDArray[np.bool_]:
        """Return which species improved within `max_stagnation`, or have the best genome."""
        return np.asarray((self.stagnation_counts < max_stagnation) | (self.best_ranks == 0))

    def assign_species(
        self,
        parents: GenomeTable | None,
        genomes: GenomeTable,
        scores: FloatArray,
        *,
        max_count: int,
        threshold: float,
        max_stagnation: int,
    ) -> Speciation:
        """Assign each of `genomes` to the nearest representative of an active species.

        A species is represented by its best member in `parents`. Below `max_count` species, the
        best genome that is farther than `threshold` from all representatives starts a new one.
        """
        metric = _CompatibilityMetric(genomes)
        active = np.flatnonzero(self.compute_active_mask(max_stagnation))
        ranks = self.best_ranks[active].tolist()
        distances = [metric.compute_distances(parents, rank) for rank in ranks] if parents else []
        nearest = np.min(distances, axis=0) if distances else np.full(len(genomes), np.inf)
        while len(distances) < max_count and (nearest > threshold).any():
            distances.append(metric.compute_distances(genomes, int((nearest > threshold).argmax())))
            nearest = np.minimum(nearest, distances[-1])
        populated, best_ranks, assignments = np.unique(
            np.argmin(distances, axis=0), return_index=True, return_inverse=True
        )
        new_count = len(distances) - len(active)
        ids = np.append(self.ids[active], self.next_id + np.arange(new_count))[populated]
        best_scores = np.append(self.best_scores[active], np.full(new_count, -np.inf))[populated]
        counts = np.append(self.stagnation_counts[active], np.zeros(new_count, np.int64))[populated]
        return Speciation(
            assignments,
            ids,
            np.maximum(best_scores, scores[best_ranks]),
            np.where(scores[best_ranks] > best_scores, 0, counts + 1),
            self.next_id + new_count,
        )

    def get_state(self) -> TrainerState:
        return make_state(
            species_of_member=self.assignments,
            species_ids=self.ids,
            species_records=self.best_scores,
            species_stalled=self.stagnation_counts,
            species_next_id=self.next_id,
        )

    @classmethod
    def from_state(cls, state: TrainerState, member_count: int) -> Self:
        """Invert `get_state`. Raises `ValueError` if `state` is not of `member_count` members."""
        assignments = state["species_of_member"].astype(np.int64).reshape(member_count)
        count = len(state["species_ids"])
        if not np.array_equal(np.unique(assignments), np.arange(count)):
            raise ValueError(f"expected each index below {count} in species_of_member")
        return cls(
            assignments,
            state["species_ids"].astype(np.int64),
            state["species_records"].reshape(count),
            state["species_stalled"].astype(np.int64).reshape(count),
            read_count(state, "species_next_id"),
        )


class _CompatibilityMetric:
    """Equation 1 with N = 1: the unmatched genes, plus the matched ones' mean weight difference."""

    def __init__(self, genomes: GenomeTable) -> None:
        connections, starts = genomes.connections, genomes.connection_starts
        self._counts, self._starts = np.diff(starts), starts[:-1]
        innovations = connections[:, INNOVATION].copy()
        self._innovations = np.unique(innovations)
        # A final gene that never matches keeps every start in range, even an empty genome's.
        self._genes = np.append(self._innovations.searchsorted(innovations), len(self._innovations))
        self._weights = np.append(connections[:, WEIGHT], 0)

    def compute_distances(self, table: GenomeTable, index: int) -> FloatArray:
        """Return the distance from each of the metric's genomes to `table[index]`."""
        connections = table.connections[slice(*table.connection_starts[index : index + 2])]
        genes = np.searchsorted(self._innovations, connections[:, INNOVATION])
        is_known = np.append(self._innovations, np.nan)[genes] == connections[:, INNOVATION]
        weights, has_gene = np.zeros((2, len(self._innovations) + 1))
        weights[genes[is_known]], has_gene[genes[is_known]] = connections[is_known, WEIGHT], 1
        is_matched = has_gene.take(self._genes)
        differences = weights.take(self._genes)
        differences -= self._weights
        np.abs(differences, out=differences)
        differences *= is_matched
        match_counts = self._sum_by_genome(is_matched)
        mean_differences = self._sum_by_genome(differences) / np.maximum(match_counts, 1)
        mismatch_counts = self._counts + len(connections) - 2 * match_counts
        return np.asarray(mismatch_counts + _WEIGHT_COEFFICIENT * mean_differences)

    def _sum_by_genome(self, values: FloatArray) -> FloatArray:
        return np.where(self._counts, np.add.reduceat(values, self._starts), 0)
