"""`Recorder`: validates a game's frames, resamples them in time, and submits them to an encoder."""

import atexit
import math
from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from PIL import Image

from genomekit.errors import UsageError, check_positive_number
from genomekit.files import StrPath
from genomekit.render.animation.animation import parse_size
from genomekit.render.animation.encoders import get_encoder
from genomekit.render.animation.encoders.background import BackgroundWriter
from genomekit.render.animation.encoders.delta import Frame
from genomekit.render.animation.overlay import NetworkOverlay
from genomekit.render.animation.recorder.capture import capture_image
from genomekit.render.animation.recorder.compositor import Compositor
from genomekit.render.animation.recorder.trace import TraceValue
from genomekit.render.canvas.shapes import Pixels
from genomekit.render.theme import Theme, get_theme
from genomekit.runtime.network import Network

_TIME_TOLERANCE = 1e-9


class _Picture(NamedTuple):
    pixels: Pixels
    start_time: float


class Recorder:
    """Writes the frames of a game loop to a file, with the live network and traces beside them.

    The file is completed by `close`, at the end of a `with` block (also after an exception or
    Ctrl-C), on reaching `max_seconds`, or else when Python exits. Memory use is constant.

    Args:
        path: A `.gif`, `.mp4` or `.webp` file. An existing one is replaced on completion.
        network: Its last call before each `add_frame` is drawn.
        fps: Calls of `add_frame` per second of playback. Above what the format can hold, every
            second (or third, and so on) frame is written, and the duration stays the same.
        title: The heading.
        size: The width, or the width and height, of the whole picture in pixels. By default the
            game keeps its size, or is scaled by an integer if it is very small or large.
        max_seconds: The longest playback duration. Later frames are ignored.
        theme: "dark" or "light".
        input_names: As for `NetworkOverlay`.
        output_names: As for `NetworkOverlay`.
        input_shape: As for `NetworkOverlay`.

    Raises:
        UsageError: An argument is invalid.
        FileError: `path` cannot be written.
        MissingDependencyError: `path` is an `.mp4` file, and av is not installed.
    """

    def __init__(
        self,
        path: StrPath,
        network: Network | None = None,
        *,
        fps: float = 30,
        title: str | None = None,
        size: int | Sequence[int] | None = None,
        max_seconds: float | None = None,
        theme: str | Theme = "dark",
        input_names: Sequence[str] | None = None,
        output_names: Sequence[str] | None = None,
        input_shape: Sequence[int] | None = None,
    ) -> None:
        encoder = get_encoder(path)
        check_positive_number("fps", fps)
        if max_seconds is not None:
            check_positive_number("max_seconds", max_seconds)
        sides = () if size is None else parse_size(size)
        theme = get_theme(theme)
        network_options: dict[str, Any] = {
            "input_names": input_names,
            "output_names": output_names,
            "input_shape": input_shape,
        }
        create_overlay = None
        if network is not None:
            create_overlay = partial(
                NetworkOverlay, network, theme=theme, background="solid", **network_options
            )
            create_overlay()  # Validates the options, and makes `network` record its calls.
        elif names := [name for name, value in network_options.items() if value is not None]:
            raise UsageError(f"{names[0]} requires a network, got network=None")

        self._path = Path(path)
        self._absolute_path = self._path.absolute()  # The game may change the working directory.
        self._write = lambda path, frames: encoder.write_recording(path, frames, theme)
        title = "" if title is None else str(title).strip()
        self._compositor = Compositor(sides, theme, title, create_overlay)
        self._fps, self._max_seconds = float(fps), float(max_seconds or math.inf)
        self._min_delay, self._stride = 1 / encoder.max_fps, math.ceil(fps / encoder.max_fps)
        self._frame_count, self._is_closed = 0, False
        self._writer: BackgroundWriter | None = None
        self._pending_pictures: deque[_Picture] = deque()
        self._skipped_image: Image.Image | None = None

    def add_frame(self, frame: Any, /, **values: TraceValue) -> None:
        """Append `frame`, which is shown for 1 / `fps` seconds.

        Args:
            frame: A pygame Surface, a Pillow image or a uint8 array shaped (height, width, 3).
                It is copied, and any alpha channel is ignored.
            **values: A number is traced under its keyword, and a string is shown as text. A value
                that is None or omitted keeps the previous one, and NaN leaves a gap.

        Raises:
            UsageError: `frame` or a value has another type, `frame` differs in size from the
                first one, the values do not fit the picture, or the recorder is closed.
            FileError: The file cannot be written.
        """
        if self._frame_count and self._is_at_limit():
            return
        if self._is_closed:
            raise UsageError(f"add_frame was called after the recorder of {self._path} was closed")
        image, index = capture_image(frame), self._frame_count
        self._compositor.record_frame(index, image.size, _convert_values(values))
        if index % self._stride:
            self._skipped_image = image
        else:
            pixels = self._compositor.compose_picture(image, self._seconds)
            self._skipped_image = None
            self._pending_pictures.append(_Picture(pixels, self._seconds))
        if self._writer is None:
            self._writer = BackgroundWriter(self._absolute_path, self._write)
            atexit.register(self.close)
        self._frame_count += 1
        if self._is_at_limit() or self._writer.has_failed:
            self.close()
        else:
            self._submit_pictures(self._writer)

    def close(self) -> None:
        """Complete the file. Further calls do nothing.

        Raises:
            UsageError: No frame was added. An existing file at `path` is kept.
            FileError: The file cannot be written.
        """
        if self._is_closed:
            return
        self._is_closed = True
        if self._writer is None:
            raise UsageError(f"cannot write {self._path}: it has no frames; call add_frame")
        atexit.unregister(self.close)
        try:
            self._submit_pictures(self._writer)
            self._submit_last_picture(self._writer)
        finally:
            self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> None:
        if exception_type is not None and self._writer is None:
            self._is_closed = True  # An error about missing frames would hide the cause.
        self.close()

    @property
    def _seconds(self) -> float:
        return min(self._frame_count / self._fps, self._max_seconds)

    def _is_at_limit(self) -> bool:
        return self._seconds > self._max_seconds - _TIME_TOLERANCE

    def _submit_pictures(self, writer: BackgroundWriter) -> None:
        """Submit each picture whose successor already lasts as long as the format requires."""
        pictures, latest_start_time = self._pending_pictures, self._seconds - self._min_delay
        while len(pictures) > 1 and pictures[1].start_time < latest_start_time + _TIME_TOLERANCE:
            writer.submit_frame(Frame(pictures[0].pixels, pictures[1].start_time))
            pictures.popleft()

    def _submit_last_picture(self, writer: BackgroundWriter) -> None:
        """End on the game's last frame, even if resampling skipped it."""
        pixels = self._pending_pictures[-1].pixels
        if self._skipped_image is not None:
            pixels = self._compositor.compose_picture(self._skipped_image, math.inf)
        writer.submit_frame(Frame(pixels, self._seconds))


def _convert_values(values: Mapping[str, Any]) -> dict[str, TraceValue]:
    converted: dict[str, TraceValue] = {}
    for name, value in values.items():
        try:
            converted[name] = value if value is None or isinstance(value, str) else float(value)
        except TypeError, ValueError, OverflowError:
            raise UsageError(
                f"the value {name} must be a real number, a string or None, "
                f"got {type(value).__name__}"
            ) from None
    return converted
