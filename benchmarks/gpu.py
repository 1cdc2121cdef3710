"""Scoring on the pendulum with all cores, beside TensorNEAT on JAX's default device.

It runs only if `GENOMEKIT_TENSORNEAT_PYTHON` names an interpreter with JAX and TensorNEAT.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import genomekit as gk
from benchmarks.harness import BenchmarkResult, compare_times, measure_best_times
from benchmarks.rollouts import HIDDEN_COUNTS, grow_population
from genomekit.graph import columns
from genomekit.graph.table import GenomeTable
from genomekit.tasks.control.pendulum.cart import EPISODE_STEPS

COPY_COUNTS = 1, 10, 100
PEER_SCRIPT = Path(__file__).parent / "peers" / "tensorneat_pendulum.py"


def convert_to_genes(genomes):
    """Return TensorNEAT's node and connection arrays, padded with NaN only to the largest size."""
    tables = GenomeTable.from_models(genomes).split_genomes()
    nodes = np.full((len(tables), max(table.node_count for table in tables), 5), np.nan)
    connections = np.full((len(tables), max(t.connection_count for t in tables), 3), np.nan)
    for index, table in enumerate(tables):
        nodes[index, : table.node_count] = [
            (key, bias, 1, 0, 0) for key, bias in enumerate(table.nodes[:, columns.BIAS])
        ]
        rows = table.connections[:, [columns.SOURCE, columns.TARGET, columns.WEIGHT]]
        connections[index, : len(rows)] = rows
    return {"nodes": nodes, "connections": connections}


def run_tensorneat(interpreter, genomes):
    """Return the report of `PEER_SCRIPT`, after checking that it runs the same networks."""
    probe = np.random.default_rng(0).uniform(-1, 1, 5)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "genes.npz")
        settings = {"probe": probe, "copy_counts": COPY_COUNTS, "step_count": EPISODE_STEPS}
        np.savez(path, **convert_to_genes(genomes), **settings)
        report = json.loads(subprocess.check_output([interpreter, PEER_SCRIPT, path]))
    expected = gk.NetworkBatch(genomes)(np.tile(probe, (len(genomes), 1)))
    np.testing.assert_allclose(report["probe_outputs"], expected, atol=1e-3)
    return report


def run_benchmarks() -> Iterator[BenchmarkResult]:
    if not (interpreter := os.environ.get("GENOMEKIT_TENSORNEAT_PYTHON")):
        return
    for hidden_count in HIDDEN_COUNTS:
        population = grow_population(hidden_count)
        report = run_tensorneat(interpreter, population)
        for copy_count, peer_time in zip(COPY_COUNTS, report["seconds"], strict=True):
            score = partial(gk.score, population * copy_count, "pendulum")
            (our_time,) = measure_best_times(score, repeats=2)
            workload = (
                f"`gk.score` of {len(population) * copy_count:,} genomes on the pendulum, "
                f"{hidden_count} hidden nodes, {os.process_cpu_count()} cores"
            )
            result = compare_times(workload, f"TensorNEAT, {report['device']}", our_time, peer_time)
            means = gk.score(population, "pendulum").mean(), report["mean_score"]
            detail = "{}; mean score {:.3g} against {:.3g}".format(result.detail, *means)
            yield result._replace(detail=detail)
