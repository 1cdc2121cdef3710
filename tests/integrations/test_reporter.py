import json
import math
import pickle
import random
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import neat
import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UsageError
from genomekit.integrations.reporter import NeatReporter
from genomekit.training.run_files import load_run, save_run
from tests.integrations.neat_runs import (
    assert_same_network,
    assert_same_statistics,
    assign_fitness,
    list_numbers,
    make_population,
    restore_population,
)

pytestmark = pytest.mark.filterwarnings("error::genomekit.errors.GenomekitWarning")


def list_backups():
    return sorted(Path().glob("run.json.*"))


def report_generation(reporter, population, index, scores, choose_best=max):
    """Call `reporter` as a custom evolution loop does, with `scores` repeated over the genomes."""
    genomes = list(population.population.values())
    for position, genome in enumerate(genomes):
        genome.fitness = scores[position % len(scores)]
    best = choose_best(genomes, key=lambda genome: genome.fitness) if choose_best else genomes[0]
    reporter.start_generation(index)
    reporter.post_evaluate(population.config, population.population, population.species, best)


def test_file_matches_neat_python_as_soon_as_run_returns():
    statistics = neat.StatisticsReporter()
    population = make_population(NeatReporter("run.json"), statistics)
    winner = population.run(assign_fitness, 6)
    run = load_run("run.json")
    assert_same_statistics(run, statistics)
    assert (run.score, run.minimize, run.history[-1].evaluations) == (winner.fitness, False, 72)
    assert (run.history[0].hidden, run.history[0].connections) == (0, 6)
    for model in run.best, gk.load("run.json"), run.population.members[0]:
        assert_same_network(model, winner, population.config)
    for generation, genome in zip(run.history, statistics.most_fit_genomes, strict=True):
        assert_same_network(generation.champion, genome, population.config)
    assert gk.validate("run.json").ok
    save_run(run, "copy.json")
    assert Path("copy.json").read_bytes() == Path("run.json").read_bytes()
    run.plot("run.svg")
    assert "<svg" in Path("run.svg").read_text()


def test_reporter_has_no_effect_on_the_evolution_or_the_interpreter():
    make_population().run(assign_fitness, 4)
    expected_state = random.getstate()
    make_population(NeatReporter("run.json")).run(assign_fitness, 4)
    assert random.getstate() == expected_state
    assert "genomekit" not in map(sys.monitoring.get_tool, range(6))


def test_reporter_has_every_method_of_the_interface():
    names = [name for name in vars(neat.reporting.BaseReporter) if not name.startswith("_")]
    assert all(callable(getattr(NeatReporter("run.json"), name)) for name in names)


def test_file_is_written_at_intervals(monkeypatch):
    clock, saved_counts = [100.0], []
    monkeypatch.setattr("time.monotonic", lambda: clock[0])

    def assign_fitness_slowly(genomes, config):
        assign_fitness(genomes, config)
        saved_counts.append(len(load_run("run.json").history) if saved_counts else 0)
        clock[0] += 1

    make_population(NeatReporter("run.json")).run(assign_fitness_slowly, 8)
    assert saved_counts == [0, 1, 1, 1, 4, 4, 4, 7]


def test_repeated_runs_and_thresholds_give_no_duplicate():
    population = make_population(NeatReporter("run.json"))
    population.run(assign_fitness, 2)
    population.run(assign_fitness, 2)
    assert list_numbers(load_run("run.json")) == [1, 2, 3, 4]
    population.config.fitness_threshold = 0
    for change in 0, 100, -100:

        def assign_noisy_fitness(genomes, config, change=change):
            assign_fitness(genomes, config)
            genomes[-1][1].fitness += change

        population.run(assign_noisy_fitness, 3)
    run = load_run("run.json")
    assert list_numbers(run) == [1, 2, 3, 4, 5]
    assert run.best.fitness == run.history[-1].best > 100


@pytest.mark.parametrize("error_type", [KeyboardInterrupt, SystemExit, ZeroDivisionError])
def test_last_generation_is_saved_when_the_fitness_function_raises(error_type):
    population = make_population(NeatReporter("run.json"))

    def raise_in_generation_five(genomes, config):
        if population.generation == 4:
            raise error_type
        assign_fitness(genomes, config)

    with pytest.raises(error_type):
        population.run(raise_in_generation_five, 10)
    assert list_numbers(load_run("run.json")) == [1, 2, 3, 4]


def test_custom_loop_is_saved_at_exit(tmp_path):
    script = f"""
import os
from tests.integrations.test_reporter import NeatReporter, make_population, report_generation
os.chdir({str(tmp_path)!r})
reporter, population = NeatReporter("run.json"), make_population()
for index in range(3):
    report_generation(reporter, population, index, [index])
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])
    assert list_numbers(load_run("run.json")) == [1, 2, 3]


@pytest.mark.parametrize("resets", [False, True])
def test_extinction(resets):
    population = make_population(NeatReporter("run.json"))
    population.config.reset_on_extinction = resets
    vars(population.config.stagnation_config).update(max_stagnation=2, species_elitism=0)

    def assign_constant_fitness(genomes, _):
        for _, genome in genomes:
            genome.fitness = 1

    if resets:
        population.run(assign_constant_fitness, 5)
    else:
        with pytest.raises(neat.CompleteExtinctionException):
            population.run(assign_constant_fitness, 5)
    species_ids = [set(generation.species) for generation in load_run("run.json").history]
    assert species_ids == [{1}] * 3 + [{2}] * 2 * resets


def test_restored_checkpoint_continues_the_file():
    statistics = neat.StatisticsReporter()
    make_population(statistics).run(assign_fitness, 8)
    make_population(NeatReporter("run.json"), neat.Checkpointer(3)).run(assign_fitness, 3)
    restore_population("neat-checkpoint-3", NeatReporter("run.json")).run(assign_fitness, 5)
    run = load_run("run.json")
    assert list_numbers(run) == list(range(1, 9))
    assert run.history[2].best == statistics.most_fit_genomes[2].fitness
    assert (run.history[-1].evaluations, list_backups()) == (96, [])


def test_restoring_an_earlier_checkpoint_keeps_a_copy_of_a_better_champion():
    population = make_population(NeatReporter("run.json"), neat.Checkpointer(2))
    winner = population.run(assign_fitness, 7)
    with pytest.warns(gk.GenomekitWarning, match="better champion"):
        restore_population("neat-checkpoint-2", NeatReporter("run.json")).run(assign_fitness, 1)
    run = load_run("run.json")
    assert list_numbers(run) == [1, 2, 3]
    assert gk.load("run.json").fitness == run.score < winner.fitness
    assert [load_run(path).score for path in list_backups()] == [winner.fitness]


def test_file_is_current_whenever_a_checkpoint_is_written():
    population = make_population(NeatReporter("run.json"), neat.Checkpointer(3))

    def check_file(genomes, config):
        assign_fitness(genomes, config)
        if population.generation == 3:
            assert list_numbers(load_run("run.json")) == [1, 2, 3]

    population.run(check_file, 4)
    assert list_numbers(load_run("neat-checkpoint-3")) == [3]


def test_pickle_is_small_and_continues_the_file(tmp_path):
    reporter = NeatReporter("run.json", functions={"double": lambda x: 2 * x})
    population = make_population(reporter)
    population.run(assign_fitness, 3)
    data = pickle.dumps(reporter)
    assert len(data) < 300
    assert str(tmp_path).encode() not in data
    population.remove_reporter(reporter)
    population.add_reporter(pickle.loads(data))
    population.run(assign_fitness, 1)
    assert list_numbers(load_run("run.json")) == [1, 2, 3, 4]


def test_imported_history_can_be_continued():
    make_population(neat.StatisticsReporter(), neat.Checkpointer(3)).run(assign_fitness, 3)
    save_run(load_run("neat-checkpoint-3"), "run.json")
    restore_population("neat-checkpoint-3", NeatReporter("run.json")).run(assign_fitness, 2)
    assert list_numbers(load_run("run.json")) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("is_restored", [False, True])
def test_another_run_is_kept(is_restored):
    make_population(neat.Checkpointer(2), seed=2).run(assign_fitness, 2)
    make_population(NeatReporter("run.json")).run(assign_fitness, 4)
    old_content = Path("run.json").read_bytes()
    population = restore_population("neat-checkpoint-2") if is_restored else make_population()
    population.add_reporter(NeatReporter("run.json"))
    with pytest.warns(gk.GenomekitWarning, match="has another run; it is kept as run.json.2"):
        population.run(assign_fitness, 2)
    assert list_numbers(load_run("run.json")) == ([3, 4] if is_restored else [1, 2])
    assert [path.read_bytes() for path in list_backups()] == [old_content]


def test_resetting_the_generation_counter_starts_another_run():
    population = make_population(NeatReporter("run.json"))
    population.run(assign_fitness, 3)
    population.generation = 0
    with pytest.warns(gk.GenomekitWarning, match="has another run"):
        population.run(assign_fitness, 2)
    assert [len(load_run(path).history) for path in ("run.json", *list_backups())] == [2, 3]


def test_recurrent_champion_keeps_its_state():
    population = make_population(NeatReporter("run.json"))
    settings = {"feed_forward": False, "node_add_prob": 1.0, "node_delete_prob": 0.0}
    vars(population.config.genome_config).update(settings)
    winner = population.run(assign_fitness, 6)
    rows = np.random.default_rng(0).normal(size=(5, 3))
    network = neat.nn.RecurrentNetwork.create(winner, population.config)
    champion = gk.load("run.json")
    assert any(connection.delayed for connection in champion.connections)
    np.testing.assert_allclose(gk.Network(champion)(rows), list(map(network.activate, rows)))


def test_unrelated_file_is_replaced_only_with_overwrite():
    Path("run.json").write_text('{"notes": 1}')
    with pytest.warns(gk.GenomekitWarning, match="is not a neat-python run"):
        make_population(NeatReporter("run.json")).run(assign_fitness, 2)
    assert Path("run.json").read_text() == '{"notes": 1}'
    assert [list_numbers(load_run(path)) for path in list_backups()] == [[1, 2]]
    for count in 3, 1:
        make_population(NeatReporter("run.json", overwrite=True)).run(assign_fitness, count)
        assert (len(load_run("run.json").history), len(list_backups())) == (count, 1)


def test_write_failure_warns_once_and_loses_no_generation():
    Path("output").touch()
    population = make_population(NeatReporter("output/run.json"))
    with warnings.catch_warnings(record=True, action="error") as caught:
        population.run(assign_fitness, 2)
        population.run(assign_fitness, 1)
    assert ["the run was not saved" in str(warning.message) for warning in caught] == [True]
    Path("output").unlink()
    Path("output").mkdir()
    population.run(assign_fitness, 1)
    assert list_numbers(load_run("output/run.json")) == [1, 2, 3, 4]


def test_missing_directory_is_created():
    make_population(NeatReporter("results/xor/run.json")).run(assign_fitness, 2)
    assert list_numbers(load_run("results/xor/run.json")) == [1, 2]


def test_path_is_independent_of_later_directory_changes(tmp_path, monkeypatch):
    population = make_population(NeatReporter("run.json"))
    Path("assets").mkdir()
    monkeypatch.chdir("assets")
    population.run(assign_fitness, 1)
    assert list_numbers(load_run(tmp_path / "run.json")) == [1]


def test_unusual_fitness_values():
    reporter, population = NeatReporter("run.json"), make_population()
    score_lists = [
        [None, math.nan],
        [math.nan, np.float32(1.5), np.int64(3), np.array([4.5]), None, -math.inf],
        [-math.inf],
        [1.0, math.inf],
    ]
    for index, scores in enumerate(score_lists):
        report_generation(reporter, population, index, scores, choose_best=None)
        reporter.flush()
        assert load_run("run.json").history[-1].has_champion == (index > 0)
    json.loads(Path("run.json").read_text(), parse_constant=pytest.fail)
    run = load_run("run.json")
    np.testing.assert_equal(run.history.column("best"), [math.nan, 4.5, -math.inf, math.inf])
    np.testing.assert_equal(run.history.column("mean"), [math.nan, 3, math.nan, 1])
    assert gk.load("run.json").key == run.best.key == 2


def test_champion_is_independent_of_later_changes_to_the_genome():
    reporter, population = NeatReporter("run.json"), make_population()
    for index in range(3):
        population.population[1].nodes[0].bias = float(index)
        report_generation(reporter, population, index, [index])
    reporter.flush()
    biases = [g.champion.node_by_id[0].bias for g in load_run("run.json").history]
    assert biases == [0, 1, 2]


def test_minimised_fitness():
    reporter, population = NeatReporter("run.json"), make_population()
    population.config.fitness_criterion = "min"
    for index, scores in enumerate([[5, 9], [7, 8, 2], [3, 20]]):
        report_generation(reporter, population, index, scores, choose_best=min)
    reporter.flush()
    run = load_run("run.json")
    assert run.minimize
    assert run.history.column("best_so_far").tolist() == [5, 2, 2]
    assert run.score == run.best.fitness == gk.load("run.json").fitness == 2


def test_min_criterion_selects_the_winner_of_the_installed_release():
    population = make_population(NeatReporter("run.json"))
    vars(population.config).update(fitness_criterion="min", no_fitness_termination=True)
    assert population.run(assign_fitness, 3).key == gk.load("run.json").key


def compute_swish(x):
    return x / (1 + math.exp(-x))


def look_up_step(x):
    return [0.0, 1.0][sum(map(bool, [x > 0]))]


def test_custom_activation_is_derived():
    population = make_population(NeatReporter("run.json"), activation="swish")
    population.config.genome_config.add_activation("swish", compute_swish)
    winner = population.run(assign_fitness, 3)
    assert_same_network(gk.load("run.json"), winner, population.config)
    assert json.loads(Path("run.json").read_text())["version"] == 2


def test_underivable_activation_needs_a_formula_to_run():
    def evolve(path, **keywords):
        population = make_population(NeatReporter(path, **keywords), activation="step")
        population.config.genome_config.add_activation("step", look_up_step)
        return population.run(assign_fitness, 3), population.config

    with pytest.warns(gk.GenomekitWarning, match="structure only.*step") as caught:
        winner, config = evolve("run.json")
    assert len(caught) == 1
    run = load_run("run.json")
    champion = run.history[-1].champion
    assert (run.score, champion.key, champion.is_runnable) == (winner.fitness, winner.key, False)
    with pytest.raises(UnsettledError, match="step"):
        gk.load("run.json")
    functions = {"step": "1 if x > 0 else 0"}
    completed = gk.load("run.json", functions=functions)
    assert_same_network(completed, winner, config)
    assert completed.fitness == winner.fitness
    assert gk.load_population("run.json", functions=functions).members[0] == completed
    winner, config = evolve("formula.json", functions=functions)
    assert_same_network(gk.load("formula.json"), winner, config)


class VectorGenome:
    """A genome class without nodes and connections."""

    @classmethod
    def parse_config(cls, parameters):
        return SimpleNamespace(parameters)

    def __init__(self, key):
        self.key, self.fitness, self.value = key, None, random.random()

    def ignore_call(self, *_):
        return 0.0

    configure_new = configure_crossover = mutate = distance = ignore_call


def test_inexpressible_genome_leaves_its_statistics():
    def assign_value(genomes, _):
        for _, genome in genomes:
            genome.fitness = genome.value

    statistics = neat.StatisticsReporter()
    reporters = NeatReporter("run.json"), statistics, neat.Checkpointer(3)
    population = make_population(*reporters, genome_type=VectorGenome)
    with pytest.warns(gk.GenomekitWarning, match="champion was not saved.*VectorGenome"):
        population.run(assign_value, 3)
    live_run = gk.from_neat_statistics(statistics, population.config)
    for run in load_run("run.json"), load_run("neat-checkpoint-3"), live_run:
        assert_same_statistics(run, statistics)
        assert not any(generation.has_champion for generation in run.history)
        with pytest.raises(InvalidError, match="VectorGenome"):
            _ = run.best
    with pytest.raises(UnsettledError, match="VectorGenome"):
        gk.load("run.json")


@pytest.mark.parametrize(
    ("path", "keywords", "message"),
    [
        (3, {}, "path must be"),
        ("run.json", {"feedforward": True}, "feed_forward"),
        ("run.json", {"functions": {"swish": "x +"}}, "swish"),
    ],
)
def test_invalid_argument_raises_before_the_run(path, keywords, message):
    with pytest.raises(UsageError, match=message):
        NeatReporter(path, **keywords)
