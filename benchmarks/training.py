"""The speed of training, and of scoring on the double pole."""

from collections.abc import Iterator
from functools import partial
from random import Random

import genoxide as gx
import numpy as np
from genoxide.problems.control import Balance, DoublePole

import genomekit as gk
from benchmarks.harness import BenchmarkResult, compare_times, measure_best_times
from benchmarks.neat_config import create_neat_population
from benchmarks.rollouts import make_first_call_job
from benchmarks.workloads import build_neat_network, score_neat_network
from genomekit.graph import to_genome
from genomekit.tasks.control.pendulum.cart import EPISODE_STEPS
from genomekit.tasks.registry import get_task
from genomekit.training import NeatTrainer, make_minimal_genome
from genomekit.training.algorithms.neat import NeatSettings

POPULATION_SIZE = 1000
SEED = 4321


def measure_training():
    """neat-python runs the champions of the same run, and is not charged for breeding them."""
    sample = [g.champion for g in gk.train("pendulum", seed=SEED).history[7::15]]
    runs = []
    parallel_time, serial_time, peer_time = measure_best_times(
        lambda: runs.append(gk.train("pendulum", seed=SEED)),
        lambda: gk.train("pendulum", seed=SEED, threads=1),
        lambda: [score_neat_network(build_neat_network(genome)) for genome in sample],
        repeats=3,
    )
    peer_rate = len(sample) * EPISODE_STEPS / peer_time
    for cores, seconds in ("all cores", parallel_time), ("one core", serial_time):
        rate = runs[0].history[-1].evaluations * EPISODE_STEPS / seconds
        yield BenchmarkResult(
            f"the whole default `train pendulum`, {cores}",
            "neat-python, per simulated step",
            rate / peer_rate,
            f"{rate / 1e6:.3g} against {peer_rate / 1e6:.3g} million steps a second; "
            f"{seconds:.2g} s in all",
        )


def measure_neat_generation(generations=30):
    """Both have five inputs, random fitness, and the rates of our defaults."""
    rng, rates = Random(SEED), NeatSettings()

    def run_genomekit():
        trainer = NeatTrainer(
            make_minimal_genome(get_task("pendulum")), seed=SEED, population=POPULATION_SIZE
        )
        for _ in range(generations):
            trainer.tell([rng.random() for _ in range(len(trainer.ask()))])

    def score_genomes(genomes, config):
        for _, genome in genomes:
            genome.fitness = rng.random()

    def run_neat_python():
        create_neat_population(
            5,
            POPULATION_SIZE,
            SEED,
            conn_add_prob=rates.add_connection_rate,
            node_add_prob=rates.add_node_rate,
            conn_delete_prob=rates.remove_connection_rate,
            node_delete_prob=rates.remove_node_rate,
        ).run(score_genomes, generations)

    our_time, peer_time = measure_best_times(run_genomekit, run_neat_python, repeats=3)
    workload = "a generation of `neat` at population 1,000, fitness excluded"
    return compare_times(workload, "neat-python", our_time / generations, peer_time / generations)


def measure_double_pole():
    """Random networks fail within a second; those near a solution run for longer."""
    rng = np.random.default_rng(SEED)
    champion = gk.train("double-pole", seed=SEED, start=build_model(rng.normal(0, 0.1, 42))).best
    solution = np.concatenate([layer.weights.T.ravel() for layer in champion.layers])
    peer = Balance(DoublePole(), gx.nn.Mlp([6, 6, 1], "tanh", output_activation="tanh", bias=False))
    for kind, weights in (
        ("random", rng.uniform(-1, 1, (POPULATION_SIZE, 42))),
        ("trained", solution + rng.normal(0, 0.1, (POPULATION_SIZE, 42))),
    ):
        genomes = [to_genome(build_model(row)) for row in weights]
        score = partial(gk.score, task="double-pole", threads=1)
        steps, repeats = score(genomes).mean(), 9 if kind == "random" else 1
        our_time, first_time, peer_time = measure_best_times(
            partial(score, genomes),
            make_first_call_job(score, genomes, repeats),
            partial(peer.evaluate, weights),
            repeats=repeats,
        )
        workload = (
            f"`gk.score` of 1,000 {kind} 6-6-1 genomes on `double-pole` "
            f"({steps:,.0f} steps on average), one core"
        )
        yield compare_times(workload, "genoxide", our_time, peer_time)
        yield compare_times(
            "the same, first call on new genomes", "genoxide", first_time, peer_time
        )


def build_model(weights):
    """genoxide lists each neuron's weights in turn."""
    matrices = weights[:36].reshape(6, 6).T, weights[36:].reshape(1, 6).T
    return gk.LayeredModel(
        layers=[
            gk.Layer(weights=m, biases=np.zeros(m.shape[1]), activation="tanh") for m in matrices
        ]
    )


def run_benchmarks() -> Iterator[BenchmarkResult]:
    yield from measure_training()
    yield measure_neat_generation()
    yield from measure_double_pole()
