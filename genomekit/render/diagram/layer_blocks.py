"""A wide layered model as one bar per layer, with a heat map of each weight matrix."""

import math
from dataclasses import replace
from itertools import accumulate, batched, zip_longest

import numpy as np

from genomekit.model import Layer, LayeredModel
from genomekit.model.arrays import FloatArray
from genomekit.model.labels import get_input_names, get_output_names
from genomekit.render.canvas.shapes import (
    MIN_FONT_SIZE,
    Anchor,
    Group,
    Line,
    RoundedBox,
    Shape,
    Text,
)
from genomekit.render.diagram import heat_map
from genomekit.render.diagram.block_geometry import (
    NAME_ROW_HEIGHT,
    BlockGeometry,
    compute_print_geometry,
    compute_screen_geometry,
)
from genomekit.render.diagram.input_grid import GridCells
from genomekit.render.diagram.page import PageContent
from genomekit.render.diagram.subjects import BarSubject, MatrixSubject
from genomekit.render.network.colouring import Colouring
from genomekit.render.network.edge_style import make_arrowhead
from genomekit.render.network.labels import LegendEntry
from genomekit.render.network.layout import PrintArea
from genomekit.render.text import format_count, format_number, truncate_text
from genomekit.render.theme import Theme, mix_colours


def draw_layer_blocks(
    model: LayeredModel,
    theme: Theme,
    cells: GridCells | None,
    values: FloatArray | None,
    area: PrintArea | None,
    *,
    everything: bool,
    colouring: Colouring | None,
) -> PageContent:
    """Draw `model`. Bars show the neuron `values`, or else the biases.

    With `cells`, the first weight matrix is drawn as one input image per neuron. If
    `colouring` has numbers for connections, `model` has those in place of its weights.
    """
    if area:
        geometry = compute_print_geometry(model, area, everything, cells is not None)
    else:
        geometry = compute_screen_geometry(model, everything)
    sizes, layer_count, count = model.sizes, len(model.layers), len(geometry.map_widths)
    vectors = [None, *(layer.biases for layer in model.layers)]
    if values is not None:
        vectors = [*np.split(values, list(accumulate(sizes))[:-1])]
    measure_theme, notes = replace(theme, positive=theme.accent), list[str]()
    measure_label = colouring.label if colouring and colouring.connections is not None else None
    map_theme, bar_themes = theme if measure_label is None else measure_theme, [theme] * len(sizes)
    if colouring and (measures := colouring.get_measures("inputs", sizes[0])) is not None:
        vectors[0], bar_themes[0] = np.nan_to_num(measures).clip(0), measure_theme
        scale = format_number(heat_map.compute_colour_scale(measures.clip(0)))
        notes.append(f"The first bar shows the inputs' {colouring.label}, from 0 to {scale}.")

    items: list[Shape | Group] = []
    top = 0.0
    for indexes in batched(range(count), geometry.layers_per_row, strict=False):
        bar_indexes = [*indexes, indexes[-1] + 1]
        maps = [
            _draw_map(model.layers[i], i, cells, geometry, map_theme, measure_label, notes)
            for i in indexes
        ]
        heights = [geometry.bar_heights[i] for i in bar_indexes] + [size.imag for _, size in maps]
        row_height = max(geometry.min_row_height, *heights)
        position = 1j * (top + row_height / 2)
        for index, block in zip_longest(bar_indexes, maps):
            bar = _draw_bar(model, index, vectors[index], geometry, row_height, bar_themes[index])
            items.append(replace(bar, offset=position))
            if block:
                group, size = block
                items.append(replace(group, offset=position + size.real / 2 + geometry.gap))
                position += size.real + 2 * geometry.gap
        top += row_height + geometry.row_gap

    quantity = "biases" if values is None else "values"
    notes = [
        f"Maps have a row for each source and a column for each target. Bars show {quantity}.",
        *dict.fromkeys(notes),
    ]
    if count < layer_count:
        notes.append(f"The last {layer_count - count:,} of {layer_count:,} layers are not shown.")
    if measure_label is None:
        legend = [heat_map.make_colour_bar("− scale", "+ scale", theme, area)]
    else:
        colour_bar = heat_map.make_colour_bar("0", "scale", map_theme, area, is_signed=False)
        legend = [LegendEntry([], f"{measure_label}:", 0), colour_bar]
    return PageContent(Group(items), legend, notes)


def format_layer_activation(layer: Layer) -> str:
    """Return the name of the activation of `layer`, including its softmax."""
    name, softmax_name = layer.activation.name or str(layer.activation), layer.softmax_name
    if not softmax_name:
        return name
    return softmax_name if name == "identity" else f"{name}, {softmax_name}"


def _draw_map(
    layer: Layer,
    index: int,
    cells: GridCells | None,
    geometry: BlockGeometry,
    theme: Theme,
    measure_label: str | None,
    notes: list[str],
) -> tuple[Group, complex]:
    """Return the heat map of `layer` around the origin, and its size. Append to `notes`."""
    size = complex(geometry.map_widths[index], geometry.bar_heights[index])
    weights, (source_count, target_count) = layer.weights, layer.weights.shape
    caption, subject = f"{source_count:,} × {target_count:,}", MatrixSubject(index, layer)
    if index == 0 and cells is not None:
        indexes = np.arange(weights.size, dtype=float).reshape(weights.shape)
        max_side = 500
        if geometry.is_print:  # A last, partial column of tiles must fit too.
            max_side = max(int(geometry.max_mosaic_size.real * 1.25) - max(cells.shape), 0)
        subject = subject._replace(tile_indexes=_tile_weights(indexes, cells, max_side)[0])
        weights, tile_count = _tile_weights(layer.weights, cells, max_side)
        size, limit = complex(weights.shape[1], weights.shape[0]), geometry.max_mosaic_size
        size *= min(limit.real / size.real, limit.imag / size.imag)
        if geometry.is_print:  # The captions need their width.
            size = complex(max(size.real, min(limit.real, 50)), size.imag)
        notes.append("The first map has a tile for each unit, with its weights from the image.")
        if tile_count < target_count:
            notes.append(f"Of its {target_count:,} units, {tile_count:,} are shown.")
    matrix = heat_map.downsample_matrix(weights, size * 1.25)
    if matrix.shape != weights.shape:
        notes.append("Where weights share a cell, it shows the strongest.")
    scale, half_width = heat_map.compute_colour_scale(matrix), size.real / 2
    shapes: list[Shape | Group] = [*heat_map.draw_heat_map(matrix, scale, size, theme)]
    if geometry.is_print:
        shapes.append(make_arrowhead(half_width + 3.5, 1, 5.5, theme.muted))
    else:
        shapes += [
            Line([-half_width - 40, -half_width - 9], theme.muted, 1.4),
            Line([half_width + 7, half_width + 34], theme.muted, 1.4),
            make_arrowhead(half_width + 33, 1, 8, theme.muted),
        ]
    y, sign = size.imag / 2 + (10 if geometry.is_print else 16), "±" * (measure_label is None)
    shapes.append(Text(1j * y, caption, theme.foreground))
    shapes.append(Text(1j * (y + 15), f"scale {sign}{format_number(scale)}", theme.muted))
    low, high = layer.weights.min(), layer.weights.max()
    tooltip = f"{caption}\n{measure_label or 'weights'} from {low:.4g} to {high:.4g}"
    return Group(shapes, 0j, "link", tooltip, {"source": index, "target": index + 1}, subject), size


def _draw_bar(
    model: LayeredModel,
    index: int,
    vector: FloatArray | None,
    geometry: BlockGeometry,
    row_height: float,
    theme: Theme,
) -> Group:
    """Return the bar for `model.sizes[index]` neurons, with their names if they fit."""
    height, is_print = geometry.bar_heights[index], geometry.is_print
    size, count = complex(geometry.bar_width, height), model.sizes[index]
    noun = "input" if index == 0 else "output" if index == len(model.layers) else "unit"
    heading = format_count(count, noun)
    activation = format_layer_activation(model.layers[index - 1]) if index else ""
    if vector is None:
        shapes: list[Shape] = [
            RoundedBox(0j, size, 0, mix_colours(theme.background, theme.muted, 0.3))
        ]
    else:
        matrix = heat_map.downsample_matrix(vector[:, None], size)
        shapes = heat_map.draw_heat_map(matrix, heat_map.compute_colour_scale(matrix), size, theme)
    shapes.append(RoundedBox(0j, size, 2, None, theme.foreground, 0.9 if is_print else 1.3))
    # In print a heading is wider than the gap, so it is above the highest map of the row.
    y, line_height = (-row_height / 2 - 10, 14) if is_print else (-height / 2 - 14, 17)
    if activation:
        label = truncate_text(activation, MIN_FONT_SIZE, 72 if is_print else 90)
        shapes.append(Text(1j * y, label, theme.muted))
    heading_size, name_size = (MIN_FONT_SIZE, MIN_FONT_SIZE) if is_print else (13, 12.5)
    y -= line_height * (is_print or bool(activation))
    shapes.append(Text(1j * y, heading, theme.foreground, heading_size, bold=True))
    if noun != "unit" and geometry.max_name_width and count * NAME_ROW_HEIGHT <= height:
        x = (geometry.bar_width / 2 + geometry.name_gap) * (1 if index else -1)
        anchor: Anchor = "start" if index else "end"
        for row, name in enumerate(get_output_names(model) if index else get_input_names(model)):
            point = complex(x, height * ((row + 0.5) / count - 0.5))
            label = truncate_text(name, name_size, geometry.max_name_width)
            shapes.append(Text(point, label, theme.foreground, name_size, anchor))
    tooltip = f"{heading}\n{activation}".strip()
    return Group([*shapes], 0j, "node", tooltip, {"id": index}, BarSubject(index))


def _tile_weights(weights: FloatArray, cells: GridCells, max_side: int) -> tuple[FloatArray, int]:
    """Return a mosaic of the first columns of `weights`, shaped as `cells`, and their count."""
    height, width = cells.shape[0] + 1, cells.shape[1] + 1
    count = max(1, min(weights.shape[1], 400, max_side**2 // (height * width)))
    column_count = min(count, math.ceil(math.sqrt(count * height / width)))
    row_count = math.ceil(count / column_count)
    tiles = np.full((row_count * column_count, height, width), np.nan)
    tiles[:count, :-1, :-1] = np.where(cells >= 0, weights.T[:count, cells], np.nan)
    mosaic = tiles.reshape(row_count, column_count, height, width).swapaxes(1, 2)
    return mosaic.reshape(row_count * height, column_count * width)[:-1, :-1], count
