"""The Python, C and ONNX exports, which can express every network."""

import runpy
import subprocess
import sys

import numpy as np
import onnx
import pytest

import genomekit as gk
from genomekit import Activation, Connection, Genome, Node
from genomekit.codegen.c import generate_c_file
from genomekit.errors import ExportError, UsageError
from genomekit.graph.conversion import to_genome
from genomekit.model import ACTIVATION_FUNCTIONS
from genomekit.model.labels import apply_labels
from tests import corpus
from tests.formats.writers import runtimes
from tests.formats.writers.runtimes import needs_compiler
from tests.networks import (
    make_random_genome,
    make_random_layered_model,
    make_random_rows,
    make_xor_genome,
)

SUFFIXES = [".py", ".onnx", pytest.param(".c", marks=needs_compiler)]
SPECIAL_CHARACTER_LABELS = ['*/ int x = "; /* ??/', '"""\n\\\r{x}$prefix\0 é\\']


def assert_export_matches(model, path, rows):
    result = gk.save(model, path)
    assert result.agreement.largest_difference <= 1e-9
    actual = runtimes.run_export(path, rows, model.output_count)
    np.testing.assert_allclose(actual, gk.Network(model)(rows), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("seed", range(14))
def test_export_matches_random_genome(seed, suffix, tmp_path):
    genome = make_random_genome(seed, output_count=4, hidden_count=14, recurrent=seed % 2 == 1)
    assert_export_matches(genome, tmp_path / f"net{suffix}", make_random_rows(seed, 8, 3))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_export_matches_every_activation_at_all_magnitudes(suffix, tmp_path):
    outputs = range(1, len(ACTIVATION_FUNCTIONS) + 1)
    genome = Genome(
        inputs=[0],
        outputs=outputs,
        nodes=[
            Node(0),
            *(Node(i, None, shape) for i, shape in enumerate(ACTIVATION_FUNCTIONS, start=1)),
        ],
        connections=[Connection(0, node, 1.0) for node in outputs],
    )
    magnitudes = np.array([0, 1e-300, 1e-9, 1e-4, 3e-4, 0.5, 0.999, 1, 7, 40, 700, 720, 1e5, 1e200])
    assert_export_matches(
        genome, tmp_path / f"net{suffix}", np.concatenate([magnitudes, -magnitudes])[:, None]
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_export_matches_layered_models(suffix, tmp_path):
    for index, model in enumerate(
        [
            make_random_layered_model(0, (3, 5, 4, 2), "sigmoid", softmax=True),
            make_random_layered_model(1, (3, 1), Activation("elu", 0.3, 0.1, -1.0, 2.0, 1.1)),
            to_genome(make_random_layered_model(2, (3, 40, 3), "relu", softmax=True)),
        ]
    ):
        assert_export_matches(model, tmp_path / f"net{index}{suffix}", make_random_rows(0, 5, 3))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_export_matches_network_with_unused_inputs(suffix, tmp_path):
    genome = Genome(
        inputs=[0],
        outputs=[1, 2],
        nodes=[Node(0), Node(1, None, "step", 0.5), Node(2, bias=1.0, start=2)],
    )
    assert_export_matches(genome, tmp_path / f"net{suffix}", make_random_rows(0, 4, 1))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_export_escapes_labels(suffix, tmp_path):
    path = tmp_path / f"net{suffix}"
    assert_export_matches(
        apply_labels(make_xor_genome(), SPECIAL_CHARACTER_LABELS), path, make_random_rows(0, 3, 2)
    )
    if suffix == ".py":
        assert runpy.run_path(str(path))["INPUT_NAMES"] == SPECIAL_CHARACTER_LABELS


@pytest.mark.filterwarnings("ignore::genomekit.GenomekitWarning")
@pytest.mark.parametrize("suffix", [*SUFFIXES, ".pkl"])
@pytest.mark.parametrize("case", corpus.list_cases())
def test_export_matches_corpus_outputs(case, suffix, tmp_path):
    model, path = case.load(), tmp_path / f"net{suffix}"
    try:
        gk.save(model, path)
    except ExportError as error:
        if model.is_recurrent and str(error).startswith("neat-python"):
            return  # Its recurrent networks only support synchronous updates.
        raise
    tolerance = case.metadata["tolerance"]
    actual = runtimes.run_export(path, case.inputs, model.output_count)
    np.testing.assert_allclose(actual, case.metadata["outputs"], rtol=tolerance, atol=tolerance)


def test_python_export_needs_only_standard_library(tmp_path):
    gk.save(make_xor_genome(), tmp_path / "brain.py")
    code = "import brain; print(brain.Network()([[0, 1], [1, 1]]))"
    stdout = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=tmp_path, text=True)
    assert stdout == "[[1.0], [0.0]]\n"


@needs_compiler
def test_c_exports_with_different_prefixes_link_together(tmp_path):
    gk.save(make_xor_genome(), tmp_path / "a.c", prefix="left")
    gk.save(make_random_genome(1, recurrent=True), tmp_path / "b.c", prefix="right")
    (tmp_path / "main.c").write_text(
        '#define LEFT_HEADER_ONLY\n#include "a.c"\n#include "b.c"\n'
        "int main(void) { left_state s; double x[LEFT_INPUTS] = {0, 1}, y;\n"
        "left_reset(&s); left_call(&s, x, &y); return y != 1; }\n"
    )
    subprocess.run(
        ["gcc", *runtimes.STRICT_C_FLAGS, "main.c", "a.c", "-lm"], cwd=tmp_path, check=True
    )
    assert subprocess.run([tmp_path / "a.out"]).returncode == 0
    with pytest.raises(UsageError, match="prefix"):
        gk.save(make_xor_genome(), tmp_path / "c.c", prefix="a;b")


@needs_compiler
def test_c_call_accepts_one_array_as_inputs_and_outputs(tmp_path):
    genome = make_random_genome(3, 3, 3, recurrent=True).replace(steps=3, warmup=2)
    gk.save(genome, tmp_path / "net.c")
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "net.c"\n'
        "int main(void) { network_state s; double x[] = {0.5, -1, 2}; network_reset(&s);\n"
        'network_call(&s, x, x); printf("%.17g %.17g %.17g", x[0], x[1], x[2]); return 0; }\n'
    )
    subprocess.run(["gcc", *runtimes.STRICT_C_FLAGS, "main.c", "-lm"], cwd=tmp_path, check=True)
    actual = list(map(float, subprocess.check_output([tmp_path / "a.out"]).split()))
    assert actual == pytest.approx(gk.Network(genome)([0.5, -1, 2]), abs=1e-12)


def test_c_prefix_leaves_labels_unchanged(tmp_path):
    labels = ["network_load", "$legend"]
    gk.save(apply_labels(make_xor_genome(), labels), tmp_path / "net.c", prefix="brain")
    legend = ' * inputs[0]: "network_load"\n * inputs[1]: "$legend"\n'
    assert legend in (tmp_path / "net.c").read_text()


def test_c_export_without_compiler_is_reported_unchecked(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = gk.save(make_xor_genome(), tmp_path / "net.c")
    assert "not checked: there is no C compiler" in str(result)
    assert (tmp_path / "net.c").exists()


@pytest.mark.parametrize("seed", range(6))
def test_float32_onnx_export_matches_genome(seed, tmp_path):
    genome, path = make_random_genome(seed, recurrent=seed % 2 == 1), tmp_path / "net.onnx"
    assert gk.save(genome, path, precision="float32").agreement.largest_difference <= 1e-5
    rows = make_random_rows(seed, 5, 3)
    actual = runtimes.run_onnx(path, rows, np.float32)
    np.testing.assert_allclose(actual, gk.Network(genome)(rows), rtol=1e-4, atol=1e-4)


def test_onnx_export_of_layered_genome_round_trips(tmp_path):
    model = apply_labels(make_random_layered_model(0, activation="relu"), ["a", "b", "c"])
    gk.save(to_genome(model), tmp_path / "net.onnx")
    op_types = [node.op_type for node in onnx.load(tmp_path / "net.onnx").graph.node]
    assert op_types == ["Gemm", "Relu", "Gemm", "Relu", "Identity"]
    loaded = gk.load(tmp_path / "net.onnx")
    assert (loaded.layers, loaded.input_labels) == (model.layers, model.input_labels)


@needs_compiler
@pytest.mark.parametrize("seed", range(6))
def test_c_export_with_sums_in_tables_matches_random_genome(seed, tmp_path, monkeypatch):
    monkeypatch.setattr("genomekit.codegen.c.CBackend.MAX_UNROLLED_CONNECTIONS", 0)
    monkeypatch.setattr("genomekit.codegen.steps._MIN_WEIGHTED_SUM_TERMS", 1)
    monkeypatch.setattr("genomekit.formats.writers.c._MAX_COMPILED_TABLE_LENGTH", 0)
    genome = make_random_genome(seed, output_count=4, hidden_count=20, recurrent=seed % 2 == 1)
    assert_export_matches(genome, tmp_path / "net.c", make_random_rows(seed, 8, 3))
    assert "network_gather(network_weights" in (tmp_path / "net.c").read_text()


@needs_compiler
@pytest.mark.parametrize("convert", [to_genome, lambda model: model])
def test_large_c_export_has_no_code_for_each_weight(convert, tmp_path):
    model = convert(make_random_layered_model(0, (100, 60, 3), "tanh"))
    assert_export_matches(model, tmp_path / "net.c", make_random_rows(0, 4, 100))
    assert (tmp_path / "net.c").read_text().partition("void network_call")[2].count("*") < 100


@needs_compiler
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("-0.", "0.", "returns"), (", ", " ", "malformed"), ("[60][100]", "[100][60]", "shape")],
)
def test_defect_in_large_c_table_fails_verification(old, new, cause, tmp_path, monkeypatch):
    model = make_random_layered_model(0, (100, 60, 3), "tanh")
    code, name, tables = generate_c_file(model, "network").partition("network_weights1")
    source = code + name + tables.replace(old, new, 1)
    monkeypatch.setattr("genomekit.formats.writers.c.generate_c_file", lambda *_: source)
    with pytest.raises(ExportError, match=cause):
        gk.save(model, tmp_path / "net.c")
    assert not (tmp_path / "net.c").exists()
