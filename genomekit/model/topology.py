"""The validity rules that relate a genome's nodes and connections."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from genomekit.errors import Problem

IdColumn = Sequence[int | None]


@dataclass
class Topology:
    """The node references of a genome, as columns.

    None also stands for an id that could not be parsed, so that the topology of a file with
    invalid fields is still checked.
    """

    node_ids: IdColumn
    part_of: IdColumn
    inputs: IdColumn
    outputs: IdColumn
    sources: IdColumn
    targets: IdColumn
    gates: IdColumn
    enabled: Sequence[bool]
    delayed: Sequence[bool]

    def find_problems(self) -> list[Problem]:
        """Return every duplicate id, unknown node, connection into an input and cycle."""
        return [
            *self._find_duplicate_ids(),
            *self._find_unknown_nodes(),
            *self._find_connections_into_inputs(),
            *self._find_cycles(),
        ]

    @cached_property
    def sorted_node_ids(self) -> tuple[int, ...] | None:
        """A topological order, which is the listed order if that is one; None on a cycle."""
        indexes = {node: index for index, node in enumerate(self.node_ids) if node is not None}
        if all(indexes.get(a, 0) < indexes.get(b, 0) for a, b, _ in self._iterate_edges()):
            return tuple(indexes)
        import networkx as nx

        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(indexes)
        graph.add_edges_from((a, b) for a, b, _ in self._iterate_edges())
        try:
            return tuple(nx.topological_sort(graph))
        except nx.NetworkXUnfeasible:
            return None

    def _iterate_edges(self) -> Iterator[tuple[int, int, int]]:
        """Yield (source or gate, target, connection index) for each read within one step."""
        rows = zip(self.sources, self.targets, self.gates, self.enabled, self.delayed, strict=True)
        for index, (source, target, gate, enabled, delayed) in enumerate(rows):
            if enabled and target is not None:
                if source is not None and not delayed:
                    yield source, target, index
                if gate is not None:
                    yield gate, target, index

    def _find_duplicate_ids(self) -> Iterator[Problem]:
        io_ids = [*self.inputs, *self.outputs]
        if len(set(self.node_ids)) == len(self.node_ids) and len(set(io_ids)) == len(io_ids):
            return
        for node_id, path, first_path in _find_duplicates(("$.nodes[{}].id", self.node_ids)):
            message = f"the id {node_id} is already used at {first_path}"
            yield Problem("duplicate-id", path, message, "Give each node its own id.")
        io_columns = ("$.inputs[{}]", self.inputs), ("$.outputs[{}]", self.outputs)
        for node_id, path, first_path in _find_duplicates(*io_columns):
            hint = "List it once; to repeat a value, connect it to a new node."
            yield Problem("duplicate-id", path, f"node {node_id} is already at {first_path}", hint)

    def _find_unknown_nodes(self) -> Iterator[Problem]:
        valid_ids = {*self.node_ids, None}
        for path, column in (
            ("$.inputs[{}]", self.inputs),
            ("$.outputs[{}]", self.outputs),
            ("$.nodes[{}].part_of", self.part_of),
            ("$.connections[{}].source", self.sources),
            ("$.connections[{}].target", self.targets),
            ("$.connections[{}].gate", self.gates),
        ):
            if not valid_ids.issuperset(column):
                hint = 'Add that node to "nodes", or correct the id.'
                yield from (
                    Problem("unknown-node", path.format(index), f"there is no node {node}", hint)
                    for index, node in enumerate(column)
                    if node not in valid_ids
                )

    def _find_connections_into_inputs(self) -> Iterator[Problem]:
        input_ids = set(self.inputs) - {None}
        if not input_ids.isdisjoint(self.targets):
            hint = "An input has no incoming connections: remove or reverse this one."
            for index, target in enumerate(self.targets):
                if target in input_ids:
                    path = f"$.connections[{index}].target"
                    yield Problem("connection-into-input", path, f"node {target} is an input", hint)

    def _find_cycles(self) -> Iterator[Problem]:
        """Yield one cycle from each strongly connected component."""
        if self.sorted_node_ids is not None:
            return
        import networkx as nx

        index_by_edge = {(a, b): index for a, b, index in self._iterate_edges()}
        graph = nx.DiGraph(list(index_by_edge))
        for component in nx.strongly_connected_components(graph):
            start_node = min(component)
            if len(component) > 1 or graph.has_edge(start_node, start_node):
                cycle = nx.find_cycle(graph.subgraph(component), start_node)
                path = " -> ".join(str(edge[0]) for edge in [*cycle, cycle[0]])
                yield Problem(
                    "cycle",
                    f"$.connections[{index_by_edge[cycle[-1][:2]]}]",
                    f"these nodes form a cycle within one step: {path}",
                    'Mark one of the connections "delayed": true, or remove it.',
                )


def _find_duplicates(*columns: tuple[str, IdColumn]) -> Iterator[tuple[int, str, str]]:
    """Yield each repeated id with its path and that of its first occurrence."""
    first_uses: dict[int, tuple[str, int]] = {}
    for path, column in columns:
        for index, node_id in enumerate(column):
            if node_id in first_uses:
                first_path, first_index = first_uses[node_id]
                yield node_id, path.format(index), first_path.format(first_index)
            elif node_id is not None:
                first_uses[node_id] = path, index
