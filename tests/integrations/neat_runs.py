"""Small runs of the real neat-python."""

import math
from pathlib import Path

import neat
import numpy as np

import genomekit as gk
from tests.formats.readers.real_neat import load_neat_config, make_config_text

INPUTS = [0.3, -0.7, 0.5]


def make_population(*reporters, seed=1, genome_type=neat.DefaultGenome, activation="tanh"):
    """Make a population with `reporters`, and write its config to the working directory."""
    text = make_config_text(section=genome_type.__name__)
    Path("config.ini").write_text(text.replace("= tanh", f"= {activation}"))
    population = neat.Population(load_neat_config("config.ini", genome_type), seed=seed)
    return add_reporters(population, *reporters)


def restore_population(path, *reporters):
    return add_reporters(neat.Checkpointer.restore_checkpoint(path), *reporters)


def add_reporters(population, *reporters):
    for reporter in reporters:
        population.add_reporter(reporter)
    return population


def assign_fitness(genomes, _):
    """Assign a deterministic fitness that grows with the key, so that the champion changes."""
    for key, genome in genomes:
        genome.fitness = key / 10 + math.sin(genome.nodes[0].bias)


def list_numbers(run):
    return [generation.number for generation in run.history]


def assert_same_network(model, genome, config):
    expected = neat.nn.FeedForwardNetwork.create(genome, config).activate(INPUTS)
    assert (model.key, model.fitness) == (genome.key, genome.fitness)
    np.testing.assert_allclose(gk.Network(model)(INPUTS), expected, rtol=1e-12, atol=1e-12)


def assert_same_statistics(run, statistics):
    expected_columns = {
        "number": range(1, len(statistics.most_fit_genomes) + 1),
        "best": [genome.fitness for genome in statistics.most_fit_genomes],
        "mean": statistics.get_fitness_mean(),
        "median": statistics.get_fitness_median(),
        "stdev": statistics.get_fitness_stdev(),
    }
    for name, expected in expected_columns.items():
        np.testing.assert_allclose(run.history.column(name), expected, rtol=1e-12, err_msg=name)
    assert [generation.species for generation in run.history] == [
        {key: len(members) for key, members in species.items()}
        for species in statistics.generation_statistics
    ]
