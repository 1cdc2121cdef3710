import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import genomekit as gk
from genomekit import Population
from tests.networks import (
    make_random_genome,
    make_random_layered_model,
    make_random_rows,
    make_xor_genome,
)


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gk.save(make_xor_genome(), "xor.json")
    members = [make_random_genome(seed).replace(fitness=seed % 2 * 2.5) for seed in range(3)]
    gk.save(Population(members=members, generation=4), "many.json")
    (tmp_path / "rows.csv").write_text("b;a\n0;1\n0,5;0,25\n")
    return tmp_path


def test_convert_reports_verification(cli):
    assert cli("convert", "xor.json", "-o", "xor.py") == (
        0,
        "wrote xor.py (largest difference 0 on 100 probe rows)\n",
        "",
    )


def test_convert_applies_labels_simplifies_and_stores_examples(cli):
    flags = ["--simplify", "--output-names", "y", "--examples", "rows.csv"]
    assert cli("convert", "xor.json", "-o", "out.json", *flags).exit_code == 0
    genome = gk.load("out.json")
    assert genome.output_labels == ("y",)
    assert (genome.examples.inputs[0], genome.examples.outputs) == ((1, 0), ((1,), (0.75,)))


def test_convert_selects_fittest_or_whole_population(cli):
    cli("convert", "many.json", "-o", "best.json")
    assert gk.load("best.json").fitness == 2.5
    cli("convert", "many.json", "-o", "all.json", "--population", "--input-names", "a,b,c")
    population = gk.load_population("all.json")
    assert [member.input_labels for member in population.members] == [("a", "b", "c")] * 3
    assert population.generation == 4
    assert "stores one network" in cli("convert", "many.json", "-o", "a.py", "--population").stderr


def test_option_flag_applies_to_reader_and_writer(cli, directory):
    (directory / "w.json").write_text('{"W": [[1, 2, 3]], "b": [0]}')
    options = ["--option", "activations=tanh", "--option", "prefix=brain"]
    assert cli("convert", "w.json", "-o", "w.c", *options).exit_code == 0
    assert "void brain_call(" in (directory / "w.c").read_text()
    result = cli("convert", "xor.json", "-o", "x.c", "--option", "prefx=a")
    assert (result.exit_code, "Did you mean 'prefix'" in result.stderr) == (2, True)


def test_convert_never_replaces_an_input(cli, directory):
    assert cli("convert", "xor.json", "-o", "./xor.json").exit_code == 2
    cli("convert", "xor.json", "-o", "a.pkl")
    (directory / "a.pkl").rename("winner.pkl")
    result = cli("convert", "winner.pkl", "--config", "a.cfg", "-o", "a.pkl")
    assert (result.exit_code, "a.cfg would replace the input" in result.stderr) == (2, True)
    assert not (directory / "a.pkl").exists()


def test_convert_directory_continues_after_invalid_file(cli, directory):
    (directory / "bad.json").write_text('{"format": "genomekit"}')
    for _ in range(2):  # The second run must not take the first one's results for inputs.
        result = cli("convert", ".", "-o", "out")
        assert result.exit_code == 1
        assert result.stderr.endswith("2 converted, 1 failed, 1 skipped (not networks)\n")
    assert sorted(file.name for file in (directory / "out").iterdir()) == ["many.json", "xor.json"]
    assert cli("convert", "xor.json", "many.json", "-o", "one.onnx").exit_code == 2


def test_eval_prints_full_precision(cli, directory):
    rows = make_random_rows(0, 5, 3)
    (directory / "three.csv").write_text(
        "\n".join(",".join(map(repr, row)) for row in rows.tolist())
    )
    genome = make_random_genome(3, recurrent=True)
    gk.save(genome, "net.json")
    lines = cli("eval", "net.json", "--inputs", "three.csv").stdout.splitlines()
    expected = gk.Network(genome)(rows)
    assert [list(map(float, line.split(","))) for line in lines] == expected.tolist()
    indexes = cli("eval", "net.json", "--inputs", "three.csv", "--argmax").stdout.split()
    assert indexes == list(map(str, expected.argmax(axis=1)))


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("genomekit.tasks.data.encoding.CHUNK_SIZE", 1000)
    monkeypatch.setattr("genomekit.cli.commands.eval._BATCH_ROW_COUNT", 700)


@pytest.mark.usefixtures("small_batches")
def test_eval_keeps_state_across_batches(cli, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(2100, 3))
    genome = make_random_genome(3, recurrent=True)
    gk.save(genome, "net.json")
    text = "".join(f"{a!r},{b!r},{c!r}\n" for a, b, c in rows.tolist())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    _, *lines = cli("eval", "net.json", "--inputs", "-", "--header").stdout.splitlines()
    assert lines == [",".join(map(repr, row)) for row in gk.Network(genome)(rows).tolist()]


@pytest.mark.usefixtures("small_batches")
def test_eval_reports_printed_rows_after_a_late_error(cli):
    Path("late.csv").write_text("0,1\n" * 2000 + "0,x\n")
    result = cli("eval", "xor.json", "--inputs", "late.csv")
    assert (result.exit_code, result.stdout) == (1, "1.0\n" * 1400)
    assert "line 2001, column 2" in result.stderr
    assert "Discard the 1,400 rows already printed" in result.stderr


def test_eval_reads_standard_input_by_name(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"id,b,a\n7,0,1\n")))
    assert cli("eval", "xor.json", "--inputs", "-", "--header") == (0, "a xor b\n1.0\n", "")
    assert cli("eval", "xor.json", "--inputs", "absent.csv").exit_code == 1


def test_eval_warns_if_header_names_no_input(cli):
    Path("other.csv").write_text("p,q\n0,1\n")
    result = cli("eval", "xor.json", "--inputs", "other.csv")
    assert result.stdout == "1.0\n"
    assert "taken in order" in result.stderr


def test_info_distinguishes_stored_keys_from_indexes(cli):
    members = [gk.load("xor.json").replace(key=key, fitness=1.0) for key in (1, 40)]
    gk.save(gk.Population(members=members), "keyed.json")
    result = cli("info", "keyed.json", "--select", 1)
    assert "position       key  fitness\n       0         1  1.0\n" in result.stdout
    assert "key           40\n" in result.stdout
    assert "the key 1 is at 0" in result.stderr
    assert "the key 40 is at 1" in cli("info", "keyed.json", "--select", 40).stderr


def test_info_lists_a_population(cli):
    summary = json.loads(cli("info", "many.json", "--json").stdout)
    assert (summary["key"], summary["inputs"], summary["generation"]) == (1, 3, 4)
    assert [network["fitness"] for network in summary["networks"]] == [0, 2.5, 0]
    assert "       1  2.5\n" in cli("info", "many.json").stdout


def test_info_lists_guesses(cli, directory):
    (directory / "w.json").write_text('{"W": [[1, 2, 3]], "b": [0]}')
    result = cli("info", "w.json")
    assert result.exit_code == 0
    assert "guessed       the file does not give the activation" in result.stdout
    gk.save(make_random_layered_model(0), "layers.npz")
    assert "4 tanh, 2 tanh" in cli("info", "layers.npz").stdout


def test_entry_point_registers_format(directory):
    site = directory / "site"
    (site / "sizes-1.dist-info").mkdir(parents=True)
    (site / "sizes-1.dist-info/METADATA").write_text("Name: sizes\nVersion: 1\n")
    (site / "sizes-1.dist-info/entry_points.txt").write_text(
        "[genomekit.formats]\nsizes = sizes_format:SIZES\n"
    )
    (site / "sizes_format.py").write_text(
        "from genomekit.formats.plugin import Export, Format\n"
        "SIZES = Format('sizes', 'just sizes', extensions=('.sizes',),\n"
        "    write=lambda model, options: Export(b'%d inputs' % model.input_count))\n"
    )
    command = [sys.executable, "-m", "genomekit", "convert", "xor.json", "-o", "xor.sizes"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(site)}, check=True)
    assert (directory / "xor.sizes").read_text() == "2 inputs"


def test_listing_formats_imports_no_slow_dependency():
    code = (
        "import sys; from genomekit.formats.registry import get_formats; get_formats();"
        "print(sys.modules.keys() & {'onnx', 'onnxruntime', 'networkx', 'numba', 'safetensors'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
