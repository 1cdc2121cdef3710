"""Scoring on the pendulum with 2, 4, 8 and more threads, up to the number of cores."""

import os
from collections.abc import Iterator
from functools import partial

import genomekit as gk
from benchmarks.harness import BenchmarkResult, compare_times, measure_best_times
from benchmarks.rollouts import HIDDEN_COUNTS, grow_population

COPY_COUNTS = 1, 10


def run_benchmarks() -> Iterator[BenchmarkResult]:
    thread_counts = [2**power for power in range(os.process_cpu_count().bit_length())]
    for hidden_count in HIDDEN_COUNTS:
        population = grow_population(hidden_count)
        for copy_count in COPY_COUNTS:
            genomes = population * copy_count
            jobs = [partial(gk.score, genomes, "pendulum", threads=n) for n in thread_counts]
            serial_time, *parallel_times = measure_best_times(*jobs, repeats=3)
            for thread_count, seconds in zip(thread_counts[1:], parallel_times, strict=True):
                workload = (
                    f"`gk.score` of {len(genomes):,} genomes on the pendulum, "
                    f"{hidden_count} hidden nodes, {thread_count} threads"
                )
                yield compare_times(workload, "one thread", seconds, serial_time)
