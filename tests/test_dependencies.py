"""Undocumented library behaviour that genomekit depends on."""

import copy
import os
import resource
import signal
import subprocess
import sys

import numba
import numpy as np
import pytest
from cmaes import CMA, SepCMA
from IPython.core.formatters import DisplayFormatter

import genomekit as gk
from genomekit.runtime.simd.compiler import register_inline
from genomekit.training.algorithms.cmaes import access_optimizer_state

KERNEL_SCRIPT = """
from genomekit.runtime.simd.compiler import compile_kernel

@compile_kernel
def double_value(x):
    return 2 * x

print(double_value(21))
"""


@pytest.mark.parametrize("optimizer_type", [CMA, SepCMA])
def test_private_attributes_restore_the_full_cmaes_state(optimizer_type):
    def run_generations(optimizer, generation_count):
        optimizer.reseed_rng(0)
        for _ in range(generation_count):
            samples = [optimizer.ask() for _ in range(optimizer.population_size)]
            optimizer.tell([(x, float(x @ x)) for x in samples])
        return optimizer.ask()

    original, restored = (optimizer_type(np.ones(4), 0.5) for _ in range(2))
    run_generations(original, 5)
    original.tell([(original.ask(), rank) for rank in range(original.population_size)])
    state = copy.deepcopy(access_optimizer_state(original))
    access_optimizer_state(restored, state)
    assert restored.generation == 6
    assert run_generations(restored, 5).tolist() == run_generations(original, 5).tolist()


def test_numba_still_compiles_inlined_functions_without_its_runtime():
    @register_inline
    def allocate_array(size):
        return np.empty(size).size

    with pytest.raises(Exception, match="NRT"):
        numba.njit(lambda size: allocate_array(size))(3)


def run_kernel_script(directory, **keywords):
    script = directory / "script.py"
    if not script.exists():
        script.write_text(KERNEL_SCRIPT)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / "cache")}
    result = subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True, **keywords
    )
    assert (result.stdout, result.stderr) == ("42\n", "")


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
def test_a_corrupt_numba_cache_is_rebuilt(suffix, tmp_path):
    run_kernel_script(tmp_path)
    (path,) = tmp_path.rglob(f"*{suffix}")
    for content in path.read_bytes()[:-40], b"\x80\x05garbage":
        path.write_bytes(content)
        run_kernel_script(tmp_path)
        assert len(path.read_bytes()) > len(content)


def test_a_kernel_runs_when_its_cache_cannot_be_written(tmp_path):
    def forbid_writes():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

    run_kernel_script(tmp_path, preexec_fn=forbid_writes)
    assert not list(tmp_path.rglob("*.nbc"))


def test_plots_render_as_png_in_ipython():
    run = gk.train("pendulum", population=4, generations=2, steps=240)
    for figure in (
        run.plot(),
        gk.plot_rollout(gk.rollout(run.best)),
        gk.plot_robustness(gk.robustness(run.best, strengths=[1], seeds=1)),
    ):
        assert DisplayFormatter().format(figure)[0]["image/png"].startswith(b"\x89PNG")
