"""`Genome`: a network as a graph of nodes and connections."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from pydantic.dataclasses import dataclass

from genomekit.errors import InvalidError
from genomekit.model.activation import IDENTITY, ActivationField, AggregationName
from genomekit.model.base import (
    DATACLASS_CONFIG,
    MAX_CONNECTIONS,
    MAX_NODES,
    Flag,
    Integer,
    Number,
    StepCount,
    Text,
    translate_validation_errors,
)
from genomekit.model.records import NetworkDocument, find_example_problems
from genomekit.model.topology import Topology

# Nodes and connections are slotted dataclasses, which validate twice as fast as models.


@translate_validation_errors
@dataclass(frozen=True, slots=True, config=DATACLASS_CONFIG)
class Node:
    """A node whose value is activation(bias + response * aggregation(terms)).

    Attributes:
        id: An integer that is unique within the genome.
        label: Free text for display.
        activation: An `Activation`, or the name of a function.
        start: The number of steps after a reset during which the value is 0.
        part_of: On a node added at import, the id of the source tool's node that it helps compute.
    """

    id: Integer
    label: Text | None = None
    activation: ActivationField = IDENTITY
    bias: Number = 0.0
    response: Number = 1.0
    aggregation: AggregationName = "sum"
    start: StepCount = 0
    part_of: Integer | None = None


@translate_validation_errors
@dataclass(frozen=True, slots=True, config=DATACLASS_CONFIG)
class Connection:
    """A connection that adds the term weight * source to its target.

    Attributes:
        source: The id of the node that is read.
        target: The id of the node that receives the term. It cannot be an input.
        delayed: Whether to read the source's value from the previous step.
        gate: The id of a node whose value in the current step multiplies the term.
        enabled: A disabled connection does not affect evaluation.
        innovation: NEAT's historical marker.
    """

    source: Integer
    target: Integer
    weight: Number
    delayed: Flag = False
    gate: Integer | None = None
    enabled: Flag = True
    innovation: Integer | None = None


class Genome(NetworkDocument):
    """An immutable network of any topology.

    Attributes:
        steps: The number of steps per call, with the inputs held constant.
        warmup: The number of extra steps in the first call after a reset.
        inputs: The ids of the input nodes, in the order of an input row.
        outputs: The ids of the output nodes, in the order of an output row.
        nodes: Every node, inputs included, in any order.
        connections: The connections. Those that are enabled and not delayed form no cycle.

    Raises:
        InvalidError: A field or the topology is invalid.
    """

    # `GenomeTable` caches its form of this genome here. Unlike a cached property, a slot is not
    # part of `__dict__`, which Pydantic compares, copies and pickles.
    __slots__ = ("_cached_table",)

    kind: Literal["genome"] = "genome"
    steps: Annotated[StepCount, Field(ge=1)] = 1
    warmup: StepCount = 0
    inputs: Annotated[tuple[Integer, ...], Field(min_length=1)]
    outputs: Annotated[tuple[Integer, ...], Field(min_length=1)]
    nodes: Annotated[tuple[Node, ...], Field(max_length=MAX_NODES)]
    connections: Annotated[tuple[Connection, ...], Field(max_length=MAX_CONNECTIONS)] = ()

    @model_validator(mode="after")
    def _check_structure(self) -> Self:
        topology = self._build_topology()
        problems = topology.find_problems()
        if self.examples:
            counts = self.input_count, self.output_count
            problems += find_example_problems(self.examples.inputs, self.examples.outputs, counts)
        if problems:
            raise InvalidError(problems)
        # The cycle check has sorted the nodes already, so fill the cached property.
        vars(self)["evaluation_order"] = topology.sorted_node_ids
        return self

    def _build_topology(self) -> Topology:
        return Topology(
            node_ids=[node.id for node in self.nodes],
            part_of=[node.part_of for node in self.nodes],
            inputs=self.inputs,
            outputs=self.outputs,
            sources=[connection.source for connection in self.connections],
            targets=[connection.target for connection in self.connections],
            gates=[connection.gate for connection in self.connections],
            enabled=[connection.enabled for connection in self.connections],
            delayed=[connection.delayed for connection in self.connections],
        )

    @cached_property
    def evaluation_order(self) -> tuple[int, ...]:
        """The node ids, each after every node that it reads in the same step."""
        return self._build_topology().sorted_node_ids or ()

    @cached_property
    def node_by_id(self) -> dict[int, Node]:
        return {node.id: node for node in self.nodes}

    @property
    def hidden(self) -> tuple[int, ...]:
        """The ids of the nodes that are neither inputs nor outputs."""
        io_ids = {*self.inputs, *self.outputs}
        return tuple(node.id for node in self.nodes if node.id not in io_ids)

    @property
    def input_count(self) -> int:
        return len(self.inputs)

    @property
    def output_count(self) -> int:
        return len(self.outputs)

    @property
    def input_labels(self) -> tuple[str | None, ...]:
        return tuple(self.node_by_id[node_id].label for node_id in self.inputs)

    @property
    def output_labels(self) -> tuple[str | None, ...]:
        return tuple(self.node_by_id[node_id].label for node_id in self.outputs)

    @property
    def is_recurrent(self) -> bool:
        """Whether the outputs of a call can depend on earlier calls."""
        return any(node.start for node in self.nodes) or any(
            connection.delayed and connection.enabled for connection in self.connections
        )

    def _requires_version_2(self) -> bool:
        return any(node.activation.formula for node in self.nodes)

    def _get_computation(self) -> object:
        nodes = {
            n.id: (n.activation, n.bias, n.response, n.aggregation, n.start) for n in self.nodes
        }
        connections = [
            (c.source, c.target, c.weight, c.delayed, c.gate) for c in self.connections if c.enabled
        ]
        return self.inputs, self.outputs, self.steps, self.warmup, nodes, connections

    def __repr__(self) -> str:
        return (
            f"<Genome: {self.input_count} inputs, {len(self.hidden)} hidden, "
            f"{self.output_count} outputs, {len(self.connections)} connections>"
        )

    __str__ = __repr__
