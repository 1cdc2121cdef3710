import xml.etree.ElementTree as ET
from dataclasses import replace

import numpy as np
import pytest

import genomekit as gk
from genomekit.render.network.glyphs import make_glyph
from tests.formulas import REFERENCES, SWISH, make_formula_genome


def make_genome(activation):
    genome = make_formula_genome(["x"])
    return genome.replace(nodes=[genome.nodes[0], gk.Node(1, activation=activation)])


@pytest.mark.parametrize(
    ("activation", "expected"),
    [
        (SWISH, "swish: x / (1 + exp(-x))"),
        (replace(SWISH, name="sigmoid"), "custom sigmoid: x / (1 + exp(-x))"),
        (gk.Activation("formula", formula="1 if x < 0 else 2"), "1 if x < 0 else 2"),
    ],
)
def test_legend_shows_the_formula(activation, expected):
    assert expected in ET.fromstring(gk.draw(make_genome(activation)).to_svg()).itertext()


@pytest.mark.parametrize("formula", [*REFERENCES, "nan"])
def test_glyph_stays_inside_its_node(formula):
    glyph = make_glyph(gk.Activation("formula", formula=formula), 0j, 10, "#000000")
    assert len(glyph.points) > 3
    assert (np.abs(glyph.points) <= 10).all()


def test_diff_reports_a_changed_formula_under_one_name():
    report = str(gk.diff(make_genome(SWISH), make_genome(replace(SWISH, formula="x / 2"))))
    assert "activation x / (1 + exp(-x)) → x / 2" in report
