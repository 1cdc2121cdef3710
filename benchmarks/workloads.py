"""Benchmark genomes, their neat-python equivalents, and the pendulum in plain Python."""

import math
from functools import cache, partial
from random import Random
from types import SimpleNamespace

import neat

import genomekit as gk
from genomekit.graph import edits
from genomekit.graph.table import GenomeTable
from genomekit.tasks.control.pendulum.cart import EPISODE_STEPS


def grow_genome(seed, hidden_count, inputs=5, outputs=1, *, activation="relu", recurrent=False):
    """Return a genome grown by mutation, with about three connections per hidden node."""
    rng = Random(seed)
    output_ids = range(inputs, inputs + outputs)
    genome = gk.Genome(
        inputs=range(inputs),
        outputs=output_ids,
        nodes=[
            *map(gk.Node, range(inputs)),
            *(gk.Node(node, activation="tanh") for node in output_ids),
        ],
        connections=[gk.Connection(a, b, rng.gauss()) for a in range(inputs) for b in output_ids],
    )
    table = GenomeTable.from_genome(genome)
    for _ in range(hidden_count):
        connection_index = rng.randrange(table.connection_count)
        edits.split_connection(table, connection_index, gk.Activation(activation))
        for _ in range(rng.choice([1, 2])):
            edits.add_connection(table, rng, rng.gauss())
        edits.change_value(table, rng, rng.gauss())
    genome = table.to_genome()
    if not recurrent:
        return genome
    return genome.replace(
        connections=[
            gk.Connection(c.source, c.target, c.weight, delayed=c.source >= inputs)
            for c in genome.connections
        ]
    )


@cache
def _make_genome_config(inputs, outputs):
    return SimpleNamespace(
        input_keys=[-1 - index for index in range(inputs)],
        output_keys=list(range(outputs)),
        activation_defs=neat.activations.ActivationFunctionSet(),
        aggregation_function_defs=neat.aggregations.AggregationFunctionSet(),
    )


def build_neat_network(genome):
    """Return neat-python's own network for `genome`."""
    return prepare_neat_network(genome)()


def prepare_neat_network(genome):
    """Return neat-python's `create`, bound to a genome of its own that equals `genome`."""
    config = _make_genome_config(genome.input_count, genome.output_count)
    neat_keys = dict(zip(genome.inputs, config.input_keys, strict=True))
    neat_keys |= {node: index for index, node in enumerate((*genome.outputs, *genome.hidden))}
    neat_genome = neat.DefaultGenome(0)
    for node in genome.nodes:
        if neat_keys[node.id] >= 0:
            gene = neat_genome.nodes[neat_keys[node.id]] = neat.genes.DefaultNodeGene(
                neat_keys[node.id]
            )
            scale = {"tanh": 2.5, "sigmoid": 5.0}.get(node.activation.shape, 1.0)
            gene.bias, gene.response = node.bias / scale, 1 / scale
            gene.activation, gene.aggregation = node.activation.shape, "sum"
    for innovation, connection in enumerate(genome.connections):
        pair = neat_keys[connection.source], neat_keys[connection.target]
        gene = neat_genome.connections[pair] = neat.genes.DefaultConnectionGene(
            pair, innovation=innovation
        )
        gene.weight, gene.enabled = connection.weight, connection.enabled
    network_type = neat.nn.RecurrentNetwork if genome.is_recurrent else neat.nn.FeedForwardNetwork
    return partial(network_type.create, neat_genome, SimpleNamespace(genome_config=config))


def score_neat_network(network, steps=EPISODE_STEPS):
    """Return the `centred` score, by the tight loop that a neat-python user would write."""
    x = v = spin = score = 0.0
    angle, dt, activate = math.pi, 1 / 60, network.activate
    sin, cos = math.sin(angle), math.cos(angle)
    for _ in range(steps):
        (action,) = activate((x / 2.5, sin, cos, spin / 10, v / 8))
        new_x = max(-2.5, min(2.5, x + 8 * max(-1.0, min(1.0, action)) * dt))
        new_v = (new_x - x) / dt
        spin = max(-30.0, min(30.0, spin + (9.81 * sin - 0.05 * spin) * dt - (new_v - v) * cos))
        x, v, angle = new_x, new_v, angle + spin * dt
        sin, cos = math.sin(angle), math.cos(angle)
        if cos > 0.9:
            score += dt / (1 + abs(spin)) * (1 - abs(x) / 2.5)
    return score
