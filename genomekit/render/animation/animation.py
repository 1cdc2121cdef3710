"""`Animation`: a scene on a playback timeline, rendered as frames or encoded as a file."""

import base64
import math
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from PIL import Image

from genomekit.errors import GenomekitWarning, UsageError, check_integer_range
from genomekit.files import StrPath, write_atomically
from genomekit.render.animation.encoders import get_encoder
from genomekit.render.animation.encoders.delta import Frame
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.raster import RasterCanvas
from genomekit.render.canvas.shapes import Pixels
from genomekit.render.theme import Theme

LAYOUT_WIDTH = 800
"""The width of a scene in layout units, and its default width in pixels."""
DEFAULT_HEIGHT = 450
MAX_FRAME_COUNT = 1_000_000
MIN_SIDE, MAX_SIDE = 160, 4096

Painter = Callable[[float], None]
"""Draws the moving parts of a panel at a simulated time, in seconds."""
ProgressCallback = Callable[[int, int], object]


class Segment(NamedTuple):
    """An interval of simulated time, in seconds, that has one static backdrop."""

    start: float
    duration: float
    draw_backdrop: Callable[[Canvas], Sequence[Painter]]
    """Draws the static parts, and returns the painters of the moving ones."""


class Scene(NamedTuple):
    """Consecutive segments, with their height in layout units and their default frame rate."""

    segments: Sequence[Segment]
    height: int = DEFAULT_HEIGHT
    fps: float = 50
    has_terminal_state: bool = False
    """Whether an episode ends with the scene. The last frame then shows its final state."""


@dataclass(frozen=True, repr=False)
class Animation:
    """An animation whose frames are rendered on demand. A notebook plays it inline."""

    scene: Scene
    size: tuple[int, int]
    fps: float
    speed: float
    theme: Theme

    @property
    def seconds(self) -> float:
        """The playback duration."""
        return sum(segment.duration for segment in self.scene.segments) / self.speed

    def save(self, path: StrPath, progress: ProgressCallback | None = None) -> Path:
        """Encode the animation, write it atomically, and return `path`.

        Args:
            path: A `.gif`, `.mp4` or `.webp` file.
            progress: Called after each frame with the completed and the total frame count.

        Raises:
            UsageError: The extension is unknown, or there are more than `MAX_FRAME_COUNT` frames.
        """
        encoder = get_encoder(path)
        if self.fps > encoder.max_fps:
            message = f"fps={self.fps:g} is reduced to {encoder.max_fps}, the maximum for {path}"
            warnings.warn(message, GenomekitWarning, stacklevel=2)
        frames = self._render_frames(min(self.fps, encoder.max_fps), progress)
        with write_atomically(path) as temporary_path:
            encoder.write(temporary_path, frames, self.theme)
        return Path(path)

    def frames(self) -> Iterator[Image.Image]:
        """Yield each frame as an RGB image."""
        for pixels, _ in self._render_frames(self.fps, None):
            yield Image.fromarray(pixels).convert("RGB")

    def frame(self, seconds: float) -> Image.Image:
        """Return the RGB image at playback time `seconds`. Raise `UsageError` if out of range."""
        self._check_time(seconds)
        return Image.fromarray(self.create_frame_renderer()(seconds)).convert("RGB")

    def draw_frame(self, canvas: Canvas, seconds: float) -> None:
        """Draw playback time `seconds` over all of `canvas`. Raise `UsageError` if out of range."""
        self._check_time(seconds)
        segment, time = self._locate_time(seconds)
        for paint in segment.draw_backdrop(canvas):
            paint(time)

    def create_frame_renderer(self) -> Callable[[float], Pixels]:
        """Return a function from playback time to RGBA pixels, which its next call overwrites."""
        canvas = create_canvas(self.size, self.scene.height, self.theme)
        blank, backdrop = canvas.pixels.copy(), canvas.pixels.copy()
        current_segment: Segment | None = None
        painters: Sequence[Painter] = ()

        def render_frame(seconds: float) -> Pixels:
            nonlocal current_segment, painters
            segment, time = self._locate_time(seconds)
            if segment is not current_segment:
                canvas.pixels[:] = blank
                current_segment, painters = segment, segment.draw_backdrop(canvas)
                backdrop[:] = canvas.pixels
            canvas.pixels[:] = backdrop
            for paint in painters:
                paint(time)
            return canvas.pixels

        return render_frame

    @cached_property
    def _segment_offsets(self) -> list[float]:
        return list(accumulate((s.duration for s in self.scene.segments[:-1]), initial=0.0))

    def _locate_time(self, seconds: float) -> tuple[Segment, float]:
        """Return the segment and the simulated time at playback time `seconds`."""
        elapsed = seconds * self.speed
        index = bisect_right(self._segment_offsets, elapsed + 1e-9) - 1
        segment = self.scene.segments[index]
        return segment, segment.start + max(0.0, elapsed - self._segment_offsets[index])

    def _check_time(self, seconds: float) -> None:
        if not 0 <= seconds <= self.seconds:
            raise UsageError(f"seconds must be from 0 to {self.seconds:.4g}, not {seconds}")

    def _render_frames(self, fps: float, progress: ProgressCallback | None) -> Iterator[Frame]:
        render_frame, duration = self.create_frame_renderer(), self.seconds
        if duration * fps > MAX_FRAME_COUNT:
            raise UsageError(
                f"{duration:,.0f} s of playback at fps={fps:g} exceeds {MAX_FRAME_COUNT:,} frames: "
                "raise speed, or lower seconds or fps"
            )
        frame_count = max(1, math.floor(duration * fps + 1e-6))
        for number in range(1, frame_count + 1):
            time, end_time = (number - 1) / fps, number / fps
            if number == frame_count:
                # The last frame absorbs the remainder, so the duration is exact at any frame rate.
                time, end_time = duration if self.scene.has_terminal_state else time, duration
            yield Frame(render_frame(time), end_time)
            if progress:
                progress(number, frame_count)

    def _repr_html_(self) -> str:
        with TemporaryDirectory() as directory:
            data = base64.b64encode(self.save(Path(directory) / "inline.gif").read_bytes()).decode()
        return f'<img src="data:image/gif;base64,{data}" alt="animation" style="max-width:100%">'

    def __repr__(self) -> str:
        return f"<Animation: {self.seconds:.4g} s, {self.size[0]}×{self.size[1]}, {self.fps:g} fps>"


def parse_size(size: int | Sequence[int]) -> tuple[int, ...]:
    """Return the width, or the width and height, in `size`. Raise `UsageError` if it is invalid."""
    sides = tuple(size) if isinstance(size, Sequence) else (size,)
    for side in sides if len(sides) in (1, 2) else [size]:
        check_integer_range("each side of size", side, MIN_SIDE, MAX_SIDE)
    return tuple(map(int, sides))


def create_canvas(size: tuple[int, int], layout_height: int, theme: Theme) -> RasterCanvas:
    """Return a canvas of `size` pixels for a scene of `layout_height`.

    At another aspect ratio, the layout shrinks by at most a fifth along one axis.
    """
    x_scale, y_scale = size[0] / LAYOUT_WIDTH, size[1] / layout_height
    scale = min(math.sqrt(x_scale * y_scale), 1.25 * x_scale, 1.15 * y_scale)
    return RasterCanvas(size, scale, theme.background)
