import json
import pickle
from pathlib import Path

import pytest
import typer

import genomekit as gk
from genomekit.cli.app import _build_app
from tests.formats.readers.real_neat import make_config_text, make_neat_genome

CONFIG = "--config", "config.txt"
FLAGS = *CONFIG, "--function", "My-Step = 1 if x >= 1 else -1", "--function", "tanh=2 * x"


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes = {0: {"activation": "tanh"}, 1: {"activation": "My-Step"}}
    genome = make_neat_genome(nodes, {(-1, 1): 1.0, (1, 0): 3.0, (-2, 0): 1.0})
    Path("winner.pkl").write_bytes(pickle.dumps(genome))
    Path("config.txt").write_text(make_config_text(inputs=2, outputs=1))


def test_every_command_that_takes_config_takes_function():
    for name, command in typer.main.get_command(_build_app()).commands.items():
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert "--function" in flags or "--config" not in flags, name


def test_converted_file_needs_no_flag(cli):
    result = cli("convert", "winner.pkl", *CONFIG, "-o", "winner.json")
    assert result.exit_code == 1
    assert "--function My-Step='FORMULA'" in result.stderr
    assert cli("convert", "winner.pkl", *FLAGS, "-o", "winner.json").exit_code == 0
    assert list(gk.Network(gk.load("winner.json"))([0.5, 1.0])) == [2 * (0.5 + 3 + 1)]
    result = cli("diff", "winner.pkl", "winner.json", *FLAGS, "--option", "num_inputs=2")
    assert (result.exit_code, result.stderr) == (0, "")
    assert "No differences" in result.stdout


def test_validate_and_info_apply_functions(cli):
    assert cli("validate", "winner.pkl", *CONFIG).exit_code == 1
    assert cli("validate", "winner.pkl", *FLAGS).exit_code == 0
    assert "FORMULA" in cli("info", "winner.pkl", *CONFIG).stdout
    assert not json.loads(cli("info", "winner.pkl", *FLAGS, "--json").stdout).get("guessed")


def test_info_shows_name_of_layer_function(cli):
    Path("layers.json").write_text('{"weights": [[[2.0]]], "biases": [[0.0]], "activation": "f"}')
    result = cli("info", "layers.json", "--function", "f=x * abs(x)", "--json")
    assert json.loads(result.stdout)["layers"] == ["1 f"]


def test_train_starts_from_custom_function(cli):
    flags = "--generations", "1", "--population", "4", "-o", "trained.json"
    result = cli("train", "xor", "--start", "winner.pkl", *FLAGS, *flags)
    assert result.exit_code == 0, result.stderr
    assert "My-Step" in {node.activation.name for node in gk.load("trained.json").nodes}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--function", "swish"], "expects NAME=FORMULA"),
        (["--function", "f=x^2"], "formula of 'f' is invalid"),
        (["--function", "f=x", "--function", "f=2*x"], "two different formulas"),
        (["--option", "functions=x"], "cannot be set with --option"),
    ],
)
def test_invalid_flag_is_a_usage_error(flags, message, cli):
    result = cli("validate", ".", *flags)
    assert result.exit_code == 2
    assert message in result.stderr
