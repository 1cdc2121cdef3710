"""What `save` and the writing commands write, and which files they may replace."""

import json
from pathlib import Path

import pytest

import genomekit as gk
from genomekit.cli.app import COMMANDS
from genomekit.errors import FileError, UnsettledError, UsageError
from tests.networks import make_random_genome, make_random_layered_model, make_xor_genome


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir()
    gk.save(make_xor_genome(), "runs/winner.json")


@pytest.mark.parametrize(
    ("command", "target", "name"),
    [
        ("convert", "python", "winner.py"),
        ("convert", "genomekit", "winner.json"),
        ("draw", "png", "winner.png"),
    ],
)
@pytest.mark.parametrize("source", ["runs", "runs/winner.json"])
def test_derived_path_replaces_only_unedited_output(cli, command, target, name, source):
    def run_command(*flags):
        return cli(command, source, "-o", ".", "--to", target, *flags)

    output = Path(name)
    output.write_text("the user's own")
    assert (run_command().exit_code, output.read_text()) == (1, "the user's own")
    assert "--overwrite" in run_command().stderr
    assert run_command("--overwrite").exit_code == 0
    first_content = output.read_bytes()
    gk.save(make_random_genome(0), "runs/winner.json")
    assert run_command().exit_code == 0
    assert output.read_bytes() != first_content
    edited_content = output.read_bytes() + b"\n"
    output.write_bytes(edited_content)
    assert (run_command().exit_code, output.read_bytes()) == (1, edited_content)


def test_explicit_path_and_identical_file_are_replaced(cli):
    Path("winner.py").write_text("the user's own")
    assert cli("convert", "runs/winner.json", "-o", "winner.py").exit_code == 0
    assert cli("convert", "runs", "-o", ".", "--to", "python").exit_code == 0


def test_replacing_companion_file_requires_overwrite():
    Path("seed.cfg").write_text("the user's own")
    with pytest.raises(FileError, match="overwrite=True"):
        gk.save(make_xor_genome(), "seed.pkl")
    gk.save(make_xor_genome(), "seed.pkl", overwrite=True)
    assert "num_inputs" in Path("seed.cfg").read_text()


def test_every_writing_command_accepts_overwrite(cli):
    read_only_commands = {"validate", "score", "info", "eval", "formats"}
    assert {
        x for x in COMMANDS if "--overwrite" not in cli(x, "--help").stdout
    } == read_only_commands


def test_unedited_companion_is_replaced_only_with_its_output():
    gk.save(make_xor_genome(), "seed.pkl")
    Path("seed.pkl").rename("renamed.pkl")
    with pytest.raises(FileError, match=r"seed\.cfg would be replaced"):
        gk.save(make_random_layered_model(0), "seed.pkl")
    Path("renamed.pkl").rename("seed.pkl")
    assert gk.save(make_random_layered_model(0), "seed.pkl").paths[1] == Path("seed.cfg")


def test_output_may_not_have_companion_extension():
    with pytest.raises(UsageError, match="companion file"):
        gk.save(make_xor_genome(), "seed.cfg", format="neat-python")


def test_network_with_guesses_is_not_saved():
    genome = make_xor_genome().replace(provenance={"tool": "example", "unresolved": ["a guess"]})
    with pytest.raises(UnsettledError, match="a guess"):
        gk.save(genome, "guessed.json")
    assert not Path("guessed.json").exists()


def test_json_lists_metadata_after_the_network():
    gk.save(make_xor_genome().replace(metadata={"note": 1}), "network.json")
    assert list(json.loads(Path("network.json").read_text()))[-1] == "metadata"
