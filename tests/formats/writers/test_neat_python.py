import copy
import itertools
import random
import subprocess
import sys
from dataclasses import replace

import neat
import numpy as np
import pytest

import genomekit as gk
from genomekit import Activation, Connection, Genome, Node
from genomekit.errors import ExportError, FileError, UsageError
from genomekit.formats.readers.neat_python.functions import ACTIVATIONS
from genomekit.model import ACTIVATION_FUNCTIONS
from tests.formats.writers.runtimes import create_neat_network, load_neat, run_neat
from tests.networks import (
    make_random_genome,
    make_random_layered_model,
    make_random_rows,
    make_xor_genome,
)

INEXPRESSIBLE = {"atan", "asinh", "sqrt_abs", "schraudolph_sigmoid"}
EXPRESSIBLE = [shape for shape in ACTIVATION_FUNCTIONS if shape not in INEXPRESSIBLE]


def assert_export_matches(model, path, rows):
    assert gk.save(model, path, format="neat-python").agreement
    np.testing.assert_allclose(run_neat(path, rows), gk.Network(model)(rows), rtol=1e-9, atol=1e-9)


def make_single_node_genome(activation):
    nodes = [Node(0), Node(7, None, activation)]
    return Genome(inputs=[0], outputs=[7], nodes=nodes, connections=[Connection(0, 7, 1.0)])


def make_synchronous_genome(seed, shapes):
    """Return a genome whose nodes update synchronously, like a neat-python recurrent network."""
    genome = make_random_genome(seed, gates=False, aggregations=["sum"])
    rng = random.Random(seed)
    nodes = [
        Node(node.id)
        if node.id in genome.inputs
        else replace(
            node,
            activation=Activation(rng.choice(shapes), rng.uniform(-2, 2), 0.1)
            if node.id in genome.outputs
            else Activation(rng.choice(shapes), 0.7, out_scale=1.5, out_shift=-0.4),
        )
        for node in genome.nodes
    ]
    connections = [
        replace(c, delayed=c.source not in genome.inputs or rng.random() < 0.3)
        for c in genome.connections
    ]
    loop = Connection(genome.outputs[0], genome.outputs[0], 0.3, delayed=True)
    return genome.replace(nodes=nodes, connections=[*connections, loop])


@pytest.mark.parametrize("seed", range(40))
def test_export_matches_feed_forward_genome(seed, tmp_path):
    genome = make_random_genome(seed, hidden_count=10, shapes=EXPRESSIBLE)
    assert_export_matches(genome, tmp_path / "net.pkl", make_random_rows(seed, 10, 3))


@pytest.mark.parametrize("seed", range(15))
def test_export_matches_recurrent_genome(seed, tmp_path):
    genome = make_synchronous_genome(
        seed, ["tanh", "sigmoid", "relu", "gaussian", "identity", "elu"]
    )
    assert_export_matches(genome, tmp_path / "net.pkl", make_random_rows(seed, 10, 3))


@pytest.mark.parametrize("shape", sorted(set(EXPRESSIBLE) - {"log"}))
def test_export_matches_beyond_neat_python_clamps(shape, tmp_path):
    rows = np.array([[-300.0], [-61], [-1], [-1e-12], [0], [1e-12], [0.3], [13], [61], [300]])
    assert_export_matches(make_single_node_genome(shape), tmp_path / "net.pkl", rows)


def test_export_matches_softmax_model(tmp_path):
    rows = np.linspace(-400, 400, 21)[:, None]
    assert_export_matches(
        make_random_layered_model(0, (1, 4, 3), softmax=True), tmp_path / "b.pkl", rows
    )


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_neat_python_function_exports_as_one_unchanged_gene(name, tmp_path):
    genome = make_single_node_genome(ACTIVATIONS[name])
    genome = genome.replace(
        nodes=[Node(0), replace(genome.nodes[1], bias=0.3, response=0.7)],
        connections=[Connection(0, 7, -1.25, innovation=41)],
    )
    gk.save(genome, tmp_path / "net.pkl")
    neat_genome, _ = load_neat(tmp_path / "net.pkl")
    [node], [connection] = neat_genome.nodes.values(), neat_genome.connections.values()
    assert (node.activation, node.bias, node.response) == (name, 0.3, 0.7)
    assert (connection.key, connection.weight, connection.innovation) == ((-1, 0), -1.25, 41)


SELF_LOOP = Connection(7, 7, 0.5, delayed=True)


@pytest.mark.parametrize(
    "genome",
    [
        *map(make_single_node_genome, [*sorted(INEXPRESSIBLE), "log"]),
        make_single_node_genome("tanh").replace(connections=[SELF_LOOP], steps=2),
        make_single_node_genome("step").replace(connections=[SELF_LOOP]),
        make_single_node_genome(Activation("tanh", out_scale=2.0)).replace(connections=[SELF_LOOP]),
        make_single_node_genome("tanh").replace(nodes=[Node(0), Node(7, start=1)]),
    ],
)
def test_export_error_names_inexpressible_node(genome, tmp_path):
    with pytest.raises(ExportError, match="node 7"):
        gk.save(genome, tmp_path / "net.pkl")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("genome", [make_xor_genome(), make_synchronous_genome(0, ["tanh"])])
def test_exported_genome_can_seed_evolution(genome, tmp_path):
    gk.save(genome, tmp_path / "net.pkl")
    seed, config = load_neat(tmp_path / "net.pkl")
    config.pop_size = 30
    state = random.getstate()
    population = neat.Population(config, seed=1)
    for key in population.population:
        population.population[key] = copy.deepcopy(seed)
        population.population[key].key = key
    config.genome_config.node_indexer = itertools.count(max(seed.nodes) + 1)
    tracker = population.reproduction.innovation_tracker
    tracker.global_counter = max(gene.innovation for gene in seed.connections.values())
    population.species.speciate(config, population.population, 0)
    scores = []

    def evaluate_genomes(genomes, config):
        for _, member in genomes:
            output = create_neat_network(member, config).activate([0.5] * genome.input_count)[0]
            member.fitness = -abs(output + 0.7)
        scores.append(max(member.fitness for _, member in genomes))

    population.run(evaluate_genomes, 12)
    random.setstate(state)
    assert scores[-1] > scores[0]


def test_export_never_replaces_edited_config(tmp_path):
    path, config = tmp_path / "net.pkl", tmp_path / "net.cfg"
    gk.save(make_single_node_genome("tanh"), path)
    gk.save(make_xor_genome(), path)  # An unedited generated config may be replaced.
    with pytest.raises(UsageError, match="input"):
        gk.save(make_xor_genome(), path, keep=[config])
    with pytest.raises(FileError, match="would be replaced"):  # It belongs to net.pkl.
        gk.save(make_single_node_genome("tanh"), tmp_path / "net.pickle", format="neat-python")
    config.write_text(config.read_text().replace("= 150", "= 500"))
    before = path.read_bytes(), config.read_bytes()
    with pytest.raises(FileError, match=r"net\.cfg would be replaced"):
        gk.save(make_single_node_genome("tanh"), path)
    assert (path.read_bytes(), config.read_bytes()) == before
    with pytest.raises(UsageError, match="path of a companion file"):
        gk.save(make_xor_genome(), tmp_path / "other.cfg", format="neat-python")


def test_export_works_without_neat_python(tmp_path):
    gk.save(make_xor_genome(), tmp_path / "xor.json")
    code = (
        "import sys; sys.modules['neat'] = None; import genomekit as gk;"
        "print(gk.save(gk.load('xor.json'), 'xor.pkl'))"
    )
    assert "not checked" in subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, text=True
    )
    assert run_neat(tmp_path / "xor.pkl", np.array([[0, 1], [1, 1]])).tolist() == [[1], [0]]
