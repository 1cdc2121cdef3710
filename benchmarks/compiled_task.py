"""Scoring a population on a user's own physics, written as a `CompiledTask`."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

import genomekit as gk
from benchmarks.harness import BenchmarkResult, measure_best_times
from benchmarks.workloads import build_neat_network, grow_genome

FIRST_SEED = 50_000
PEER_STEP_COUNT = 20_000
"""neat-python scores a sample of the population with about this many steps."""
GRAVITY, STEP_SECONDS = 9.81, 0.02


def limit_value(value, low, high):
    return max(low, min(high, value))


class Drone(gk.CompiledTask):
    """A planar drone with two rotors, whose episodes always run to the end."""

    inputs, outputs, steps = 6, 2, 1000

    @staticmethod
    def get_initial_state(rng):
        return rng.uniform(-2, 2), rng.uniform(-2, 2), 0.0, 0.0, 0.0, 0.0

    @staticmethod
    def get_observation(state):
        x, y, vx, vy, angle, spin = state
        return x / 5, y / 5, vx / 5, vy / 5, math.sin(angle), spin / 5

    @staticmethod
    def compute_next_state(state, outputs):
        x, y, vx, vy, angle, spin = state
        left, right = limit_value(outputs[0], 0.0, 1.0), limit_value(outputs[1], 0.0, 1.0)
        thrust = GRAVITY * (left + right)
        vx += (-thrust * math.sin(angle) - 0.5 * vx) * STEP_SECONDS
        vy += (thrust * math.cos(angle) - GRAVITY - 0.5 * vy) * STEP_SECONDS
        spin += (10 * (right - left) - spin) * STEP_SECONDS
        x = limit_value(x + vx * STEP_SECONDS, -5.0, 5.0)
        y = limit_value(y + vy * STEP_SECONDS, -5.0, 5.0)
        return x, y, vx, vy, angle + spin * STEP_SECONDS, spin

    @staticmethod
    def compute_reward(state, outputs):
        return 1 / (1 + state[0] ** 2 + state[1] ** 2)


class Hover(gk.CompiledTask):
    """A rocket that must stay between the ground and a ceiling. Most episodes end early."""

    inputs, outputs, steps, episodes = 2, 1, 1000, 5

    @staticmethod
    def get_initial_state(rng):
        return rng.uniform(1, 3), 0.0

    @staticmethod
    def get_observation(state):
        return state[0] - 2, state[1]

    @staticmethod
    def compute_next_state(state, outputs):
        height, speed = state
        speed += (20 * limit_value(outputs[0], 0.0, 1.0) - GRAVITY) * STEP_SECONDS
        return height + speed * STEP_SECONDS, speed

    @staticmethod
    def compute_reward(state, outputs):
        return math.exp(-abs(state[0] - 2))

    @staticmethod
    def is_terminal(state):
        return state[0] < 0 or state[0] > 10


def run_neat_python(networks, task, starts):
    """Return the number of steps that a Python loop takes to score `networks`."""
    observe, advance, reward = task.get_observation, task.compute_next_state, task.compute_reward
    is_terminal, step_count = getattr(task, "is_terminal", None), 0
    for network in networks:
        activate, score = network.activate, 0.0
        for state in starts:
            for step in range(task.steps):  # noqa: B007
                outputs = activate(observe(state))
                state = advance(state, outputs)
                score += reward(state, outputs)
                if is_terminal and is_terminal(state):
                    break
            step_count += step + 1
    return step_count


def count_steps(genomes, task):
    """Return the total length of the episodes of `genomes`."""

    class Counter(type(task)):
        @staticmethod
        def compute_reward(state, outputs):
            return 1.0

    return gk.score(genomes, Counter()).sum() * task.episodes


def measure_task(task, description, population_size, hidden_count):
    seeds = range(FIRST_SEED, FIRST_SEED + population_size)
    genomes = [grow_genome(seed, hidden_count, task.inputs, task.outputs) for seed in seeds]
    step_count = count_steps(genomes, task)
    sample = genomes[: math.ceil(population_size * PEER_STEP_COUNT / step_count)]
    starts = [task.get_initial_state(np.random.default_rng(seed)) for seed in range(task.episodes)]
    run_peer = partial(run_neat_python, list(map(build_neat_network, sample)), task, starts)
    our_time, peer_time = measure_best_times(partial(gk.score, genomes, task, threads=1), run_peer)
    our_rate, peer_rate = step_count / our_time, run_peer() / peer_time
    return BenchmarkResult(
        f"`gk.score` of {population_size:,} genomes on a `CompiledTask`, {description}, "
        f"{hidden_count} hidden nodes, one core",
        "the same functions with neat-python",
        our_rate / peer_rate,
        f"{our_rate / 1e6:.3g} against {peer_rate / 1e6:.3g} million steps a second",
    )


def run_benchmarks() -> Iterator[BenchmarkResult]:
    for task, description in (Drone(), "a drone"), (Hover(), "a rocket that often crashes"):
        for population_size in 150, 1000:
            for hidden_count in 3, 10, 30:
                yield measure_task(task, description, population_size, hidden_count)
