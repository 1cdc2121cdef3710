import json

import pytest

import genomekit as gk
from genomekit.model.records import TaskRecord
from tests.analysis.helpers import make_linear_genome, make_normal_rows, write_rows


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gk.save(make_linear_genome([1e-5, 0, 2], names=[None] * 3), "net.json")
    write_rows(tmp_path / "rows.csv", ["mass", "cost in $", "$x^$"], make_normal_rows(40, 3))


def test_importance_prints_json_in_input_order(cli):
    result = cli("importance", "net.json", "--inputs", "rows.csv", "--json", "--connections")
    data = json.loads(result.stdout)
    assert [entry["name"] for entry in data["inputs"]] == ["mass", "cost in $", "$x^$"]
    first, second, third = (entry["importance"] for entry in data["inputs"])
    assert 0 == second < first < third
    assert [entry["source"] for entry in data["connections"]] == [0, 1, 2]


def test_importance_prints_a_ranked_table_and_writes_both_pictures(cli, tmp_path):
    flags = "--inputs", "rows.csv", "-o", "bars.svg", "--diagram", "net.svg", "--width", "85mm"
    result = cli("importance", "net.json", *flags)
    assert [line.split()[0] for line in result.stdout.splitlines()[2:]] == ["$x^$", "mass", "cost"]
    for name in ("bars.svg", "net.svg"):
        assert "RMS change" in (tmp_path / name).read_text(encoding="utf-8")


def test_prune_writes_the_network_and_reports_both_sizes(cli):
    result = cli("prune", "net.json", "-o", "small.json", "--inputs", "rows.csv")
    assert result.stdout.splitlines()[1].split() == ["connections", "3", "1"]
    assert [connection.source for connection in gk.load("small.json").connections] == [2]
    result = cli("prune", "net.json", "-o", "small.json", "--inputs", "rows.csv", "--json")
    assert json.loads(result.stdout)["after"] == {"connections": 1, "hidden_nodes": 0}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("importance net.json", "give --task, or rows with --inputs"),
        ("importance net.json --inputs rows.csv --task xor", "cannot be combined"),
        ("importance net.json --inputs rows.csv --connections", "requires --json or --diagram"),
        ("importance net.json --inputs rows.csv -o a.svg --diagram a.svg", "different files"),
        ("importance net.json --inputs rows.csv -o bars.txt", "cannot write a plot"),
        ("prune net.json --inputs rows.csv -o net.json", "would replace the input"),
        ("prune net.json --inputs rows.csv -o small.json --tolerance -1", "tolerance must be"),
    ],
)
def test_invalid_call_fails_before_any_output(cli, tmp_path, command, message):
    result = cli(*command.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["net.json", "rows.csv"]


def test_recorded_table_must_be_named_again(cli):
    record = TaskRecord(name="rows.csv", data="digest")
    gk.save(gk.load("net.json").replace(task=record), "trained.json")
    result = cli("importance", "trained.json")
    assert result.exit_code == 2
    assert "the table 'rows.csv', which is not opened automatically" in result.stderr
