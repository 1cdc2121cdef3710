"""Scoring lists on environments that have no compiled dynamics."""

import os
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.classic_control import AcrobotEnv

import genomekit as gk
from genomekit.errors import FitnessError
from genomekit.graph.table import GenomeTable
from genomekit.tasks import gym_vector, parallel
from genomekit.tasks.gym import GymTask
from genomekit.tasks.registry import get_task
from tests.environments import WaveEnv, make_curve_genome
from tests.networks import make_random_layered_model


def make_models(task, count):
    sizes = len(task.input_names), 3, len(task.output_names)
    return [make_random_layered_model(seed, sizes) for seed in range(count)]


def make_normalized_pendulum():
    return wrappers.NormalizeObservation(gymnasium.make("Pendulum-v1"))


@pytest.mark.parametrize(
    ("name", "required_module"),
    [
        (partial(gymnasium.make, "CartPole-v1"), "gymnasium"),
        (make_normalized_pendulum, "gymnasium"),
        ("gym:InvertedPendulum-v5", "mujoco"),
        ("gym:Hopper-v5", "mujoco"),
        ("gym:LunarLander-v3", "Box2D"),
        ("gym:BipedalWalker-v3", "Box2D"),
    ],
)
def test_lockstep_scores_equal_exact_scores_in_any_batch(name, required_module, monkeypatch):
    pytest.importorskip(required_module)
    task = get_task(name, episodes=2, steps=25)
    models = make_models(task, 19)
    expected = [gk.score(model, task) for model in models]
    monkeypatch.setattr(GymTask, "score", None)
    scores = gk.score(models, task)
    assert scores == pytest.approx(expected, rel=1e-6)
    monkeypatch.setattr(gym_vector, "_MAX_JOB_COUNT", 3)
    assert gk.score(models[-3:], task).tolist() == scores[-3:].tolist()


@pytest.mark.parametrize(
    "task",
    [
        "gym:CartPole-v1",
        partial(gymnasium.make, "CartPole-v1"),
        lambda: wrappers.TransformReward(gymnasium.make("CartPole-v1"), abs),
    ],
)
def test_recurrent_networks_are_reset_for_each_episode(task):
    models = [
        gk.Genome(
            inputs=range(4),
            outputs=[4, 5],
            nodes=[*map(gk.Node, range(4)), *(gk.Node(i, activation="identity") for i in (4, 5))],
            connections=[gk.Connection(3, 5, 1.0), gk.Connection(5, 5, weight, delayed=True)],
        )
        for weight in np.linspace(-0.5, 1.5, 20).tolist()
    ]
    expected = [gk.score(model, task, episodes=3) for model in models]
    assert gk.score(models, task, episodes=3).tolist() == expected


class GlobalRandomEnv(WaveEnv):
    """Uses the global generator, so interleaving two instances would change both."""

    def reset(self, *, seed=None, options=None):
        random.seed(seed)
        return super().reset()

    def step(self, action):
        return self.observe(), random.random(), False, False, {}


def test_environment_of_the_user_is_never_interleaved():
    model = make_curve_genome()
    expected = gk.score(model, GlobalRandomEnv, steps=4)
    assert gk.score([model] * 3, GlobalRandomEnv, steps=4).tolist() == [expected] * 3


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda reward: 1 / 0, r"ZeroDivisionError.*test_gym_batches\.py.* for genome 0"),
        (lambda reward: np.inf, "returned inf instead of a finite number for genome 0"),
    ],
)
def test_failure_in_lockstep_names_the_cause_and_the_genome(transform, message):
    task = get_task(lambda: wrappers.TransformReward(gymnasium.make("CartPole-v1"), transform))
    assert task.is_unmodified
    with pytest.raises(FitnessError, match=message):
        gk.score(make_models(task, 3), task)


def test_one_pool_scores_variants_of_its_task():
    task = get_task(make_normalized_pendulum, episodes=1, steps=5)
    variant, table = task.replace_options(steps=9), GenomeTable.from_models(make_models(task, 9))
    with parallel.open_batch_scorer(task, workers=2) as scorer:
        assert scorer(table).tolist() == task.score_batch(table).tolist()
        assert scorer(table, variant).tolist() == variant.score_batch(table).tolist()
    assert variant.max_step_count == 9


@pytest.mark.parametrize(
    ("arguments", "expected_counts"),
    [
        ("cores:make_env", [3]),
        ("cores:make_env --threads 2", [2]),
        ("cores:make_env --workers 1", []),
        ("cores:ENV", []),
        ("gym:CartPole-v1", []),
    ],
)
def test_command_starts_one_worker_per_core(arguments, expected_counts, cli, tmp_path, monkeypatch):
    (tmp_path / "cores.py").write_text(
        "import gymnasium\ndef make_env(): return gymnasium.make('CartPole-v1')\nENV = make_env()\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(os, "process_cpu_count", lambda: 3)
    worker_counts = []

    def record_pool(worker_count):
        worker_counts.append(worker_count)
        return ThreadPoolExecutor(1)

    monkeypatch.setattr(parallel, "_create_process_pool", record_pool)
    limits = "--population 6 --generations 1 --task-option steps=5 -o out.json"
    assert cli("train", *arguments.split(), *limits.split()).exit_code == 0
    assert sorted(set(worker_counts)) == expected_counts


def test_workers_import_the_module_that_changes_an_environment(tmp_path, monkeypatch):
    (tmp_path / "short_acrobot.py").write_text(
        "from gymnasium.envs.classic_control import *\nAcrobotEnv._terminal = lambda _: 1\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(AcrobotEnv, "_terminal", AcrobotEnv._terminal)  # Undoes the import.
    task = get_task("gym:short_acrobot:Acrobot-v1")
    assert gk.score(make_models(task, 2), task, workers=2).tolist() == [0, 0]
