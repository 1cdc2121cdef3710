import signal
import subprocess
import sys
import time

import pytest

import genomekit as gk
from tests.networks import make_xor_genome

FITNESS_MODULE = """
import os, time
def fitness(network):
    time.sleep(float(os.environ.get("SLEEP_SECONDS", 0)))
    return -abs(network([0.5])[0] - 0.3)
fitness.inputs = fitness.outputs = 1
"""


def test_train_saves_champion_and_prints_score(cli, tmp_path):
    output_path, plot_path = tmp_path / "best.json", tmp_path / "run.svg"
    result = cli(
        *(
            "train",
            "pendulum",
            "-o",
            output_path,
            "--fitness",
            "upright",
            "--seed",
            2,
            "--plot",
            plot_path,
        ),
        *("--population", 50, "--generations", 3, "--set", "add-node-rate=0.5"),
        *("--task-option", "steps=400", "--pulse-strength", 1, "--pulse-seed", 7),
    )
    options = {"add_node_rate": 0.5, "steps": 400, "pulse_strength": 1.0, "pulse_seed": 7}
    run = gk.train("pendulum", fitness="upright", seed=2, population=50, generations=3, **options)
    assert (result.exit_code, gk.load(output_path)) == (0, run.best)
    assert f"score {run.score:.6g} (upright) after 3 generations" in result.stdout
    assert "best" in result.stderr.splitlines()[0]
    assert "<svg" in plot_path.read_text()


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ("xor -o start.json --start start.json", 2, "would replace"),
        ("xor -o run.json --checkpoint run.json", 2, "two files"),
        ("xor -o missing/best.json", 1, "does not exist"),
        ("xor -o best.gif", 2, ".json"),
        ("xor -o best.json --plot run.txt", 2, "cannot write a plot"),
        ("xor -o best.json --set speces=3", 2, "Did you mean 'species'"),
        ("xor -o best.json --option species=3", 2, "--set"),
        ("fit.py -o best.json", 2, "fit:NAME"),
        ("-o best.json", 2, "a task is required"),
        ("missing.csv -o best.json", 1, "cannot read missing.csv"),
    ],
)
def test_invalid_arguments_fail_before_training(
    cli, tmp_path, monkeypatch, arguments, exit_code, message
):
    monkeypatch.chdir(tmp_path)
    gk.save(make_xor_genome(), "start.json")
    result = cli("train", *arguments.split())
    assert (result.exit_code, message in result.stderr) == (exit_code, True)
    assert [path.name for path in tmp_path.iterdir()] == ["start.json"]


@pytest.mark.parametrize(("error_name", "exit_code"), [("KeyboardInterrupt", 130), ("OSError", 1)])
def test_early_stop_saves_best_and_keeps_existing_output(
    cli, tmp_path, monkeypatch, error_name, exit_code
):
    (tmp_path / f"failing_{exit_code}.py").write_text(
        "calls = iter(range(1000))\n"
        "def fitness(network):\n"
        f"    if next(calls) == 30: raise {error_name}\n"
        "    return network([1.0])[0]\n"
        "fitness.inputs = fitness.outputs = 1\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    gk.save(make_xor_genome(), "best.json")
    assert (
        cli(
            "train", f"failing_{exit_code}:fitness", "-o", "best.json", "--population", 10
        ).exit_code
        == exit_code
    )
    (fallback_path,) = tmp_path.glob("best.json.*")
    assert (gk.load("best.json"), gk.load(fallback_path).input_count) == (make_xor_genome(), 1)


def test_champion_does_not_replace_checkpoint(cli, tmp_path):
    gk.train("xor", generations=1, checkpoint=tmp_path / "run.json")
    assert "is a checkpoint" in cli("train", "xor", "-o", tmp_path / "run.json").stderr
    assert len(gk.load_run(tmp_path / "run.json").history) == 1


def test_champion_falls_back_to_json_if_format_cannot_store_it(cli, tmp_path):
    result = cli("train", "xor", "-o", tmp_path / "best.npz")
    (fallback_path,) = tmp_path.iterdir()
    assert result.exit_code == 1
    assert gk.score(gk.load(fallback_path)) > 15


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_killed_process_resumes_to_identical_output(cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "custom_fitness.py").write_text(FITNESS_MODULE)
    command = ["train", "custom_fitness:fitness", "--population", "20", "--generations", "30"]
    with monkeypatch.context() as patch:
        patch.setenv("SLEEP_SECONDS", "0.01")
        outputs = ["-o", "partial.json", "--checkpoint", "run.json"]
        process = subprocess.Popen(
            [sys.executable, "-m", "genomekit", *command, *outputs],
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    while process.poll() is None and not (tmp_path / "run.json").exists():
        time.sleep(0.02)
    time.sleep(0.3)
    process.send_signal(getattr(signal, name))
    assert process.wait() == (130 if name == "SIGINT" else -9)
    assert (tmp_path / "partial.json").exists() == (name == "SIGINT")
    assert len(gk.load_run("run.json").history) < 30
    assert cli(*command, "-o", "resumed.json", "--resume", "run.json").exit_code == 0
    assert cli(*command, "-o", "uninterrupted.json").exit_code == 0
    assert (tmp_path / "resumed.json").read_bytes() == (
        tmp_path / "uninterrupted.json"
    ).read_bytes()


@pytest.mark.parametrize("name", ["rows.csv", "rows.tsv", "my rows"])
def test_ambiguous_csv_error_names_flag_that_resolves_it(cli, tmp_path, name):
    csv_path, output_path = tmp_path / name, tmp_path / "out.json"
    csv_path.write_text("x\ty\n" + "".join(f"{x},250\t{2 * x},500\n" for x in range(1, 41)))
    assert "--decimal comma" in cli("train", csv_path, "-o", output_path).stderr
    assert cli("train", csv_path, "-o", output_path, "--decimal", "comma").exit_code == 0
    assert gk.Network(gk.load(output_path))([20.25])[0] == pytest.approx(40.5, abs=1)
    result = cli("score", output_path, "--task", csv_path, "--decimal", "comma", "--has-header")
    assert float(result.stdout) > 0.99
