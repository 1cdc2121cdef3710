import copy
import gzip
import io
import json
import math
import pickle
import random
import subprocess
import sys
import textwrap
from functools import partial
from types import SimpleNamespace

import cloudpickle
import dill
import joblib
import neat
import numpy as np
import pytest
from neat.export import export_network_json

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UnsupportedError, UsageError
from genomekit.formats.readers.neat_python.functions import ACTIVATIONS
from tests.formats.readers import real_neat
from tests.formats.readers.assertions import assert_same_outputs, collect_errors
from tests.formats.readers.real_neat import (
    downgrade_genome,
    load_neat_config,
    make_chain_genome,
    make_config_text,
    make_neat_genome,
    make_random_neat_genome,
)

KINDS = {
    "feedforward": neat.nn.FeedForwardNetwork,
    "recurrent": neat.nn.RecurrentNetwork,
    "ctrnn": neat.ctrnn.CTRNN,
}


@pytest.fixture
def config_file(write_file):
    return write_file(make_config_text(), "config.txt")


@pytest.fixture
def config(config_file):
    return load_neat_config(config_file)


def get_step_function(network):
    if isinstance(network, neat.ctrnn.CTRNN):
        return lambda row: network.advance(row, 0.125, 0.125)
    return network.activate


def assert_matches_feed_forward(converted, genome, config):
    assert_same_outputs(converted, neat.nn.FeedForwardNetwork.create(genome, config).activate)


def compute_outputs(genome, row=(1.0, 0.0, 0.0)):
    return gk.Network(genome)(list(row))


def make_sourceless_genome():
    connections = {(-1, 0): 2.0, (5, 0): 3.0, (-3, 9): 1.0}
    return make_neat_genome({0: {}, 1: {}, 5: {}, 9: {}}, connections)


@pytest.mark.parametrize("name", real_neat.ACTIVATIONS)
def test_activation_matches_neat_python(name):
    nodes = [gk.Node(0), gk.Node(1, activation=ACTIVATIONS[name])]
    genome = gk.Genome(inputs=[0], outputs=[1], nodes=nodes, connections=[gk.Connection(0, 1, 1.0)])
    reference = neat.activations.ActivationFunctionSet().get(name)
    for x in (-100.0, -13.0, -3.5, -0.7, 0.0, 1e-9, 0.4, 1.5, 13.0, 100.0):
        assert compute_outputs(genome, [x]) == pytest.approx([reference(x)], rel=1e-12, abs=1e-15)
    assert ACTIVATIONS[name].name == name


@pytest.mark.parametrize("kind", KINDS)
def test_random_genomes_match_neat_python_in_every_format(kind, write_file):
    config_file = write_file(make_config_text(feed_forward=kind == "feedforward"), "config")
    config = load_neat_config(config_file)
    options = {"dt": 0.125, "release": "2.0.0"} if kind == "ctrnn" else {}
    for seed in range(40):
        genome = make_random_neat_genome(seed, cyclic=kind != "feedforward")
        network = partial(KINDS[kind].create, genome, config)
        contents = [pickle.dumps(genome), pickle.dumps(network()), export_network_json(network())]
        options |= {"feed_forward": False} if kind == "recurrent" else {}
        for content in [*contents, str(genome)]:
            assert_same_outputs(
                gk.load(write_file(content), config=config_file, **options),
                get_step_function(network()),
            )
        live_options = {name: value for name, value in options.items() if name != "release"}
        assert_same_outputs(
            gk.from_neat_python(genome, config, **live_options), get_step_function(network())
        )
        assert_same_outputs(
            gk.from_neat_python(network(), **live_options), get_step_function(network())
        )


def test_conversion_preserves_ids_innovations_and_fitness(config, get_notices):
    genome = make_chain_genome()
    genome.nodes[5].activation = "lelu"
    genome.connections[-1, 5].enabled = False
    converted = gk.from_neat_python(genome, config)
    assert (converted.key, converted.fitness) == (7, 1.5)
    assert (converted.inputs, converted.outputs, converted.hidden) == ((-1, -2, -3), (0, 1), (5,))
    assert [(c.innovation, c.enabled) for c in converted.connections] == [
        (0, False),
        (1, True),
        (2, True),
    ]
    assert converted.node_by_id[5].activation.name == "lelu"
    assert not get_notices()


def dump_with_joblib(value, compress):
    file = io.BytesIO()
    joblib.dump(value, file, compress=compress)
    return file.getvalue()


class Agent:
    def __init__(self, genome, config):
        self.genome, self.config, self.history, self.parent = genome, config, np.zeros(3), self


@pytest.mark.parametrize(
    "dumps",
    [
        *(partial(pickle.dumps, protocol=protocol) for protocol in range(6)),
        dill.dumps,
        cloudpickle.dumps,
        *(partial(dump_with_joblib, compress=method) for method in (0, 3, "gzip", "bz2", "xz")),
    ],
)
def test_load_supports_each_pickler_and_container(dumps, write_file, config):
    genome = make_random_neat_genome(3)
    genome.fitness = np.float32(2.5)
    genome.nodes[0].activation = np.str_("hat")
    for value in (genome, config), {"cfg": config, "best": [(3, genome)]}, Agent(genome, config):
        converted = gk.load(write_file(dumps(value)))
        assert converted.fitness == 2.5
        assert_matches_feed_forward(converted, genome, config)


@pytest.mark.parametrize("dumps", [dill.dumps, cloudpickle.dumps])
def test_load_supports_subclass_pickled_by_value(dumps, write_file, config):
    genome = make_chain_genome()
    genome.__class__ = type("Mine", (neat.DefaultGenome,), {"__module__": "__main__"})
    genome.discount = 0.9
    assert_matches_feed_forward(gk.load(write_file(dumps(genome))), genome, config)


def test_load_reads_checkpoint_and_population(write_file, config):
    population = real_neat.evolve_population(config)
    parts = 3, config, population.population, population.species, random.getstate()
    checkpoint = write_file(gzip.compress(pickle.dumps(parts)), "neat-checkpoint-3")
    assert gk.validate(checkpoint).format == "neat-python-checkpoint"
    population.reproduction.genome_indexer = None  # An `itertools.count` cannot be pickled.
    for path in checkpoint, write_file(pickle.dumps(population)):
        members = gk.load_population(path)
        assert [member.key for member in members.members] == list(population.population)
        assert members.generation == 3
        assert gk.load(path).key == population.best_genome.key
        key = max(population.population)
        assert_matches_feed_forward(gk.load(path, select=key), population.population[key], config)


def test_load_reads_concatenated_pickles(write_file, config):
    first, second = make_chain_genome(), make_random_neat_genome(4)
    second.fitness = 9
    path = write_file(b"".join(map(pickle.dumps, [first, second, copy.deepcopy(first)])))
    assert [member.key for member in gk.load_population(path).members] == [4, 7]
    assert gk.load(path).key == 4


def test_select_uses_index_for_duplicate_keys(write_file, config, get_notices):
    path = write_file(pickle.dumps([make_chain_genome(), make_sourceless_genome()]))
    assert_matches_feed_forward(gk.load(path, select=1), make_sourceless_genome(), config)
    assert "--select takes an index" in get_notices()


@pytest.mark.parametrize(
    ("release", "expected"), [("0.92", [0, 0]), ("1.0", [2.5, 0]), ("1.1.0", [4.0, 0.5])]
)
def test_release_determines_value_of_sourceless_nodes(release, expected, write_file, config_file):
    path = write_file(pickle.dumps(downgrade_genome(make_sourceless_genome(), "1.0.0")))
    assert compute_outputs(gk.load(path, release=release)) == expected


def test_release_is_required_only_if_outputs_differ(write_file, config_file, get_notices):
    load = partial(gk.load, config=config_file)
    unambiguous = make_chain_genome()
    unambiguous.nodes |= make_neat_genome({8: {"activation": "relu", "bias": -1.0}}, {}).nodes
    unambiguous.connections |= make_neat_genome({}, {(8, 0): 1.0}).connections
    load(write_file(pickle.dumps(downgrade_genome(unambiguous, "1.0.0"))))
    load(write_file(pickle.dumps(downgrade_genome(make_chain_genome(), "0.92"))))
    assert not get_notices()

    path = write_file(pickle.dumps(downgrade_genome(make_sourceless_genome(), "1.0.0")))
    with pytest.raises(UnsettledError, match="release="):
        load(path)
    assert load(path, structure_only=True).provenance.unresolved
    old = load(write_file(pickle.dumps(downgrade_genome(make_sourceless_genome(), "0.92"))))
    assert compute_outputs(old) == [0, 0]
    assert "0.92" in old.provenance.assumptions[0]


def test_release_1_0_drops_unreachable_recurrent_connections(write_file):
    connections = {(-1, 0): 1.0, (5, 0): 1.0, (6, 5): 1.0, (-2, 1): 1.0}
    path = write_file(pickle.dumps(make_neat_genome({0: {}, 1: {}, 5: {}, 6: {}}, connections)))
    options = {"num_inputs": 3, "num_outputs": 2, "feed_forward": False}
    for release, expected in ("1.0.0", 0.5), ("1.1.0", 1.0):
        assert (
            gk.Network(gk.load(path, release=release, **options))(np.zeros((2, 3)))[1, 0]
            == expected
        )


def test_ctrnn_requires_release_and_time_constant(write_file):
    write_file(make_config_text(feed_forward=False), "config")
    path = write_file(pickle.dumps(make_chain_genome()))
    with pytest.raises(UnsettledError, match="release="):
        gk.load(path, dt=0.1)
    exact = gk.load(path, dt=0.1, release="2.1", steps=2)
    assert compute_outputs(exact)[1] == pytest.approx(0.5 * (1 - math.exp(-0.2)))
    assert {node.part_of for node in exact.nodes} == {None, 0, 1, 5}
    path = write_file(pickle.dumps(downgrade_genome(make_chain_genome(), "0.92")))
    with pytest.raises(UnsettledError, match="time_constant"):
        gk.load(path, dt=0.1)
    assert compute_outputs(gk.load(path, dt=0.1, time_constant=0.5, steps=2))[1] == pytest.approx(
        0.1
    )


def test_genome_without_config_requires_only_ambiguous_options(write_file):
    flat = write_file(pickle.dumps(make_neat_genome({0: {}}, {(-1, 0): 2.0})), "flat.pkl")
    with pytest.raises(UnsettledError, match=r"--config FILE, or --option num_inputs=N\.\n"):
        gk.load(flat)
    assert compute_outputs(gk.load(flat, num_inputs=3)) == [2.5]
    deep = write_file(pickle.dumps(make_chain_genome()), "deep.pkl")
    with pytest.raises(UnsettledError, match="feed_forward"):
        gk.load(deep, num_inputs=3, num_outputs=2)
    structure = gk.load(deep, structure_only=True)
    assert (structure.input_count, structure.output_count) == (3, 2)
    with pytest.raises(InvalidError, match="reads input -3"):
        gk.load(deep, num_inputs=2)


@pytest.mark.parametrize("sizes", [{"inputs": 2}, {"outputs": 3}])
def test_load_rejects_config_with_other_io_counts(sizes, write_file, config):
    wrong_config = write_file(make_config_text(**sizes), "wrong")
    for value in (
        make_chain_genome(),
        (make_chain_genome(), config),
        neat.nn.FeedForwardNetwork.create(make_chain_genome(), config),
    ):
        assert collect_errors(write_file(pickle.dumps(value)), config=wrong_config) == {
            ("wrong-config", "$")
        }


def test_load_rejects_config_that_contradicts_embedded_feed_forward(write_file, config):
    other = write_file(make_config_text(feed_forward=False), "other")
    assert collect_errors(
        write_file(pickle.dumps((make_chain_genome(), config))), config=other
    ) == {("wrong-config", "$")}


def test_load_warns_about_config_with_too_few_outputs(write_file, get_notices):
    gk.load(
        write_file(pickle.dumps(make_chain_genome())),
        config=write_file(make_config_text(outputs=1), "other"),
    )
    assert "node 1 looks like a further output" in get_notices()


def test_cycle_under_feed_forward_config_requires_option(write_file, config_file, config):
    genome = make_neat_genome(
        {0: {}, 1: {}, 5: {}}, {(-1, 5): 1.0, (5, 0): 1.0, (0, 5): 1.0, (-3, 1): 1.0}
    )
    path = write_file(pickle.dumps(genome))
    with pytest.raises(InvalidError, match="0 -> 5 -> 0"):
        gk.load(path, config=config_file)
    assert_matches_feed_forward(
        gk.load(path, config=config_file, feed_forward=True), genome, config
    )
    for load in partial(gk.load, path), partial(gk.from_neat_python, genome, config):
        with pytest.raises(
            UnsettledError, match=r"has a cycle.*\n.*--option feed_forward=true\|false"
        ):
            load()
        assert_matches_feed_forward(load(feed_forward=True), genome, config)


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("num_inputs = 3", "NUM_Inputs: 3  # sensors").replace(
            "True", "TRUE"
        ),
        lambda text: "# café\n".encode("cp1252") + text.replace("DefaultGenome", "Mine").encode(),
        lambda text: text.replace("options = tanh", "options = tanh\n    relu"),
    ],
)
def test_config_parser_accepts_encodings_and_syntax_variants(transform, write_file):
    path, config_file = (
        write_file(pickle.dumps(make_chain_genome())),
        write_file(transform(make_config_text()), "config"),
    )
    assert (
        compute_outputs(gk.load(path, config=config_file))
        == compute_outputs(gk.load(path))
        == [8.0, 0.5]
    )


def test_invalid_config_reports_paths(write_file):
    path = write_file(pickle.dumps(make_chain_genome()))
    invalid_config = write_file(make_config_text(inputs="three", feed_forward="maybe"), "c")
    path_prefix = "c, [DefaultGenome], "
    assert collect_errors(path, config=invalid_config) == {
        ("wrong-type", path_prefix + x) for x in ("num_inputs", "feed_forward")
    }
    assert collect_errors(path, config=write_file("hello", "c")) == {("bad-config", "c, line 1")}


def test_load_finds_genomes_in_log(write_file, config):
    first, best = make_random_neat_genome(5), make_random_neat_genome(6)
    best.fitness = 3.0
    commented = "\n".join(f"# {line.expandtabs()}" for line in str(best).splitlines())
    log = f"Run\n\x1b[32mINFO: {first}\x1b[0m\nOutput:\nNodes: 5\n{commented}\n\nDone\n{first}\n"
    path = write_file(log.replace("\n", "\r\n").encode("utf-16"))
    assert_matches_feed_forward(gk.load(path), best, config)
    assert_matches_feed_forward(gk.load(path, select=5), first, config)


def test_load_rejects_truncated_or_interrupted_printout(write_file, config_file):
    lines = str(make_chain_genome()).splitlines()
    assert collect_errors(write_file("\n".join(lines)[:-9])) == {("damaged", "line 10")}
    assert collect_errors(write_file("\n".join(lines[:5]))) == {("damaged", "line 3")}
    assert collect_errors(write_file("\n".join([*lines[:-1], "Saving...", lines[-1]]))) == {
        ("damaged", "line 11")
    }


def test_invalid_genome_reports_every_path(write_file, config_file):
    genome = make_neat_genome(
        {0: {"bias": math.nan}, 1: {"activation": "sigmod"}},
        {(-1, 0): "x", (9, 1): 1.0, (0, -1): 1.0},
    )
    assert collect_errors(write_file(pickle.dumps(genome)), config=config_file) == {
        ("not-finite", "$.nodes[0].bias"),
        ("unknown-function", "$.nodes[1].activation"),
        ("not-a-number", "$.connections[-1, 0].weight"),
        ("unknown-node", "$.connections[9, 1]"),
        ("connection-into-input", "$.connections[0, -1]"),
    }


def test_invalid_export_reports_every_path(write_file, config):
    data = json.loads(
        export_network_json(neat.nn.FeedForwardNetwork.create(make_chain_genome(), config))
    )
    data["topology"]["num_inputs"] = 4
    data["nodes"].append(data["nodes"][0])
    data["connections"] = [
        {"from": a, "to": b, "weight": 1} for a, b in [(5, 0), (0, 5), (77, 0), (5, 0)]
    ]
    assert collect_errors(write_file(json.dumps(data))) == {
        ("count-mismatch", "$.topology.num_inputs"),
        ("duplicate-id", "$.nodes[6]"),
        ("cycle", "$.connections[0]"),
        ("unknown-node", "$.connections[2]"),
        ("duplicate-id", "$.connections[3]"),
    }
    newer = json.dumps(data | {"format_version": "2.0"})
    assert collect_errors(write_file(newer)) == {("version-too-new", "$.format_version")}


def tanh_activation(x):
    return x


def test_load_rejects_custom_function_under_builtin_name(write_file, config):
    genome = make_chain_genome()
    genome.nodes[5].activation = "tanh"
    config.genome_config.add_activation("tanh", tanh_activation)
    network = neat.nn.FeedForwardNetwork.create(genome, config)
    for content in (
        pickle.dumps((genome, config)),
        pickle.dumps(network),
        export_network_json(network),
    ):
        with pytest.raises(UnsupportedError, match="tanh"):
            gk.load(write_file(content))
        assert gk.load(write_file(content), structure_only=True).hidden == (5,)


def test_spiking_network_loads_only_with_structure_only(write_file, config):
    genome = make_chain_genome()
    for node in genome.nodes:
        genome.nodes[node] = neat.iznn.IZNodeGene(node)
        vars(genome.nodes[node]).update(bias=0.0, a=0.02, b=0.2, c=-65.0, d=8.0)
    network = neat.iznn.IZNN.create(genome, config)
    for content in (
        pickle.dumps(genome),
        pickle.dumps(network),
        export_network_json(network),
        str(genome),
    ):
        with pytest.raises(UnsupportedError, match="spiking"):
            gk.load(write_file(content))
        assert len(gk.load(write_file(content), structure_only=True).connections) == 3


def test_from_neat_python_rejects_wrong_argument_types(config, config_file):
    with pytest.raises(UsageError, match="got dict"):
        gk.from_neat_python({}, config)
    with pytest.raises(UsageError, match="got int"):
        gk.from_neat_python(make_chain_genome(), 3)
    assert compute_outputs(gk.from_neat_python(make_chain_genome(), config_file)) == [8.0, 0.5]


def test_load_does_not_import_neat_python(write_file, config):
    path = write_file(pickle.dumps((make_chain_genome(), config)))
    script = "import sys, genomekit; genomekit.load(sys.argv[1]); sys.exit('neat' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, path], check=False).returncode == 0


def test_network_with_nonzero_state_is_reset_with_warning(config, write_file, get_notices):
    network = neat.nn.RecurrentNetwork.create(make_chain_genome(), config)
    gk.load(write_file(pickle.dumps(network)))
    assert not get_notices()
    network.activate([1.0, 0.0, 1.0])
    converted = gk.load(write_file(pickle.dumps(network)))
    assert "starts reset" in get_notices()
    network.reset()
    assert_same_outputs(converted, network.activate)


def test_load_rejects_config_object(config, write_file):
    with pytest.raises(UsageError, match="from_neat_python"):
        gk.load(write_file(pickle.dumps(make_chain_genome())), config=config)


def test_load_rejects_printout_with_wrapped_genes(write_file):
    lines = [textwrap.fill(line, 60) for line in str(make_chain_genome()).splitlines()]
    with pytest.raises(InvalidError, match=r"line 4.*wrapped"):
        gk.load(write_file("\n".join(lines)))


def test_ambiguous_release_0_93_is_rejected(config):
    with pytest.raises(UsageError, match=r"a checkout labelled 0\.93"):
        gk.from_neat_python(make_chain_genome(), config, release="0.93")


def test_product_of_release_0_91_is_recognised(config):
    network = neat.nn.FeedForwardNetwork.create(make_chain_genome(), config)
    product = SimpleNamespace(__module__="neat.genome", __name__="product")
    network.node_evals = [(*node[:2], product, *node[3:]) for node in network.node_evals]
    assert gk.from_neat_python(network).node_by_id[5].aggregation == "product"


def test_config_with_overlapping_io_ids_is_rejected(config, write_file):
    config.genome_config.output_keys = [0, -1]
    path = write_file(pickle.dumps((make_chain_genome(), config)))
    assert collect_errors(path) == {("duplicate-id", "$[1].genome_config")}


def test_key_mismatches_and_unknown_aggregation_are_reported(config_file, write_file):
    genome = make_chain_genome()
    genome.nodes[5].key, genome.connections[5, 0].key = 6, (5, 1)
    genome.nodes[0].aggregation = "mode"
    assert collect_errors(write_file(pickle.dumps(genome)), config=config_file) == {
        ("bad-value", "$.nodes[5].key"),
        ("bad-value", "$.connections[5, 0].key"),
        ("unknown-function", "$.nodes[0].aggregation"),
    }


def test_export_with_wrong_node_type_is_rejected(config, write_file):
    network = neat.nn.FeedForwardNetwork.create(make_chain_genome(), config)
    document = json.loads(export_network_json(network))
    document["nodes"][0]["type"] = "input"
    assert collect_errors(write_file(json.dumps(document))) == {("bad-value", "$.nodes[0].type")}


def test_network_rejects_options_of_another_kind(config):
    network = neat.nn.FeedForwardNetwork.create(make_chain_genome(), config)
    for options in {"feed_forward": False}, {"dt": 0.1}:
        with pytest.raises(UsageError, match="this network is feedforward"):
            gk.from_neat_python(network, **options)


@pytest.mark.parametrize("has_disabled_gene", [False, True])
def test_release_1_0_keeps_recurrent_connections_with_one_required_end(
    has_disabled_gene, write_file
):
    connections = {(-1, 0): 1.0, (5, 0): 1.0, (6, 5): 1.0, (-2, 1): 1.0, (-1, 6): 1.0}
    genome = make_neat_genome({0: {}, 1: {}, 5: {}, 6: {}}, connections)
    genome.connections[-1, 6].enabled = False
    if not has_disabled_gene:
        del genome.connections[-1, 6]
    options = {"num_inputs": 3, "num_outputs": 2, "feed_forward": False, "release": "1.0.0"}
    converted = gk.load(write_file(pickle.dumps(genome)), **options)
    is_enabled = {(gene.source, gene.target): gene.enabled for gene in converted.connections}
    assert (is_enabled[5, 0], is_enabled[6, 5]) == (True, has_disabled_gene)


def test_release_is_required_if_outputs_differ_after_first_step(write_file):
    # No input reaches output 0. It reads node 5 a step late, which is 0 only in release 1.0.0.
    genome = make_neat_genome({0: {}, 5: {}, 6: {}}, {(6, 5): 1.0, (5, 0): 1.0})
    path = write_file(pickle.dumps(downgrade_genome(genome, "1.0.0")))
    with pytest.raises(UnsettledError, match="release="):
        gk.load(path, num_inputs=1, feed_forward=False)


def test_validate_lists_unevaluated_nodes(config_file, write_file):
    path = write_file(pickle.dumps(make_sourceless_genome()))
    problems = gk.validate(path, config=config_file, release="0.92").problems
    messages = [problem.message for problem in problems if problem.code == "never-evaluated"]
    assert [message.split("node ")[1][0] for message in messages] == ["0", "1", "5"]


def test_cyclic_genome_is_read_as_recurrent_with_warning(write_file, get_notices):
    path = write_file(pickle.dumps(make_neat_genome({0: {}}, {(-1, 0): 1.0, (0, 0): 1.0})))
    assert gk.load(path, num_inputs=1).is_recurrent
    assert "read as a RecurrentNetwork" in get_notices()


def test_network_pickled_with_its_genome_replaces_the_config(write_file):
    config_file = write_file(make_config_text(inputs=9), "config")
    genome = make_chain_genome()
    network = neat.nn.RecurrentNetwork.create(genome, load_neat_config(config_file))
    config_file.unlink()
    assert_same_outputs(gk.load(write_file(pickle.dumps((genome, network)))), network.activate)


def test_each_genome_uses_the_config_in_its_own_container(write_file):
    pairs = []
    for input_count in 3, 4:
        genome = make_chain_genome()
        genome.key = input_count
        pairs.append((genome, load_neat_config(write_file(make_config_text(input_count), "c"))))
    members = gk.load_population(write_file(pickle.dumps(pairs))).members
    assert [member.input_count for member in members] == [3, 4]
