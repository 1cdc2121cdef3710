"""Shapes that are rasterized once, and then blended in new colours in every frame."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from genomekit.render.canvas.raster import RasterCanvas
from genomekit.render.canvas.shapes import Circle, Line, Pixels, Text
from genomekit.render.theme import parse_rgb
from genomekit.runtime.simd.compiler import compile_kernel

type MaskShape = Line | Circle | Text
"""A shape of one colour: a circle has a fill or an outline, but not both."""


class MaskStack:
    """The antialiased coverage of `shapes`, in an image of `size` at `scale` pixels per unit."""

    def __init__(self, shapes: Sequence[MaskShape], size: tuple[int, int], scale: float) -> None:
        canvas = RasterCanvas(size, scale, None)
        indexes, coverages = [], []
        for shape in shapes:
            canvas.draw(shape if isinstance(shape, Text) else shape._replace(opacity=1.0))
            rows, columns = _find_pixel_ranges(shape, scale)
            region = canvas.pixels[rows, columns]
            ys, xs = np.nonzero(region[..., 3])
            indexes.append((ys + rows.start) * size[0] + xs + columns.start)
            coverages.append(region[ys, xs, 3])
            region[:] = 0
        self._offsets = np.cumsum([0, *map(len, indexes)])
        self._pixel_indexes = np.concatenate(indexes).astype(np.uint32)
        self._coverages = np.concatenate(coverages)

    def blend_shapes(self, pixels: Pixels, colours: NDArray[np.uint8]) -> None:
        """Draw the shapes in order over `pixels`, a contiguous RGBA image with straight alpha.

        `colours` has one RGBA row for each shape.
        """
        masks = self._offsets, self._pixel_indexes, self._coverages
        _blend_masks(pixels.view("<u4").reshape(-1), colours.view("<u4").reshape(-1), *masks)


def get_shape_rgba(shape: MaskShape) -> tuple[int, int, int, int]:
    """Return the colour and opacity of `shape`, each from 0 to 255."""
    colour = shape.fill or shape.outline if isinstance(shape, Circle) else shape.colour
    assert colour is not None
    return *parse_rgb(colour), 255 if isinstance(shape, Text) else round(255 * shape.opacity)


def _find_pixel_ranges(shape: MaskShape, scale: float) -> tuple[slice, slice]:
    """Return rows and columns that contain `shape`. A curve lies within its control points."""
    if isinstance(shape, Line):
        points, margin = np.asarray(shape.points), shape.width
    elif isinstance(shape, Text):  # The margin allows for hinting and for fallback fonts.
        points, margin = np.array([shape.position]), 1.5 * shape.width + shape.size
    else:
        points, margin = np.array([shape.centre]), shape.radius + shape.line_width
    padding = margin * scale + 2
    rows, columns = (
        slice(max(0, int(axis.min() - padding)), max(0, int(axis.max() + padding)))
        for axis in (points.imag * scale, points.real * scale)
    )
    return rows, columns


@compile_kernel
def _blend_masks(
    pixels: NDArray[np.uint32],
    colours: NDArray[np.uint32],
    offsets: NDArray[np.intp],
    pixel_indexes: NDArray[np.uint32],
    coverages: NDArray[np.uint8],
) -> None:
    """Apply the Porter-Duff over operator to pixels packed as 0xAABBGGRR."""
    for shape_index in range(len(colours)):
        colour = int(colours[shape_index])
        opacity = colour >> 24
        if not opacity:
            continue
        start, stop = offsets[shape_index], offsets[shape_index + 1]
        for index, coverage in zip(pixel_indexes[start:stop], coverages[start:stop]):  # noqa: B905
            pixel = int(pixels[index])
            source_alpha = int(coverage) * opacity / 255
            alpha = source_alpha + (pixel >> 24) * (1 - source_alpha / 255)
            weight = int(256 * source_alpha / alpha + 0.5)
            # Red and blue are 16 bits apart, so one multiplication interpolates both.
            red_blue = (colour & 0xFF00FF) * weight + (pixel & 0xFF00FF) * (256 - weight) + 0x800080
            green = (colour & 0xFF00) * weight + (pixel & 0xFF00) * (256 - weight) + 0x8000
            pixels[index] = int(alpha + 0.5) << 24 | (red_blue & 0xFF00FF00 | green & 0xFF0000) >> 8
