"""Composition of a game's frame and the dashboard into one picture."""

from collections.abc import Mapping

import numpy as np
from PIL import Image

from genomekit.errors import UsageError
from genomekit.render.animation.encoders.delta import pack_colours
from genomekit.render.animation.recorder.capture import paste_image
from genomekit.render.animation.recorder.dashboard import Dashboard, OverlayFactory
from genomekit.render.animation.recorder.layout import (
    DashboardContent,
    RecordingLayout,
    Size,
    compute_recording_layout,
    get_region_size,
)
from genomekit.render.animation.recorder.trace import TraceHistory, TraceValue
from genomekit.render.canvas.shapes import Pixels
from genomekit.render.theme import Theme, parse_rgb


class Compositor:
    """Holds the layout, which the first frame determines, and the history of each value."""

    _layout: RecordingLayout

    def __init__(
        self,
        sides: tuple[int, ...],
        theme: Theme,
        title: str,
        create_overlay: OverlayFactory | None,
    ) -> None:
        self._sides, self._theme, self._title = sides, theme, title
        self._create_overlay = create_overlay
        self._background = int.from_bytes([*parse_rgb(theme.background), 255], "little")
        self._frame_size = 0, 0
        self._histories: dict[str, TraceHistory] = {}
        self._dashboard: Dashboard | None = None

    def record_frame(self, index: int, frame_size: Size, values: Mapping[str, TraceValue]) -> None:
        """Record the `values` of frame `index`.

        Raises:
            UsageError: `frame_size` is empty or differs from the first, or `values` do not fit.
        """
        if index == 0:
            if min(frame_size) == 0:
                raise UsageError("frame must have pixels, got {}×{}".format(*frame_size))
            content = DashboardContent(bool(self._title), bool(self._create_overlay), len(values))
            self._frame_size = frame_size
            self._layout = compute_recording_layout(frame_size, self._sides, content)
            if any(content):
                self._rebuild_dashboard(values)
        elif frame_size != self._frame_size:
            raise UsageError(
                "frame {} must be {}×{} pixels like the first frame, got {}×{}".format(
                    index + 1, *self._frame_size, *frame_size
                )
            )
        elif not values.keys() <= self._histories.keys():
            self._rebuild_dashboard(values)
        for name, history in self._histories.items():
            history.add_value(index, values.get(name))

    def compose_picture(self, image: Image.Image, time: float) -> Pixels:
        """Return a new RGBA picture of the game's `image`, for playback at `time` seconds."""
        layout = self._layout
        picture = np.empty((*layout.size[::-1], 4), np.uint8)
        pack_colours(picture).fill(self._background)
        paste_image(image, picture[layout.game_region])
        if self._dashboard is not None:
            self._dashboard.paint(time)
            picture[layout.dashboard_region] = self._dashboard.pixels
        return picture

    def _rebuild_dashboard(self, values: Mapping[str, TraceValue]) -> None:
        histories = self._histories | {
            name: TraceHistory() for name in values if name not in self._histories
        }
        width, height = get_region_size(self._layout.dashboard_region)
        size, scale = (width, max(1, height)), self._layout.dashboard_scale
        self._dashboard = Dashboard(
            size, scale, self._theme, self._title, self._create_overlay, histories
        )
        self._histories = histories
