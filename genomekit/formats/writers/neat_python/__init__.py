"""A genome pickle and a config that neat-python 2 can run and evolve, written without it."""

import math
import pickle
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from genomekit.codegen.plan import build_plan
from genomekit.errors import MissingDependencyError
from genomekit.formats.dropped_fields import list_dropped_fields
from genomekit.formats.plugin import Export, Format
from genomekit.formats.save import add_checksum_comment
from genomekit.formats.writers.neat_python.compiler import GeneCompiler
from genomekit.graph.conversion import to_genome
from genomekit.model import Genome, Model
from genomekit.model.arrays import FloatArray

_CONFIG = """\
# Run the genome with neat.nn.{network_class}.create(genome, config).
# Only num_inputs, num_outputs and feed_forward affect its outputs; the rest steers evolution.

[NEAT]
pop_size               = 150
fitness_criterion      = max
fitness_threshold      = inf
no_fitness_termination = True
reset_on_extinction    = False

[DefaultGenome]
num_inputs         = {input_count}
num_outputs        = {output_count}
feed_forward       = {feed_forward}
num_hidden         = 0
initial_connection = full_direct

conn_add_prob              = 0.2
conn_delete_prob           = 0.1
node_add_prob              = 0.1
node_delete_prob           = 0.05
single_structural_mutation = False
structural_mutation_surer  = default

compatibility_disjoint_coefficient = 1.0
compatibility_weight_coefficient   = 0.5

enabled_default           = True
enabled_mutate_rate       = 0.01
enabled_rate_to_true_add  = 0.0
enabled_rate_to_false_add = 0.0
{attributes}
[DefaultSpeciesSet]
compatibility_threshold = 3.0

[DefaultStagnation]
species_fitness_func = max
max_stagnation       = 20
species_elitism      = 2

[DefaultReproduction]
elitism            = 2
survival_threshold = 0.2
min_species_size   = 2
"""

_STRING_ATTRIBUTE = """
{name}_default     = {default}
{name}_options     = {options}
{name}_mutate_rate = 0.0
"""

_FLOAT_ATTRIBUTE = """
{name}_init_type    = gaussian
{name}_init_mean    = {mean}
{name}_init_stdev   = {stdev}
{name}_min_value    = -{limit}
{name}_max_value    = {limit}
{name}_mutate_power = {power}
{name}_mutate_rate  = {mutate_rate}
{name}_replace_rate = {replace_rate}
"""

_MUTABLE = {"mean": 0.0, "stdev": 1.0, "power": 0.3, "mutate_rate": 0.6, "replace_rate": 0.02}
_FIXED = dict.fromkeys(_MUTABLE, 0.0) | {"mean": 1.0}

type _GeneState = dict[str, Any]


def _write_genome(model: Model, _: Mapping[str, Any]) -> Export:
    """Return the pickle of `model`, with its config. Raises `ExportError` naming a node."""
    genome = to_genome(model)
    plan = build_plan(genome)
    compiler = GeneCompiler(plan)
    nodes = {
        key: {
            "key": key,
            "bias": x.bias,
            "response": x.response,
            "activation": function,
            "aggregation": x.aggregation,
            "time_constant": 1.0,
        }
        for key, (function, x) in sorted(compiler.backend.genes.items())
    }
    connections = _build_connection_genes(genome, compiler)
    network_class = "RecurrentNetwork" if plan.has_state else "FeedForwardNetwork"
    config = _CONFIG.format(
        network_class=network_class,
        input_count=genome.input_count,
        output_count=genome.output_count,
        feed_forward=not plan.has_state,
        attributes=_format_attributes(list(nodes.values()), connections.values()),
    ).encode()
    state = {
        "key": _pickle_value(genome.key or 0),
        "fitness": _pickle_value(genome.fitness),
        "nodes": _pickle_genes("DefaultNodeGene", nodes),
        "connections": _pickle_genes("DefaultConnectionGene", connections),
    }
    genome_object = _pickle_object("neat.genome", "DefaultGenome", _pickle_dict(state))
    data = pickle.PROTO + b"\x02" + genome_object + pickle.STOP
    return Export(
        data,
        companions={".cfg": add_checksum_comment(config)},
        dropped=list_dropped_fields(model, {"key", "fitness", "innovation"}),
        run=partial(_run_genome, data, config, network_class),
    )


def _build_connection_genes(
    genome: Genome, compiler: GeneCompiler
) -> dict[tuple[int, int], _GeneState]:
    """Return the genes by key. They keep their innovation numbers, which crossover aligns by."""
    keys = {
        c.innovation: (compiler.keys[c.source], compiler.keys[c.target])
        for c in genome.connections
        if c.innovation is not None
    }
    innovations = {key: innovation for innovation, key in keys.items()}
    unused_innovations = count(max(keys, default=0) + 1)
    genes = {}
    for target, (_, x) in compiler.backend.genes.items():
        for source, weight in x.weights.items():
            key = source, target
            innovation = innovations[key] if key in innovations else next(unused_innovations)
            genes[key] = {"key": key, "innovation": innovation, "weight": weight, "enabled": True}
    return genes


def _format_attributes(nodes: list[_GeneState], connections: Iterable[_GeneState]) -> str:
    text = ""
    for name in ("activation", "aggregation"):
        values = [node[name] for node in nodes]
        options = sorted(set(values))
        text += _STRING_ATTRIBUTE.format(
            name=name, default=max(options, key=values.count), options=" ".join(options)
        )
    for name, genes in (("weight", connections), ("bias", nodes), ("response", nodes)):
        magnitude = max((abs(gene[name]) for gene in genes), default=0)
        limit = float(max(30, 2 * math.ceil(magnitude)))  # Mutation clips values to this limit.
        settings = _FIXED if name == "response" else _MUTABLE
        text += _FLOAT_ATTRIBUTE.format(name=name, limit=limit, **settings)
    return text


# `pickle` rejects a class that it cannot import, so these functions emit the opcodes directly.


def _pickle_value(value: object) -> bytes:
    return pickle.dumps(value, protocol=2)[2:-1]


def _pickle_dict(pickled_values: Mapping[Any, bytes]) -> bytes:
    items = (_pickle_value(key) + value + pickle.SETITEM for key, value in pickled_values.items())
    return pickle.EMPTY_DICT + b"".join(items)


def _pickle_object(module: str, class_name: str, state: bytes) -> bytes:
    cls = pickle.GLOBAL + f"{module}\n{class_name}\n".encode()
    return cls + pickle.EMPTY_TUPLE + pickle.NEWOBJ + state + pickle.BUILD


def _pickle_genes(class_name: str, states: Mapping[Any, _GeneState]) -> bytes:
    pickle_gene = partial(_pickle_object, "neat.genes", class_name)
    return _pickle_dict({key: pickle_gene(_pickle_value(state)) for key, state in states.items()})


def _run_genome(
    data: bytes, config_text: bytes, network_class: str, rows: FloatArray
) -> FloatArray:
    try:
        neat = import_module("neat")
        import_module("neat.export")  # Added in 1.1, with the current evaluation semantics.
    except ImportError:
        raise MissingDependencyError("neat-python 1.1 or later is not installed") from None
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "config")
        path.write_bytes(config_text)
        classes = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        config = neat.Config(neat.DefaultGenome, *classes, str(path))
    genome = pickle.loads(data)  # Safe: `_write_genome` generated these bytes.
    network = getattr(neat.nn, network_class).create(genome, config)
    outputs = np.full((len(rows), config.genome_config.num_outputs), np.nan)
    for index, row in enumerate(rows.tolist()):
        with suppress(OverflowError):  # Its square and cube raise where ours return infinity.
            outputs[index] = network.activate(row)
    return outputs


FORMATS = [
    Format(
        name="neat-python",
        summary="a genome pickle for neat-python 2, with its config beside it as .cfg",
        write=_write_genome,
        extensions=(".pkl",),
    )
]
