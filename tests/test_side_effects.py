"""Global state, imports, threads, processes and pipes of a program that embeds genomekit."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import genomekit as gk
from tests.networks import make_random_genome, make_random_rows, make_xor_genome

API_SCRIPT = """
run = gk.train("pendulum", population=40, generations=2, steps=120)
for name in ("a.json", "a.py"):
    gk.save(run.best, name)
gk.validate("a.json")
for name in ("a.svg", "a.png", "a.pdf", "a.html"):
    gk.draw(run.best, name)
gk.animate(run.best, "a.gif", seconds=0.2)
run.plot("history.png")
"""


def run_python(code, **keyvariables):
    process = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, **keyvariables
    )
    assert process.returncode == 0, process.stderr
    return process


def test_api_preserves_global_state_and_prints_nothing(tmp_path):
    process = run_python(
        f"""
import logging, os, pickle, random, signal, sys, threading
import matplotlib, numpy as np
import threadpoolctl  # Its own import sets KMP_DUPLICATE_LIB_OK.

def take_snapshot():
    return dict(
        random=random.getstate(),
        numpy=(pickle.dumps(np.random.get_state()), np.geterr(), np.get_printoptions()),
        style=repr(dict(dict.items(matplotlib.rcParams))),
        logging=(logging.root.level, list(logging.root.handlers)),
        process=(dict(os.environ), list(sys.path), os.getcwd(), signal.getsignal(signal.SIGINT)),
        threads=threading.active_count(),
        pyplot="matplotlib.pyplot" in sys.modules,
    )

before = take_snapshot()
import genomekit as gk
[getattr(gk, name) for name in gk.__all__]
{API_SCRIPT}
changed = [name for name, value in take_snapshot().items() if value != before[name]]
assert not changed, changed
""",
        cwd=tmp_path,
    )
    assert (process.stdout, process.stderr) == ("", "")


@pytest.mark.parametrize(
    ("arguments", "forbidden_modules"),
    [
        (["--help"], ["numpy", "pydantic", "networkx"]),
        (["validate", "x.json"], ["numba", "matplotlib", "onnx"]),
        (["convert", "x.json", "-o", "y.json"], ["genomekit.formats.readers.neat_python"]),
        (["convert", "x.json", "-o", "y.py"], ["numba", "matplotlib", "onnx"]),
        (["eval", "x.json", "--inputs", "rows.csv"], ["numba", "matplotlib", "onnx"]),
        (["draw", "x.json", "-o", "x.svg"], ["numba", "onnx"]),
    ],
)
def test_command_avoids_heavy_imports(arguments, forbidden_modules, tmp_path):
    gk.save(make_xor_genome(), tmp_path / "x.json")
    (tmp_path / "rows.csv").write_text("0.5,1\n" * 1000)
    run_python(
        f"""
import sys
from genomekit.cli.app import main
try:
    main({arguments})
except SystemExit as exit_request:
    assert not exit_request.code
assert not (loaded := set({forbidden_modules}) & set(sys.modules)), loaded
""",
        cwd=tmp_path,
    )


def test_api_works_without_writable_cache_directory(tmp_path):
    # Regular files block the cache directories, since root ignores permissions.
    package = tmp_path / "site" / "genomekit"
    shutil.copytree(Path(gk.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(package.parent)}
    code = f"import genomekit as gk\nassert gk.__file__.startswith({str(package)!r}){API_SCRIPT}"
    run_python(code, cwd=tmp_path, env=environment)
    assert (tmp_path / "a.gif").stat().st_size > 1000


def test_kernels_match_exact_scores_on_generic_cpu(tmp_path):
    run_python(
        """
import numpy as np
import genomekit as gk
from tests.networks import make_random_genome

genomes = [
    make_random_genome(seed, 5, 1, seed % 9, recurrent=seed % 2 == 1) for seed in range(80)
]
options = dict(task="pendulum", steps=40, start=[0, 0, 0.1, 0])
expected = [gk.score(genome, **options) for genome in genomes]
assert len(set(expected)) > 3
np.testing.assert_allclose(gk.score(genomes, **options), expected, atol=1e-9)
""",
        cwd=Path(__file__).parent.parent,
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)},
    )


def test_concurrent_results_match_sequential_results(tmp_path):
    def run_job(seed, prefix):
        genome, path = make_random_genome(seed, 5, 1), tmp_path / f"{prefix}-{seed}"
        gk.save(genome, path.with_suffix(".json"))
        gk.draw(gk.load(path.with_suffix(".json")), path.with_suffix(".png"))
        return (
            path.with_suffix(".png").read_bytes(),
            gk.Network(genome)(make_random_rows(0, 100, 5)).tolist(),
            gk.score([genome], "pendulum", steps=100).tolist(),
        )

    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(run_job, range(6), ["concurrent"] * 6))
    assert actual == [run_job(seed, "sequential") for seed in range(6)]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_kernels_run_in_child_processes(method):
    run_python(
        f"""
import functools, multiprocessing
import genomekit as gk

genomes = gk.train("pendulum", population=70, generations=2).population.members
score = functools.partial(gk.score, task="pendulum", threads=2)
with multiprocessing.get_context({method!r}).Pool(1) as pool:
    assert pool.apply(score, [genomes]).tolist() == score(genomes).tolist()
""",
        timeout=120,
    )


def test_every_public_name_exists_and_is_documented():
    assert all(getattr(gk, name).__doc__ for name in gk.__all__)
