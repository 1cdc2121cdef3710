"""The commands `animate`, `rollout`, `robustness`, `play` and `demo`."""

import json
import os

import pytest

import genomekit as gk
from tests.render.animation.helpers import (
    decode_animation,
    make_balancing_genome,
    make_swinging_genome,
)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gk.save(make_balancing_genome(), "a.json")
    gk.save(make_swinging_genome(), "b.json")


@pytest.mark.parametrize("files", [["a.json"], ["a.json", "b.json"]])
def test_animate_applies_options_and_reports_progress(cli, tmp_path, files):
    options = "--seconds 1 --speed 2 --size 320x200 --hide traces,trail --pulse-strength 1"
    options += " --task-option start=1,0,0,0"
    result = cli("animate", *files, "-o", "a b.GIF", *options.split())
    frames, end_times = decode_animation(tmp_path / "a b.GIF")
    assert (result.exit_code, frames[0].shape, end_times[-1]) == (0, (200, 320, 3), 0.5)
    assert result.stdout.startswith("wrote a b.GIF")
    assert "25/25" in result.stderr


@pytest.mark.parametrize("kind", ["solution", "population", "comparison", "training"])
def test_animate_accepts_checkpoint_for_each_kind(cli, tmp_path, kind):
    gk.train("pendulum", population=6, generations=3, steps=120, checkpoint="run.json")
    result = cli(*f"animate run.json --kind {kind} -o a.gif --seconds 0.3 --size 200".split())
    assert result.exit_code == 0
    assert decode_animation(tmp_path / "a.gif")[1][-1] == 0.3


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ("animate missing.json -o nowhere/a.gif", 1, "nowhere does not exist"),
        ("animate a.json -o a.png", 2, ".gif, .mp4, .webp"),
        ("animate a.json -o a.json", 2, "would replace the input"),
        ("animate a.json -o a.gif --size big", 2, "1280x720"),
        ("animate a.json -o a.gif --kind training", 1, "[not-a-checkpoint]"),
        ("animate a.json b.json -o a.gif --labels one", 2, "2 labels"),
        ("rollout a.json -o a.txt", 2, ".csv"),
        ("robustness a.json -o a.gif", 2, ".png"),
        ("robustness a.json --task xor", 2, "requires a PulsedTask, such as pendulum, not 'xor'"),
        ("play --task xor", 2, "play requires a pendulum task, not xor"),
        ("demo -o a.json", 1, "cannot create the directory a.json"),
    ],
)
def test_invalid_arguments_are_reported(cli, arguments, exit_code, message):
    result = cli(*arguments.split())
    assert (result.exit_code, result.stdout) == (exit_code, "")
    assert message in result.stderr


def test_rollout_prints_csv_and_writes_files(cli, tmp_path):
    expected = gk.rollout(make_balancing_genome(), seconds=1).to_csv()
    assert cli("rollout", "a.json", "--seconds", 1).stdout == expected
    for name in ("a.csv", "a.svg"):
        assert cli("rollout", "a.json", "--seconds", 1, "-o", name).exit_code == 0
    assert (tmp_path / "a.csv").read_text() == expected
    assert "<svg" in (tmp_path / "a.svg").read_text()


def test_robustness_prints_json_and_writes_plot(cli, tmp_path):
    options = "--strengths 0,0.2 --seeds 2 --task-option steps=700 --json -o a.pdf"
    reports = json.loads(cli("robustness", "a.json", "b.json", *options.split()).stdout)
    assert [reports[name][1]["recovered"] for name in ("a.json", "b.json")] == [1, 0]
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_demo_writes_three_files_to_a_new_directory(cli, tmp_path):
    (tmp_path / "genomekit-demo").mkdir()
    result, output_directory = cli("demo"), tmp_path / "genomekit-demo-2"
    assert os.fspath(output_directory) in result.stdout
    assert {path.suffix for path in output_directory.iterdir()} == {".json", ".png", ".gif"}
    assert gk.score(gk.load(output_directory / "pendulum.json")) > 98
    assert result.stderr.startswith("training pendulum")


def test_demo_does_not_overwrite_files(cli, tmp_path):
    (tmp_path / "pendulum.json").write_text("existing")
    assert "pendulum-2.json" in cli("demo", "-o", tmp_path).stdout
    assert (tmp_path / "pendulum.json").read_text() == "existing"
