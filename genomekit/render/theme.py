"""Colour themes and the font of all rendered output. This module imports no drawing library."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from genomekit.errors import UsageError, suggest_name

FONT_FAMILY = "DejaVu Sans"
"""Bundled with matplotlib, so rendering needs no system font."""


@cache
def get_font_path(bold: bool = False) -> Path:
    """Return the regular or `bold` TrueType file of `FONT_FAMILY`, without importing matplotlib."""
    spec = find_spec("matplotlib")
    assert spec is not None
    directory = Path(str(spec.origin)).parent / "mpl-data" / "fonts" / "ttf"
    return directory / ("DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf")


@dataclass(frozen=True)
class Theme:
    """A set of `#rrggbb` colours.

    `positive` (blue) and `negative` (orange) are distinguishable under every common colour vision
    deficiency and, since they differ in lightness, in greyscale.
    """

    name: str
    background: str
    panel: str
    """Surfaces close to the background, such as the fill of a node."""
    foreground: str
    """Text and outlines."""
    muted: str
    """Secondary text."""
    faint: str
    """Grid lines, and unused or disabled elements."""
    positive: str
    negative: str
    accent: str
    """Scores and new elements."""
    gate: str
    category_fills: tuple[str, ...]
    """Categorical fills on which `foreground` is legible."""

    def get_sign_colour(self, value: float) -> str:
        """Return `negative` if `value` is below 0, otherwise `positive`."""
        return self.negative if value < 0 else self.positive

    def get_value_colour(self, value: float) -> str:
        """Map `value` to a fill: `panel` at 0, the sign colour at ±1, and `faint` for NaN."""
        if math.isnan(value):
            return self.faint
        return mix_colours(self.panel, self.get_sign_colour(value), min(abs(value), 1.0))


LIGHT = Theme(
    name="light",
    background="#ffffff",
    panel="#f3f5f8",
    foreground="#1f2937",
    muted="#5b6675",
    faint="#c3cad4",
    positive="#1f66b3",
    negative="#ee8a1d",
    accent="#00916e",
    gate="#a8479b",
    category_fills=(
        *("#eef1f6", "#d3efe3", "#fbf0c0", "#e6ddf6", "#fadde1"),
        *("#cfe7f8", "#e0edb8", "#ecdcc8", "#f5d0f0", "#bfe9ea"),
    ),
)
DARK = Theme(
    name="dark",
    background="#11161e",
    panel="#1e2632",
    foreground="#e8edf4",
    muted="#9aa7b8",
    faint="#465162",
    positive="#3d8fe6",
    negative="#ffbb5c",
    accent="#35cfa2",
    gate="#e08fd5",
    category_fills=(
        *("#273140", "#1c4a3d", "#524718", "#3f3366", "#592d38"),
        *("#1b435c", "#3a4a1e", "#4d3a28", "#582b55", "#145256"),
    ),
)
THEMES = {theme.name: theme for theme in (LIGHT, DARK)}


def get_theme(theme: str | Theme) -> Theme:
    """Resolve `theme`, a name or a `Theme`. Raise `UsageError` for an unknown name."""
    if isinstance(theme, Theme):
        return theme
    name = str(theme).strip().lower()
    if name not in THEMES:
        raise UsageError(f"unknown theme {theme!r}. {suggest_name(theme, THEMES)}")
    return THEMES[name]


def parse_rgb(colour: str) -> tuple[int, int, int]:
    """Return the red, green and blue channels of `colour`, each from 0 to 255."""
    red, green, blue = bytes.fromhex(colour[1:])
    return red, green, blue


@lru_cache(maxsize=4096)
def parse_rgba(colour: str, opacity: float) -> tuple[float, float, float, float]:
    """Return the channels of `colour` from 0 to 1, followed by `opacity`."""
    red, green, blue = parse_rgb(colour)
    return red / 255, green / 255, blue / 255, opacity


@lru_cache(maxsize=4096)
def mix_colours(start: str, end: str, fraction: float) -> str:
    """Interpolate linearly from `start`, at a `fraction` of 0, to `end`, at 1."""
    channel_pairs = zip(parse_rgb(start), parse_rgb(end), strict=True)
    return "#" + bytes(round(a + (b - a) * fraction) for a, b in channel_pairs).hex()
