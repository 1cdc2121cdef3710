"""Reading the input rows of `eval`, beside `np.loadtxt` told the dialect in advance."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import BenchmarkResult, compare_times, measure_best_times
from benchmarks.workloads import grow_genome
from genomekit.cli.argument_groups import CsvArguments
from genomekit.model.labels import apply_labels

SAMPLE_ROW_COUNT = 10_000
ROW_COUNT = 300_000
NAMES = list("abcdefgh")
DIALECTS = (
    ("full precision", "%r", ""),
    ("as `np.savetxt` writes", "%.18e", ""),
    ("four decimals", "%.4f", ""),
    ("four decimals and a text column", "%.4f", ",setosa"),
)


def format_rows(number_format, suffix=""):
    """Return `SAMPLE_ROW_COUNT` lines, each with a random number for each of `NAMES`."""
    rows = np.random.default_rng(0).normal(size=(SAMPLE_ROW_COUNT, len(NAMES))).tolist()
    template = ",".join([number_format] * len(NAMES)) + suffix + "\n"
    return "".join(template % tuple(row) for row in rows)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    model = apply_labels(grow_genome(0, 0, len(NAMES)), NAMES)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "rows.csv"
        read_rows = partial(CsvArguments().read_input_rows, path, model)
        load_text = partial(np.loadtxt, path, delimiter=",", skiprows=1, usecols=range(len(NAMES)))
        for description, number_format, suffix in DIALECTS:
            lines = format_rows(number_format, suffix) * (ROW_COUNT // SAMPLE_ROW_COUNT)
            path.write_text(",".join(NAMES) + ",species" * bool(suffix) + "\n" + lines)
            assert np.array_equal(read_rows(), load_text())
            times = measure_best_times(read_rows, load_text, repeats=3)
            yield compare_times(f"CSV, {ROW_COUNT:,} rows, {description}", "`np.loadtxt`", *times)
