"""How many networks each trainer scores before it solves the published benchmarks.

A figure is every evaluation of 100 runs, failed ones too, over the number that were solved. The
generation that holds the solution counts whole. No setting was tuned on these seeds.
"""

from collections.abc import Iterator
from functools import partial

import genoxide as gx
import neat
from genoxide.problems.control import SUCCESS_STEPS, Balance, DoublePole

from benchmarks.harness import BenchmarkResult
from benchmarks.neat_config import create_neat_population
from genomekit.tasks.registry import get_task
from genomekit.training.setup import prepare_training

SEEDS = range(1000, 1100)
MAX_EVALUATIONS = 50_000
XOR_CASES = [((0.0, 0.0), 0), ((0.0, 1.0), 1), ((1.0, 0.0), 1), ((1.0, 1.0), 0)]
XOR_SOLVED_FITNESS = 17.0
"""Above any real fitness, so that a peer's own target can stop it at a solution."""


def run_genomekit(name, algorithm, seed):
    loop = prepare_training(name, algorithm=algorithm, seed=seed)
    task, trainer, count = loop.preset.task, loop.trainer, 0
    accuracy = get_task("xor", fitness="accuracy")
    while count < MAX_EVALUATIONS:
        table = trainer.ask()
        scores, count = task.score_batch(table, 1), count + len(table)
        if name == "xor" and accuracy.score_batch(table, 1).max() == 1:
            return count, True
        if scores.max() == SUCCESS_STEPS:
            return count, True
        trainer.tell(scores)
    return count, False


def compute_xor_fitness(activate):
    pairs = [(activate(inputs)[0], expected) for inputs, expected in XOR_CASES]
    if all((output > 0.5) == expected for output, expected in pairs):
        return XOR_SOLVED_FITNESS
    return (4 - sum(abs(output - expected) for output, expected in pairs)) ** 2


def compute_pole_fitness(activate):
    def apply_policy(observation, action):
        action[0] = activate(observation.tolist())[0]

    return DoublePole().run(apply_policy, SUCCESS_STEPS)


def run_neat_python(inputs, activation, fitness, target, seed):
    population, scores = create_neat_population(inputs, 150, seed, activation), []

    def score_genomes(genomes, config):
        is_solved = False
        for _, genome in genomes:
            activate = neat.nn.FeedForwardNetwork.create(genome, config).activate
            genome.fitness = target if is_solved else fitness(activate)
            is_solved = genome.fitness >= target
            scores.append(genome.fitness)

    while len(scores) < MAX_EVALUATIONS and target not in scores[-1:]:
        population.run(score_genomes, 1)
    return len(scores), scores[-1] >= target


def run_genoxide(algorithm, fitness, target):
    result = algorithm.run(fitness, target=target, evaluations=MAX_EVALUATIONS)
    return result.evaluations, result.best_fitness >= target


def run_genoxide_xor(seed):
    algorithm = gx.Neat(2, 1, sharing="raw", seed=seed)
    return run_genoxide(
        algorithm, lambda net: compute_xor_fitness(net.feed_forward().activate), XOR_SOLVED_FITNESS
    )


def run_genoxide_pole_neat(seed):
    def count_steps(network):
        return DoublePole().run(network.feed_forward().policy(scale=2, offset=-1), SUCCESS_STEPS)

    return run_genoxide(gx.Neat(6, 1, seed=seed), count_steps, SUCCESS_STEPS)


def run_genoxide_pole_cmaes(sizes, seed):
    network = gx.nn.Mlp(sizes, "tanh", output_activation="tanh", bias=False)
    algorithm = gx.Cmaes(network.representation((-1, 1)), restarts="ipop", seed=seed)
    return run_genoxide(algorithm, Balance(DoublePole(), network), SUCCESS_STEPS)


def measure_evaluation_count(trial):
    counts, solved = zip(*map(trial, SEEDS), strict=True)
    return sum(counts) / max(1, sum(solved)), sum(solved)


def compare_evaluation_counts(workload, our_trial, peers):
    our_count, our_solved = measure_evaluation_count(our_trial)
    for name, trial in peers.items():
        peer_count, solved = measure_evaluation_count(trial)
        detail = (
            f"{our_count:,.0f} ({our_solved} solved) against {peer_count:,.0f} ({solved} solved)"
        )
        yield BenchmarkResult(workload, name, peer_count / our_count, detail)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    yield from compare_evaluation_counts(
        "evaluations to solve XOR, `neat`",
        partial(run_genomekit, "xor", "neat"),
        {
            "genoxide's NEAT": run_genoxide_xor,
            "neat-python": partial(
                run_neat_python, 2, "sigmoid", compute_xor_fitness, XOR_SOLVED_FITNESS
            ),
        },
    )
    yield from compare_evaluation_counts(
        "evaluations to solve `double-pole`, `cmaes` with no hidden nodes",
        partial(run_genomekit, "double-pole", "cmaes"),
        {
            "genoxide's CMA-ES, 6-6-1": partial(run_genoxide_pole_cmaes, [6, 6, 1]),
            "genoxide's CMA-ES, no hidden nodes": partial(run_genoxide_pole_cmaes, [6, 1]),
        },
    )
    yield from compare_evaluation_counts(
        "evaluations to solve `double-pole`, `neat`",
        partial(run_genomekit, "double-pole", "neat"),
        {
            "genoxide's NEAT": run_genoxide_pole_neat,
            "neat-python": partial(run_neat_python, 6, "tanh", compute_pole_fitness, SUCCESS_STEPS),
        },
    )
