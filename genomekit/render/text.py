"""Text measurement, sanitizing and formatting."""

import math
import re
import unicodedata
from functools import cache, lru_cache

from PIL import ImageFont

from genomekit.render.theme import get_font_path

_REFERENCE_FONT_SIZE = 256
# XML cannot represent most of these, and U+202A to U+202E would reorder the surrounding text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e]")


@cache
def _load_font(bold: bool) -> ImageFont.FreeTypeFont:
    path = get_font_path(bold)
    return ImageFont.truetype(path, _REFERENCE_FONT_SIZE, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=4096)
def _measure_advance(character: str, bold: bool) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.05  # Wide characters come from a fallback font.
    return _load_font(bold).getlength(character) / _REFERENCE_FONT_SIZE


@lru_cache(maxsize=4096)
def measure_text_width(text: str, size: float, bold: bool = False) -> float:
    """Return the unhinted width of `text` at font `size`, in the unit of `size`."""
    return size * sum(_measure_advance(character, bold) for character in text)


def sanitize_text(text: str, max_length: int = 400) -> str:
    """Replace the unprintable characters of `text`, and truncate it to `max_length` characters."""
    text = _UNPRINTABLE.sub(
        lambda match: " " if match[0].isspace() else "\ufffd", text[: max_length + 1]
    )
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def truncate_text(text: str, size: float, max_width: float, bold: bool = False) -> str:
    """Sanitize `text`, and elide its middle until it fits `max_width` at font `size`."""
    text = result = sanitize_text(text)
    for side_length in range(min(len(text) // 2, int(max_width / size * 2)), 0, -1):
        if measure_text_width(result, size, bold) <= max_width:
            break
        result = f"{text[:side_length]}…{text[-side_length:]}"
    return result


def wrap_text(
    text: str,
    size: float,
    max_width: float,
    bold: bool = False,
    max_lines: int | None = None,
    max_length: int = 600,
) -> list[str]:
    """Sanitize `text` to `max_length`, and split it into lines that fit `max_width` at font `size`.

    A word that is too long is truncated, and so is the last of `max_lines` lines.
    """
    lines: list[str] = []
    for word in sanitize_text(text, max_length).split():
        if len(lines) == max_lines or (
            lines and measure_text_width(f"{lines[-1]} {word}", size, bold) <= max_width
        ):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return [truncate_text(line, size, max_width, bold) for line in lines]


def format_number(value: float, *, signed: bool = False) -> str:
    """Format `value` to two or three digits with a Unicode minus sign. `signed` adds a plus."""
    magnitude = abs(value)
    if value == 0 or math.isnan(value):
        return f"{magnitude:g}"
    if 0.095 <= magnitude < 10:
        digits = f"{magnitude:.2f}".rstrip("0").rstrip(".")
    else:
        precision = 3 if 1 < magnitude < 1000 else 2
        digits = f"{magnitude:.{precision}g}".replace("e+", "e").replace("-", "−")
    return ("−" if value < 0 else "+" * signed) + digits


def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def get_iteration_name(algorithm: str) -> str:
    """Return "epoch" or "generation", whichever names one iteration of `algorithm`."""
    return "epoch" if algorithm == "backprop" else "generation"
