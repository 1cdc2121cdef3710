"""Node values and connection terms of a network for sample inputs."""

from typing import Any

import numpy as np

from genomekit.errors import InputError
from genomekit.model import Genome, Model
from genomekit.render.network.view import NetworkView, build_view
from genomekit.runtime.network import Network


def trace_node_values(model: Model, values: Any) -> tuple[dict[int, float], dict[int, float]]:
    """Return each live node's value in the final step and in the step before it, by id.

    `values` is one input row or consecutive rows. Raises `InputError` for any other shape.
    """
    try:
        rows = np.atleast_2d(np.asarray(values, dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"values must be a row of numbers or several rows: {error}") from None
    if rows.ndim != 2 or not len(rows):
        raise InputError(f"values must be one row or several rows, got shape {rows.shape}")
    if rows.shape[1] != model.input_count:
        raise InputError(
            f"the network takes {model.input_count} inputs, but values has {rows.shape[1]} per row"
        )
    if not isinstance(model, Genome) or not model.is_recurrent:
        return Network(model).trace(rows[-1]), {}
    # One step per call exposes the values that delayed connections read.
    network = Network(model.replace(steps=1, warmup=0))
    step_counts = np.full(len(rows), model.steps)
    step_counts[0] += model.warmup
    step_rows = np.repeat(rows, step_counts, axis=0)
    network(step_rows[:-2])
    previous = network.trace(step_rows[-2]) if len(step_rows) > 1 else {}
    return network.trace(step_rows[-1]), previous


def build_value_view(genome: Genome, values: Any) -> NetworkView:
    """Return the view of `genome` with the node values and edge terms for the inputs `values`."""
    current, previous = trace_node_values(genome, values)
    terms = {
        index: connection.weight
        * (previous if connection.delayed else current).get(connection.source, 0.0)
        * (1.0 if connection.gate is None else current.get(connection.gate, 0.0))
        for index, connection in enumerate(genome.connections)
        if connection.enabled
    }
    view = build_view(genome, terms)
    inputs = dict(zip(genome.inputs, np.atleast_2d(values)[-1].astype(float).tolist(), strict=True))
    for node in view.nodes.values():
        node.value = current.get(node.id, inputs.get(node.id))
    return view
