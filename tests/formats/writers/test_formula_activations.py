import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import ExportError
from tests.formats.writers.runtimes import needs_compiler, run_export
from tests.formulas import (
    ARGUMENTS,
    REFERENCES,
    RIPPLE,
    SWISH,
    assert_columns_match,
    make_formula_genome,
    make_mixed_genome,
)
from tests.networks import make_random_layered_model, make_random_rows

SUFFIXES = [".py", pytest.param(".c", marks=needs_compiler), ".onnx"]


def make_named_genome(formulas_by_name):
    genome = make_formula_genome(formulas_by_name.values())
    outputs = [
        replace(node, activation=replace(node.activation, name=name))
        for node, name in zip(genome.nodes[1:], formulas_by_name, strict=True)
    ]
    return genome.replace(nodes=[genome.nodes[0], *outputs])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_export_matches_numpy_on_finite_and_special_values(suffix, tmp_path):
    path = tmp_path / f"net{suffix}"
    gk.save(make_formula_genome(REFERENCES), path)
    assert_columns_match(run_export(path, ARGUMENTS[:, None], len(REFERENCES)))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "model",
    [make_mixed_genome(3, recurrent=True), make_random_layered_model(0, activation=RIPPLE)],
    ids=["recurrent", "layered"],
)
def test_exported_network_matches_its_source(model, suffix, tmp_path):
    path, rows = tmp_path / f"net{suffix}", make_random_rows(0, 9, 3)
    gk.save(model, path)
    np.testing.assert_allclose(run_export(path, rows, 2), gk.Network(model)(rows), atol=1e-12)


@pytest.mark.parametrize("suffix", [".py", ".c", ".onnx"])
def test_code_has_no_text_of_the_formula(suffix, tmp_path):
    genome = make_named_genome({"*/ marker\n": "marker = 2 * x; marker * marker"})
    gk.save(genome, tmp_path / f"net{suffix}")
    assert b"marker" not in (tmp_path / f"net{suffix}").read_bytes()


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_array_files_keep_the_formula(suffix, tmp_path):
    model = make_random_layered_model(0, activation=SWISH)
    gk.save(model, tmp_path / f"net{suffix}")
    assert gk.load(tmp_path / f"net{suffix}").layers == model.layers
    with pytest.raises(ExportError, match="clamps its inputs"):
        gk.save(make_random_layered_model(0, activation=RIPPLE), tmp_path / f"clamped{suffix}")


def test_neat_python_export_builds_piecewise_polynomials(tmp_path):
    formulas = ["x if x >= 0 else 0.1 * x", "max(-1, min(x, 2))", "x ** 3 / 2 + tanh(x)", "3"]
    genome, rows = make_formula_genome(formulas), np.linspace(-4, 4, 17)[:, None]
    gk.save(genome, tmp_path / "net.pkl")
    actual = run_export(tmp_path / "net.pkl", rows, len(formulas))
    np.testing.assert_allclose(actual, gk.Network(genome)(rows), atol=1e-12)


def test_neat_python_export_rejects_other_formulas_by_name(tmp_path):
    with pytest.raises(ExportError, match=r"node 1 \('swish': x / .*formula with 'exp'"):
        gk.save(make_named_genome({"swish": SWISH.formula}), tmp_path / "net.pkl")
    assert not list(tmp_path.iterdir())


def test_text_export_defines_each_formula_under_an_unambiguous_name(tmp_path):
    formulas = {
        "swish": SWISH.formula,
        "tanh": "u = 2 * x; tanh(u)",
        "a\nb": "relu(x)",
        "y0": "x ** 2",
    }
    gk.save(make_named_genome(formulas), tmp_path / "net.txt")
    assert (tmp_path / "net.txt").read_text().split("\n\n")[1:] == [
        "y0 = swish(x0)\ny1 = f1(x0)\ny2 = f2(x0)\ny3 = f3(x0)",
        (
            "relu(x) = 0 if x < 0 else x\n"
            "swish(x) = x / (1 + exp(-x))\nf1(x) = let u = 2 * x in tanh(u)\n"
            "f2(x) = relu(x)\nf3(x) = x ** 2\n"
        ),
    ]


def test_latex_export_typesets_the_formula_as_written(tmp_path):
    formulas = {"my_swish": SWISH.formula, r"\input{a}": "a_b = x ** 2; pi * (a_b <= 1)"}
    gk.save(make_named_genome(formulas), tmp_path / "net.tex")
    text = (tmp_path / "net.tex").read_text()
    assert r"\operatorname{my\_swish}(x) &= \frac{x}{1 + \operatorname{exp}(-x)}" in text
    assert r"\text{let } \mathit{a\_b} &:= x^{2}" in text
    assert r"\operatorname{f1}(x) &= \pi\,{[}\mathit{a\_b} \le 1]" in text
    assert "input{" not in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_of_every_formula_compiles(tmp_path):
    gk.save(make_formula_genome(REFERENCES), tmp_path / "net.tex")
    document = (
        r"\documentclass{article}\usepackage{amsmath}\begin{document}\input{net}\end{document}"
    )
    (tmp_path / "document.tex").write_text(document)
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "document.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
