"""Format detection in a new process, and converting the files of other neuroevolution tools.

GENOMEKIT_TOOL_PYTHONS lists interpreters that have MultiNEAT, PyGAD or PyTorch-NEAT, separated like
PATH, if this one lacks them.
"""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import genomekit as gk
from benchmarks.files import COMMAND
from benchmarks.harness import BenchmarkResult, compare_times, measure_best_times

TESTS_DIRECTORY = Path(__file__).parents[1] / "tests"
SAVED_DIRECTORY = TESTS_DIRECTORY / "formats/readers/neuroevolution/saved"
DETECTED_FILES = {
    "a neat-python pickle": SAVED_DIRECTORY / "pytorch-neat.pkl",
    "a MarI/O pool": TESTS_DIRECTORY / "fixtures/inputs/mario.pool",
    "an ONNX model": TESTS_DIRECTORY / "fixtures/inputs/onnx-softmax-axis/model.onnx",
}
TIME_DETECTION = """
import sys, time
from genomekit.formats import load, signatures
source = load.Source.from_file(sys.argv[1])
if sys.argv[2:]:
    signatures.SIGNATURES.clear()
start = time.process_time()
load.select_reader(source)
print(time.process_time() - start)
"""
CONVERSIONS = [
    (
        "a MultiNEAT genome",
        "multineat-feed-forward.txt",
        "steps=depth method=Activate",
        "import multineat; multineat.Genome(path)",
    ),
    (
        "a PyGAD instance",
        "pygad-gann.pkl",
        "sizes=3,4,2 layout=pygad-nn activations=relu,softmax",
        "import pygad; pygad.load(path.removesuffix('.pkl'))",
    ),
    (
        "a PyTorch-NEAT genome",
        "pytorch-neat.pkl",
        "evaluator=pytorch-neat num_inputs=3 num_outputs=2",
        "import pickle, pytorch_neat.recurrent_net; pickle.load(open(path, 'rb'))",
    ),
]


def time_detection(path, *, import_all=False):
    command = [sys.executable, "-c", TIME_DETECTION, path, *["all"] * import_all]
    return min(float(subprocess.check_output(command)) for _ in range(3))


def measure_conversions(directory):
    run_process = partial(subprocess.run, cwd=directory, check=True, capture_output=True)
    pythons = [sys.executable, *os.environ.get("GENOMEKIT_TOOL_PYTHONS", "").split(os.pathsep)]
    for description, name, options, load_code in CONVERSIONS:
        path = str(SAVED_DIRECTORY / name)
        peers = ([python, "-c", f"path = {path!r}; {load_code}"] for python in pythons if python)
        peer = next((peer for peer in peers if not run_process(peer, check=False).returncode), None)
        if peer is None:
            print(f"Skipped {description}: no interpreter runs `{load_code}`", file=sys.stderr)
            continue
        command = [COMMAND, "convert", path, "-o", "out.json", "--overwrite"]
        command += [f"--option={option}" for option in options.split()]
        jobs = partial(run_process, command), partial(run_process, peer)
        times = measure_best_times(*jobs, repeats=3)
        yield compare_times(f"`genomekit convert`, {description}", f"`{load_code}`", *times)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    compileall.compile_dir(Path(gk.__file__).parent, quiet=1)  # As installing a wheel does.
    for description, path in DETECTED_FILES.items():
        times = time_detection(path), time_detection(path, import_all=True)
        yield compare_times(f"Detecting {description}", "importing every reader", *times)
    with tempfile.TemporaryDirectory() as directory:
        yield from measure_conversions(directory)
