"""The visible nodes and edges of a genome, with importers' helper nodes merged away."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import networkx as nx

from genomekit.graph.algorithms import build_digraph
from genomekit.graph.softmax import find_all_softmax_ids, find_log_softmax_ids, find_softmax_nodes
from genomekit.model import ACTIVATION_FUNCTIONS, Connection, Genome, Node
from genomekit.model.activation import IDENTITY
from genomekit.model.labels import get_input_names, get_output_names

type NodeRole = Literal["input", "collapsed", "constant", "hidden", "output"]
type ChangeKind = Literal["added", "removed", "changed", "same"]


@dataclass(slots=True)
class ViewNode:
    """A visible node. Role `collapsed` represents consecutive unconnected inputs."""

    node: Node
    role: NodeRole
    name: str
    member_ids: list[int]
    """The nodes of the genome that are merged into this one."""
    is_dead: bool = False
    """It has no path to an output."""
    is_always_zero: bool = False
    softmax_name: str = ""
    """`softmax` or `log_softmax` if the node is part of one."""
    value: float | None = None
    change: ChangeKind | None = None
    previous_node: Node | None = None
    """In a diff, the first network's version of a changed node."""
    is_standardized: bool = False
    """It is an input whose edges have a `source_scale`."""
    bias_shift: float = 0.0
    """What the means of standardised inputs add to the bias."""
    measure: float | None = None
    """The number that sets the fill of an input. NaN if it was not measured."""

    @property
    def id(self) -> int:
        return self.node.id

    @property
    def display_bias(self) -> float:
        """The bias in the units of the displayed weights."""
        return self.node.bias + self.bias_shift

    @property
    def activation_name(self) -> str:
        """The name of the activation in the tool that saved the network."""
        activation = self.node.activation
        if self.softmax_name and activation == IDENTITY:
            return self.softmax_name
        default_name = activation.shape if activation.shape != "identity" else str(activation)
        name = (activation.name or "").removesuffix("Activation")
        if activation.formula and name in ACTIVATION_FUNCTIONS:
            name = f"custom {name}"
        name = name or activation.formula or default_name
        return f"{name}, {self.softmax_name}" if self.softmax_name else name

    @property
    def is_collapsed(self) -> bool:
        return self.role == "collapsed"

    @property
    def is_identity(self) -> bool:
        node = self.node
        return (str(node.activation), node.bias, node.response) == ("identity", 0, 1)

    @property
    def is_changed(self) -> bool:
        return self.change not in (None, "same")


@dataclass(slots=True)
class ViewEdge:
    """A visible connection. `source`, `target` and `gate` are ids of `ViewNode` objects."""

    source: int
    target: int
    weight: float
    delayed: bool = False
    gate: int | None = None
    enabled: bool = True
    term: float | None = None
    """The contribution to the target's aggregation, if values are displayed."""
    change: ChangeKind | None = None
    previous_weight: float | None = None
    """In a diff, the first network's weight of a changed connection."""
    connection_index: int | None = field(default=None, compare=False)
    """The index in `genome.connections`."""
    source_scale: float = 1.0
    """The spread of the source if that is a standardised input."""
    source_centre: float = 0.0
    """The value of a standardised source whose term is included in the target's `bias_shift`."""
    target_unit: float = 1.0
    """The unit in which the weights into a linear output are displayed."""
    measure: float | None = None
    """The number that sets the colour and width in place of the weight. NaN if not measured."""

    @property
    def key(self) -> tuple[int, int, bool]:
        """The identity of the edge across the genomes of one run."""
        return self.source, self.target, self.delayed

    @property
    def display_value(self) -> float:
        """The value that the line encodes: the term, or the standardised weight or its change."""
        if self.term is not None:
            return self.term
        return self.standardize_weight(self.weight - (self.previous_weight or 0.0))

    def standardize_weight(self, weight: float) -> float:
        """Return `weight`, a stored weight of this edge, in the displayed units."""
        return weight * self.source_scale / self.target_unit

    @property
    def magnitude(self) -> float:
        """The strength by which edges are ranked and their widths are set."""
        if self.measure is None:
            return abs(self.display_value)
        return 0.0 if math.isnan(self.measure) else max(self.measure, 0.0)

    @property
    def is_changed(self) -> bool:
        return self.change not in (None, "same")


@dataclass
class NetworkView:
    """Nodes by id (inputs and outputs in the network's order), edges, and notes on omissions."""

    nodes: dict[int, ViewNode]
    edges: list[ViewEdge]
    notes: list[str] = field(default_factory=list)
    is_standardized: bool = False
    measure_label: str | None = None
    """What `measure` is on the nodes and edges."""

    def get_nodes(self, *roles: NodeRole) -> list[ViewNode]:
        """Return the nodes that have one of `roles`."""
        return [node for node in self.nodes.values() if node.role in roles]

    def get_ids(self, *roles: NodeRole) -> list[int]:
        """Return the ids of the nodes that have one of `roles`."""
        return [node_id for node_id, node in self.nodes.items() if node.role in roles]

    def find_connected_ids(self) -> set[int]:
        """Return the ids of every edge's source, target and gate."""
        ids = {node_id for edge in self.edges for node_id in (edge.source, edge.target)}
        return ids | {edge.gate for edge in self.edges if edge.gate is not None}

    def find_self_loop_ids(self) -> set[int]:
        """Return the ids of the nodes that have an edge to themselves."""
        return {edge.source for edge in self.edges if edge.source == edge.target}


def build_view(genome: Genome, terms: Mapping[int, float] | None = None) -> NetworkView:
    """Return the view of all of `genome`, with each `part_of` group merged into one node.

    `terms` maps connection indexes to the values for `ViewEdge.term`.
    """
    owner_ids = _find_owner_ids(genome)
    groups: dict[int, list[Node]] = defaultdict(list)
    for node in genome.nodes:
        groups[owner_ids[node.id]].append(node)
    softmax_ids, shared_ids = find_softmax_nodes(genome)
    log_softmax_ids = find_log_softmax_ids(genome) if softmax_ids else set()
    # The activations of these nodes compute a softmax, and are not those of its neurons.
    helper_ids = find_all_softmax_ids(genome) - softmax_ids if softmax_ids else set()
    connections = {
        index: connection
        for index, connection in enumerate(genome.connections)
        if connection.source not in shared_ids and connection.target not in shared_ids
    }
    entry_ids = _find_entry_ids(groups, owner_ids, connections.values())

    edges, seen_keys = [], set()
    for index, connection in connections.items():
        source, target = owner_ids[connection.source], owner_ids[connection.target]
        gate = None if connection.gate is None else owner_ids[connection.gate]
        weight, enabled = connection.weight, connection.enabled
        if len(groups[source]) > 1 or len(groups[target]) > 1:
            is_internal = source == target and enabled and connection.target not in entry_ids
            # An unrolled network repeats each connection once per step.
            key = source, target, weight, gate, enabled
            if is_internal or key in seen_keys:
                continue
            seen_keys.add(key)
        term = None if terms is None else terms.get(index, 0.0)
        edges.append(ViewEdge(source, target, weight, connection.delayed, gate, enabled, term))
        edges[-1].connection_index = index

    input_names = dict(zip(genome.inputs, get_input_names(genome), strict=True))
    output_names = dict(zip(genome.outputs, get_output_names(genome), strict=True))
    io_names = input_names | output_names
    view = NetworkView({}, edges)
    for node_id in dict.fromkeys([*io_names, *groups]):
        member_ids = [member.id for member in groups[node_id]]
        is_softmax = not softmax_ids.isdisjoint(member_ids)
        members = [m for m in groups[node_id] if not is_softmax or m.id not in helper_ids]
        node = _merge_group(genome.node_by_id[node_id], members, entry_ids)
        view.nodes[node_id] = ViewNode(
            node,
            "output" if node_id in output_names else "input" if node_id in io_names else "hidden",
            io_names.get(node_id, node.label or f"#{node_id}"),
            member_ids,
        )
        if is_softmax:
            is_log = not log_softmax_ids.isdisjoint(member_ids)
            view.nodes[node_id].softmax_name = "log_softmax" if is_log else "softmax"
    _mark_constant_nodes(view)
    return view


def _find_owner_ids(genome: Genome) -> dict[int, int]:
    """Map each node id of `genome` to the id of the visible node that represents it."""
    part_of = {node.id: node.part_of for node in genome.nodes if node.part_of is not None}
    graph = build_digraph(part_of, part_of.items())
    root_ids = {node.id: node.id for node in genome.nodes if node.part_of is None}
    for node_id in part_of:
        if node_id not in root_ids:
            # A chain of `part_of` ends at its root, or closes a cycle there.
            *_, last_id = nx.dfs_preorder_nodes(graph, node_id)
            root_id = part_of.get(last_id, last_id)
            root_ids |= dict.fromkeys([root_id, *nx.ancestors(graph, root_id)], root_id)
    # Inputs and outputs are always visible: the first in a group owns it, and the others leave it.
    io_ids = dict.fromkeys((*genome.inputs, *genome.outputs))
    io_owners = {root_ids[io_id]: io_id for io_id in reversed(io_ids)}
    return {
        node_id: root_id if root_id in io_ids else io_owners.get(root_id, root_id)
        for node_id, root_id in root_ids.items()
    } | {io_id: io_id for io_id in io_ids}


def _mark_constant_nodes(view: NetworkView) -> None:
    """Set `is_always_zero`, and give bias nodes the role `constant`."""
    enabled_targets = {edge.target for edge in view.edges if edge.enabled}
    targets = {edge.target for edge in view.edges}
    for node in view.get_nodes("hidden", "output"):
        node.is_always_zero = node.id not in enabled_targets and node.is_identity
    constants = [
        node
        for node in view.get_nodes("hidden")
        if node.id not in targets and node.node.bias and str(node.node.activation) == "identity"
    ]
    if len(constants) <= 4:  # More would crowd the input column.
        for node in constants:
            node.role = "constant"
            if node.node.bias == 1 and not node.node.label:
                node.name = "bias"


def _find_entry_ids(
    groups: Mapping[int, list[Node]],
    owner_ids: Mapping[int, int],
    connections: Iterable[Connection],
) -> set[int]:
    """Return the members that receive their group's external connections, or would if any."""
    entry_ids = set()
    internal_sources: dict[int, list[int]] = defaultdict(list)
    for connection in connections:
        if connection.enabled and owner_ids[connection.source] != owner_ids[connection.target]:
            entry_ids.add(connection.target)
        elif connection.enabled:
            internal_sources[connection.target].append(connection.source)
    for owner_id, group in groups.items():
        if len(group) > 1 and entry_ids.isdisjoint(node.id for node in group):
            nearby_ids = {owner_id, *internal_sources[owner_id]}
            nearby_ids |= {source for target in nearby_ids for source in internal_sources[target]}
            candidates = [node for node in group if node.id in nearby_ids]
            entry = max(candidates, key=lambda node: (node.bias != 0, node.activation != IDENTITY))
            entry_ids.add(entry.id)
    return entry_ids


def _merge_group(owner: Node, group: list[Node], entry_ids: set[int]) -> Node:
    """Return `owner` with the bias of the group's entry node and its non-identity activation."""
    if len(group) == 1:
        return owner
    members = sorted(group, key=lambda node: (node.id not in entry_ids, node is not owner))
    activations = (node.activation for node in (owner, *members) if node.activation != IDENTITY)
    activation = next(activations, IDENTITY)
    return replace(members[0], id=owner.id, label=owner.label, activation=activation)
