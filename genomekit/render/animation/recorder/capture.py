"""Conversion of a game's frame to an RGB image, and of that image to pixels of another size."""

import sys

import numpy as np
from PIL import Image

from genomekit.errors import UsageError
from genomekit.render.animation.encoders.delta import pack_colours
from genomekit.render.canvas.shapes import Pixels

_XRGB_MASKS = 0xFF0000, 0xFF00, 0xFF
_OPAQUE = np.uint32(0xFF000000)


def capture_image(frame: object) -> Image.Image:
    """Return an RGB copy of `frame`, without any alpha. Raise `UsageError` for another type."""
    pygame = sys.modules.get("pygame")  # A Surface cannot exist unless pygame is imported.
    if pygame is not None and isinstance(frame, pygame.Surface):
        size, is_xrgb = frame.get_size(), frame.get_masks()[:3] == _XRGB_MASKS
        if is_xrgb and frame.get_pitch() == 4 * size[0] and frame.get_bytesize() == 4:
            # Reading the usual display format in place is four times as fast as `tobytes`.
            return Image.frombytes("RGB", size, frame.get_buffer(), "raw", "BGRX")
        return Image.frombytes("RGB", size, pygame.image.tobytes(frame, "RGB"))
    if isinstance(frame, Image.Image):
        return frame.convert("RGB")
    if not isinstance(frame, np.ndarray):
        raise UsageError(
            "frame must be a pygame Surface, a Pillow image or a NumPy array, "
            f"got {type(frame).__name__}"
        )
    if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (3,), (4,)):
        raise UsageError(
            "frame must be a uint8 array shaped (height, width, 3), "
            f"got {frame.dtype} shaped {frame.shape}"
        )
    return Image.fromarray(frame).convert("RGB")


def paste_image(image: Image.Image, target: Pixels) -> None:
    """Fill the RGBA `target` with `image`. Enlarging repeats pixels, and reducing averages them."""
    height, width = target.shape[:2]
    if width < image.width or height < image.height:
        image = image.resize((width, height), Image.Resampling.BOX, reducing_gap=1)
    elif image.size != (width, height):
        image = image.resize((width, height), Image.Resampling.NEAREST)
    data = image.tobytes("raw", "RGBX" if image.mode == "RGB" else "RGBA")
    colours = np.frombuffer(data, np.uint32).reshape(height, width)
    np.bitwise_or(colours, _OPAQUE, out=pack_colours(target))
