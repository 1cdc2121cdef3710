"""`animate` and its command on runs of the real neat-python."""

import pickle
import random
from pathlib import Path

import gymnasium
import neat
import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import UsageError
from genomekit.tasks.data.dataset import Dataset
from tests.environments import WaveEnv
from tests.integrations.neat_runs import assign_fitness, make_population
from tests.render.animation.helpers import decode_animation


def make_environment():
    environment = WaveEnv(signal_count=3)
    environment.action_space = gymnasium.spaces.Box(-1, 1, (2,), np.float64)
    return environment


@pytest.fixture(autouse=True)
def write_run_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random_state, statistics = random.getstate(), neat.StatisticsReporter()
    Path("checkpoints").mkdir()
    checkpointer = neat.Checkpointer(3, filename_prefix="checkpoints/neat-checkpoint-")
    for reporter in (statistics, checkpointer):  # A checkpoint would include the statistics.
        make_population(reporter).run(assign_fitness, 10)
    Path("statistics.pkl").write_bytes(pickle.dumps(statistics))
    random.setstate(random_state)


def test_training_shows_only_the_generations_that_checkpoints_recorded():
    run = gk.load_run("checkpoints")
    animation = gk.animate(run, task=make_environment)
    assert animation.seconds == 2.5 * len(run.history) == 7.5
    assert animation.frame(1) != animation.frame(6)
    with pytest.raises(UsageError, match=r"among those that the run recorded, not \[5\]"):
        gk.animate(run, task=make_environment, generations=[5])


def test_training_on_a_regression():
    rows = np.random.default_rng(0).uniform(-1, 1, (20, 3))
    animation = gk.animate(gk.load_run("checkpoints"), task=Dataset(rows, rows[:, :2]))
    assert animation.frame(0) != animation.frame(animation.seconds)


def test_topology_is_the_default_and_takes_names_but_no_task():
    run = gk.load_run("checkpoints")
    frame = gk.animate(run).frame(0)
    assert frame == gk.animate(run, kind="topology").frame(0)
    assert frame != gk.animate(run, input_names=["a", "b", "c"]).frame(0)
    with pytest.raises(UsageError, match="kind='topology' runs no task, so it does not take task"):
        gk.animate(run, kind="topology", task="xor")
    with pytest.raises(UsageError, match="kind='topology' requires a Run"):
        gk.animate(run.best, kind="topology")


@pytest.mark.parametrize(
    "arguments",
    [["--kind", "topology"], ["--kind", "training", "--task", f"{__name__}:make_environment"]],
)
def test_command_reads_statistics_with_a_config_and_names(arguments, cli):
    options = "--config", "config.ini", "--output-names", "up,down", "--seconds", "1", "--fps", "4"
    cli("animate", "statistics.pkl", *arguments, *options, "-o", "a.webp")
    frames, end_times = decode_animation(Path("a.webp"))
    assert (len(frames), end_times[-1]) == (4, 1)
