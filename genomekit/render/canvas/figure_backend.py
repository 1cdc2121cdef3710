"""A matplotlib backend whose PDF and SVG files keep text as text, whatever `rcParams` holds."""

from collections import ChainMap
from types import FunctionType, SimpleNamespace
from typing import Any

import matplotlib as mpl
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_pdf import FigureCanvasPdf, PdfFile, RendererPdf
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG

_FONT_SETTINGS = {"pdf.fonttype": 42, "pdf.use14corefonts": False, "svg.fonttype": "none"}
"""By default matplotlib writes Type 3 fonts, which publishers reject, and SVG text as outlines."""


def _bind_font_settings(method: Any, **replacements: type) -> Any:
    """Return a copy of matplotlib's `method` that sees `_FONT_SETTINGS` in `mpl.rcParams`.

    matplotlib takes the font type only from that global. Changing it, even within `rc_context`,
    would affect the figures of other threads. `replacements` are further globals of `method`.
    """
    settings = ChainMap[Any, Any](_FONT_SETTINGS, mpl.rcParams)
    module = SimpleNamespace(vars(mpl) | {"rcParams": settings})
    namespace = method.__globals__ | replacements | {"mpl": module}
    defaults = method.__defaults__, method.__closure__, method.__kwdefaults__
    return FunctionType(method.__code__, namespace, None, *defaults)


class TrueTypeFile(PdfFile):
    """A PDF file that embeds subsets of TrueType fonts."""

    embedTTF = _bind_font_settings(PdfFile.embedTTF)
    fontName = _bind_font_settings(PdfFile.fontName)


class TrueTypeRenderer(RendererPdf):
    """Draws on a page of a `TrueTypeFile`."""

    draw_text = _bind_font_settings(RendererPdf.draw_text)
    draw_mathtext = _bind_font_settings(RendererPdf.draw_mathtext)
    get_text_width_height_descent = _bind_font_settings(RendererPdf.get_text_width_height_descent)


class _SvgTextRenderer(RendererSVG):
    draw_text = _bind_font_settings(RendererSVG.draw_text)


class FigureCanvas(FigureCanvasBase):
    """The canvas that `Figure.savefig` looks up by this name when given this module as backend."""

    fixed_dpi = 72
    print_pdf = _bind_font_settings(
        FigureCanvasPdf.print_pdf, PdfFile=TrueTypeFile, RendererPdf=TrueTypeRenderer
    )
    print_svg = _bind_font_settings(FigureCanvasSVG.print_svg, RendererSVG=_SvgTextRenderer)
