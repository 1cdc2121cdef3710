"""Evolve a MountainCar driver with neat-python, and pickle it as its users do."""

import pickle
import random
from pathlib import Path

import gymnasium
import neat

EPISODE_SEEDS = (100, 101, 102, 103)


def score_episode(network, environment, seed):
    """Return the reward plus the maximum position, which ranks those that never reach the flag."""
    observation, _ = environment.reset(seed=seed)
    total, max_position, is_done = 0.0, observation[0], False
    while not is_done:
        outputs = network.activate(observation.tolist())
        observation, reward, terminated, truncated, _ = environment.step(
            outputs.index(max(outputs))
        )
        total, max_position, is_done = (
            total + reward,
            max(max_position, observation[0]),
            terminated or truncated,
        )
    return total + float(max_position)


def evaluate_genomes(genomes, config):
    with gymnasium.make("MountainCar-v0") as environment:
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            scores = [score_episode(network, environment, seed) for seed in EPISODE_SEEDS]
            genome.fitness = sum(scores) / len(scores)


if __name__ == "__main__":
    random.seed(1)
    component_types = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet
    config = neat.Config(
        *component_types, neat.DefaultStagnation, str(Path(__file__).with_suffix(".cfg"))
    )
    winner = neat.Population(config).run(evaluate_genomes, 30)
    Path("winner.pkl").write_bytes(pickle.dumps(winner))
