import json
import subprocess
from pathlib import Path

import pytest

import genomekit as gk
from genomekit.codegen.torch_module import generate_torch_file
from genomekit.errors import MissingDependencyError
from genomekit.formats.writers.nn_module import find_torch_interpreter
from tests.formats.writers.export_cases import (
    LABELS,
    get_cases,
    get_structure_cases,
    make_activation_genome,
)


@pytest.fixture
def torch_python():
    try:
        return find_torch_interpreter()
    except MissingDependencyError as error:
        pytest.skip(str(error))


def test_modules_match_their_sources_and_can_be_fine_tuned(torch_python, tmp_path, subtests):
    """One process makes all measurements, because importing PyTorch takes seconds."""
    cases = get_cases()
    for name, case in cases.items():
        (tmp_path / f"{name}.py").write_text(generate_torch_file(case.model), encoding="utf-8")
    (tmp_path / "elu.py").write_text(generate_torch_file(make_activation_genome(["elu"])))
    rows = {name: case.rows.tolist() for name, case in cases.items()}
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    command = [torch_python, "-P", Path(__file__).with_name("torch_checks.py")]
    results = json.loads(subprocess.check_output(command, cwd=tmp_path))

    for name, result in results["cases"].items():
        with subtests.test(name):
            cases[name].assert_matches(result["outputs"], name)
            assert result["is_gradient_finite"]
            if name in get_structure_cases():
                assert result["derivative"] == pytest.approx(result["finite_difference"], rel=1e-5)
    with subtests.test("parameters"):
        counts = {name: result["parameter_count"] for name, result in results["cases"].items()}
        assert counts["labels"] == 5 + 2  # Weights of 1 and a bias of 0 count too.
        assert counts["softmax_genome"] == 4 * 4 + 5 * 5  # The softmax itself has none.
        assert counts["dense_genome"] == 4 * 24 + 25 * 24 + 25 * 2
        assert results["saturated_gradients"] == [1000, 1000]
    with subtests.test("fine-tuning"):
        first_loss, last_loss = results["losses"]
        assert last_loss < first_loss / 4
    assert results["interface"] == {
        "dtype": "torch.float32",
        "has_own_state": True,
        "errors": [
            "expected the shape (batch, 3), got (4, 2)",
            "the state is that of a batch shaped (4,), got (5,); call reset() first",
        ],
        "jacobian": [[-1, -1]],
        "labels": LABELS,
    }


def test_command_verifies_recurrent_module(torch_python, cli, tmp_path):
    gk.save(get_cases()["aggregations"].model, tmp_path / "net.json")
    result = cli(
        "convert", tmp_path / "net.json", "-o", tmp_path / "net.py", "--to", "torch-module"
    )
    assert "on 100 probe rows" in result.stdout
    assert "class Network(torch.nn.Module)" in (tmp_path / "net.py").read_text()


def test_extension_alone_selects_plain_python(tmp_path):
    assert gk.save(get_cases()["labels"].model, tmp_path / "net.py").format == "python"
