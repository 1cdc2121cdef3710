"""Timing functions, and the result of one comparison."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple


class BenchmarkResult(NamedTuple):
    workload: str
    peer: str
    ratio: float
    """Above 1 is always in genomekit's favour."""
    detail: str = ""
    """The two measured values."""


def measure_best_times(*jobs: Callable[[], object], repeats: int = 5) -> list[float]:
    """Return the minimum seconds of each job. Jobs are interleaved, so that they share noise."""
    best_times = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            result = job()
            best_times[index] = min(best_times[index], time.perf_counter() - start)
            del result
    return best_times


def call_in_subprocess(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(function, *arguments).result()


def format_duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def compare_times(workload: str, peer: str, our_time: float, peer_time: float) -> BenchmarkResult:
    detail = f"{format_duration(our_time)} against {format_duration(peer_time)}"
    return BenchmarkResult(workload, peer, peer_time / our_time, detail)
