"""A softmax as nodes and connections, and the metadata that records which nodes those are."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from genomekit.errors import InvalidError
from genomekit.graph.structure import group_incoming_connections, iterate_dependencies
from genomekit.model import Connection, Genome, Node
from genomekit.model.activation import Activation, get_default_activation
from genomekit.model.base import Flag, FrozenModel, Integer

SOFTMAX_KEY = "softmax_nodes"


class SoftmaxRecord(FrozenModel):
    """The ids of the nodes that compute `outputs[i] = exp(logits[i] - maximum) * reciprocal`."""

    logits: tuple[Integer, ...]
    maximum: Integer
    exponentials: tuple[Integer, ...]
    reciprocal: Integer
    """The reciprocal of the sum of `exponentials`, which gates the connections into `outputs`."""
    outputs: tuple[Integer, ...]
    is_log: Flag = False
    """If so, `reciprocal` is its logarithm, and `outputs[i] = logits[i] - maximum + reciprocal`."""

    def build_nodes(self) -> list[Node]:
        """Return every node except the logits, without labels."""
        exp, reciprocal = get_default_activation("exp"), get_default_activation("reciprocal")
        if self.is_log:
            reciprocal = Activation("log", out_scale=-1.0)
        return [
            Node(self.maximum, aggregation="max", part_of=self.outputs[0]),
            *(
                Node(exponential, activation=exp, part_of=output)
                for exponential, output in zip(self.exponentials, self.outputs, strict=True)
            ),
            Node(self.reciprocal, activation=reciprocal, part_of=self.outputs[0]),
            *map(Node, self.outputs),
        ]

    def build_connections(self) -> list[Connection]:
        """Return every connection into the nodes of `build_nodes`."""
        triples = zip(self.logits, self.exponentials, self.outputs, strict=True)
        return [
            connection
            for logit, exponential, output in triples
            for connection in (
                Connection(logit, self.maximum, 1.0),
                Connection(logit, exponential, 1.0),
                Connection(self.maximum, exponential, -1.0),
                Connection(exponential, self.reciprocal, 1.0),
                *self._build_output_connections(logit, exponential, output),
            )
        ]

    def _build_output_connections(
        self, logit: int, exponential: int, output: int
    ) -> list[Connection]:
        if not self.is_log:
            return [Connection(exponential, output, 1.0, gate=self.reciprocal)]
        terms = (logit, 1.0), (self.maximum, -1.0), (self.reciprocal, 1.0)
        return [Connection(source, output, weight) for source, weight in terms]


class SoftmaxNodes(NamedTuple):
    """The node ids of all of a genome's softmax functions."""

    output_ids: set[int]
    shared_ids: set[int]
    """The maximum and reciprocal nodes, which all outputs of one softmax depend on."""


def make_softmax_metadata(records: Iterable[SoftmaxRecord]) -> dict[str, Any]:
    """Return the `metadata` entry for `records`."""
    return {
        SOFTMAX_KEY: [record.model_dump(mode="json", exclude_defaults=True) for record in records]
    }


def get_softmax_metadata(genome: Genome) -> dict[str, Any]:
    """Return the softmax entry of `genome.metadata`, or `{}` if it has none."""
    return {SOFTMAX_KEY: genome.metadata[SOFTMAX_KEY]} if SOFTMAX_KEY in genome.metadata else {}


def remap_softmax_metadata(genome: Genome, new_ids: Mapping[int, int]) -> dict[str, Any]:
    """Return `get_softmax_metadata(genome)` with each node id mapped through `new_ids`."""
    if SOFTMAX_KEY not in genome.metadata:
        return {}

    def remap_field(ids: int | tuple[int, ...]) -> int | list[int]:
        return new_ids[ids] if isinstance(ids, int) else [new_ids[node_id] for node_id in ids]

    return make_softmax_metadata(
        record.replace(**{name: remap_field(ids) for name, ids in record if name != "is_log"})
        for record in _read_valid_records(genome)
    )


def find_softmax_nodes(genome: Genome) -> SoftmaxNodes:
    """Return the softmax nodes that `genome.metadata` records and the genome still computes.

    A genome without that entry is migrated by `_infer_unrecorded_nodes`.
    """
    if SOFTMAX_KEY not in genome.metadata:
        return _infer_unrecorded_nodes(genome)
    records = _read_valid_records(genome)
    return SoftmaxNodes(
        {node_id for record in records for node_id in record.outputs},
        {node_id for record in records for node_id in (record.maximum, record.reciprocal)},
    )


def find_all_softmax_ids(genome: Genome) -> set[int]:
    """Return the ids of `find_softmax_nodes`, and of the exponential nodes between them."""
    output_ids, shared_ids = find_softmax_nodes(genome)
    exponential_ids = {c.target for c in genome.connections if c.source in shared_ids}
    return output_ids | shared_ids | exponential_ids


def find_log_softmax_ids(genome: Genome) -> set[int]:
    """Return those `output_ids` of `find_softmax_nodes` that belong to a log-softmax."""
    records = _read_valid_records(genome) if SOFTMAX_KEY in genome.metadata else []
    return {node_id for record in records if record.is_log for node_id in record.outputs}


def _read_valid_records(genome: Genome) -> list[SoftmaxRecord]:
    """Return the records that match `genome`. `metadata` is free data, and may be stale."""
    entries: Any = genome.metadata[SOFTMAX_KEY]
    try:
        records = [SoftmaxRecord(**entry) for entry in entries]
    except InvalidError, TypeError:
        return []
    incoming = group_incoming_connections(genome)
    enabled = [connection for connection in genome.connections if connection.enabled]
    read_counts = Counter(node_id for node_id, _ in iterate_dependencies(enabled))
    read_counts.update(genome.outputs)

    def is_valid(record: SoftmaxRecord) -> bool:
        if not 0 < len(record.outputs) == len(record.logits) == len(record.exponentials):
            return False
        nodes, connections = record.build_nodes(), record.build_connections()
        actual_nodes = [genome.node_by_id.get(node.id) for node in nodes]
        if [node and replace(node, label=None) for node in actual_nodes] != nodes:
            return False
        actual = [replace(c, innovation=None) for node in nodes for c in incoming[node.id]]
        expected_reads = Counter(node_id for node_id, _ in iterate_dependencies(connections))
        return Counter(actual) == Counter(connections) and all(
            read_counts[node_id] == expected_reads[node_id]
            for node_id in (record.maximum, record.reciprocal, *record.exponentials)
        )

    return list(filter(is_valid, records))


def _infer_unrecorded_nodes(genome: Genome) -> SoftmaxNodes:
    """Migrate a genome that was saved without softmax metadata, from its `part_of` fields."""
    helper_ids = {node.id for node in genome.nodes if node.part_of is not None}
    reciprocal_ids = helper_ids & {n.id for n in genome.nodes if n.activation.shape == "reciprocal"}
    gated = [c for c in genome.connections if c.gate in reciprocal_ids and c.source in helper_ids]
    exponential_ids = {c.source for c in gated}
    maximum_ids = {
        c.source for c in genome.connections if c.target in exponential_ids and c.weight == -1
    }
    gate_ids = {c.gate for c in gated if c.gate is not None}
    return SoftmaxNodes({c.target for c in gated}, maximum_ids | gate_ids)
