"""The options for PyTorch-NEAT. `test_real_tools` checks the outputs."""

import pickle

import neat
import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsupportedError, UsageError
from tests.formats.readers import real_neat


@pytest.fixture
def config(write_file):
    return real_neat.load_neat_config(write_file(real_neat.make_config_text(), "config"))


def test_live_genome_delays_hidden_nodes_by_one_call(config):
    options = {"evaluator": "pytorch-neat", "activation": "identity"}
    genome = gk.from_neat_python(real_neat.make_chain_genome(), config, **options)
    assert gk.Network(genome)([[1, 0, 0]] * 2)[:, 0].tolist() == [0.5, 8.0]
    assert genome.provenance.tool == "PyTorch-NEAT"


def test_only_a_cppn_reads_the_functions_of_genes(config):
    genome = real_neat.make_chain_genome()
    genome.nodes[5].activation = "hat"
    assert gk.from_neat_python(genome, config, evaluator="pytorch-neat").input_count == 3
    with pytest.raises(UnsupportedError, match="'hat' is not built into PyTorch-NEAT"):
        gk.from_neat_python(genome, config, evaluator="pytorch-neat-cppn")


def test_cppn_with_a_cycle_is_rejected(config):
    genome = real_neat.make_neat_genome({0: {}, 1: {}, 5: {}}, {(5, 5): 1.0, (5, 0): 1.0})
    with pytest.raises(InvalidError, match="create_cppn fails on a cycle"):
        gk.from_neat_python(genome, config, evaluator="pytorch-neat-cppn")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prune_empty": True}, "prune_empty requires evaluator=pytorch-neat"),
        ({"evaluator": "pytorch-neat", "steps": 2}, "steps requires neat-python's own"),
        ({"evaluator": "pytorch-neat", "activation": "tan"}, "Did you mean 'tanh'"),
    ],
)
def test_options_must_fit_the_evaluator(options, message, config):
    with pytest.raises(UsageError, match=message):
        gk.from_neat_python(real_neat.make_chain_genome(), config, **options)


def test_saved_network_takes_no_evaluator(config, write_file):
    network = neat.nn.FeedForwardNetwork.create(real_neat.make_chain_genome(), config)
    with pytest.raises(UsageError, match="applies to a genome"):
        gk.load(write_file(pickle.dumps(network)), evaluator="pytorch-neat")
