import functools
import math
import pickle
import shlex

import cloudpickle
import dill
import neat
import numpy as np
import pytest
from neat.export import export_network_json

import genomekit as gk
from genomekit.errors import UnsupportedError, UsageError
from tests.formats.readers.real_neat import load_neat_config, make_config_text, make_neat_genome

FORMULAS = {"swish": "x / (1 + exp(-x))", "tanh": "max(-2, min(2, x)) ** 3"}
ROWS = np.random.default_rng(0).normal(0, 2, (20, 3))


def swish_activation(z):
    return z / (1 + math.exp(-z))


def tanh_activation(z):
    return max(-2, min(2, z)) ** 3


@pytest.fixture
def config_path(tmp_path):
    (tmp_path / "configs").mkdir()
    path = tmp_path / "configs" / "config.txt"
    path.write_text(make_config_text())
    return path


@pytest.fixture
def config(config_path):
    config = load_neat_config(config_path)
    config.genome_config.add_activation("swish", swish_activation)
    config.genome_config.add_activation("tanh", tanh_activation)
    return config


def make_genome(names=("swish", "tanh", "sigmoid"), key=7):
    nodes = {node: {"activation": name} for node, name in zip((5, 0, 1), names, strict=True)}
    connections = {(-1, 5): 2.0, (-2, 5): -1.0, (5, 0): 0.5, (-3, 1): 1.0, (5, 1): -0.3}
    return make_neat_genome(nodes, connections, key=key)


def create_network(genome, config):
    return neat.nn.FeedForwardNetwork.create(genome, config)


def assert_matches_network(model, network):
    runtime = gk.Network(model)
    expected = [network.activate(row) for row in ROWS.tolist()]
    np.testing.assert_allclose([runtime(row) for row in ROWS], expected, rtol=1e-9, atol=1e-12)


SERIALIZERS = {
    "genome": lambda genome, config: pickle.dumps(genome),
    "genome_and_config": lambda genome, config: pickle.dumps((genome, config)),
    "checkpoint": lambda genome, config: pickle.dumps((3, config, {7: genome}, None, None)),
    "network": lambda genome, config: pickle.dumps(create_network(genome, config)),
    "export": lambda genome, config: export_network_json(create_network(genome, config)),
    "printout": lambda genome, config: str(genome),
}


@pytest.mark.parametrize("form", SERIALIZERS)
def test_load_applies_custom_and_redefined_functions(form, config, config_path, write_file):
    genome = make_genome()
    path = write_file(SERIALIZERS[form](genome, config))
    with pytest.raises(UnsupportedError, match="--function swish='FORMULA'"):
        gk.load(path, config=config_path)
    assert not gk.load(path, config=config_path, structure_only=True).is_runnable
    model = gk.load(path, config=config_path, functions=FORMULAS)
    assert_matches_network(model, create_network(genome, config))
    assert model.node_by_id[5].activation.name == "swish"
    assert gk.validate(path, config=config_path, functions=FORMULAS).problems == ()


def test_load_derives_formula_from_python_function(config, write_file):
    functions = {"swish_activation": swish_activation, "tanh": tanh_activation}
    model = gk.load(write_file(pickle.dumps((make_genome(), config))), functions=functions)
    assert_matches_network(model, create_network(make_genome(), config))


def test_error_names_every_missing_function_and_option(write_file):
    genomes = [make_genome(("a", "b", "relu"), key=1), make_genome(("a", "c d", "relu"), key=2)]
    path = write_file(pickle.dumps(genomes))
    with pytest.raises(UnsupportedError) as raised:
        gk.load_population(path)
    arguments = shlex.split(str(raised.value).splitlines()[-1])
    expected = {"a=FORMULA", "b=FORMULA", "c d=FORMULA", "num_inputs=3", "num_outputs=2"}
    assert set(arguments[1::2]) >= expected


@pytest.mark.parametrize("module", [dill, cloudpickle])
def test_distinct_lambdas_in_a_network_need_distinct_formulas(module, config, write_file):
    config.genome_config.add_activation("swish", lambda z: 2 * z)
    config.genome_config.add_activation("tanh", lambda z: z * z)
    network = create_network(make_genome(), config)
    path = write_file(module.dumps(network))
    with pytest.raises(UnsupportedError, match="--function '<lambda>@5'="):
        gk.load(path, functions={"<lambda>": "2 * x"})
    model = gk.load(path, functions={"<lambda>@5": "2 * x", "<lambda>@0": "x * x"})
    assert_matches_network(model, network)


@pytest.mark.parametrize("form", ["network", "export"])
def test_builtin_is_kept_beside_custom_function_of_same_name(form, config, write_file):
    config.genome_config.add_activation("original", neat.activations.tanh_activation)
    genome = make_genome(("swish", "tanh", "original"))
    model = gk.load(write_file(SERIALIZERS[form](genome, config)), functions=FORMULAS)
    assert_matches_network(model, create_network(genome, config))


def test_unused_function_gives_notice(config, write_file, get_notices):
    path = write_file(pickle.dumps((make_genome(), config)))
    gk.load(path, functions=FORMULAS)
    assert not get_notices()
    gk.load(path, functions=FORMULAS | {"sigmod": "x"})
    assert "'sigmod' was not applied" in get_notices()


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ("swish=x", "must be a dict"),
        ({"": "x"}, "name must be"),
        ({"f": 3}, "must be a formula or a function, got int"),
        ({"f": "__import__('os')"}, "formula of 'f' is invalid"),
        ({"f": math.erf}, "calls erf"),
    ],
)
def test_invalid_functions_are_rejected(functions, message, config):
    with pytest.raises(UsageError, match=message):
        gk.from_neat_python(make_genome(), config, functions=functions)


@pytest.mark.parametrize("kind", [neat.nn.FeedForwardNetwork, neat.nn.RecurrentNetwork])
def test_from_neat_python_derives_formulas(kind, config):
    genome = make_genome()
    config.genome_config.feed_forward = kind is neat.nn.FeedForwardNetwork
    config.genome_config.add_activation("unused", lambda z: math.erf(z))
    for arguments in (genome, config), (kind.create(genome, config),):
        assert_matches_network(gk.from_neat_python(*arguments), kind.create(genome, config))


def test_from_neat_python_detects_wrapper_of_builtin(config):
    builtin = neat.activations.sigmoid_activation
    wrapper = functools.wraps(builtin)(lambda z: 2 * builtin(z) - 1)
    config.genome_config.add_activation("sigmoid", wrapper)
    genome = make_genome()
    assert_matches_network(gk.from_neat_python(genome, config), create_network(genome, config))


def test_from_neat_python_asks_for_formula_and_verifies_it(config, get_notices):
    config.genome_config.add_activation("swish", lambda z: math.erf(z) + math.erfc(z) + z)
    genome = make_genome()
    with pytest.raises(UnsupportedError, match=r"(?s)calls erf.*functions=\{'swish'"):
        gk.from_neat_python(genome, config)
    assert not gk.from_neat_python(genome, config, structure_only=True).is_runnable
    assert "calls erf" in get_notices()
    with pytest.raises(UsageError, match="differs from the script's function: at x="):
        gk.from_neat_python(genome, config, functions={"swish": "x"})
    model = gk.from_neat_python(genome, config, functions={"swish": "1 + x"})
    assert_matches_network(model, create_network(genome, config))
