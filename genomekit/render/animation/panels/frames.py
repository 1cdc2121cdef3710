"""The panel of a task that renders its own frames, such as a Gymnasium environment."""

import numpy as np
from PIL import Image

from genomekit.render.animation.episode_frames import EpisodeFrames
from genomekit.render.animation.interpolation import count_steps
from genomekit.render.animation.panels.style import draw_card
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.raster import RasterCanvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.shapes import Bitmap, Pixels
from genomekit.render.theme import Theme, parse_rgb
from genomekit.tasks.rollout import Rollout


class FramePanel:
    """Draws the `frames` of `rollout` as large as fits in `rect`."""

    def __init__(
        self, canvas: Canvas, theme: Theme, rect: Rect, rollout: Rollout, frames: EpisodeFrames
    ) -> None:
        self._canvas, self._rollout, self._frames = canvas, rollout, frames
        aspect_ratio = measure_aspect_ratio(frames)
        width = min(rect.width, rect.height * aspect_ratio)
        padding = (rect.width - width) / 2, (rect.height - width / aspect_ratio) / 2
        self._rect = canvas.snap_rect(rect.inset(*padding, *padding))
        self._size = canvas.get_pixel_size(self._rect)
        # A black card on white gives the mask that rounds the corners of each frame.
        mask = RasterCanvas(self._size, canvas.scale, "#ffffff")
        draw_card(mask, mask.bounds, "#000000")
        self._corners = np.nonzero(mask.pixels[..., 0])
        self._corner_transparency = mask.pixels[self._corners][:, :1] / 255
        self._background = np.array([*parse_rgb(theme.background), 255])
        self._cached_frame: tuple[int, Pixels] | None = None

    def paint(self, time: float) -> None:
        """Draw the task's frame at `time`."""
        rollout = self._rollout
        step = min(count_steps(time, rollout.task.step_seconds), len(rollout.outputs) - 1)
        if self._cached_frame is None or self._cached_frame[0] != step:
            self._cached_frame = step, self._render_step(step)
        self._canvas.draw(Bitmap(self._rect.centre, self._rect.size, self._cached_frame[1]))

    def _render_step(self, step: int) -> Pixels:
        image = self._frames.load_image(step)
        is_pixel_art = self._size[0] >= 2 * image.width
        resampling = Image.Resampling.NEAREST if is_pixel_art else Image.Resampling.HAMMING
        image = image.resize(self._size, resampling)
        pixels = np.array(image.convert("RGBA"))
        corners = pixels[self._corners]
        corners = corners + (self._background - corners) * self._corner_transparency
        pixels[self._corners] = corners.round()
        return pixels


def measure_aspect_ratio(frames: EpisodeFrames) -> float:
    """Return the width of the first of `frames` divided by its height."""
    image = frames.load_image(0)
    return image.width / image.height
