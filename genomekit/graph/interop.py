"""Conversion between genomes and networkx graphs with scalar attributes."""

import json
import math
import re
from collections.abc import Hashable, Mapping, Sequence
from itertools import count
from numbers import Integral
from typing import Any

import networkx as nx
import numpy as np

from genomekit.errors import InvalidError, UsageError
from genomekit.graph import attributes
from genomekit.graph.attributes import ACTIVATION_NAMES, EDGE_NAMES, NODE_NAMES
from genomekit.graph.conversion import to_genome
from genomekit.model import Activation, Connection, Genome, Model, Node
from genomekit.model.population import check_model_type
from genomekit.model.records import NetworkDocument


def to_networkx(model: Model) -> nx.MultiDiGraph[int]:
    """Convert a network to a graph whose attributes are all numbers, booleans or strings.

    Args:
        model: A genome or a layered model.

    Returns:
        A graph whose nodes have the fields of `Node` and of its `Activation`, a `role` (input,
        hidden or output) and, unless hidden, a `position`. Its edges have the fields of
        `Connection` and their `order`.
    """
    check_model_type(model)
    genome = to_genome(model)
    graph: nx.MultiDiGraph[int] = nx.MultiDiGraph()
    graph.graph.update(attributes.get_graph_attributes(genome))
    graph.add_nodes_from(attributes.get_node_attributes(genome).items())
    for index, connection in enumerate(genome.connections):
        values = attributes.get_edge_attributes(connection, index)
        graph.add_edge(connection.source, connection.target, index, **values)
    return graph


def from_networkx(
    graph: nx.DiGraph[Any],
    *,
    inputs: Sequence[Hashable] | None = None,
    outputs: Sequence[Hashable] | None = None,
) -> Genome:
    """Convert a directed graph with the attributes that `to_networkx` writes to a genome.

    Args:
        graph: Missing attributes take their defaults, and a missing weight is 1. A node that is
            not an integer gets a new id, and its string form as its label.
        inputs: The input nodes in order. By default, those with `role="input"`.
        outputs: The output nodes in order. By default, those with `role="output"`.

    Raises:
        InvalidError: The graph does not describe a valid genome.
        UsageError: `graph` is not directed, or its inputs or outputs are not specified.
    """
    if not isinstance(graph, nx.DiGraph):
        raise UsageError(f"graph must be a directed networkx graph, got {type(graph).__name__}")
    integer_ids = {key: int(key) for key in graph if _is_integer_node(key, graph)}
    unused_ids = count(max(integer_ids.values(), default=-1) + 1)
    ids = {key: integer_ids[key] if key in integer_ids else next(unused_ids) for key in graph}

    def get_id(key: Hashable) -> int:
        for candidate in (key, str(key)):  # GraphML returns nodes as strings and gates as numbers.
            if candidate in ids:
                return ids[candidate]
        raise InvalidError.from_problem("unknown-node", "$", f"there is no node {key!r}", "Add it.")

    def read_fields(data: Mapping[str, Any], names: Mapping[str, str], **values: Any) -> Any:
        values |= {field: data[name] for field, name in names.items() if data.get(name) is not None}
        values = {k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}
        return values | {k: get_id(values[k]) for k in ("gate", "part_of") if k in values}

    nodes = []
    for key, data in graph.nodes(data=True):
        activation = data.get("activation")
        if not isinstance(activation, Activation):
            activation = Activation(**read_fields(data, ACTIVATION_NAMES, shape="identity"))
        values = read_fields(data, NODE_NAMES, label=None if key in integer_ids else str(key))
        nodes.append(Node(ids[key], activation=activation, **values))
    edges = sorted(graph.edges(data=True), key=lambda edge: edge[2].get("order", math.inf))
    return Genome(
        inputs=tuple(map(get_id, _find_by_role(graph, "input") if inputs is None else inputs)),
        outputs=tuple(map(get_id, _find_by_role(graph, "output") if outputs is None else outputs)),
        nodes=tuple(nodes),
        connections=tuple(
            Connection(ids[source], ids[target], **read_fields(data, EDGE_NAMES, weight=1.0))
            for source, target, data in edges
        ),
        **read_fields(graph.graph, {"steps": "steps", "warmup": "warmup"}),
        **_parse_records(graph.graph.get("records", "{}")),
    )


def _is_integer_node(key: Hashable, graph: nx.DiGraph[Any]) -> bool:
    """Return whether `key` is an integer, or the string that GraphML turns an integer into."""
    if isinstance(key, str) and re.fullmatch("0|-?[1-9][0-9]{0,15}", key):
        return int(key) not in graph
    return isinstance(key, Integral)


def _parse_records(text: Any) -> dict[str, Any]:
    try:
        records = json.loads(text)
    except TypeError, ValueError:
        records = None
    if isinstance(records, dict) and records.keys() <= NetworkDocument.model_fields.keys():
        return records
    message = "the graph attribute `records` must be the JSON object that `to_networkx` writes"
    raise InvalidError.from_problem("bad-value", "$.records", message, "Remove it.")


def _find_by_role(graph: nx.DiGraph[Any], role: str) -> list[Hashable]:
    keys = [key for key, data in graph.nodes(data=True) if data.get("role") == role]
    if not keys:
        raise UsageError(f"no node has role={role!r}; set that attribute, or pass {role}s=[...]")
    return sorted(keys, key=lambda key: graph.nodes[key].get("position", math.inf))
