"""Delta encoding: GIF and WebP store only the patch that differs from the previous frame."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genomekit.render.canvas.shapes import Pixels

PackedColours = NDArray[np.uint32]
"""The RGBA bytes of each pixel as one integer."""
Patches = Iterator[tuple[bytes | None, float]]
"""Each frame's encoded patch, or None if nothing changed, with its end time."""


class Frame(NamedTuple):
    pixels: Pixels
    """RGBA. Valid only until the next frame is requested."""
    end_time: float
    """In seconds of playback."""


def peek_frame(frames: Iterable[Frame]) -> tuple[Frame, Iterator[Frame]]:
    """Return the first of `frames`, and an iterator that still yields all of them."""
    iterator = iter(frames)
    first = next(iterator)
    return first, chain([first], iterator)


def pack_colours(pixels: Pixels) -> PackedColours:
    """Return a view of the RGBA `pixels` with one integer per pixel."""
    return pixels.view(np.uint32)[..., 0]


def find_changed_region(is_changed: NDArray[np.bool_]) -> tuple[slice, slice] | None:
    """Return the bounding box of `is_changed`, with an even origin as WebP requires, or None."""
    row_indices = np.flatnonzero(is_changed.any(axis=1))
    if not len(row_indices):
        return None
    rows = slice(int(row_indices[0]) & ~1, int(row_indices[-1]) + 1)
    column_indices = np.flatnonzero(is_changed[rows].any(axis=0))
    return rows, slice(int(column_indices[0]) & ~1, int(column_indices[-1]) + 1)


def assign_delays(
    patches: Patches, ticks_per_second: int, max_delay: int, empty_patch: bytes
) -> Iterator[tuple[bytes, int]]:
    """Yield each of `patches` with its delay in ticks, splitting any delay above `max_delay`.

    Ticks are counted from the start of the animation, so rounding errors do not accumulate.
    """
    pending, start_tick, end_tick = None, 0, 0
    for patch, end_time in patches:
        if patch is not None:
            if pending is not None:
                yield pending, end_tick - start_tick
            pending, start_tick = patch, end_tick
        end_tick = int(end_time * ticks_per_second + 0.500001)
        while pending is not None and end_tick - start_tick > max_delay:
            yield pending, max_delay // 2
            pending, start_tick = empty_patch, start_tick + max_delay // 2
    if pending is not None:
        yield pending, end_tick - start_tick
