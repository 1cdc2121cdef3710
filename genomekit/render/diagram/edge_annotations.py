"""Greedy placement of weight labels and gate markers along edges, with minimal overlap."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genomekit.render.canvas.shapes import Group, Line, RoundedBox, Text
from genomekit.render.network.edge_style import get_edge_data, locate_delay_marker
from genomekit.render.network.labels import format_edge_label
from genomekit.render.network.layout import NodeExtent
from genomekit.render.network.routing import Spline, evaluate_curve, normalize_vector
from genomekit.render.network.view import ViewEdge
from genomekit.render.theme import Theme

_MAX_WEIGHT_LABELS = 16


class AnnotationPlacer:
    """Tracks the occupied rectangles of one diagram, each as its centre and half size.

    Without `allow_overlap`, no weight is labelled unless all labels are clear of other rectangles.
    """

    def __init__(self, *, allow_overlap: bool) -> None:
        self._allow_overlap = allow_overlap
        self._occupied: list[tuple[complex, complex]] = []

    def attach_gate(self, gate_spline: Spline, edge_spline: Spline) -> Spline:
        """Return `gate_spline` with its last segment redirected to a point on `edge_spline`."""
        candidates = [evaluate_curve(edge_spline[-4:], t)[0] for t in (0.7, 0.6, 0.8, 0.38, 0.28)]
        start, (end, _) = gate_spline[-4], self._reserve_position(candidates, 6 + 6j, ())
        delta = end - start
        start_handle = normalize_vector(gate_spline[-3] - start) * max(abs(delta.real) * 0.5, 14)
        end_handle = 1j * np.sign(delta.imag) * max(abs(delta.imag) * 0.45, 12) + delta.real * 0.12
        return [*gate_spline[:-3], start + start_handle, end - complex(end_handle), end]

    def draw_weight_labels(
        self,
        lines: Sequence[tuple[ViewEdge, Line]],
        obstacles: Mapping[complex, NodeExtent],
        theme: Theme,
    ) -> list[Group]:
        """Return a label for each of `lines`, clear of `obstacles`; none if there are too many."""
        labelled = [(edge, line) for edge, line in lines if edge.change != "same"]
        is_uniform = len(labelled) > 4 and len({e.magnitude for e, _ in labelled}) == 1
        if len(labelled) > _MAX_WEIGHT_LABELS or len(lines) > 100 or is_uniform:
            return []
        for position, (_, above, below, half_width) in obstacles.items():
            centre = position + 1j * ((below - above) / 2)
            self._occupied.append((centre, complex(half_width, (below + above) / 2)))
        self._occupied += [
            (locate_delay_marker(line.points)[0], 5 + 5j) for edge, line in lines if edge.delayed
        ]
        samples = [(edge, _sample_spline(line.points)) for edge, line in lines]
        groups = []
        for edge, line in reversed(labelled):
            text = Text(0j, format_edge_label(edge), theme.foreground)
            size = (
                complex(text.width + 9, 16) if self._allow_overlap else complex(text.width + 6, 13)
            )
            if edge.source == edge.target:
                top, distance = evaluate_curve(line.points, 0.5)[0], size.real / 2 + 19
                candidates = [top + complex(distance, 3), top + complex(-distance, 3), top - 15j]
            else:
                steps = sorted(range(-8, 9), key=abs)
                candidates = [evaluate_curve(line.points, 0.5 + step / 24)[0] for step in steps]
            other_points = np.concatenate([[], *(p for other, p in samples if other is not edge)])
            position, overlap = self._reserve_position(candidates, size / 2, other_points)
            if overlap and not self._allow_overlap:
                return []
            delta = locate_delay_marker(line.points)[0] - position
            if edge.delayed and abs(delta.real) < size.real / 2 and abs(delta.imag) < 9:
                text, size = text._replace(text=f"‖ {text.text}"), size + 9  # It covers the marker.
            box = RoundedBox(0j, size, size.imag / 2, theme.background, line.colour, 0.8)
            groups.append(Group([box, text], position, "link", None, get_edge_data(edge), edge))
        return groups

    def _reserve_position(
        self, candidates: list[complex], half_size: complex, line_points: ArrayLike
    ) -> tuple[complex, float]:
        """Occupy the first candidate with the least overlap of rectangles and lines.

        Returns it, and the area that it shares with rectangles.
        """
        centres, half_sizes = np.array(self._occupied[-150:], dtype=complex).reshape(-1, 2).T
        points = np.array(candidates)[:, None]
        delta, limit = points - centres, half_sizes + half_size + (2 + 2j)
        overlaps = (limit.real - abs(delta.real)).clip(0) * (limit.imag - abs(delta.imag)).clip(0)
        delta = points - np.asarray(line_points)
        hits = (abs(delta.real) < half_size.real + 3) & (abs(delta.imag) < half_size.imag + 3)
        areas = overlaps.sum(axis=1)
        costs = areas + 4 * hits.sum(axis=1) + 1e9 * (areas > 0) * (not self._allow_overlap)
        index = int(np.argmin(costs))
        self._occupied.append((candidates[index], half_size))
        return candidates[index], float(areas[index])


def _sample_spline(spline: Spline) -> NDArray[np.complex128]:
    t = np.linspace(0, 1, 30)[:, None]
    a, b, c, d = (np.array(spline[start::3][: len(spline) // 3]) for start in range(4))
    return np.ravel(a * (1 - t) ** 3 + 3 * t * (1 - t) * (b * (1 - t) + c * t) + d * t**3)
