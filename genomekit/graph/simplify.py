"""Dead-node removal and constant folding."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from genomekit.graph.structure import group_incoming_connections, upstream
from genomekit.model import Connection, Genome, LayeredModel, Model, Node
from genomekit.model.numpy_backend import NumpyBackend, apply_activation
from genomekit.model.population import check_model_type


def simplify[M: Model](model: M) -> M:
    """Remove dead structure, and fold constants into biases and weights.

    Args:
        model: A genome or a layered model.

    Returns:
        A copy with the same inputs, outputs and ids of remaining nodes. It computes the same
        values up to rounding, except that a term with weight 0 no longer turns an overflow
        into NaN.

    Raises:
        UnsettledError: `model` was loaded for its structure only.
    """
    check_model_type(model)
    model.check_runnable()
    run_pass: Any = _simplify_genome if isinstance(model, Genome) else _simplify_layers
    records = {"fitness": model.fitness, "task": model.task}
    while (simplified := run_pass(model)) != model:
        model = simplified
    return model.replace(**records)  # type: ignore[return-value]


def _simplify_genome(genome: Genome) -> Genome:
    incoming, input_ids = group_incoming_connections(genome), set(genome.inputs)
    # A delayed connection reads 0 in the first step, so 0 is the only constant that it can fold.
    zero_ids = {n.id for n in genome.nodes if not incoming[n.id] and _fold_node(n, []) == 0}
    constants = dict.fromkeys(zero_ids - input_ids, 0.0)
    nodes = dict(genome.node_by_id)
    for node_id in genome.evaluation_order:
        if node_id in input_ids:
            continue
        node = nodes[node_id]
        connections = [_fold_gate(connection, constants) for connection in incoming[node_id]]
        terms = [_fold_term(connection, constants) for connection in connections]
        value = _fold_node(node, terms)
        if value is not None:
            start = node.start if value else 0
            nodes[node_id] = Node(
                node_id, node.label, bias=value, start=start, part_of=node.part_of
            )
            if not start:
                constants[node_id] = value
            connections = []
        elif node.aggregation == "sum":
            bias = node.bias + node.response * sum(term for term in terms if term)
            if math.isfinite(bias):
                nodes[node_id] = replace(node, bias=bias)
                connections = [
                    c for c, term in zip(connections, terms, strict=True) if term is None
                ]
        incoming[node_id] = connections
    connections = [connection for group in incoming.values() for connection in group]
    return _remove_dead_nodes(genome.replace(nodes=list(nodes.values()), connections=connections))


def _remove_dead_nodes(genome: Genome) -> Genome:
    live_ids = upstream(genome, genome.outputs) | set(genome.inputs)
    genome = genome.replace(
        nodes=[
            node
            if node.part_of is None or node.part_of in live_ids
            else replace(node, part_of=None)
            for node in genome.nodes
            if node.id in live_ids
        ],
        connections=[c for c in genome.connections if c.target in live_ids],
    )
    return genome if genome.is_recurrent else genome.replace(steps=1, warmup=0)


def _fold_gate(connection: Connection, constants: Mapping[int, float]) -> Connection:
    if connection.gate is None or connection.gate not in constants:
        return connection
    weight = connection.weight * constants[connection.gate]
    return replace(connection, weight=weight, gate=None) if math.isfinite(weight) else connection


def _fold_term(connection: Connection, constants: Mapping[int, float]) -> float | None:
    """Return the term of `connection` if it is constant, otherwise None."""
    source_value = constants.get(connection.source)
    if connection.weight == 0 or source_value == 0:
        return 0.0
    if source_value is None or connection.delayed or connection.gate is not None:
        return None
    return connection.weight * source_value


def _fold_node(node: Node, terms: Sequence[float | None]) -> float | None:
    """Return the value of `node` from step `start` on if it is constant and finite, or None."""
    constant_terms = [term for term in terms if term is not None]
    if node.activation.out_scale == 0:
        return node.activation.out_shift
    if not terms or node.response == 0 or (node.aggregation == "product" and 0 in constant_terms):
        total = 0.0
    elif len(constant_terms) == len(terms):
        with np.errstate(all="ignore"):
            total = float(NumpyBackend().aggregate_terms(node.aggregation, constant_terms))
    else:
        return None
    value = float(apply_activation(node.activation, node.bias + node.response * total))
    return value if math.isfinite(value) else None


def _simplify_layers(model: LayeredModel) -> LayeredModel:
    layers = list(model.layers)
    for index in range(len(layers) - 1):
        layer, next_layer = layers[index : index + 2]
        values = apply_activation(layer.activation, layer.biases)
        is_constant = ~layer.weights.any(axis=0) & np.isfinite(values)
        is_live = ~is_constant & next_layer.weights.any(axis=1)
        is_live[0] |= not is_live.any()
        if layer.softmax or is_live.all():
            continue
        is_folded = is_constant & ~is_live
        weights, biases = layer.weights[:, is_live], layer.biases[is_live]
        layers[index] = layer.replace(weights=weights, biases=biases)
        layers[index + 1] = next_layer.replace(
            weights=next_layer.weights[is_live],
            biases=next_layer.biases + values[is_folded] @ next_layer.weights[is_folded],
        )
    return model.replace(layers=layers)
