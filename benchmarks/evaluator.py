"""`net(row)` and `net(rows)`."""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnxruntime

import genomekit as gk
from benchmarks.harness import BenchmarkResult, compare_times, measure_best_times
from benchmarks.workloads import build_neat_network, grow_genome

SIZES = {"XOR size": (1, 2, 1), "10 hidden nodes": (10, 8, 2), "200 hidden nodes": (200, 40, 4)}


def call_per_row(function, rows):
    for row in rows:
        function(row)


def measure_single_rows() -> Iterator[BenchmarkResult]:
    for recurrent in (False, True):
        for name, (hidden, inputs, outputs) in SIZES.items():
            genome = grow_genome(
                1, hidden, inputs, outputs, activation="sigmoid", recurrent=recurrent
            )
            rows = np.random.default_rng(0).normal(size=(20_000 // (1 + hidden), inputs)).tolist()
            our_time, peer_time = measure_best_times(
                partial(call_per_row, gk.Network(genome), rows),
                partial(call_per_row, build_neat_network(genome).activate, rows),
            )
            workload = f"`net(row)`, {name}{', recurrent' * recurrent}"
            yield compare_times(
                workload, "neat-python", our_time / len(rows), peer_time / len(rows)
            )


def measure_row_batches() -> Iterator[BenchmarkResult]:
    for name, (hidden, inputs, outputs) in SIZES.items():
        genome = grow_genome(2, hidden, inputs, outputs, activation="sigmoid")
        rows = np.random.default_rng(0).normal(size=(100_000, inputs))
        with tempfile.TemporaryDirectory() as directory:
            gk.save(genome, Path(directory, "network.onnx"))
            session = onnxruntime.InferenceSession(Path(directory, "network.onnx"))
        input_info = session.get_inputs()[0]
        feed = {
            input_info.name: rows.astype(np.float32 if "float" in input_info.type else np.float64)
        }
        sample = rows[:1000].tolist()
        # onnxruntime's threads spin after a run, so it is timed separately.
        our_time, neat_time = measure_best_times(
            partial(gk.Network(genome), rows),
            partial(call_per_row, build_neat_network(genome).activate, sample),
        )
        (onnx_time,) = measure_best_times(partial(session.run, None, feed))
        del session
        workload = f"`net(rows)`, 100,000 rows, {name}"
        yield compare_times(workload, "onnxruntime", our_time, onnx_time)
        yield compare_times(
            "the same", "neat-python", our_time, neat_time * len(rows) / len(sample)
        )


def evaluate_with_numpy(layers, rows):
    for weights, biases in layers[:-1]:
        rows = np.maximum(rows @ weights + biases, 0)
    return 1 / (1 + np.exp(-(rows @ layers[-1][0] + layers[-1][1])))


def measure_layered_models() -> Iterator[BenchmarkResult]:
    rng = np.random.default_rng(0)
    for sizes, row_count in (
        ((8, 32, 32, 2), 100_000),
        ((784, 128, 10), 10_000),
        ((8, 32, 2), 100),
    ):
        layers = [
            (rng.normal(size=shape) / 8, rng.normal(size=shape[1])) for shape in pairwise(sizes)
        ]
        activations = ["relu"] * (len(layers) - 1) + ["sigmoid"]
        model = gk.LayeredModel(
            layers=[
                gk.Layer(weights=weights, biases=biases, activation=activation)
                for (weights, biases), activation in zip(layers, activations, strict=True)
            ]
        )
        rows = rng.normal(size=(row_count, sizes[0]))
        times = measure_best_times(
            partial(gk.Network(model), rows), partial(evaluate_with_numpy, layers, rows), repeats=30
        )
        workload = f"`net(rows)`, {row_count:,} rows, layered {'-'.join(map(str, sizes))}"
        yield compare_times(workload, "hand-written NumPy", *times)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    yield from measure_single_rows()
    yield from measure_layered_models()
    yield from measure_row_batches()
