"""The fields of a genome as the scalar attributes of a graph, its nodes and its edges."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from genomekit.model import Activation, Connection, Genome, Node
from genomekit.model.records import NetworkDocument

# Each maps a field name to the name of its graph attribute.
NODE_NAMES = {f.name: f.name for f in fields(Node) if f.name not in ("id", "activation")}
ACTIVATION_NAMES = {f.name: f.name for f in fields(Activation)}
ACTIVATION_NAMES |= {"shape": "activation", "name": "activation_name"}
EDGE_NAMES = {f.name: f.name for f in fields(Connection) if f.name not in ("source", "target")}


def get_graph_attributes(genome: Genome) -> dict[str, Any]:
    """Return the `steps` and `warmup` of `genome`, and its `records` as JSON."""
    records = genome.model_dump(include=set(NetworkDocument.model_fields), exclude_defaults=True)
    return {"steps": genome.steps, "warmup": genome.warmup, "records": json.dumps(records)}


def get_node_attributes(genome: Genome) -> dict[int, dict[str, Any]]:
    """Return the attributes of each node of `genome`, by id."""
    attributes = {
        node.id: {"role": "hidden"}
        | _get_fields(node, NODE_NAMES)
        | _get_fields(node.activation, ACTIVATION_NAMES)
        for node in genome.nodes
    }
    for role, node_ids in (("input", genome.inputs), ("output", genome.outputs)):
        for index, node_id in enumerate(node_ids):
            attributes[node_id].update(role=role, position=index)
    return attributes


def get_edge_attributes(connection: Connection, index: int) -> dict[str, Any]:
    """Return the attributes of `connection`, which is at `index` in its genome."""
    return {"order": index} | _get_fields(connection, EDGE_NAMES)


def _get_fields(record: object, names: Mapping[str, str]) -> dict[str, Any]:
    return {
        name: value
        for field, name in names.items()
        if (value := getattr(record, field)) is not None
    }
