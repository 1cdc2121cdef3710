"""`genomekit demo` with nothing compiled yet, compared with the run after it."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator

from benchmarks.files import COMMAND
from benchmarks.harness import BenchmarkResult, compare_times, format_duration


def time_demo(directory):
    """Return the seconds until the first line of output, and until exit."""
    environment = os.environ | {"NUMBA_CACHE_DIR": directory}
    start = time.perf_counter()
    with subprocess.Popen(
        [COMMAND, "demo"],
        cwd=directory,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        process.stdout.readline()
        progress_time = time.perf_counter() - start
        process.communicate()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return progress_time, time.perf_counter() - start


def run_benchmarks() -> Iterator[BenchmarkResult]:
    with tempfile.TemporaryDirectory() as directory:
        (progress_time, cold_time), (_, warm_time) = time_demo(directory), time_demo(directory)
    workload = "`genomekit demo`, nothing compiled yet"
    yield BenchmarkResult(
        f"{workload}: first progress",
        "one second",
        1 / progress_time,
        format_duration(progress_time),
    )
    yield compare_times(f"{workload}: in all", "the next run", cold_time, warm_time)
