"""Read the text genomes of Stanley's NEAT in C++ and of goNEAT."""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from genomekit.formats.activations import (
    CLIP,
    STEP_FROM_ZERO,
    ZERO,
    build_activation_table,
    make_bipolar,
)
from genomekit.formats.builder import GenomeBuilder
from genomekit.formats.containers.source import Source
from genomekit.formats.fields import (
    FieldValidator,
    parse_fitness,
    parse_integer,
    parse_token,
    truncate_repr,
)
from genomekit.formats.plugin import Contents, Entry, Format, ImportContext, StepCount
from genomekit.graph.algorithms import build_digraph
from genomekit.model import Activation, Genome
from genomekit.options import CaseInsensitive, Number, Options

_SLOPE, _SHIFT = 4.924273, 2.4621365

ACTIVATIONS = build_activation_table(
    SigmoidSteepenedActivation=Activation("sigmoid", in_scale=_SLOPE),
    SigmoidPlainActivation="sigmoid",
    SigmoidReducedActivation=Activation("sigmoid", in_scale=0.5),
    SigmoidBipolarActivation=make_bipolar("sigmoid", _SLOPE),
    SigmoidLeftShiftedActivation=Activation("sigmoid", in_shift=_SHIFT),
    SigmoidLeftShiftedSteepenedActivation=Activation("sigmoid", _SLOPE, _SHIFT),
    SigmoidRightShiftedSteepenedActivation=Activation("sigmoid", _SLOPE, -_SHIFT),
    SigmoidApproximationActivation=Activation("quad", in_scale=0.25),
    SigmoidSteepenedApproximationActivation="quad",
    SigmoidInverseAbsoluteActivation=Activation("softsign", out_scale=0.5, out_shift=0.5),
    TanhActivation=Activation("tanh", in_scale=0.9),
    GaussianActivation="gaussian",
    GaussianBipolarActivation=make_bipolar("gaussian", 2.5),
    SineActivation=Activation("sin", in_scale=2.0),
    LinearActivation="identity",
    LinearAbsActivation="abs",
    LinearClippedActivation=CLIP,
    NullActivation=ZERO,
    SignActivation="sign",
    StepActivation=STEP_FROM_ZERO,
)
_DEFAULT_ACTIVATION = Activation("sigmoid", in_scale=_SLOPE, name="sigmoid")
_HIDDEN, _INPUT, _OUTPUT, _BIAS = range(4)
_NODE_FIELDS = "node id trait kind role"
_GENE_FIELDS = "gene trait source target weight recurrent innovation mutation enabled"
# MultiNEAT also writes `GenomeStart`, but follows it with `Neuron`.
_GENOME_START = re.compile(r"(?im)(?:^|\*/)[ \t]{0,80}genomestart[ \t]+-?\d++(?!\s+neuron\s)")


class NeatTextOptions(Options):
    """What the experiment's code determines, and its files do not store."""

    steps: StepCount | Annotated[Literal["depth"], CaseInsensitive] | None = Field(
        None, description="Activations per call, or depth for one feed-forward pass."
    )
    bias_value: Number | None = Field(
        None, description="The value of the bias node: 1 in most experiments."
    )


@dataclass
class _GenomeBlock:
    """The tokens and the path of each line between `genomestart` and `genomeend`."""

    key: int | None
    fitness: float | None
    path: str
    lines: list[tuple[list[str], str]] = field(default_factory=list)


def _is_neat_text(source: Source) -> bool:
    if not source.head or source.head.startswith(("<", "{")):
        return False
    return _GENOME_START.search(source.head) is not None


def _read_file(source: Source, context: ImportContext) -> Contents:
    validator, blocks = FieldValidator(), []
    block, fitness, is_in_comment = None, None, False
    for line_number, line in enumerate(source.text.splitlines(), 1):
        if is_in_comment or "/*" in line:
            if match := re.search(r"Organism #\d+ Fitness: (\S+)", line):
                fitness = parse_fitness(parse_token(match[1]))
            prefix = "" if is_in_comment else line.partition("/*")[0]
            is_in_comment = "*/" not in line
            line = f"{prefix} {'' if is_in_comment else line.rpartition('*/')[2]}"
        tokens, path = line.split(), f"line {line_number}"
        keyword = tokens[0].lower() if tokens else ""
        if keyword == "genomestart":
            _check_block_closed(validator, block)
            block = _GenomeBlock(parse_integer(parse_token("".join(tokens[1:2]))), fitness, path)
            blocks.append(block)
        elif keyword == "genomeend" or (block is None and keyword in ("node", "gene")):
            if block is None:
                hint = "Restore the genomestart line above it."
                validator.add_error("damaged", path, "this line is outside any genome", hint)
            block = fitness = None
        elif block and tokens:
            block.lines.append((tokens, path))
    _check_block_closed(validator, block)
    validator.raise_problems()
    return Contents([Entry(i, partial(_build_genome, b), b.fitness) for i, b in enumerate(blocks)])


def _check_block_closed(validator: FieldValidator, open_block: _GenomeBlock | None) -> None:
    if open_block:
        message = "this genome is truncated: it has no genomeend"
        hint = "Copy the file again, or remove the genome."
        validator.add_error("damaged", open_block.path, message, hint)


def _build_genome(block: _GenomeBlock, context: ImportContext) -> Genome:
    # Only goNEAT ends a line with the name of an activation.
    is_goneat = any(tokens[-1][0].isalpha() for tokens, _ in block.lines)
    builder = GenomeBuilder("goNEAT" if is_goneat else "NEAT C++", context.functions)
    bias_ids = set[int]()
    for tokens, path in block.lines:
        if tokens[0].lower() == "node":
            _add_node(builder, tokens, path, bias_ids)
        elif tokens[0].lower() == "gene":
            _add_connection(builder, tokens, path)
        elif tokens[0].lower() != "trait":
            message = f"unknown keyword {truncate_repr(tokens[0])}"
            builder.add_error("unknown-field", path, message, "Use trait, node or gene.")
    sensor_ids = bias_ids.union(builder.inputs)
    builder.check_io_nodes(block.path)
    builder.drop_incoming_connections(sensor_ids)
    builder.check_connections(allow_duplicates=True)
    builder.flush_problems(context)

    _set_bias_value(builder, bias_ids, context)
    step_count = _resolve_step_count(builder, sensor_ids, context)
    reachable_ids = builder.find_reachable_nodes(sensor_ids)
    inactive_output_ids = [node_id for node_id in builder.outputs if node_id not in reachable_ids]
    if inactive_output_ids:
        context.record_assumption(
            f"no sensor reaches output node {inactive_output_ids[0]}: {builder.tool} fails, "
            "and genomekit outputs 0"
        )
    builder.zero_nodes(builder.nodes.keys() - reachable_ids)
    if step_count:
        _set_start_steps(builder, sensor_ids)
        builder.make_synchronous(sensor_ids)
        if inactive_output_ids:
            # Each activation loops until all outputs are active, or until this limit.
            builder.steps = step_count * (20 if is_goneat else 19)
        else:
            builder.steps = step_count
            builder.warmup = max(builder.nodes[node_id]["start"] for node_id in builder.outputs)
    return builder.finish_import(context, key=block.key, fitness=block.fitness)


def _add_node(builder: GenomeBuilder, tokens: list[str], path: str, bias_ids: set[int]) -> None:
    has_activation = len(tokens) > 5
    field_names = f"{_NODE_FIELDS} activation" if has_activation else _NODE_FIELDS
    fields = builder.parse_tokens(tokens, field_names, path)
    if not fields:
        return
    node_id = builder.read_integer(fields, "id", path)
    role = builder.read_integer(fields, "role", path)
    is_sensor = builder.read_boolean(fields, "kind", path)
    if role is not None and role not in ((_INPUT, _BIAS) if is_sensor else (_HIDDEN, _OUTPUT)):
        message = f"role {role} is invalid for a node of kind {is_sensor:d}"
        hint = "Sensors (kind 1) have role 1 or 3, and neurons (kind 0) have role 0 or 2."
        builder.add_error("bad-value", f"{path}, role", message, hint)
    if is_sensor:
        builder.add_node(node_id, path)
    elif has_activation:
        activation = builder.resolve_activation(tokens[5], ACTIVATIONS, path)
        builder.add_node(node_id, path, activation=activation)
    else:
        builder.add_node(node_id, path, activation=_DEFAULT_ACTIVATION)
    if node_id is not None and role in (_INPUT, _OUTPUT):
        (builder.inputs if role == _INPUT else builder.outputs).append(node_id)
    elif node_id is not None and role == _BIAS:
        bias_ids.add(node_id)


def _add_connection(builder: GenomeBuilder, tokens: list[str], path: str) -> None:
    if fields := builder.parse_tokens(tokens, _GENE_FIELDS, path):
        source, target = (builder.read_integer(fields, name, path) for name in ("source", "target"))
        weight = builder.read_number(fields, "weight", path)
        enabled = builder.read_boolean(fields, "enabled", path)
        innovation = parse_integer(fields["innovation"])
        builder.add_connection(source, target, weight, path, enabled=enabled, innovation=innovation)


def _set_bias_value(builder: GenomeBuilder, bias_ids: set[int], context: ImportContext) -> None:
    for node_id in bias_ids:
        builder.nodes[node_id] = {"label": "bias", "bias": context.options.get("bias_value", 1.0)}
    is_bias_used = any(source in bias_ids for source, _ in builder.list_edges())
    if is_bias_used and "bias_value" not in context.options:
        context.record_guess(
            "the genome does not store the value of its bias node (guessed 1)",
            "Pass --option bias_value=1 for most experiments, or 0.5 for the double pole.",
            bias_value=1,
        )


def _resolve_step_count(
    builder: GenomeBuilder, sensor_ids: set[int], context: ImportContext
) -> int | None:
    """Return the activations per call, or None for one feed-forward pass."""
    steps: int | str | None = context.options.get("steps")
    if isinstance(steps, int):
        return steps
    if builder.find_cycle():
        context.record_guess(
            "the genome has a cycle, and does not store its activations per call (guessed 1)",
            "Pass their number: --option steps=1 for the double pole and the maze, or the "
            "network's depth for goNEAT's single pole.",
            steps=1,
        )
        return 1
    if steps is None and builder.has_non_sensor_source(sensor_ids):
        context.record_guess(
            "the genome does not store its activations per call (guessed one feed-forward pass)",
            "Pass --option steps=depth for such a pass, as in XOR and goNEAT's single pole, or "
            "steps=1 for the double pole and the maze.",
            steps="depth",
        )
    return None


def _set_start_steps(builder: GenomeBuilder, sensor_ids: set[int]) -> None:
    """Set each node's `start` to the pass in which the tool first marks it active.

    The mark reaches a node later in the list within a pass, and an earlier node in the next pass.
    """
    import networkx as nx

    indexes = {node_id: index for index, node_id in enumerate(builder.nodes)}
    indexes |= dict.fromkeys(sensor_ids, -1)
    start_steps = nx.multi_source_dijkstra_path_length(
        build_digraph(sensor_ids, builder.list_edges()),
        sensor_ids,
        weight=lambda source, target, _: int(indexes[source] > indexes[target]),
    )
    for node_id, start_step in start_steps.items():
        builder.nodes[node_id]["start"] = start_step


FORMATS = [
    Format(
        name="neat-text",
        summary="a genome or population of Stanley's NEAT or goNEAT, as plain text",
        detect=_is_neat_text,
        resembles=lambda source: source.head.startswith(("/* Species", "/* Organism")),
        read=_read_file,
        read_options=NeatTextOptions,
    )
]
