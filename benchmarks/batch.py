"""`NetworkBatch` against neat-python's loops, for a step and for a new population.

Networks have 8 inputs, 3 outputs and tanh nodes, unless a row says otherwise.
"""

from functools import partial

import neat
import numpy as np

import genomekit as gk
from benchmarks.harness import compare_times, measure_best_times
from benchmarks.neat_config import create_neat_population

_INPUT_COUNT, _OUTPUT_COUNT = 8, 3
_CALLS_PER_MEASUREMENT = 100
_EPISODE_STEPS = 500


def grow_population(
    size, hidden_count, seed, inputs=_INPUT_COUNT, outputs=_OUTPUT_COUNT, **settings
):
    """Return unrelated (key, genome) pairs grown by neat-python's mutations, and their config."""
    population = create_neat_population(inputs, size, seed, "tanh", num_outputs=outputs, **settings)
    config = population.config.genome_config
    for genome in population.population.values():
        for _ in range(hidden_count):
            genome.mutate_add_node(config)
            genome.mutate_add_connection(config)
    return list(population.population.items()), population.config


def _create_networks(genomes, config):
    is_feed_forward = config.genome_config.feed_forward
    network_type = neat.nn.FeedForwardNetwork if is_feed_forward else neat.nn.RecurrentNetwork
    return [network_type.create(genome, config) for _, genome in genomes]


def _compare_population(description, genomes, config):
    create_batch = partial(gk.NetworkBatch.from_neat_python, genomes, config)
    batch, networks = create_batch(), _create_networks(genomes, config)
    observations = np.random.default_rng(0).uniform(-1, 1, (len(genomes), batch.input_count))
    pairs = list(zip(networks, observations.tolist(), strict=True))

    def activate_networks():
        return [network.activate(row) for network, row in pairs]

    def call_batch():
        for _ in range(_CALLS_PER_MEASUREMENT):
            batch(observations)

    np.testing.assert_allclose(batch(observations), activate_networks(), atol=1e-9)
    our_time, peer_time = measure_best_times(call_batch, activate_networks, repeats=15)
    our_time /= _CALLS_PER_MEASUREMENT
    yield compare_times(f"One step of {description}", "neat-python `activate`", our_time, peer_time)
    times = measure_best_times(create_batch, partial(_create_networks, genomes, config))
    yield compare_times(f"Building {description}", "neat-python `create`", *times)


def _play_game(compute_outputs, count):
    """Return the scores of `count` agents, each of which steers a point along a moving target."""
    position, velocity = np.zeros((2, count, _OUTPUT_COUNT))
    scores = np.zeros(count)
    for step in range(_EPISODE_STEPS):
        phase = np.tile([np.sin(step / 20), np.cos(step / 20)], (count, 1))
        velocity += 0.05 * (compute_outputs(np.hstack([position, velocity, phase])) - velocity)
        position += 0.05 * (velocity - position)
        scores -= abs(position[:, 0] - phase[:, 0])
    return scores


def _compare_generation(genomes, config):
    def play_with_batch():
        return _play_game(gk.NetworkBatch.from_neat_python(genomes, config), len(genomes))

    def play_with_networks():
        networks = _create_networks(genomes, config)

        def compute_outputs(rows):
            return [net.activate(row) for net, row in zip(networks, rows.tolist(), strict=True)]

        return _play_game(compute_outputs, len(genomes))

    times = measure_best_times(play_with_batch, play_with_networks, repeats=3)
    workload = f"A generation of a NumPy game: {len(genomes)} networks, {_EPISODE_STEPS} steps"
    return compare_times(workload, "neat-python `create` and `activate`", *times)


def run_benchmarks(seed=714):
    for size in 150, 1000:
        for hidden_count in 3, 10, 30:
            description = f"{size:,} networks, {hidden_count} hidden nodes"
            yield from _compare_population(description, *grow_population(size, hidden_count, seed))
    population = grow_population(150, 10, seed, feed_forward=False)
    yield from _compare_population("150 recurrent networks, 10 hidden nodes", *population)
    population = grow_population(150, 3, seed, inputs=4, outputs=1)
    yield from _compare_population("150 networks, 4 inputs, 1 output, 3 hidden nodes", *population)
    yield _compare_generation(*grow_population(150, 10, seed))
