"""Test which config is used for a neat-python genome that was saved without one."""

import pickle
import random
import shlex

import neat
import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError
from tests.corpus import FIXTURE_INPUTS_DIRECTORY, CorpusCase
from tests.formats.readers.assertions import assert_same_outputs
from tests.formats.readers.real_neat import (
    downgrade_genome,
    load_neat_config,
    make_chain_genome,
    make_config_text,
    make_neat_genome,
)


@pytest.mark.parametrize(
    ("name", "config_name"),
    [
        ("config-of-another-genome", "other-config.txt"),
        ("config-with-more-inputs", "other-config.txt"),
        ("config-in-subdirectory", "settings/neat.txt"),
    ],
)
def test_unsupported_config_is_suggested_but_not_used(name, config_name, cli, tmp_path):
    case = CorpusCase(FIXTURE_INPUTS_DIRECTORY / name)
    result = cli("convert", case.file, "-o", tmp_path / "out.json")
    assert (result.exit_code, config_name in result.stderr) == (1, True)
    assert shlex.split(result.stderr.splitlines()[-1])[-2:] == [
        "--config",
        str(case.directory / config_name),
    ]
    case.assert_outputs_match(case.load(num_inputs=2, feed_forward=True))


def test_sibling_config_allows_a_tenth_of_inputs_unread(write_file, get_notices):
    path = write_file(pickle.dumps(make_chain_genome(-9)), "winner.pkl")
    write_file(make_config_text(inputs=8), "too-small")
    write_file(make_config_text(inputs=11), "too-large")
    with pytest.raises(UnsettledError, match="'too-large' beside it has num_inputs = 11"):
        gk.load(path)
    assert gk.load(path, num_inputs=11).input_count == 11
    write_file(make_config_text(inputs=10), "fits")
    assert gk.load(path).input_count == 10
    assert "fits" in get_notices()
    write_file(make_config_text(inputs=9), "also-fits")
    with pytest.raises(UnsettledError, match="also-fits, fits"):
        gk.load(path)
    write_file(make_config_text(inputs=20), "winner.cfg")
    assert gk.load(path).input_count == 20


@pytest.mark.parametrize(("hidden_count", "feed_forward"), [(1, True), (0, False)])
def test_innovation_numbers_prove_unread_inputs(hidden_count, feed_forward, write_file):
    def write_config(input_count):
        text = make_config_text(input_count, feed_forward=feed_forward)
        return write_file(text.replace("num_hidden = 0", f"num_hidden = {hidden_count}"), "config")

    state = random.getstate()
    genome = neat.Population(load_neat_config(write_config(4))).population[1]
    random.setstate(state)
    genome.connections = {key: gene for key, gene in genome.connections.items() if key[0] != -4}
    path = write_file(pickle.dumps(genome), "winner.pkl")
    assert gk.load(path).input_count == 4
    write_config(5)
    with pytest.raises(UnsettledError, match="num_inputs = 5"):
        gk.load(path)


def test_sibling_config_with_too_few_outputs_is_rejected(write_file):
    write_file(make_config_text(outputs=1), "config")
    with pytest.raises(UnsettledError, match="node 1 looks like an output"):
        gk.load(write_file(pickle.dumps(make_chain_genome())))
    cyclic = make_neat_genome({0: {}, 1: {}}, {(-1, 0): 1.0, (-3, 1): 1.0, (1, 1): 1.0})
    with pytest.raises(UnsettledError, match="node 1 looks like an output"):
        gk.load(write_file(pickle.dumps(cyclic)))


def test_recurrent_sibling_config_requires_cycle_or_equal_outputs(write_file):
    config = load_neat_config(write_file(make_config_text(feed_forward=False), "config"))
    flat = make_neat_genome({0: {}, 1: {}}, {(-1, 0): 2.0, (-3, 1): 1.0})
    cyclic = make_chain_genome()
    cyclic.connections |= make_neat_genome({}, {(0, 5): 1.0}).connections
    cyclic.connections[0, 5].enabled = False
    for genome in flat, cyclic:
        network = neat.nn.RecurrentNetwork.create(genome, config)
        assert_same_outputs(gk.load(write_file(pickle.dumps(genome))), network.activate)
    with pytest.raises(UnsettledError, match="'config' has feed_forward = False"):
        gk.load(write_file(pickle.dumps(make_chain_genome())))


def test_option_conflict_error_names_config_file(write_file):
    path, config = (
        write_file(pickle.dumps(make_chain_genome())),
        write_file(make_config_text(), "neat.ini"),
    )
    with pytest.raises(UnsettledError, match=r"'neat\.ini' .* contradicts the option num_inputs=4"):
        gk.load(path, num_inputs=4)
    with pytest.raises(InvalidError, match=r"num_inputs is 4, but neat\.ini has 3 inputs"):
        gk.load(path, config=config, num_inputs=4)


def test_release_is_required_for_activation_missing_from_0_92(write_file):
    write_file(make_config_text(), "config")
    for activation in "relu", "elu":
        nodes = {0: {"activation": activation}, 1: {}, 5: {}}
        genome = downgrade_genome(
            make_neat_genome(nodes, {(-1, 0): 2.0, (5, 0): 3.0, (-3, 1): 1.0}), "0.92"
        )
        structure = gk.load(write_file(pickle.dumps(genome)), structure_only=True)
        assert ("release=" in str(structure.provenance.unresolved)) == (activation == "elu")


def test_config_section_is_selected_by_genome_class(write_file):
    config_file = write_file(
        make_config_text(4) + "[Other]\nnum_inputs = 5\nnum_outputs = 2\n", "c"
    )
    assert (
        gk.load(write_file(pickle.dumps(make_chain_genome())), config=config_file).input_count == 4
    )


@pytest.mark.parametrize(("connection_count", "is_proven"), [(3, False), (4, True)])
def test_four_initial_connections_prove_output_count(connection_count, is_proven, write_file):
    edges = [(-1, 0), (-1, 1), (-2, 0), (-2, 1)][:connection_count]
    genome = make_neat_genome({0: {}, 1: {}}, dict.fromkeys(edges, 1.0))
    for gene in genome.connections.values():
        gene.innovation += 1
    config_file = write_file(make_config_text(2, 1), "config")
    assert gk.validate(write_file(pickle.dumps(genome)), config=config_file).ok != is_proven


def test_cycle_selects_recurrent_sibling_config(write_file):
    write_file(make_config_text(outputs=1), "feed-forward")
    write_file(make_config_text(outputs=1, feed_forward=False), "recurrent")
    genome = make_neat_genome({0: {}}, {(-3, 0): 1.0, (0, 0): 1.0})
    assumptions = gk.load(write_file(pickle.dumps(genome))).provenance.assumptions
    assert "'recurrent'" in assumptions[0]


def test_hidden_directories_are_not_searched(tmp_path, write_file):
    for name in ".hidden", "visible":
        (tmp_path / name).mkdir()
        write_file(make_config_text(), f"{name}/config")
    with pytest.raises(UnsettledError, match=r"--config \S+visible/config'?$"):
        gk.load(write_file(pickle.dumps(make_chain_genome())))
