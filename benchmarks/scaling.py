"""Each job at its base size and at ten times that, in a process of its own.

The ratio compares the time for one item, so at 1 the time grows exactly as the job does.
"""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

import genomekit as gk
from benchmarks.animation import CHAMPION_PATH
from benchmarks.csv_reading import SAMPLE_ROW_COUNT, format_rows
from benchmarks.files import make_large_genome
from benchmarks.harness import (
    BenchmarkResult,
    call_in_subprocess,
    format_duration,
    measure_best_times,
)
from benchmarks.workloads import grow_genome
from genomekit.cli.app import main
from genomekit.graph.conversion import to_genome
from genomekit.tasks.data.dataset import Dataset


def prepare_training(size, directory):
    return partial(gk.train, "pendulum", seed=5, generations=10, population=size)


def prepare_loading(size, directory):
    gk.save(make_large_genome(size), directory / "large.json")
    return lambda: gk.Network(gk.load(directory / "large.json"))([0.0] * 100)


def prepare_evaluation(size, directory):
    table = np.random.default_rng(0).normal(size=(size, 8))
    return partial(gk.Network(grow_genome(2, 10, 8, 2)), table)


def prepare_animation(size, directory):
    return partial(
        gk.animate, gk.load(CHAMPION_PATH), directory / "animation.gif", seconds=size / 50, fps=50
    )


def prepare_conversion(size, directory):
    (directory / "runs").mkdir()
    for seed in range(size):
        gk.save(grow_genome(seed, 10), directory / "runs" / f"{seed}.json")

    def convert_directory():
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            run_command("convert", directory / "runs", "-o", directory / "copies")
        assert len(list((directory / "copies").iterdir())) == size

    return convert_directory


def make_dense_model(*sizes):
    rng = np.random.default_rng(0)
    return gk.LayeredModel(
        layers=[
            gk.Layer(
                activation="tanh",
                weights=rng.normal(size=(rows, columns)) / rows**0.5,
                biases=rng.normal(size=columns),
            )
            for rows, columns in pairwise(sizes)
        ]
    )


def prepare_layered_export(size, directory, suffix):
    model = make_dense_model(490, size // 500, 10)
    return partial(gk.save, model, directory / f"dense{suffix}")


def prepare_genome_export(size, directory):
    genome = to_genome(make_dense_model(490, size // 500, 10))
    return partial(gk.save, genome, directory / "dense.c")


def prepare_dense_training(size, directory, algorithm):
    rng, start = np.random.default_rng(0), to_genome(make_dense_model(size // 30, 30))
    task = Dataset(rng.normal(size=(32, start.input_count)), rng.normal(size=(32, 30)))
    return partial(
        gk.train, task, algorithm=algorithm, start=start, seed=5, generations=3, population=50
    )


def prepare_streaming(size, directory):
    gk.save(grow_genome(2, 10, 8, 2), directory / "network.json")
    lines = format_rows("%r")
    with (directory / "rows.csv").open("w") as file:
        file.writelines([lines] * (size // SAMPLE_ROW_COUNT))

    def evaluate_rows():
        with (directory / "outputs.csv").open("w") as file, redirect_stdout(file):
            run_command("eval", directory / "network.json", "--inputs", directory / "rows.csv")

    return evaluate_rows


def prepare_population_animation(size, directory):
    run = gk.train("pendulum", seed=5, generations=3, population=size)
    return partial(gk.animate, run.population, directory / "population.gif", seconds=2)


def run_command(*arguments):
    try:
        main(list(map(str, arguments)))
    except SystemExit as error:
        if error.code:
            raise


JOBS = (
    ("`gk.train`, a population of {:,}", prepare_training, 1_000),
    ("`gk.load` and one call, {:,} connections", prepare_loading, 30_000),
    ("`net(rows)`, {:,} rows", prepare_evaluation, 100_000),
    ("`gk.animate`, {:,} frames", prepare_animation, 250),
    ("`genomekit convert`, a directory of {:,} files", prepare_conversion, 100),
    ("a layered model of {:,} weights to C", partial(prepare_layered_export, suffix=".c"), 200_000),
    ("a dense genome of {:,} connections to C", prepare_genome_export, 20_000),
    (
        "a layered model of {:,} weights to GraphML",
        partial(prepare_layered_export, suffix=".graphml"),
        20_000,
    ),
    ("`simple` from {:,} connections", partial(prepare_dense_training, algorithm="simple"), 3_000),
    ("`neat` from {:,} connections", partial(prepare_dense_training, algorithm="neat"), 3_000),
    ("`genomekit eval`, {:,} rows", prepare_streaming, 100_000),
    ("`gk.animate`, a population of {:,}", prepare_population_animation, 1_000),
)


def measure_job(prepare_job, size):
    """Return the job's duration in seconds, and the peak megabytes of the whole process."""
    with tempfile.TemporaryDirectory() as directory:
        (seconds,) = measure_best_times(prepare_job(size, Path(directory)), repeats=2)
    # Not `getrusage`, whose peak starts at the parent's.
    kilobytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return seconds, int(kilobytes) / 1024


def run_benchmarks() -> Iterator[BenchmarkResult]:
    for workload, prepare_job, base_size in JOBS:
        base_time, base_memory = call_in_subprocess(measure_job, prepare_job, base_size)
        scaled_time, scaled_memory = call_in_subprocess(measure_job, prepare_job, 10 * base_size)
        yield BenchmarkResult(
            workload.format(10 * base_size),
            f"{base_size:,}, for each",
            10 * base_time / scaled_time,
            f"{format_duration(scaled_time)} and {scaled_memory:,.0f} MB against "
            f"{format_duration(base_time)} and {base_memory:,.0f} MB",
        )
