import shutil
import subprocess

import numpy as np
import pytest

import genomekit as gk
from genomekit.codegen.csharp import generate_csharp_file
from genomekit.errors import UsageError
from tests.formats.writers.export_cases import LABELS, ExportCase, get_cases, make_activation_genome
from tests.formulas import make_formula_genome

needs_mono = pytest.mark.skipif(not shutil.which("mcs"), reason="Mono is not installed")

MAIN = """
using System;

static class Program
{
    delegate double[] Call(double[] inputs);
    delegate void Reset();

    static void Run(Call call, Reset reset, int width, long[] bits)
    {
        double[] row = new double[width];
        call(row);
        reset();
        for (int start = 0; start < bits.Length; start += width) {
            Buffer.BlockCopy(bits, 8 * start, row, 0, 8 * width);
            foreach (double output in call(row))
                Console.Write(BitConverter.DoubleToInt64Bits(output) + " ");
        }
        Console.WriteLine();
    }

    static void Main() { STATEMENTS }
}
"""


def run_statements(statements, directory):
    """Compile the files in `directory` as C# 2 without warnings, and return the printed lines."""
    (directory / "main.cs").write_text(MAIN.replace("STATEMENTS", "\n".join(statements)))
    flags = ["-langversion:ISO-2", "-warn:4", "-warnaserror", "-optimize", "-out:main.exe"]
    subprocess.run(["mcs", *flags, *directory.glob("*.cs")], cwd=directory, check=True)
    return subprocess.check_output(["mono", "main.exe"], cwd=directory, text=True).splitlines()


@needs_mono
def test_classes_compile_together_as_csharp_2_and_match_their_sources(tmp_path):
    statements, cases = [], get_cases().copy()
    for name in "activations", "formulas":  # Their sines are inexact for huge arguments.
        model, rows = cases[name]
        cases[name] = ExportCase(model, rows[(np.abs(rows) < 1e18) | ~np.isfinite(rows)][:, None])
    huge_rows = np.array([[1e200], [-1e300]])
    cases["asinh"] = ExportCase(make_activation_genome(["asinh"]), huge_rows)
    cases["bounded_sine"] = ExportCase(make_formula_genome(["abs(sin(x)) <= 1"]), huge_rows)
    for name, (model, rows) in cases.items():
        class_name = name.title()
        (tmp_path / f"{name}.cs").write_text(generate_csharp_file(model, class_name))
        bits = ", ".join(map(str, rows.ravel().view("int64")))
        statements.append(
            f"{{ {class_name} net = new {class_name}(); "
            f"Run(net.Call, net.Reset, {class_name}.InputCount, new long[] {{{bits}}}); }}"
        )
    lines = run_statements(statements, tmp_path)
    for (name, case), line in zip(cases.items(), lines, strict=True):
        case.assert_matches(np.array(line.split(), "int64").view(float), name)


@needs_mono
def test_command_verifies_class_that_keeps_labels_and_checks_inputs(cli, tmp_path):
    gk.save(get_cases()["labels"].model, tmp_path / "net.json")
    result = cli("convert", tmp_path / "net.json", "-o", tmp_path / "Network.cs")
    assert "largest difference 0 on 100 probe rows" in result.stdout
    statements = [
        "foreach (string name in Network.InputNames)",
        "    Console.WriteLine(BitConverter.ToString(System.Text.Encoding.UTF8.GetBytes(name)));",
        "double[] outputs = new double[1];",
        "new Network().CallInto(new double[] {0, 1}, outputs);",
        "Console.WriteLine(outputs[0]);",
        "try { new Network().Call(outputs); }",
        "catch (ArgumentException error) { Console.WriteLine(error.Message); }",
    ]
    lines = run_statements(statements, tmp_path)
    assert lines[:2] == [label.encode().hex("-").upper() for label in LABELS]
    assert lines[2:4] == ["1", "expected 2 inputs, got 1"]


@pytest.mark.parametrize("class_name", ["class", "A {}", "A\n"])
def test_class_name_must_be_a_capitalized_identifier(class_name, tmp_path):
    with pytest.raises(UsageError, match="class_name"):
        gk.save(get_cases()["labels"].model, tmp_path / "net.cs", class_name=class_name)
