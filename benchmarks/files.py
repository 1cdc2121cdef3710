"""Loading large files, and starting the command."""

import compileall
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

import genomekit as gk
from benchmarks.harness import BenchmarkResult, compare_times, measure_best_times
from benchmarks.workloads import grow_genome

COMMAND = str(Path(sys.executable).with_name("genomekit"))
IMPORTS = "import numpy, pydantic, networkx"


def make_large_genome(connection_count):
    """Return an acyclic genome whose nodes are listed in random order."""
    rng, node_count = Random(0), connection_count // 10
    pairs = (sorted(rng.sample(range(node_count), 2)) for _ in range(2 * connection_count))
    connections = [gk.Connection(a, b, rng.gauss()) for a, b in pairs if b >= 100][
        :connection_count
    ]
    nodes = [
        gk.Node(node, None, "tanh", rng.gauss())
        for node in rng.sample(range(node_count), node_count)
    ]
    return gk.Genome(
        inputs=range(100),
        outputs=range(node_count - 10, node_count),
        nodes=nodes,
        connections=connections,
    )


def measure_loading(directory: Path) -> Iterator[BenchmarkResult]:
    path = directory / "large.json"
    gk.save(make_large_genome(100_000), path)
    load_time, validate_time, json_time = measure_best_times(
        partial(gk.load, path), partial(gk.validate, path), lambda: json.loads(path.read_bytes())
    )
    yield compare_times("`gk.load`, 100,000 connections", "`json.loads`", load_time, json_time)
    yield compare_times("`gk.validate`, the same", "`json.loads`", validate_time, json_time)


def measure_startup(directory: Path) -> Iterator[BenchmarkResult]:
    gk.save(grow_genome(0, 5), directory / "small.json")
    gk.save(grow_genome(0, 5), directory / "small.pkl", format="neat-python")
    compileall.compile_dir(Path(gk.__file__).parent, quiet=1)  # As installing a wheel does.
    commands = [
        "validate small.json",
        "convert small.json -o copy.json",
        "validate small.pkl --config small.cfg",
        "convert small.pkl --config small.cfg -o copy.json",
        "--help",
    ]
    run_process = partial(subprocess.run, cwd=directory, check=True, capture_output=True)
    *command_times, peer_time = measure_best_times(
        *(partial(run_process, [COMMAND, *command.split()]) for command in commands),
        partial(run_process, [sys.executable, "-c", IMPORTS]),
        repeats=10,
    )
    for command, seconds in zip(commands, command_times, strict=True):
        yield compare_times(f"`genomekit {command}`", f"`{IMPORTS}`", seconds, peer_time)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    with tempfile.TemporaryDirectory() as directory:
        yield from measure_loading(Path(directory))
        yield from measure_startup(Path(directory))
