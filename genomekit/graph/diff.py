"""The structural and numerical differences between two networks."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from genomekit.graph.conversion import get_layer_node_ids, to_genome
from genomekit.graph.softmax import remap_softmax_metadata
from genomekit.model import Activation, Connection, Genome, Layer, LayeredModel, Model, Node
from genomekit.model.arrays import FloatArray

MAX_LISTED_WEIGHTS = 5_000
"""Layered models of equal depth with more weights than this are compared layer by layer."""


class LayerChange(NamedTuple):
    """The layers at one index of two layered models."""

    layer_index: int
    before: Layer
    after: Layer

    @property
    def weight_delta(self) -> FloatArray:
        """`after.weights - before.weights`, with both padded with zeros to one shape."""
        return _subtract_padded(self.after.weights, self.before.weights)

    @property
    def bias_delta(self) -> FloatArray:
        return _subtract_padded(self.after.biases, self.before.biases)

    @property
    def is_changed(self) -> bool:
        if not _is_same_function(self.before.activation, self.after.activation):
            return True
        return self.before != self.after.replace(activation=self.before.activation)


@dataclass
class NetworkChanges:
    """The changes from one network to another; true if there are any.

    Pairs are (before, after). A node that both networks have takes its id from the second.
    """

    added_nodes: list[Node] = field(default_factory=list)
    removed_nodes: list[Node] = field(default_factory=list)
    changed_nodes: list[tuple[Node, Node]] = field(default_factory=list)
    added_connections: list[Connection] = field(default_factory=list)
    removed_connections: list[Connection] = field(default_factory=list)
    reweighted_connections: list[tuple[Connection, Connection]] = field(default_factory=list)
    enabled_connections: list[Connection] = field(default_factory=list)
    disabled_connections: list[Connection] = field(default_factory=list)
    layers: list[LayerChange] = field(default_factory=list)
    settings: dict[str, tuple[int, int]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(vars(self).values())


def pair_layers(before: Model, after: Model) -> list[LayerChange]:
    """Return every pair of layers if the models are compared layer by layer, otherwise `[]`."""
    if not isinstance(before, LayeredModel) or not isinstance(after, LayeredModel):
        return []
    weight_count = before.weight_count + after.weight_count
    if weight_count <= 2 * MAX_LISTED_WEIGHTS or len(before.layers) != len(after.layers):
        return []
    return list(map(LayerChange, count(), before.layers, after.layers, strict=False))


def align_genomes(before: Model, after: Model) -> tuple[Genome, Genome]:
    """Convert both models to genomes, renumbering `before` so that matching nodes have equal ids.

    Inputs and outputs match by index, the neurons of two layered models by layer and index, and
    all other nodes by id.
    """
    old, new = to_genome(before), to_genome(after)
    by_layer = isinstance(before, LayeredModel) and isinstance(after, LayeredModel)
    id_by_key = {key: node_id for node_id, key in _get_match_keys(after, new, by_layer).items()}
    unused_ids = count(max(*old.node_by_id, *new.node_by_id) + 1)
    new_ids = {
        node_id: id_by_key.get(key, next(unused_ids) if node_id in new.node_by_id else node_id)
        for node_id, key in _get_match_keys(before, old, by_layer).items()
    }
    if all(old_id == new_id for old_id, new_id in new_ids.items()):
        return old, new

    def remap_id(node_id: int | None) -> int | None:
        return None if node_id is None else new_ids[node_id]

    return old.replace(
        inputs=[new_ids[node_id] for node_id in old.inputs],
        outputs=[new_ids[node_id] for node_id in old.outputs],
        nodes=[replace(n, id=new_ids[n.id], part_of=remap_id(n.part_of)) for n in old.nodes],
        connections=[
            replace(c, source=new_ids[c.source], target=new_ids[c.target], gate=remap_id(c.gate))
            for c in old.connections
        ],
        metadata=old.metadata | remap_softmax_metadata(old, new_ids),
    ), new


def compute_genome_changes(before: Genome, after: Genome) -> NetworkChanges:
    """Return the changes between two genomes from `align_genomes`."""
    changes = NetworkChanges()
    changes.removed_nodes = [node for node in before.nodes if node.id not in after.node_by_id]
    for node in after.nodes:
        if node.id not in before.node_by_id:
            changes.added_nodes.append(node)
        elif list_changed_fields(before.node_by_id[node.id], node):
            changes.changed_nodes.append((before.node_by_id[node.id], node))
    old, new = _index_connections(before), _index_connections(after)
    changes.removed_connections = [c for key, c in old.items() if key not in new]
    for key, connection in new.items():
        if key not in old:
            changes.added_connections.append(connection)
            continue
        if old[key].weight != connection.weight:
            changes.reweighted_connections.append((old[key], connection))
        if connection.enabled and not old[key].enabled:
            changes.enabled_connections.append(connection)
        if old[key].enabled and not connection.enabled:
            changes.disabled_connections.append(connection)
    changes.reweighted_connections.sort(key=lambda pair: -abs(pair[1].weight - pair[0].weight))
    for name in ("steps", "warmup"):
        if getattr(before, name) != getattr(after, name):
            changes.settings[name] = getattr(before, name), getattr(after, name)
    return changes


def list_changed_fields(before: Node, after: Node) -> list[str]:
    """Return the names of the fields that differ and that affect what the node computes."""
    names = [] if _is_same_function(before.activation, after.activation) else ["activation"]
    other_names = "aggregation", "bias", "response", "start"
    return names + [name for name in other_names if getattr(before, name) != getattr(after, name)]


def enumerate_occurrences(keys: Iterable[Hashable]) -> Iterator[tuple[Hashable, int]]:
    """Yield each of `keys` with the number of its earlier occurrences, which makes it unique."""
    counts: Counter[Hashable] = Counter()
    for key in keys:
        yield key, counts[key]
        counts[key] += 1


def _is_same_function(a: Activation, b: Activation) -> bool:
    return a == b or vars(a) | {"name": None} == vars(b) | {"name": None}


def _index_connections(genome: Genome) -> dict[Hashable, Connection]:
    # Sorted, so that the listed order of parallel connections does not count as a difference.
    ordered = sorted(
        genome.connections, key=lambda c: (not c.enabled, c.source, c.target, c.weight)
    )
    keys = enumerate_occurrences((c.source, c.target, c.delayed, c.gate) for c in ordered)
    return dict(zip(keys, ordered, strict=True))


def _get_match_keys(model: Model, genome: Genome, by_layer: bool) -> dict[int, Hashable]:
    """Return, by node id, a key that is equal for the matching node of the other network."""
    keys: dict[int, Hashable] = {node_id: node_id for node_id in genome.node_by_id}
    groups: list[tuple[Hashable, Iterable[int]]] = []
    if by_layer and isinstance(model, LayeredModel):
        groups += enumerate(get_layer_node_ids(model))
    groups += ("input", genome.inputs), ("output", genome.outputs)
    for group, node_ids in groups:
        keys |= {node_id: (group, index) for index, node_id in enumerate(node_ids)}
    # The ids of the nodes that importers add are arbitrary, so those match by `part_of`.
    io_ids = {*genome.inputs, *genome.outputs}
    owners = {n.id: n.part_of for n in genome.nodes if n.part_of is not None and n.id not in io_ids}
    helper_keys = enumerate_occurrences(("part", keys[owner]) for owner in owners.values())
    return keys | dict(zip(owners, helper_keys, strict=True))


def _subtract_padded(after: FloatArray, before: FloatArray) -> FloatArray:
    shape = np.maximum(after.shape, before.shape)
    new, old = (np.pad(a, [(0, padding) for padding in shape - a.shape]) for a in (after, before))
    with np.errstate(over="ignore"):
        return np.nan_to_num(new - old)
