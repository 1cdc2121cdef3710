"""Build a genome from the lines of a genome or a network, in MultiNEAT's text format."""

import re
from dataclasses import dataclass, field
from functools import partial

from genomekit.formats.builder import GenomeBuilder
from genomekit.formats.fields import (
    Fields,
    parse_integer,
    truncate_repr,
)
from genomekit.formats.plugin import Contents, Entry, ImportContext
from genomekit.formats.readers.multineat.evaluation import (
    BIAS,
    HIDDEN,
    INPUT,
    OUTPUT,
    Neuron,
    apply_evaluation,
)
from genomekit.model import Genome

_GENOME_FIELDS = {
    "neuron": "Neuron id type split_y activation a b time_constant bias",
    "link": "Link source target innovation recurrent weight",
}
_NETWORK_FIELDS = {
    "neuron": "neuron type a b time_constant bias activation split_y",
    "connection": "connection source target weight recurrent hebb_rate hebb_pre_rate",
}
# Releases before 0.6 pad each real number to 8 or 18 decimals. Later ones write no trailing zero.
_PADDED_NUMBER = re.compile(r"-?\d+\.\d{7,}0")


@dataclass
class GeneBlock:
    """The tokens and the path of each line of a genome or a network."""

    is_genome: bool
    key: int | None
    path: str
    lines: list[tuple[list[str], str]] = field(default_factory=list)
    fitness: float | None = None
    is_leak_clamped: bool | None = None
    """Whether it is from release 0.6 or later, or None if the format of its numbers decides."""


def build_genome(block: GeneBlock, context: ImportContext) -> Genome:
    """Convert `block`. Raises `InvalidError` for its defects, and records guesses in `context`."""
    builder, neurons = GenomeBuilder("MultiNEAT", context.functions), list[Neuron]()
    field_names = _GENOME_FIELDS if block.is_genome else _NETWORK_FIELDS
    for tokens, path in block.lines if block.is_genome else block.lines[1:]:
        keyword = tokens[0].lower()
        if keyword not in field_names:
            message, hint = f"unknown keyword {truncate_repr(tokens[0])}", " or ".join(field_names)
            builder.add_error("unknown-field", path, message, f"Use {hint}.")
        elif not (fields := builder.parse_tokens(tokens, field_names[keyword], path)):
            continue
        elif keyword == "neuron":
            neurons.append(_read_neuron(builder, {"id": len(neurons), **fields}, path))
        else:
            _add_connection(builder, fields, path)
    builder.raise_problems()
    _assign_roles(builder, neurons, block)
    builder.drop_incoming_connections(set(builder.inputs))
    builder.check_connections(allow_duplicates=True)
    builder.raise_problems()
    sensors, computed = neurons[: len(builder.inputs)], neurons[len(builder.inputs) :]
    bias_ids = {neuron.id for neuron in sensors if neuron.type == BIAS}
    if (is_clamped := block.is_leak_clamped) is None:
        words = (word for tokens, _ in block.lines for word in tokens)
        is_clamped = not any(map(_PADDED_NUMBER.fullmatch, words))
    apply_evaluation(builder, computed, bias_ids, context, is_leak_clamped=is_clamped)
    builder.check_io_nodes(block.path)
    return builder.finish_import(context, key=block.key, fitness=block.fitness)


def _read_neuron(builder: GenomeBuilder, fields: Fields, path: str) -> Neuron:
    node_id = builder.read_integer(fields, "id", path)
    builder.add_node(node_id, path)
    return Neuron(
        id=node_id or 0,
        type=builder.read_count(fields, "type", path, OUTPUT) or HIDDEN,
        activation_code=builder.read_integer(fields, "activation", path) or 0,
        a=builder.read_number(fields, "a", path),
        b=builder.read_number(fields, "b", path),
        time_constant=builder.read_number(fields, "time_constant", path),
        bias=builder.read_number(fields, "bias", path),
        path=path,
    )


def _add_connection(builder: GenomeBuilder, fields: Fields, path: str) -> None:
    source, target = (builder.read_integer(fields, name, path) for name in ("source", "target"))
    weight = builder.read_number(fields, "weight", path)
    innovation = parse_integer(fields.get("innovation"))
    builder.add_connection(source, target, weight, path, innovation=innovation)


def _assign_roles(builder: GenomeBuilder, neurons: list[Neuron], block: GeneBlock) -> None:
    """Set the inputs, with the bias, and the outputs. MultiNEAT finds both by index."""
    builder.inputs = [neuron.id for neuron in neurons if neuron.type in (INPUT, BIAS)]
    builder.outputs = [neuron.id for neuron in neurons if neuron.type == OUTPUT]
    if not block.is_genome and block.lines:
        tokens, path = block.lines[0]
        if counts := builder.parse_tokens(tokens, "inputs outputs", path):
            builder.check_count(counts, "inputs", path, len(builder.inputs), "input neurons")
            builder.check_count(counts, "outputs", path, len(builder.outputs), "output neurons")
    for neuron, expected_id in zip(neurons, [*builder.inputs, *builder.outputs], strict=False):
        if neuron.id != expected_id:
            message = f"expected neuron {expected_id} at this index, got neuron {neuron.id}"
            hint = "List the inputs and the bias, then the outputs, then the hidden neurons."
            builder.add_error("bad-value", neuron.path, message, hint)
            break
    builder.check_io_nodes(block.path)


def list_entries(blocks: list[GeneBlock]) -> Contents:
    """Return one entry for each of `blocks`."""
    return Contents(
        [
            Entry(index, partial(build_genome, block), block.fitness, block.key)
            for index, block in enumerate(blocks)
        ]
    )
