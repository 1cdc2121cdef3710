import math
import shutil
import statistics
import subprocess

import pytest

import genomekit as gk
from genomekit.model.labels import apply_labels
from tests.networks import make_random_genome, make_random_rows, make_xor_genome


def test_text_export_lists_xor_equations(tmp_path):
    gk.save(make_xor_genome(), tmp_path / "net.txt")
    assert (tmp_path / "net.txt").read_text().split("\n\n")[1:] == [
        "# x0: 'a'\n# x1: 'b'\n# y0: 'a xor b'",
        "n2 = relu(x0 + x1 - 1)\ny0 = x0 + x1 - 2 * n2",
        "relu(x) = 0 if x < 0 else x\n",
    ]


@pytest.mark.parametrize("seed", range(20))
def test_text_equations_evaluate_to_network_outputs(seed, tmp_path):
    genome = make_random_genome(seed, hidden_count=12)
    gk.save(genome, tmp_path / "net.txt")
    row = make_random_rows(seed, 1, 3)[0].tolist()
    scope = vars(math) | {f"x{index}": x for index, x in enumerate(row)}
    scope |= {"median": lambda *t: statistics.median(t), "maxabs": lambda *t: max(t, key=abs)}
    lines = [line for line in (tmp_path / "net.txt").read_text().splitlines() if " = " in line]
    for left, _, right in (line.partition(" = ") for line in lines):
        if "(" in left:
            exec(f"def {left}: return {right}", scope)
    exec("\n".join(line for line in lines if "(" not in line.partition(" = ")[0]), scope)
    assert [scope["y0"], scope["y1"]] == pytest.approx(gk.Network(genome)(row), abs=1e-12)


def test_latex_export_escapes_labels(tmp_path):
    gk.save(apply_labels(make_xor_genome(), [r"\input{x}%", "a_b^^5c\n"]), tmp_path / "net.tex")
    text = (tmp_path / "net.tex").read_text()
    assert r"\text{\textbackslash{}input\{x\}\%}" in text
    assert r"\text{a\_b\textasciicircum{}\textasciicircum{}5c[U+000A]}" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(tmp_path):
    genome = apply_labels(
        make_random_genome(1, 3, 30, 60, recurrent=True), [r"\end{align*}$&#", "é~", "速"]
    )
    gk.save(genome, tmp_path / "net.tex")
    document = (
        r"\documentclass{article}\usepackage{amsmath}\begin{document}\input{net}\end{document}"
    )
    (tmp_path / "document.tex").write_text(document)
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "document.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
