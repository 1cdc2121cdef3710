"""Fitness functions that take a `NetworkBatch`."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import FitnessError, UsageError
from tests.networks import make_random_genome, make_xor_genome

IO = {"inputs": 2, "outputs": 1}
ROWS = [[0.0, 0.5], [1.0, -2.0], [-1.0, 1.0]]
TARGETS = [0.25, -0.5, 0.75]


def score_batch(batch):
    pairs = zip(ROWS, TARGETS, strict=True)
    return -sum(abs(batch(np.tile(row, (len(batch), 1)))[:, 0] - target) for row, target in pairs)


def score_network(network):
    return -sum(abs(network(row)[0] - target) for row, target in zip(ROWS, TARGETS, strict=True))


class ScaledFitness:
    inputs, outputs, vectorized = 2, 1, True

    def __init__(self, scale=1.0):
        self.scale = scale

    def score(self, batch):
        return self.scale * score_batch(batch)


def train_vectorized(fitness=score_batch, **arguments):
    defaults = {"population": 24, "generations": 6, "seed": 3, **IO}
    return gk.train(fitness, vectorized=True, **defaults | arguments)


def list_best_scores(run):
    return [generation.best for generation in run.history]


@pytest.mark.parametrize("algorithm", ["simple", "neat", "cmaes"])
def test_run_equals_that_of_scalar_fitness(algorithm):
    run = train_vectorized(algorithm=algorithm)
    expected = gk.train(
        score_network, algorithm=algorithm, population=24, generations=6, seed=3, **IO
    )
    assert list_best_scores(run) == pytest.approx(list_best_scores(expected), abs=1e-9)
    assert run.score == score_network(gk.Network(run.best))
    assert run.best.metadata == expected.best.metadata != {}


@pytest.mark.parametrize("algorithm", ["simple", "neat", "cmaes"])
def test_resumed_run_equals_unbroken_run(algorithm, tmp_path):
    expected = train_vectorized(algorithm=algorithm)
    train_vectorized(algorithm=algorithm, generations=3, checkpoint=tmp_path / "run.json")
    run = gk.train(score_batch, resume=tmp_path / "run.json", generations=6, **IO)
    assert (run.best, list_best_scores(run)) == (expected.best, list_best_scores(expected))


def test_executor_gets_one_batch_for_each_worker():
    with ThreadPoolExecutor(2) as executor:
        run = train_vectorized(executor=executor, workers=2)
        sizes = gk.score(
            [make_xor_genome()] * 24,
            lambda batch: [len(batch)] * len(batch),
            vectorized=True,
            executor=executor,
            workers=2,
        )
    assert run.best == train_vectorized().best
    assert set(sizes) == {12}


def test_worker_processes_give_same_run():
    assert train_vectorized(workers=2).best == train_vectorized().best


def test_command_trains_resumes_and_scores(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    task = f"{__name__}:score_batch"
    command = "train", task, "-o", "best.json", "--task-option=inputs=2", "--task-option=outputs=1"
    settings = "--vectorized", "--population=24", "--seed=3", "--checkpoint=run.json"
    assert cli(*command, *settings, "--generations=3").exit_code == 0
    assert cli(*command, "--resume=run.json", "--generations=6").exit_code == 0
    assert float(cli("score", "best.json", "--task", task).stdout) == train_vectorized().score


def test_class_declares_vectorized_and_takes_options():
    run = gk.train(ScaledFitness, scale=2.0, population=10, generations=2)
    assert run.best.task.options == {"scale": 2.0, "vectorized": True}
    assert gk.score(run.best, ScaledFitness) == 2 * score_network(gk.Network(run.best))


def test_score_inherits_vectorized_only_for_same_function():
    best = train_vectorized().best
    assert gk.score(best, score_batch) == gk.score(best, score_network) == best.fitness
    best = train_vectorized(lambda batch: score_batch(batch)).best
    assert gk.score(best, lambda network: score_network(network)) == best.fitness


def test_single_score_applies_masks_and_resets():
    def score_episodes(batch):
        ones, is_active = np.ones((len(batch), 3)), np.zeros(len(batch), bool)
        outputs = batch(ones) + batch(ones, mask=is_active)
        batch.reset(is_active)
        outputs += batch(ones)
        batch.reset()
        return (outputs + batch(ones)).sum(axis=1)

    genomes = [make_random_genome(seed, recurrent=True) for seed in range(10)]
    expected = [gk.score(genome, score_episodes, vectorized=True) for genome in genomes]
    np.testing.assert_allclose(gk.score(genomes, score_episodes, vectorized=True), expected)


@pytest.mark.parametrize(
    ("fitness", "message"),
    [
        (lambda batch: 1.0, r"one number per network, .* = \(24,\), got the shape \(\)"),
        (lambda batch: np.zeros((len(batch), 1)), r"got the shape \(24, 1\)"),
        (lambda batch: None, "one number per network, .* got None"),
        (lambda batch: [[1], [1, 2]], r"got \[\[1\], \[1, 2\]\]"),
        (lambda batch: batch([1.0, 2.0]), r"raised InputError.*test_vectorized.py, line \d+"),
    ],
)
def test_invalid_fitness_is_reported(fitness, message):
    with pytest.raises(FitnessError, match=message):
        train_vectorized(fitness)


def test_non_finite_score_names_its_genome():
    with pytest.raises(FitnessError, match="returned nan instead of a finite number") as caught:
        train_vectorized(lambda batch: np.where(np.arange(len(batch)) == 5, np.nan, 0))
    assert caught.value.genome.key == 5


def test_built_in_task_rejects_vectorized():
    with pytest.raises(UsageError, match="only for a fitness function, got task='xor'"):
        gk.train("xor", vectorized=True)
