"""neat-python configs and statistics with chosen contents."""

import math
import tempfile
from pathlib import Path

import neat

from genomekit.integrations.statistics import from_neat_statistics
from tests.formats.readers.real_neat import load_neat_config, make_config_text, make_neat_genome


def make_config(**settings):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "config.txt"
        path.write_text(make_config_text(**settings))
        return load_neat_config(path)


def make_champion(hidden_ids, key=0, fitness=1.0):
    """Make a genome with 3 inputs, 2 outputs, and a path through each of `hidden_ids`."""
    connections = {(-1, 0): 1.0, (-3, 1): -2.0}
    for node_id in hidden_ids:
        connections[-1 - node_id % 3, node_id] = 2 * math.sin(node_id)
        connections[node_id, node_id % 2] = 2 * math.cos(node_id)
    nodes = {node_id: {"activation": "tanh"} for node_id in (0, 1, *hidden_ids)}
    return make_neat_genome(nodes, connections, key, fitness)


def make_statistics(champions):
    """Make a reporter in which a second species grows by one member in each generation."""
    statistics = neat.StatisticsReporter()
    for index, champion in enumerate(champions):
        scores = [champion.fitness - rank**2 / 10 for rank in range(10)]
        members = list(enumerate(scores))
        split = max(10 - index, 2)
        species = {1: dict(members[:split]), 2: dict(members[split:])}
        statistics.most_fit_genomes.append(champion)
        statistics.generation_statistics.append({k: v for k, v in species.items() if v})
    return statistics


def make_growing_statistics(generation_count=8, rate=1.0):
    """Make a reporter whose champion has `int(rate * index)` hidden nodes in generation `index`."""
    return make_statistics(
        make_champion(range(2, 2 + int(rate * index)), index, 10 * math.sqrt(rate * index))
        for index in range(generation_count)
    )


def make_neat_run(statistics, **settings):
    return from_neat_statistics(statistics, make_config(**settings))
