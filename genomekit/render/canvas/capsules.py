"""Rasterizing thousands of translucent capsules, which are line segments with round caps."""

import math

import numpy as np
from numpy.typing import NDArray

from genomekit.render.canvas.shapes import Pixels
from genomekit.runtime.simd.compiler import compile_kernel


@compile_kernel
def blend_capsules(
    pixels: Pixels,
    clip: tuple[int, int, int, int],
    starts: NDArray[np.complex128],
    ends: NDArray[np.complex128],
    radius: float,
    rgb: tuple[int, int, int],
    opacity: float,
) -> None:
    """Draw a capsule from each of `starts` to its end over the RGBA `pixels`, within `clip`.

    All lengths are in pixels, and `clip` is (left, top, right, bottom). Layers of one colour
    commute, so their transmittances are multiplied first and each pixel is blended once.
    """
    left, top, right, bottom = clip
    transmittances = np.ones((bottom - top, right - left), np.float32)
    outer_radius = radius + 0.5
    for index in range(len(starts)):
        start = starts[index] - complex(left + 0.5, top + 0.5)
        vector = ends[index] - starts[index]
        x, y, dx, dy = start.real, start.imag, vector.real, vector.imag
        if not math.isfinite(x + y + dx + dy):
            continue
        inverse_square = 1 / max(dx * dx + dy * dy, 1e-12)
        first_row = int(min(max(min(y, y + dy) - outer_radius + 1, 0), bottom - top))
        end_row = int(max(min(max(y, y + dy) + outer_radius + 1, bottom - top), 0))
        low, high = min(x, x + dx) - outer_radius, max(x, x + dx) + outer_radius
        # A row meets the infinite strip around the segment in an interval of this half width.
        slope, half_width = 0.0, math.inf
        if abs(dy) > 1e-6:
            slope, half_width = dx / dy, outer_radius * abs(vector) / abs(dy)
        for row in range(first_row, end_row):
            v = row - y
            centre = x + slope * v
            first_column = int(min(max(low + 1, centre - half_width + 1, 0), right - left))
            end_column = int(max(min(high + 1, centre + half_width + 1, right - left), 0))
            for column in range(first_column, end_column):
                u = column - x
                fraction = min(max((u * dx + v * dy) * inverse_square, 0.0), 1.0)
                distance = math.sqrt((u - fraction * dx) ** 2 + (v - fraction * dy) ** 2)
                coverage = min(max(outer_radius - distance, 0.0), 1.0)
                # The floor avoids subnormal numbers, on which arithmetic is slow.
                value = transmittances[row, column] * (1 - opacity * coverage)
                transmittances[row, column] = max(value, 1e-6)
    for row in range(bottom - top):
        for column in range(right - left):
            transmittance = transmittances[row, column]
            if transmittance < 1:
                pixel = pixels[top + row, left + column]
                alpha = 1 - transmittance * (1 - pixel[3] / 255)
                weight = (1 - transmittance) / alpha
                for channel in range(3):
                    pixel[channel] = rgb[channel] * weight + pixel[channel] * (1 - weight) + 0.5
                pixel[3] = 255 * alpha + 0.5
