"""Test which genome of a neat-python file is selected by default."""

import pickle
from types import SimpleNamespace

import pytest

import genomekit as gk
from genomekit.errors import UnsettledError
from tests.corpus import FIXTURE_INPUTS_DIRECTORY
from tests.formats.readers.real_neat import load_neat_config, make_config_text, make_neat_genome


@pytest.mark.parametrize(
    ("name", "key", "fitness"),
    [("minimised", 871, 1.0), ("best-in-reporter", 30, 119), ("no-elitism", 39, 119)],
)
def test_load_selects_fittest_genome_in_checkpoint(name, key, fitness, cli):
    path = FIXTURE_INPUTS_DIRECTORY / f"checkpoint-{name}"
    champion = gk.load(path)
    assert (champion.key, champion.fitness) == (key, pytest.approx(fitness, abs=1e-4))
    assert gk.load(path, select=key) == champion
    assert gk.validate(path).ok
    assert f"key           {key}" in cli("info", path).stdout


def test_load_population_excludes_archived_champion(get_notices):
    members = gk.load_population(FIXTURE_INPUTS_DIRECTORY / "checkpoint-no-elitism").members
    assert "best network, 39" in get_notices()
    assert (len(members), 39 in [member.key for member in members]) == (20, False)


def test_saved_population_preserves_minimization(tmp_path):
    population = gk.load_population(FIXTURE_INPUTS_DIRECTORY / "checkpoint-minimised")
    gk.save(population, tmp_path / "population.json")
    assert gk.load(tmp_path / "population.json").fitness == min(
        x.fitness for x in population.members
    )


def test_min_criterion_selects_lowest_fitness_from_2_1(write_file):
    config_file = write_file(
        make_config_text().replace("criterion = max", "criterion = min"), "config"
    )
    connections = {(-3, 0): 1.0, (-3, 1): 1.0}
    genomes = [make_neat_genome({0: {}, 1: {}}, connections, key, key * 10.0) for key in (1, 2)]
    assert gk.load(write_file(pickle.dumps((genomes, load_neat_config(config_file))))).key == 2
    for content in pickle.dumps(genomes), "\n".join(map(str, genomes)):
        path = write_file(content)
        with pytest.raises(UnsettledError, match="--select 1 for the lowest, or 2"):
            gk.load(path)
        assert [gk.load(path, release=release).key for release in ("2.0", "2.1")] == [2, 1]


def test_statistics_reporter_of_2_1_determines_minimization(write_file):
    write_file(make_config_text(), "config")
    connections = {(-3, 0): 1.0, (-3, 1): 1.0}
    genomes = [make_neat_genome({0: {}, 1: {}}, connections, key, key * 10.0) for key in (1, 2)]
    reporter = SimpleNamespace(most_fit_genomes=genomes, _fitness_criterion="min")
    assert gk.load(write_file(pickle.dumps(reporter))).key == 1
