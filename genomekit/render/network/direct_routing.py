"""Edge routing among fixed nodes: straight, except where an edge would touch another node."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from genomekit.render.network.layout import LayoutEdge, NetworkLayout, NodeExtent
from genomekit.render.network.routing import Spline, route_edges
from genomekit.render.network.view import ViewEdge

_MIN_GAP = 7.0
"""Between an edge and the outline of a node that it passes."""


def route_direct_edges(
    edges: Sequence[ViewEdge], positions: Mapping[int, complex], radii: Mapping[int, float]
) -> dict[tuple[int, int, bool], Spline]:
    """Return a spline for each of `edges`, by key, that avoids the nodes in `radii`.

    The nodes of one column have the same x coordinate in `positions`.
    """
    xs = sorted({position.real for position in positions.values()})
    column_indexes = {node_id: xs.index(positions[node_id].real) for node_id in radii}
    obstacles = np.array([positions[node_id] for node_id in radii])
    clearance = max(radii.values()) + _MIN_GAP
    waypoints = []
    for edge in edges:
        left, right = sorted((positions[edge.source], positions[edge.target]), key=lambda p: p.real)
        waypoints.append(_find_waypoints(left, right, obstacles, clearance))
    layout = NetworkLayout(dict(positions), column_indexes, waypoints)
    layout_edges = [LayoutEdge(edge.source, edge.target, 2.0) for edge in edges]
    extents = {node_id: NodeExtent(*[radius] * 4) for node_id, radius in radii.items()}
    splines = route_edges(layout, layout_edges, extents)
    return {edge.key: spline for edge, spline in zip(edges, splines, strict=True)}


def _find_waypoints(
    left: complex, right: complex, obstacles: NDArray[np.complex128], clearance: float
) -> list[complex]:
    """Return the points between `left` and `right` that keep a path `clearance` from `obstacles`.

    Each call passes the nearest obstacle and recurses on both sides, at most once per column.
    """
    obstacles = obstacles[(left.real < obstacles.real) & (obstacles.real < right.real)]
    if not len(obstacles):
        return []
    direction = (right - left) / abs(right - left)
    offsets = ((obstacles - left) / direction).imag  # Positive below the line.
    index = np.abs(offsets).argmin()
    if abs(offsets[index]) >= clearance * 0.9:
        return []
    distance = clearance / max(direction.real, 0.6)
    point = complex(obstacles[index]) - 1j * math.copysign(distance, offsets[index])
    # Between two close nodes of the column, the middle is the best position.
    neighbours = obstacles[(obstacles.real == point.real) & (abs(obstacles - point) < distance - 1)]
    if len(neighbours):
        point = (
            complex(neighbours[abs(neighbours - obstacles[index]).argmin()] + obstacles[index]) / 2
        )
    before = _find_waypoints(left, point, obstacles, clearance)
    return [*before, point, *_find_waypoints(point, right, obstacles, clearance)]
