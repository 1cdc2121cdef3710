"""`finish_plot` with a width, a font size and no legend."""

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from genomekit.errors import UsageError
from genomekit.render import plotting
from genomekit.render.figure_options import parse_figure_options
from genomekit.render.theme import LIGHT
from tests.render.print_checks import PrintedPage, assert_fonts_are_embedded, requires_poppler


def make_crowded_plot(path=None, axes=None, **options):
    figure, axes = plotting.prepare_axes(axes, (1, 1), (8, 4.4), LIGHT)
    for seed in range(5):
        axes[0].plot(np.arange(5) * 1e5, 1e3 ** np.arange(5) / (1 + seed), label=f"seed {seed}")
    axes[0].set(yscale="log", ylabel="a label that is much longer than the axis is high " * 2)
    axes[0].set_title("A title that needs several lines in one column of a paper", loc="left")
    plotting.add_legend(axes[0], LIGHT, loc="center left", bbox_to_anchor=(1, 0.5))
    return plotting.finish_plot(figure, axes, path, parse_figure_options(**options))


@requires_poppler
def test_pdf_has_the_width_and_font_size(tmp_path):
    with mpl.rc_context({"savefig.bbox": "tight"}):
        make_crowded_plot(tmp_path / "plot.pdf", width="60mm", font_size=9)
    page = PrintedPage.from_pdf(tmp_path / "plot.pdf")
    page.assert_is_legible(60, 9)
    assert "seed 4" in page.text
    assert_fonts_are_embedded(tmp_path / "plot.pdf")


def test_png_and_svg_have_the_width(tmp_path):
    figure = make_crowded_plot(tmp_path / "plot.svg", width="3in", legend=False)
    text = (tmp_path / "plot.svg").read_text()
    assert 'width="216pt"' in text
    assert "paper</text>" in text
    assert "seed" not in text
    plotting.save_figure(figure, tmp_path / "plot.png", is_for_print=True)
    with Image.open(tmp_path / "plot.png") as image:
        assert (image.width, round(image.info["dpi"][0])) == (1800, 600)


def test_the_callers_figure_keeps_its_size():
    figure = Figure((5, 4))
    ax = figure.subplots()
    make_crowded_plot(axes=[ax], font_size=7)
    assert (ax.yaxis.label.get_fontsize(), *figure.get_size_inches()) == (7, 5, 4)
    with pytest.raises(UsageError, match="width cannot be combined with axes"):
        make_crowded_plot(axes=[ax], width="85mm")
