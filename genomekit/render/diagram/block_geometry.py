"""The sizes of the bars and heat maps of a layered model, on a screen or within a printed width."""

import math
from typing import NamedTuple

from genomekit.model import LayeredModel
from genomekit.model.labels import get_input_names, get_output_names
from genomekit.render.canvas.shapes import MIN_FONT_SIZE
from genomekit.render.network.layout import PrintArea
from genomekit.render.text import measure_text_width, truncate_text

NAME_ROW_HEIGHT = 14.0
_MAX_LAYERS, _MAX_LAYERS_WITH_EVERYTHING = 16, 256
_PRINT_GAP, _PRINT_BAR_WIDTH, _PRINT_NAME_GAP = 15.0, 9.0, 5.0
_PRINT_ROW_GAP = 80.0
_MIN_PRINT_PITCH, _MIN_MOSAIC_PITCH, _MAX_PRINT_PITCH = 78.0, 130.0, 190.0


class BlockGeometry(NamedTuple):
    """Bars and maps alternate in rows, each of which starts and ends with a bar."""

    bar_heights: list[float]
    """One for each entry of `model.sizes`. A map is as high as the bar on its left."""
    map_widths: list[float]
    """One for each layer that is drawn."""
    layers_per_row: int
    row_gap: float
    min_row_height: float
    max_mosaic_size: complex
    bar_width: float = 20.0
    gap: float = 58.0
    """From the centre of a bar to the edge of a map."""
    name_gap: float = 8.0
    max_name_width: float = 200.0
    """0 if the names of inputs and outputs are omitted."""
    is_print: bool = False


def compute_screen_geometry(model: LayeredModel, everything: bool) -> BlockGeometry:
    """Return the geometry of `model` for a screen."""
    sizes, count = model.sizes, _count_drawn_layers(model, everything)
    layers_per_row = math.ceil(count / math.ceil(count / max(4, math.isqrt(count))))
    max_height = 430.0 if count <= layers_per_row else 230.0
    heights = _compute_bar_heights(model, max_height, 60.0)
    if len(model.layers) == 1 or sizes[-1] <= 24:
        heights[-1] = min(max(heights[-1], 18.0 * sizes[-1]), max_height)
    stretch = 1.4 if count <= 2 else 1.0
    widths = [max(min(0.62 * height, 190.0), 90.0) * stretch for height in heights[1 : count + 1]]
    return BlockGeometry(heights, widths, layers_per_row, 110.0, max_height, max_height * (1 + 1j))


def compute_print_geometry(
    model: LayeredModel, area: PrintArea, everything: bool, has_mosaic: bool
) -> BlockGeometry:
    """Return the geometry of `model` within `area`, with as many layers as fit its height."""
    sizes, count = model.sizes, _count_drawn_layers(model, everything)
    heading_width = measure_text_width(f"{max(sizes):,} inputs", MIN_FONT_SIZE, bold=True)
    min_pitch = max(_MIN_MOSAIC_PITCH if has_mosaic else _MIN_PRINT_PITCH, heading_width + 6)
    margin = max(heading_width, _MIN_PRINT_PITCH - 6) / 2
    name_width = min(0.36 * area.width, (area.width - min_pitch) / 2 - _PRINT_BAR_WIDTH - 2)
    name_width *= name_width >= 45
    named_sides = {
        index: get_output_names(model) if index else get_input_names(model)
        for index in (0, -1)
        if name_width and sizes[index] * NAME_ROW_HEIGHT <= area.preferred_height * 1.1
    }
    free_width = area.width - 2 * margin
    for names in named_sides.values():
        labels = [truncate_text(name, MIN_FONT_SIZE, name_width) for name in names]
        width = max(measure_text_width(label, MIN_FONT_SIZE) for label in labels)
        free_width -= max(width + _PRINT_BAR_WIDTH / 2 + _PRINT_NAME_GAP - margin, 0)

    layers_per_row = max(int(free_width / min_pitch), 1)
    max_height = 0.4 * area.preferred_height if count <= layers_per_row else 90.0
    heights = _compute_bar_heights(model, max_height, 36.0)
    for index in named_sides:
        heights[index] = max(heights[index], NAME_ROW_HEIGHT * sizes[index])
    if not everything:
        spare_height = area.max_height - (heights[0] + heights[-1] + 2 * _PRINT_ROW_GAP)
        row_count = 2 + max(int(spare_height / (max_height + _PRINT_ROW_GAP)), 0)
        count = min(count, layers_per_row * row_count)
    layers_per_row = math.ceil(count / math.ceil(count / layers_per_row))
    map_width = min(max(free_width / layers_per_row, _MIN_PRINT_PITCH), _MAX_PRINT_PITCH)
    map_width -= 2 * _PRINT_GAP
    return BlockGeometry(
        heights,
        [map_width] * count,
        layers_per_row,
        _PRINT_ROW_GAP,
        0.0,
        complex(map_width, max(heights[0], map_width)),
        _PRINT_BAR_WIDTH,
        _PRINT_GAP,
        _PRINT_NAME_GAP,
        name_width,
        is_print=True,
    )


def _count_drawn_layers(model: LayeredModel, everything: bool) -> int:
    return min(len(model.layers), _MAX_LAYERS_WITH_EVERYTHING if everything else _MAX_LAYERS)


def _compute_bar_heights(model: LayeredModel, max_height: float, min_height: float) -> list[float]:
    max_size = max(model.sizes)
    return [max(max_height * (size / max_size) ** 0.3, min_height) for size in model.sizes]
