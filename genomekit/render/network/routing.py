"""Edge routing: a cubic Bézier spline from each edge's source through its waypoints."""

import cmath
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

from genomekit.render.canvas.shapes import Points
from genomekit.render.network.coordinates import fit_isotonic_positions
from genomekit.render.network.layout import LayoutEdge, NetworkLayout, NodeExtent

type Spline = Points
"""A start point, then two control points and an end point per segment."""

_MAX_PORT_ANGLE = math.radians(44)  # A steeper edge would cross the caption below its node.


def route_edges(
    layout: NetworkLayout, edges: Sequence[LayoutEdge], extents: Mapping[int, NodeExtent]
) -> list[Spline]:
    """Return a spline for each of `edges` in `layout`, clipped to the radii in `extents`."""
    positions, column_indexes = layout.positions, layout.column_indexes
    paths = []
    for edge, waypoints in zip(edges, layout.waypoints, strict=True):
        step = 1 if column_indexes[edge.source] < column_indexes[edge.target] else -1
        paths.append([positions[edge.source], *waypoints[::step], positions[edge.target]])
    ports = _assign_ports(column_indexes, edges, paths, extents)
    endpoints = {(edge.source, edge.target) for edge in edges}
    loop_counts: Counter[int] = Counter()
    splines = []
    for index, (edge, path) in enumerate(zip(edges, paths, strict=True)):
        source, target, _, arrow_length = edge
        radius = extents[target].radius
        if source == target:
            splines.append(_route_loop(path[0], radius, arrow_length, min(loop_counts[source], 2)))
            loop_counts[source] += 1
            continue
        source_port, target_port = ports[index, 0], ports[index, -1]
        path[0] = start = path[0] + source_port * extents[source].radius
        path[-1] = end = path[-1] + target_port * (radius + arrow_length)
        if column_indexes[source] == column_indexes[target]:
            handle = min(26 + 0.25 * abs(end - start), 80.0)
            if (target, source) in endpoints and source < target:  # Separate antiparallel arcs.
                handle += 26
            handle *= layout.arc_scale
            splines.append([start, start + source_port * handle, end + target_port * handle, end])
        else:
            splines.append(_interpolate_path(path, source_port, -target_port))
    return splines


def evaluate_curve(spline: Spline, fraction: float) -> tuple[complex, complex]:
    """Return the point and unit tangent of `spline` at `fraction` (0 to 1) of its segments."""
    segment_count = len(spline) // 3
    index = min(int(fraction * segment_count), segment_count - 1)
    t = fraction * segment_count - index
    a, b, c, d = spline[3 * index : 3 * index + 4]
    ab, bc, cd = a + (b - a) * t, b + (c - b) * t, c + (d - c) * t
    start, end = ab + (bc - ab) * t, bc + (cd - bc) * t
    return start + (end - start) * t, normalize_vector(end - start)


def get_loop_height(radius: float) -> float:
    """Return the height of a self-loop above a node with `radius`."""
    return min(radius * 1.7, 26.0)


def normalize_vector(vector: complex) -> complex:
    """Return `vector` with length 1, or the x axis if it is zero."""
    return vector / abs(vector) if vector else 1 + 0j


def _assign_ports(
    column_indexes: Mapping[int, int],
    edges: Sequence[LayoutEdge],
    paths: list[list[complex]],
    extents: Mapping[int, NodeExtent],
) -> dict[tuple[int, int], complex]:
    """Map `(edge index, 0 or -1)` to that end's direction from its node, with no crossings."""
    ends_by_side: dict[tuple[int, int], list[tuple[float, int, int]]] = defaultdict(list)
    for index, (edge, path) in enumerate(zip(edges, paths, strict=True)):
        if edge.source == edge.target:
            continue
        for node_id, other_id, end, delta in (
            (edge.source, edge.target, 0, path[1] - path[0]),
            (edge.target, edge.source, -1, path[-2] - path[-1]),
        ):
            side = -1 if column_indexes[other_id] < column_indexes[node_id] else 1
            angle = 0.7 * math.atan2(delta.imag, abs(delta.real) or 40.0)
            ends_by_side[node_id, side].append((angle, index, end))
    ports = {}
    for (node_id, side), ends in ends_by_side.items():
        ends.sort()
        radius = extents[node_id].radius
        widths = [
            max(edges[index].width + 1.5, edges[index].arrow_length * 0.9 if end else 0)
            for _, index, end in ends
        ]
        gaps = [(a + b) / 2 / (radius + 3) for a, b in pairwise(widths)]
        scale = min(1.0, 2 * _MAX_PORT_ANGLE / (sum(gaps) or 1))
        targets, gaps = [angle for angle, _, _ in ends], [gap * scale for gap in gaps]
        angles = fit_isotonic_positions(targets, gaps, -_MAX_PORT_ANGLE, _MAX_PORT_ANGLE)
        if not radius:  # Edges leave a grid cell horizontally.
            angles = [0.0] * len(ends)
        for (_, index, end), angle in zip(ends, angles, strict=True):
            ports[index, end] = complex(side * math.cos(angle), math.sin(angle))
    return ports


def _interpolate_path(path: list[complex], start_tangent: complex, end_tangent: complex) -> Spline:
    runs = [abs((b - a).real) or 1.0 for a, b in pairwise(path)]
    secants = [(b - a).imag / run for (a, b), run in zip(pairwise(path), runs, strict=True)]
    slopes = [start_tangent.imag / abs(start_tangent.real), *secants[1:]]
    slopes.append(end_tangent.imag / abs(end_tangent.real))
    # Three Gauss-Seidel iterations approximate the cubic spline with continuous curvature.
    for _ in range(3 if len(path) > 2 else 0):
        for i in range(1, len(path) - 1):
            weight = runs[i] / (runs[i - 1] + runs[i])
            left, right = 3 * secants[i - 1] - slopes[i - 1], 3 * secants[i] - slopes[i + 1]
            slope = (weight * left + (1 - weight) * right) / 2
            # Overshooting a waypoint, or crossing a column steeply, would touch a neighbour.
            limit = min(2.2 * min(abs(secants[i - 1]), abs(secants[i])) + 0.12, 1.1)
            slopes[i] = max(-limit, min(slope, limit))
    spline = [path[0]]
    for (start, end), run, end_slopes in zip(pairwise(path), runs, pairwise(slopes), strict=True):
        # Limit the handles, so that a long segment stays close to its chord.
        max_rise = abs((end - start).imag) * 0.5 + 9
        start_handle, end_handle = (
            complex(math.copysign(1, start_tangent.real), slope)
            * min(run * 0.36, max_rise / (abs(slope) or 1e-9))
            for slope in end_slopes
        )
        spline += [start + start_handle, end - end_handle, end]
    return spline


def _route_loop(centre: complex, radius: float, arrow_length: float, loop_index: int) -> Spline:
    source_port, target_port = (cmath.rect(1, -math.pi / 2 + angle) for angle in (0.62, -0.62))
    start, end = centre + source_port * radius, centre + target_port * (radius + arrow_length)
    handle = get_loop_height(radius) * 1.62 + 9 * loop_index
    return [start, start + source_port * handle, end + target_port * (handle - arrow_length), end]
