"""What the exports to source code have in common."""

import re
import shutil

import numpy as np
import pytest

import genomekit as gk
from genomekit.codegen.c import generate_c_file
from genomekit.codegen.csharp import generate_csharp_file
from genomekit.codegen.javascript import generate_javascript_file
from genomekit.codegen.python import generate_python_file
from genomekit.codegen.torch_module import generate_torch_file
from genomekit.errors import ExportError
from genomekit.graph.conversion import to_genome
from tests.formats.writers.export_cases import get_cases, make_dense_recurrent_genome
from tests.formats.writers.runtimes import run_python
from tests.networks import make_random_layered_model, make_random_rows, make_xor_genome

GENERATORS = {
    "python": generate_python_file,
    "c": lambda model: generate_c_file(model, "network"),
    "float32-c": lambda model: generate_c_file(model, "network", "float32"),
    "javascript": generate_javascript_file,
    "csharp": lambda model: generate_csharp_file(model, "Network"),
    "torch-module": generate_torch_file,
}


@pytest.mark.parametrize("language", GENERATORS)
def test_dense_networks_have_no_code_for_each_weight(language):
    generate_file, layered = GENERATORS[language], make_random_layered_model(0, (50, 40, 3))
    assert generate_file(to_genome(layered)) == generate_file(layered)
    for model in layered, make_dense_recurrent_genome(45):
        assert len(re.findall(r"\S \* ", generate_file(model))) < 10


def test_genome_with_a_missing_connection_ignores_infinity_there(tmp_path):
    genome = to_genome(make_random_layered_model(0, (50, 45), "identity"))
    genome, rows = genome.replace(connections=genome.connections[1:]), make_random_rows(0, 2, 50)
    rows[:, 0] = np.inf
    gk.save(genome, tmp_path / "net.py")
    actual = run_python(tmp_path / "net.py", rows)
    assert np.isfinite(actual[:, 0]).all()
    np.testing.assert_allclose(actual, gk.Network(genome)(rows))


@pytest.mark.parametrize(
    ("file_format", "reason"),
    [
        ("javascript", "there is no Node.js (node) on the PATH"),
        ("csharp", "there is no Mono C# compiler (mcs) on the PATH"),
        ("torch-module", "there is no Python for GENOMEKIT_TORCH_PYTHON (python) on the PATH"),
    ],
)
def test_export_without_runtime_is_reported_unchecked(file_format, reason, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("GENOMEKIT_TORCH_PYTHON", "python")
    assert gk.save(make_xor_genome(), tmp_path / "net", format=file_format).unchecked == reason
    assert (tmp_path / "net").exists()


def test_export_with_broken_runtime_is_reported_unchecked(tmp_path, monkeypatch):
    (tmp_path / "node").write_text("#!/bin/sh\necho 'no version is selected' >&2\nexit 1\n")
    (tmp_path / "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    result = gk.save(make_xor_genome(), tmp_path / "net.js")
    assert result.unchecked.endswith("an empty program: no version is selected")


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
@pytest.mark.parametrize(
    ("old", "new", "cause"), [("Math.exp", "Math.expm1", "returns"), ("let ", "lot ", "fails to")]
)
def test_defective_export_is_not_written(old, new, cause, tmp_path, monkeypatch):
    model = get_cases()["softmax"].model
    source = generate_javascript_file(model).replace(old, new)
    target = "genomekit.formats.writers.javascript.generate_javascript_file"
    monkeypatch.setattr(target, lambda _: source)
    with pytest.raises(ExportError, match=cause):
        gk.save(model, tmp_path / "net.js")
    assert not (tmp_path / "net.js").exists()
