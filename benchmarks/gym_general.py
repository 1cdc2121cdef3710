"""Scoring a population on Gymnasium environments that are stepped in Python."""

from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product

import gymnasium
import numpy as np

from benchmarks.gym import HIDDEN_COUNTS, measure_scoring
from benchmarks.harness import BenchmarkResult


class DriftEnv(gymnasium.Env):
    """A user's own environment, whose step takes almost no time."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4,))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1)
        return np.full(4, self.x, np.float32), {}

    def step(self, action):
        self.x += 0.1 * float(action[0])
        return np.full(4, self.x, np.float32), -abs(self.x), False, False, {}


def make_wrapped_cart_pole():
    return gymnasium.wrappers.ClipReward(gymnasium.make("CartPole-v1"), 0, 1)


def make_drift():
    return gymnasium.wrappers.TimeLimit(DriftEnv(), 100)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    workloads = [
        ("a wrapped CartPole-v1", make_wrapped_cart_pole, 150),
        ("a user's trivial environment", make_drift, 30),
        ("InvertedPendulum-v5", "gym:InvertedPendulum-v5", 150),
    ]
    if find_spec("Box2D"):
        workloads.append(("LunarLander-v3", "gym:LunarLander-v3", 30))
    for (label, task, size), hidden_count in product(workloads, HIDDEN_COUNTS):
        yield measure_scoring(label, task, hidden_count, size, size)
