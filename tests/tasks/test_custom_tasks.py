import json
import math
import multiprocessing
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from distributed import LocalCluster

import genomekit as gk
from genomekit.errors import FitnessError, UsageError
from tests.networks import make_random_genome, make_xor_genome

SMALL_RUN = {"inputs": 2, "outputs": 1, "population": 60, "generations": 4, "seed": 3}


def compute_fitness(network):
    return -abs(network([0.3, -0.2])[0] - 0.7)


def test_score_command_imports_function_or_class(cli, tmp_path, monkeypatch):
    (tmp_path / "my_tasks.py").write_text(
        "def plain(network): return network([1, 0])[0]\n"
        "class Scaled:\n"
        "    inputs, outputs = ['a', 'b'], 1\n"
        "    def __init__(self, scale=2): self.scale = scale\n"
        "    def score(self, network): return self.scale * plain(network)\n"
    )
    gk.save(make_xor_genome(), tmp_path / "xor.json")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert cli("score", "xor.json", "--task", "my_tasks:plain").stdout == "1.0\n"
    result = cli(
        "score", "xor.json", "--task", "my_tasks:Scaled", "--task-option", "scale=5", "--json"
    )
    assert json.loads(result.stdout)["score"] == 5
    assert "no attribute 'typo'" in cli("score", "xor.json", "--task", "my_tasks:typo").stderr


class TargetOutputTask:
    inputs = outputs = 1

    def __init__(self, expected=1.0, token=""):
        self.expected = expected

    def score(self, network):
        return -abs(network([1.0])[0] - self.expected)


def test_numeric_options_are_recorded_and_text_is_not(tmp_path):
    run = gk.train(TargetOutputTask, expected=0.3, token="secret", generations=2)
    gk.save(run.best, tmp_path / "best.json")
    assert "secret" not in (tmp_path / "best.json").read_text()
    assert gk.score(gk.load(tmp_path / "best.json"), TargetOutputTask) == run.score


def test_fitness_error_reports_line_in_user_code():
    for fitness in (lambda network: network([1.0] * 9), lambda network: sys.exit(0)):
        with pytest.raises(FitnessError, match=r"test_custom_tasks\.py, line"):
            gk.score(make_xor_genome(), fitness)


@pytest.mark.parametrize("networks", ["xor.json", gk.Network(make_xor_genome())])
def test_score_rejects_non_model_arguments(networks):
    with pytest.raises(UsageError, match="expected genomes"):
        gk.score(networks, "xor")


def test_training_a_function_requires_inputs_and_outputs():
    with pytest.raises(UsageError, match="inputs and outputs"):
        gk.train(compute_fitness)


@pytest.mark.parametrize("workers", [None, 2])
@pytest.mark.parametrize(
    ("faulty_fitness", "message"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: math.nan, "nan"), (lambda: None, "None")],
)
def test_fitness_error_identifies_genome(faulty_fitness, message, workers):
    genomes = [make_random_genome(0, hidden_count=hidden) for hidden in range(12)]
    with pytest.raises(FitnessError, match=f"{message}.* genome 9 ") as error_info:
        gk.score(
            genomes,
            lambda net: faulty_fitness() if len(net.model.hidden) == 9 else 0,
            workers=workers,
        )
    assert len(error_info.value.genome.hidden) == 9


def test_worker_exit_raises_fitness_error():
    with pytest.raises(FitnessError, match="workers"):
        gk.score([make_xor_genome()] * 4, lambda network: os._exit(1), workers=2)


def test_every_executor_gives_the_same_champion():
    expected = gk.train(compute_fitness, **SMALL_RUN).best
    assert gk.train(compute_fitness, workers=2, **SMALL_RUN).best == expected
    spawn = multiprocessing.get_context("spawn")
    for executor in (ThreadPoolExecutor(3), ProcessPoolExecutor(1, spawn)):
        with executor:
            assert gk.train(compute_fitness, executor=executor, **SMALL_RUN).best == expected


def test_killed_dask_worker_does_not_change_result(tmp_path):
    parent_pid, kill_marker, call_log = os.getpid(), tmp_path / "kill_marker", tmp_path / "call_log"

    def kill_worker_once(network):
        if os.getpid() != parent_pid:
            with call_log.open("a") as log:
                log.write(".")
            if call_log.stat().st_size > 80 and not kill_marker.exists():
                kill_marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
        return -abs(network([0.3, -0.2])[0] - 0.7)

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        run = gk.train(
            kill_worker_once, scheduler=cluster.scheduler_address, workers=2, **SMALL_RUN
        )
    assert kill_marker.exists()
    assert run.best == gk.train(kill_worker_once, **SMALL_RUN).best


def test_a_dask_client_is_accepted_as_executor():
    def compute_fitness(network):
        return network([1.0, 0.5])[0]

    cluster = LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None)
    with cluster, cluster.get_client() as client:
        run = gk.train(compute_fitness, executor=client, workers=1, **SMALL_RUN)
    assert run.best == gk.train(compute_fitness, **SMALL_RUN).best
