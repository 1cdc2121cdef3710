"""Coordinate assignment: the y coordinate of each node and dummy node within its column."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, repeat

import numpy as np

MIN_ROW_GAP = 5.0


@dataclass(eq=False, slots=True)
class ColumnSlot:
    """A node, or a dummy node (`node_id` is None) for the edges that cross the column there."""

    above: float
    below: float
    node_id: int | None = None
    y: float = 0.0
    neighbours: list[ColumnSlot] = field(default_factory=list)
    edge_indexes: list[int] = field(default_factory=list)


type SlotPair = tuple[ColumnSlot, ColumnSlot]


@dataclass
class CoordinateAssigner:
    """Moves each slot to the barycentre of its neighbours in repeated sweeps, without overlaps."""

    columns: list[list[ColumnSlot]]
    height: float
    fixed_ys: Mapping[int, float]
    sweep_count: int

    def run_sweeps(self, *, reorder: bool) -> None:
        """Set every slot's `y`. With `reorder`, also sort the hidden columns by barycentre."""
        for column in self.columns:
            max_padding = max(self.height / (len(column) + 1), 60.0)
            self._position_column(column, [0.0] * len(column), 1.0, max_padding)
        for slot in self.columns[0]:
            slot.y = self.fixed_ys.get(slot.node_id or 0, slot.y)
        for sweep in range(max(2, min(self.sweep_count, 10))):
            for column in self.columns[1:-1][:: -1 if sweep % 2 else 1]:
                barycentres = {
                    slot: sum([other.y for other in slot.neighbours]) / len(slot.neighbours)
                    if slot.neighbours
                    else slot.y
                    for slot in column
                }
                if reorder:
                    column.sort(key=barycentres.__getitem__)
                target_ys = [barycentres[slot] for slot in column]
                self._position_column(column, target_ys, 0.68, max(self.height / 9, 44.0))

    def select_best_ordering(self, segments_by_gap: list[list[SlotPair]], pitch: float) -> None:
        """Evaluate four node orderings and keep the one with the lowest cost.

        The ordering with the fewest crossings can have long detours, and Graphviz, which only
        swaps neighbours, can leave all hidden columns reversed. `pitch` is the mean column gap.
        """
        candidates = []
        for variant in ("reversed", "original", "barycentre", "from outputs"):
            if variant in ("reversed", "original"):
                for column in self.columns[1:-1]:
                    column.reverse()
            if variant == "from outputs":
                self._sort_from_outputs(segments_by_gap)
            self.run_sweeps(reorder=variant == "barycentre")
            cost = sum(_compute_layout_cost(segments, pitch) for segments in segments_by_gap)
            ys_by_column = [{slot: slot.y for slot in column} for column in self.columns]
            candidates.append(((round(cost, 6), variant == "reversed"), ys_by_column))
        _, ys_by_column = min(candidates, key=lambda candidate: candidate[0])
        for column, ys in zip(self.columns, ys_by_column, strict=True):
            column[:] = ys
            for slot in column:
                slot.y = ys[slot]

    def _sort_from_outputs(self, segments_by_gap: list[list[SlotPair]]) -> None:
        for column, segments in zip(self.columns[-2:0:-1], reversed(segments_by_gap), strict=False):
            successor_ys = defaultdict(list)
            for slot, successor in segments:
                successor_ys[slot].append(successor.y)
            for slot, ys in successor_ys.items():
                slot.y = 0.9 * sum(ys) / len(ys) + 0.1 * slot.y
            column.sort(key=lambda slot: slot.y)

    def _position_column(
        self, column: list[ColumnSlot], target_ys: list[float], fraction: float, max_padding: float
    ) -> None:
        """Move the slots towards `target_ys`, using `fraction` of the spare height as padding."""
        pairs = list(pairwise(column))
        # Dummy nodes need less padding than nodes.
        factors = [0.2 + 0.4 * sum(slot.node_id is not None for slot in pair) for pair in pairs]
        spare_height = max(self.height - compute_packed_height(column), 0.0)
        padding = min(spare_height * fraction / (sum(factors) or 1), max_padding)
        gaps = [
            upper.below + lower.above + MIN_ROW_GAP + padding * factor
            for (upper, lower), factor in zip(pairs, factors, strict=True)
        ]
        # A bend is more visible in a wide bundle than in a single edge.
        weights = [len(slot.edge_indexes) or 1.0 for slot in column]
        low, high = -self.height / 2 + column[0].above, self.height / 2 - column[-1].below
        ys = fit_isotonic_positions(target_ys, gaps, low, high, weights)
        for slot, y in zip(column, ys, strict=True):
            slot.y = y


def fit_isotonic_positions(
    targets: Sequence[float],
    gaps: Sequence[float],
    low: float,
    high: float,
    weights: Sequence[float] | None = None,
) -> list[float]:
    """Return the ordered positions nearest to `targets`, `gaps` apart and from `low` to `high`.

    This is isotonic regression with `weights`, by the pool adjacent violators algorithm.
    """
    offsets = list(accumulate(gaps, initial=0.0))
    pools: list[tuple[float, float, int]] = []
    for target, offset, weight in zip(targets, offsets, weights or repeat(1.0), strict=False):
        mean, count = target - offset, 1
        while pools and pools[-1][0] > mean:
            other_mean, other_weight, other_count = pools.pop()
            weight, count = weight + other_weight, count + other_count
            mean += (other_mean - mean) * other_weight / weight
        pools.append((mean, weight, count))
    starts: list[float] = []
    for mean, _, count in pools:
        starts += [max(min(mean, high - offsets[-1]), low)] * count
    return [start + offset for start, offset in zip(starts, offsets, strict=True)]


def compute_packed_height(column: list[ColumnSlot]) -> float:
    """Return the height of `column` with minimal gaps."""
    return sum(slot.above + slot.below + MIN_ROW_GAP for slot in column) - MIN_ROW_GAP


def _compute_layout_cost(segments: list[SlotPair], pitch: float) -> float:
    """Return the number of crossings among `segments` plus a penalty on their squared slopes."""
    left, right = np.array([[slot.y for slot, _ in segments], [slot.y for _, slot in segments]])
    crossing_count = np.count_nonzero((left[:, None] < left) & (right[:, None] > right))
    return float(crossing_count + 1.5 * np.square((right - left) / pitch).sum())
