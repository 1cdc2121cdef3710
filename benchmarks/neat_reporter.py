"""The cost of `NeatReporter` in a neat-python run."""

import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import neat

from benchmarks.harness import BenchmarkResult, format_duration
from benchmarks.neat_config import create_neat_population
from genomekit import NeatReporter

XOR_ROWS = [((0, 0), 0), ((0, 1), 1), ((1, 0), 1), ((1, 1), 0)]


class TimedReporter(NeatReporter):
    """Accumulates the wall time of its callbacks, which includes waiting for the disk."""

    seconds = 0.0

    def call_timed(self, method, *arguments):
        start_seconds, start_time = self.seconds, time.perf_counter()
        method(*arguments)
        self.seconds = start_seconds + time.perf_counter() - start_time

    def start_generation(self, *arguments):
        self.call_timed(super().start_generation, *arguments)

    def post_evaluate(self, *arguments):
        self.call_timed(super().post_evaluate, *arguments)

    def flush(self):
        self.call_timed(super().flush)


def assign_xor_fitness(genomes, config):
    for _, genome in genomes:
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        genome.fitness = 4 - sum((network.activate(x)[0] - y) ** 2 for x, y in XOR_ROWS)


def assign_random_fitness(genomes, _):
    for _, genome in genomes:
        genome.fitness = random.random()


def measure_reporter(workload, input_count, assign_fitness, generation_count, call_count=1):
    population = create_neat_population(input_count, 150, seed=0)
    with tempfile.TemporaryDirectory() as directory:
        population.add_reporter(reporter := TimedReporter(Path(directory) / "run.json"))
        start_time = time.perf_counter()
        for _ in range(call_count):
            population.run(assign_fitness, generation_count // call_count)
        run_seconds = time.perf_counter() - start_time - reporter.seconds
    overhead, peer = (
        format_duration(s / generation_count) for s in (reporter.seconds, run_seconds)
    )
    detail = f"{overhead} against {peer}, or {reporter.seconds / run_seconds:.1%}"
    ratio = run_seconds / reporter.seconds
    return BenchmarkResult(f"`NeatReporter`, {workload}", "the generation itself", ratio, detail)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    yield measure_reporter("150 genomes on XOR, 100 generations", 2, assign_xor_fitness, 100)
    yield measure_reporter("the same with `run(n=1)` in a loop", 2, assign_xor_fitness, 100, 100)
    workload = "a new champion in each generation"
    yield measure_reporter(f"2 inputs, {workload}", 2, assign_random_fitness, 100)
    yield measure_reporter(f"200 inputs, {workload}", 200, assign_random_fitness, 20)
