"""Drawing, compared with the `dot` program with its default settings on the same graph."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import genomekit as gk
from benchmarks.harness import BenchmarkResult, compare_times, format_duration, measure_best_times
from tests.render.diagram.helpers import make_dense_genome

DOT_TIMEOUT_SECONDS = 60
"""Seconds after which `dot` is stopped, so that the ratio is a lower bound."""

SIZES = ((10, 3), (50, 12), (200, 40), (500, 100), (5_000, 500))
"""Connection and hidden node counts."""


def generate_plain_dot(genome: gk.Genome) -> str:
    """Return the graph without labels, colours or ranks, which would all slow `dot` down."""
    edges = "".join(f"{c.source} -> {c.target}\n" for c in genome.connections)
    return f"digraph {{\n{edges}}}\n"


def run_dot(dot_path: Path, output: Path) -> None:
    with suppress(subprocess.TimeoutExpired):
        command = ["dot", f"-T{output.suffix[1:]}", dot_path, "-o", output]
        subprocess.run(command, check=True, timeout=DOT_TIMEOUT_SECONDS, capture_output=True)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    if not shutil.which("dot"):
        print("diagrams: skipped, as `dot` is not installed", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        genome_path, dot_path = directory / "net.json", directory / "net.dot"
        for connections, hidden in SIZES:
            genome = make_dense_genome(
                connections, hidden, input_count=hidden // 5 + 2, output_count=2, seed=11
            )
            gk.save(genome, genome_path)
            dot_path.write_text(generate_plain_dot(genome))
            is_large = connections > 1_000
            for extension in ("svg",) if is_large else ("svg", "png"):
                output = directory / f"net.{extension}"
                command = [sys.executable, "-m", "genomekit", "draw", genome_path, "-o", output]
                command += ["--everything"] * is_large
                *our_times, peer_time = measure_best_times(
                    partial(gk.draw, genome, output, everything=is_large),
                    partial(subprocess.run, command, check=True, capture_output=True),
                    partial(run_dot, dot_path, output),
                    repeats=1 if is_large else 5,
                )
                for interface, seconds in zip(
                    ("`gk.draw`", "`genomekit draw`"), our_times, strict=True
                ):
                    workload = f"{interface}, {connections:,} connections, {extension.upper()}"
                    result = compare_times(workload, "`dot`", seconds, peer_time)
                    if peer_time >= DOT_TIMEOUT_SECONDS:
                        detail = f"{format_duration(seconds)}; `dot` timed out"
                        result = result._replace(detail=detail)
                    yield result
