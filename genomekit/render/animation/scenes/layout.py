"""The arrangement of the header and the panels around one episode."""

import math
from typing import NamedTuple

from genomekit.render.animation.animation import LAYOUT_WIDTH
from genomekit.render.animation.panels.header import HEADER_HEIGHT, MARGIN
from genomekit.render.canvas.rect import GAP, Rect

_FRAME_AREA_FRACTION = 0.52
"""The part of a scene that a task's own frames cover. More leaves no width for node names."""
_MIN_SIDE_WIDTH = 240.0
_MIN_WIDE_ASPECT_RATIO = 1.8
"""From this ratio on, the panels are below the frames instead of beside them."""
_BOTTOM_HEIGHT = 170.0
_MAX_SCENE_HEIGHT = 600


class EpisodeLayout(NamedTuple):
    """The rectangles of the panels, or None for one that is hidden, and the header's edge."""

    task: Rect | None
    network: Rect | None
    charts: Rect | None
    header_right: float


def compute_frame_scene_height(aspect_ratio: float, *, has_header: bool, has_panels: bool) -> int:
    """Return the height at which frames of `aspect_ratio` cover most of a scene."""
    padding = (HEADER_HEIGHT if has_header else MARGIN) + MARGIN
    frame_height = (LAYOUT_WIDTH - 2 * MARGIN) / aspect_ratio
    if has_panels and aspect_ratio >= _MIN_WIDE_ASPECT_RATIO:
        return _round_to_even(padding + frame_height + GAP + _BOTTOM_HEIGHT)
    if has_panels:
        # The root of aspect_ratio * h**2 = fraction * LAYOUT_WIDTH * (h + padding).
        half = _FRAME_AREA_FRACTION * LAYOUT_WIDTH / aspect_ratio / 2
        frame_height = half + math.sqrt(half**2 + 2 * half * (HEADER_HEIGHT + MARGIN))
    return _round_to_even(min(padding + frame_height, _MAX_SCENE_HEIGHT))


def arrange_frame_panels(
    area: Rect, aspect_ratio: float, charts_height: float, *, has_network: bool
) -> EpisodeLayout:
    """Give frames of `aspect_ratio` all of `area` that the other panels do not require.

    A `charts_height` of 0 hides the charts. Panels beside the frames extend up beside the header.
    """
    if not (has_network or charts_height):
        return EpisodeLayout(area, None, None, area.right)
    if aspect_ratio >= _MIN_WIDE_ASPECT_RATIO:
        frames, panels = area.split_bottom(min(_BOTTOM_HEIGHT, area.height / 2))
        network, charts = panels.split_right(panels.width * 0.4)
        header_right = area.right
    else:
        spare_width = area.width - GAP - area.height * aspect_ratio
        side_width = min(max(spare_width, _MIN_SIDE_WIDTH), area.width * 0.45)
        frames, panels = area.split_right(side_width)
        panels, header_right = panels._replace(top=MARGIN), frames.right
        network, charts = panels.split_bottom(min(charts_height, panels.height * 0.42))
    if not charts_height:
        return EpisodeLayout(frames, panels, None, header_right)
    if not has_network:
        return EpisodeLayout(frames, None, panels, header_right)
    return EpisodeLayout(frames, network, charts, header_right)


def _round_to_even(height: float) -> int:
    return 2 * math.ceil(height / 2)
