"""The division of a recording's picture between the game and the dashboard."""

import math
from typing import NamedTuple

from genomekit.render.animation.animation import MAX_SIDE, MIN_SIDE

MIN_TRACE_WIDTH = 130
TITLE_HEIGHT = 34
_TRACE_ROW_HEIGHT = 84
_MAX_SIDEBAR_ASPECT_RATIO = 2.2
"""A wider game has the network below it."""
_MIN_SIDEBAR_WIDTH, _MAX_SIDEBAR_WIDTH, _MIN_SIDEBAR_HEIGHT = 250, 340, 240
_NARROW_SIDEBAR_WIDTH = 200
"""For a picture in which the game would otherwise get less than half."""
_NETWORK_STRIP_HEIGHT = 190
_MAX_STRIP_FRACTION = 0.45
_MAX_DEFAULT_SIDE, _MAX_ENLARGED_SIDE = 960, 1280

type Size = tuple[int, int]
type Region = tuple[slice, slice]
"""Rows and columns of the picture."""


class DashboardContent(NamedTuple):
    """What the dashboard shows in the first frame."""

    has_title: bool
    has_network: bool
    trace_count: int


class RecordingLayout(NamedTuple):
    size: Size
    game_region: Region
    dashboard_region: Region
    """Empty if the dashboard has no content."""
    dashboard_scale: float
    """Pixels per layout unit."""


def compute_recording_layout(
    frame_size: Size, sides: tuple[int, ...], content: DashboardContent
) -> RecordingLayout:
    """Lay out a picture for frames of `frame_size`.

    Args:
        frame_size: The width and height of the game's frames.
        sides: The picture's width, or its width and height. If empty, they follow `frame_size`.
        content: With a network, the dashboard is a sidebar unless that would be too low.
            Otherwise it is a strip below the game.
    """
    if len(sides) == 2 and content.has_network:
        layouts = [arrange(frame_size, sides, content) for arrange in (_add_sidebar, _add_strip)]
        return max(layouts, key=lambda layout: get_region_size(layout.game_region))
    if content.has_network and frame_size[0] <= _MAX_SIDEBAR_ASPECT_RATIO * frame_size[1]:
        layout = _add_sidebar(frame_size, sides, content)
        if layout.size[1] >= _MIN_SIDEBAR_HEIGHT or not sides:
            return layout
    return _add_strip(frame_size, sides, content)


def get_region_size(region: Region) -> Size:
    """Return the width and height of `region`."""
    rows, columns = region
    return columns.stop - columns.start, rows.stop - rows.start


def _add_sidebar(
    frame_size: Size, sides: tuple[int, ...], content: DashboardContent
) -> RecordingLayout:
    if sides:
        spare_width = sides[0] - sides[1] * frame_size[0] / frame_size[1] if sides[1:] else math.inf
        preferred_thickness = min(max(spare_width, _NARROW_SIDEBAR_WIDTH), _MIN_SIDEBAR_WIDTH)
        thickness = round(min(max(preferred_thickness, sides[0] / 3), sides[0] * 0.4))
        width = sides[0] - thickness
        height = sides[1] if len(sides) == 2 else _compute_height(frame_size, width)
        game_size = _fit_game(frame_size, (width, height), sides[0] * height)
    else:
        width, height = game_size = _compute_default_game_size(frame_size, content)
        thickness = min(max(width // 4 * 2, _MIN_SIDEBAR_WIDTH), _MAX_SIDEBAR_WIDTH)
        thickness = max(min(thickness, int(width * 0.45) * 2), _NARROW_SIDEBAR_WIDTH)
    scale = max(thickness / _MAX_SIDEBAR_WIDTH, min(thickness / _MIN_SIDEBAR_WIDTH, 1))
    return RecordingLayout(
        (width + thickness, height),
        _centre_game(game_size, (width, height)),
        (slice(0, height), slice(width, width + thickness)),
        min(scale, height / _NETWORK_STRIP_HEIGHT),
    )


def _add_strip(
    frame_size: Size, sides: tuple[int, ...], content: DashboardContent
) -> RecordingLayout:
    if sides:
        width, height = sides[0], _compute_height(frame_size, sides[0])
    else:
        game_size = _compute_default_game_size(frame_size, content)
        width, height = max(game_size[0], MIN_SIDE * any(content)), game_size[1]
    scale = max(width / _MAX_ENLARGED_SIDE, min(width / _MIN_SIDEBAR_WIDTH, 1))
    preferred_thickness = _compute_strip_height(width / scale, content) * scale
    total_height = sides[1] if len(sides) == 2 else height / (1 - _MAX_STRIP_FRACTION)
    max_thickness = _MAX_STRIP_FRACTION * max(total_height, MIN_SIDE)
    thickness = 2 * int(min(preferred_thickness, max_thickness) / 2)
    if thickness:  # A strip that is too low shrinks its text less than its panels.
        scale *= min(1.25 * thickness / preferred_thickness, 1)
    if sides:
        height = sides[1] - thickness if len(sides) == 2 else height
        game_size = _fit_game(frame_size, (width, height), width * (height + thickness))
    return RecordingLayout(
        (width, height + thickness),
        _centre_game(game_size, (width, height)),
        (slice(height, height + thickness), slice(0, width)),
        scale,
    )


def _compute_height(frame_size: Size, width: int) -> int:
    return min(math.ceil(width * frame_size[1] / frame_size[0]), MAX_SIDE)


def _centre_game(game_size: Size, area_size: Size) -> Region:
    left, top = ((area - game) // 2 for area, game in zip(area_size, game_size, strict=True))
    return slice(top, top + game_size[1]), slice(left, left + game_size[0])


def _compute_default_game_size(frame_size: Size, content: DashboardContent) -> Size:
    """Return `frame_size` multiplied or divided by an integer, which keeps its pixels square."""
    width, height = frame_size
    if (divisor := math.ceil(max(frame_size) / _MAX_DEFAULT_SIDE)) > 1:
        return math.ceil(width / divisor), math.ceil(height / divisor)
    if content.has_network:
        factor = max(280 / min(frame_size), 480 / max(frame_size))
    elif content.trace_count:
        factor = max(280 / width, 2 * _compute_strip_height(max(width, 280), content) / height)
    else:
        factor = 320 / max(frame_size) if max(frame_size) < MIN_SIDE else 1
    factor = min(math.ceil(factor), _MAX_ENLARGED_SIDE // max(frame_size))
    return width * factor, height * factor


def _compute_strip_height(width: float, content: DashboardContent) -> int:
    height = TITLE_HEIGHT * content.has_title
    if content.has_network:
        return height + _NETWORK_STRIP_HEIGHT
    column_count = max(1, int(width / (MIN_TRACE_WIDTH + 16)))
    return height + _TRACE_ROW_HEIGHT * min(math.ceil(content.trace_count / column_count), 3)


def _fit_game(frame_size: Size, area_size: Size, picture_area: int) -> Size:
    """Fit `frame_size` into `area_size`, by an integer factor if that fills most of the picture."""
    width, height = frame_size
    factor = min(area_size[0] / width, area_size[1] / height)
    if int(factor) ** 2 * width * height > picture_area / 2:
        factor = int(factor)
    return max(1, round(width * factor)), max(1, round(height * factor))
