"""Scoring a population on the pendulum."""

import os
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

from llvmlite.binding import get_host_cpu_features

import genomekit as gk
from benchmarks.harness import (
    BenchmarkResult,
    call_in_subprocess,
    compare_times,
    measure_best_times,
)
from benchmarks.workloads import build_neat_network, grow_genome, score_neat_network
from genomekit.tasks.control.pendulum.cart import EPISODE_STEPS

POPULATION_SIZE = 1000
PEER_SAMPLE_SIZE = 10
REPEATS = 7
HIDDEN_COUNTS = 3, 10, 30
AVX2_ONLY = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}


def score_with_neat_python(genomes):
    return [score_neat_network(build_neat_network(genome)) for genome in genomes]


def grow_population(hidden_count):
    return [grow_genome(seed, hidden_count) for seed in range(POPULATION_SIZE)]


def make_first_call_job(score, genomes, call_count):
    """Return a job that calls `score` on new copies of `genomes`, which have no cached tables."""
    populations = [[genome.replace() for genome in genomes] for _ in range(call_count)]
    return partial(next, map(score, populations))


def measure_rollouts(hidden_count, note=""):
    genomes, score = grow_population(hidden_count), partial(gk.score, task="pendulum", threads=1)
    repeated_time, first_time, parallel_time, peer_time = measure_best_times(
        partial(score, genomes),
        make_first_call_job(score, genomes, REPEATS),
        partial(score, genomes, threads=2),
        partial(score_with_neat_python, genomes[:PEER_SAMPLE_SIZE]),
        repeats=REPEATS,
    )
    peer_rate = PEER_SAMPLE_SIZE * EPISODE_STEPS / peer_time

    def compare_rates(workload, seconds):
        rate = POPULATION_SIZE * EPISODE_STEPS / seconds
        detail = f"{rate / 1e6:.3g} against {peer_rate / 1e6:.3g} million steps a second"
        return BenchmarkResult(workload, "neat-python", rate / peer_rate, detail)

    workload = f"`gk.score` of 1,000 genomes on the pendulum, {hidden_count} hidden nodes, one core"
    return [
        compare_rates(workload + note, repeated_time),
        compare_rates("the same, first call on new genomes", first_time),
        compare_times("repeated calls on two threads", "one thread", parallel_time, repeated_time),
    ]


def run_benchmarks() -> Iterator[BenchmarkResult]:
    for hidden_count in HIDDEN_COUNTS:
        yield from measure_rollouts(hidden_count)
    if get_host_cpu_features().get("avx512f"):
        for hidden_count in HIDDEN_COUNTS:
            with patch.dict(os.environ, AVX2_ONLY):
                results = call_in_subprocess(measure_rollouts, hidden_count, ", AVX2 only")
            yield results[0]
