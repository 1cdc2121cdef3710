"""Scoring a population on the Gymnasium environments that have compiled dynamics."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import gymnasium
import numpy as np

import genomekit as gk
from benchmarks.harness import BenchmarkResult, format_duration, measure_best_times
from benchmarks.workloads import grow_genome, prepare_neat_network

HIDDEN_COUNTS = 3, 30
FIRST_SEED = 60_000
EPISODE_COUNT = 10
REPEAT_COUNT = 3
BALANCING_GAINS = 0.01, 0.03, 0.3, 0.1
POPULATION_SIZE = 300
PEER_SAMPLE_SIZES = {
    "CartPole-v1": POPULATION_SIZE,  # Its episodes vary too much in length for a sample.
    "Pendulum-v1": 4,
    "MountainCar-v0": 4,
    "MountainCarContinuous-v0": 4,
    "Acrobot-v1": 2,
}


def score_with_neat_python(network_factories, environment):
    """Return the mean returns, by the tight loop that a neat-python user would write."""
    is_discrete, scores = isinstance(environment.action_space, gymnasium.spaces.Discrete), []
    for create_network in network_factories:
        network, total = create_network(), 0.0
        for seed in range(EPISODE_COUNT):
            (observation, _), is_done = environment.reset(seed=seed), False
            while not is_done:
                outputs = network.activate(observation.tolist())
                action = outputs.index(max(outputs)) if is_discrete else np.float32(outputs)
                observation, reward, terminated, truncated, _ = environment.step(action)
                total, is_done = total + reward, terminated or truncated
        scores.append(total / EPISODE_COUNT)
    return scores


def grow_balancing_genome(seed, hidden_count, inputs, outputs):
    """Return a random genome that a linear controller dominates, so that the pole stays up."""
    genome = grow_genome(seed, hidden_count, inputs, outputs)
    weights = {
        (c.source, c.target): c.weight * (1e-5 if c.target in genome.outputs else 1)
        for c in genome.connections
        if c.enabled
    }
    weights |= {(i, genome.outputs[1]): gain for i, gain in enumerate(BALANCING_GAINS)}
    return genome.replace(
        nodes=[replace(node, bias=0.0) for node in genome.nodes],
        connections=[gk.Connection(*pair, weight) for pair, weight in weights.items()],
    )


def measure_scoring(label, task, hidden_count, size, sample_size, grow=grow_genome):
    """Compare the time per genome. Each side starts from its genomes, with nothing cached."""
    environment = gymnasium.make(task.removeprefix("gym:")) if isinstance(task, str) else task()
    spaces = environment.observation_space, environment.action_space
    io_counts = list(map(gymnasium.spaces.flatdim, spaces))
    genomes = [grow(FIRST_SEED + index, hidden_count, *io_counts) for index in range(size)]
    network_factories = list(map(prepare_neat_network, genomes[:sample_size]))
    populations = [[genome.replace() for genome in genomes] for _ in range(REPEAT_COUNT)]
    unscored_populations = iter(populations)
    score = partial(gk.score, task=task, episodes=EPISODE_COUNT, threads=1)
    score(genomes[:2])
    our_time, peer_time = measure_best_times(
        lambda: score(next(unscored_populations)),
        partial(score_with_neat_python, network_factories, environment),
        repeats=REPEAT_COUNT,
    )
    our_time, peer_time = our_time / size, peer_time / sample_size
    return BenchmarkResult(
        f"`gk.score` of {size} genomes on {label}, {hidden_count} hidden nodes, one core",
        "neat-python",
        peer_time / our_time,
        f"{format_duration(our_time)} against {format_duration(peer_time)} a genome",
    )


def run_benchmarks() -> Iterator[BenchmarkResult]:
    size = POPULATION_SIZE
    for hidden_count in HIDDEN_COUNTS:
        label, grow = "CartPole-v1 that balance", grow_balancing_genome
        yield measure_scoring(label, "gym:CartPole-v1", hidden_count, size, 4, grow)
    for (name, sample_size), hidden_count in product(PEER_SAMPLE_SIZES.items(), HIDDEN_COUNTS):
        yield measure_scoring(name, f"gym:{name}", hidden_count, size, sample_size)
