import math
import pickle
import random

import numpy as np
import pytest
from matplotlib.figure import Figure

import genomekit as gk
from genomekit.errors import InputError, UsageError
from genomekit.graph import to_genome
from genomekit.tasks.data.dataset import Dataset
from genomekit.training import history
from genomekit.training.setup import prepare_training
from tests.networks import make_random_layered_model, make_random_rows, make_xor_genome

SHORT_RUN_OPTIONS = {"population": 100, "generations": 8, "steps": 600}


def test_default_run_solves_pendulum(tmp_path):
    generations = []
    run = gk.train("pendulum", seed=11, on_generation=generations.append)
    gk.save(run.best, tmp_path / "best.json")
    assert gk.score(gk.load(tmp_path / "best.json")) == run.best.task.score == run.score > 98
    assert run.best.output_labels == ("cart speed",)
    assert [generation.number for generation in generations] == list(range(1, 151))
    assert len(run.population.members) == 1000
    assert run.history[-1].evaluations == 1000 + 149 * 700


@pytest.mark.parametrize("algorithm", ["simple", "neat", "cmaes"])
def test_seed_determines_champion_for_any_thread_count(algorithm):
    global_rng_state = random.getstate(), np.random.get_state()[1].tolist()
    serial_run, threaded_run, reseeded_run = (
        gk.train("pendulum", algorithm=algorithm, seed=seed, threads=threads, **SHORT_RUN_OPTIONS)
        for seed, threads in ((1, 1), (1, 3), (2, 1))
    )
    assert (serial_run.best, serial_run.history) == (threaded_run.best, threaded_run.history)
    assert serial_run.best.connections != reseeded_run.best.connections
    assert global_rng_state == (random.getstate(), np.random.get_state()[1].tolist())


def test_history_has_statistics_and_champion_of_each_generation():
    run = pickle.loads(pickle.dumps(gk.train("xor", generations=6, target=math.inf)))
    assert run.history.column("number").tolist() == [1, 2, 3, 4, 5, 6]
    for generation in run.history:
        assert gk.score(generation.champion) == pytest.approx(generation.best)
        assert generation.mean <= generation.best <= generation.best_so_far
        assert sum(generation.species.values()) == 50
    members = run.population.members
    assert run.history[-1].hidden == pytest.approx(np.mean([len(m.hidden) for m in members]))


def test_history_drops_old_champions_above_weight_limit(monkeypatch):
    monkeypatch.setattr(history, "_MAX_STORED_WEIGHTS", 200)
    run = gk.train("colours", generations=60)
    assert len(run.history) == 60
    assert len({id(generation.champion) for generation in run.history}) <= 10
    assert run.history[-1].champion.layers == run.best.layers


def test_run_stops_at_first_limit_reached():
    target_run = gk.train("xor", target=8.5)
    assert target_run.stopped_by == "target"
    assert target_run.score >= 8.5 > target_run.history.column("best")[:-1].max()
    timed_run = gk.train("xor", time_limit=1e-9)
    assert (timed_run.stopped_by, len(timed_run.history)) == ("time_limit", 1)
    assert gk.train("xor", generations=2).stopped_by == "generations"


@pytest.mark.parametrize("algorithm", ["simple", "neat", "cmaes", "backprop"])
def test_score_is_at_least_that_of_start(tmp_path, algorithm):
    start = make_random_layered_model(1, (2, 3, 1), "sigmoid").replace(fitness=1e6, name="old")
    gk.save(start, tmp_path / "start.json")
    run = gk.train("xor", algorithm=algorithm, start=tmp_path / "start.json", generations=3)
    assert gk.score(start, "xor") <= run.score < 16
    assert run.best.input_labels == ("a", "b")
    assert isinstance(run.best, gk.LayeredModel) == (algorithm in ("cmaes", "backprop"))


def test_training_pulses_differ_from_scored_pulses():
    preset = prepare_training("pendulum", pulse_strength=2.0, pulse_seed=3).preset
    schedules = [
        preset.sample_training_task(np.random.default_rng(seed), 0).pulses for seed in range(2)
    ]
    assert schedules[0] != schedules[1]
    assert preset.task.pulses not in schedules
    run = gk.train("pendulum", pulse_strength=2.0, pulse_seed=3, **SHORT_RUN_OPTIONS)
    assert run.history[-1].evaluations == 800
    assert run.task.options["pulse_seed"] == 3
    assert gk.score(run.best) == run.score


def test_default_run_solves_double_pendulum():
    run = gk.train("double-pendulum", seed=1)
    assert gk.score(run.best, "double-pendulum") == run.score > 95


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"algorithm": "cma"}, UsageError, "Did you mean 'cmaes'"),
        ({"populaton": 5}, UsageError, "Did you mean 'population'"),
        ({"population": 1}, UsageError, "population=1 is invalid"),
        ({"generations": 0}, UsageError, "generations=0 is invalid"),
        ({"seed": -1}, UsageError, "seed=-1 is invalid"),
        ({"add_node_rate": 2}, UsageError, "add_node_rate=2 is invalid"),
        ({"learning_rate": 0.1}, UsageError, "simple has no option 'learning_rate'"),
        ({"activation": "relo"}, UsageError, "Did you mean 'relu'"),
        ({"target": math.nan}, UsageError, "target=nan is invalid"),
        ({"start": make_xor_genome()}, InputError, "needs 5 inputs"),
    ],
)
def test_invalid_argument_is_named_in_error(arguments, error, message):
    with pytest.raises(error, match=message):
        gk.train("pendulum", **arguments)


def test_plot_draws_to_file_or_existing_axes(tmp_path):
    run = gk.train("xor", generations=8, target=math.inf)
    assert len(run.plot(tmp_path / "run.png", theme="dark").axes) == 3
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")
    assert len(gk.train("colours", generations=1).plot(tmp_path / "one.pdf").axes) == 1
    axes = Figure().subplots()
    assert run.plot(axes=axes) is axes.figure
    assert axes.lines[0].get_ydata().tolist() == run.history.column("best").tolist()


def test_champion_keeps_softmax_metadata_of_layered_start():
    start = make_random_layered_model(0, (3, 2), softmax=True)
    data = Dataset(make_random_rows(0, 6, 3), np.eye(2)[[0, 1] * 3], class_names=["a", "b"])
    run = gk.train(data, algorithm="simple", start=start, population=4, generations=1)
    assert run.best.metadata["softmax_nodes"] == to_genome(start).metadata["softmax_nodes"]
