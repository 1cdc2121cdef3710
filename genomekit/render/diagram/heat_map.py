"""A matrix drawn as coloured cells, and its colour bar."""

import math

import numpy as np

from genomekit.model.arrays import FloatArray
from genomekit.render.canvas.shapes import Bitmap, RoundedBox, Shape, Text
from genomekit.render.network.labels import LegendEntry
from genomekit.render.network.layout import PrintArea
from genomekit.render.theme import Theme, parse_rgb


def downsample_matrix(matrix: FloatArray, max_size: complex) -> FloatArray:
    """Pool `matrix` by largest magnitude to at most `max_size`, which is columns + rows * 1j."""
    for axis, limit in enumerate((max_size.imag, max_size.real)):
        starts = np.arange(0, matrix.shape[axis], math.ceil(matrix.shape[axis] / limit))
        high, low = np.fmax.reduceat(matrix, starts, axis), np.fmin.reduceat(matrix, starts, axis)
        matrix = np.where(high >= -low, high, low)
    return matrix


def compute_colour_scale(matrix: FloatArray) -> float:
    """Return the 99th percentile of the finite, nonzero magnitudes in `matrix`."""
    magnitudes = np.abs(matrix[np.isfinite(matrix) & (matrix != 0)])
    return float(np.quantile(magnitudes, 0.99, method="higher")) if magnitudes.size else 1.0


def draw_heat_map(
    matrix: FloatArray, scale: float, size: complex, theme: Theme, centre: complex = 0j
) -> list[Shape]:
    """Return a framed bitmap of `matrix` whose colours saturate at ±`scale`. NaN is left blank."""
    ratios = (np.nan_to_num(matrix).clip(-scale, scale) / scale)[..., None]
    sign_colours = np.where(ratios < 0, parse_rgb(theme.negative), parse_rgb(theme.positive))
    pixels = parse_rgb(theme.panel) + (sign_colours - parse_rgb(theme.panel)) * np.abs(ratios)
    pixels[np.isnan(matrix)] = parse_rgb(theme.background)
    bitmap = Bitmap(centre, size, pixels.round().astype(np.uint8))
    return [bitmap, RoundedBox(centre, size, 0, None, theme.faint)]


def make_colour_bar(
    low_label: str, high_label: str, theme: Theme, area: PrintArea | None, *, is_signed: bool = True
) -> LegendEntry:
    """Return the legend entry of a heat map, with a label at each end, that fits any `area`."""
    width = min(120.0, 0.25 * area.width) if area else 120.0
    text = Text(0j, low_label, theme.foreground, anchor="start")
    ratios, left = np.linspace(-is_signed, 1, 41)[None], text.width + 7
    bar = draw_heat_map(ratios, 1.0, complex(width, 12), theme, complex(left + width / 2))
    return LegendEntry([text, *bar], high_label, left + width)
