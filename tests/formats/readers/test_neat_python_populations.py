"""`NetworkBatch.from_neat_python`, against neat-python itself and against the reader."""

import math
import random

import neat
import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UnsupportedError, UsageError
from genomekit.formats.readers.neat_python.populations import convert_live_population
from genomekit.graph.table import GenomeTable
from tests.formats.readers.real_neat import (
    downgrade_genome,
    load_neat_config,
    make_chain_genome,
    make_config_text,
    make_neat_genome,
    make_random_neat_genome,
)


@pytest.fixture
def make_config(tmp_path):
    def make_config(feed_forward=True):
        (tmp_path / "config").write_text(make_config_text(feed_forward=feed_forward))
        return load_neat_config(tmp_path / "config")

    return make_config


def make_genomes(count, feed_forward=True):
    genomes = [make_random_neat_genome(seed, cyclic=not feed_forward) for seed in range(count)]
    for genome in genomes:
        for gene in genome.nodes.values():
            gene.time_constant = 1.0
    return genomes


def assert_equal_outputs(batch, functions):
    for observations in np.random.default_rng(0).uniform(-1, 1, (5, len(batch), 3)):
        expected = [call(row) for call, row in zip(functions, observations.tolist(), strict=True)]
        np.testing.assert_allclose(batch(observations), expected, rtol=1e-9, atol=1e-9)


def assert_equal_to_neat_python(genomes, config):
    assert isinstance(convert_live_population(genomes, config), GenomeTable)
    is_feed_forward = config.genome_config.feed_forward
    network_type = neat.nn.FeedForwardNetwork if is_feed_forward else neat.nn.RecurrentNetwork
    functions = [network_type.create(genome, config).activate for genome in genomes]
    assert_equal_outputs(gk.NetworkBatch.from_neat_python(genomes, config), functions)


def assert_equal_to_reader(genomes, config, **options):
    functions = [gk.Network(gk.from_neat_python(genome, config, **options)) for genome in genomes]
    assert_equal_outputs(gk.NetworkBatch.from_neat_python(genomes, config, **options), functions)


@pytest.mark.parametrize("feed_forward", [True, False])
def test_every_built_in_function_gives_neat_python_outputs(make_config, feed_forward):
    assert_equal_to_neat_python(make_genomes(400, feed_forward), make_config(feed_forward))


@pytest.mark.parametrize("feed_forward", [True, False])
def test_every_generation_of_a_run_gives_neat_python_outputs(make_config, feed_forward):
    def assign_fitness(pairs, config):
        assert_equal_to_neat_python([genome for _, genome in pairs], config)
        for _, genome in pairs:
            genome.fitness = len(genome.nodes) + random.random()

    state = random.getstate()
    random.seed(2)
    neat.Population(make_config(feed_forward)).run(assign_fitness, 25)
    random.setstate(state)


@pytest.mark.parametrize("feed_forward", [True, False])
@pytest.mark.parametrize("release", ["0.92", "1.0.0", "1.1.0", "2.1.0"])
def test_array_form_equals_reader(make_config, feed_forward, release):
    genomes, config = make_genomes(120, feed_forward), make_config(not feed_forward)
    options = {"release": release, "feed_forward": feed_forward}
    assert isinstance(convert_live_population(genomes, config, **options), GenomeTable)
    assert_equal_to_reader(genomes, config, **options)


def test_release_without_version_is_detected_from_genes(make_config, monkeypatch):
    monkeypatch.delattr(neat, "__version__")
    config = make_config()
    del config.seed
    genomes = [make_neat_genome({0: {}, 1: {}, 5: {}}, {(5, 0): 2.0, (-1, 0): 1.0, (-1, 1): 1.0})]
    downgrade_genome(genomes[0], "0.92")
    with pytest.raises(UnsettledError, match="release="):  # Only a later checkout has `elu`.
        gk.NetworkBatch.from_neat_python(genomes, config)
    for name in "elu", "lelu", "selu":
        del config.genome_config.activation_defs.functions[name]
    assert isinstance(convert_live_population(genomes, config), GenomeTable)
    assert gk.NetworkBatch.from_neat_python(genomes, config)([[1, 1, 1]]).tolist() == [[0, 1.5]]


def test_genomes_may_be_pairs_plain_or_in_dict(make_config, tmp_path):
    genomes, config = make_genomes(5), make_config()
    by_key = {-genome.key: genome for genome in genomes}
    rows = np.ones((5, 3))
    expected = gk.NetworkBatch.from_neat_python(genomes, config)(rows)
    for argument in by_key, by_key.items(), list(by_key.items()), iter(genomes):
        actual = gk.NetworkBatch.from_neat_python(argument, config)(rows)
        np.testing.assert_array_equal(actual, expected)
    actual = gk.NetworkBatch.from_neat_python(genomes, tmp_path / "config")(rows)
    np.testing.assert_allclose(actual, expected, rtol=1e-9)


def test_population_without_connections(make_config):
    assert_equal_to_neat_python([make_neat_genome({0: {}, 1: {}}, {})] * 2, make_config())


@pytest.mark.parametrize("name", ["swish", "tanh"])
def test_custom_activation_is_derived(make_config, name):
    genomes, config = make_genomes(20), make_config()
    config.genome_config.add_activation(name, lambda x: x / (1 + math.exp(-max(x, -50))))
    for genome in genomes[::2]:
        genome.nodes[0].activation = name
    assert_equal_to_neat_python(genomes, config)


def test_underivable_activation_needs_formula(make_config):
    genomes, config = make_genomes(3), make_config()
    config.genome_config.add_activation("opaque", lambda x: float(str(x)) * 2)
    genomes[1].nodes[0].activation = "opaque"
    with pytest.raises(UnsupportedError, match=r"(?s)opaque.*index 1 of genomes"):
        gk.NetworkBatch.from_neat_python(genomes, config)
    assert_equal_to_reader(genomes, config, functions={"opaque": "2 * x"})


def test_custom_aggregation_is_rejected(make_config):
    config = make_config()
    config.genome_config.add_aggregation("sum", lambda terms: 2 * sum(terms))
    with pytest.raises(UnsupportedError, match="aggregation"):
        gk.NetworkBatch.from_neat_python([make_chain_genome()], config)


def test_time_constants_need_dt(make_config):
    genomes, config = [make_random_neat_genome(s, True) for s in range(5)], make_config(False)
    with pytest.raises(UnsettledError, match="dt="):
        gk.NetworkBatch.from_neat_python(genomes, config)
    assert_equal_to_reader(genomes, config, dt=0.05)
    assert_equal_to_reader(genomes, config, feed_forward=False, steps=3)


def test_cycle_under_feed_forward_config_needs_option(make_config):
    connections = {(-1, 5): 1.0, (5, 0): 1.0, (0, 5): 1.0, (-2, 1): 1.0}
    genomes, config = [make_neat_genome({0: {}, 1: {}, 5: {}}, connections)], make_config()
    with pytest.raises(UnsettledError, match="feed_forward"):
        gk.NetworkBatch.from_neat_python(genomes, config)
    batch = gk.NetworkBatch.from_neat_python(genomes, config, feed_forward=True)
    assert_equal_outputs(batch, [neat.nn.FeedForwardNetwork.create(genomes[0], config).activate])


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda g: g.nodes.pop(5), "there is no node 5"),
        (lambda g: g.nodes.pop(1), "has no node 1"),
        (lambda g: setattr(g.nodes[5], "bias", math.nan), "not finite"),
        (lambda g: setattr(g.nodes[5], "key", 6), "key=6"),
        (lambda g: setattr(g.nodes[5], "activation", "tahn"), "tahn"),
        (lambda g: setattr(g.nodes[5], "activation", None), "a string"),
        (lambda g: setattr(g.connections[5, 0], "weight", "1"), "a number"),
        (lambda g: setattr(g.connections[5, 0], "enabled", 2), "true or false"),
        (lambda g: g.connections.update(make_chain_genome(-4).connections), "reads input -4"),
        (lambda g: g.connections.update(make_neat_genome({}, {(5, -2): 1}).connections), "input"),
    ],
)
def test_invalid_genes_give_errors_of_reader(make_config, corrupt, message):
    genomes = [make_chain_genome(), make_chain_genome()]
    corrupt(genomes[1])
    with pytest.raises(InvalidError, match=f"(?s){message}.*index 1 of genomes"):
        gk.NetworkBatch.from_neat_python(genomes, make_config())


def test_invalid_arguments_are_rejected(make_config):
    genome, config = make_chain_genome(), make_config()
    for arguments, message in [
        (([], config), "at least one genome"),
        ((genome, config), "pairs or of genomes, or a dict of genomes, got DefaultGenome"),
        (([genome, 3], config), r"genomes\[1\] must be a neat-python genome, got int"),
        (([genome], 3), "config must be a neat.Config or its path, got int"),
    ]:
        with pytest.raises(UsageError, match=message):
            gk.NetworkBatch.from_neat_python(*arguments)
    with pytest.raises(UsageError, match="feedforward"):
        gk.NetworkBatch.from_neat_python([genome], config, feedforward=True)
