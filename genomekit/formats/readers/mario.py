"""Read the `.pool` files of MarI/O.

Node ids start at 1 with the inputs, then the bias, then the hidden nodes. Output `o` has the id
`MaxNodes + o`. A genome lists only connections, so the sizes follow from the ids of the whole pool.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import Annotated, NamedTuple

from pydantic import Field

from genomekit.errors import InvalidError, UsageError
from genomekit.formats.builder import GenomeBuilder, PendingConnection
from genomekit.formats.containers.source import Source
from genomekit.formats.fields import FieldValidator, parse_token, truncate_repr
from genomekit.formats.plugin import (
    MAX_IO_COUNT,
    Contents,
    Entry,
    Format,
    ImportContext,
    IoCountOptions,
)
from genomekit.model import Activation, Genome
from genomekit.options import CommaSeparated

_SIGMOID = Activation("sigmoid", in_scale=4.9, out_scale=2.0, out_shift=-1.0, name="sigmoid")
_DEFAULT_INPUT_COUNT = 13 * 13
_DEFAULT_MAX_NODES = 1_000_000
_BUTTONS_BY_COUNT = {
    8: ("A", "B", "X", "Y", "Up", "Down", "Left", "Right"),
    6: ("A", "B", "Up", "Down", "Left", "Right"),
}
_MIN_CONCLUSIVE_CONNECTIONS = 100
"""With this many distinct random connections into outputs, every output has one."""

# The pool's and the first species' three numbers each, a genome's two, and its mutation rates.
_HEADER = re.compile(r"(?:-?\d\S{0,30}\s+){8}(?:[A-Za-z]\w{0,30}\s+\S{1,30}\s+){1,50}done\b")


class MarioOptions(IoCountOptions):
    """What the script determines, and the pool does not store."""

    update_order: Annotated[list[int], CommaSeparated] | None = Field(
        None, description="Node ids in the order of Lua's `pairs`; by default ascending."
    )


class _GenomeRecord(NamedTuple):
    fitness: float
    max_neuron: int
    connections: list[PendingConnection]


class _PoolLayout(NamedTuple):
    """What the ids of all genomes show."""

    min_bias_id: int
    max_bias_id: int
    max_nodes: int
    max_output_number: int
    is_output_count_certain: bool


class _PoolParser(FieldValidator):
    """Reads whitespace-separated tokens, as the script does. The first error is raised."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._path = "line 1"
        self._tokens = self._iterate_tokens(text)

    def parse_pool(self) -> tuple[int, list[_GenomeRecord]]:
        """Return the generation and the genomes of all species."""
        generation, records = self._take_integer("generation"), []
        self._take_number("maxFitness")
        for _ in range(self._take_integer("species count")):
            self._take_number("topFitness")
            self._take_number("staleness")
            records += [self._parse_genome() for _ in range(self._take_integer("genome count"))]
        if token := next(self._tokens, None):
            message = f"expected the end of the file, got {truncate_repr(token)}"
            hint = "Correct the counts of species, genomes and genes."
            raise InvalidError.from_problem("count-mismatch", self._path, message, hint)
        return generation, records

    def _parse_genome(self) -> _GenomeRecord:
        fitness, max_neuron = self._take_number("fitness"), self._take_integer("maxneuron")
        while (name := self._take_token("done")) != "done":
            if not name[0].isalpha():
                self.add_type_error(self._path, "the name of a mutation rate, or done", name)
                self.raise_problems()
            self._take_token("mutation rate")
        genes = [self._parse_gene() for _ in range(self._take_integer("gene count"))]
        return _GenomeRecord(fitness, max_neuron, genes)

    def _parse_gene(self) -> PendingConnection:
        source, target = self._take_integer("into", 1), self._take_integer("out", 1)
        weight, innovation = self._take_number("weight"), self._take_integer("innovation")
        is_enabled = self._take_integer("enabled") != 0
        return PendingConnection(source, target, weight, self._path, is_enabled, innovation)

    def _take_number(self, name: str) -> float:
        number = self.read_number({name: parse_token(self._take_token(name))}, name, self._path)
        self.raise_problems()
        return number

    def _take_integer(self, name: str, minimum: int = 0) -> int:
        integer = self.read_integer({name: parse_token(self._take_token(name))}, name, self._path)
        if integer is not None and integer < minimum:
            message = f"expected {name} to be at least {minimum}, got {integer}"
            self.add_error("bad-value", f"{self._path}, {name}", message, "Correct it.")
        self.raise_problems()
        return integer or 0

    def _take_token(self, name: str) -> str:
        if (token := next(self._tokens, None)) is None:
            message = f"the pool is truncated: expected {name}, got the end of the file"
            raise InvalidError.from_problem("damaged", self._path, message, "Copy the file again.")
        return token

    def _iterate_tokens(self, text: str) -> Iterator[str]:
        # Lua writes numbers with the decimal separator of the emulator's locale.
        for line_number, line in enumerate(text.replace(",", ".").splitlines(), 1):
            self._path = f"line {line_number}"
            yield from line.split()


def _read_file(source: Source, context: ImportContext) -> Contents:
    generation, records = _PoolParser(source.text).parse_pool()
    layout = _infer_layout(records)
    entries = [
        # A fitness of 0 marks a genome that has not played yet.
        Entry(index, partial(_build_genome, record, layout), record.fitness or None)
        for index, record in enumerate(records)
    ]
    return Contents(entries, generation)


def _infer_layout(records: list[_GenomeRecord]) -> _PoolLayout:
    edges = {(gene.source, gene.target) for record in records for gene in record.connections}
    sources, targets = {source for source, _ in edges}, {target for _, target in edges}
    max_neurons = [record.max_neuron for record in records] or [0]
    node_ids, max_nodes = sources | targets, _DEFAULT_MAX_NODES
    if max(node_ids, default=0) <= max_nodes:  # A modified script has another round number.
        max_hidden_id = max(max_neurons)
        output_ids = [node_id for node_id in node_ids if node_id > max_hidden_id]
        round_number = (min(output_ids, default=max_nodes + 1) - 1) // 100 * 100
        max_nodes = round_number if round_number >= max_hidden_id else max_nodes
    output_edge_count = sum(target > max_nodes for _, target in edges)
    return _PoolLayout(
        # A hidden node is the target of the gene that created it, and an input never is.
        min_bias_id=max((node for node in sources - targets if node <= max_nodes), default=0),
        max_bias_id=min(*max_neurons, min(targets, default=max_nodes) - 1),
        max_nodes=max_nodes,
        max_output_number=max(node_ids, default=0) - max_nodes,
        is_output_count_certain=output_edge_count >= _MIN_CONCLUSIVE_CONNECTIONS,
    )


def _build_genome(record: _GenomeRecord, layout: _PoolLayout, context: ImportContext) -> Genome:
    builder = GenomeBuilder("MarI/O")
    input_count = _resolve_input_count(layout, context)
    output_count = _resolve_output_count(layout, context)
    bias_id = input_count + 1
    builder.inputs = list(range(1, bias_id))
    builder.outputs = [layout.max_nodes + number for number in range(1, output_count + 1)]
    builder.nodes = {node_id: {} for node_id in builder.inputs}
    builder.nodes[bias_id] = {"label": "bias", "bias": 1.0}
    gene_ids = (node_id for gene in record.connections for node_id in (gene.source, gene.target))
    for node_id in sorted({*builder.outputs, *gene_ids} - builder.nodes.keys()):
        builder.nodes[node_id] = {"activation": _SIGMOID}
    is_count_known = layout.is_output_count_certain or "num_outputs" in context.options
    if input_count == _DEFAULT_INPUT_COUNT and is_count_known:
        buttons = _BUTTONS_BY_COUNT.get(output_count, ())
        for node_id, button in zip(builder.outputs, buttons, strict=False):
            builder.nodes[node_id]["label"] = button
    builder.connections = record.connections
    builder = builder.copy()  # The record may be built again.
    builder.check_connections([bias_id], allow_duplicates=True)
    builder.flush_problems(context)
    builder.make_sequential(_resolve_update_order(builder, bias_id, context))
    return builder.finish_import(context, fitness=record.fitness or None)


def _resolve_input_count(layout: _PoolLayout, context: ImportContext) -> int:
    """Return the number of inputs without the bias, from the option, the ids or the default."""
    minimum, maximum = max(layout.min_bias_id - 1, 1), min(layout.max_bias_id - 1, MAX_IO_COUNT)
    input_count: int | None = context.options.get("num_inputs")
    if input_count is not None:
        if input_count > maximum:
            message = f"num_inputs={input_count}, but the node ids allow at most {maximum} inputs"
            hint = "Correct the option. The count does not include the bias."
            raise InvalidError.from_problem("count-mismatch", "$", message, hint)
        return input_count
    if minimum == maximum:
        return minimum
    if minimum <= _DEFAULT_INPUT_COUNT <= maximum:
        context.record_assumption(f"took num_inputs={_DEFAULT_INPUT_COUNT}, as for BoxRadius = 6")
        return _DEFAULT_INPUT_COUNT
    input_count = max(min(minimum, maximum), 1)
    context.record_guess(
        f"the pool does not store its number of inputs (guessed {input_count})",
        "Pass the script's `Inputs` less 1 for the bias, as --option num_inputs=N.",
        num_inputs=input_count,
    )
    return input_count


def _resolve_output_count(layout: _PoolLayout, context: ImportContext) -> int:
    minimum = max(layout.max_output_number, 1)
    output_count: int = context.options.get("num_outputs", min(minimum, MAX_IO_COUNT))
    if output_count < minimum:
        message = f"a gene uses output {minimum}, but there are {output_count} outputs"
        hint = "Correct the gene, or the option num_outputs."
        raise InvalidError.from_problem("count-mismatch", "$", message, hint)
    if not (layout.is_output_count_certain or "num_outputs" in context.options):
        context.record_assumption(
            f"took num_outputs={output_count}, the last output that a gene uses; "
            "any further output is always 0"
        )
    return output_count


def _resolve_update_order(
    builder: GenomeBuilder, bias_id: int, context: ImportContext
) -> list[int]:
    """Return all node ids in the order in which one call updates them.

    Lua's `pairs` visits the array part of a table in ascending order, and then its hash part in an
    order that depends on the release. The array part has the inputs, rounded up to a power of two.
    """
    order: list[int] | None = context.options.get("update_order")
    edges = [(source, target) for source, target in builder.list_edges() if source > bias_id]
    if order is None:
        array_size = 1 << (bias_id - 1).bit_length()
        for source, target in edges:
            if source != target and min(source, target) > array_size:
                context.record_assumption(
                    "updated the nodes by ascending id; Lua does not define that order, which "
                    "affects the outputs of this genome. To set it, pass update_order"
                )
                break
        return list(builder.nodes)
    if missing_ids := {node_id for edge in edges for node_id in edge}.difference(order):
        raise UsageError(f"update_order lacks the nodes {truncate_repr(sorted(missing_ids))}")
    return list(dict.fromkeys([*builder.inputs, bias_id, *order, *builder.nodes]))


FORMATS = [
    Format(
        name="mario-pool",
        summary="a MarI/O .pool population",
        detect=lambda source: _HEADER.match(source.head) is not None,
        read=_read_file,
        read_options=MarioOptions,
    )
]
