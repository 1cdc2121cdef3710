"""Font fallback for characters that the bundled font lacks."""

import threading
import warnings
from functools import cache, lru_cache

from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ft2font import FT2Font

from genomekit.errors import GenomekitWarning
from genomekit.render.theme import FONT_FAMILY, get_font_path

FONT_LOCK = threading.Lock()
"""Held while a drawing uses matplotlib's fonts, which are not thread-safe."""


def resolve_font(text: str, bold: bool) -> tuple[str, FontProperties]:
    """Return `text` with U+FFFD for each character that no font has, and the fonts to use."""
    families, missing = _find_fallbacks(_find_unsupported(text, bold))
    text = text.translate(dict.fromkeys(missing, "\ufffd"))
    if not families:
        return text, FontProperties(fname=get_font_path(bold))
    return text, FontProperties(family=[FONT_FAMILY, *families])


def warn_missing_glyphs(text: str, hint: str = "Install one that does.") -> None:
    """Emit a `GenomekitWarning` with `hint` if no installed font has a character of `text`."""
    if text.isascii():
        return
    _, missing = _find_fallbacks(_find_unsupported(text, bold=False))
    if missing:
        characters = "".join(map(chr, sorted(missing)[:12]))
        message = f"no installed font has the characters {characters}. {hint}"
        warnings.warn(message, GenomekitWarning, stacklevel=2)


def _find_unsupported(text: str, bold: bool) -> frozenset[int]:
    return frozenset(map(ord, text)) - _read_code_points(str(get_font_path(bold)))


@lru_cache(maxsize=256)
def _find_fallbacks(code_points: frozenset[int]) -> tuple[list[str], frozenset[int]]:
    """Return the installed families that cover some `code_points`, and the uncovered ones."""
    families = []
    for name, path in sorted((entry.name, entry.fname) for entry in fontManager.ttflist):
        if code_points and "Last Resort" not in name and code_points & _read_code_points(path):
            code_points -= _read_code_points(path)
            families.append(name)
    return families, code_points


@cache
def _read_code_points(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except OSError, RuntimeError:  # matplotlib's font cache may list an uninstalled font.
        return frozenset()
