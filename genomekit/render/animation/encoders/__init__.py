"""File encoders. Each streams its frames and keeps only the previous one, in constant memory."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from genomekit.errors import UsageError, import_extra
from genomekit.files import StrPath, check_writable
from genomekit.render.animation.encoders.delta import Frame
from genomekit.render.animation.encoders.gif import write_adaptive_gif, write_gif
from genomekit.render.animation.encoders.mp4 import write_mp4
from genomekit.render.animation.encoders.webp import write_webp
from genomekit.render.theme import Theme


class Encoder(NamedTuple):
    write: Callable[[Path, Iterable[Frame], Theme], None]
    """For scenes, which are drawn in the colours of the theme."""
    write_recording: Callable[[Path, Iterable[Frame], Theme], None]
    """For the frames of a game, which can have any colours."""
    max_fps: float
    """Browsers slow down an image whose frames last 10 ms or less."""


ENCODERS = {
    ".gif": Encoder(write_gif, write_adaptive_gif, 50),
    ".mp4": Encoder(write_mp4, write_mp4, 1000),
    ".webp": Encoder(write_webp, write_webp, 90),
}


def get_encoder(path: StrPath) -> Encoder:
    """Return the encoder for the extension of `path`. Raise now if it could not write `path`."""
    if not isinstance(path, str | PathLike):
        raise UsageError(f"path must be a str or a Path, got {type(path).__name__}")
    extension = Path(path).suffix.lower()
    if extension not in ENCODERS:
        raise UsageError(f"cannot write an animation to {path}: use one of {', '.join(ENCODERS)}")
    if extension == ".mp4":
        import_extra("av", "video")
    check_writable(path)
    return ENCODERS[extension]
