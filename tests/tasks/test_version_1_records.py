"""Checkpoints of version 1 open, score and resume, on the tasks whose defaults have changed."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import UsageError
from genomekit.tasks.registry import resolve_task

FIXTURES = Path(__file__).parents[1] / "fixtures" / "tasks-v1"


class Aim:
    """The task of own-task.json, which records this module and class name."""

    __module__ = "tests.training.test_stored_tasks"
    inputs = outputs = 1

    def __init__(self, token, at):
        self.at = at

    def score(self, network):
        return -abs(network([1.0])[0] - self.at)


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["numeric-header", "letter-case", "cp1252", "id-column", "large"])
def test_csv_checkpoint_keeps_its_parsing_and_split(name):
    checkpoint, table = gk.load_run(f"{name}.json"), f"{name}.csv"
    assert gk.score(checkpoint.best, table) == pytest.approx(checkpoint.score)
    expected_rows = resolve_task(checkpoint.best, table).scored_indices.tolist()
    for generation_count in 5, 7:
        run = gk.train(table, resume=f"{name}.json", generations=generation_count)
        assert (len(run.history), run.history[:3]) == (generation_count, checkpoint.history)
        assert resolve_task(run.best, table).scored_indices.tolist() == expected_rows
    started = gk.train(table, start=checkpoint.best, generations=1)
    assert started.score == pytest.approx(checkpoint.score)


def test_duplicates_of_training_rows_are_not_held_out():
    task = resolve_task(gk.load_run("repeats.json").best, "repeats.csv")
    training, held_out = (
        {*map(tuple, task.rows[x])} for x in (task.training_indices, task.scored_indices)
    )
    assert (len(task.training_indices), bool(held_out), training & held_out) == (48, True, set())


def test_start_on_longer_csv_has_no_holdout(cli):
    gk.save(gk.load_run("large.json").best, "start.json")
    Path("longer.csv").write_text(Path("large.csv").read_text() + "0.123,0.456,0.06\n")
    result = cli("train", "longer.csv", "--start", "start.json", "-o", "out.json")
    assert "on 261 training rows" in result.stdout
    assert "held-out" not in cli("score", "out.json", "--task", "longer.csv").stderr


def test_resume_removes_csv_directory():
    path = Path("large.json")
    path.write_text(path.read_text().replace('"large.csv"', '"/private/large.csv"'))
    run = gk.train("large.csv", resume=path)
    assert "private" not in path.read_text() + run.history[0].champion.task.name


@pytest.mark.parametrize("name", ["mountain-car", "cartpole"])
def test_gym_checkpoint_reproduces_score_and_resumes_on_new_seeds(name):
    checkpoint = gk.load_run(f"{name}.json")
    assert gk.score(checkpoint.best) == pytest.approx(checkpoint.score)
    assert gk.score(checkpoint.best, checkpoint.task.name, episodes=2) == pytest.approx(
        checkpoint.score
    )
    started = gk.train(
        checkpoint.task.name, start=checkpoint.best, population=4, generations=1, episodes=2
    )
    gk.train(resume=f"{name}.json", generations=2)
    resumed = gk.train(resume=f"{name}.json", generations=3)
    assert resumed.task.options["training_seed"] == 0
    for run in started, resumed:
        assert (run.task.options["clip"], run.task.options["episode_seed"]) == (True, 2)
        assert np.isclose(gk.score(run.best), run.score)


def test_text_options_are_fingerprinted_and_compared():
    options = {"at": 0.5, "generations": 3, "resume": "own-task.json"}
    for _ in range(2):
        with pytest.raises(UsageError, match="a different value of token") as error_info:
            gk.train(Aim, token="other", **options)
        assert "opensesame" not in str(error_info.value)
        assert len(gk.train(Aim, token="opensesame", **options).history) == 3
        assert "opensesame" not in Path("own-task.json").read_text()
    gk.train(Aim, token="opensesame", at=0.5, generations=1, checkpoint="new.json")
    assert "opensesame" not in Path("new.json").read_text()


def test_convert_redacts_text_options_and_directories(cli):
    path = Path("large.json")
    path.write_text(path.read_text().replace('"large.csv"', '"/private/large.csv"'))
    for arguments in ["large.json"], ["large.json", "--all"], ["own-task.json", "--all"]:
        assert cli("convert", *arguments, "-o", "out.json").exit_code == 0
        assert not re.search("private|opensesame", Path("out.json").read_text())
    resumed = gk.train(Aim, token="opensesame", at=0.5, generations=3, resume="out.json")
    assert len(resumed.history) == 3


def test_escapes_in_labels_are_decoded(cli):
    assert (
        cli("eval", "cp1252.json", "--inputs", "cp1252.csv", "--encoding", "cp1252").exit_code == 0
    )
    best = gk.train("cp1252.csv", resume="cp1252.json", generations=4).best
    assert (best.input_labels[0], best.output_labels) == ("größe", ("café", "thé"))
