"""The PDF backend. Text stays selectable, in embedded TrueType fonts."""

# matplotlib has no type annotations for its PDF renderer.
# mypy: allow-untyped-calls

import io

from matplotlib.transforms import Affine2D

from genomekit.render.canvas.figure_backend import TrueTypeFile, TrueTypeRenderer
from genomekit.render.canvas.fonts import FONT_LOCK
from genomekit.render.canvas.renderer import RendererCanvas, check_glyphs
from genomekit.render.canvas.shapes import Drawing

_BITMAP_DPI = 288


def encode_pdf(drawing: Drawing) -> bytes:
    """Return `drawing` as a PDF file of one page."""
    check_glyphs(drawing)
    with FONT_LOCK:
        canvas = PdfCanvas(
            drawing.size, drawing.background, drawing.description, drawing.print_width
        )
        canvas.draw_group(drawing.content)
        return canvas.encode()


class PdfCanvas(RendererCanvas):
    """Builds one page of `size` that is `print_width` points wide, or else 96 units per inch."""

    def __init__(
        self,
        size: complex,
        background: str,
        description: str = "",
        print_width: float | None = None,
    ) -> None:
        scale = 0.75 if print_width is None else print_width / size.real
        width, height = size.real * scale / 72, size.imag * scale / 72
        self._buffer = io.BytesIO()
        self._file = TrueTypeFile(self._buffer, {"CreationDate": None, "Title": description})
        self._file.newPage(width, height)
        self._page = TrueTypeRenderer(self._file, _BITMAP_DPI, height, width)
        super().__init__(
            self._page, Affine2D().scale(scale, -scale).translate(0, height * 72), size
        )
        self.draw_background(background)

    def encode(self) -> bytes:
        """Finish the file and return it. The canvas cannot be used afterwards."""
        self._page.finalize()
        self._file.finalize()
        self._file.close()
        return self._buffer.getvalue()
