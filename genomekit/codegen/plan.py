"""The evaluation order and the state layout of a genome."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from genomekit.graph.structure import group_incoming_connections, topological_order, upstream
from genomekit.model import Connection, Genome, Node


class NodeComputation(NamedTuple):
    """A node, its enabled incoming connections, and its index among the inputs if it is one."""

    node: Node
    connections: Sequence[Connection]
    input_index: int | None


@dataclass(frozen=True)
class ExecutionPlan:
    """One step of a genome. Its state is the value of each of `state_node_ids`, then the clock."""

    genome: Genome
    computations: Sequence[NodeComputation]
    """The nodes that influence an output, in evaluation order."""
    state_node_ids: Sequence[int]
    """The sources of delayed connections."""
    clock_limit: int
    """The clock counts steps since the reset and saturates at this value. At 0 there is none."""

    @property
    def state_size(self) -> int:
        """The number of values in the state. A reset sets them all to 0."""
        return len(self.state_node_ids) + bool(self.clock_limit)

    @property
    def has_state(self) -> bool:
        return self.state_size > 0

    @property
    def step_count(self) -> int:
        """The steps in each call. Without state, further steps would repeat the first."""
        return self.genome.steps if self.has_state else 1

    @property
    def warmup_count(self) -> int:
        """The extra steps in the first call after a reset."""
        return self.genome.warmup if self.has_state else 0

    @property
    def connection_count(self) -> int:
        return sum(len(item.connections) for item in self.computations)

    @cached_property
    def operation_count(self) -> int:
        """An estimate of the cost of one call, where a connection costs 1."""
        return self.step_count * (4 * len(self.computations) + self.connection_count)


def build_plan(genome: Genome, extra_node_ids: Sequence[int] = ()) -> ExecutionPlan:
    """Return the plan that computes the outputs of `genome`, and the nodes `extra_node_ids`.

    Raises `UnsettledError` if `genome` was loaded for structure only.
    """
    genome.check_runnable()
    incoming = group_incoming_connections(genome)
    input_indexes = {node_id: index for index, node_id in enumerate(genome.inputs)}
    live_ids = upstream(genome, [*genome.outputs, *extra_node_ids])
    computations = [
        NodeComputation(genome.node_by_id[node_id], incoming[node_id], input_indexes.get(node_id))
        for node_id in topological_order(genome)
        if node_id in live_ids
    ]
    delayed_ids = {c.source for item in computations for c in item.connections if c.delayed}
    state_node_ids = [item.node.id for item in computations if item.node.id in delayed_ids]
    clock_limit = max(item.node.start for item in computations)
    if state_node_ids and genome.warmup:
        clock_limit = max(clock_limit, 1)
    return ExecutionPlan(genome, computations, state_node_ids, clock_limit)
