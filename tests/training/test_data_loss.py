"""Signals, failures and concurrent runs must not lose a champion or a checkpoint."""

import math
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import genomekit as gk
from genomekit.errors import FitnessError, UsageError

FITNESS_MODULE = """
import os, pathlib, time
def fitness(network):
    time.sleep(0.002)
    exec(os.environ.get("ON_CALL", ""))
    return network([1.0])[0]
fitness.inputs = fitness.outputs = 1
"""
CUSTOM_TASK_OPTIONS = {"inputs": 1, "outputs": 1, "population": 5}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("slow.py").write_text(FITNESS_MODULE)


def start_training(arguments, on_call=""):
    return subprocess.Popen(
        [sys.executable, "-m", "genomekit", "train", "slow:fitness", *arguments.split()],
        env=os.environ | {"ON_CALL": on_call},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        start_new_session=True,
    )


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    "changes", [{"seed": 1}, {"population": 7}, {"generations": 2}, {"target": 1}]
)
def test_finished_checkpoint_is_replaced_only_by_same_run(changes):
    options = {"generations": 3, "checkpoint": "run.json"}
    gk.train("xor", **options)
    original_bytes = Path("run.json").read_bytes()
    with pytest.raises(UsageError, match=r"contains a different run.*--overwrite"):
        gk.train("xor", **options | changes)
    gk.train("xor", **options)
    assert Path("run.json").read_bytes() == original_bytes
    gk.train("xor", **options | {"generations": 4})
    gk.train("xor", **options | changes, overwrite=True)
    assert Path("run.json").read_bytes() != original_bytes


def test_interrupted_repeat_keeps_finished_checkpoint():
    def raise_interrupt(generation):
        raise KeyboardInterrupt

    gk.train("xor", generations=3, checkpoint="run.json")
    with pytest.raises(KeyboardInterrupt):
        gk.train("xor", generations=3, checkpoint="run.json", on_generation=raise_interrupt)
    assert len(gk.load_run("run.json").history) == 3


def test_concurrent_runs_keep_both_champions_and_checkpoints():
    # Each process blocks in its first fitness call until the other has checked the output paths.
    barrier = (
        "pathlib.Path(f'{os.getpid()}.ready').touch()\n"
        "while len(list(pathlib.Path().glob('*.ready'))) < 2: time.sleep(0.01)"
    )
    arguments = "-o best.json --checkpoint run.json --population 5 --generations 3 --seed"
    processes = [start_training(f"{arguments} {seed}", barrier) for seed in (1, 2)]
    assert [process.wait(60) for process in processes] == [0, 0]
    champions = [gk.load(path) for path in Path().glob("best.json*")]
    assert sorted(champion.provenance.options["seed"] for champion in champions) == [1, 2]
    assert sorted(gk.load_run(path).seed for path in Path().glob("run.json*")) == [1, 2]


@pytest.mark.parametrize(
    ("signal_number", "is_repeated", "workers"),
    [(signal.SIGTERM, False, 1), (signal.SIGTERM, False, 2), (signal.SIGINT, True, 1)],
)
def test_signal_saves_champion_and_leaves_no_partial_file(signal_number, is_repeated, workers):
    process = start_training(
        f"-o best.json --checkpoint run.json --generations 9999 --workers {workers}"
    )
    wait_until(Path("run.json").exists)
    os.killpg(process.pid, signal_number)
    while is_repeated and process.poll() is None and not Path("best.json").exists():
        process.send_signal(signal_number)
        time.sleep(0.001)
    assert process.wait(60) in (130, -signal_number * is_repeated or 130)
    assert gk.load("best.json").fitness == gk.load_run("run.json").score
    assert not list(Path().glob(".partial*"))


def test_sigterm_raises_keyboard_interrupt_and_restores_handler():
    def raise_sigterm(generation):
        signal.raise_signal(signal.SIGTERM)

    with pytest.raises(KeyboardInterrupt) as raised:
        gk.train("xor", on_generation=raise_sigterm)
    assert len(raised.value.run.history) == 1
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_checkpoint_write_failure_does_not_stop_training():
    Path("runs").mkdir()
    with pytest.warns(gk.GenomekitWarning, match="checkpoint was not saved"):
        run = gk.train(
            "xor",
            generations=4,
            checkpoint="runs/run.json",
            on_generation=lambda _: shutil.rmtree("runs", ignore_errors=True),
        )
    assert run.stopped_by == "generations"
    Path("runs").mkdir()
    arguments = "-o best.json --checkpoint runs/run.json --population 5 --generations 2"
    process = start_training(arguments, "import shutil; shutil.rmtree('runs', ignore_errors=True)")
    assert (process.wait(60), gk.load("best.json").input_count) == (1, 1)


def test_fitness_error_has_completed_generations():
    scores = iter([*range(9), math.nan])
    with pytest.raises(FitnessError) as raised:
        gk.train(lambda network: next(scores), **CUSTOM_TASK_OPTIONS)
    assert (len(raised.value.run.history), raised.value.run.best.input_count) == (2, 1)
