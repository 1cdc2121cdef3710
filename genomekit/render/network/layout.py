"""Node positions, and the waypoints at which long edges cross intermediate columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from genomekit.render.canvas.shapes import Group, compute_bounds
from genomekit.render.network.columns import get_column_indexes
from genomekit.render.network.coordinates import (
    ColumnSlot,
    CoordinateAssigner,
    SlotPair,
    compute_packed_height,
)
from genomekit.render.network.ordering import minimize_crossings

MAX_HEIGHT = 1350.0
MAX_WIDTH = 1640.0
"""Within both, the smallest text is 10 pixels high in an image 1,600 pixels long."""
_MAX_ROUTED_EDGES = 700
"""With more edges or dummy nodes, edges get no waypoints and Graphviz is not called."""
_MAX_UNBUNDLED_DUMMIES = 70
_EDGE_GAP = 1.3


class NodeExtent(NamedTuple):
    """The space that a node and its labels occupy, measured from its centre."""

    radius: float
    above: float
    below: float
    horizontal: float
    """To both sides of a hidden node, and outwards from an input or an output."""


class PrintArea(NamedTuple):
    """The space for the body of a diagram that has a physical width, in layout units."""

    width: float

    @property
    def preferred_height(self) -> float:
        return max(min(1.15 * self.width, 420.0), 0.7 * self.width)

    @property
    def max_height(self) -> float:
        """At 8 points, 150 mm in one column or two, so that the legend fits on the same page."""
        return max(min(3 * self.width, 620.0), 0.9 * self.width)

    def measure_excess(self, shapes: Group) -> float:
        """Return by how much `shapes` are wider than this area, or 0 if they fit."""
        top_left, bottom_right = compute_bounds(shapes)
        excess = (bottom_right - top_left).real - self.width
        return excess if excess > 0.5 else 0.0


class LayoutEdge(NamedTuple):
    """The endpoints of an edge, its line width, and the length reserved for its arrowhead."""

    source: int
    target: int
    width: float
    arrow_length: float = 0.0


@dataclass
class NetworkLayout:
    """Each node's position and column index by id, and each edge's waypoints from left to right."""

    positions: dict[int, complex]
    column_indexes: dict[int, int]
    waypoints: list[list[complex]]
    arc_scale: float = 1.0
    """Scales the bulge of an edge within one column."""


def compute_layout(
    columns: Sequence[Sequence[int]],
    edges: Sequence[LayoutEdge],
    extents: Mapping[int, NodeExtent],
    fixed_ys: Mapping[int, float] | None = None,
    area: PrintArea | None = None,
) -> NetworkLayout:
    """Position the node ids in `columns`, starting at x = 0 and centred on y = 0.

    `extents` has every node's size. `fixed_ys` sets the y coordinates of the first column.
    With an `area`, the layout fills its width.
    """
    fixed_ys = fixed_ys or {}
    column_indexes = get_column_indexes(columns)
    slots = {n: ColumnSlot(extents[n].above, extents[n].below, n) for n in column_indexes}
    slot_columns = [[slots[node_id] for node_id in column] for column in columns]
    endpoints = [sorted(edge[:2], key=column_indexes.__getitem__) for edge in edges]
    dummies = _insert_dummy_nodes(endpoints, column_indexes, slot_columns)
    paths = [
        [slots[left], *(dummies[index] if dummies else ()), slots[right]]
        for index, (left, right) in enumerate(endpoints)
    ]
    segments = [pair for path in paths if path[0] is not path[-1] for pair in pairwise(path)]
    for left, right in segments:
        left.neighbours.append(right)
        right.neighbours.append(left)
    _set_dummy_heights(slot_columns, edges, area.preferred_height if area else MAX_HEIGHT * 0.8)

    packed_height = max(map(compute_packed_height, slot_columns[bool(fixed_ys) :]))
    row_count = max(map(len, slot_columns))
    max_padded_height, row_height = (area.preferred_height, 30.0) if area else (680.0, 54.0)
    padded_heights = packed_height * 1.35, min(row_height * row_count, 400.0)
    height = max(packed_height, min(max(padded_heights), max_padded_height))
    height = max([height, *(2 * abs(y) for y in fixed_ys.values())])
    min_gaps, max_width = compute_width_limits(columns, extents, area)
    width = max(height * (1.25 if len(columns) > 2 else 0.9), 170.0 + 125.0 * len(min_gaps))
    if area:
        width = min(1.6 * width, max_width)
    else:
        width = min(width, max_width * min(max(1, height / MAX_HEIGHT), 12))
    width = max(width, sum(min_gaps))
    sweep_count = 30_000 // (len(segments) + len(slots))
    assigner = CoordinateAssigner(slot_columns, max(height, width / 2.2), fixed_ys, sweep_count)
    if dummies is None:
        assigner.run_sweeps(reorder=True)
        mean_rises = [0.0] * len(min_gaps)
    else:
        by_gap = _group_segments_by_gap(slot_columns, segments)
        complete_counts = [len(left) * len(right) for left, right in pairwise(slot_columns)]
        if complete_counts == [len(set(gap)) for gap in by_gap]:  # All orderings are equivalent.
            assigner.run_sweeps(reorder=False)
        else:
            _reorder_slots(slot_columns, by_gap)
            assigner.select_best_ordering(by_gap, width / len(min_gaps))
        mean_rises = [sum(abs(a.y - b.y) for a, b in gap) / (len(gap) + 3) for gap in by_gap]

    xs = list(accumulate(_distribute_width(width, min_gaps, mean_rises), initial=0.0))
    positions = {n: complex(xs[index], slots[n].y) for n, index in column_indexes.items()}
    waypoints = _get_waypoints(slot_columns, paths, edges, xs)
    return NetworkLayout(positions, column_indexes, waypoints, 0.4 if area else 1.0)


def compute_width_limits(
    columns: Sequence[Sequence[int]],
    extents: Mapping[int, NodeExtent],
    area: PrintArea | None = None,
) -> tuple[list[float], float]:
    """Return the minimum gap between each two `columns`, and the width available for all gaps."""
    left, *middle, right = (max(extents[n].horizontal for n in column) for column in columns)
    end_width, min_gap = (14.0, 22.0) if area else (35.0, 44.0)
    min_gaps = [max(a + b + 14, min_gap) for a, b in pairwise([end_width, *middle, end_width])]
    return min_gaps, (area.width if area else MAX_WIDTH) - left - right


def _distribute_width(width: float, min_gaps: list[float], mean_rises: list[float]) -> list[float]:
    """Return gaps that sum to `width`, wider where edges span more height."""
    weights = [130 + rise for rise in mean_rises]
    extras = [
        max(width * weight / sum(weights) - gap, 1e-3)
        for weight, gap in zip(weights, min_gaps, strict=True)
    ]
    scale = (width - sum(min_gaps)) / sum(extras)
    return [gap + extra * scale for gap, extra in zip(min_gaps, extras, strict=True)]


def _insert_dummy_nodes(
    endpoints: list[list[int]], column_indexes: Mapping[int, int], columns: list[list[ColumnSlot]]
) -> list[list[ColumnSlot]] | None:
    """Add dummy nodes to `columns` and return each edge's, or None if there would be too many.

    In a large network, edges with a common endpoint are bundled and share their dummy nodes.
    """
    if len(endpoints) > _MAX_ROUTED_EDGES:
        return None
    spans = [range(column_indexes[left] + 1, column_indexes[right]) for left, right in endpoints]
    degrees = Counter(
        key for pair, span in zip(endpoints, spans, strict=True) if span for key in enumerate(pair)
    )
    is_bundled = sum(map(len, spans)) > _MAX_UNBUNDLED_DUMMIES
    dummies: dict[tuple[object, int], ColumnSlot] = {}
    paths = []
    for index, (pair, span) in enumerate(zip(endpoints, spans, strict=True)):
        bundle = max(enumerate(pair), key=degrees.__getitem__) if is_bundled else index
        paths.append([dummies.setdefault((bundle, column), ColumnSlot(0, 0)) for column in span])
        for dummy in paths[-1]:
            dummy.edge_indexes.append(index)
    if len(dummies) > _MAX_ROUTED_EDGES:
        return None
    for (_, column), dummy in dummies.items():
        columns[column].append(dummy)
    return paths


def _measure_bundle(dummy: ColumnSlot, edges: Sequence[LayoutEdge]) -> float:
    return sum(edges[index].width + _EDGE_GAP for index in dummy.edge_indexes)


def _set_dummy_heights(
    columns: list[list[ColumnSlot]], edges: Sequence[LayoutEdge], max_height: float
) -> None:
    """Size each dummy node for its edges, scaled down if the column would exceed `max_height`."""
    for column in columns:
        heights = {slot: _measure_bundle(slot, edges) for slot in column if slot.node_id is None}
        max_total = max(max_height - compute_packed_height(column), 60.0)
        for dummy, height in heights.items():
            dummy.above = dummy.below = height / 2 * min(1.0, max_total / sum(heights.values()))


def _group_segments_by_gap(
    columns: list[list[ColumnSlot]], segments: list[SlotPair]
) -> list[list[SlotPair]]:
    column_indexes = get_column_indexes(columns)
    segments_by_gap: list[list[SlotPair]] = [[] for _ in columns[1:]]
    for left, right in segments:
        if column_indexes[left] != column_indexes[right]:
            segments_by_gap[column_indexes[left]].append((left, right))
    return segments_by_gap


def _reorder_slots(columns: list[list[ColumnSlot]], segments_by_gap: list[list[SlotPair]]) -> None:
    if any(len(column) > 1 for column in columns[1:-1]):
        slots = [slot for column in columns for slot in column]
        indexes = {slot: index for index, slot in enumerate(slots)}
        counts = Counter((indexes[a], indexes[b]) for gap in segments_by_gap for a, b in gap)
        order = minimize_crossings([[indexes[slot] for slot in c] for c in columns], counts)
        columns[:] = [[slots[index] for index in column] for column in order]


def _get_waypoints(
    columns: list[list[ColumnSlot]],
    paths: list[list[ColumnSlot]],
    edges: Sequence[LayoutEdge],
    xs: list[float],
) -> list[list[complex]]:
    def get_sort_key(bundle: list[int], index: int) -> tuple[float, ...]:
        # An edge that leaves its bundle earlier runs nearer to the side on which it leaves.
        path = paths[index]
        shares_left_end = paths[bundle[0]][0] is paths[bundle[-1]][0] is path[0]
        end, last_dummy = (path[-1], path[-2]) if shares_left_end else (path[0], path[1])
        side = 1 if end.y > last_dummy.y else -1
        return side, -side * len(path), end.y

    waypoints: list[list[complex]] = [[] for _ in edges]
    for x, column in zip(xs, columns, strict=True):
        for slot in column:
            bundle, total = slot.edge_indexes, _measure_bundle(slot, edges)
            y = slot.y - slot.above
            for index in sorted(bundle, key=lambda index: get_sort_key(bundle, index)):
                height = (edges[index].width + _EDGE_GAP) / total * (slot.above + slot.below)
                waypoints[index].append(complex(x, y + height / 2))
                y += height
    return waypoints
