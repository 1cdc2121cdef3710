"""Every scene draws the same image on each backend."""

import io
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from PIL import Image

import genomekit as gk
from genomekit.render.canvas.pdf import PdfCanvas, encode_pdf
from genomekit.render.canvas.raster import RasterCanvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.shapes import Bitmap, Drawing, Group, Line, RoundedBox, Text
from genomekit.render.canvas.svg import SvgCanvas
from genomekit.render.theme import DARK
from tests.render.test_baselines import load_classifier_run, load_network, load_pendulum_run

SVG = "{http://www.w3.org/2000/svg}"
SUBJECTS = {
    "solution": lambda: load_network("pendulum-centred"),
    "gymnasium": lambda: load_network("cartpole"),
    "comparison": lambda: [load_network("pendulum-centred"), load_network("double-pendulum")],
    "population": lambda: load_pendulum_run().population,
    "training": load_pendulum_run,
    "classifier": lambda: load_network("xor"),
    "classifier-training": load_classifier_run,
}


@pytest.fixture(scope="module", params=SUBJECTS)
def animation(request):
    task = "gym:CartPole-v1" if request.param == "gymnasium" else None
    if task:
        pytest.importorskip("pygame")
    return gk.animate(SUBJECTS[request.param](), task=task, seconds=1)


def rasterize_pdf(data):
    if not shutil.which("pdftoppm"):
        pytest.skip("pdftoppm is not installed")
    output = subprocess.check_output(["pdftoppm", "-png", "-r", "384"], input=data)
    return Image.open(io.BytesIO(output)).reduce(4)


def test_pdf_frame_matches_raster_frame(animation):
    canvas = PdfCanvas(complex(*animation.size), DARK.background)
    animation.draw_frame(canvas, 0.6)
    expected = animation.frame(0.6)
    actual = rasterize_pdf(canvas.encode()).crop((0, 0, *expected.size))
    # Blocks of 10×10 pixels hide the difference between hinted and unhinted text.
    errors = np.abs(np.asarray(actual.reduce(10), int) - np.asarray(expected.reduce(10)))
    assert errors.mean() < 1
    assert errors.max() < 60


def test_svg_frame_has_text_and_changes_with_time(animation):
    documents = []
    for time in (0.1, 0.9):
        canvas = SvgCanvas(complex(*animation.size), DARK.background)
        animation.draw_frame(canvas, time)
        documents.append(canvas.encode())
    texts = {text.text for text in ElementTree.fromstring(documents[1]).iter(f"{SVG}text")}
    assert texts & {"time", "generation", "epoch", "answer"}
    assert documents[0] != documents[1]
    assert "nan " not in documents[1]


def test_nan_point_leaves_a_gap_in_a_line():
    line = Line([5j, 10 + 5j, complex(np.nan, np.nan), 20 + 5j, 30 + 5j], "#ffffff", 2)
    raster, svg = RasterCanvas((30, 10), 1, "#000000"), SvgCanvas(30 + 10j, "#000000")
    for canvas in raster, svg:
        canvas.draw(line)
    assert raster.pixels[5, :, 0].tolist() == [255] * 10 + [0] * 10 + [255] * 10
    assert 'd="M0.0 5.0L10.0 5.0M20.0 5.0 30.0 5.0"' in svg.encode()


def test_layer_is_dimmed_and_redrawn_left_of_a_coordinate():
    box = RoundedBox(10 + 5j, 20 + 10j, fill="#ffffff")
    raster, pdf = RasterCanvas((20, 10), 1, "#000000"), PdfCanvas(20 + 10j, "#000000")
    for canvas in raster, pdf:
        canvas.draw_layer([box], canvas.bounds, opacity=0.2)(8)
    assert raster.pixels[5, :, 0].tolist() == [255] * 8 + [51] * 12
    assert np.asarray(rasterize_pdf(pdf.encode()))[5, [6, 9], 0].tolist() == [255, 51]


def test_opacity_still_applies_after_a_bitmap_in_pdf():
    canvas = PdfCanvas(20 + 10j, "#000000")
    canvas.draw(Bitmap(5 + 5j, 10 + 10j, np.full((1, 1, 3), 200, np.uint8)))
    canvas.draw(RoundedBox(15 + 5j, 10 + 10j, fill="#ffffff", opacity=0.2))
    assert np.asarray(rasterize_pdf(canvas.encode()))[5, [5, 15], 0].tolist() == [200, 51]


def test_clip_applies_only_within_its_block():
    canvas = RasterCanvas((20, 20), 2, "#000000")
    with canvas.clip(Rect(1, 2, 3, 5)):
        canvas.draw_group(Group([RoundedBox(0j, 10 + 10j, fill="#ffffff")], offset=5 + 5j))
    assert canvas.pixels[4:10, 2:6, 0].all()
    assert np.count_nonzero(canvas.pixels[..., 0]) == 24
    canvas.draw_background("#ffffff")
    assert canvas.pixels.all()


def test_pdf_embeds_truetype_fonts_without_subprocess_or_rcparams(monkeypatch):
    """Fails if matplotlib changes where its PDF backend reads the font settings."""
    texts = [Text(50 + 20j, "plain", "#000000"), Text(50 + 40j, "é", "#000000", bold=True)]
    drawing = Drawing(100 + 60j, "#ffffff", Group(texts), "title")
    expected = encode_pdf(drawing)
    assert b"/CIDFontType2" in expected
    assert b"/Type3" not in expected
    with mpl.rc_context({"pdf.use14corefonts": True}), monkeypatch.context() as patch:
        patch.delattr(subprocess, "Popen")
        for method in ("_set", "_update_raw", "__setitem__"):
            patch.setattr(mpl.RcParams, method, None)
        with ThreadPoolExecutor(3) as pool:
            assert set(pool.map(encode_pdf, [drawing] * 6)) == {expected}
