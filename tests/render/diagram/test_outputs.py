"""Each output format, through `draw` and the command."""

import io
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import graphviz
import matplotlib as mpl
import numpy as np
import pygraphviz
import pytest
from matplotlib.figure import Figure
from PIL import Image

import genomekit as gk
from genomekit.errors import FileError, UsageError
from genomekit.render.theme import LIGHT, parse_rgb
from tests.networks import make_random_genome, make_random_layered_model, make_xor_genome
from tests.render.diagram.helpers import (
    SPECIAL_NAMES,
    SVG_NAMESPACE,
    ParsedSvg,
    make_dense_genome,
    make_labelled_genome,
)

EXTENSIONS = "svg", "png", "pdf", "dot", "html"


def count_similar_pixels(image, colour):
    distance = np.abs(np.asarray(image.convert("RGB"), dtype=int) - parse_rgb(colour))
    return np.count_nonzero(distance.max(axis=-1) < 20)


@pytest.fixture
def network_path(tmp_path):
    gk.save(make_random_genome(3, hidden_count=12, recurrent=True), tmp_path / "net.json")
    return tmp_path / "net.json"


def test_output_is_identical_without_system_fonts_or_programs(network_path, tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    environment = {
        "PATH": "",
        "FONTCONFIG_FILE": str(tmp_path / "fonts.conf"),
        "PYTHONHASHSEED": "7",
    }
    script = f"""
import sys, genomekit as gk
gk.draw("net.json", "subprocess.svg")
assert not {{"matplotlib", "numba"}} & set(sys.modules)
for extension in {EXTENSIONS}:
    gk.draw("net.json", f"subprocess.{{extension}}")
assert not {{"matplotlib.pyplot", "numba"}} & set(sys.modules)
"""
    process = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | environment,
        capture_output=True,
    )
    assert (process.returncode, process.stdout, process.stderr) == (0, b"", b"")
    for extension in EXTENSIONS:
        gk.draw(network_path, path := tmp_path / f"local.{extension}")
        assert path.read_bytes() == path.with_stem("subprocess").read_bytes()


def test_missing_graphviz_warns_and_still_draws(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.warns(gk.GenomekitWarning, match="apt-get install libglib2.0-0"):
        assert len(ParsedSvg(gk.draw(make_dense_genome(60, 12))).edges) == 60


def test_png_shows_both_signs():
    image = Image.open(io.BytesIO(gk.draw(make_xor_genome()).to_png()))
    assert max(image.size) == 1600
    for colour in LIGHT.positive, LIGHT.negative, LIGHT.foreground:
        assert count_similar_pixels(image, colour) > 500


def test_heat_map_has_first_row_on_top():
    weights = np.ones((100, 40)) * np.repeat([1, -1], 50)[:, None]
    model = gk.LayeredModel(layers=[gk.Layer(weights=weights, biases=np.zeros(40))])
    image = Image.open(io.BytesIO(gk.draw(model).to_png()))
    top = image.crop((0, 0, image.width, image.height // 3))
    assert count_similar_pixels(top, LIGHT.positive) > 10_000
    assert count_similar_pixels(top, LIGHT.negative) < 10_000


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler-utils is not installed")
def test_pdf_has_extractable_text_and_no_type3_font(tmp_path):
    rc_params = dict.copy(mpl.rcParams)
    gk.draw(make_labelled_genome(["R&D $x$", "vitesse é"]), tmp_path / "a.pdf")
    text = subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"], encoding="utf-8")
    assert "R&D $x$" in text
    assert "vitesse é" in text
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()
    assert dict.copy(mpl.rcParams) == rc_params


def test_svg_escapes_names():
    svg = ParsedSvg(gk.draw(make_labelled_genome(SPECIAL_NAMES), title="<i>&\x00\ud800"))
    assert [text for text in svg.texts if text in SPECIAL_NAMES] == [*SPECIAL_NAMES, "a:b"]
    assert svg.texts[0] == "<i>&\ufffd\ufffd"


def test_dot_escapes_names():
    graph = gk.draw(make_labelled_genome(SPECIAL_NAMES), title='<"a\\">').to_graphviz()
    assert isinstance(graph, graphviz.Digraph)
    parsed_graph = pygraphviz.AGraph(string=graph.source)
    assert len(parsed_graph) == len(SPECIAL_NAMES) + 1
    root = ElementTree.fromstring(parsed_graph.draw(format="svg", prog="dot"))
    assert {*SPECIAL_NAMES, '<"a\\">'} <= {text.text for text in root.iter(f"{SVG_NAMESPACE}text")}


@pytest.mark.parametrize(
    "model", [make_random_genome(1, recurrent=True), make_random_layered_model(0, (99, 50, 2))]
)
def test_dot_output_renders_same_edges_as_svg(model):
    diagram = gk.draw(model)
    graph = pygraphviz.AGraph(string=diagram.to_graphviz().source)
    # In DOT a gated connection has three edges, and in SVG two groups with a tooltip.
    gate_count = sum(name.startswith("gate") for name in graph)
    expected_count = len(re.findall('class="link[^>]*><title>', diagram.to_svg())) + gate_count
    assert graph.draw(format="svg", prog="dot").count(b'class="edge"') == expected_count


def test_dot_collapses_inputs_after_strongest_filter():
    graph = gk.draw(make_dense_genome(200, 3, input_count=60), strongest=3).to_graphviz()
    assert re.search(r'label="\d+ more"', graph.source)


def test_missing_font_warns_once():
    with pytest.warns(gk.GenomekitWarning, match="no installed font") as warning_records:
        gk.draw(make_labelled_genome(["\U00010a60", "\U00010a61"])).to_png()
    assert len(warning_records) == 1


@pytest.mark.parametrize("model", [make_xor_genome(), make_random_layered_model(0, (99, 50, 2))])
def test_draw_stays_within_axes(model):
    figure = Figure(figsize=(12, 4))
    _, right = figure.subplots(1, 2)
    gk.draw(model, ax=right)
    for extension in ("pdf", "svg", "png"):
        figure.savefig(data := io.BytesIO(), format=extension, dpi=150)
    image = Image.open(data)
    assert count_similar_pixels(image.crop((0, 0, 900, 600)), LIGHT.negative) == 0
    assert count_similar_pixels(image.crop((900, 0, 1800, 600)), LIGHT.negative) > 100


def test_models_and_diffs_have_svg_repr():
    for subject in (
        make_xor_genome(),
        make_random_layered_model(0),
        gk.diff(make_xor_genome(), make_xor_genome()),
    ):
        assert ElementTree.fromstring(subject._repr_svg_()).tag == f"{SVG_NAMESPACE}svg"


def test_concurrent_drawing_is_deterministic():
    def render_diagram(seed):
        diagram = gk.draw(make_random_genome(seed % 2, hidden_count=10))
        return diagram.to_svg(), diagram.to_png()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(render_diagram, range(8)))) == 2


def test_draw_rejects_invalid_output_paths(network_path, tmp_path):
    with pytest.raises(UsageError, match=r"\.svg, \.png"):
        gk.draw(network_path, tmp_path / "a.jpg")
    with pytest.raises(FileError, match="does not exist"):
        gk.draw(network_path, tmp_path / "missing" / "a.svg")
    svg_named_path = network_path.rename(tmp_path / "net.svg")
    with pytest.raises(UsageError, match="would replace the input"):
        gk.draw(svg_named_path, svg_named_path)
    assert gk.load(svg_named_path).input_count == 3


def test_command_applies_options(cli, network_path, tmp_path):
    output = tmp_path / "a.SVG"
    options = "--input-names", 'x,"y, z",w', "--values", "-1, 0.5,2", "--title", "T", "--feeding", 1
    assert cli("draw", network_path, "-o", output, *options) == (0, f"wrote {output}\n", "")
    assert all(text in output.read_text() for text in (">y, z<", ">T<", "value", "feeds out 1"))


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--input-shape", "3by1"), ("--values", "one"), ("--theme", "purple"), ("--to", "png")],
)
def test_command_rejects_invalid_options(cli, network_path, tmp_path, flag, value):
    result = cli("draw", network_path, "-o", tmp_path / "a.svg", flag, value)
    assert result.exit_code == 2
    assert value in result.stderr
    assert not (tmp_path / "a.svg").exists()


def test_command_draws_directory(cli, network_path, tmp_path_factory):
    (network_path.parent / "notes.txt").write_text("no network")
    gk.save(make_xor_genome(), network_path.parent / "xor.json")
    output_directory = tmp_path_factory.mktemp("diagrams")
    result = cli("draw", network_path.parent, "-o", output_directory, "--to", "dot")
    assert (result.exit_code, result.stderr) == (0, "2 drawn, 0 failed, 1 skipped (not networks)\n")
    assert sorted(file.name for file in output_directory.iterdir()) == ["net.dot", "xor.dot"]
    assert cli("draw", network_path.parent, "-o", output_directory / "all.png").exit_code == 2
