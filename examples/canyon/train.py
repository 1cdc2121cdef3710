"""Train a pilot with neat-python: `python train.py [GENERATIONS]`.

Writes winner.pkl, the history run.json, and three pictures into the current directory.
"""

import math
import pickle
import sys
from pathlib import Path

import neat
from game import INPUT_NAMES, OUTPUT_NAMES, Canyon

import genomekit as gk
from genomekit import visualize

CONFIG_PATH = Path(__file__).with_name("config.ini")
CANYON_SEEDS = (1, 2, 3)
MAX_DISTANCE = 8000


def swish(x):
    return x / (1 + math.exp(-max(x, -60.0)))


def measure_distance(network, seed):
    canyon = Canyon(seed)
    while not canyon.has_crashed and canyon.distance < MAX_DISTANCE:
        canyon.apply_outputs(network.activate(canyon.get_observation()))
    return canyon.distance


def evaluate_genomes(genomes, config):
    for _, genome in genomes:
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        distances = [measure_distance(network, seed) for seed in CANYON_SEEDS]
        genome.fitness = sum(distances) / len(distances)


def train_pilot(generation_count):
    config = neat.Config(
        neat.DefaultGenome,
        neat.DefaultReproduction,
        neat.DefaultSpeciesSet,
        neat.DefaultStagnation,
        str(CONFIG_PATH),
    )
    config.genome_config.add_activation("swish", swish)
    population = neat.Population(config)
    statistics = neat.StatisticsReporter()
    population.add_reporter(statistics)
    population.add_reporter(gk.NeatReporter("run.json"))
    winner = population.run(evaluate_genomes, generation_count)
    Path("winner.pkl").write_bytes(pickle.dumps(winner))

    node_ids = [*config.genome_config.input_keys, *config.genome_config.output_keys]
    node_names = dict(zip(node_ids, INPUT_NAMES + OUTPUT_NAMES, strict=True))
    visualize.draw_net(config, winner, filename="winner", node_names=node_names)
    visualize.plot_stats(statistics)
    visualize.plot_species(statistics)
    print(f"The winner flies {winner.fitness:,.0f} pixels on average.")


if __name__ == "__main__":
    train_pilot(int(sys.argv[1]) if len(sys.argv) > 1 else 40)
