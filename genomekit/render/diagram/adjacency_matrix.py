"""A genome that is too large for a node-link diagram, as a heat map of its adjacency matrix."""

import math
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from genomekit.render.canvas.shapes import MIN_FONT_SIZE, Group, Line, Shape, Text
from genomekit.render.diagram.heat_map import compute_colour_scale, draw_heat_map, make_colour_bar
from genomekit.render.diagram.page import PageContent
from genomekit.render.diagram.subjects import AdjacencySubject
from genomekit.render.network.columns import assign_columns
from genomekit.render.network.labels import LegendEntry
from genomekit.render.network.layout import PrintArea
from genomekit.render.network.view import NetworkView, ViewEdge
from genomekit.render.text import format_count, format_number
from genomekit.render.theme import Theme

_SIDE = 720.0
_PRINT_LABEL_WIDTH, _MIN_PRINT_HEIGHT = 88.0, 160.0


def draw_adjacency_matrix(view: NetworkView, theme: Theme, area: PrintArea | None) -> PageContent:
    """Draw the edges of `view` with sources as rows and targets as columns, in dependency order."""
    input_ids, *hidden_columns, output_ids = assign_columns(view, 1, len(view.nodes))
    hidden_ids = [node_id for column in hidden_columns for node_id in column]
    sources = {"input": input_ids, "hidden node": hidden_ids}
    if not set(output_ids).isdisjoint(edge.source for edge in view.edges):
        sources["output"] = output_ids
    size = complex(_SIDE, _SIDE)
    if area:
        side = min(area.width - _PRINT_LABEL_WIDTH, area.preferred_height)
        size = complex(side, max(side, _MIN_PRINT_HEIGHT))
    targets = {"hidden node": hidden_ids, "output": output_ids}
    rows, row_bands, height = _divide_axis(sources, size.imag, has_counts=not area)
    columns, column_bands, width = _divide_axis(targets, size.real, has_counts=not area)
    matrix = np.full((height, width), np.nan)
    edges = list_matrix_edges(view)
    is_measured = any(edge.measure is not None for edge in edges)
    for edge in edges:
        value = edge.magnitude if is_measured else edge.display_value
        matrix[rows[edge.source], columns[edge.target]] = value
    theme = replace(theme, positive=theme.accent) if is_measured else theme
    scale, right, bottom = compute_colour_scale(matrix), size.real / 2, size.imag / 2
    items: list[Shape | Group] = [*draw_heat_map(matrix, scale, size, theme)]
    font_size = MIN_FONT_SIZE if area else 13
    for label, start, middle in row_bands:
        position = complex(-right - 10, middle)
        items.append(Text(position, f"from {label}", theme.foreground, font_size, "end"))
        items.append(Line([complex(-right - 6, start), complex(right, start)], theme.muted, 0.8))
    previous_end = -math.inf
    for label, start, middle in column_bands:
        text = Text(complex(middle, -bottom - 14), f"to {label}", theme.foreground, font_size)
        if area:  # The label stays within the width, and moves up if it would touch the other.
            x = min(middle, right - text.width / 2)
            y = text.position.imag - 14 * (x - text.width / 2 < previous_end + 8)
            text, previous_end = text._replace(position=complex(x, y)), x + text.width / 2
        line = Line([complex(start, -bottom - 6), complex(start, bottom)], theme.muted, 0.8)
        items += [text, line]
    note = (
        f"Too large to draw node by node: {format_count(len(edges), 'connection')} are shown as a "
        "map, with nodes in the order in which signals reach them. Where connections share a cell, "
        "it shows the strongest. Functions, biases, delays and gates are not shown."
    )
    ends = format_number(0 if is_measured else -scale), format_number(scale, signed=not is_measured)
    legend = [make_colour_bar(*ends, theme, area, is_signed=not is_measured)]
    legend[:0] = [LegendEntry([], f"{view.measure_label}:", 0)] * is_measured
    subject = AdjacencySubject(view, rows, columns, (height, width))
    return PageContent(Group(items, subject=subject), legend, [note, *view.notes])


def list_matrix_edges(view: NetworkView) -> list[ViewEdge]:
    """Return the edges that an adjacency matrix shows, with the strongest last."""
    edges = [edge for edge in view.edges if edge.enabled and edge.change != "same"]
    return sorted(edges, key=lambda edge: edge.magnitude)


def _divide_axis(
    groups: dict[str, list[int]], length: float, *, has_counts: bool
) -> tuple[dict[int, slice], list[tuple[str, float, float]], int]:
    """Return each node's cells, each group's label, start and middle, and the number of cells."""
    groups = {noun: ids for noun, ids in groups.items() if ids}
    node_count = sum(map(len, groups.values()))
    lengths = [max(round(144 * len(ids) / node_count), 18) for ids in groups.values()]
    cells, bands, total = {}, [], sum(lengths)
    boundaries = pairwise(accumulate(lengths, initial=0))
    for (noun, ids), (start, end) in zip(groups.items(), boundaries, strict=True):
        for index, node_id in enumerate(ids):
            first, stop = (start + i * (end - start) // len(ids) for i in (index, index + 1))
            cells[node_id] = slice(first, max(stop, first + 1))
        low, middle = length * (start / total), length * (start / total + end / total) / 2
        label = format_count(len(ids), noun) if has_counts else f"{noun}s".removesuffix(" nodes")
        bands.append((label, low - length / 2, middle - length / 2))
    return cells, bands, total
