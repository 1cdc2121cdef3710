"""What lies under an overlay: a background colour, and a halo that keeps the network legible."""

from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral

import numpy as np
from PIL import Image, ImageColor, ImageFilter

from genomekit.errors import UsageError
from genomekit.render.canvas.shapes import Pixels
from genomekit.render.theme import Theme, parse_rgb

type Background = str | Sequence[int] | None

_HALO_RADIUS, _HALO_OPACITY = 1.3, 0.92
_HALO_GAIN = 5
"""Scales the blurred coverage, so that the halo of a thin line is as opaque as that of a disc."""


def parse_background(background: Background, theme: Theme) -> tuple[int, ...]:
    """Return `background` as RGBA, from 0 to 255. Raise `UsageError` if it is no colour."""
    channels: tuple[object, ...] = ()
    with suppress(TypeError, ValueError):
        if background is None or isinstance(background, str):
            name = "transparent" if background is None else background.strip().lower()
            keywords = {"transparent": f"{theme.panel}00", "solid": theme.panel}
            channels = ImageColor.getrgb(keywords.get(name, name))
        else:
            channels = tuple(background)
    rgba = [int(x) for x in channels if isinstance(x, Integral) and 0 <= int(x) <= 255]
    if len(channels) not in (3, 4) or len(rgba) != len(channels):
        raise UsageError(
            'background must be "transparent", "solid", a colour such as "#202030" or "black", '
            f"or 3 or 4 integers from 0 to 255, got {background!r}"
        )
    return (*rgba, 255)[:4]


def render_underlay(
    content: Pixels, background: tuple[int, ...], theme: Theme, scale: float
) -> Image.Image:
    """Return `background` with a halo of `theme.panel` around the opaque parts of `content`.

    The theme's colours contrast with `theme.panel`, so they are then legible over any image.
    """
    coverage = Image.fromarray(content).getchannel("A")
    blurred = np.asarray(coverage.filter(ImageFilter.GaussianBlur(_HALO_RADIUS * scale)), float)
    alpha = np.minimum(blurred * _HALO_GAIN, 255) * _HALO_OPACITY
    halo = Image.new("RGBA", coverage.size, parse_rgb(theme.panel))
    halo.putalpha(Image.fromarray(alpha.astype(np.uint8)))
    return Image.alpha_composite(Image.new("RGBA", coverage.size, background), halo)
