import gzip
import json
import os
import pickle
from pathlib import Path

import neat
import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UsageError
from genomekit.integrations.statistics import from_neat_statistics
from genomekit.training.run_files import load_run, save_run
from tests.corpus import list_cases
from tests.integrations.neat_runs import (
    assert_same_network,
    assert_same_statistics,
    assign_fitness,
    list_numbers,
    make_population,
    restore_population,
)

pytestmark = pytest.mark.filterwarnings("error::genomekit.errors.GenomekitWarning")


def write_pickle(value, path="saved.pkl"):
    if isinstance(value, neat.Population):
        value.reproduction.genome_indexer = None  # Python 3.14 cannot pickle itertools.count.
    Path(path).write_bytes(pickle.dumps(value))
    return path


def evolve_statistics(*reporters, generation_count=6, **keywords):
    statistics = neat.StatisticsReporter()
    population = make_population(statistics, *reporters, **keywords)
    population.run(assign_fitness, generation_count)
    return statistics, population


def evolve_without_statistics(generation_count, seed=1):
    """Write a checkpoint every second generation, and return the statistics of the same run."""
    statistics, _ = evolve_statistics(generation_count=generation_count, seed=seed)
    make_population(neat.Checkpointer(2), seed=seed).run(assign_fitness, generation_count)
    return statistics


LOADERS = {
    "live": lambda statistics, population: from_neat_statistics(statistics, population.config),
    "live with a path": lambda statistics, _: from_neat_statistics(statistics, "config.ini"),
    "pickle": lambda statistics, _: load_run(write_pickle(statistics), config="config.ini"),
    "pickle beside its config": lambda statistics, _: load_run(write_pickle(statistics)),
    "tuple": lambda statistics, population: load_run(write_pickle((statistics, population.config))),
    "population": lambda _, population: load_run(write_pickle(population)),
    "checkpoint": lambda *_: load_run("neat-checkpoint-6"),
    "directory": lambda *_: load_run("."),
}


@pytest.mark.parametrize("load", LOADERS.values(), ids=LOADERS)
def test_every_source_gives_the_whole_run(load):
    statistics, population = evolve_statistics(neat.Checkpointer(2))
    run = load(statistics, population)
    save_run(run, "run.json")
    for copy in run, load_run("run.json"):
        assert_same_statistics(copy, statistics)
        assert_same_network(copy.best, population.best_genome, population.config)
    assert gk.load("run.json") == run.best


def test_champion_without_a_config_shows_structure_only():
    statistics, _ = evolve_statistics()
    run = from_neat_statistics(statistics)
    assert_same_statistics(run, statistics)
    with (
        pytest.warns(gk.GenomekitWarning, match="num_inputs"),
        pytest.raises(UnsettledError, match="num_inputs"),
    ):
        gk.Network(run.best)


def test_custom_activation_in_a_checkpoint_takes_a_formula():
    population = make_population(neat.Checkpointer(2), activation="cosine")
    population.config.genome_config.add_activation("cosine", compute_cosine)
    winner = population.run(assign_fitness, 2)
    assert not load_run("neat-checkpoint-2").history[0].champion.is_runnable
    run = load_run("neat-checkpoint-2", functions={"cosine": "cos(x)"})
    assert_same_network(run.best, winner, population.config)


def compute_cosine(x):
    return np.cos(x)


def test_checkpoints_without_statistics_give_only_what_they_store():
    statistics = evolve_without_statistics(6)
    run = load_run(".")
    assert list_numbers(run) == [2, 4, 6]
    for generation, genome in zip(run.history, statistics.most_fit_genomes[1::2], strict=True):
        assert (generation.best, generation.champion.key) == (genome.fitness, genome.key)
        assert sum(generation.species.values()) == 12
    assert np.isnan(run.history.column("mean")).all()
    run.plot("run.svg")


def test_checkpoint_without_any_fitness():
    population = make_population(neat.Checkpointer(2))
    population.config.reproduction_config.elitism = 0
    population.run(assign_fitness, 2)
    save_run(load_run("neat-checkpoint-2"), "run.json")
    for run in map(load_run, ["neat-checkpoint-2", "run.json"]):
        assert np.isnan(run.score)
        assert run.history[0].species == {1: 12}
        with pytest.raises(InvalidError, match="no genome of the run has a fitness"):
            _ = run.best


def test_population_that_stopped_at_its_threshold():
    population = make_population()
    population.run(assign_fitness, 2)
    population.config.fitness_threshold = 0
    population.run(assign_fitness, 2)
    (generation,) = load_run(write_pickle(population)).history
    expected_mean = np.mean([genome.fitness for genome in population.population.values()])
    assert (generation.number, generation.mean) == (3, pytest.approx(expected_mean))


def test_directory_joins_the_statistics_of_a_restored_run():
    evolve_statistics(neat.Checkpointer(2), generation_count=4)
    reporters = neat.StatisticsReporter(), neat.Checkpointer(2)
    restore_population("neat-checkpoint-4", *reporters).run(assign_fitness, 3)
    assert list_numbers(load_run("neat-checkpoint-7")) == [5, 6, 7]
    run = load_run(".")
    assert list_numbers(run) == [1, 2, 3, 4, 5, 6, 7]
    assert np.isfinite(run.history.column("mean")).all()


def test_directory_with_two_runs_gives_the_newest():
    evolve_without_statistics(6, seed=2)
    os.utime("neat-checkpoint-6", (0, 0))
    statistics = evolve_without_statistics(4)
    with pytest.warns(gk.GenomekitWarning, match="several runs.*skipped neat-checkpoint-6"):
        run = load_run(".")
    assert (list_numbers(run), run.score) == ([2, 4], statistics.best_genome().fitness)


def test_directory_skips_truncated_and_unrelated_files():
    statistics = evolve_without_statistics(6)
    Path("neat-checkpoint-6").write_bytes(Path("neat-checkpoint-6").read_bytes()[:500])
    Path("log-7.txt").write_text("generation 7")
    write_pickle(statistics.best_genome(), "winner-8.pkl")
    with pytest.warns(gk.GenomekitWarning, match="skipped neat-checkpoint-6") as caught:
        assert list_numbers(load_run(".")) == [2, 4]
    assert len(caught) == 1


def test_minimised_statistics():
    statistics, population = evolve_statistics()
    for genome, species in zip(
        statistics.most_fit_genomes, statistics.generation_statistics, strict=True
    ):
        genome.fitness = -genome.fitness
        for members in species.values():
            members.update({key: -fitness for key, fitness in members.items()})
    save_run(load_run(write_pickle(statistics)), "run.json")
    for run in from_neat_statistics(statistics, population.config), load_run("run.json"):
        assert (run.minimize, run.score) == (True, -population.best_genome.fitness)
        assert run.best.key == run.population.members[0].key == population.best_genome.key
    assert gk.load("run.json").key == population.best_genome.key


@pytest.mark.filterwarnings("ignore::genomekit.GenomekitWarning")
def test_load_takes_the_direction_from_pickled_statistics():
    """Under `fitness_criterion = min`, release 2.1 minimises and earlier ones do not."""
    statistics, population = evolve_statistics()
    population.config.fitness_criterion = "min"
    population.config.save("config.txt")
    model = gk.load(write_pickle(statistics), config="config.txt")
    assert model.key == population.best_genome.key


def test_minimised_checkpoint_of_2_1_has_an_earlier_best_genome():
    population = make_population()
    config = population.config
    config.fitness_criterion, config.genome_config.compatibility_excess_coefficient = "min", 1.0
    for key, genome in population.population.items():
        genome.fitness = float(key)
    best_genome = pickle.loads(pickle.dumps(population.population[5]))
    best_genome.fitness = 0.5
    state = 7, config, population.population, population.species, None, best_genome
    run = load_run(write_pickle(state))
    assert (list_numbers(run), run.history[0].best, run.history[0].mean) == ([8], 1, 6.5)
    assert (run.minimize, run.score, run.best.key) == (True, 0.5, 5)


@pytest.mark.parametrize("case", list_cases("neat-python/*checkpoint*"))
def test_corpus_checkpoint(case):
    run = load_run(case.file, **case.options)
    # These releases label a checkpoint with the index of the last evaluated generation.
    assert list_numbers(run) == list(range(1, int(case.file.name.rpartition("-")[2]) + 2))
    assert all(generation.has_champion for generation in run.history)
    assert run.best.is_runnable
    assert run.score == gk.load(case.file, structure_only=True, **case.options).fitness
    assert list_numbers(load_run(case.directory)) == list_numbers(run)


def test_pickle_is_read_as_data():
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("executed",)

    statistics, _ = evolve_statistics()
    statistics.payload = Payload()
    assert_same_statistics(load_run(write_pickle(statistics)), statistics)
    assert not Path("executed").exists()


def test_shared_scores_are_bounded():
    statistics, _ = evolve_statistics(generation_count=1)
    statistics.most_fit_genomes *= 2000
    statistics.generation_statistics = [{1: dict.fromkeys(range(2000), 1)}] * 2000
    with pytest.raises(InvalidError, match="too-large"):
        load_run(write_pickle(statistics))


def test_trainers_point_to_start_and_never_replace_the_run():
    statistics, population = evolve_statistics(neat.Checkpointer(6))
    save_run(from_neat_statistics(statistics, population.config), "run.json")
    for path in "run.json", "neat-checkpoint-6", ".":
        with pytest.raises(UsageError, match=r"neat-python run.*--start"):
            gk.train("xor", resume=path)
    with pytest.raises(UsageError, match="is a neat-python run; choose another path"):
        gk.train("xor", checkpoint="run.json")
    run = gk.train(lambda _: 1.0, inputs=3, outputs=2, start="run.json", generations=1)
    assert run.top_candidates[0].space.start.connections == gk.load("run.json").connections


def test_invalid_sources():
    statistics, population = evolve_statistics()
    for path in ".", write_pickle(population.best_genome):
        with pytest.raises(InvalidError, match="not-a-checkpoint"):
            load_run(path)
    Path("truncated").write_bytes(gzip.compress(pickle.dumps(statistics)[:-20]))
    with pytest.raises(InvalidError, match="truncated"):
        load_run("truncated")
    with pytest.raises(UsageError, match="from_neat_statistics"):
        load_run(statistics)
    with pytest.raises(UsageError, match=r"neat\.StatisticsReporter, got Population"):
        from_neat_statistics(population, population.config)
    with pytest.raises(UsageError, match="config must be"):
        from_neat_statistics(statistics, population)
    with pytest.raises(UsageError, match="no generations"):
        from_neat_statistics(neat.StatisticsReporter(), population.config)


@pytest.mark.parametrize("change", [{"champion": 99}, {"number": 2}, {"best": "high"}])
def test_edited_file_is_rejected(change):
    statistics, population = evolve_statistics()
    save_run(from_neat_statistics(statistics, population.config), "run.json")
    document = json.loads(Path("run.json").read_text())
    document["run"]["history"][0] |= change
    Path("run.json").write_text(json.dumps(document))
    with pytest.raises(InvalidError, match="bad-checkpoint"):
        load_run("run.json")
