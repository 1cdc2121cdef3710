import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import UnsettledError
from tests.corpus import list_cases


@pytest.mark.parametrize("case", list_cases())
def test_outputs_match_before_and_after_json_round_trip(case, tmp_path):
    genome = case.load()
    case.assert_outputs_match(genome)
    gk.save(genome, tmp_path / "saved.json")
    reloaded = gk.load(tmp_path / "saved.json")
    assert reloaded == genome
    case.assert_outputs_match(reloaded)


@pytest.mark.parametrize("case", list_cases())
def test_validate_detects_format_and_reports_no_errors(case):
    report = gk.validate(
        case.file, config=case.config, select=case.metadata["select"], **case.options
    )
    assert (report.format, report.errors) == (case.metadata["format"], [])


@pytest.mark.parametrize("case", list_cases())
def test_structure_only_loads_without_config_or_options(case, tmp_path):
    isolated_path = tmp_path / "no extension é"
    isolated_path.write_bytes(case.file.read_bytes())
    assert gk.load(isolated_path, structure_only=True).connections


@pytest.mark.parametrize("case", list_cases())
def test_eval_command_matches_expected_outputs(case, cli, tmp_path):
    np.savetxt(tmp_path / "rows", case.inputs, "%.17g", ",")
    arguments = ["--config", case.config] * bool(case.config)
    arguments += ["--select", case.metadata["select"]] * (case.metadata["select"] is not None)
    for name, value in case.options.items():
        arguments += ["--option", f"{name}={','.join(value) if isinstance(value, list) else value}"]
    arguments += ["--from", case.metadata["format"], "--inputs", tmp_path / "rows"]
    result = cli("eval", case.file, *arguments)
    assert result.exit_code == 0, result.stderr
    outputs = np.loadtxt(result.stdout.splitlines(), delimiter=",", ndmin=2)
    tolerance = case.metadata["tolerance"]
    np.testing.assert_allclose(outputs, case.metadata["outputs"], rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("case", list_cases())
def test_load_without_options_is_exact_or_raises_unsettled(case):
    """A case that needs no option must load, with its config located automatically."""
    try:
        genome = gk.load(case.file, select=case.metadata["select"])
    except UnsettledError:
        assert case.options
    else:
        case.assert_outputs_match(genome)
