"""Conversion between layered models and genomes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate, count, pairwise
from typing import Any

import numpy as np

from genomekit.errors import ExportError
from genomekit.graph.softmax import SoftmaxRecord, make_softmax_metadata
from genomekit.graph.structure import group_incoming_connections
from genomekit.model import Connection, Genome, Layer, LayeredModel, Model, Node
from genomekit.model.activation import IDENTITY
from genomekit.model.base import MAX_CONNECTIONS
from genomekit.model.records import NetworkDocument


def get_layer_node_ids(model: LayeredModel) -> list[range]:
    """Return the consecutive ids that `to_genome` gives to the inputs and each layer of `model`."""
    return [range(*bounds) for bounds in pairwise(accumulate(model.sizes, initial=0))]


def to_genome(model: Model) -> Genome:
    """Convert a network to an equivalent genome.

    Args:
        model: A layered model, or a genome, which is returned unchanged.

    Returns:
        A genome with the records of `model`. A softmax becomes extra nodes, whose ids are listed
        in `metadata["softmax_nodes"]`.

    Raises:
        ExportError: `model` has more weights than a genome can have connections.
    """
    if isinstance(model, Genome):
        return model
    if (weight_count := model.weight_count) > MAX_CONNECTIONS:
        raise ExportError(
            f"the model has {weight_count:,} weights, and a genome holds {MAX_CONNECTIONS:,}"
        )
    layer_ids = get_layer_node_ids(model)
    labels = dict(zip(layer_ids[0], model.input_labels, strict=False))
    labels |= zip(layer_ids[-1], model.output_labels, strict=False)
    unused_ids = count(layer_ids[-1].stop)
    nodes = [Node(node_id, labels.get(node_id)) for node_id in layer_ids[0]]
    connections: list[Connection] = []
    softmax_records = []
    for layer, (sources, neurons) in zip(model.layers, pairwise(layer_ids), strict=True):
        targets = [next(unused_ids) for _ in neurons] if layer.softmax else list(neurons)
        for target, neuron, bias, weights in zip(
            targets, neurons, layer.biases.tolist(), layer.weights.T.tolist(), strict=True
        ):
            part_of = neuron if layer.softmax else None
            nodes.append(Node(target, labels.get(target), layer.activation, bias, part_of=part_of))
            connections += map(Connection, sources, [target] * len(sources), weights, strict=True)
        if layer.softmax:
            record = SoftmaxRecord(
                logits=tuple(targets),
                maximum=next(unused_ids),
                reciprocal=next(unused_ids),
                exponentials=tuple(next(unused_ids) for _ in neurons),
                outputs=tuple(neurons),
                is_log=layer.softmax == "log",
            )
            nodes += [replace(node, label=labels.get(node.id)) for node in record.build_nodes()]
            connections += record.build_connections()
            softmax_records.append(record)
    records = _get_records(model)
    if softmax_records:
        records["metadata"] = model.metadata | make_softmax_metadata(softmax_records)
    return Genome(
        inputs=tuple(layer_ids[0]),
        outputs=tuple(layer_ids[-1]),
        nodes=tuple(nodes),
        connections=tuple(connections),
        **records,
    )


def to_layered(model: Model) -> LayeredModel:
    """Convert a network to an equivalent layered model.

    Args:
        model: A strictly layered genome, or a layered model, which is returned unchanged.

    Returns:
        A layered model with the records of `model`.

    Raises:
        ExportError: The genome is not strictly layered. The message names the node at fault.
    """
    if isinstance(model, LayeredModel):
        return model
    incoming = group_incoming_connections(model)
    layers = []
    for sources, targets in pairwise(_assign_layers(model, incoming)):
        row_by_id = {node_id: row for row, node_id in enumerate(sources)}
        nodes = [model.node_by_id[node_id] for node_id in targets]
        weights = np.zeros((len(sources), len(targets)))
        for column, node in enumerate(nodes):
            if node.activation != nodes[0].activation:
                raise _make_error(node, "has another activation than the rest of its layer")
            for connection in incoming[node.id]:
                if connection.source not in row_by_id:
                    raise _make_error(node, f"reads node {connection.source} across a layer")
                weights[row_by_id[connection.source], column] += node.response * connection.weight
        biases = np.array([node.bias for node in nodes])
        layers.append(Layer(activation=nodes[0].activation, biases=biases, weights=weights))
    return LayeredModel(
        layers=tuple(layers),
        input_labels=model.input_labels if any(model.input_labels) else (),
        output_labels=model.output_labels if any(model.output_labels) else (),
        **_get_records(model),
    )


def _get_records(model: Model) -> dict[str, Any]:
    return {name: getattr(model, name) for name in NetworkDocument.model_fields}


def _assign_layers(genome: Genome, incoming: Mapping[int, list[Connection]]) -> list[list[int]]:
    """Return the input ids, then each layer's node ids, grouped by distance from the outputs."""
    input_ids = set(genome.inputs)
    distances = dict.fromkeys(genome.outputs, 0)
    for node_id in reversed(genome.evaluation_order):
        if node_id not in distances:
            continue
        node = genome.node_by_id[node_id]
        if node.start or any(c.delayed or c.gate is not None for c in incoming[node_id]):
            raise _make_error(node, "has a delay or a gate")
        if node.aggregation != "sum" and len(incoming[node_id]) > 1:
            raise _make_error(node, f"aggregates by {node.aggregation}")
        if node_id in input_ids and (node.activation, node.bias, node.response) != (IDENTITY, 0, 1):
            raise _make_error(node, "is an input that changes its value")
        for connection in incoming[node_id]:
            distances.setdefault(connection.source, distances[node_id] + 1)
    ids_by_distance = defaultdict(list)
    for node_id in genome.hidden:
        if node_id in distances:
            ids_by_distance[distances[node_id]].append(node_id)
    hidden_layers = [ids_by_distance[key] for key in sorted(ids_by_distance, reverse=True)]
    return [list(genome.inputs), *hidden_layers, list(genome.outputs)]


def _make_error(node: Node, reason: str) -> ExportError:
    return ExportError(f"the network is not strictly layered: node {node.id} {reason}")
