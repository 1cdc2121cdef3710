"""The levels of detail of a node-link diagram, and the choice of those that fit the page."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from genomekit.render.canvas.shapes import MIN_FONT_SIZE
from genomekit.render.diagram.input_grid import InputGrid
from genomekit.render.network.columns import assign_columns, get_column_indexes
from genomekit.render.network.layout import (
    MAX_HEIGHT,
    NodeExtent,
    PrintArea,
    compute_width_limits,
)
from genomekit.render.network.node_style import FULL_DETAIL, DetailLevel, NodeStyle, SideLabelLimits
from genomekit.render.network.view import NetworkView
from genomekit.render.text import measure_text_width, sanitize_text
from genomekit.render.theme import Theme

_MAX_FULL_CAPTIONS = 16
_BRIEF_DETAIL = DetailLevel("brief", 14.0, 20, 20)
_TALL_LAYER_DETAIL = DetailLevel("brief", 9.5, 20, 32)
_MINIMAL_DETAILS = DetailLevel("none", 8.0, 28, 48), DetailLevel("none", 8.0, 16, 60)
_PRINT_DETAILS = (
    DetailLevel("full", 11.0, 0, 0),
    DetailLevel("brief", 10.0, 0, 0),
    DetailLevel("none", 8.0, 0, 0),
    DetailLevel("none", 6.0, 0, 0),
    DetailLevel("none", 4.0, 0, 0),
)
"""Their numbers of columns and rows depend on the page."""


class NodeArrangement(NamedTuple):
    """The style of one level of detail, the node ids in each column, and each node's extent."""

    style: NodeStyle
    columns: list[list[int]]
    extents: dict[int, NodeExtent]

    @property
    def column_heights(self) -> list[float]:
        extents = self.extents
        return [sum(extents[n].above + extents[n].below + 5 for n in c) for c in self.columns]


class NodeArranger(NamedTuple):
    """Arranges the nodes of `view`, with its inputs in `grid` if that is not None."""

    view: NetworkView
    theme: Theme
    grid: InputGrid | None
    node_fills: Mapping[int, str]

    def arrange_for_screen(self, everything: bool) -> NodeArrangement:
        """Return the highest level of detail that is legible at 1,600 pixels."""
        count = len(self.view.get_ids("hidden"))
        levels = [FULL_DETAIL] * (count <= _MAX_FULL_CAPTIONS) + [_BRIEF_DETAIL] * (count <= 160)
        levels += _MINIMAL_DETAILS
        if everything and count > _MAX_FULL_CAPTIONS:
            side = math.isqrt(count) + 1
            limits = max(3 * side, 40), max(2 * side, 32)
            levels = [DetailLevel("brief", _BRIEF_DETAIL.radius, *limits)]
        elif count > _BRIEF_DETAIL.max_rows and _has_tall_layers(self.view):
            levels.insert(0, _TALL_LAYER_DETAIL)
        for level in levels:
            arrangement = self._arrange_nodes(level)
            heights = arrangement.column_heights[1:-1]
            min_gaps, max_width = compute_width_limits(arrangement.columns, arrangement.extents)
            is_too_deep = level is FULL_DETAIL and len(heights) == level.max_columns
            is_too_tall = max(heights, default=0) > MAX_HEIGHT * 0.95
            if not (is_too_deep or is_too_tall or sum(min_gaps) > max_width):
                break
        return arrangement

    def arrange_for_print(self, area: PrintArea) -> Iterator[NodeArrangement]:
        """Yield each level of detail that fits `area`, from the highest."""
        for level in self._iterate_print_levels(area):
            arrangement = self._arrange_nodes(level)
            _, columns, extents = arrangement
            min_gaps, max_width = compute_width_limits(columns, extents, area)
            input_height, *heights, output_height = arrangement.column_heights
            io_height = max(0.0 if self.grid else input_height, output_height)
            is_smallest = level.radius == _PRINT_DETAILS[-1].radius
            max_height = area.max_height if is_smallest else max(area.preferred_height, io_height)
            is_too_tall = io_height > area.max_height or max(heights, default=0) > max_height
            # Edges need width too, so captions are dropped before the gaps are at their minimum.
            spare_width = 0.0 if is_smallest else 10.0 * len(min_gaps)
            if not is_too_tall and sum(min_gaps) + spare_width <= max_width:
                yield arrangement

    def _iterate_print_levels(self, area: PrintArea) -> Iterator[DetailLevel]:
        """Drop captions first, then subtitles, and only then merge columns and shorten names."""
        count = len(self.view.get_ids("hidden"))
        labels = self._limit_side_labels(area)
        for level in _PRINT_DETAILS[count > _MAX_FULL_CAPTIONS :]:
            level = level._replace(max_columns=count + 1, max_rows=count + 1, side_labels=labels)
            if level.radius >= 8:
                yield level
            if level.captions == "none":
                yield level._replace(side_labels=labels._replace(has_subtitles=False))
        max_rows = int(area.preferred_height / (2 * level.radius + 7))
        for name_width in labels.max_width, 0.2 * area.width:
            level = level._replace(side_labels=SideLabelLimits(name_width, 1, False))
            for max_columns in range(min(count + 1, int(area.width / 24)), 0, -1):
                if max_columns < 4 and count > 3 * max_rows // 2 and name_width == labels.max_width:
                    break
                yield level._replace(max_columns=max_columns, max_rows=max_rows)

    def _limit_side_labels(self, area: PrintArea) -> SideLabelLimits:
        """Wrap the names of inputs and outputs if there is height to spare, but not their words."""
        inputs = [] if self.grid else self.view.get_nodes("input", "collapsed", "constant")
        outputs = self.view.get_nodes("output")
        row_height = area.preferred_height / max(len(inputs), len(outputs))
        line_count, max_width = min(max(int(row_height / 16), 1), 3), 0.38 * area.width
        if line_count > 1:
            names = [sanitize_text(node.name) for node in (*inputs, *outputs)]
            widths = [measure_text_width(name, MIN_FONT_SIZE) for name in names]
            words = [measure_text_width(w, MIN_FONT_SIZE, True) for w in " ".join(names).split()]
            max_width = min(
                max_width, max(0.24 * area.width, 1.3 * max(widths) / line_count, *words)
            )
        return SideLabelLimits(max_width, line_count, True)

    def _arrange_nodes(self, level: DetailLevel) -> NodeArrangement:
        view, grid = self.view, self.grid
        style = NodeStyle(view, level, self.theme, self.node_fills)
        columns = assign_columns(view, level.max_columns, level.max_rows)
        extents = {}
        if grid:
            columns[0] = [*grid.ports] or columns[0][:1]
            extents = dict.fromkeys(columns[0], grid.extent)
            columns[0] += view.get_ids("constant")
        for column in columns:
            extents |= {n: style.measure_node(view.nodes[n]) for n in column if n not in extents}
        return NodeArrangement(style, columns, extents)


def _has_tall_layers(view: NetworkView) -> bool:
    """Return whether `view` is strictly layered, with a layer that brief detail would split."""
    columns = assign_columns(view, _TALL_LAYER_DETAIL.max_columns, _TALL_LAYER_DETAIL.max_rows)
    indexes = get_column_indexes(columns)
    return max(map(len, columns[1:-1])) > _BRIEF_DETAIL.max_rows and all(
        indexes[edge.target] == indexes[edge.source] + 1 for edge in view.edges
    )
